// --add-node NODE=auto. Each number is tried by a whole simulation, so NODE=N gives the same result.
import { InputError } from '../util/errors.ts';
import { MOST_COPIES, NO_COPIES } from './node-changes.ts';
import type { Outcome } from './report.ts';

const AUTO = /=auto$/;

function troubleIn({ pending, notCreated, blocked }: Outcome): number {
  return pending.length + notCreated.length + blocked.length;
}

/** Placing one pod of a rollout only brings up the next, so the pods that are placed count too. */
function isAsGood(outcome: Outcome, goal: Outcome): boolean {
  const [trouble, goalTrouble] = [troubleIn(outcome), troubleIn(goal)];
  return trouble === 0 || (trouble <= goalTrouble && outcome.placed.length >= goal.placed.length);
}

/** Runs the simulation with the fewest copies that do as well as any number would. */
export function withFewestNodes<T extends { readonly outcome: Outcome }>(
  addNode: readonly string[],
  simulate: (addNode: readonly string[]) => T,
): T {
  const [auto, second] = addNode.filter((text) => AUTO.test(text));
  if (auto === undefined) return simulate(addNode);
  if (second !== undefined) throw new InputError('only one --add-node can be auto');
  const withCopies = (count: number): T =>
    simulate(addNode.map((text) => (text === auto ? text.replace(AUTO, `=${count || NO_COPIES}`) : text)));

  let best = withCopies(0);
  let [tooFew, enough] = [-1, 0];
  while (troubleIn(best.outcome) > 0 && enough < MOST_COPIES) {
    // A node for each pod in trouble is as much as can help, unless placing them brings up more.
    const count = Math.min(MOST_COPIES, 2 * enough + troubleIn(best.outcome));
    const more = withCopies(count);
    if (isAsGood(best.outcome, more.outcome)) break;
    [best, tooFew, enough] = [more, enough, count];
  }
  const goal = best.outcome;
  while (enough - tooFew > 1) {
    const count = Math.ceil((tooFew + enough) / 2);
    const fewer = withCopies(count);
    if (isAsGood(fewer.outcome, goal)) [best, enough] = [fewer, count];
    else tooFew = count;
  }
  return best;
}
