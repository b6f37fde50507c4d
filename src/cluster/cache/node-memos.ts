// What rules have said of each node. Replicas are alike and a placement changes one node, so most of it stays true.
import QuickLRU from 'quick-lru';
import { entryOf } from '../../util/collections.ts';
import type { NodeInfo } from './node-info.ts';

/** At 5,000 nodes each takes 80 KB, and the cache holds up to twice as many. */
const MOST_MEMOS = 128;
/** For fewer nodes than this, finding the memo costs more than it saves. */
export const FEWEST_NODES_TO_REMEMBER = 8;

/** Most workloads are small, and filling a memo for a few pods costs more than it saves. */
const FEWEST_USES = 6;

/** One value for each node, good for as long as the node's version is the same. */
export class NodeMemo<T> {
  readonly #slots: number;
  #versions: (object | undefined)[] = [];
  #values: (T | undefined)[] = [];
  #uses = 0;

  constructor(slots: number) {
    this.#slots = slots;
  }

  /** Wraps `compute`, so that it runs once for each version of a node. A value that is not `isLasting` is not kept. */
  around(
    compute: (node: NodeInfo) => T,
    isLasting: (value: T) => boolean = () => true,
  ): (node: NodeInfo) => T | undefined {
    if (++this.#uses < FEWEST_USES) return compute;
    if (this.#uses === FEWEST_USES)
      [this.#versions, this.#values] = [Array<object>(this.#slots), Array<T>(this.#slots)];
    return (node) => {
      const { slot, version } = node;
      if (this.#versions[slot] === version) return this.#values[slot];
      const value = compute(node);
      if (isLasting(value)) {
        this.#versions[slot] = version;
        this.#values[slot] = value;
      }
      return value;
    };
  }
}

/** A cluster and all its forks share one. Versions tell their nodes apart. */
export class NodeMemos {
  readonly #ids = new WeakMap<object, number>();
  readonly #memos = new QuickLRU<string, NodeMemo<unknown>>({ maxSize: MOST_MEMOS });
  #lastId = 0;

  /** The same `owners` always store the same type. `reads` is all else that the values depend on, as JSON can write it. */
  of<T>(owners: readonly object[], reads: unknown, slots: number): NodeMemo<T> {
    const key = JSON.stringify([owners.map((owner) => entryOf(this.#ids, owner, () => ++this.#lastId)), reads]);
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the owners are part of the key
    return entryOf(this.#memos, key, () => new NodeMemo(slots)) as NodeMemo<T>;
  }
}
