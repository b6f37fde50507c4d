// The policy's `preemption` settings: which victims may not be evicted.
import { type Pod, isCritical } from '../../../cluster/model/pods/pod.ts';
import { matches } from '../../../cluster/model/selector.ts';
import { formatDuration } from '../../../util/duration.ts';
import type { PreemptionSettings } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { type EvictionLedger, disruptionsLeft, disruptionsOf } from '../disruption-budgets.ts';

export interface Veto {
  /** The setting or rule that objects. */
  readonly cause: string;
  readonly detail: string;
  /** When it ends, if time alone ends it. */
  readonly until?: number;
}

export function isBoundBy({ protect, minRuntime, respectDisruptionBudgets }: PreemptionSettings, pod: Pod): boolean {
  return Boolean(protect ?? (minRuntime || respectDisruptionBudgets)) && !isCritical(pod);
}

export function vetoOf(
  victims: readonly Pod[],
  { protect, minRuntime, respectDisruptionBudgets }: PreemptionSettings,
  { cluster, now }: Context,
  evictions?: EvictionLedger,
): Veto | undefined {
  // A pod that is already going loses nothing.
  for (const victim of victims.filter(({ terminating }) => !terminating)) {
    if (protect && matches(protect, victim.labels)) return { cause: 'protect', detail: `${victim.key} is protected` };
    const runtime = now - (victim.startedAt ?? cluster.placements.of(victim.uid)?.since ?? victim.createdAt ?? now);
    if (minRuntime && runtime < minRuntime) {
      const detail = `${victim.key} has run for ${formatDuration(runtime)} of ${formatDuration(minRuntime)}`;
      return { cause: 'minRuntime', detail, until: now + minRuntime - runtime };
    }
  }
  for (const [budget, count] of respectDisruptionBudgets ? disruptionsOf(victims, cluster) : []) {
    const left = disruptionsLeft(budget, cluster, evictions?.outstanding(budget, now) ?? 0);
    if (count > left) {
      const detail = `the budget ${budget.key} allows ${Math.max(0, left)} more disruptions, not ${count}`;
      return { cause: 'respectDisruptionBudgets', detail };
    }
  }
  return undefined;
}
