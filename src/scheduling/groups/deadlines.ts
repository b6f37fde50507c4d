// When pods end at the latest, and a guess for those that do not say.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { selectorOwnerKindOf } from '../../cluster/model/groupings.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { type Pod, belongsToNode } from '../../cluster/model/pods/pod.ts';
import type { Context } from '../rules/rule.ts';

const MAX_EXEC_TIME_LABEL = 'kueue.x-k8s.io/max-exec-time-seconds';

/** For a pod that starts at `start`. Infinity if nothing bounds it. */
export function latestEndOf(pod: Pod, start: number, { stores }: Cluster): number {
  const { namespace, controller, activeDeadlineSeconds = Infinity, endsAt = Infinity } = pod;
  const kind = controller && selectorOwnerKindOf(controller);
  const owner = kind && stores[kind].get(keyOf(namespace, controller.name));
  const maxExecTime = Number(pod.labels.get(MAX_EXEC_TIME_LABEL)) || Infinity;
  const seconds = Math.min(activeDeadlineSeconds, maxExecTime > 0 ? maxExecTime : Infinity);
  return Math.min(start + 1000 * seconds, owner?.endsAt ?? Infinity, endsAt);
}

export function startOf(pod: Pod, { cluster, now }: Context): number {
  return pod.startedAt ?? cluster.placements.of(pod.uid)?.since ?? now;
}

/** A pod that a controller keeps running is replaced when it ends, so nobody can wait for it. */
export function mayEnd(pod: Pod, cluster: Cluster): boolean {
  const { controller } = pod;
  const type = cluster.workloads.kindOf(cluster.workloads.ownerOf(pod));
  const isKeptRunning = controller?.like !== undefined && !controller.like.runsToEnd && !type?.like.runsToEnd;
  return pod.terminating || (!isKeptRunning && !belongsToNode(pod));
}

/** Run times have a long tail, so a pod that has run for long is likely to run for as long again. */
export function likelyTimeLeft(pod: Pod, context: Context): number {
  const [start, { cluster, now }] = [startOf(pod, context), context];
  return Math.max(0, Math.min(now - start + 60_000, latestEndOf(pod, start, cluster) - now));
}
