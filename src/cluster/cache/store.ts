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
  #changes = 0;
  /** In a fork: each group as it was last put together, and after how many changes to the parents. */
  #merged: Map<string, { readonly members: ReadonlySet<T>; readonly at: number }> | undefined;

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
    if (!this.#byKey.isChanged) return this.#parent.group(name);
    const [known, at] = [this.#merged?.get(name), this.#inheritedChanges()];
    if (known?.at === at) return known.members;
    const members = new Set<T>();
    for (const object of this.#parent.group(name)) if (!this.#byKey.covers(object.key)) members.add(object);
    for (const object of this.#groups.get(name)) members.add(object);
    (this.#merged ??= new Map()).set(name, { members, at });
    return members;
  }

  set(object: T): void {
    this.#ungroup(object.key);
    this.#byKey.set(object.key, object);
    for (const group of this.#groupsOf(object)) {
      this.#groups.add(group, object);
      this.#merged?.delete(group);
    }
  }

  delete(key: string): void {
    this.#ungroup(key);
    this.#byKey.delete(key);
  }

  #ungroup(key: string): void {
    const object = this.#byKey.get(key);
    this.#changes++;
    for (const group of object ? this.#groupsOf(object) : NONE) {
      if (object) this.#groups.delete(group, object);
      this.#merged?.delete(group);
    }
  }

  #inheritedChanges(): number {
    return this.#parent ? this.#parent.#changes + this.#parent.#inheritedChanges() : 0;
  }

  #groupsOf(object: T): readonly string[] {
    const groups = this.#groupOf?.(object) ?? NONE;
    return typeof groups === 'string' ? [groups] : groups;
  }
}
