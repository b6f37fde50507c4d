import { adjust, entryOf, largest } from '../../util/collections.ts';
import type { NodeInfo } from './node-info.ts';

export const NO_DOMAIN = -1;

interface Domain {
  readonly id: number;
  nodes: number;
}

/** The nodes as one label divides them. Each value of the label is a domain, known by a small number. */
export class Topology {
  readonly #domainByNode = new Map<string, number>();
  readonly #domainByValue = new Map<string, Domain>();
  /** The same by the nodes' slots, which is several times quicker to read. */
  readonly #names: (string | undefined)[];
  readonly #domains: number[];
  #nextId = 0;

  constructor(
    readonly key: string,
    nodes: readonly NodeInfo[],
  ) {
    const slots = 1 + largest(nodes.map(({ slot }) => slot));
    this.#names = Array.from<string | undefined>({ length: slots });
    this.#domains = Array.from<number>({ length: slots });
    for (const node of nodes) this.add(node);
  }

  get size(): number {
    return this.#domainByValue.size;
  }

  add({ name, slot, object }: NodeInfo): void {
    const value = object.labels.get(this.key);
    const domain =
      value === undefined ? undefined : entryOf(this.#domainByValue, value, () => ({ id: this.#nextId++, nodes: 0 }));
    if (domain) domain.nodes++;
    this.#domainByNode.set(name, domain?.id ?? NO_DOMAIN);
    this.#names[slot] = name;
    this.#domains[slot] = domain?.id ?? NO_DOMAIN;
  }

  /** The node must still have the labels that it was added with. */
  delete({ name, slot, object }: NodeInfo): void {
    const value = object.labels.get(this.key);
    const domain = value === undefined ? undefined : this.#domainByValue.get(value);
    if (domain && value !== undefined && --domain.nodes === 0) this.#domainByValue.delete(value);
    this.#domainByNode.delete(name);
    this.#names[slot] = undefined;
  }

  domainOf(nodeName: string): number {
    return this.#domainByNode.get(nodeName) ?? NO_DOMAIN;
  }

  domainAt({ name, slot }: NodeInfo): number {
    return this.#names[slot] === name ? (this.#domains[slot] ?? NO_DOMAIN) : this.domainOf(name);
  }

  domainNamed(value: string): number {
    return this.#domainByValue.get(value)?.id ?? NO_DOMAIN;
  }

  has(node: NodeInfo): boolean {
    return this.domainAt(node) !== NO_DOMAIN;
  }

  /** "zone=a" */
  describe(node: NodeInfo): string {
    return `${this.key}=${node.object.labels.get(this.key) ?? ''}`;
  }
}

/** A sum for each domain of a topology. A node without the label adds nothing and reads 0. */
export class Tally {
  readonly sums = new Map<number, number>();

  constructor(readonly topology: Topology) {}

  add(nodeName: string, amount = 1): void {
    const domain = this.topology.domainOf(nodeName);
    if (domain !== NO_DOMAIN) adjust(this.sums, domain, amount);
  }

  addAll(counts: ReadonlyMap<string, number>, weight = 1): this {
    for (const [nodeName, count] of counts) this.add(nodeName, weight * count);
    return this;
  }

  at(node: NodeInfo): number {
    return this.sums.get(this.topology.domainAt(node)) ?? 0;
  }
}
