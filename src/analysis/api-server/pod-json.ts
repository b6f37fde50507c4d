// A pod as a workload's controller sends it to the API server.
import type { Owner } from '../../cluster/model/meta.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { kindNamed } from '../../cluster/workloads/workload-kinds.ts';
import type { Workload } from '../../cluster/workloads/workload.ts';
import { Field, type JsonObject } from '../../util/field.ts';
import { hashText } from '../../util/hash.ts';
import { append } from './admission/defaults.ts';

function addDaemonTolerations(spec: Field): void {
  const tolerate = (effect: string, ...keys: string[]): JsonObject[] =>
    keys.map((key) => ({ key: `node.kubernetes.io/${key}`, operator: 'Exists', effect }));
  append(
    spec,
    'tolerations',
    ...tolerate('NoExecute', 'not-ready', 'unreachable'),
    ...tolerate('NoSchedule', 'disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'),
    ...(spec.at('hostNetwork').flag() ? tolerate('NoSchedule', 'network-unavailable') : []),
  );
}

function mountClaims(spec: Field, templates: readonly Field[], podName: string): void {
  const names = templates.map((template) => template.at('metadata').at('name').required().text());
  const others = spec
    .at('volumes')
    .items()
    .filter((volume) => !names.includes(volume.at('name').text()));
  const mounted = names.map((name) => ({ name, persistentVolumeClaim: { claimName: `${name}-${podName}` } }));
  if (names.length > 0) spec.object().volumes = [...others.map(({ value }) => value), ...mounted];
}

/** What the pods of one revision share besides their template. */
export interface Revision {
  readonly hash: string;
  readonly owner: Omit<Owner, 'uid'> & { readonly uid?: string };
}

/** `like` is a pod of the revision, if one runs. */
export function revisionOf({ type, name, digest }: Workload, like?: Pod): Revision {
  const hash = like?.labels.get(type.revisionLabel ?? '') ?? (hashText(`${digest} ${name}`) >>> 0).toString(36);
  const { apiVersion, kind } = kindNamed(type.child ?? '') ?? type;
  const ownName = type.child ? `${name}-${hash}` : name;
  return { hash, owner: like?.controller ?? { apiVersion, kind, name: ownName } };
}

function controllerLabels(
  { type, name }: Workload,
  { hash }: Revision,
  podName: string,
  index: number,
): Record<string, string> {
  if (type.like.endsWith('Job')) {
    const labels = Object.entries({ 'job-name': name, 'controller-uid': hash });
    return Object.fromEntries([
      ...labels,
      ...labels.map(([key, value]) => [`batch.kubernetes.io/${key}`, value] as const),
    ]);
  }
  return {
    ...(type.revisionLabel && { [type.revisionLabel]: hash }),
    ...(type.like === 'StatefulSet' && {
      'statefulset.kubernetes.io/pod-name': podName,
      'apps.kubernetes.io/pod-index': String(index),
    }),
  };
}

/** It is a copy, but it knows where in the file it came from. */
export function podJsonOf(
  workload: Workload,
  template: Field,
  revision = revisionOf(workload),
  name = firstPodName(workload),
  index = workload.firstIndex,
): Field {
  const { type, namespace, claimTemplates } = workload;
  const given = template.at('metadata');
  const metadata = {
    name,
    namespace,
    labels: {
      ...Object.fromEntries(given.at('labels').textMap()),
      ...controllerLabels(workload, revision, name, index),
    },
    annotations: Object.fromEntries(given.at('annotations').textMap()),
    ownerReferences:
      type.like === 'Pod' ? given.at('ownerReferences').value : [{ ...revision.owner, controller: true }],
  };
  const spec: unknown = JSON.parse(JSON.stringify(template.at('spec').required().object()));
  const pod = Field.root({ metadata, spec }, 'manifest', template.path);
  if (type.like === 'DaemonSet') addDaemonTolerations(pod.at('spec'));
  mountClaims(pod.at('spec'), claimTemplates, name);
  return pod;
}

export function firstPodName({ kind, name, firstIndex }: Workload): string {
  return kind === 'Pod' ? name : `${name}-${firstIndex}`;
}
