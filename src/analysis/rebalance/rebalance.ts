// A plan as the operator reads it: its moves, and for one that frees nodes, what that costs and what more it could save.
import { type Steps, finish } from '../../util/steps.ts';
import type { OpenedCluster } from '../opening/open.ts';
import { pendingUnderStress } from './consolidation/stress.ts';
import { savingsOfWaivers } from './consolidation/waiver-savings.ts';
import { type RebalanceOptions, planInSteps } from './plan.ts';
import type { RebalanceReport } from './report.ts';

/** @internal */
export function* rebalanceInSteps(opened: OpenedCluster, options: RebalanceOptions): Steps<RebalanceReport> {
  const plan = yield* planInSteps(opened, options);
  if (!options.freeNodes) return plan.report;
  return {
    ...plan.report,
    withWaivers: yield* savingsOfWaivers(opened, options, plan),
    pendingIf: yield* pendingUnderStress(opened, plan),
  };
}

/** Plans moves, and changes nothing. By default they end the violations that `check` finds, and restore splits. */
export function rebalance(opened: OpenedCluster, options: RebalanceOptions = {}): RebalanceReport {
  return finish(rebalanceInSteps(opened, options));
}
