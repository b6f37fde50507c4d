/** Shared by every object that has none of something, which most pods do for most fields. */
export const NONE: readonly never[] = [];
export const NO_ENTRIES: ReadonlyMap<never, never> = new Map<never, never>();

export function entryOf<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  create: () => V,
): V {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

export function increment<K>(counts: Map<K, number>, key: K, by = 1): void {
  counts.set(key, (counts.get(key) ?? 0) + by);
}

/** Like `increment`, and a count of zero leaves the map. */
export function adjust<K>(counts: Map<K, number>, key: K, by: number): void {
  const count = (counts.get(key) ?? 0) + by;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) entryOf(groups, keyOf(item), () => []).push(item);
  return groups;
}

export function countWhere<T>(items: Iterable<T>, test: (item: T) => boolean): number {
  let count = 0;
  for (const item of items) if (test(item)) count++;
  return count;
}

export function sumOf<T>(items: Iterable<T>, amountOf: (item: T) => number): number {
  let sum = 0;
  for (const item of items) sum += amountOf(item);
  return sum;
}

export function compact<T>(items: readonly (T | undefined)[]): readonly T[] {
  if (items.length === 0) return NONE;
  const kept = items.filter((item) => item !== undefined);
  // A filtered array keeps spare capacity; a copy does not.
  return kept.length === 0 ? NONE : kept.slice();
}

/** Sets by key. A key goes when its set is empty, so that churn leaves nothing behind. */
export class MultiMap<K, V> {
  static readonly #EMPTY: ReadonlySet<never> = new Set();
  /** Made on the first write, as most of a fork's indexes never get one. */
  #sets: Map<K, Set<V>> | undefined;

  get size(): number {
    return this.#sets?.size ?? 0;
  }

  get(key: K): ReadonlySet<V> {
    return this.#sets?.get(key) ?? MultiMap.#EMPTY;
  }

  keys(): Iterable<K> {
    return this.#sets?.keys() ?? [];
  }

  add(key: K, value: V): void {
    entryOf((this.#sets ??= new Map<K, Set<V>>()), key, () => new Set<V>()).add(value);
  }

  delete(key: K, value: V): void {
    const set = this.#sets?.get(key);
    if (set?.delete(value) && set.size === 0) this.#sets?.delete(key);
  }
}

function compareRanks(a: readonly number[], b: readonly number[]): number {
  for (let at = 0; at < a.length; at++) if (a[at] !== b[at]) return (a[at] ?? 0) - (b[at] ?? 0);
  return 0;
}

/** Lowest first. An earlier number in a rank outweighs all later ones. */
export function sortedByRank<T>(items: readonly T[], rankOf: (item: T) => readonly number[]): T[] {
  return items
    .map((item) => ({ item, rank: rankOf(item) }))
    .toSorted((a, b) => compareRanks(a.rank, b.rank))
    .map(({ item }) => item);
}

export function largest(values: ArrayLike<number>, floor = 0): number {
  let most = floor;
  for (let index = 0; index < values.length; index++) most = Math.max(most, values[index] ?? floor);
  return most;
}

export function smallest(values: ArrayLike<number>): number {
  let least = Infinity;
  for (let index = 0; index < values.length; index++) least = Math.min(least, values[index] ?? least);
  return least;
}
