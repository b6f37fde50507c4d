// Asks a running berth for explanations.
import { ApiServer } from '../../analysis/api-server/api-server.ts';
import { firstPodName } from '../../analysis/api-server/pod-json.ts';
import type { Explanation } from '../../analysis/diagnosis/explanation.ts';
import { applyManifests } from '../../analysis/manifests/apply.ts';
import type { FileObject } from '../../cluster/dumps/documents.ts';
import { emptySnapshot } from '../../cluster/snapshot/snapshot.ts';
import { InputError, type Warn, messageOf } from '../../util/errors.ts';
import { Field, isObject } from '../../util/field.ts';
import { loadUndici } from '../../util/network.ts';
import { readText } from '../../util/text-file.ts';

export interface RemoteFlags {
  readonly caFile?: string;
  readonly certFile?: string;
  readonly keyFile?: string;
}

function isExplanation(value: unknown): value is Explanation {
  return (
    isObject(value) && typeof value.summary === 'string' && Array.isArray(value.nodes) && Array.isArray(value.notes)
  );
}

export async function askServer(
  url: string,
  { caFile, certFile, keyFile }: RemoteFlags,
  call: unknown,
): Promise<Explanation> {
  const { Agent, request } = await loadUndici();
  const [ca, cert, key] = await Promise.all([caFile, certFile, keyFile].map(async (path) => path && readText(path)));
  const dispatcher = new Agent({ connect: { ca, cert, key, allowPartialTrustChain: true }, headersTimeout: 60_000 });
  let answer: unknown;
  try {
    answer = await (
      await request(`${url}/explain`, { method: 'POST', body: JSON.stringify(call), dispatcher })
    ).body.json();
  } catch (error) {
    throw new InputError(`no berth answers at ${url} (${messageOf(error)}); check --server`, { cause: error });
  } finally {
    await dispatcher.destroy();
  }
  if (isExplanation(answer)) return answer;
  throw new InputError(
    isObject(answer) && typeof answer.Error === 'string' ? answer.Error : `${url} is not berth's main port`,
  );
}

/** The pods of manifests, completed as far as that can be done without the cluster's own objects. */
export function podsForServer(manifests: readonly FileObject[], namespace: string, warn: Warn): unknown[] {
  const snapshot = emptySnapshot();
  const onUnknownClass = (field: Field, kind: string): void =>
    warn(`with --server, the ${kind} ${field.text()} is not applied`);
  return applyManifests(manifests, new ApiServer(snapshot, warn, { onUnknownClass }), namespace).workloads.map(
    (manifest) => {
      const factory = manifest.factory();
      const [name, index] = [firstPodName(manifest.podSet), manifest.podSet.firstIndex];
      const { pod } = factory.make(name, index);
      const { json } = factory.preview(name, index);
      const spec = json.at('spec');
      const isNew = (volume: Field): boolean =>
        volume.at('ephemeral').present ||
        snapshot.cluster.stores.PersistentVolumeClaim.get(
          `${pod.namespace}/${volume.at('persistentVolumeClaim').at('claimName').text()}`,
        ) !== undefined;
      const volumes = spec.at('volumes').items();
      if (volumes.some(isNew)) warn(`with --server, the claims that ${pod.key} would create are not judged`);
      spec.object().volumes = volumes.filter((volume) => !isNew(volume)).map(({ value }) => value);
      return json.value;
    },
  );
}
