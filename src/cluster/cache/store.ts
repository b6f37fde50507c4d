import { MultiMap, NONE } from '../../util/collections.ts';
import { LayeredMap } from '../../util/layered-map.ts';
import type { Identity } from '../model/meta.ts';

/** The objects of one kind by key, and by one grouping of the kind's choice. */
export class Store<T extends Identity> {
  readonly #byKey: LayeredMap<string, T>;
  /** In a fork, only the objects that the fork has set. */
  readonly #groups = new MultiMap<string, T>();
  readonly #groupOf: ((object: T) => string | readonly string[] | undefined) | undefined;
  readonly #parent: Store<T> | undefined;

  constructor(parent: Store<T> | undefined, groupOf?: (object: T) => string | readonly string[] | undefined) {
    this.#byKey = new LayeredMap(parent && parent.#byKey);
    this.#groupOf = groupOf;
    this.#parent = parent;
  }

  get size(): number {
    return this.#byKey.size;
  }

  get(key: string): T | undefined {
    return this.#byKey.get(key);
  }

  values(): Iterable<T> {
    return this.#byKey.values();
  }

  group(name: string): ReadonlySet<T> {
    if (!this.#parent) return this.#groups.get(name);
    const inherited = this.#parent.group(name);
    if (!this.#byKey.isChanged) return inherited;
    return new Set([...[...inherited].filter(({ key }) => !this.#byKey.covers(key)), ...this.#groups.get(name)]);
  }

  set(object: T): void {
    this.#ungroup(object.key);
    this.#byKey.set(object.key, object);
    for (const group of this.#groupsOf(object)) this.#groups.add(group, object);
  }

  delete(key: string): void {
    this.#ungroup(key);
    this.#byKey.delete(key);
  }

  #ungroup(key: string): void {
    const object = this.#byKey.get(key);
    if (object) for (const group of this.#groupsOf(object)) this.#groups.delete(group, object);
  }

  #groupsOf(object: T): readonly string[] {
    const groups = this.#groupOf?.(object) ?? NONE;
    return typeof groups === 'string' ? [groups] : groups;
  }
}
