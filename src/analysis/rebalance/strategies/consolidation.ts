// Frees as much cost as it can, by emptying nodes into those that stay.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { shareOfNode } from '../../../cluster/cache/share-of-node.ts';
import { NodePools, sizeOf } from '../../../scheduling/policy/node-pools.ts';
import { asksBerth } from '../../../scheduling/policy/schedulers.ts';
import { compact, groupBy, NO_ENTRIES, sortedByRank } from '../../../util/collections.ts';
import {
  bestOf,
  type ConsolidationOptions,
  type Freeing,
  freeInOrder,
  isLarge,
  type NodeRank,
  worthOf,
} from '../consolidation/free-in-order.ts';
import { hasWorkload } from '../consolidation/kept-nodes.ts';
import { freeWithCordons } from '../consolidation/with-cordons.ts';
import type { Planning } from '../planner/planning.ts';
import type { PlanStrategy } from './strategy.ts';

/** The more pods a cluster has, the fewer orders of its nodes are tried. */
const PODS_IN_ALL_ORDERS = 8000;
/** And the less often room is looked for where a pod fits no node. */
const PODS_TIMES_SEARCHES = 4_000_000;
const FEWEST_SEARCHES = 1000;

/** No one order always frees the most. */
function ordersFor(pools: NodePools, cluster: Cluster): NodeRank[] {
  const inUse = ({ name }: NodeInfo): number => Number(hasWorkload(name, cluster));
  const costOf = ({ object }: NodeInfo): number => pools.costOf(object);
  // Nodes of one type differ by a few bytes.
  const dearest = (node: NodeInfo): number => -Number((costOf(node) / (sizeOf(node.allocatable) || 1)).toPrecision(2));
  const emptiest: NodeRank = (node) => [
    shareOfNode(node.requested, node) + sizeOf(node.requested) / (sizeOf(node.allocatable) || 1),
    node.podCount,
  ];
  const fillingEmptyNodes: NodeRank[] = [
    (node) => [dearest(node), ...emptiest(node)],
    (node) => [-costOf(node), ...emptiest(node)],
  ];
  return [
    (node) => [inUse(node), dearest(node), ...emptiest(node)],
    (node) => [-worthOf(node, pools, cluster), ...emptiest(node)],
    (node) => [inUse(node), costOf(node), ...emptiest(node)],
    (node) => [inUse(node), -costOf(node), ...emptiest(node)],
    ...(pools.hasPrices ? fillingEmptyNodes : []),
  ];
}

export function consolidationStrategy(options: ConsolidationOptions = {}): PlanStrategy {
  return function* (planning: Planning) {
    const { start, schedulers } = planning;
    const { cluster } = start;
    const pools = new NodePools(schedulers.policy, cluster);
    const nodes = cluster.nodes.all();
    const all = ordersFor(pools, cluster).slice(0, Math.max(1, PODS_IN_ALL_ORDERS / cluster.stores.Pod.size));
    const orders = groupBy(all, (rankOf) =>
      sortedByRank(nodes, rankOf)
        .map(({ name }) => name)
        .join(),
    );
    const guessing = { ...planning, steersAll: options.cordon || undefined };
    const isQuick = options.isQuick && isLarge(cluster);
    const searches = isQuick ? 0 : Math.max(FEWEST_SEARCHES, PODS_TIMES_SEARCHES / cluster.stores.Pod.size);
    const results: Freeing[] = [];
    for (const rankOf of [...orders.values()].flatMap((alike) => alike.slice(0, 1)))
      results.push(yield* freeInOrder(rankOf, guessing, pools, { ...options, searches }));
    const guess = bestOf(results, pools);
    const cordonsFirst =
      options.cordon && guess?.builder.moves.some(({ replacement }) => !asksBerth(replacement, schedulers));
    const best = guess && cordonsFirst ? yield* freeWithCordons(guess, planning, pools, options) : guess;
    const gone = groupBy(best?.freed ?? [], (name) => hasWorkload(name, cluster));
    const worth = (name: string): number[] =>
      compact([cluster.nodes.get(name)]).map((node) => -worthOf(node, pools, cluster));
    return {
      moves: best?.builder.moves ?? [],
      cordonsFirst,
      nodes: {
        freed: sortedByRank(gone.get(true) ?? [], worth),
        empty: gone.get(false) ?? [],
        kept: best?.kept ?? NO_ENTRIES,
        pools,
      },
    };
  };
}
