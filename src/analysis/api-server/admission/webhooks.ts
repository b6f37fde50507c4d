// A webhook that fails closed refuses every request that it sees, for as long as nothing answers for it.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { keyOf } from '../../../cluster/model/meta.ts';
import { isHealthy, type Pod } from '../../../cluster/model/pods/pod.ts';
import type { AdmissionHook } from '../../../cluster/snapshot/admission-hooks.ts';
import type { Snapshot } from '../../../cluster/snapshot/snapshot.ts';
import { POD_KIND } from '../../../cluster/workloads/workload-kinds.ts';
import { NO_ENTRIES, NONE } from '../../../util/collections.ts';

export interface Unanswered {
  readonly hook: AdmissionHook;
  readonly reason: string;
}

function whyNoAnswer({ service }: AdmissionHook, cluster: Cluster, leaving: Pod | undefined): string | undefined {
  if (!service || !cluster.kinds.has('Service')) return undefined;
  const key = keyOf(service.namespace, service.name);
  const { selector } = cluster.stores.Service.get(key) ?? {};
  if (!selector) return `there is no Service ${key}`;
  // Somebody else keeps the endpoints of a Service that has no selector.
  const isServed =
    selector.length === 0 ||
    cluster.placements
      .matching([service.namespace], selector)
      .some(({ pod }) => pod.uid !== leaving?.uid && isHealthy(pod));
  return isServed ? undefined : `its Service ${key} has no ready pod`;
}

/** Those of the hooks that nothing answers for, once `leaving` has gone. */
export function unansweredAmong(hooks: readonly AdmissionHook[], cluster: Cluster, leaving?: Pod): Unanswered[] {
  return hooks.flatMap((hook) => {
    const why = whyNoAnswer(hook, cluster, leaving);
    return why === undefined ? [] : { hook, reason: `a webhook of ${hook.title} fails closed, and ${why}` };
  });
}

/** Why one of the hooks is certain to fail the request, if one is. */
export function whyUnanswered(hooks: readonly AdmissionHook[], cluster: Cluster): string | undefined {
  return unansweredAmong(hooks, cluster).find(({ hook }) => !hook.hasConditions)?.reason;
}

/** The hooks that see the creation of a pod, or its eviction. An Eviction has no labels. */
export function hooksOnPod(
  pod: Pod,
  { admission: { hooks }, cluster }: Snapshot,
  subresource?: 'eviction',
): readonly AdmissionHook[] {
  if (hooks.isEmpty) return NONE;
  return hooks.seeing({
    collection: POD_KIND,
    subresource,
    operation: 'CREATE',
    labels: subresource ? NO_ENTRIES : pod.labels,
    namespaceLabels: cluster.namespaceLabels(pod.namespace),
  });
}
