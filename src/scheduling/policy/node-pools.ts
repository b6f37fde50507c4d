// Which pool a node is in, and what it costs.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import { poolLabelOf } from '../../cluster/model/nodes/node-pool.ts';
import { isVirtual, type Node, spotLabelsOf } from '../../cluster/model/nodes/node.ts';
import type { Resources } from '../../cluster/model/resources/resources.ts';
import { matches } from '../../cluster/model/selector.ts';
import { entryOf, sumOf } from '../../util/collections.ts';
import { InputError, type Warn } from '../../util/errors.ts';
import { useOneOf } from '../../util/spelling.ts';
import { quote } from '../../util/text.ts';
import type { Policy } from './policy.ts';
import type { PoolSettings, Price } from './pool-settings.ts';

/** Roughly as clouds price them. */
const BYTES_WORTH_A_CPU = 8 * 2 ** 30;
const CPUS_WORTH_A_GPU = 32;
/** What a spot node without a price costs, as a part of an on-demand one of its size. */
export const SPOT_SHARE = 0.35;
const ACCELERATOR = /\/(?:gpu|tpu|neuron|gaudi)$/;
const NO_POOL = '(none)';

export interface NodePool extends Pick<PoolSettings, 'name' | 'price' | 'min' | 'max' | 'templates'> {
  readonly nodes: Node[];
}

export function acceleratorsIn({ other }: Resources): number {
  return sumOf(other, ([name, amount]) => (ACCELERATOR.test(name) ? amount : 0));
}

/** In cpus. */
export function sizeOf(resources: Resources): number {
  return resources.cpu / 1000 + resources.memory / BYTES_WORTH_A_CPU + acceleratorsIn(resources) * CPUS_WORTH_A_GPU;
}

/** Sums of prices, without the noise of floating point. */
export function roundCost(cost: number): number {
  return Number(cost.toPrecision(10));
}

export function formatCost(cost: number): string {
  return cost.toFixed(cost > 0 && cost < 0.1 ? 4 : 2);
}

function chargedSizeOf(node: Node): number {
  return sizeOf(node.allocatable) * (spotLabelsOf(node).length > 0 ? SPOT_SHARE : 1);
}

export function poolNameOf(node: Node, settings: Policy['nodePools']): string {
  if (isVirtual(node)) return '(virtual)';
  const own = settings.find(({ selector }) => matches(selector, node.labels));
  const label = poolLabelOf(node) || NO_POOL;
  return own?.name ?? (settings.some(({ name }) => name === label) ? `${label} (not selected)` : label);
}

/** The pools of one cluster: those of the policy, and for any other node the one that its labels name. */
export class NodePools {
  readonly all: readonly NodePool[];
  /** If not, costs are sizes. */
  readonly hasPrices: boolean;
  readonly #byNode = new Map<string, NodePool>();
  readonly #prices: readonly Price[];
  readonly #costs = new WeakMap<Node, number>();
  /** What a cpu costs on the nodes that have a price. */
  readonly #rate: number;

  /** Throws an InputError for a node that is in two pools. */
  constructor({ nodePools: settings, prices }: Pick<Policy, 'nodePools' | 'prices'>, cluster: Cluster) {
    this.#prices = prices;
    const byName = new Map<string, NodePool>(settings.map((each) => [each.name, { ...each, nodes: [] }]));
    for (const { object: node } of cluster.nodes.all()) {
      if (isVirtual(node)) continue;
      const [own, second] = settings.filter(({ selector }) => matches(selector, node.labels));
      if (own && second)
        throw new InputError(
          `${second.source}: error: the pools ${own.name} and ${second.name} overlap: both select the node ${node.name}`,
        );
      const name = poolNameOf(node, settings);
      entryOf(byName, name, () => ({ name, min: 0, templates: [], nodes: [] })).nodes.push(node);
    }
    this.all = [...byName.values()];
    const members = this.all.flatMap((pool) => [...pool.nodes, ...pool.templates].map((node) => ({ node, pool })));
    for (const { node, pool } of members) this.#byNode.set(node.name, pool);
    const priced = members.map(({ node }) => node).filter((node) => this.#priceOf(node) !== undefined);
    const size = sumOf(priced, chargedSizeOf);
    this.hasPrices = size > 0;
    this.#rate = this.hasPrices ? sumOf(priced, (node) => this.#priceOf(node) ?? 0) / size : 1;
  }

  /** For a node of the cluster, or a template. */
  poolOf({ name }: Pick<Node, 'name'>): NodePool | undefined {
    return this.#byNode.get(name);
  }

  costOf(node: Node): number {
    return entryOf(this.#costs, node, () => this.#priceOf(node) ?? this.#rate * chargedSizeOf(node));
  }

  totalCost(nodes: Iterable<Node>): number {
    return roundCost(sumOf(nodes, (node) => this.costOf(node)));
  }

  /** A pool with a template may be empty on purpose, unless it has a minimum. */
  warnOfEmpty(warn: Warn): void {
    for (const { name, nodes, templates, min } of this.all)
      if (nodes.length === 0 && (min > 0 || templates.length === 0))
        warn(`the selector of the pool ${name} matches no node, so its price and limits apply to none`);
  }

  named(name: string): NodePool {
    const pool = this.all.find((each) => each.name === name);
    if (pool) return pool;
    throw new InputError(
      `there is no pool ${quote(name)}${useOneOf(
        name,
        this.all.map((each) => each.name),
      )}`,
    );
  }

  #priceOf(node: Node): number | undefined {
    return this.#prices.find(({ selector }) => matches(selector, node.labels))?.price ?? this.poolOf(node)?.price;
  }
}
