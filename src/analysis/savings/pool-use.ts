// What is free in each pool, and how much of that its pods can use.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { isDown } from '../../cluster/model/nodes/node.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import {
  NO_RESOURCES,
  type Resources,
  amountOf,
  amountsOf,
  withAmount,
} from '../../cluster/model/resources/resources.ts';
import { type NodePools, sizeOf } from '../../scheduling/policy/node-pools.ts';
import { entryOf, increment, sortedByRank, sumOf } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { workloadPodsOn } from '../rebalance/consolidation/kept-nodes.ts';
import type { Amounts, PoolUse } from './report.ts';

/** What the pods that ask for one resource ask for in all. */
class Demand {
  pods = 0;
  readonly totals = new Map<string, number>();

  add(requests: Resources): void {
    this.pods++;
    for (const [name, amount] of amountsOf(requests)) if (amount > 0) increment(this.totals, name, amount);
  }

  /** How much of a resource their average pod could take on the node, if pods could be divided. */
  usable(resource: string, node: NodeInfo): number {
    const free = freeOn(node);
    // Of an extended resource, only the one in question counts, as most pods need no other.
    const needs = [...this.totals].filter(([name]) => name === resource || name === 'cpu' || name === 'memory');
    const times = Math.min(
      Math.max(0, node.maxPods - node.podCount) / this.pods,
      ...needs.map(([name, total]) => amountOf(free, name) / total),
    );
    return times * (this.totals.get(resource) ?? 0);
  }
}

function freeOn(node: NodeInfo): Resources {
  return amountsOf(node.allocatable).reduce(
    (free, [name, amount]) => withAmount(free, name, Math.max(0, amount - node.requestedOf(name))),
    NO_RESOURCES,
  );
}

function addDemand(byResource: Map<string, Demand>, requests: Resources): void {
  for (const [name, amount] of amountsOf(requests))
    if (amount > 0) entryOf(byResource, name, () => new Demand()).add(requests);
}

export function* usesOf(cluster: Cluster, pools: NodePools, requestsOf: (pod: Pod) => Resources): Steps<PoolUse[]> {
  const everywhere = new Map<string, Demand>();
  const inPools = new Map(pools.all.map((pool) => [pool, new Map<string, Demand>()]));
  for (const [pool, demands] of inPools) {
    for (const { name } of pool.nodes) {
      for (const pod of workloadPodsOn(name, cluster))
        for (const each of [everywhere, demands]) addDemand(each, requestsOf(pod));
      yield;
    }
  }
  return Array.from(inPools, ([pool, demands]) => {
    const open = pool.nodes.flatMap((node) =>
      node.unschedulable || isDown(node) ? [] : (cluster.nodes.get(node.name) ?? []),
    );
    const offered = pool.nodes.flatMap(({ allocatable }) => amountsOf(allocatable).filter(([, amount]) => amount > 0));
    const names = new Set(['cpu', 'memory', ...offered.map(([name]) => name)]);
    const amounts = (of: (name: string) => number): Amounts =>
      Object.fromEntries(Array.from(names, (name) => [name, Math.round(of(name))]));
    const strandedOn = (node: NodeInfo, name: string): number => {
      const usable = (demands.get(name) ?? everywhere.get(name))?.usable(name, node) ?? Infinity;
      return Math.max(0, amountOf(freeOn(node), name) - usable);
    };
    const withSlot = open.filter(({ podCount, maxPods }) => podCount < maxPods).map(freeOn);
    const [most = NO_RESOURCES] = sortedByRank(withSlot, (free) => [
      Number(free.cpu === 0 || free.memory === 0),
      -sizeOf(free),
    ]);
    return {
      name: pool.name,
      nodes: pool.nodes.length,
      cost: pools.totalCost(pool.nodes),
      free: amounts((name) => sumOf(open, (node) => amountOf(freeOn(node), name))),
      stranded: amounts((name) => sumOf(open, (node) => strandedOn(node, name))),
      largestFree: amounts((name) => amountOf(most, name)),
    };
  });
}
