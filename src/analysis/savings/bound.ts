// The least that a cluster's pods could cost on its nodes, whatever the rules are. It is the dual of the linear program
// "buy parts of nodes until every resource is covered": any prices for the resources give a valid bound.
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { isDown } from '../../cluster/model/nodes/node.ts';
import { type Pod, belongsToNode } from '../../cluster/model/pods/pod.ts';
import { type Resources, amountOf, amountsOf } from '../../cluster/model/resources/resources.ts';
import { type NodePools, roundCost } from '../../scheduling/policy/node-pools.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { countWhere, groupBy, increment, largest, sumOf } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { nodesToKeep, workloadPodsOn } from '../rebalance/consolidation/kept-nodes.ts';
import type { Footprint } from './report.ts';

const POD_SLOTS = 'pods';
const BISECTIONS = 50;
/** Rounding must not add a node. */
const TOLERANCE = 1e-6;

interface Offer {
  readonly cost: number;
  /** The part of the cluster's demand for each resource that the node can hold. */
  readonly shares: readonly number[];
  readonly isKept: boolean;
}

interface PoolOffer {
  readonly min: number;
  readonly offers: readonly Offer[];
}

/** A node that holds more than it has counts as that large, so that the present placement is never under the bound. */
function roomOn(node: NodeInfo, resource: string, requestsOf: (pod: Pod) => Resources): number {
  const pods = Array.from(node.placements, ({ pod }) => pod);
  const size = isDown(node.object) ? 0 : resource === POD_SLOTS ? node.maxPods : node.allocatableOf(resource);
  const used = (some: readonly Pod[]): number =>
    sumOf(some, (pod) => (resource === POD_SLOTS ? 1 : amountOf(requestsOf(pod), resource)));
  return Math.max(size, used(pods)) - used(pods.filter(belongsToNode));
}

function netCost({ cost, shares }: Offer, prices: readonly number[]): number {
  return shares.reduce((net, share, index) => net - share * (prices[index] ?? 0), cost);
}

/** The nodes that pay for themselves at these prices, and those that must stay. */
function bought(pools: readonly PoolOffer[], prices: readonly number[]): Offer[] {
  return pools.flatMap(({ min, offers }) => {
    const isWanted = (offer: Offer): boolean => offer.isKept || netCost(offer, prices) < 0;
    const missing = min - countWhere(offers, isWanted);
    const others = missing > 0 ? offers.filter((offer) => !isWanted(offer)) : [];
    others.sort((a, b) => netCost(a, prices) - netCost(b, prices));
    return [...offers.filter(isWanted), ...others.slice(0, missing)];
  });
}

/** Raises one price at a time to where supply meets demand, starting once with each resource. */
function* bestBound(pools: readonly PoolOffer[], resources: number): Steps<number> {
  const offers = pools.flatMap((pool) => pool.offers);
  const valueAt = (prices: readonly number[]): number =>
    sumOf(prices, (price) => price) + sumOf(bought(pools, prices), (offer) => netCost(offer, prices));
  let best = valueAt([]);
  for (let first = 0; first < resources; first++) {
    let prices = Array.from({ length: resources }, () => 0);
    for (let turn = 0; turn < resources; turn++) {
      const index = (first + turn) % resources;
      const shareOf = ({ shares }: Offer): number => shares[index] ?? 0;
      let [low, high] = [0, 2 * largest(offers.map((each) => (shareOf(each) > 0 ? each.cost / shareOf(each) : 0)))];
      for (let step = 0; step < BISECTIONS; step++) {
        const middle = (low + high) / 2;
        if (sumOf(bought(pools, prices.with(index, middle)), shareOf) < 1) low = middle;
        else high = middle;
        yield;
      }
      prices = prices.with(index, low);
      best = Math.max(best, valueAt(prices));
    }
  }
  return best;
}

export function* boundOf(context: Context, pools: NodePools, requestsOf: (pod: Pod) => Resources): Steps<Footprint> {
  const { cluster } = context;
  const nodes = cluster.nodes.all();
  const demand = new Map<string, number>();
  for (const { name } of nodes) {
    for (const pod of workloadPodsOn(name, cluster))
      for (const [resource, amount] of [...amountsOf(requestsOf(pod)), [POD_SLOTS, 1] as const])
        if (amount > 0) increment(demand, resource, amount);
    yield;
  }
  const kept = nodesToKeep(context);
  const priced: PoolOffer[] = [];
  for (const [pool, members] of groupBy(nodes, (node) => pools.poolOf(node))) {
    const offers: Offer[] = [];
    for (const node of members) {
      const shares = Array.from(demand, ([resource, total]) => roomOn(node, resource, requestsOf) / total);
      offers.push({ cost: pools.costOf(node.object), shares, isKept: kept.has(node.name) });
      yield;
    }
    priced.push({ min: pool?.min ?? 0, offers });
  }
  const counted = priced.map(({ min, offers }) => ({ min, offers: offers.map((offer) => ({ ...offer, cost: 1 })) }));
  const count = Math.max(0, Math.ceil((yield* bestBound(counted, demand.size)) - TOLERANCE));
  const costs = nodes.map(({ object }) => pools.costOf(object)).toSorted((a, b) => a - b);
  const ofCheapest = sumOf(costs.slice(0, count), (cost) => cost);
  return { nodes: count, cost: roundCost(Math.max(ofCheapest, yield* bestBound(priced, demand.size))) };
}
