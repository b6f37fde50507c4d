import { asksBerth } from '../../../scheduling/policy/schedulers.ts';
import { groupBy } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import type { Intent, Move } from './move.ts';
import { PlanBuilder } from './plan-builder.ts';
import type { Planning } from './planning.ts';

/** So many moves are proved anew only to save at least this part of them. */
const LONG_PLAN = 5000;
const LEAST_GAIN = 0.05;

/** One that cannot be proved yet waits for the others, which may make room for it. */
export function* proveAll(
  proved: readonly Move[],
  intents: readonly Intent[],
  planning: Planning,
): Steps<readonly Move[] | undefined> {
  const builder = new PlanBuilder(planning);
  for (const move of proved) {
    builder.add(move);
    yield;
  }
  for (let left = intents; left.length > 0;) {
    const waiting: Intent[] = [];
    for (const intent of left) {
      const move = builder.prove(intent);
      if ('cause' in move) waiting.push(intent);
      else builder.add(move);
      yield;
    }
    if (waiting.length === left.length) return undefined;
    left = waiting;
  }
  return builder.moves;
}

/** Sends each pod that moves several times straight to its last node, if the plan can still be proved then. */
export function* collapseMoves(moves: readonly Move[], planning: Planning): Steps<readonly Move[]> {
  const byPod = groupBy(moves, ({ pod }) => pod.uid);
  // The proofs of the moves before the first change still hold.
  const same = moves.findIndex(({ pod }) => byPod.get(pod.uid)?.length !== 1);
  const toProve = moves.length - same;
  if (same < 0 || (toProve > LONG_PLAN && moves.length - byPod.size < toProve * LEAST_GAIN)) return moves;
  for (const position of [0, -1]) {
    const direct = moves.flatMap((move) => {
      const own = byPod.get(move.pod.uid) ?? [];
      const [first = move, { to } = move] = [own[0], own.at(-1)];
      return move === own.at(position) && to !== first.pod.nodeName ? [{ ...first, to }] : [];
    });
    const isSteered = direct.every(
      ({ pod }) => byPod.get(pod.uid)?.length === 1 || asksBerth(pod, planning.schedulers),
    );
    const proved = isSteered && (yield* proveAll(moves.slice(0, same), direct.slice(same), planning));
    if (proved) return proved;
  }
  return moves;
}
