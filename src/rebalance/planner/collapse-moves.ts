import { asksBerth } from '../../policy/schedulers.ts';
import { groupBy } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import type { Intent, Move } from './move.ts';
import { PlanBuilder } from './plan-builder.ts';
import type { Planning } from './planning.ts';

function* proveAll(intents: readonly Intent[], planning: Planning): Steps<readonly Move[] | undefined> {
  const builder = new PlanBuilder(planning);
  for (const intent of intents) {
    const move = builder.prove(intent);
    if ('cause' in move) return undefined;
    builder.add(move);
    yield;
  }
  return builder.moves;
}

/** Sends each pod that moves several times straight to its last node, if the plan can still be proved then. */
export function* collapseMoves(moves: readonly Move[], planning: Planning): Steps<readonly Move[]> {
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
    const proved = isSteered && (yield* proveAll(direct, planning));
    if (proved) return proved;
  }
  return moves;
}
