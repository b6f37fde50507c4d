// A pod as a workload's controller sends it to the API server.
import type { Owner } from '../../cluster/model/meta.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { type PodSet, claimNameOf } from '../../cluster/workloads/workload.ts';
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
  const mounted = templates.map((template, index) => ({
    name: names[index],
    persistentVolumeClaim: { claimName: claimNameOf(template, podName) },
  }));
  if (names.length > 0) spec.object().volumes = [...others.map(({ value }) => value), ...mounted];
}

/** What the pods of one revision share besides their template. */
export interface Revision {
  readonly hash: string;
  readonly owner: Pick<Owner, 'apiVersion' | 'kind' | 'name'> & { readonly uid?: string };
}

/** `like` is a pod of the revision, if one runs. */
export function revisionOf({ type, name, digest }: PodSet, like?: Pod): Revision {
  const hash = like?.labels.get(type.revisionLabel ?? '') ?? (hashText(`${digest} ${name}`) >>> 0).toString(36);
  const { apiVersion, kind } = type.child ?? type;
  const ownName = type.child ? `${name}-${hash}` : name;
  return { hash, owner: like?.controller ?? { apiVersion, kind, name: ownName } };
}

function controllerLabels(
  { type, name }: PodSet,
  { hash }: Revision,
  podName: string,
  index: number,
): Record<string, string> {
  if (type.podSets) return {};
  if (type.like.runsToEnd) {
    const labels = Object.entries({ 'job-name': name, 'controller-uid': hash });
    return Object.fromEntries([
      ...labels,
      ...labels.map(([key, value]) => [`batch.kubernetes.io/${key}`, value] as const),
    ]);
  }
  return {
    ...(type.revisionLabel && { [type.revisionLabel]: hash }),
    ...(type.like.keepsNames &&
      !type.like.isBare && {
        'statefulset.kubernetes.io/pod-name': podName,
        'apps.kubernetes.io/pod-index': String(index),
      }),
  };
}

/** It is a copy, but it knows where in the file it came from. */
export function podJsonOf(
  podSet: PodSet,
  template: Field,
  revision = revisionOf(podSet),
  name = firstPodName(podSet),
  index = podSet.firstIndex,
): Field {
  const { type, namespace, claimTemplates } = podSet;
  const { apiVersion, kind, name: ownerName, uid } = revision.owner;
  const given = template.at('metadata');
  const metadata = {
    name,
    namespace,
    labels: {
      ...Object.fromEntries(given.at('labels').textMap()),
      ...controllerLabels(podSet, revision, name, index),
    },
    annotations: Object.fromEntries(given.at('annotations').textMap()),
    ownerReferences: type.like.isBare
      ? given.at('ownerReferences').value
      : [{ apiVersion, kind, name: ownerName, uid, controller: true }],
  };
  const spec: unknown = JSON.parse(JSON.stringify(template.at('spec').required().object()));
  const pod = Field.root({ metadata, spec }, 'manifest', template.path);
  if (type.like.isPerNode) addDaemonTolerations(pod.at('spec'));
  mountClaims(pod.at('spec'), claimTemplates, name);
  return pod;
}

export function firstPodName({ type, podPrefix, firstIndex }: PodSet): string {
  return type.like.isBare ? podPrefix : `${podPrefix}-${firstIndex}`;
}
