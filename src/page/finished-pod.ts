// The cache drops a pod when it finishes, so one that the page is asked about is looked up.
import type { ApiClient } from '../cluster/kube/api-client.ts';
import { pathOf } from '../cluster/model/collection.ts';
import { PODS } from '../cluster/model/kinds.ts';
import type { Pod } from '../cluster/model/pods/pod.ts';
import { readPod } from '../cluster/model/pods/read-pod.ts';
import type { Snapshot } from '../cluster/snapshot/snapshot.ts';
import { Field } from '../util/field.ts';

const TIMEOUT_MS = 2000;

/** Undefined also if the API server does not say. It lists, as a reader need not have the right to get. */
export async function findFinishedPod(
  key: string,
  api: ApiClient | undefined,
  snapshot: Snapshot,
): Promise<Pod | undefined> {
  if (!api) return snapshot.finishedPods.get(key);
  const [, namespace, name] = /^([a-z0-9][a-z0-9-]*)\/([a-z0-9.-]+)$/.exec(key) ?? [];
  if (namespace === undefined) return undefined;
  const path = `${pathOf(PODS, namespace)}?fieldSelector=${encodeURIComponent(`metadata.name=${name}`)}`;
  const list = await api.json({ path, timeoutMs: TIMEOUT_MS }).catch(() => undefined);
  return Field.root(list)
    .at('items')
    .list((item) => readPod(item))
    .find(({ finished }) => finished);
}
