// Every name that a policy takes, in a case where it changes the outcome.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hasSide } from '../../../../src/scheduling/policy/entries.ts';
import { MEANINGS } from '../../../../src/scheduling/rules/registry.ts';
import { ROOT } from '../../../support/berth.ts';
import * as gpu from '../../../support/device-objects.ts';
import { generatedFiles } from '../../../support/generated.ts';
import * as make from '../../../support/objects.ts';
import { HOST, ZONE, node, pod, podTerm, policy } from '../../../support/objects.ts';
import { NOW, Scene, ago } from '../../../support/scene.ts';
import * as disk from '../../../support/storage-objects.ts';

const bad = (options) => [node('bad', options)];
const onBad = (options = {}) => [pod('other', { nodeName: 'bad', ...options })];
const condition = (type: string, status = 'True') => bad({ status: { conditions: [{ type, status }] } });
const tainted = (effect: string, key = 'x') => bad({ taints: [{ key, effect }] });
const web = { labels: { app: 'web' } };
const port = { container: { ports: [{ hostPort: 80 }] } };
const data = { volumes: disk.mounts('data') };
const limited = { limits: { memory: '9Gi' } };
const volumeCount = (source: string, key: string, driver: string) => ({
  args: { max: 1 },
  objects: [
    ...onBad({ volumes: [{ [source]: { [key]: 'one' } }] }),
    ...disk.boundClaim('data', { csi: { driver, volumeHandle: 'two' } }),
  ],
  pod: data,
});
const devices = [gpu.deviceClass('gpu'), gpu.slice('good', [{}, {}]), gpu.slice('bad', [{}])];
const twoOrOne = [2, 1].map((count) => ({ name: `x${count}`, deviceClassName: 'gpu', count }));
const peer = { objects: [make.service('web'), ...onBad(web)], pod: web };
const loaded = { objects: onBad({ cpu: '3' }) };
const avoided = { preferAvoidPods: [{ podSignature: { podController: { kind: 'ReplicaSet', uid: 'uid-web' } } }] };

const member = {
  labels: { 'kueue.x-k8s.io/pod-group-name': 'g' },
  annotations: { 'kueue.x-k8s.io/pod-group-total-count': '2', 'kueue.x-k8s.io/podset-required-topology': ZONE },
};

