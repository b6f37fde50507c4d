// Which scheduler a new pod names. A webhook may have named that of the running pod, and berth's may have come since.
import { DEFAULT_SCHEDULER, type Pod } from '../../cluster/model/pods/pod.ts';
import { AdmissionHooks } from '../../cluster/snapshot/admission-hooks.ts';
import { NONE } from '../../util/collections.ts';
import type { NewPod } from '../api-server/api-server.ts';

/** With the profile optimize-utilization, this webhook of GKE's renames the default scheduler and leaves any other alone. */
const GKE = {
  scheduler: 'gke.io/optimize-utilization-scheduler',
  webhook: 'mutate-scheduler-profile.config.common-webhooks.networking.gke.io',
};

/** `made` is a pod of the template as berth admits it. Undefined if it depends on a webhook that berth cannot follow. */
export function nextSchedulerOf(
  { pod, hooks = NONE, assignedBy }: NewPod,
  running: Pod,
  known: AdmissionHooks,
): string | undefined {
  const [given, had] = [pod.schedulerName, running.schedulerName];
  if (had === DEFAULT_SCHEDULER || had === given || known.assigns(had)) return given;
  if (!assignedBy) return had;
  if (had === GKE.scheduler) return assignedBy.order < GKE.webhook ? given : had;
  return hooks.some(({ mutates }) => mutates) ? undefined : given;
}
