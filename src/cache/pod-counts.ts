import type { Pod } from '../model/pod.ts';
import type { Placement } from './node-info.ts';

/** Counting fewer pods than this costs less than keeping the result current. */
const LEAST_REMEMBERED = 64;
const MOST_QUERIES = 16;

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

function add(counts: Map<string, number>, nodeName: string, by: number): void {
  const count = (counts.get(nodeName) ?? 0) + by;
  if (count > 0) counts.set(nodeName, count);
  else counts.delete(nodeName);
}

/** The counts of the latest large queries, kept current. Without them, each replica would count all before it again. */
export class PodCounts {
  readonly #remembered = new Map<string, { readonly query: PodQuery; readonly counts: Map<string, number> }>();

  of(query: PodQuery): CountsByNode {
    const known = this.#remembered.get(query.key);
    if (known) return known.counts;
    const counts = new Map<string, number>();
    const found = query.find();
    for (const { nodeName } of found) add(counts, nodeName, 1);
    if (found.length < LEAST_REMEMBERED) return counts;
    if (this.#remembered.size >= MOST_QUERIES) this.clear();
    this.#remembered.set(query.key, { query, counts });
    return counts;
  }

  update({ pod, nodeName }: Placement, sign: 1 | -1): void {
    for (const { query, counts } of this.#remembered.values()) {
      const weight = query.weigh(pod);
      if (weight > 0) add(counts, nodeName, sign * weight);
    }
  }

  clear(): void {
    this.#remembered.clear();
  }
}
