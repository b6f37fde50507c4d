import type { NodeInfo } from './node-info.ts';

export const NO_DOMAIN = -1;

/** The nodes as one label divides them. Each value of the label is a domain, known by a small number. */
export class Topology {
  readonly #domainBySlot: Int32Array;
  readonly #domainByValue = new Map<string, number>();

  constructor(
    readonly key: string,
    nodes: readonly NodeInfo[],
  ) {
    const slots = nodes.reduce((count, node) => Math.max(count, node.slot + 1), 0);
    this.#domainBySlot = new Int32Array(slots).fill(NO_DOMAIN);
    for (const node of nodes) {
      const value = node.object.labels.get(key);
      if (value === undefined) continue;
      if (!this.#domainByValue.has(value)) this.#domainByValue.set(value, this.#domainByValue.size);
      this.#domainBySlot[node.slot] = this.domainNamed(value);
    }
  }

  get size(): number {
    return this.#domainByValue.size;
  }

  domainOf(node: NodeInfo): number {
    return this.#domainBySlot[node.slot] ?? NO_DOMAIN;
  }

  domainNamed(value: string): number {
    return this.#domainByValue.get(value) ?? NO_DOMAIN;
  }

  has(node: NodeInfo): boolean {
    return this.domainOf(node) !== NO_DOMAIN;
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

  add(node: NodeInfo, amount = 1): void {
    const domain = this.topology.domainOf(node);
    if (domain !== NO_DOMAIN) this.sums.set(domain, (this.sums.get(domain) ?? 0) + amount);
  }

  at(node: NodeInfo): number {
    return this.sums.get(this.topology.domainOf(node)) ?? 0;
  }
}
