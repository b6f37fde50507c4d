// --autoscale and --add-node NODE=auto. Each choice of nodes is tried by a whole simulation, with the nodes there from the start.
import { increment, sortedByRank, sumOf } from '../../../util/collections.ts';
import type { SimulationOutcome } from '../report/report.ts';
import type { SimulationParts } from '../start-simulation.ts';
import { estimate } from './estimate.ts';
import { type NodeGroup, type ScaleUp, hasRoom } from './node-groups.ts';

/** Each try is a whole simulation, so a group of over 50 new nodes is counted only to within this part. */
const PRECISION = 0.02;

interface Run {
  readonly outcome: SimulationOutcome;
  readonly parts: SimulationParts;
}

function unplacedIn({ pending, notCreated, blocked }: SimulationOutcome): number {
  return pending.length + notCreated.length + blocked.length;
}

/** Placing one pod of a rollout only brings up the next, so the pods that are placed count too. */
function isAsGood({ outcome }: Run, { outcome: goal }: Run): boolean {
  const [unplaced, goalUnplaced] = [unplacedIn(outcome), unplacedIn(goal)];
  return unplaced === 0 || (unplaced <= goalUnplaced && outcome.placed.length >= goal.placed.length);
}

function nodesIn(scaleUp: ScaleUp): number {
  return sumOf(scaleUp.values(), (count) => count);
}

/** Each of the groups gets up to so many more, in turn. */
function withMore(scaleUp: ScaleUp, groups: readonly NodeGroup[], more: (group: NodeGroup) => number): ScaleUp {
  const grown = new Map(scaleUp);
  for (let turn = 0, left = groups; left.length > 0; turn++) {
    left = left.filter((group) => {
      const grows = turn < more(group) && hasRoom(group, grown);
      if (grows) increment(grown, group);
      return grows;
    });
  }
  return grown;
}

/** Runs the simulation with the cheapest nodes that berth finds to do as well as any number would. */
export function withLeastCost<T extends Run>(
  groups: readonly NodeGroup[],
  simulate: (scaleUp: ScaleUp) => T,
): T & { readonly scaleUp: ScaleUp } {
  const run = (scaleUp: ScaleUp): T & { readonly scaleUp: ScaleUp } => ({ ...simulate(scaleUp), scaleUp });
  let best = run(new Map());
  for (let round = 0; groups.length > 0 && unplacedIn(best.outcome) > 0; round++) {
    const before = best;
    const guess = estimate(groups, before.scaleUp, before.parts);
    const choices = [
      // Where placing pods keeps bringing up more, the nodes double.
      round < 2 ? guess : withMore(guess, groups, (group) => before.scaleUp.get(group) ?? 0),
      // Nodes can also help by drawing other pods away. One for each pod that has none is as much as can.
      withMore(before.scaleUp, groups, () => nodesIn(before.scaleUp) + unplacedIn(before.outcome)),
    ];
    for (const choice of choices) {
      const more = best === before && nodesIn(choice) > nodesIn(before.scaleUp) && run(choice);
      if (more && !isAsGood(before, more)) best = more;
    }
    if (best === before) break;
  }

  const goal = best;
  for (const group of sortedByRank([...best.scaleUp.keys()], ({ cost }) => [-cost])) {
    let [tooFew, enough] = [-1, best.scaleUp.get(group) ?? 0];
    const precision = Math.max(1, Math.ceil(enough * PRECISION));
    // The estimate is mostly right, so the search starts just below it, and its steps grow.
    for (let step = precision; enough - tooFew > precision || (tooFew < 0 && enough > 0); step *= 4) {
      const count = Math.max(enough - step, Math.floor((tooFew + enough) / 2), 0);
      const fewer = run(new Map(best.scaleUp).set(group, count));
      if (isAsGood(fewer, goal)) [best, enough] = [fewer, count];
      else tooFew = count;
    }
  }
  return best;
}
