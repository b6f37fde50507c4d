/** A map that may lie over another. It reads through to that one, and writes only to itself. */
export class LayeredMap<K, V> {
  /** Undefined marks a key that was deleted here. */
  readonly #own = new Map<K, V | undefined>();
  readonly #below: LayeredMap<K, V> | undefined;

  constructor(below?: LayeredMap<K, V>) {
    this.#below = below;
  }

  get size(): number {
    if (!this.#below) return this.#own.size;
    let { size } = this.#below;
    for (const [key, value] of this.#own)
      size += Number(value !== undefined) - Number(this.#below.get(key) !== undefined);
    return size;
  }

  /** Whether this layer has any entry or deletion of its own. */
  get isChanged(): boolean {
    return this.#own.size > 0;
  }

  /** Whether this layer has set or deleted the key. */
  covers(key: K): boolean {
    return this.#own.has(key);
  }

  get(key: K): V | undefined {
    return this.#own.get(key) ?? (this.#below && !this.#own.has(key) ? this.#below.get(key) : undefined);
  }

  set(key: K, value: V): void {
    this.#own.set(key, value);
  }

  delete(key: K): void {
    if (this.#below) this.#own.set(key, undefined);
    else this.#own.delete(key);
  }

  /** In the order in which the keys were first set. */
  *entries(): Generator<[K, V]> {
    for (const [key, inherited] of this.#below?.entries() ?? []) {
      const value = this.#own.has(key) ? this.#own.get(key) : inherited;
      if (value !== undefined) yield [key, value];
    }
    for (const [key, value] of this.#own)
      if (value !== undefined && this.#below?.get(key) === undefined) yield [key, value];
  }

  /** Those that this layer has set. */
  *ownValues(): Generator<V> {
    for (const value of this.#own.values()) if (value !== undefined) yield value;
  }

  *values(): Generator<V> {
    for (const [, value] of this.entries()) yield value;
  }
}
