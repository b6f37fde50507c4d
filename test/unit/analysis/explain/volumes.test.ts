// The causes of volume failures, and their fixes.
import { expect, test } from 'vitest';
import { HOST, ZONE, node, object, pod } from '../../../support/objects.ts';
import { Scene, ago } from '../../../support/scene.ts';
import * as make from '../../../support/storage-objects.ts';

const db = pod('db', { volumes: make.mounts('data') });
const claimOf = (className: string, size = '8Gi', annotations = {}) =>
  make.claim('data', make.claimSpec(className, size), { annotations });
const detail = (...objects) => new Scene([node('a'), ...objects]).explain(db).nodes[0].failures[0].detail;
const fixes = (...objects) => new Scene(objects).explain(db).fixes.map(({ description }) => description);
const byHand = make.storageClass('local', { provisioner: 'kubernetes.io/no-provisioner' });
const spare = (spec = {}) => make.volume('spare', { storageClassName: 'local', capacity: { storage: '3Gi' }, ...spec });
const tracked = [make.storageClass('lvm'), make.csiDriver(make.DRIVER), claimOf('lvm')];
const heldForZ = [make.storageClass('late'), claimOf('late', '1Gi', { 'volume.kubernetes.io/selected-node': 'z' })];

test.for([
  [[spare(), claimOf('local')], 'the largest free one, spare, is too small, with 3Gi'],
  [[byHand, spare(), claimOf('local')], 'the largest free one, spare, is too small, with 3Gi'],
  [[byHand, spare({ accessModes: ['ReadOnlyMany'] }), claimOf('local', '1Gi')], 'lacks the access mode ReadWriteOnce'],
  [[claimOf(undefined)], 'it has no storage class, the cluster has no default class'],
  [[claimOf('fast')], 'there is no class fast'],
  [
    [make.storageClass('now', { volumeBindingMode: 'Immediate' }), claimOf('now')],
    'disk.example.com has not made its volume',
  ],
  [heldForZ, 'the node z, which is gone'],
] as const)('the cause of a claim that does not bind: %#', ([objects, cause]) => {
  expect(detail(...objects)).toContain(cause);
});

test('a claim that waits for the scheduler holds up a pod with nodeName', () => {
  const { notes } = new Scene([node('a'), make.storageClass('late'), claimOf('late')]).explain(
    pod('p', { nodeName: 'a', volumes: make.mounts('data') }),
  );
  expect(notes).toMatchObject([{ kind: 'nodeName', blocks: true, text: expect.stringContaining('claim data waits') }]);
});

test('fixes are proved', () => {
  const inB = make.boundClaim('data', make.reachableFrom(ZONE, 'b'));
  const a = node('a', { labels: { [ZONE]: 'a' } });
  expect(fixes(a, ...inB)).toEqual([`add a node like a with ${ZONE}=b`]);
  expect(fixes(a, ...make.boundClaim('data', {}, { labels: { [ZONE]: 'b' } }))).toEqual([
    `add a node like a with ${ZONE}=b`,
  ]);
  expect(fixes(a, ...make.boundClaim('data', make.reachableFrom(HOST, 'gone')))).toEqual([]);
  expect(fixes(a, byHand, spare(), claimOf('local'))).toEqual(['make claim data anew with at most 3Gi']);
  expect(fixes(a, ...tracked, make.storageCapacity('c', 'lvm', {}, { capacity: '5Gi' }))).toEqual([
    'make claim data anew with at most 5Gi',
  ]);
  expect(fixes(a, ...heldForZ)).toEqual(['remove the annotation volume.kubernetes.io/selected-node from claim data']);
});

test('a dump without CSI drivers or their capacities cannot show that a new volume has room', () => {
  const outcome = (...objects) =>
    new Scene([node('a'), make.storageClass('lvm'), claimOf('lvm'), ...objects]).simulate([db]).pending[0]?.summary;
  expect(outcome()).toContain('no CSIDriver objects');
  expect(outcome(make.csiDriver(make.DRIVER))).toContain('no CSIStorageCapacity objects');
  expect(outcome(make.csiNode('a', { 'other.example.com': 1 }))).toBeUndefined();
});

test("an added node has its model's local storage, whichever label names the node", () => {
  const full = [node('a', { labels: { 'lvm.example.com/node': 'a' } }), pod('filler', { cpu: '4', nodeName: 'a' })];
  const placedWith = (...objects) =>
    new Scene([...full, ...objects]).simulate([db], { addNode: ['a'] }).placed.map((each) => each.node);
  expect(
    placedWith(...tracked, make.storageCapacity('c', 'lvm', { 'lvm.example.com/node': 'a' }, { capacity: '9Gi' })),
  ).toEqual(['a-copy-1']);
  const used = spare({ claimRef: { namespace: 'default', name: 'other' }, ...make.reachableFrom(HOST, 'a') });
  expect(placedWith(byHand, used, claimOf('local', '1Gi'), object('storage.k8s.io/v1', 'CSINode', 'a'))).toEqual([
    'a-copy-1',
  ]);
});

test("kube-scheduler's verdict is shown, and a disagreement with it is named", () => {
  const condition = {
    type: 'PodScheduled',
    status: 'False',
    reason: 'Unschedulable',
    message: '0/1 nodes',
    lastTransitionTime: ago(90),
  };
  const verdict = (cpu: string) =>
    new Scene([node('a')]).explain(pod('p', { cpu, status: { conditions: [condition] } })).scheduler;
  expect(verdict('9')).toEqual({ message: '0/1 nodes', ageSeconds: 90, disagrees: false, likelyCauses: [] });
  expect(verdict('1').disagrees).toBe(true);
  expect(verdict('1').likelyCauses.join()).toMatch(/--scheduler-config.*another extender.*stale/);
});
