const DELETED = Symbol('deleted');

/** A map that may lie over another. It reads through to that one, and writes only to itself. */
export class LayeredMap<K, V> {
  /** Made on the first write, as most layers never get one. */
  #own: Map<K, V | typeof DELETED> | undefined;
  readonly #below: LayeredMap<K, V> | undefined;

  constructor(below?: LayeredMap<K, V>) {
    this.#below = below;
  }

  get size(): number {
    if (!this.#below) return this.#own?.size ?? 0;
    let { size } = this.#below;
    for (const [key, value] of this.#own ?? [])
      size += Number(value !== DELETED) - Number(this.#below.get(key) !== undefined);
    return size;
  }

  /** Whether this layer has any entry or deletion of its own. */
  get isChanged(): boolean {
    return this.#own !== undefined;
  }

  /** Whether this layer has set or deleted the key. */
  covers(key: K): boolean {
    return this.#own?.has(key) ?? false;
  }

  get(key: K): V | undefined {
    const value = this.#own?.get(key);
    if (value === undefined) return this.#below?.get(key);
    return value === DELETED ? undefined : value;
  }

  set(key: K, value: V): void {
    (this.#own ??= new Map()).set(key, value);
  }

  delete(key: K): void {
    if (this.#below) (this.#own ??= new Map()).set(key, DELETED);
    else this.#own?.delete(key);
  }

  /** In the order in which the keys were first set. */
  *entries(): Generator<[K, V]> {
    for (const [key, inherited] of this.#below?.entries() ?? []) {
      const value = this.#own?.get(key) ?? inherited;
      if (value !== DELETED) yield [key, value];
    }
    for (const [key, value] of this.#own ?? [])
      if (value !== DELETED && this.#below?.get(key) === undefined) yield [key, value];
  }

  /** Those that this layer has set. */
  *ownValues(): Generator<V> {
    for (const value of this.#own?.values() ?? []) if (value !== DELETED) yield value;
  }

  *values(): Generator<V> {
    if (!this.#below) yield* this.ownValues();
    else for (const [, value] of this.entries()) yield value;
  }
}
