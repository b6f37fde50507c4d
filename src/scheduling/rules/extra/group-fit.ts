// Pods with a required affinity to each other all follow the first, so that one has to choose for the whole group.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { HOSTNAME_LABEL, keyOf } from '../../../cluster/model/meta.ts';
import type { PodTerm } from '../../../cluster/model/pods/affinity.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { matches } from '../../../cluster/model/selector.ts';
import { countWhere, increment, smallest, sortedByRank } from '../../../util/collections.ts';
import { deviceRequestsOf } from '../devices/usage.ts';
import { TOP_SCORE } from '../normalize.ts';
import { mayGoTo, needsOfPod } from '../room/pod-needs.ts';
import { NodeRoom } from '../room/room.ts';
import { type Rule, type Score, withoutArgs } from '../rule.ts';
import { termSelects } from '../upstream/inter-pod-affinity.ts';

/** The domains that hold the group score from here up to 100, and the others below half of it. */
const HOLDS = 60;

function termToItself(pod: Pod, kind: PodTerm['kind'], cluster: Cluster, topologyKey?: string): PodTerm | undefined {
  return pod.podTerms.find(
    (term) =>
      term.kind === kind && term.topologyKey === (topologyKey ?? term.topologyKey) && termSelects(term, pod, cluster),
  );
}

/** By the owner's size. Without the owner, the pods of the group that wait are all that berth knows of. */
function sizeOf(pod: Pod, term: PodTerm, cluster: Cluster): { size: number; lacks?: string } {
  const { kind = '', name = '' } = pod.controller ?? {};
  const sized = (['Job', 'ReplicaSet', 'StatefulSet', 'ReplicationController'] as const).find((each) => each === kind);
  const owner = sized && cluster.stores[sized].get(keyOf(pod.namespace, name));
  const waiting = countWhere(
    cluster.pendingPods,
    (other) => other.uid !== pod.uid && other.namespace === pod.namespace && matches(term.selector, other.labels),
  );
  return { size: Math.max(owner?.size ?? 0, 1 + waiting), lacks: owner || kind === '' ? undefined : kind };
}

/** How many pods like this one each domain has room for. */
function roomByDomain(pod: Pod, { topologyKey }: PodTerm, cluster: Cluster): Map<string, number> {
  const needs = needsOfPod(pod, cluster, deviceRequestsOf(pod, cluster));
  const mostOnNode =
    pod.hostPorts.length > 0 || termToItself(pod, 'antiAffinity', cluster, HOSTNAME_LABEL) ? 1 : Infinity;
  const room = new Map<string, number>();
  for (const node of cluster.nodes.all()) {
    const domain = node.object.labels.get(topologyKey);
    if (domain !== undefined && mayGoTo(pod, node.object))
      increment(room, domain, Math.min(mostOnNode, new NodeRoom(node, cluster).count(needs)));
  }
  return room;
}

const score: Score = (pod, { cluster }, nodes) => {
  const term = termToItself(pod, 'affinity', cluster);
  if (!term) return undefined;
  const { topologyKey } = term;
  const placed = cluster.placements.matching([pod.namespace], term.selector);
  // A later pod has no choice of domain. Only one that fits nowhere has something to hear.
  if (placed.length > 0 && nodes.length > 0) return undefined;
  const { size, lacks } = sizeOf(pod, term, cluster);
  const room = roomByDomain(pod, term, cluster);
  for (const { nodeName } of placed) {
    const domain = cluster.nodes.get(nodeName)?.object.labels.get(topologyKey);
    if (domain !== undefined) increment(room, domain);
  }
  const roomAt = (node: NodeInfo): number => room.get(node.object.labels.get(topologyKey) ?? '') ?? 0;
  const tightest = smallest(nodes.map(roomAt).filter((places) => places >= size));

  function describe(best: NodeInfo | undefined): string {
    const [largestName, most] = sortedByRank([...room], ([, places]) => [-places])[0] ?? [undefined, 0];
    if (most < size)
      return `no ${topologyKey} has room for the whole group of ${size}${largestName === undefined ? '' : `; the most is ${most}, in ${largestName}`}`;
    return best
      ? `${topologyKey}=${best.object.labels.get(topologyKey)} has room for ${roomAt(best)}, and the group has ${size}`
      : `${topologyKey}=${largestName} has room for the whole group of ${size}`;
  }
  return {
    score(node) {
      const places = roomAt(node);
      return Math.floor(
        places >= size ? HOLDS + ((TOP_SCORE - HOLDS) * tightest) / places : (HOLDS * places) / (2 * size),
      );
    },
    explain: (best) =>
      describe(best) +
      (lacks === undefined ? '' : `. berth cannot read its ${lacks}, so it counts only the pods that wait`),
  };
};

export const groupFit: Rule = {
  name: 'GroupFit',
  description:
    'Sends the first pod of a group that must share a domain, by a required affinity to itself, to the tightest domain that holds the whole group.',
  score: { ...withoutArgs(score), weight: 1 },
};
