import { describe, expect, test } from 'vitest';
import {
  HOST,
  ZONE,
  node,
  nodeTerm,
  object,
  onNodes,
  pod,
  podTerm,
  policy,
  required,
  spread,
} from '../../../support/objects.ts';
import { Scene, ago } from '../../../support/scene.ts';
import * as disk from '../../../support/storage-objects.ts';

const taint = (effect: string, value = 'db') => ({ key: 'team', value, effect });
const port = (rest = {}) => ({ ports: [{ containerPort: 80, hostPort: 80, ...rest }] });
const init = (cpu: string, restartPolicy?: string) => ({
  name: 'init',
  restartPolicy,
  resources: { requests: { cpu } },
});
const placed = (options, name = 'other') => pod(name, { nodeName: 'a', ...options });
const nominated = (options) => pod('nominee', { status: { nominatedNodeName: 'a' }, ...options });
const zoned = [node('a', { labels: { [ZONE]: 'one' } }), node('b', { labels: { [ZONE]: 'two' } })];
const db = { labels: { app: 'db' } };
const resizing = (reason: string) => ({
  containerStatuses: [{ name: 'main', allocatedResources: { cpu: '1' }, resources: { requests: { cpu: '2' } } }],
  conditions: [{ type: 'PodResizePending', status: 'True', reason }],
});
const ephemeral = { volumes: [{ name: 'tmp', ephemeral: {} }], metadata: { uid: 'u1' } };
const ownedBy = (uid: string) => ({ ownerReferences: [{ uid, controller: true }] });
const local = disk.storageClass('local', { provisioner: 'kubernetes.io/no-provisioner' });
const localVolume = (name: string, storage: string, rest = {}) =>
  disk.volume(name, { storageClassName: 'local', capacity: { storage }, ...disk.reachableFrom(HOST, 'a'), ...rest });
const tracked = [
  disk.storageClass('fast'),
  disk.csiDriver(disk.DRIVER),
  disk.claim('data', disk.claimSpec('fast', '10Gi')),
];
const data = { volumes: disk.mounts('data') };

const PASSES = undefined;
const resolvable = (reason: string) => ({ reason, resolvable: true });
const unresolvable = (reason: string) => ({ reason, resolvable: false });
const TAINTED = unresolvable('node(s) had untolerated taint(s)');
const MISMATCH = unresolvable("node(s) didn't match Pod's node affinity/selector");
const PORT_TAKEN = resolvable("node(s) didn't have free ports for the requested pod ports");
const NO_CPU = resolvable('Insufficient cpu');
const SKEWED = resolvable("node(s) didn't match pod topology spread constraints");
const AFFINITY_UNMET = unresolvable("node(s) didn't match pod affinity rules");
const NO_VOLUME = unresolvable("node(s) didn't find available persistent volumes to bind");
const TOO_MANY = resolvable('node(s) exceed max volume count');

