// What each waiver would save besides, found by planning again with it. On a large cluster that plan starts where the
// first one ends, and no pod makes way for another in it.
import { roundCost } from '../../../scheduling/policy/node-pools.ts';
import type { Steps } from '../../../util/steps.ts';
import type { OpenedCluster } from '../../opening/open.ts';
import { type Plan, type RebalanceOptions, afterMoves, nodesToRemove, planInSteps } from '../plan.ts';
import type { WaiverSaving } from '../report.ts';
import { WAIVERS, type Waiver, withWaivers } from '../waivers.ts';
import { isLarge } from './free-in-order.ts';

function footprintOf(plan: Plan): Omit<WaiverSaving, 'waivers'> {
  const nodes = nodesToRemove(plan);
  return { nodes: nodes.length, cost: plan.nodes?.pools.totalCost(nodes) ?? 0, moves: plan.moves.length };
}

/** One entry for each waiver that `options` lack, and one for several together if that saves more than any one. */
export function* savingsOfWaivers(opened: OpenedCluster, options: RebalanceOptions, plan: Plan): Steps<WaiverSaving[]> {
  const base = footprintOf(plan);
  const missed = new Set(plan.missed);
  function* savingOf(waivers: readonly Waiver[]): Steps<WaiverSaving> {
    const nothing = { waivers, nodes: 0, cost: 0, moves: 0 };
    // A waiver that refused no move would give the same plan.
    if (!waivers.some((waiver) => plan.missed.has(waiver))) return nothing;
    const start = isLarge(opened.snapshot.cluster) ? yield* afterMoves(plan) : undefined;
    const other = yield* planInSteps(start ?? { ...opened, warn: () => undefined }, {
      ...options,
      ...withWaivers(waivers),
      isQuick: true,
    });
    for (const waiver of other.missed) missed.add(waiver);
    const { nodes, cost, moves: own } = footprintOf(other);
    const moves = own + (start ? base.moves : 0);
    return cost > base.cost
      ? { waivers, nodes: nodes - base.nodes, cost: roundCost(cost - base.cost), moves: moves - base.moves }
      : nothing;
  }

  const lacking = WAIVERS.filter((waiver) => !options[waiver]);
  // On a large cluster each plan is dear, and if all waivers together save nothing, none does by itself.
  const first = isLarge(opened.snapshot.cluster) && missed.size > 1 ? yield* savingOf(lacking) : undefined;
  const savings: WaiverSaving[] = [];
  for (const waiver of lacking)
    savings.push(first?.cost === 0 ? { ...first, waivers: [waiver] } : yield* savingOf([waiver]));
  const together = first ?? (missed.size > 1 ? yield* savingOf(lacking) : undefined);
  return together && savings.every(({ cost }) => cost < together.cost) ? [...savings, together] : savings;
}
