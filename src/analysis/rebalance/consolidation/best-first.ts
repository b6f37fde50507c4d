// Orders a plan so that a short run pays: the nodes that save the most for the fewest moves come first.
import { NodePools } from '../../../scheduling/policy/node-pools.ts';
import { compact, groupBy, sortedByRank } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { proveAll } from '../planner/collapse-moves.ts';
import type { Intent, Move } from '../planner/move.ts';
import type { Planning } from '../planner/planning.ts';

/** A longer plan keeps its order, as proving it again takes as long as making it. */
const MOST_MOVES = 2000;

/** For each move, the node that it helps to free. A pod that makes way moves just before the one that it is for. */
export function nodesServedBy(moves: readonly Intent[]): (string | undefined)[] {
  let node: string | undefined;
  return moves
    .toReversed()
    .map(({ goal: { reason } }) => (node = reason.code === 'freeNode' ? reason.node : node))
    .toReversed();
}

/** The plan keeps its order if it cannot be proved in the better one. */
export function* bestFirst(moves: readonly Move[], pools: NodePools, planning: Planning): Steps<readonly Move[]> {
  if (moves.length > MOST_MOVES || new Set(moves.map(({ pod }) => pod.uid)).size < moves.length) return moves;
  const served = nodesServedBy(moves);
  const byNode = [...groupBy(moves.entries(), ([index]) => served[index] ?? '')];
  const costOf = (name: string): number => pools.totalCost(compact([planning.start.cluster.nodes.get(name)?.object]));
  const sorted = sortedByRank(byNode, ([name, own]) => [-costOf(name) / own.length]).flatMap(([, own]) =>
    own.map(([, move]) => move),
  );
  const same = sorted.findIndex((move, index) => move !== moves[index]);
  return same < 0 ? moves : ((yield* proveAll(moves.slice(0, same), sorted.slice(same), planning)) ?? moves);
}
