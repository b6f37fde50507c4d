import type { Node } from '../model/node.ts';
import { sameLabels } from '../model/selector.ts';
import { formatTaint } from '../model/taints.ts';
import { NO_ENTRIES, entryOf } from '../util/collections.ts';
import { FigureTable } from './figures.ts';
import { NodeInfo } from './node-info.ts';
import { Topology } from './topology.ts';

const MOST_DERIVED = 512;

function sameLayout(a: Node, b: Node): boolean {
  return sameLabels(a.labels, b.labels) && a.taints.map(formatTaint).join() === b.taints.map(formatTaint).join();
}

/** The nodes by name, and what is worked out from their layout: which exist, with what labels and taints. */
export class NodeTable {
  readonly #byName = new Map<string, NodeInfo>();
  readonly #freeSlots: number[] = [];
  /** Image name to its size on each node that has it. */
  readonly #images = new Map<string, Map<NodeInfo, number>>();
  readonly #topologies = new Map<string, Topology>();
  readonly #counts = new Map<string, number>();
  readonly #figures = new FigureTable();
  /** By slot, the node that was last named after that one. */
  readonly #followers: (NodeInfo | undefined)[] = [];
  #all: readonly NodeInfo[] | undefined;
  #lastNamed: { readonly names: readonly string[]; readonly nodes: readonly NodeInfo[] } | undefined;

  get(name: string): NodeInfo | undefined {
    const node = this.#byName.get(name);
    return node?.exists ? node : undefined;
  }

  /** Those of the nodes that exist. One decision asks several times, so the last answer is kept. */
  named(names: readonly string[]): readonly NodeInfo[] {
    if (this.#lastNamed?.names === names) return this.#lastNamed.nodes;
    const nodes: NodeInfo[] = [];
    let previous: NodeInfo | undefined;
    for (const name of names) {
      // kube-scheduler lists nodes in much the same order each time, and checking a guess is cheaper than hashing a name.
      const guess = previous && this.#followers[previous.slot];
      const node = guess?.name === name && guess.exists ? guess : this.get(name);
      if (!node) continue;
      if (previous && node !== guess) this.#followers[previous.slot] = node;
      nodes.push((previous = node));
    }
    this.#lastNamed = { names, nodes };
    return nodes;
  }

  /** The same array until the layout changes. */
  all(): readonly NodeInfo[] {
    return (this.#all ??= [...this.#byName.values()].filter((node) => node.exists));
  }

  topology(key: string): Topology {
    return remember(this.#topologies, key, () => new Topology(key, this.all()));
  }

  /** Remembers a count that depends only on the layout, until that changes. */
  layoutCount(question: string, count: () => number): number {
    return remember(this.#counts, question, count);
  }

  holdersOf(image: string): ReadonlyMap<NodeInfo, number> {
    return this.#images.get(image) ?? NO_ENTRIES;
  }

  set(object: Node): void {
    const node = this.open(object.name);
    if (!node.exists || !sameLayout(node.object, object)) this.#forgetLayout();
    this.#setObject(node, object);
  }

  delete(name: string): void {
    const node = this.get(name);
    if (!node) return;
    this.#forgetLayout();
    this.#setObject(node, undefined);
    this.close(node);
  }

  /** The entry for a name, whether or not such a node exists. */
  open(name: string): NodeInfo {
    return entryOf(this.#byName, name, () => {
      const slot = this.#freeSlots.pop() ?? this.#byName.size;
      this.#followers[slot] = undefined;
      return new NodeInfo(name, slot, this.#figures.row(slot));
    });
  }

  /** Drops an entry that has neither a node nor pods. */
  close(node: NodeInfo): void {
    if (node.exists || node.podCount > 0) return;
    this.#byName.delete(node.name);
    this.#freeSlots.push(node.slot);
  }

  #setObject(node: NodeInfo, object: Node | undefined): void {
    for (const image of node.object.images.keys()) {
      if (object?.images.has(image)) continue;
      const holders = this.#images.get(image);
      if (holders?.delete(node) && holders.size === 0) this.#images.delete(image);
    }
    for (const [image, size] of object?.images ?? []) entryOf(this.#images, image, () => new Map()).set(node, size);
    node.setObject(object);
  }

  #forgetLayout(): void {
    this.#all = undefined;
    this.#lastNamed = undefined;
    this.#topologies.clear();
    this.#counts.clear();
  }
}

function remember<T>(memo: Map<string, T>, key: string, compute: () => T): T {
  if (memo.size >= MOST_DERIVED && !memo.has(key)) memo.clear();
  return entryOf(memo, key, compute);
}
