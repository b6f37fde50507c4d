// Manifests that the API server refuses, each with the field that berth blames. One test holds berth to this list, and
// another the API server.
import type { JsonObject } from '../../src/util/field.ts';
import {
  HOST,
  type Manifest,
  budget,
  nodeTerm,
  object,
  onNodes,
  pod,
  podTerm,
  preferred,
  spread,
  workload,
} from './objects.ts';
import { withMetadata } from './running.ts';
import { claim, claimSpec } from './storage-objects.ts';

const web = (template: JsonObject = {}, rest: JsonObject = {}, kind = 'Deployment'): Manifest =>
  workload(kind, 'web', kind === 'DaemonSet' ? undefined : 1, template, rest);
const withContainer = (container: JsonObject): Manifest => web({ container });
const once = { spec: pod('p', { restartPolicy: 'Never' }).spec };
const job = (spec: JsonObject): Manifest => object('batch/v1', 'Job', 'once', { spec: { template: once, ...spec } });
const cronJob = (schedule: string, name = 'nightly'): Manifest =>
  object('batch/v1', 'CronJob', name, { spec: { schedule, jobTemplate: { spec: { template: once } } } });
const rolling = (maxSurge: unknown, maxUnavailable: unknown): JsonObject => ({
  rollingUpdate: { maxSurge, maxUnavailable },
});
const scratch = { name: 'a', emptyDir: {} };

export const INVALID_MANIFESTS: readonly (readonly [field: string, manifest: Manifest])[] = [
  ['apiVersion', { ...web(), apiVersion: 'extensions/v1beta1' }],
  ['apiVersion', { ...budget('web'), apiVersion: 'policy/v1beta1' }],
  ['metadata.name', withMetadata(web(), { name: 'Web' })],
  ['metadata.name', cronJob('@daily', 'n'.repeat(53))],
  ['metadata.labels.version', withMetadata(web(), { labels: { version: '1.0+build' } })],
  ['spec.selector', web({}, { selector: { matchLabels: { app: 'other' } } })],
  ['spec.selector', web({}, { selector: undefined })],
  ['spec.replicas', web({}, { replicas: '2' })],
  ['strategy.rollingUpdate', web({}, { strategy: rolling(0, 0) })],
  ['strategy.rollingUpdate', web({}, { strategy: { type: 'Recreate', ...rolling(1, 0) } })],
  ['maxUnavailable', web({}, { strategy: rolling(1, '110%') })],
  ['maxSurge', web({}, { updateStrategy: rolling(1, 1) }, 'DaemonSet')],
  ['progressDeadlineSeconds', web({}, { minReadySeconds: 600 })],
  ['restartPolicy', web({ restartPolicy: 'Never' })],
  ['resources.requests.cpu', web({ cpu: '8', resources: { requests: { cpu: '1' } } })],
  ['restartPolicy', job({ template: { spec: pod('p').spec } })],
  ['completions', job({ completionMode: 'Indexed', parallelism: 2 })],
  ['schedule', cronJob('0 25 * * *')],
  ['schedule', cronJob('0 0 3 * * *')],
  ['hostname', web({ hostname: 'Not_A_Name' })],
  ['activeDeadlineSeconds', web({ activeDeadlineSeconds: 5 })],
  ['gpu', web({ requests: { 'example.com/gpu': '1' } })],
  ['gpu', web({ limits: { 'example.com/gpu': '500m' } })],
  ['requests.cpu', web({ cpu: '2', limits: { cpu: '1' } })],
  ['containers[0].name', withContainer({ name: 'a_b' })],
  ['image', withContainer({ image: '' })],
  ['env[0].value', withContainer({ env: [{ name: 'PORT', value: 80 }] })],
  ['ports[0].name', withContainer({ ports: [{ name: 'http-metrics-port', containerPort: 80 }] })],
  ['ports[1].name', withContainer({ ports: [80, 81].map((containerPort) => ({ name: 'http', containerPort })) })],
  ['volumeMounts[0].name', withContainer({ volumeMounts: [{ name: 'data', mountPath: '/data' }] })],
  ['httpGet.port', withContainer({ livenessProbe: { httpGet: { port: '8080' } } })],
  ['successThreshold', withContainer({ livenessProbe: { tcpSocket: { port: 80 }, successThreshold: 2 } })],
  ['initContainers[0].name', web({ initContainers: [{ name: 'main', image: 'i' }] })],
  ['volumes[1].name', web({ volumes: [scratch, scratch] })],
  ['volumes[0]', web({ volumes: [{ ...scratch, configMap: { name: 'c' } }] })],
  ['tolerations[0].value', web({ tolerations: [{ key: 'k', operator: 'Exists', value: 'v' }] })],
  ['values', web({ affinity: onNodes(nodeTerm('pool', 'In')) })],
  ['weight', web({ affinity: { podAntiAffinity: preferred(200, podTerm('web')) } })],
  [
    'topologyKey',
    web({ topologySpreadConstraints: [1, 2].map((maxSkew) => spread('web', HOST, 'DoNotSchedule', { maxSkew })) }),
  ],
  ['accessModes', claim('data', { resources: { requests: { storage: '1Gi' } } })],
  ['maxUnavailable', { ...budget('web'), spec: { minAvailable: 1, maxUnavailable: 1 } }],
  ['data.port', object('v1', 'ConfigMap', 'settings', { data: { port: 80 } })],
];

