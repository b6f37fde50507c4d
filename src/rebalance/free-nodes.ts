// Empties nodes by moving their pods onto the fullest nodes that take them.
import type { Cluster } from '../cache/cluster.ts';
import type { NodeInfo } from '../cache/node-info.ts';
import { type Pod, belongsToNode } from '../model/pod.ts';
import type { Context } from '../rules/rule.ts';
import { sortedByRank } from '../util/collections.ts';
import type { Steps } from '../util/steps.ts';
import { Draft, type Planning } from './draft.ts';
import { shareOfNode } from './size.ts';
import type { Search } from './trial.ts';

export interface Freeing {
  readonly draft: Draft;
  readonly freed: ReadonlySet<string>;
  /** Why each other node in use keeps its pods. */
  readonly kept: ReadonlyMap<string, string>;
}

/** Lowest first. */
type NodeRank = (node: NodeInfo) => readonly number[];

const emptiest: NodeRank = (node) => [shareOfNode(node.requested, node), node.podCount];
const smallestNode: NodeRank = (node) => [node.allocatable.cpu, node.allocatable.memory, ...emptiest(node)];

/** With these, cluster-autoscaler and Karpenter leave a node alone. */
const KEEP_NODE = ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt'];

/** The pods that keep a node in use. */
export function tenantsOf(nodeName: string, cluster: Cluster): Pod[] {
  return cluster.podsOn([nodeName]).filter((pod) => !belongsToNode(pod) && !pod.terminating);
}

/** Returns why the node cannot be emptied, if it cannot. Then it adds no move. */
function* empty(node: NodeInfo, draft: Draft, search: Search): Steps<string | undefined> {
  const keeper = KEEP_NODE.find((key) => node.object.annotations.get(key) === 'true');
  if (keeper !== undefined) return `it has the annotation ${keeper}`;
  const pods = sortedByRank(tenantsOf(node.name, draft.context.cluster), ({ requests }) => [
    -shareOfNode(requests, node),
  ]);
  for (const pod of pods) {
    const obstacle = draft.obstacleTo(pod);
    if (obstacle !== undefined) return `${pod.key} stays: ${obstacle}`;
  }
  if (pods.length > draft.movesLeft) return draft.limitText;
  const goal = { why: `to free ${node.name}`, outweighsSplits: false, servedBy: () => () => true };
  const attempt = draft.fork();
  for (const pod of pods) {
    const found = attempt.tryToMove(pod, goal, search);
    if ('obstacle' in found) return `${pod.key} stays: ${found.obstacle}`;
    yield;
  }
  for (const move of attempt.moves) draft.add(move);
  return undefined;
}

/** Each round has the first of the orders that may still free a node. */
function* freeInOrder(orders: readonly NodeRank[], draft: Draft): Steps<Freeing> {
  const { cluster } = draft.context;
  const [freed, kept] = [new Set<string>(), new Map<string, string>()];
  for (let index = 0, rankOf = orders[0]; rankOf; rankOf = orders[index]) {
    const before = freed.size;
    const inUse = sortedByRank(
      cluster.nodes.all().filter(({ name }) => tenantsOf(name, cluster).length > 0),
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
      if (filled.has(node.name)) continue;
      const made = draft.moves.length;
      const obstacle = yield* empty(node, draft, search);
      for (const { to } of draft.moves.slice(made)) filled.add(to);
      if (obstacle === undefined) {
        freed.add(node.name);
        open.delete(node.name);
        kept.delete(node.name);
      } else kept.set(node.name, obstacle);
      yield;
    }
    index = freed.size > before ? 0 : index + 1;
  }
  return { draft, freed, kept };
}

/** With nodes of several sizes, neither order always frees more, so both are tried. */
export function* freeNodes(planning: Planning, start: Context): Steps<Freeing> {
  const sizes = new Set(start.cluster.nodes.all().map(({ allocatable }) => `${allocatable.cpu} ${allocatable.memory}`));
  const first = yield* freeInOrder([emptiest, smallestNode].slice(0, sizes.size), new Draft(planning, start));
  if (sizes.size <= 1) return first;
  const second = yield* freeInOrder([smallestNode, emptiest], new Draft(planning, start));
  return second.freed.size > first.freed.size ? second : first;
}
