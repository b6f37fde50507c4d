// Empties the nodes that it can, in a given order, into those that stay.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { isDown, isVirtual } from '../../../cluster/model/nodes/node.ts';
import { belongsToNode } from '../../../cluster/model/pods/pod.ts';
import { countedRequests } from '../../../scheduling/cycle/counted-requests.ts';
import { profileOf } from '../../../scheduling/groups/profile-of.ts';
import { NodePools } from '../../../scheduling/policy/node-pools.ts';
import { countWhere, sortedByRank } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { FreeSpace, type NodeSpace } from './free-space.ts';
import { nodesToKeep, workloadPodsOn } from './kept-nodes.ts';
import { NodeEmptier, type SearchBudget } from './node-emptier.ts';
import type { StuckCause } from '../planner/causes.ts';
import { PlanBuilder } from '../planner/plan-builder.ts';
import type { Planning } from '../planner/planning.ts';

/** On a large cluster waivers and advice are tried from where the plan ends. */
export function isLarge({ stores }: Cluster): boolean {
  return stores.Pod.size > 10_000;
}

export interface ConsolidationOptions {
  /** Whether the node may be freed. By default all may. */
  readonly isOffered?: (node: NodeInfo) => boolean;
  /** The part of each pool's resources that must stay free, from 0 to 1. */
  readonly headroom?: number;
  /** It stops at the first node that takes any move. */
  readonly onlyOneNode?: boolean;
  /** On a large cluster, no pod makes way for another. */
  readonly isQuick?: boolean;
  /** How often pods may be looked for that could make way for another. By default never. */
  readonly searches?: number;
  /** The nodes to free will be cordoned, so the pods of other schedulers can leave them too. */
  readonly cordon?: boolean;
  readonly onProgress?: (freed: number, moves: number) => void;
}

export interface Freeing {
  readonly builder: PlanBuilder;
  /** With those that were empty. */
  readonly freed: Set<string>;
  readonly kept: Map<string, StuckCause>;
  readonly searches: SearchBudget;
}

/** Lowest first. */
export type NodeRank = (node: NodeInfo) => readonly number[];

/** Tries each node once. */
function* round(rankOf: NodeRank, freeing: Freeing, pools: NodePools, options: ConsolidationOptions): Steps<void> {
  const { builder, freed, kept } = freeing;
  const { isOffered = () => true, headroom = 0, onlyOneNode, onProgress } = options;
  const { cluster } = builder.context;
  const toKeep = nodesToKeep(builder.planning.start);
  const nodes = sortedByRank(
    cluster.nodes.all().filter(({ name }) => !freed.has(name)),
    rankOf,
  );
  const offered = nodes.filter((node) => isOffered(node) && !toKeep.has(node.name));
  // Filling a node that has just joined would take the room of the pods that it came for.
  const hosts = nodes
    .filter(
      ({ name, object }) =>
        !object.unschedulable && !isDown(object) && !isVirtual(object) && toKeep.get(name)?.code !== 'justJoined',
    )
    .toReversed();
  const space = new FreeSpace(hosts, headroom, (pod) =>
    countedRequests(pod, profileOf(pod, builder.planning.schedulers, cluster), builder.context),
  );
  for (const node of hosts) {
    space.addNode(node, pools.poolOf(node), (pod) => !belongsToNode(pod) && !builder.whyStays(pod, 'saving'));
    yield;
  }
  yield* markLikelyToGo(offered, space, builder);
  const emptier = new NodeEmptier(builder, space, freeing.searches);
  const filled = new Set<string>();
  for (const node of offered) {
    // A node that has just been given pods waits for the next round, so that few pods move twice.
    if (filled.has(node.name)) continue;
    if (onlyOneNode && builder.moves.length > 0) return;
    const { name: pool = '', min = 0, nodes: members = [] } = pools.poolOf(node) ?? {};
    const made = builder.moves.length;
    const cause: StuckCause | undefined =
      min > 0 && countWhere(members, ({ name }) => !freed.has(name)) <= min
        ? { code: 'poolMinimum', pool, min }
        : yield* emptier.empty(node);
    for (const { to } of builder.moves.slice(made)) filled.add(to);
    if (cause) kept.set(node.name, cause);
    else {
      freed.add(node.name);
      kept.delete(node.name);
    }
    onProgress?.(freed.size, builder.moves.length);
    yield;
  }
}

/** The nodes that would go if pods packed perfectly get pods last, the later in the order the sooner. */
function* markLikelyToGo(offered: readonly NodeInfo[], space: FreeSpace, builder: PlanBuilder): Steps<void> {
  const undo = space.checkpoint();
  const likely: NodeSpace[] = [];
  for (const { name } of offered) {
    const [host, pods] = [space.host(name), workloadPodsOn(name, builder.context.cluster)];
    if (!host || pods.length > host.movable().length) continue;
    space.close(name);
    if (!space.couldHoldAll) break;
    likely.push(host);
    yield;
  }
  undo();
  for (const [index, host] of likely.entries()) host.penalty = likely.length - index;
  for (const host of space.hosts)
    if (builder.context.cluster.nodes.get(host.name)?.taints.some(({ effect }) => effect === 'PreferNoSchedule'))
      host.penalty += offered.length + 1;
}

/** Goes over the nodes again for as long as that frees another. */
export function* freeInOrder(
  rankOf: NodeRank,
  planning: Planning,
  pools: NodePools,
  options: ConsolidationOptions,
): Steps<Freeing> {
  const freeing = {
    builder: new PlanBuilder(planning),
    freed: new Set<string>(),
    kept: nodesToKeep(planning.start),
    searches: { left: options.searches ?? 0 },
  };
  for (let before = -1; freeing.freed.size > before;) {
    before = freeing.freed.size;
    yield* round(rankOf, freeing, pools, options);
  }
  return freeing;
}

/** What freeing a node saves for each of its moves. */
export function worthOf({ name, object }: NodeInfo, pools: NodePools, cluster: Cluster): number {
  return pools.costOf(object) / (workloadPodsOn(name, cluster).length || 1e-6);
}

export function costFreedBy({ freed, builder }: Freeing, pools: NodePools): number {
  const { nodes } = builder.planning.start.cluster;
  return pools.totalCost(nodes.all().flatMap(({ name, object }) => (freed.has(name) ? object : [])));
}

/** The one that frees the most cost, by the fewest moves. */
export function bestOf(freeings: readonly Freeing[], pools: NodePools): Freeing | undefined {
  return sortedByRank(freeings, (each) => [-costFreedBy(each, pools), each.builder.moves.length])[0];
}
