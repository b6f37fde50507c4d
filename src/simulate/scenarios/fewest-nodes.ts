// --add-node NODE=auto. Each number is tried by a whole simulation, so NODE=N gives the same result.
import type { SimulationOutcome } from '../report/report.ts';
import { MOST_COPIES, type NodeChange } from './node-changes.ts';

export function isAuto(change: NodeChange): boolean {
  return change.type === 'add' && change.copies === 'auto';
}

function unplacedIn({ pending, notCreated, blocked }: SimulationOutcome): number {
  return pending.length + notCreated.length + blocked.length;
}

/** Placing one pod of a rollout only brings up the next, so the pods that are placed count too. */
function isAsGood(outcome: SimulationOutcome, goal: SimulationOutcome): boolean {
  const [unplaced, goalUnplaced] = [unplacedIn(outcome), unplacedIn(goal)];
  return unplaced === 0 || (unplaced <= goalUnplaced && outcome.placed.length >= goal.placed.length);
}

/** Runs the simulation with the fewest copies that do as well as any number would. */
export function withFewestNodes<T extends { readonly outcome: SimulationOutcome }>(
  changes: readonly NodeChange[],
  simulate: (changes: readonly NodeChange[]) => T,
): T {
  if (!changes.some(isAuto)) return simulate(changes);
  const withCopies = (copies: number): T =>
    simulate(changes.map((each) => (isAuto(each) ? { ...each, copies } : each)));

  let best = withCopies(0);
  let [tooFew, enough] = [-1, 0];
  while (unplacedIn(best.outcome) > 0 && enough < MOST_COPIES) {
    // A node for each pod that has none is as much as can help, unless placing them brings up more.
    const count = Math.min(MOST_COPIES, 2 * enough + unplacedIn(best.outcome));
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
