// The writes to a pod that have kube-scheduler try it again.
import type { ApiClient } from '../../kube/api-client.ts';
import { PODS, pathOf } from '../../model/kinds.ts';
import type { Pod } from '../../model/pod.ts';
import { Field } from '../../util/field.ts';

export const WAKE_ANNOTATION = 'berth/woken-at';
/** Not a node, so that it keeps no room anywhere and cannot be mistaken for kube-scheduler's own nomination. */
export const PLACEHOLDER_NODE = 'berth-retry.invalid';

function patch(api: Pick<ApiClient, 'json'>, { namespace, name }: Pod, body: unknown): Promise<unknown> {
  return api.json({ method: 'PATCH', path: `${pathOf(PODS, namespace, name)}/status`, body, timeoutMs: 5000 });
}

/** For a pod that an extender's filter refused, any change will do. */
export async function wakeRefused(api: Pick<ApiClient, 'json'>, pod: Pod, at: string): Promise<void> {
  await patch(api, pod, { metadata: { uid: pod.uid, annotations: { [WAKE_ANNOTATION]: at } } });
}

/**
 * A pod whose preemption was vetoed may have been refused by kube-scheduler's own filters alone, and those ignore
 * annotations. They do take the end of a nomination for room that has come free.
 */
export async function wakeVetoed(api: Pick<ApiClient, 'json'>, pod: Pod, at: string): Promise<void> {
  // The version and the test keep both writes off a nomination that kube-scheduler makes meanwhile.
  const { uid, resourceVersion } = pod;
  const status = { nominatedNodeName: PLACEHOLDER_NODE };
  const nominated = Field.root(await patch(api, pod, { metadata: { uid, resourceVersion }, status }));
  await patch(api, pod, [
    { op: 'test', path: '/status/nominatedNodeName', value: PLACEHOLDER_NODE },
    { op: 'remove', path: '/status/nominatedNodeName' },
    nominated.at('metadata').at('annotations').present
      ? { op: 'add', path: `/metadata/annotations/${WAKE_ANNOTATION.replace('/', '~1')}`, value: at }
      : { op: 'add', path: '/metadata/annotations', value: { [WAKE_ANNOTATION]: at } },
  ]);
}
