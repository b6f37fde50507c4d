// Who leaves a node for a NoExecute taint, and who for a drain.
import type { Cluster } from '../cache/cluster.ts';
import { type Pod, belongsToNode, isStatic } from '../model/pod.ts';
import { matches } from '../model/selector.ts';
import { type Taint, formatTaint, tolerates } from '../model/taints.ts';
import { budgetsOf } from '../scheduler/preemption/protection.ts';
import { countWhere } from '../util/collections.ts';
import type { Troubled } from './report.ts';
import { type Run, about } from './run.ts';

function podsOn(nodeNames: Iterable<string>, cluster: Cluster): Pod[] {
  return [...nodeNames].flatMap((name) => Array.from(cluster.nodes.get(name)?.placements ?? [], ({ pod }) => pod));
}

/** The first toleration that matches decides, as in the taint controller. */
function secondsTolerated(pod: Pod, taint: Taint): number {
  const toleration = pod.tolerations.find((each) => tolerates(each, taint));
  return toleration ? Math.max(0, toleration.seconds ?? Infinity) : 0;
}

export function evictForTaints(nodeNames: Iterable<string>, run: Run): void {
  const { cluster } = run.context;
  for (const pod of podsOn(nodeNames, cluster)) {
    const [first] = (cluster.nodes.get(pod.nodeName)?.object.taints ?? [])
      .filter(({ effect }) => effect === 'NoExecute')
      .map((taint) => ({ taint, afterSeconds: secondsTolerated(pod, taint) }))
      .filter(({ afterSeconds }) => afterSeconds < Infinity)
      .toSorted((a, b) => a.afterSeconds - b.afterSeconds);
    if (!first || isStatic(pod)) continue;
    const { taint, afterSeconds } = first;
    const avoid = afterSeconds > 0 ? pod.nodeName : '';
    run.evict(pod, `the taint ${formatTaint(taint)}`, { afterSeconds, avoid, comesBack: !belongsToNode(pod) });
  }
}

/** Gives budgets that came without a status the one that their controller would. */
export function observeBudgets(cluster: Cluster): void {
  for (const budget of cluster.stores.PodDisruptionBudget.values()) {
    if (!budget.wanted) continue;
    const members = cluster.placements.matching([budget.namespace], budget.selector);
    const currentHealthy = countWhere(members, ({ pod }) => pod.ready !== false && !pod.terminating);
    const desiredHealthy = budget.wanted(
      members.length +
        countWhere(
          cluster.pendingPods,
          (pod) => pod.namespace === budget.namespace && matches(budget.selector, pod.labels),
        ),
    );
    const disruptionsAllowed = Math.max(0, currentHealthy - desiredHealthy);
    cluster.set({ ...budget, currentHealthy, desiredHealthy, disruptionsAllowed, observed: true, wanted: undefined });
  }
}

/** Why the eviction API would refuse, if it would. */
function evictionBlocker(pod: Pod, cluster: Cluster): string | undefined {
  const [budget, second] = pod.terminating ? [] : budgetsOf(pod, cluster);
  if (!budget) return undefined;
  if (second)
    return `two disruption budgets select it (${budget.name}, ${second.name}), which the eviction API refuses`;
  const spare = budget.evictsUnhealthy || (budget.desiredHealthy > 0 && budget.currentHealthy >= budget.desiredHealthy);
  if (budget.disruptionsAllowed > 0 || (pod.ready === false && spare)) return undefined;
  return `the disruption budget ${budget.key} allows no more disruptions`;
}

/** Like kubectl, it waits for replacements to run, and then tries the pods that a budget held back again. */
export function drainAndSchedule(nodeNames: ReadonlySet<string>, run: Run): Troubled[] {
  const { cluster } = run.context;
  const leaving = new Set(podsOn(nodeNames, cluster).filter((pod) => !belongsToNode(pod)));
  const evictSome = (): boolean => {
    const before = leaving.size;
    for (const pod of leaving) {
      const preempted = cluster.stores.Pod.get(pod.key) !== pod;
      if (!preempted && evictionBlocker(pod, cluster) !== undefined) continue;
      if (!preempted) run.evict(pod, 'the node is drained');
      leaving.delete(pod);
    }
    return leaving.size < before;
  };
  evictSome();
  do run.schedule();
  while (evictSome());
  return Array.from(leaving, (pod) => ({ ...about(pod), reason: evictionBlocker(pod, cluster) ?? '' }));
}
