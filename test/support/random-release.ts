// A small seeded cluster of its own namespace and nodes, and a change to it. All pods that fit take one cpu, so that the
// counts do not depend on which node wins a tie.
import { compact } from '../../src/util/collections.ts';
import { Field, type JsonObject } from '../../src/util/field.ts';
import { Dice } from './dice.ts';
import { HOST, type Manifest, node, object, pod, podTerm, required, spread, times, workload } from './objects.ts';
import { claim, claimSpec, mounts, reachableFrom, storageClass, volume } from './storage-objects.ts';

export interface ReleaseCase {
  readonly namespace: string;
  readonly nodes: readonly Manifest[];
  /** Volumes and their classes, which are there from the start. */
  readonly storage: readonly Manifest[];
  /** Helm applies on the server, as its fourth version does. */
  readonly applier: 'kubectl' | 'helm';
  /** What a webhook that is older than every pod does to those of the namespace. */
  readonly injects?: 'sidecar' | 'restrictions';
  /** A webhook that is newer than every pod sees the namespace. It gives a sidecar to those that opt in. */
  readonly hasNewInjector: boolean;
  /** The last is the workload `w`. */
  readonly first: readonly Manifest[];
  /** These five happen once that runs. */
  readonly later: readonly Manifest[];
  readonly podSecurity?: string;
  readonly patch?: JsonObject;
  readonly deadNode?: string;
  readonly hasEndingPod: boolean;
  readonly change: { readonly apply: readonly Manifest[] } | { readonly drain: string } | { readonly lose: string };
}

interface Version {
  readonly replicas?: number;
  readonly template?: JsonObject;
  readonly spec?: JsonObject;
}

const rolling = (maxSurge: unknown, maxUnavailable: unknown): JsonObject => ({
  rollingUpdate: { maxSurge, maxUnavailable },
});
export const OPT_IN = 'example.com/inject';
export const RESTRICTED = {
  securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
  container: { securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } } },
};

function strategyOf(kind: string, dice: Dice): JsonObject {
  if (kind === 'Deployment')
    return { strategy: dice.pick({}, { type: 'Recreate' }, rolling(0, 1), rolling(1, 0), rolling('50%', 2)) };
  if (kind === 'DaemonSet')
    return { updateStrategy: dice.pick({}, rolling(1, 0), rolling(0, 2), { type: 'OnDelete' }) };
  return {
    updateStrategy: dice.pick({}, {}, { rollingUpdate: { partition: dice.between(0, 2) } }, { type: 'OnDelete' }),
  };
}

/** Most are refused, by validation or by admission. */
function mistake(dice: Dice): Version {
  const inTemplate = [
    { restartPolicy: 'Never' },
    { activeDeadlineSeconds: 60 },
    { serviceAccountName: 'missing' },
    { hostNetwork: true },
    { requests: { cpu: '1', 'example.com/gpu': '1' } },
    { limits: { cpu: '500m' } },
    { labels: { 'bad key': 'x' } },
    { hostname: 'Not_A_Name' },
    { readinessGates: [{ conditionType: 'example.com/ready' }] },
    {
      volumes: [
        { name: 'a', emptyDir: {} },
        { name: 'a', emptyDir: {} },
      ],
    },
    { topologySpreadConstraints: [spread('w', HOST, 'DoNotSchedule', { maxSkew: 0 })] },
    ...[
      { name: 'Main' },
      { image: '' },
      { env: [{ name: 'PORT', value: 80 }] },
      { ports: [{ name: 'much-too-long-a-name', containerPort: 80 }] },
      { ports: [{ containerPort: 70_000 }] },
      { volumeMounts: [{ name: 'absent', mountPath: '/data' }] },
      { livenessProbe: { httpGet: { port: '8080' } } },
      { readinessProbe: { periodSeconds: 5 } },
      { securityContext: { privileged: true } },
    ].map((container) => ({ container })),
  ];
  const inSpec = [
    { selector: { matchLabels: { app: 'other' } } },
    { selector: { matchLabels: { app: 'w', seed: 'yes' } } },
    { minReadySeconds: -1 },
  ];
  return dice.between(0, 5) === 0
    ? { spec: dice.pick<JsonObject>(...inSpec) }
    : { template: dice.pick<JsonObject>(...inTemplate) };
}

