// The pods that each kind of controller would create.
import { type SelectorOwner, readSelectorOwner } from '../model/groupings.ts';
import { selectorOf } from '../model/selector.ts';
import { Field, type JsonObject } from '../util/field.ts';
import { hashText } from '../util/hash.ts';
import { append } from './admission.ts';
import { refuseMisspeltKeys } from './lint.ts';

/** As many as Kubernetes supports in a cluster. */
export const MOST_PODS = 150_000;

export interface Workload {
  readonly kind: string;
  readonly name: string;
  readonly namespace: string;
  /** How many pods it runs at once. A DaemonSet's depend on the nodes. */
  readonly replicas: number;
  readonly firstIndex: number;
  /** What kube-scheduler's default spreading looks up. */
  readonly group: SelectorOwner | undefined;
  readonly claimTemplates: readonly Field[];
  /** A pod as the controller would send it. It is a copy, but it knows where in the file it came from. */
  pod(name: string, index: number): Field;
}

export const WORKLOAD_KINDS = [
  { kind: 'Pod', apiVersion: 'v1' },
  { kind: 'ReplicationController', apiVersion: 'v1' },
  ...['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet'].map((kind) => ({ kind, apiVersion: 'apps/v1' })),
  ...['Job', 'CronJob'].map((kind) => ({ kind, apiVersion: 'batch/v1' })),
] as const;

function count(field: Field, fallback: number): number {
  const value = field.integer(fallback);
  return value >= 0 && value <= MOST_PODS ? value : field.fail(`must be from 0 to ${MOST_PODS}`);
}

function replicasOf(kind: string, spec: Field): number {
  if (kind === 'Pod') return 1;
  if (!kind.endsWith('Job')) return count(spec.at('replicas'), 1);
  if (spec.at('suspend').flag()) return 0;
  return Math.min(count(spec.at('parallelism'), 1), spec.at('completions').integer(Infinity));
}

function controllerLabels(kind: string, workload: string, revision: string, name: string, index: number): JsonObject {
  switch (kind) {
    case 'Deployment':
      return { 'pod-template-hash': revision };
    case 'DaemonSet':
      return { 'controller-revision-hash': revision };
    case 'StatefulSet':
      return {
        'controller-revision-hash': `${workload}-${revision}`,
        'statefulset.kubernetes.io/pod-name': name,
        'apps.kubernetes.io/pod-index': String(index),
      };
    case 'Job':
    case 'CronJob': {
      const labels = Object.entries({ 'job-name': workload, 'controller-uid': revision });
      return Object.fromEntries([
        ...labels,
        ...labels.map(([key, value]): [string, string] => [`batch.kubernetes.io/${key}`, value]),
      ]);
    }
    default:
      return {};
  }
}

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

function groupOf(
  kind: string,
  object: Field,
  owner: string,
  namespace: string,
  revision: string,
): SelectorOwner | undefined {
  const groupKind = kind === 'Deployment' ? 'ReplicaSet' : kind;
  if (groupKind !== 'ReplicaSet' && groupKind !== 'StatefulSet' && groupKind !== 'ReplicationController')
    return undefined;
  const own = readSelectorOwner(groupKind, object);
  const labels = object.at('spec').at('template').at('metadata').at('labels').textMap();
  const selector = [
    ...(own.selector.length > 0 ? own.selector : selectorOf(labels)),
    ...selectorOf(kind === 'Deployment' ? [['pod-template-hash', revision]] : []),
  ];
  return { ...own, key: `${namespace}/${owner}`, name: owner, namespace, selector };
}

export function readWorkload(kind: string, object: Field, usualNamespace: string): Workload {
  const metadata = object.at('metadata');
  const name =
    metadata.at('name').text(metadata.at('generateName').text().replace(/-$/, '')) ||
    metadata.at('name').fail('is required');
  const namespace = metadata.at('namespace').text(usualNamespace);
  const spec = kind === 'CronJob' ? object.at('spec').at('jobTemplate').at('spec') : object.at('spec');
  refuseMisspeltKeys(spec, kind === 'Pod' ? 'spec' : 'workload');
  const template = kind === 'Pod' ? object : spec.at('template').required();
  const json = JSON.stringify({ spec: template.at('spec').required().object() });
  const labels = Object.fromEntries(template.at('metadata').at('labels').textMap());
  const annotations = Object.fromEntries(template.at('metadata').at('annotations').textMap());
  const revision = (hashText(json + JSON.stringify(labels) + name) >>> 0).toString(36);
  const owner = {
    apiVersion: WORKLOAD_KINDS.find((each) => each.kind === kind)?.apiVersion,
    kind: kind === 'Deployment' ? 'ReplicaSet' : kind === 'CronJob' ? 'Job' : kind,
    name: kind === 'Deployment' ? `${name}-${revision}` : name,
    controller: true,
  };
  const ownerReferences = kind === 'Pod' ? metadata.at('ownerReferences').value : [owner];
  const claimTemplates = kind === 'StatefulSet' ? spec.at('volumeClaimTemplates').items() : [];
  return {
    kind,
    name,
    namespace,
    replicas: kind === 'CronJob' && object.at('spec').at('suspend').flag() ? 0 : replicasOf(kind, spec),
    firstIndex: kind === 'StatefulSet' ? count(spec.at('ordinals').at('start'), 0) : 0,
    group: metadata.at('name').present ? groupOf(kind, object, owner.name, namespace, revision) : undefined,
    claimTemplates,
    pod(podName, index) {
      const pod = Field.root(JSON.parse(json), 'manifest', template.path);
      const allLabels = { ...labels, ...controllerLabels(kind, name, revision, podName, index) };
      pod.object().metadata = { name: podName, namespace, labels: allLabels, annotations, ownerReferences };
      if (kind === 'DaemonSet') addDaemonTolerations(pod.at('spec'));
      mountClaims(pod.at('spec'), claimTemplates, podName);
      return pod;
    },
  };
}
