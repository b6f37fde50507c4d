import { asksBerth } from '../check/schedulers.ts';
import type { Context } from '../rules/rule.ts';
import { groupBy } from '../util/collections.ts';
import type { Steps } from '../util/steps.ts';
import { Draft, type Planning } from './draft.ts';
import type { Move } from './move.ts';
import { Trial } from './trial.ts';

function* holds(moves: readonly Move[], planning: Planning, start: Context): Steps<boolean> {
  const draft = new Draft(planning, start);
  for (const move of moves) {
    if (new Trial(move.pod, move.goal, planning, draft.context).objectionTo(move.to) !== undefined) return false;
    draft.add(move);
    yield;
  }
  return true;
}

/** Sends each pod that moves several times straight to its last node, if the plan can still be proved then. */
export function* shorten(moves: readonly Move[], planning: Planning, start: Context): Steps<readonly Move[]> {
  const byPod = groupBy(moves, ({ pod }) => pod.uid);
  if (byPod.size === moves.length) return moves;
  for (const position of [0, -1]) {
    const direct = moves.flatMap((move) => {
      const own = byPod.get(move.pod.uid) ?? [];
      const [first = move, { to } = move] = [own[0], own.at(-1)];
      return move === own.at(position) && to !== first.pod.nodeName ? [{ ...first, to }] : [];
    });
    const isSteered = direct.every(
      ({ pod }) => byPod.get(pod.uid)?.length === 1 || asksBerth(pod, planning.schedulers),
    );
    if (isSteered && (yield* holds(direct, planning, start))) return direct;
  }
  return moves;
}