/** In each case the rule alone refuses the node `bad` and passes `good`. */
const FILTERS = {
  Gang: { objects: [pod('q', { ...member, nodeName: 'good' })], pod: member },
  // The example's profile has no other filter, so the job that waits needs only the one node that it is nominated for.
  Backfill: {
    objects: [pod('big', { status: { nominatedNodeName: 'bad' }, metadata: { creationTimestamp: ago(3600) } })],
  },
  NodeUnschedulable: { objects: bad({ unschedulable: true }) },
  DynamicResources: {
    objects: [...devices, gpu.deviceClaim('c', { requests: [gpu.exactly('r', { count: 2 })] })],
    pod: gpu.claiming('c'),
  },
  NodeDeclaredFeatures: {
    objects: [node('good', { status: { declaredFeatures: ['UserNamespacesHostNetworkSupport'] } })],
    pod: { hostNetwork: true, hostUsers: false },
  },
  NodeName: { pod: { nodeName: 'good' } },
  TaintToleration: { objects: tainted('NoSchedule') },
  NodeAffinity: { pod: { nodeSelector: { [HOST]: 'good' } } },
  NodePorts: { objects: onBad(port), pod: port },
  NodeResourcesFit: { objects: onBad({ cpu: '4' }) },
  VolumeRestrictions: {
    objects: onBad({ volumes: [{ iscsi: { iqn: 'x' } }] }),
    pod: { volumes: [{ iscsi: { iqn: 'x' } }] },
  },
  NodeVolumeLimits: { objects: [disk.csiNode('bad', { [disk.DRIVER]: 0 }), ...disk.boundClaim('data')], pod: data },
  VolumeBinding: { objects: disk.boundClaim('data', disk.reachableFrom(HOST, 'good')), pod: data },
  VolumeZone: { objects: disk.boundClaim('data', {}, { labels: { [ZONE]: 'good' } }), pod: data },
  PodTopologySpread: {
    objects: onBad(web),
    pod: { ...web, topologySpreadConstraints: [make.spread('web', HOST, 'DoNotSchedule')] },
  },
  InterPodAffinity: { objects: onBad(web), pod: { affinity: { podAntiAffinity: make.required(podTerm('web')) } } },
  CheckNodeCondition: { objects: condition('Ready', 'Unknown'), pod: { tolerations: [{ operator: 'Exists' }] } },
  CheckNodeMemoryPressure: { objects: condition('MemoryPressure'), pod: { requests: {} } },
  CheckNodeDiskPressure: { objects: condition('DiskPressure') },
  CheckNodePIDPressure: { objects: condition('PIDPressure') },
  PodToleratesNodeNoExecuteTaints: {
    objects: [...tainted('NoExecute'), node('good', { taints: [{ key: 'x', effect: 'NoSchedule' }] })],
  },
  PodToleratesNodeOutTaints: {
    objects: [
      ...tainted('NoExecute', 'node.kubernetes.io/out-of-service'),
      node('good', { taints: [{ key: 'x', effect: 'NoExecute' }] }),
    ],
  },
  CheckNodeLabelPresence: { args: { absent: ['retiring'] }, objects: bad({ labels: { retiring: '' } }) },
  CheckServiceAffinity: {
    args: { labels: [ZONE] },
    objects: [make.service('web'), pod('first', { ...web, nodeName: 'good' })],
    pod: web,
  },
  MaxEBSVolumeCount: volumeCount('awsElasticBlockStore', 'volumeID', 'ebs.csi.aws.com'),
  MaxGCEPDVolumeCount: volumeCount('gcePersistentDisk', 'pdName', 'pd.csi.storage.gke.io'),
  MaxAzureDiskVolumeCount: volumeCount('azureDisk', 'diskURI', 'disk.csi.azure.com'),
  CheckNodeMemoryLimits: { objects: onBad(limited), pod: limited },
  CheckNodeFSGroup: {
    objects: [
      ...bad({ annotations: { 'berth/fsgroups': '1000-1999' } }),
      node('good', { annotations: { 'berth/fsgroups': '1-9, 3000' } }),
    ],
    pod: { securityContext: { fsGroup: 3000 } },
  },
  MaxPodsPerDomain: { args: { topologyKey: ZONE, max: 1 }, objects: onBad({ owner: 'web' }), pod: { owner: 'web' } },
  StartupThrottle: { args: { max: 1 }, objects: onBad({ status: { startTime: ago(5) } }) },
  LimitOvercommit: { args: { ratios: { memory: 1.1 } }, objects: onBad(limited), pod: limited },
  NodeLoad: { args: { maxCpu: 80 } },
  Expression: { args: { expression: "node.name != 'bad'" } },
};