export function randomRelease(seed: number): ReleaseCase {
  const dice = new Dice(seed);
  const namespace = `seed-${seed}`;
  const nodes = times(dice.between(2, 4), (index) =>
    node(`${namespace}-${index}`, { cpu: String(dice.between(1, 3)), labels: { seed: namespace } }),
  );
  const someNode = (): string => `${namespace}-${dice.between(0, nodes.length - 1)}`;
  const kind = dice.pick('Deployment', 'Deployment', 'StatefulSet', 'DaemonSet');
  const common = {
    namespace,
    cpu: '1',
    nodeSelector: { seed: namespace },
    terminationGracePeriodSeconds: 600,
    tolerations: [
      { key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 0 },
    ],
  };
  const hasVolumes = kind !== 'DaemonSet' && dice.between(0, 3) === 0;
  // The volumes are all on one node, so that no tie decides how many pods find one.
  const onNode = reachableFrom(HOST, someNode());
  const volumes = times(dice.between(1, 4), (index) =>
    volume(`${namespace}-${index}`, { storageClassName: namespace, ...onNode }),
  );
  const data = claim('data', claimSpec(namespace), { namespace });
  const optsIn = dice.maybe(15, () => ({ [OPT_IN]: 'true' }));
  const always = {
    ...dice.maybe(20, () => ({ affinity: { podAntiAffinity: required(podTerm('w', HOST)) } })),
    ...dice.maybe(25, () => RESTRICTED),
    ...(hasVolumes && kind === 'Deployment' && { volumes: mounts('data') }),
  };
  const fixed = {
    ...strategyOf(kind, dice),
    ...(kind === 'StatefulSet' && { serviceName: 'w', podManagementPolicy: dice.pick('OrderedReady', 'Parallel') }),
    ...(hasVolumes &&
      kind === 'StatefulSet' && { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: data.spec }] }),
  };
  const replicas = dice.between(1, 4);
  const version = (name: string, { template, spec, ...rest }: Version): Manifest => {
    const count = kind === 'DaemonSet' ? undefined : 'replicas' in rest ? rest.replicas : replicas;
    const labels = {
      seed: 'yes',
      version: name,
      ...optsIn,
      ...Field.root(template)
        .at('labels')
        .optional((given) => given.object()),
    };
    return workload(kind, 'w', count, { ...common, ...always, ...template, labels }, { ...fixed, ...spec });
  };
  const namespaced = (apiVersion: string, otherKind: string, name: string, spec: JsonObject): Manifest =>
    object(apiVersion, otherKind, name, { metadata: { namespace }, spec });
  const job = (): Manifest => {
    const { spec } = pod('j', {
      ...common,
      ...RESTRICTED,
      restartPolicy: dice.pick('Never', 'Never', 'OnFailure', 'Always'),
    });
    const parallelism = dice.between(1, 4);
    return namespaced('batch/v1', 'Job', 'j', {
      parallelism,
      completions: parallelism,
      suspend: dice.maybe(15, () => true),
      template: { spec },
    });
  };

  const applied = dice.pick<() => Manifest>(
    () => version('2', {}),
    () => version('2', {}),
    () => version('2', { replicas: dice.between(0, 6) }),
    () => version('1', { replicas: dice.between(0, 6) }),
    () => version('1', { replicas: undefined }),
    () => version('1', {}),
    () => version('2', { template: { cpu: '9' } }),
    () => version('2', { spec: strategyOf(kind, dice) }),
    () => version('2', mistake(dice)),
    () => version('2', mistake(dice)),
    () =>
      kind === 'StatefulSet'
        ? version('1', { spec: { serviceName: 'other' } })
        : { ...version('2', {}), apiVersion: 'apps/v1beta2' },
    job,
  )();
  const change = dice.pick<ReleaseCase['change']>(
    { apply: [applied] },
    { apply: [applied] },
    { apply: [applied] },
    { drain: someNode() },
    { lose: someNode() },
  );
  const hard = (): JsonObject =>
    dice.pick(
      { pods: String(dice.between(2, 6)) },
      { 'requests.cpu': String(dice.between(2, 6)) },
      { 'count/replicasets.apps': '1' },
    );
  return {
    namespace,
    nodes,
    storage: hasVolumes
      ? [
          storageClass(namespace, { provisioner: 'kubernetes.io/no-provisioner' }),
          ...volumes,
          ...(kind === 'Deployment' ? [data] : []),
        ]
      : [],
    // Helm would delete the workload of a release that has only a Job.
    applier: applied.kind === 'Job' ? 'kubectl' : dice.pick('kubectl', 'helm'),
    injects: dice.maybe(25, () => dice.pick('sidecar', 'restrictions')),
    hasNewInjector: dice.between(0, 4) === 0,
    first: [version('1', { template: dice.maybe(8, () => ({ cpu: '9' })) })],
    later: compact([
      dice.maybe(20, () => namespaced('v1', 'ResourceQuota', 'quota', { hard: hard() })),
      dice.maybe(30, () =>
        namespaced('policy/v1', 'PodDisruptionBudget', 'w', {
          minAvailable: dice.between(1, 3),
          selector: { matchLabels: { app: 'w' } },
        }),
      ),
    ]),
    podSecurity: dice.maybe(25, () => dice.pick('baseline', 'baseline', 'restricted')),
    patch: dice.maybe(25, () =>
      dice.pick<JsonObject>(
        { spec: kind === 'DaemonSet' ? { minReadySeconds: 0 } : { replicas: dice.between(1, 4) } },
        { spec: kind === 'Deployment' ? { paused: true } : { revisionHistoryLimit: 5 } },
      ),
    ),
    deadNode: dice.maybe(25, someNode),
    hasEndingPod: dice.between(0, 4) === 0,
    change,
  };
}