// Each row: what it shows, the objects (with a plain node `a` unless they have one), the pod, and the verdict on `a`.
const TABLES = {
  NodeUnschedulable: [
    ['a cordon refuses', [node('a', { unschedulable: true })], {}, unresolvable('node(s) were unschedulable')],
    [
      'unless tolerated',
      [node('a', { unschedulable: true })],
      { tolerations: [{ key: 'node.kubernetes.io/unschedulable', operator: 'Exists' }] },
      PASSES,
    ],
  ],
  NodeName: [
    ['another node is named', [], { nodeName: 'b' }, unresolvable("node(s) didn't match the requested node name")],
    ['this node is named', [], { nodeName: 'a' }, PASSES],
  ],
  TaintToleration: [
    ['NoSchedule', [node('a', { taints: [taint('NoSchedule')] })], {}, TAINTED],
    ['NoExecute', [node('a', { taints: [taint('NoExecute')] })], {}, TAINTED],
    ['PreferNoSchedule never refuses', [node('a', { taints: [taint('PreferNoSchedule')] })], {}, PASSES],
    [
      'another value',
      [node('a', { taints: [taint('NoSchedule')] })],
      { tolerations: [taint('NoSchedule', 'web')] },
      TAINTED,
    ],
    ['another effect', [node('a', { taints: [taint('NoSchedule')] })], { tolerations: [taint('NoExecute')] }, TAINTED],
    [
      'an empty key tolerates all',
      [node('a', { taints: [taint('NoSchedule')] })],
      { tolerations: [{ operator: 'Exists' }] },
      PASSES,
    ],
    [
      'a newer operator never refuses',
      [node('a', { taints: [taint('NoSchedule', '5')] })],
      { tolerations: [{ key: 'team', operator: 'Gt', value: '9' }] },
      PASSES,
    ],
  ],
  NodeAffinity: [
    ['an empty value needs the label', [], { nodeSelector: { gpu: '' } }, MISMATCH],
    [
      'a label named like a property of objects',
      [],
      { affinity: onNodes(nodeTerm('constructor', 'Exists')) },
      MISMATCH,
    ],
    [
      'terms are alternatives',
      zoned,
      { affinity: onNodes(nodeTerm(ZONE, 'In', 'two'), nodeTerm(ZONE, 'In', 'one')) },
      PASSES,
    ],
    [
      'the selector and the affinity must both hold',
      zoned,
      { nodeSelector: { [ZONE]: 'two' }, affinity: onNodes(nodeTerm(ZONE, 'Exists')) },
      MISMATCH,
    ],
    ['NotIn matches a missing label', [], { affinity: onNodes(nodeTerm('x', 'NotIn', 'y')) }, PASSES],
    ['an empty term matches nothing', [], { affinity: onNodes({}) }, MISMATCH],
    [
      'Gt compares integers',
      [node('a', { labels: { cores: '016' } })],
      { affinity: onNodes(nodeTerm('cores', 'Gt', '9')) },
      PASSES,
    ],
    ['a newer operator never refuses', [], { affinity: onNodes(nodeTerm('v', 'SemverGt', '1.2')) }, PASSES],
    [
      'two names at once',
      [],
      {
        affinity: onNodes({
          matchFields: ['a', 'b'].map((name) => ({ key: 'metadata.name', operator: 'In', values: [name] })),
        }),
      },
      unresolvable('pod affinity terms conflict'),
    ],
  ],
  NodePorts: [
    ['the same port', [placed({ container: port() })], { container: port() }, PORT_TAKEN],
    ['another protocol', [placed({ container: port() })], { container: port({ protocol: 'UDP' }) }, PASSES],
    [
      'two addresses',
      [placed({ container: port({ hostIP: '127.0.0.2' }) })],
      { container: port({ hostIP: '127.0.0.1' }) },
      PASSES,
    ],
    ['a wildcard address', [placed({ container: port() })], { container: port({ hostIP: '127.0.0.1' }) }, PORT_TAKEN],
    [
      'a sidecar',
      [placed({ container: port() })],
      { initContainers: [{ ...init('0', 'Always'), ...port() }] },
      PORT_TAKEN,
    ],
    [
      'a plain init container',
      [placed({ container: port() })],
      { initContainers: [{ ...init('0'), ...port() }] },
      PASSES,
    ],
  ],
  NodeResourcesFit: [
    ['an exact fit', [placed({ cpu: '3' })], { cpu: '1' }, PASSES],
    ['one millicore more', [placed({ cpu: '3' })], { cpu: '1001m' }, NO_CPU],
    ['more than the node has', [], { cpu: '5' }, unresolvable('Insufficient cpu')],
    ['a zero request on an overfull node', [placed({ cpu: '9' })], { cpu: '0' }, PASSES],
    ['the pod count', [node('a', { capacity: { pods: '1' } }), placed({})], {}, resolvable('Too many pods')],
    ['a finished pod', [placed({ cpu: '4', status: { phase: 'Succeeded' } })], {}, PASSES],
    ['a terminating pod', [placed({ cpu: '4', metadata: { deletionTimestamp: ago(1) } })], {}, NO_CPU],
    [
      'an init container runs beside earlier sidecars',
      [placed({ cpu: '1' })],
      { initContainers: [init('1', 'Always'), init('2500m')] },
      NO_CPU,
    ],
    [
      'but not beside later ones',
      [placed({ cpu: '1' })],
      { initContainers: [init('2500m'), init('1', 'Always')] },
      PASSES,
    ],
    ['overhead', [placed({ cpu: '3' })], { cpu: '1', overhead: { cpu: '1m' } }, NO_CPU],
    ['pod-level requests', [placed({ cpu: '3' })], { resources: { requests: { cpu: '2' } } }, NO_CPU],
    [
      'a resize holds the larger amount',
      [placed({ cpu: '100m', status: resizing('Deferred') })],
      { cpu: '2100m' },
      NO_CPU,
    ],
    [
      'an infeasible resize holds the old one',
      [placed({ cpu: '64', status: resizing('Infeasible') })],
      { cpu: '2' },
      PASSES,
    ],
    ['a nominated pod of equal priority', [nominated({ cpu: '4' })], {}, NO_CPU],
    ['a nominated pod of lower priority', [nominated({ cpu: '4', priority: -1 })], {}, PASSES],
    [
      'an extended resource',
      [],
      { requests: { 'example.com/gpu': '1' } },
      unresolvable('Insufficient example.com/gpu'),
    ],
  ],
  PodTopologySpread: [
    [
      'an empty selector counts no placed pod',
      [...zoned, placed(db)],
      { topologySpreadConstraints: [spread('', ZONE, 'DoNotSchedule', { labelSelector: {} })] },
      PASSES,
    ],
    [
      'but it counts a nominated one',
      [...zoned, nominated(db)],
      { topologySpreadConstraints: [spread('', ZONE, 'DoNotSchedule', { labelSelector: {} })] },
      SKEWED,
    ],
    [
      'past maxSkew',
      [...zoned, placed(db)],
      { ...db, topologySpreadConstraints: [spread('db', ZONE, 'DoNotSchedule')] },
      SKEWED,
    ],
    [
      'a pod that does not count itself',
      [...zoned, placed(db)],
      { topologySpreadConstraints: [spread('db', ZONE, 'DoNotSchedule')] },
      PASSES,
    ],
    [
      'a domain that the pod cannot use',
      [...zoned, placed(db)],
      { ...db, nodeSelector: { [ZONE]: 'one' }, topologySpreadConstraints: [spread('db', ZONE, 'DoNotSchedule')] },
      PASSES,
    ],
    [
      'minDomains',
      [zoned[0], placed(db)],
      { ...db, topologySpreadConstraints: [spread('db', ZONE, 'DoNotSchedule', { minDomains: 2 })] },
      SKEWED,
    ],
    [
      'matchLabelKeys',
      [...zoned, placed(db)],
      {
        labels: { app: 'db', v: '2' },
        topologySpreadConstraints: [spread('db', ZONE, 'DoNotSchedule', { matchLabelKeys: ['v'] })],
      },
      PASSES,
    ],
    [
      'a missing label',
      [],
      { topologySpreadConstraints: [spread('db', ZONE, 'DoNotSchedule')] },
      unresolvable(`${SKEWED.reason} (missing required label)`),
    ],
  ],
  InterPodAffinity: [
    ['a companion', [placed(db)], { affinity: { podAffinity: required(podTerm('db')) } }, PASSES],
    [
      'one in another namespace',
      [placed({ ...db, namespace: 'x' })],
      { affinity: { podAffinity: required(podTerm('db')) } },
      AFFINITY_UNMET,
    ],
    [
      'found by namespaceSelector',
      [placed({ ...db, namespace: 'x' }), object('v1', 'Namespace', 'x', { metadata: { labels: { t: '1' } } })],
      { affinity: { podAffinity: required(podTerm('db', HOST, { namespaceSelector: { matchLabels: { t: '1' } } })) } },
      PASSES,
    ],
    [
      'one pod must match all terms',
      [placed(db), placed({ labels: { app: 'web' } }, 'web')],
      { affinity: { podAffinity: required(podTerm('db'), podTerm('web')) } },
      AFFINITY_UNMET,
    ],
    ['the first of its kind', [], { ...db, affinity: { podAffinity: required(podTerm('db')) } }, PASSES],
    [
      'a nominated pod is no companion',
      [nominated(db)],
      { affinity: { podAffinity: required(podTerm('db')) } },
      AFFINITY_UNMET,
    ],
    [
      'anti-affinity',
      [placed(db)],
      { affinity: { podAntiAffinity: required(podTerm('db')) } },
      resolvable("node(s) didn't match pod anti-affinity rules"),
    ],
    [
      'anti-affinity without the label',
      [placed(db)],
      { affinity: { podAntiAffinity: required(podTerm('db', ZONE)) } },
      PASSES,
    ],
    [
      "a placed pod's anti-affinity",
      [placed({ affinity: { podAntiAffinity: required(podTerm('db')) } })],
      db,
      resolvable("node(s) didn't satisfy existing pods anti-affinity rules"),
    ],
  ],
  VolumeRestrictions: [
    [
      'two writers',
      [placed({ volumes: [{ iscsi: { iqn: 'x' } }] })],
      { volumes: [{ iscsi: { iqn: 'x', readOnly: true } }] },
      resolvable('node(s) had no available disk'),
    ],
    [
      'two readers',
      [placed({ volumes: [{ iscsi: { iqn: 'x', readOnly: true } }] })],
      { volumes: [{ iscsi: { iqn: 'x', readOnly: true } }] },
      PASSES,
    ],
    [
      'ReadWriteOncePod',
      [...zoned, ...disk.boundClaim('data', { accessModes: ['ReadWriteOncePod'] }), placed({ ...data, nodeName: 'b' })],
      data,
      resolvable(
        'node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod',
      ),
    ],
    [
      'a missing claim comes before any node',
      [node('a', { unschedulable: true })],
      data,
      unresolvable('persistentvolumeclaim "data" not found'),
    ],
  ],
  NodeVolumeLimits: [
    [
      'past the limit',
      [
        disk.csiNode('a', { [disk.DRIVER]: 1 }),
        ...disk.boundClaim('data'),
        ...disk.boundClaim('old'),
        placed({ volumes: disk.mounts('old') }),
      ],
      data,
      TOO_MANY,
    ],
    [
      'a shared volume counts once',
      [disk.csiNode('a', { [disk.DRIVER]: 1 }), ...disk.boundClaim('data'), placed(data)],
      data,
      PASSES,
    ],
    [
      'a leftover attachment',
      [
        disk.csiNode('a', { [disk.DRIVER]: 1 }),
        ...disk.boundClaim('data'),
        disk.volume('left'),
        disk.attachment('left', 'a'),
      ],
      data,
      TOO_MANY,
    ],
    [
      'a migrated inline volume',
      [disk.csiNode('a', { 'ebs.csi.aws.com': 0 })],
      { volumes: [{ awsElasticBlockStore: { volumeID: 'v' } }] },
      TOO_MANY,
    ],
  ],
  VolumeBinding: [
    [
      'out of reach',
      [...zoned, ...disk.boundClaim('data', disk.reachableFrom(ZONE, 'two'))],
      data,
      unresolvable("node(s) didn't match PersistentVolume's node affinity"),
    ],
    [
      'an unbound immediate claim',
      [disk.claim('data', disk.claimSpec(''))],
      data,
      unresolvable('pod has unbound immediate PersistentVolumeClaims'),
    ],
    [
      'a free local volume',
      [local, localVolume('v', '5Gi'), disk.claim('data', disk.claimSpec('local', '5Gi'))],
      data,
      PASSES,
    ],
    [
      'one that is too small',
      [local, localVolume('v', '4Gi'), disk.claim('data', disk.claimSpec('local', '5Gi'))],
      data,
      NO_VOLUME,
    ],
    [
      'two claims, one volume',
      [local, localVolume('v', '5Gi'), ...['data', 'logs'].map((name) => disk.claim(name, disk.claimSpec('local')))],
      { volumes: disk.mounts('data', 'logs') },
      NO_VOLUME,
    ],
    ['enough capacity', [...tracked, disk.storageCapacity('c', 'fast', {}, { capacity: '10Gi' })], data, PASSES],
    [
      'maximumVolumeSize wins',
      [...tracked, disk.storageCapacity('c', 'fast', {}, { capacity: '1Ti', maximumVolumeSize: '9Gi' })],
      data,
      unresolvable('node(s) did not have enough free storage'),
    ],
    [
      'an ephemeral claim not yet made',
      [],
      ephemeral,
      unresolvable('waiting for ephemeral volume controller to create the persistentvolumeclaim "p-tmp"'),
    ],
    [
      'its own ephemeral claim',
      [disk.storageClass('x'), disk.claim('p-tmp', disk.claimSpec('x'), ownedBy('u1'))],
      ephemeral,
      PASSES,
    ],
    [
      "another's",
      [disk.storageClass('x'), disk.claim('p-tmp', disk.claimSpec('x'), ownedBy('u2'))],
      ephemeral,
      unresolvable('PVC default/p-tmp was not created for pod default/p (pod is not owner)'),
    ],
  ],
  VolumeZone: [
    [
      'another zone',
      [...zoned, ...disk.boundClaim('data', {}, { labels: { [ZONE]: 'two__three' } })],
      data,
      unresolvable('node(s) had no available volume zone'),
    ],
    [
      'the beta label',
      [...zoned, ...disk.boundClaim('data', {}, { labels: { 'failure-domain.beta.kubernetes.io/zone': 'one' } })],
      data,
      PASSES,
    ],
    ['a node with no zone', disk.boundClaim('data', {}, { labels: { [ZONE]: 'two' } }), data, PASSES],
  ],
};

describe.each(Object.entries(TABLES))('%s', (rule, rows) => {
  test.each(rows)('%s', (_title, objects, options, expected) => {
    const { nodes } = new Scene([node('a')].concat(objects)).explain(pod('p', options));
    const [first] = nodes.find(({ name }) => name === 'a').failures;
    const detail = expect.stringMatching(/\w/);
    expect(first).toEqual(expected && Object.assign({ rule, detail }, expected));
  });
});

test('NodeResourcesFit skips ignored extended resources, and only those', () => {
  const scene = new Scene(
    [node('a')],
    policy({ filters: { NodeResourcesFit: { ignoredResources: ['cpu', 'x.io/a'], ignoredResourceGroups: ['y.io'] } } }),
  );
  expect(scene.fits(pod('p', { requests: { 'x.io/a': '1', 'y.io/b': '1' } }))).toEqual(['a']);
  expect(scene.fits(pod('p', { cpu: '9' }))).toEqual([]);
});