/** In each case the rule alone ranks `good` above `bad`. */
const SCORES = {
  TaintToleration: { objects: tainted('PreferNoSchedule') },
  NodeAffinity: {
    pod: {
      affinity: {
        nodeAffinity: {
          preferredDuringSchedulingIgnoredDuringExecution: [
            { weight: 1, preference: make.nodeTerm(HOST, 'In', 'good') },
          ],
        },
      },
    },
  },
  NodeResourcesFit: loaded,
  LeastAllocated: loaded,
  MostAllocated: { objects: [pod('other', { nodeName: 'good', cpu: '3' })] },
  RequestedToCapacityRatio: {
    ...loaded,
    args: {
      shape: [
        { utilization: 0, score: 10 },
        { utilization: 100, score: 0 },
      ],
    },
  },
  NodeResourcesBalancedAllocation: { objects: [pod('other', { nodeName: 'good', memory: '8Gi' })], pod: { cpu: '2' } },
  ImageLocality: { objects: [node('good', { status: { images: [{ names: ['nginx:1.27'], sizeBytes: 5e8 }] } })] },
  PodTopologySpread: peer,
  InterPodAffinity: { objects: onBad(web), pod: { affinity: { podAntiAffinity: make.preferred(1, podTerm('web')) } } },
  NodePreferAvoidPods: {
    objects: bad({ annotations: { 'scheduler.alpha.kubernetes.io/preferAvoidPods': JSON.stringify(avoided) } }),
    pod: { owner: 'web' },
  },
  NodeLabel: { args: { absent: ['retiring'] }, objects: bad({ labels: { retiring: '' } }) },
  SelectorSpread: peer,
  ServiceSpreading: peer,
  CalculateSpreadPriority: peer,
  LeastRequestedPriority: loaded,
  BalanceResourceAllocation: loaded,
  MostPods: { objects: [pod('other', { nodeName: 'good' })] },
  MostNodes: loaded,
  NewPod: loaded,
  OldestPods: { objects: [pod('other', { nodeName: 'good' })] },
  RandomFit: {},
  DynamicResources: {
    objects: [...devices, gpu.deviceClaim('c', { requests: [{ name: 'r', firstAvailable: twoOrOne }] })],
    pod: gpu.claiming('c'),
  },
  Fragmentation: { objects: [pod('large', { cpu: '3', nodeName: 'good' })], pod: { cpu: '1' } },
  FailingNode: {
    objects: [
      pod('runs', { nodeName: 'good' }),
      pod('fails', {
        nodeName: 'bad',
        status: { phase: 'Pending', containerStatuses: [{ state: { waiting: { reason: 'ErrImagePull' } } }] },
      }),
    ],
  },
  Gang: {
    args: { levels: [ZONE] },
    objects: [node('spare', { labels: { [ZONE]: 'bad' } })],
  },
  GroupFit: {
    objects: [pod('other', { cpu: '2', nodeName: 'good' })],
    pod: { labels: { app: 'g' }, affinity: { podAffinity: make.required(podTerm('g', ZONE)) } },
  },
  DeviceAllocation: {
    args: { strategy: 'LeastAllocated' },
    objects: [...devices, gpu.deviceClaim('c', { requests: [gpu.exactly('r')] })],
    pod: gpu.claiming('c'),
  },
  VolumeBinding: {
    objects: [
      disk.storageClass('lvm'),
      disk.csiDriver(disk.DRIVER),
      disk.claim('data', disk.claimSpec('lvm')),
      ...Object.entries({ good: '9Gi', bad: '2Gi' }).map(([zone, capacity]) =>
        disk.storageCapacity(zone, 'lvm', { [ZONE]: zone }, { capacity }),
      ),
    ],
    pod: data,
  },
  CapacitySplit: { args: { label: ZONE, shares: { good: 2, bad: 1 } }, pod: { owner: 'web' } },
  NodeLoad: {},
  Expression: { args: { expression: "node.name == 'good'" } },
};

function judge({ objects = [], pod: options = {} }, profile) {
  const nodes = ['good', 'bad'].map((name) => node(name, { labels: { [ZONE]: name } }));
  const scene = new Scene([...nodes, ...objects], policy({ defaults: false, ...profile }), { kubeVersion: '1.37' });
  const sample = (cpu: number) => ({ cpu, memory: 0.5, sampledAt: NOW, expiresAt: NOW + 1 });
  scene.snapshot.cluster.load = new Map([
    ['good', sample(0.1)],
    ['bad', sample(0.9)],
  ]);
  return Object.fromEntries(scene.explain(pod('p', options)).nodes.map((each) => [each.name, each]));
}

const filters = MEANINGS.filter((each) => hasSide(each, 'filter')).flatMap(({ name, rules }) =>
  rules.map((rule) => [name, rule.name]),
);
const scores = MEANINGS.filter((each) => hasSide(each, 'score')).map(({ name, rules, strategy }) => [
  name,
  strategy ?? rules[0].name,
]);

test.each(filters)('the filter %s refuses a node by %s', (name, rule) => {
  const example = FILTERS[rule];
  expect(judge(example, {}).bad.fits).toBe(true);
  const { good, bad: refused } = judge(example, { filters: { [name.toUpperCase()]: example.args ?? true } });
  expect(good.fits).toBe(true);
  expect(refused.failures).toEqual([expect.objectContaining({ rule, detail: expect.stringMatching(/\w/) })]);
});

test.each(scores)('the score %s ranks the nodes by %s', (name, rule) => {
  const example = SCORES[rule];
  expect(judge(example, {}).good.total).toBe(0);
  const { good, bad: worse } = judge(example, { scores: { [name.toLowerCase()]: example.args ?? true } });
  expect(good.total).toBeGreaterThan(worse.total);
});

test.each(Object.entries(await generatedFiles()))('%s is what `npm run generate` writes', (path, content) => {
  expect(readFileSync(join(ROOT, path), 'utf8')).toBe(content);
});
