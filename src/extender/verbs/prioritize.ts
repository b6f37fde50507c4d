import { profileFor } from '../../policy/policy.ts';
import { largest } from '../../rules/normalize.ts';
import { Ranking } from '../../scheduler/rank.ts';
import { type Handle, receivePod } from '../handle.ts';
import type { HostScore, NodesCall } from '../protocol/wire.ts';
import { contextOfCall, findUncachedNodes, nodesNamed } from './offered.ts';

const TOP_WIRE_SCORE = 10;

function inProportion({ nodes, totals }: Ranking): HostScore[] {
  const best = largest(totals, 1);
  return nodes.map(({ name }, index) => ({
    Host: name,
    Score: Math.round((TOP_WIRE_SCORE * (totals[index] ?? 0)) / best),
  }));
}

/** It is kept until the bind, so it holds on to a copy of the totals and not to every rule's scores. */
function totalsOf({ nodes, totals }: Ranking): (nodeName: string) => number | undefined {
  const copy = totals.slice();
  return (nodeName) => copy[nodes.findIndex(({ name }) => name === nodeName)];
}

export async function prioritize(handle: Handle, call: NodesCall): Promise<HostScore[]> {
  const { names } = call;
  const pod = await receivePod(handle, call.pod);
  const uncached = await findUncachedNodes(handle, call);
  const context = contextOfCall(handle, pod, uncached);
  const profile = profileFor(handle.policy(), pod, handle.cluster);
  const ranking = new Ranking(pod, profile, nodesNamed(names, context), context);
  const topTwo = ranking.topTwo().map(({ node, total }) => ({ node: node.name, total }));
  const best = topTwo[0];
  handle.attempts?.set({ pod, scores: { topTwo, totalOn: totalsOf(ranking) } });
  handle.log.debug({ pod: pod.key, profile: profile.name, best: topTwo }, 'scored');

  if (handle.mode === 'advise' || !best) return inProportion(ranking);
  handle.assumed?.reserve(pod, best.node, context.now);
  // A host that is left out counts 0.
  return [{ Host: best.node, Score: TOP_WIRE_SCORE }];
}
