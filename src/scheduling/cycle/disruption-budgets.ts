// All arithmetic on PodDisruptionBudgets: kube-scheduler's, the Eviction API's, the controller's and berth's own.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { PodDisruptionBudget } from '../../cluster/model/groupings.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { matches } from '../../cluster/model/selector.ts';
import { countWhere, increment } from '../../util/collections.ts';

const LEDGER_MS = 20_000;

export function budgetsOf(pod: Pod, cluster: Cluster): PodDisruptionBudget[] {
  const budgets = [...cluster.stores.PodDisruptionBudget.group(pod.namespace)];
  return budgets.filter(({ selector }) => matches(selector, pod.labels));
}

/** The budgets whose status does not already count the pod's eviction. */
function budgetsToCharge(pod: Pod, cluster: Cluster): PodDisruptionBudget[] {
  return budgetsOf(pod, cluster).filter(({ disruptedPods }) => !disruptedPods.has(pod.name));
}

/** How many disruptions evicting the victims would cost each budget. */
export function disruptionsOf(victims: readonly Pod[], cluster: Cluster): Map<PodDisruptionBudget, number> {
  const counts = new Map<PodDisruptionBudget, number>();
  for (const victim of victims) {
    if (!victim.terminating) for (const budget of budgetsToCharge(victim, cluster)) increment(counts, budget);
  }
  return counts;
}

/** The pods that would break a budget if all went in this order. As in kube-scheduler, an empty selector counts none. */
export function violatingVictims(pods: readonly Pod[], cluster: Cluster): Set<Pod> {
  const spent = new Map<PodDisruptionBudget, number>();
  const violates = (pod: Pod): boolean => {
    const budgets = budgetsToCharge(pod, cluster).filter(({ selector }) => selector.length > 0);
    for (const budget of budgets) increment(spent, budget);
    return budgets.some((budget) => (spent.get(budget) ?? 0) > budget.disruptionsAllowed);
  };
  return new Set(pods.filter((pod) => pod.labels.size > 0 && violates(pod)));
}

/** What the status allows, less the pods that it still counts as healthy but that are gone or about to go. */
export function disruptionsLeft(budget: PodDisruptionBudget, cluster: Cluster, outstanding: number): number {
  if (!budget.observed) return 0;
  const members = cluster.placements.matching([budget.namespace], budget.selector);
  const alive = countWhere(members, ({ pod, assumed }) => !assumed && !pod.terminating);
  return budget.disruptionsAllowed - Math.max(outstanding, budget.currentHealthy - alive, 0);
}

/** Why the Eviction API would refuse, if it would. `budgets` are those that select the pod. */
export function evictionRefusal(pod: Pod, budgets: readonly PodDisruptionBudget[]): string | undefined {
  const [budget, second] = pod.terminating || !pod.started ? [] : budgets;
  if (!budget) return undefined;
  if (second)
    return `two disruption budgets select it (${budget.name}, ${second.name}), which the eviction API refuses`;
  const { currentHealthy, desiredHealthy } = budget;
  const spare = budget.evictsUnhealthy || (desiredHealthy > 0 && currentHealthy >= desiredHealthy);
  if (budget.disruptionsAllowed > 0 || (pod.ready === false && spare)) return undefined;
  const figures =
    desiredHealthy >= currentHealthy
      ? ` (it wants ${desiredHealthy} healthy, and has ${currentHealthy})`
      : desiredHealthy === 0 && budget.needsScale
        ? ' (maxUnavailable and percentages need pods whose controller has a number of replicas; use a whole minAvailable)'
        : '';
  return `the disruption budget ${budget.key} allows no more disruptions${figures}`;
}

/** The status that the budget's controller would write. `expected` is undefined if a pod's controller cannot be scaled. */
export function withStatus(
  budget: PodDisruptionBudget,
  currentHealthy: number,
  expected: number | undefined,
): PodDisruptionBudget {
  const isKnown = !budget.needsScale || (expected ?? 0) > 0;
  const desiredHealthy = isKnown ? budget.wanted(expected ?? 0) : 0;
  const disruptionsAllowed = isKnown ? Math.max(0, currentHealthy - desiredHealthy) : 0;
  return { ...budget, currentHealthy, desiredHealthy, disruptionsAllowed, observed: true, hasStatus: true };
}

/** Evictions that berth allowed against a budget. They count until its status changes, or for a short while. */
export class EvictionLedger {
  readonly #entries = new Map<string, { readonly version: string; readonly count: number; readonly until: number }>();

  outstanding({ uid, resourceVersion }: PodDisruptionBudget, now: number): number {
    const entry = this.#entries.get(uid);
    return entry?.version === resourceVersion && now < entry.until ? entry.count : 0;
  }

  charge(budget: PodDisruptionBudget, count: number, now: number): void {
    for (const [uid, { until }] of this.#entries) if (now >= until) this.#entries.delete(uid);
    const total = this.outstanding(budget, now) + count;
    this.#entries.set(budget.uid, { version: budget.resourceVersion, count: total, until: now + LEDGER_MS });
  }
}