export const VALID_MANIFESTS: readonly Manifest[] = [
  cronJob('*/15 0-6,22 ? JAN-mar sun'),
  job({ completionMode: 'Indexed', parallelism: 2, completions: 2 }),
  web({ limits: { 'example.com/gpu': '0' } }, { strategy: rolling('200%', 0) }),
  web({ tolerations: [{ operator: 'Exists' }] }, { updateStrategy: rolling(1, 0) }, 'DaemonSet'),
  web(
    { initContainers: [{ name: 'proxy', image: 'p', restartPolicy: 'Always', readinessProbe: { grpc: { port: 9 } } }] },
    {},
    'ReplicaSet',
  ),
  web(
    { container: { volumeMounts: [{ name: 'data', mountPath: '/d' }] } },
    { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec('') }] },
    'StatefulSet',
  ),
  web({ hostname: 'Not_A_Name', subdomain: 'Nor_This' }, {}, 'StatefulSet'),
];

const SAFE = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };
const CONFINED = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
const secured = (ofPod: JsonObject, ofContainer: JsonObject, rest: JsonObject = {}): JsonObject => ({
  securityContext: { ...CONFINED, ...ofPod },
  container: { securityContext: { ...SAFE, ...ofContainer } },
  ...rest,
});

/** Options for a pod, each with the strictest Pod Security level that admits it. */
export const POD_SECURITY_CASES: readonly (readonly [level: string, options: JsonObject])[] = [
  ['restricted', secured({}, {})],
  [
    'restricted',
    secured(
      { sysctls: [{ name: 'net.ipv4.tcp_syncookies', value: '1' }] },
      { capabilities: { drop: ['ALL'], add: ['NET_BIND_SERVICE'] } },
    ),
  ],
  ['restricted', secured({ runAsNonRoot: undefined, seccompProfile: undefined }, CONFINED)],
  ['baseline', {}],
  ['baseline', secured({}, { runAsUser: 0 })],
  ['baseline', secured({}, { runAsNonRoot: false })],
  ['baseline', secured({ seccompProfile: undefined }, {})],
  ['baseline', secured({}, { capabilities: { drop: ['ALL'], add: ['CHOWN'] } })],
  ['baseline', secured({}, {}, { volumes: [{ name: 'v', nfs: { server: 's', path: '/' } }] })],
  ['baseline', secured({}, {}, { initContainers: [{ name: 'init', image: 'i' }] })],
  ['privileged', { hostPID: true }],
  ['privileged', { container: { ports: [{ containerPort: 80, hostPort: 80 }] } }],
  ['privileged', { volumes: [{ name: 'v', hostPath: { path: '/' } }] }],
  ['privileged', secured({}, { capabilities: { add: ['NET_ADMIN'] } })],
  ['privileged', secured({}, { seccompProfile: { type: 'Unconfined' } })],
  ['privileged', secured({ seLinuxOptions: { type: 'spc_t' } }, {})],
  ['privileged', secured({ appArmorProfile: { type: 'Unconfined' } }, {})],
  ['privileged', secured({ sysctls: [{ name: 'net.core.somaxconn', value: '1' }] }, {})],
];
