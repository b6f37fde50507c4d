// After Fragmentation Gradient Descent (Weng et al., USENIX ATC 2023): a pod goes where it leaves the least unusable for the
// pods that are likely to follow. Here room for each sort of pod also has a price, which rises as the cluster runs out of it.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { smallest, sortedByRank } from '../../../util/collections.ts';
import { deviceRequestsOf } from '../devices/usage.ts';
import { type Scores, TOP_SCORE, rescale } from '../normalize.ts';
import { MixLearner } from '../room/pod-mix.ts';
import { type PodNeeds, describeNeeds, needsOfPod, deviceRequestKey } from '../room/pod-needs.ts';
import { NodeRoom } from '../room/room.ts';
import { Valuation } from '../room/valuation.ts';
import { type Context, type Rule, type Score, withFeatures } from '../rule.ts';

const FEW_CHANGES = 32;
/** Losses below this part of the mean hardly differ from none. */
const NEGLIGIBLE = 0.05;

/** The least loss alone gets 100, and one twice as large about 50. */
function leastLossWins(losses: Scores): void {
  const least = smallest(losses);
  const floor = (NEGLIGIBLE * losses.reduce((sum, loss) => sum + loss, 0)) / losses.length;
  rescale(losses, (loss) =>
    loss === least ? TOP_SCORE : Math.min(TOP_SCORE - 1, Math.floor((TOP_SCORE * (least + floor)) / (loss + floor))),
  );
}

function describeChoice(
  valuation: Valuation,
  needs: PodNeeds,
  best: NodeInfo,
  worst: NodeInfo,
  cluster: Cluster,
): string {
  const here = new Map(valuation.lossesByNeeds(best, needs, cluster));
  const [[entry] = []] = sortedByRank(valuation.lossesByNeeds(worst, needs, cluster), ([each, loss]) => [
    (here.get(each) ?? 0) - loss,
  ]);
  if (!entry || best === worst)
    return `on ${best.name} it takes no more room from the cluster's other pods than elsewhere`;
  const change = (node: NodeInfo): string => {
    const room = new NodeRoom(node, cluster);
    const [before, after] = [room.count(entry.needs), room.with(needs).count(entry.needs)];
    return before === 0 || !entry.reaches(node.object)
      ? `none fits on ${node.name} anyway`
      : `${node.name} would go from room for ${before} to ${after}`;
  };
  return `the choice matters most to pods of ${describeNeeds(entry.needs)}, of which the cluster has ${entry.pods}: ${change(best)}, and ${change(worst)}`;
}

function create(): Score {
  const learner = new MixLearner();
  const valuations = new WeakMap<Cluster, Valuation>();
  function valuationFor(context: Context): Valuation {
    // A fork that has hardly changed shares its parent's.
    const owner = context.cluster.nearestBase(FEW_CHANGES);
    const known = valuations.get(owner);
    if (known?.isCurrent(context)) return known;
    const fresh = new Valuation(learner.learn(context.cluster), context);
    valuations.set(owner, fresh);
    return fresh;
  }

  return (pod, context, nodes) => {
    if (nodes.length < 2) return undefined;
    const { cluster } = context;
    const valuation = valuationFor(context);
    const needs = needsOfPod(pod, cluster, deviceRequestsOf(pod, cluster));
    const key = [
      pod.requests.cpu,
      pod.requests.memory,
      ...needs.others,
      ...needs.deviceRequests.map(deviceRequestKey),
    ].join();
    const score = (node: NodeInfo): number => valuation.lossOn(node, needs, key, cluster);
    return {
      score,
      normalize: leastLossWins,
      explain(best) {
        const [worst] = sortedByRank(nodes, (node) => [-score(node)]);
        return best && worst && describeChoice(valuation, needs, best, worst, cluster);
      },
    };
  };
}

export const fragmentation: Rule = {
  name: 'Fragmentation',
  description:
    'Prefers the node on which the pod leaves the least GPU, cpu and memory unusable for the pods that this cluster runs. It learns those from the cluster.',
  score: { ...withFeatures(create), weight: 1 },
};
