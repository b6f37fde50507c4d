// The policy's `preemption` settings: which victims may not be evicted.
import type { Cluster } from '../../cache/cluster.ts';
import type { PodDisruptionBudget } from '../../model/groupings.ts';
import type { Pod } from '../../model/pod.ts';
import { matches } from '../../model/selector.ts';
import type { PreemptionSettings } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { countWhere, increment } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';

const CRITICAL_CLASSES = new Set(['system-cluster-critical', 'system-node-critical']);

export interface Objection {
  /** The setting or rule that objects. */
  readonly cause: string;
  readonly detail: string;
}

/** Evictions that were allowed against a budget and that its status may not show yet. */
export type Promised = (budget: PodDisruptionBudget) => number;

export function budgetsOf(pod: Pod, cluster: Cluster): PodDisruptionBudget[] {
  const budgets = [...cluster.stores.PodDisruptionBudget.group(pod.namespace)];
  return budgets.filter(({ selector }) => matches(selector, pod.labels));
}

/** How many disruptions evicting the victims would cost each budget. */
export function disruptionsOf(victims: readonly Pod[], cluster: Cluster): Map<PodDisruptionBudget, number> {
  const counts = new Map<PodDisruptionBudget, number>();
  for (const victim of victims) {
    if (victim.terminating) continue;
    for (const budget of budgetsOf(victim, cluster))
      if (!budget.disruptedPods.has(victim.name)) increment(counts, budget);
  }
  return counts;
}

/** What the status allows, less the pods that it still counts as healthy but that are gone or about to go. */
function disruptionsLeft(budget: PodDisruptionBudget, cluster: Cluster, promised: number): number {
  if (!budget.observed) return 0;
  const members = cluster.placements.matching([budget.namespace], budget.selector);
  const alive = countWhere(members, ({ pod, assumed }) => !assumed && !pod.terminating);
  return budget.disruptionsAllowed - Math.max(promised, budget.currentHealthy - alive, 0);
}

export function isBoundBy({ protect, minRuntime, respectDisruptionBudgets }: PreemptionSettings, pod: Pod): boolean {
  return Boolean(protect ?? (minRuntime || respectDisruptionBudgets)) && !CRITICAL_CLASSES.has(pod.priorityClassName);
}

export function objectionTo(
  victims: readonly Pod[],
  { protect, minRuntime, respectDisruptionBudgets }: PreemptionSettings,
  { cluster, now }: Context,
  promised?: Promised,
): Objection | undefined {
  // A pod that is already going loses nothing.
  for (const victim of victims.filter(({ terminating }) => !terminating)) {
    if (protect && matches(protect, victim.labels)) return { cause: 'protect', detail: `${victim.key} is protected` };
    const runtime = now - (victim.startedAt ?? cluster.placements.of(victim.uid)?.since ?? victim.createdAt ?? now);
    if (minRuntime && runtime < minRuntime) {
      const detail = `${victim.key} has run for ${formatDuration(runtime)} of ${formatDuration(minRuntime)}`;
      return { cause: 'minRuntime', detail };
    }
  }
  for (const [budget, count] of respectDisruptionBudgets ? disruptionsOf(victims, cluster) : []) {
    const left = disruptionsLeft(budget, cluster, promised?.(budget) ?? 0);
    if (count > left) {
      const detail = `the budget ${budget.key} allows ${Math.max(0, left)} more disruptions, not ${count}`;
      return { cause: 'respectDisruptionBudgets', detail };
    }
  }
  return undefined;
}
