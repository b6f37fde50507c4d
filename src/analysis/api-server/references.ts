import type { WorkloadName } from '../../cluster/workloads/workload.ts';
import { Field } from '../../util/field.ts';
import { words } from '../../util/text.ts';
import { accountOf, containersOf } from './admission/defaults.ts';

/** An object without which a pod is not created, or does not start. */
export interface Need extends WorkloadName {
  /** For a ConfigMap or a Secret: one of its keys. */
  readonly key?: string;
}

const SOURCES = {
  PersistentVolumeClaim: ['persistentVolumeClaim'],
  ConfigMap: words('configMap configMapRef configMapKeyRef'),
  Secret: words('secret secretRef secretKeyRef'),
};

export function needsOf(spec: Field, namespace: string): Need[] {
  const mounts = containersOf(spec).flatMap((each) => [
    ...each.at('volumeMounts').items(),
    ...each.at('volumeDevices').items(),
  ]);
  const mounted = new Set(mounts.map((mount) => mount.at('name').text()));
  // A kubelet sets up only the volumes that some container uses.
  const volumes = spec
    .at('volumes')
    .items()
    .filter((volume) => mounted.has(volume.at('name').text()) || volume.at('persistentVolumeClaim').present);
  const sources = [
    ...containersOf(spec).flatMap((each) => [
      ...each.at('envFrom').items(),
      ...each.at('env').list((item) => item.at('valueFrom')),
    ]),
    ...volumes.flatMap((volume) => [volume, ...volume.at('projected').at('sources').items()]),
  ];
  const referenced = Object.entries(SOURCES).flatMap(([kind, fields]) =>
    sources
      .flatMap((source) => fields.map((field) => source.at(field)))
      .filter((reference) => reference.present && !reference.at('optional').flag())
      .flatMap((reference) => {
        const name = words('name secretName claimName')
          .map((field) => reference.at(field).text())
          .join('');
        const keys = [reference, ...reference.at('items').items()].map((each) => each.at('key').text());
        return keys.map((key) => ({ kind, namespace, name, key: key || undefined }));
      }),
  );
  return [
    { kind: 'ServiceAccount', namespace, name: accountOf(spec) },
    { kind: 'PriorityClass', namespace: '', name: spec.at('priorityClassName').text() },
    { kind: 'RuntimeClass', namespace: '', name: spec.at('runtimeClassName').text() },
    ...referenced,
    ...volumes.map((volume) => ({ kind: 'CSIDriver', namespace: '', name: volume.at('csi').at('driver').text() })),
  ].filter(({ name }) => name !== '');
}
