import QuickLRU from 'quick-lru';
import { NONE, entryOf } from '../../util/collections.ts';
import { LayeredMap } from '../../util/layered-map.ts';
import type { Node } from '../model/nodes/node.ts';
import { formatTaint } from '../model/nodes/taints.ts';
import { sameLabels } from '../model/selector.ts';
import { NodeInfo } from './node-info.ts';
import { NodeMemo, NodeMemos } from './node-memos.ts';
import { Topology } from './topology.ts';

const MOST_REMEMBERED = 256;

function sameLayout(a: Node, b: Node): boolean {
  return sameLabels(a.labels, b.labels) && a.taints.map(formatTaint).join() === b.taints.map(formatTaint).join();
}

function replaced(nodes: readonly NodeInfo[], old: NodeInfo, node: NodeInfo): readonly NodeInfo[] {
  const index = nodes.indexOf(old);
  return index < 0 ? nodes : nodes.with(index, node);
}

/** The nodes by name, and what is worked out from their layout: which exist, with what labels and taints. */
export class NodeTable {
  readonly #parent: NodeTable | undefined;
  readonly #byName: LayeredMap<string, NodeInfo>;
  /** Image name to the number of nodes that have it. */
  readonly #imageCounts: LayeredMap<string, number>;
  /** Most forks never need these two. */
  #topologies: QuickLRU<string, Topology> | undefined;
  #counts: QuickLRU<string, number> | undefined;
  readonly #memos: NodeMemos;
  readonly #freeSlots: number[] = [];
  #slots: number;
  #hasOwnLayout = false;
  #all: readonly NodeInfo[] | undefined;
  #positions: ReadonlyMap<string, number> | undefined;

  constructor(parent?: NodeTable) {
    this.#parent = parent;
    this.#memos = parent ? parent.#memos : new NodeMemos();
    this.#slots = parent ? parent.#slots : 0;
    this.#byName = new LayeredMap(parent && parent.#byName);
    this.#imageCounts = new LayeredMap(parent && parent.#imageCounts);
  }

  get size(): number {
    return this.#layoutOwner().all().length;
  }

  get(name: string): NodeInfo | undefined {
    const node = this.#byName.get(name);
    return node?.exists ? node : undefined;
  }

  all(): readonly NodeInfo[] {
    if (this.#parent && !this.#byName.isChanged) return this.#parent.all();
    if (this.#parent && !this.#hasOwnLayout) return (this.#all ??= this.#over(this.#parent.all()));
    return (this.#all ??= [...this.#byName.values()].filter((node) => node.exists));
  }

  topology(key: string): Topology {
    const owner = this.#layoutOwner();
    owner.#topologies ??= new QuickLRU({ maxSize: MOST_REMEMBERED });
    return entryOf(owner.#topologies, key, () => new Topology(key, owner.all()));
  }

  /** Remembers a count that depends only on the layout, until that changes. */
  layoutCount(question: string, count: (nodes: readonly NodeInfo[]) => number): number {
    const owner = this.#layoutOwner();
    owner.#counts ??= new QuickLRU({ maxSize: MOST_REMEMBERED });
    return entryOf(owner.#counts, question, () => count(owner.all()));
  }

  memo<T>(owners: readonly object[], reads: unknown): NodeMemo<T> {
    return this.#memos.of(owners, reads, this.#slots);
  }

  countWithImage(image: string): number {
    return this.#imageCounts.get(image) ?? 0;
  }

  set(object: Node): void {
    this.update(object.name, (node) => this.#setObject(node, object));
  }

  delete(name: string): void {
    this.update(name, (node) => this.#setObject(node, undefined));
  }

  /** Changes the entry of a name, whether or not such a node exists. A fork first copies its parent's entry. */
  update(name: string, change: (node: NodeInfo) => void): void {
    const known = this.#byName.get(name);
    const node =
      known && this.#byName.covers(name)
        ? known
        : new NodeInfo(name, known, known?.slot ?? this.#freeSlots.pop() ?? this.#slots++);
    if (node !== known) this.#byName.set(name, node);
    if (known?.exists && node !== known) this.#all &&= replaced(this.#all, known, node);
    change(node);
    if (node.exists || node.podCount > 0) return;
    this.#byName.delete(name);
    this.#freeSlots.push(node.slot);
  }

  /** A copy of the parent's list, with the entries that this fork has changed. */
  #over(inherited: readonly NodeInfo[]): NodeInfo[] {
    const owner = this.#layoutOwner();
    const positions = (owner.#positions ??= new Map(owner.all().map(({ name }, index) => [name, index])));
    const all = inherited.slice();
    for (const node of this.#byName.ownValues()) {
      const index = positions.get(node.name);
      if (index !== undefined) all[index] = node;
    }
    return all;
  }

  /** A fork shares what its parent has worked out, until it changes the layout itself. */
  #layoutOwner(): NodeTable {
    return this.#parent && !this.#hasOwnLayout ? this.#parent.#layoutOwner() : this;
  }

  #setObject(node: NodeInfo, object: Node | undefined): void {
    const changesLayout = !object || !node.exists || !sameLayout(node.object, object);
    const moved = changesLayout ? this.#beforeLayoutChange(node, object) : NONE;
    for (const image of object?.images.keys() ?? []) this.#imageCounts.set(image, this.countWithImage(image) + 1);
    for (const image of node.object.images.keys()) {
      const count = this.countWithImage(image) - 1;
      if (count > 0) this.#imageCounts.set(image, count);
      else this.#imageCounts.delete(image);
    }
    node.setObject(object);
    for (const topology of object ? moved : NONE) topology.add(node);
  }

  /** Keeps all that it can, so that a roll of many nodes is not quadratic. Returns the topologies that now lack the node. */
  #beforeLayoutChange(node: NodeInfo, object: Node | undefined): Topology[] {
    const staysListed = node.exists === (object !== undefined);
    // Pods may have come before their node, and then its place in the list is not the last.
    if (!staysListed && object) this.#all = node.podCount === 0 ? this.#all?.concat(node) : undefined;
    else if (!staysListed) this.#all = this.#all?.filter((each) => each !== node);
    if (!this.#hasOwnLayout) this.#all = undefined;
    if (!staysListed) this.#positions = undefined;
    this.#hasOwnLayout = true;
    this.#counts = undefined;
    const moved: Topology[] = [];
    for (const [key, topology] of Array.from(this.#topologies ?? [])) {
      if (staysListed && node.object.labels.get(key) === object?.labels.get(key)) continue;
      // Its pods are in tallies, which are made anew for a new topology.
      if (node.podCount > 0) this.#topologies?.delete(key);
      else moved.push(topology);
    }
    for (const topology of node.exists ? moved : NONE) topology.delete(node);
    return moved;
  }
}
