// Empties nodes by moving their pods onto the fullest nodes that take them.
import type { Cluster } from '../../cache/cluster.ts';
import type { NodeInfo } from '../../cache/node-info.ts';
import { shareOfNode } from '../../cache/share-of-node.ts';
import { type Pod, belongsToNode } from '../../model/pods/pod.ts';
import { sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import type { StuckCause } from '../planner/causes.ts';
import type { Search } from '../planner/move-simulation.ts';
import type { Goal } from '../planner/move.ts';
import { PlanBuilder } from '../planner/plan-builder.ts';
import type { Planning } from '../planner/planning.ts';
import { nodesToKeep } from './kept-nodes.ts';
import type { PlanStrategy } from './strategy.ts';

interface Freeing {
  readonly builder: PlanBuilder;
  readonly freed: ReadonlySet<string>;
  /** Why each other node in use keeps its pods. */
  readonly kept: ReadonlyMap<string, StuckCause>;
}

/** Lowest first. */
type NodeRank = (node: NodeInfo) => readonly number[];

const emptiest: NodeRank = (node) => [shareOfNode(node.requested, node), node.podCount];
const smallestNode: NodeRank = (node) => [node.allocatable.cpu, node.allocatable.memory, ...emptiest(node)];

/** The pods that keep a node in use. */
export function workloadPodsOn(nodeName: string, cluster: Cluster): Pod[] {
  return cluster.podsOn([nodeName]).filter((pod) => !belongsToNode(pod) && !pod.terminating);
}

/** Returns why the node cannot be emptied, if it cannot. Then it adds no move. */
function* emptyNode(node: NodeInfo, builder: PlanBuilder, search: Search): Steps<StuckCause | undefined> {
  const pods = sortedByRank(workloadPodsOn(node.name, builder.context.cluster), ({ requests }) => [
    -shareOfNode(requests, node),
  ]);
  for (const pod of pods) {
    const cause = builder.whyStays(pod, 'saving');
    if (cause) return { code: 'podStays', pod: pod.key, cause };
  }
  if (pods.length > builder.movesLeft) return { code: 'moveLimit', limit: builder.planning.maxMoves };
  const goal: Goal = {
    reason: { code: 'freeNode', node: node.name },
    urgency: 'saving',
    servedBy: () => () => true,
  };
  const attempt = builder.fork();
  for (const pod of pods) {
    const found = attempt.tryToMove(pod, goal, search);
    if ('cause' in found) return { code: 'podStays', pod: pod.key, cause: found.cause };
    yield;
  }
  for (const move of attempt.moves) builder.add(move);
  return undefined;
}

/** Each round has the first of the orders that may still free a node. */
function* freeInOrder(orders: readonly NodeRank[], toKeep: Freeing['kept'], planning: Planning): Steps<Freeing> {
  const builder = new PlanBuilder(planning);
  const { cluster } = builder.context;
  const [freed, kept] = [new Set<string>(), new Map(toKeep)];
  for (let index = 0, rankOf = orders[0]; rankOf; rankOf = orders[index]) {
    const before = freed.size;
    const inUse = sortedByRank(
      cluster.nodes.all().filter(({ name }) => workloadPodsOn(name, cluster).length > 0),
      rankOf,
    );
    const isShunned = ({ taints }: NodeInfo): number[] => [
      Number(taints.some(({ effect }) => effect === 'PreferNoSchedule')),
    ];
    const open = new Set(sortedByRank(inUse.toReversed(), isShunned).map(({ name }) => name));
    const search = { order: [...open], isOpen: (name: string) => open.has(name) };
    const filled = new Set<string>();
    // A node that has just been given pods waits for the next round, so that few pods move twice.
    for (const node of inUse) {
      if (filled.has(node.name) || toKeep.has(node.name)) continue;
      const made = builder.moves.length;
      const cause = yield* emptyNode(node, builder, search);
      for (const { to } of builder.moves.slice(made)) filled.add(to);
      if (cause === undefined) {
        freed.add(node.name);
        open.delete(node.name);
        kept.delete(node.name);
      } else kept.set(node.name, cause);
      yield;
    }
    index = freed.size > before ? 0 : index + 1;
  }
  return { builder, freed, kept };
}

export const consolidationStrategy: PlanStrategy = function* (planning) {
  const { cluster } = planning.start;
  const nodes = cluster.nodes.all();
  const toKeep = nodesToKeep(cluster);
  const sizes = new Set(nodes.map(({ allocatable }) => `${allocatable.cpu} ${allocatable.memory}`));
  // With nodes of several sizes, neither order always frees more, so both are tried.
  const first = yield* freeInOrder([emptiest, smallestNode].slice(0, sizes.size), toKeep, planning);
  const second = sizes.size > 1 ? yield* freeInOrder([smallestNode, emptiest], toKeep, planning) : first;
  const { builder, freed, kept } = second.freed.size > first.freed.size ? second : first;
  const empty = nodes
    .map(({ name }) => name)
    .filter((name) => !toKeep.has(name) && workloadPodsOn(name, cluster).length === 0);
  return { moves: builder.moves, nodes: { freed: [...freed], empty, kept } };
};
