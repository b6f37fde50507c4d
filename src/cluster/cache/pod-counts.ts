import QuickLRU from 'quick-lru';
import { adjust, increment } from '../../util/collections.ts';
import type { Pod } from '../model/pods/pod.ts';
import type { Placement } from './node-info.ts';
import { Tally, type Topology } from './topology.ts';

/** Counting fewer pods than this costs less than keeping the result current. */
const LEAST_REMEMBERED = 64;
const MOST_QUERIES = 8;

/** Some placed pods that a rule wants counted. */
export interface PodQuery {
  /** Equal for queries that count the same pods. */
  readonly key: string;
  /** How many times a placed pod counts. */
  weigh(pod: Pod): number;
  /** Each pod that counts, once for every time that it does. */
  find(): readonly Placement[];
}

/** Node name to a count above zero. */
export type CountsByNode = ReadonlyMap<string, number>;

interface Counts {
  readonly query: PodQuery;
  readonly byNode: Map<string, number>;
  /** By topology key. */
  readonly tallies: Map<string, Tally>;
}

/** The counts of the latest large queries, kept current. Without them, each replica would count all before it again. */
export class PodCounts {
  /** Most forks never need it. */
  #remembered: QuickLRU<string, Counts> | undefined;

  byNode(query: PodQuery): CountsByNode {
    return this.#countsOf(query).byNode;
  }

  byDomain(query: PodQuery, topology: Topology): Tally {
    const { byNode, tallies } = this.#countsOf(query);
    const known = tallies.get(topology.key);
    const tally = known?.topology === topology ? known : new Tally(topology).addAll(byNode);
    tallies.set(topology.key, tally);
    return tally;
  }

  update({ pod, nodeName }: Placement, sign: 1 | -1): void {
    for (const { query, byNode, tallies } of this.#remembered?.values() ?? []) {
      const change = sign * query.weigh(pod);
      if (change === 0) continue;
      adjust(byNode, nodeName, change);
      for (const tally of tallies.values()) tally.add(nodeName, change);
    }
  }

  clear(): void {
    this.#remembered = undefined;
  }

  #countsOf(query: PodQuery): Counts {
    const known = this.#remembered?.get(query.key);
    if (known) return known;
    const counts: Counts = { query, byNode: new Map(), tallies: new Map() };
    const found = query.find();
    for (const { nodeName } of found) increment(counts.byNode, nodeName);
    if (found.length < LEAST_REMEMBERED) return counts;
    this.#remembered ??= new QuickLRU({ maxSize: MOST_QUERIES });
    this.#remembered.set(query.key, counts);
    return counts;
  }
}
