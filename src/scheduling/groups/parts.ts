// Divides a group into the parts that must each share a domain. Most groups are one part.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { NodeInfo, type Placement } from '../../cluster/cache/node-info.ts';
import { keyOfTerm } from '../../cluster/cache/term-index.ts';
import type { PodTerm } from '../../cluster/model/pods/affinity.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { PREFERRED_TOPOLOGY, REQUIRED_TOPOLOGY } from '../../cluster/workloads/pod-group.ts';
import { compact, groupBy, sortedByRank } from '../../util/collections.ts';
import type { Profile } from '../policy/policy.ts';
import type { GangSettings } from '../rules/extra/gang.ts';
import { termSelects } from '../rules/upstream/inter-pod-affinity.ts';

export interface Member {
  readonly pod: Pod;
  /** It judges the pod by itself. */
  readonly profile: Profile;
}

export interface Part<M = Member> {
  readonly members: readonly M[];
  /** The nodes of its members that have one already. */
  readonly anchors: readonly NodeInfo[];
  /** The node labels that all its members must share. */
  readonly required: readonly string[];
  /** The labels by which they should be close, from the widest domain to the narrowest. */
  readonly preferred: readonly string[];
}

/** The distinct required terms by which one of the pods asks for another. */
function tiesAmong(pods: readonly Pod[], cluster: Cluster): Map<string, PodTerm> {
  const ties = new Map<string, PodTerm>();
  for (const pod of pods) {
    for (const term of pod.podTerms.filter(({ kind }) => kind === 'affinity')) {
      const key = keyOfTerm(term);
      if (!ties.has(key) && pods.some((other) => other !== pod && termSelects(term, other, cluster)))
        ties.set(key, term);
    }
  }
  return ties;
}

/** The most constrained first, and then the largest. */
export function partsOf<M extends Pick<Member, 'pod'>>(
  members: readonly M[],
  placed: readonly Placement[],
  { levels, required: always }: GangSettings,
  cluster: Cluster,
): Part<M>[] {
  const ties = [
    ...tiesAmong(
      [...members, ...placed].map(({ pod }) => pod),
      cluster,
    ),
  ];
  const wishOf = (pod: Pod): { key: string; required: string[]; wish: string | undefined } => {
    const own = pod.podTerms.map(keyOfTerm);
    const tied = ties.filter(([key, term]) => own.includes(key) || termSelects(term, pod, cluster));
    const keys = [always, pod.annotations.get(REQUIRED_TOPOLOGY), ...tied.map(([, { topologyKey }]) => topologyKey)];
    const [required, wish] = [[...new Set(compact(keys))], pod.annotations.get(PREFERRED_TOPOLOGY)];
    return { key: JSON.stringify([required, wish, tied.map(([key]) => key)]), required, wish };
  };
  const anchors = groupBy(placed, ({ pod }) => wishOf(pod).key);
  const parts = Array.from(
    groupBy(members, ({ pod }) => wishOf(pod).key),
    ([key, own]): Part<M>[] => {
      const [first] = own;
      if (!first) return [];
      const { required, wish } = wishOf(first.pod);
      const preferred = [...new Set(compact([...levels, wish]))];
      return [
        {
          members: own,
          anchors: (anchors.get(key) ?? []).flatMap(({ nodeName }) => cluster.nodes.get(nodeName) ?? []),
          required,
          preferred,
        },
      ];
    },
  ).flat();
  return sortedByRank(parts, (part) => [-part.required.length, -part.members.length]);
}
