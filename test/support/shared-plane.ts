// Starting an API server costs more than most tests, so the files of one worker share one. Each gets it as it was new.
import { ControlPlane, objectPath } from './control-plane.ts';
import type { Manifest } from './objects.ts';

/** The kinds that tests create and that `Stage.clear` leaves, or that a finalizer keeps. Namespaces go last. */
const KINDS = Object.entries({
  v1: 'Pod ReplicationController ConfigMap Secret Service ServiceAccount',
  'batch/v1': 'Job CronJob',
  'coordination.k8s.io/v1': 'Lease',
  'node.k8s.io/v1': 'RuntimeClass',
  'scheduling.k8s.io/v1': 'PriorityClass',
  'rbac.authorization.k8s.io/v1': 'Role RoleBinding ClusterRole ClusterRoleBinding',
  'admissionregistration.k8s.io/v1': 'ValidatingWebhookConfiguration',
})
  .flatMap(([apiVersion, kinds]) => kinds.split(' ').map((kind) => ({ apiVersion, kind })))
  .concat({ apiVersion: 'v1', kind: 'Namespace' });

let shared: Promise<{ plane: ControlPlane; own: Set<string> }> | undefined;

async function objectsOf(plane: ControlPlane): Promise<Manifest[]> {
  return (await Promise.all(KINDS.map(({ apiVersion, kind }) => plane.list(apiVersion, kind)))).flat();
}

export async function sharedPlane(): Promise<ControlPlane> {
  shared ??= ControlPlane.start([], { isShared: true }).then(async (plane) => ({
    plane,
    own: new Set((await objectsOf(plane)).map(objectPath)),
  }));
  const { plane, own } = await shared;
  for (const each of await objectsOf(plane)) {
    // The API server makes some of its own a moment after it is ready.
    if (own.has(objectPath(each)) || /^(?:kube-|apiserver-|kubernetes$|extension-)/.test(each.metadata.name)) continue;
    await plane.api('DELETE', `${objectPath(each)}?gracePeriodSeconds=0&propagationPolicy=Background`);
    // No controller is there to do the rest.
    if (each.metadata.finalizers) await plane.api('PATCH', objectPath(each), { metadata: { finalizers: null } });
    if (each.kind === 'Namespace') {
      const ending = await plane.api('GET', objectPath(each));
      await plane.api('PUT', `${objectPath(each)}/finalize`, { ...ending, spec: { finalizers: [] } });
    }
  }
  return plane;
}
