// What a rule wants of a group of pods as a whole. Filters and scores see one pod at a time.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { PodQuery } from '../../cluster/cache/pod-counts.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { increment } from '../../util/collections.ts';
import { compareText } from '../../util/text.ts';

/** Domain to the number of a group's pods in it. An empty domain is left out. */
export type DomainCounts = ReadonlyMap<string, number>;

/** It holds no pods, so it stays good on a fork and while pods come and go. */
export interface Distribution {
  /** Equal for pods that want the same of the same group. */
  readonly key: string;
  readonly topologyKey: string;
  /** The share of each domain, adding up to 1. Only a split has these. */
  readonly shares?: ReadonlyMap<string, number>;
  members(cluster: Cluster): PodQuery | undefined;
  /** Undefined if the pods on this node do not count. */
  domainOf(node: NodeInfo): string | undefined;
  /** How many pods must leave each domain, so that the fewest move. */
  surplus(counts: DomainCounts): DomainCounts;
  /** What is wrong with a domain that has a surplus. */
  describe(counts: DomainCounts, domain: string): string;
}

export type Distribute = (pod: Pod, cluster: Cluster) => readonly Distribution[];

export function totalOf(counts: DomainCounts): number {
  let total = 0;
  for (const count of counts.values()) total += count;
  return total;
}

/** Takes `moves` pods, one at a time, from the domain that is then furthest above its `ideal`. */
export function takeFromFullest(
  counts: DomainCounts,
  moves: number,
  ideal: (domain: string) => number = () => 0,
): DomainCounts {
  const taken = new Map<string, number>();
  if (moves === 0) return taken;
  const pods = [...counts].flatMap(([domain, count]) =>
    Array.from({ length: count }, (_, before) => ({ domain, over: count - before - ideal(domain) })),
  );
  const inOrder = pods.toSorted((a, b) => b.over - a.over || compareText(a.domain, b.domain));
  for (const { domain } of inOrder.slice(0, moves)) increment(taken, domain);
  return taken;
}
