// The first screen of `savings`: what can be saved today, what more with which step, and the command to run next.
import { roundCost } from '../../scheduling/policy/node-pools.ts';
import { sortedByRank } from '../../util/collections.ts';
import { flagsOf } from '../rebalance/waivers.ts';
import type { Footprint, SavingsReport } from './report.ts';

const MOST_STEPS = 5;

export interface SavingsStep {
  /** Beyond what can be saved today. */
  readonly saves: Footprint;
  readonly step: string;
}

/** What is left after the moves that need nothing to be installed or changed. */
export function todayOf({ withoutBerth, rebalanced }: SavingsReport): SavingsReport['rebalanced'] {
  return withoutBerth && withoutBerth.cost > rebalanced.cost ? withoutBerth : rebalanced;
}

function difference(from: Footprint, to: Footprint): Footprint {
  return { nodes: from.nodes - to.nodes, cost: roundCost(from.cost - to.cost) };
}

/** The largest first. Each holds by itself, and installing berth comes before the others. */
export function savingsSteps(report: SavingsReport): SavingsStep[] {
  const { rebalanced, rightsized, withWaivers: waivers, blockers } = report;
  const others = [
    ...(rightsized
      ? [{ saves: difference(rebalanced, rightsized), step: 'request what the VerticalPodAutoscalers recommend' }]
      : []),
    ...waivers.map(({ nodes, cost, waivers: given }) => ({
      saves: { nodes, cost },
      step: `give ${flagsOf(given).join(' ')}`,
    })),
    ...blockers.flatMap(({ release }) =>
      release && !release.changes.every(({ type }) => type === 'waive')
        ? { saves: release.frees, step: release.description }
        : [],
    ),
  ];
  const install = {
    saves: difference(todayOf(report), rebalanced),
    step: 'install berth, so that each pod goes where the plan sends it',
  };
  return [install, ...sortedByRank(others, ({ saves }) => [-saves.cost])]
    .filter(({ saves }) => saves.cost > 0)
    .slice(0, MOST_STEPS);
}

/** The words after `berth`, for the step that saves something soonest. `limits` are the flags that the report was made with. */
export function nextWords(report: SavingsReport, limits: readonly string[]): string[] {
  const { now, rebalanced, replaced, withoutBerth, triedPacking, blockers } = report;
  const plan = ['rebalance', '-A', '--free-nodes', '--cordon', ...limits];
  const [waiver] = sortedByRank(
    report.withWaivers.filter(({ cost }) => cost > 0),
    ({ waivers, cost }) => [waivers.length, -cost],
  );
  if (withoutBerth && withoutBerth.nodes < now.nodes) return [...plan, '--without-berth'];
  if (rebalanced.nodes < now.nodes) return plan;
  if (blockers.some(({ release }) => release?.patches?.length)) return ['savings', '--patches', ...limits];
  if (waiver) return [...plan, ...flagsOf(waiver.waivers)];
  return triedPacking && replaced.cost < now.cost ? ['savings', '--print-policy'] : plan;
}
