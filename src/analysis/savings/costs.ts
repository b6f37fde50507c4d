// Costs in the terms of the report: of what a plan leaves, and of what each namespace requests.
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { Node } from '../../cluster/model/nodes/node.ts';
import type { Resources } from '../../cluster/model/resources/resources.ts';
import { NodePools, roundCost, sizeOf } from '../../scheduling/policy/node-pools.ts';
import { increment, sortedByRank } from '../../util/collections.ts';
import { nodesToRemove, type Plan } from '../rebalance/plan.ts';
import type { Footprint, SavingsReport } from './report.ts';

export function footprintAfter(plan: Plan, pools: NodePools): Footprint & { readonly moves: number } {
  const gone = new Set(nodesToRemove(plan).map(({ name }) => name));
  const left = pools.all.flatMap(({ nodes }) => nodes).filter(({ name }) => !gone.has(name));
  return { nodes: left.length, cost: pools.totalCost(left), moves: plan.moves.length };
}

/** The part of a node's cost that these requests are of its size. */
export function shareOfCost(requests: Resources, node: Node | undefined, pools: NodePools): number {
  return node && pools.poolOf(node)
    ? (pools.costOf(node) * sizeOf(requests)) / (sizeOf(node.allocatable) || Infinity)
    : 0;
}

/** The dearest first. What no pod requests is in none of them. */
export function costsByNamespace({ nodes }: Cluster, pools: NodePools): SavingsReport['namespaces'] {
  const costs = new Map<string, number>();
  for (const { object, placements } of nodes.all())
    for (const { pod } of placements) increment(costs, pod.namespace, shareOfCost(pod.requests, object, pools));
  return sortedByRank(
    Array.from(costs, ([name, cost]) => ({ name, cost: roundCost(cost) })),
    ({ cost }) => [-cost],
  );
}
