import type { WorkloadName } from '../../cluster/workloads/workload.ts';
import { Field } from '../../util/field.ts';
import { words } from '../../util/text.ts';
import { accountOf, containersOf } from './admission/defaults.ts';

/** The objects without which a pod of this spec is not created, or does not start. */
export function needsOf(spec: Field, namespace: string): WorkloadName[] {
  const sources = containersOf(spec).flatMap((each) => [
    ...each.at('envFrom').items(),
    ...each.at('env').list((item) => item.at('valueFrom')),
  ]);
  const references = (kind: string, ...keys: string[]): WorkloadName[] =>
    [...sources, ...spec.at('volumes').items()]
      .flatMap((source) => keys.map((key) => source.at(key)))
      .filter((reference) => reference.present && !reference.at('optional').flag())
      .map((each) => ({
        kind,
        namespace,
        name: words('name secretName claimName')
          .map((key) => each.at(key).text())
          .join(''),
      }));
  return [
    { kind: 'ServiceAccount', namespace, name: accountOf(spec) },
    { kind: 'PriorityClass', namespace: '', name: spec.at('priorityClassName').text() },
    { kind: 'RuntimeClass', namespace: '', name: spec.at('runtimeClassName').text() },
    ...references('PersistentVolumeClaim', 'persistentVolumeClaim'),
    ...references('ConfigMap', 'configMap', 'configMapRef', 'configMapKeyRef'),
    ...references('Secret', 'secret', 'secretRef', 'secretKeyRef'),
  ];
}
