// berth's writes to a pending pod. Each returns the pod as it is afterwards.
import type { ApiClient } from '../../cluster/kube/api-client.ts';
import { pathOf } from '../../cluster/model/collection.ts';
import { PODS } from '../../cluster/model/kinds.ts';
import { type Pod, WAITING_SINCE_ANNOTATION, otherGates } from '../../cluster/model/pods/pod.ts';
import { Field, type JsonObject } from '../../util/field.ts';

export const WAKE_ANNOTATION = 'berth/woken-at';
/** Not a node, so that it keeps no room anywhere and cannot be mistaken for kube-scheduler's own nomination. */
export const PLACEHOLDER_NODE = 'berth-retry.invalid';

type Api = Pick<ApiClient, 'json'>;

async function patch(api: Api, { namespace, name }: Pod, body: unknown, subresource = '/status'): Promise<Field> {
  const path = pathOf(PODS, namespace, name) + subresource;
  return Field.root(await api.json({ method: 'PATCH', path, body, timeoutMs: 5000 }));
}

/** kube-scheduler retries a pod that an extender's filter refused after any change to it. */
export function touch(api: Api, pod: Pod, at: string): Promise<Field> {
  return patch(api, pod, { metadata: { uid: pod.uid, annotations: { [WAKE_ANNOTATION]: at } } });
}

/** Before 1.32 a nomination alone wakes no pod, hence the annotation. The version protects kube-scheduler's own nominations. */
export function nominate(api: Api, pod: Pod, nodeName: string, at: string): Promise<Field> {
  const metadata = { uid: pod.uid, resourceVersion: pod.resourceVersion, annotations: { [WAKE_ANNOTATION]: at } };
  return patch(api, pod, { metadata, status: { nominatedNodeName: nodeName } });
}

export function clearNomination(api: Api, pod: Pod): Promise<Field> {
  const { uid, resourceVersion } = pod;
  return patch(api, pod, { metadata: { uid, resourceVersion }, status: { nominatedNodeName: null } });
}

function waitingSince({ uid, waitingSince: since = 0 }: Pod): JsonObject {
  return { uid, annotations: { [WAITING_SINCE_ANNOTATION]: new Date(since).toISOString() } };
}

export function recordWaitingSince(api: Api, pod: Pod): Promise<Field> {
  return patch(api, pod, { metadata: waitingSince(pod) });
}

/** The version keeps it from writing back another gate that has gone meanwhile. */
export function removeGate(api: Api, pod: Pod): Promise<Field> {
  const others = otherGates(pod).map((name) => ({ name }));
  const [metadata, schedulingGates] =
    others.length > 0 ? [{ uid: pod.uid, resourceVersion: pod.resourceVersion }, others] : [waitingSince(pod), null];
  return patch(api, pod, { metadata, spec: { schedulingGates } }, '');
}

/**
 * A pod whose preemption was vetoed may have been refused by kube-scheduler's own filters alone, and those ignore
 * annotations. They do retry it when a nomination ends, so berth sets one and removes it.
 */
export async function wakeVetoed(api: Api, pod: Pod, at: string): Promise<Field> {
  // The version and the test keep both writes off a nomination that kube-scheduler makes meanwhile.
  const { uid, resourceVersion } = pod;
  const status = { nominatedNodeName: PLACEHOLDER_NODE };
  const nominated = await patch(api, pod, { metadata: { uid, resourceVersion }, status });
  return patch(api, pod, [
    { op: 'test', path: '/status/nominatedNodeName', value: PLACEHOLDER_NODE },
    { op: 'remove', path: '/status/nominatedNodeName' },
    nominated.at('metadata').at('annotations').present
      ? { op: 'add', path: `/metadata/annotations/${WAKE_ANNOTATION.replace('/', '~1')}`, value: at }
      : { op: 'add', path: '/metadata/annotations', value: { [WAKE_ANNOTATION]: at } },
  ]);
}
