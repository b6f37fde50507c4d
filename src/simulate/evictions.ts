// Who leaves a node for a NoExecute taint, and who for a drain.
import type { Cluster } from '../cache/cluster.ts';
import { type Pod, belongsToNode, isStatic } from '../model/pod.ts';
import { type Taint, formatTaint, tolerates } from '../model/taints.ts';
import { evictionBlocker } from '../scheduler/disruption-budgets.ts';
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
