import { adjust } from '../util/collections.ts';
import type { NodeInfo } from './node-info.ts';

export const NO_DOMAIN = -1;

/** The nodes as one label divides them. Each value of the label is a domain, known by a small number. */
export class Topology {
  readonly #domainByNode = new Map<string, number>();
  readonly #domainByValue = new Map<string, number>();

  constructor(
    readonly key: string,
    nodes: readonly NodeInfo[],
  ) {
    for (const node of nodes) {
      const value = node.object.labels.get(key);
      if (value === undefined) continue;
      if (!this.#domainByValue.has(value)) this.#domainByValue.set(value, this.#domainByValue.size);
      this.#domainByNode.set(node.name, this.domainNamed(value));
    }
  }

  get size(): number {
    return this.#domainByValue.size;
  }

  domainOf(nodeName: string): number {
    return this.#domainByNode.get(nodeName) ?? NO_DOMAIN;
  }

  domainNamed(value: string): number {
    return this.#domainByValue.get(value) ?? NO_DOMAIN;
  }

  has(node: NodeInfo): boolean {
    return this.#domainByNode.has(node.name);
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
    return this.sums.get(this.topology.domainOf(node.name)) ?? 0;
  }
}
