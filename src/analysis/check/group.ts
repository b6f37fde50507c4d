import type { Cluster } from '../../cluster/cache/cluster.ts';
import { NodeInfo, type Placement } from '../../cluster/cache/node-info.ts';
import type { PodQuery } from '../../cluster/cache/pod-counts.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { ConfiguredFilter } from '../../scheduling/policy/policy.ts';
import { type Distribution, type DomainCounts, totalOf } from '../../scheduling/rules/distribution.ts';
import { adjust, entryOf, groupBy, increment } from '../../util/collections.ts';

/** Pods that one cap, spread constraint or split is about. */
export class Group {
  /** The UIDs of the members that the rule applies to. Others, such as those of another profile, only count. */
  readonly subjects = new Set<string>();
  readonly #members: Pick<PodQuery, 'weigh'> | undefined;

  /** `filter` is the rule, if it is a hard one. A split is only a score. */
  constructor(
    readonly rule: string,
    readonly filter: ConfiguredFilter | undefined,
    readonly distribution: Distribution,
    readonly example: Pod,
    cluster: Cluster,
  ) {
    this.#members = distribution.members(cluster);
  }

  includes(pod: Pod): boolean {
    return (this.#members?.weigh(pod) ?? 0) > 0;
  }

  countIn(cluster: Cluster): GroupCount {
    return new GroupCount(this, cluster);
  }
}

/** How a group's pods lie in one cluster. It is good until one of them comes or goes. */
export class GroupCount {
  readonly counts: DomainCounts;
  readonly surplus: DomainCounts;
  /** The fewest pods that must move. */
  readonly excess: number;
  /** Those that have members, whether or not they are in a domain. */
  readonly nodes: NodeInfo[] = [];
  readonly #cluster: Cluster;
  readonly #query: PodQuery | undefined;
  readonly #gains = new Map<string | undefined, Map<string | boolean | undefined, number>>();

  constructor(
    readonly group: Group,
    cluster: Cluster,
  ) {
    this.#cluster = cluster;
    this.#query = group.distribution.members(cluster);
    const counts = new Map<string, number>();
    for (const [nodeName, count] of this.#query ? cluster.placements.countByNode(this.#query) : []) {
      const [node, domain] = [cluster.nodes.get(nodeName), this.domainOf(nodeName)];
      if (domain !== undefined) increment(counts, domain, count);
      if (node) this.nodes.push(node);
    }
    this.counts = counts;
    this.surplus = group.distribution.surplus(counts);
    this.excess = totalOf(this.surplus);
  }

  domainOf(nodeName: string): string | undefined {
    const node = this.#cluster.nodes.get(nodeName);
    return node && this.group.distribution.domainOf(node);
  }

  /** The members that the rule applies to, by domain. */
  subjects(): Map<string | undefined, Placement[]> {
    const subjects = this.#query?.find().filter(({ pod }) => this.group.subjects.has(pod.uid)) ?? [];
    return groupBy(subjects, ({ nodeName }) => this.domainOf(nodeName));
  }

  /** By how much the excess would fall if a member went from one node to another. */
  gain(fromNode: string, toNode: string): number {
    const [from, to] = [this.domainOf(fromNode), this.domainOf(toNode)];
    if (from === to) return 0;
    // Only a split tells one empty domain from another.
    const isEmpty = to !== undefined && !this.counts.has(to) && !this.group.distribution.shares;
    const gains = entryOf(this.#gains, from, () => new Map<string | boolean | undefined, number>());
    return entryOf(gains, isEmpty || to, () => {
      const counts = new Map(this.counts);
      if (from !== undefined) adjust(counts, from, -1);
      if (to !== undefined) adjust(counts, to, 1);
      return this.excess - totalOf(this.group.distribution.surplus(counts));
    });
  }

  describe(domain: string): string {
    return this.group.distribution.describe(this.counts, domain);
  }
}
