import { describe, expect, test } from 'vitest';
import {
  HOST,
  ZONE,
  budget,
  controller,
  node,
  object,
  pod,
  podTerm,
  priorityClass,
  required,
  times,
  workload,
} from '../../../support/objects.ts';
import { Scene } from '../../../support/scene.ts';
import * as disk from '../../../support/storage-objects.ts';

const nodes = [node('a', { labels: { [ZONE]: 'one' } }), node('b', { labels: { [ZONE]: 'two' } })];
const replica = (name: string, options = {}) =>
  pod(name, { nodeName: 'a', owner: 'web', labels: { app: 'web' }, ...options });
const daemon = pod('agent', { nodeName: 'a', metadata: controller('DaemonSet', 'agent') });
const mirror = pod('etcd', { nodeName: 'a', annotations: { 'kubernetes.io/config.mirror': 'x' } });
const run = (objects, changes = {}, manifests = []) => new Scene([...nodes, ...objects]).simulate(manifests, changes);
const where = (pods) => Object.fromEntries(pods.map(({ name, node: nodeName }) => [name, nodeName]));
const names = (pods) => pods.map(({ name }) => name);

describe('scheduling', () => {
  test('goes by priority, and reports utilisation', () => {
    const manifests = [
      workload('Deployment', 'low', 2, { cpu: '3' }),
      priorityClass('high', 9),
      pod('urgent', { cpu: '3', priorityClassName: 'high' }),
    ];
    const { placed, pending, evicted, before, after } = run([], {}, manifests);
    expect([names(placed), evicted]).toEqual([['urgent', 'low-0'], []]);
    expect(pending).toEqual([
      { namespace: 'default', name: 'low-1', summary: '0/2 nodes are available: 2 Insufficient cpu.' },
    ]);
    expect([before.resources.cpu, after.resources.cpu.requested, after.nodesInUse]).toEqual([
      { requested: 0, allocatable: 8000 },
      6000,
      2,
    ]);
  });

  test('tries a pod again once its companion is there', () => {
    const { placed } = run([], {}, [
      pod('follower', { affinity: { podAffinity: required(podTerm('db')) } }),
      pod('db', { labels: { app: 'db' } }),
    ]);
    expect(where(placed).follower).toBe(where(placed).db);
  });

  test("schedules a preempted pod's replacement", () => {
    const { placed, evicted } = run([
      replica('r', { cpu: '3' }),
      pod('urgent', { cpu: '3', priority: 5, nodeSelector: { [HOST]: 'a' } }),
    ]);
    expect(evicted).toEqual([
      {
        namespace: 'default',
        name: 'r',
        node: 'a',
        reason: 'preempted by default/urgent',
        preemptedBy: 'default/urgent',
        afterSeconds: 0,
      },
    ]);
    expect(where(placed)).toEqual({ urgent: 'a', r: 'b' });
  });

  test('gives a local volume to one claim only', () => {
    const storage = [
      disk.storageClass('local', { provisioner: 'kubernetes.io/no-provisioner' }),
      disk.volume('v', { storageClassName: 'local', ...disk.reachableFrom(HOST, 'b') }),
    ];
    const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: disk.claimSpec('local') }];
    const { placed, pending } = run(storage, {}, [workload('StatefulSet', 'db', 2, {}, { volumeClaimTemplates })]);
    expect([where(placed), names(pending)]).toEqual([{ 'db-0': 'b' }, ['db-1']]);
  });

  test.each([
    [{ schedulingGates: [{ name: 'quota' }] }, /scheduling gates/],
    [{ nodeName: 'a', cpu: '9' }, /kubelet would fail the pod: Insufficient cpu/],
    [{ volumes: disk.mounts('data') }, /given no PersistentVolumeClaim objects/],
  ])('leaves %j pending', (options, summary) =>
    expect(run([], {}, [pod('p', options)]).pending).toMatchObject([{ summary: expect.stringMatching(summary) }]),
  );
});

describe('changes to nodes', () => {
  test.each([
    { cordon: ['a'] },
    { taint: ['a=x=y:NoSchedule'] },
    { label: [`a=${ZONE}-`] },
    { taint: [`${ZONE}=one=x:NoSchedule`] },
  ])('%j moves nothing, and keeps new pods off', (changes) => {
    const { evicted, pending } = run([replica('r')], changes, [pod('new', { nodeSelector: { [ZONE]: 'one' } })]);
    expect([evicted, names(pending)]).toEqual([[], ['new']]);
  });

  test.each([
    [{ unschedulable: true }, { uncordon: ['c'] }],
    [{ taints: [{ key: 'x', value: 'y', effect: 'NoSchedule' }] }, { taint: ['c=x-'] }],
    [{ taints: [{ key: 'x', effect: 'NoSchedule' }] }, { taint: ['pool in (p)=x:NoSchedule-'] }],
    [{ labels: {} }, { label: ['c=pool=p'] }],
  ])('%j is undone by %j', (options, changes) => {
    const objects = [node('c', { labels: { pool: 'p' }, ...options }), pod('p', { nodeSelector: { pool: 'p' } })];
    expect(run(objects).placed).toEqual([]);
    expect(where(run(objects, changes).placed)).toEqual({ p: 'c' });
  });

  test.each([
    ['a', 1],
    ['a=2', 2],
    [`${ZONE}=one`, 1],
    [`${ZONE}=one=2`, 2],
  ])('--add-node %s adds copies with their DaemonSet pods', (text, count) => {
    const affinity = { podAntiAffinity: required(podTerm('web')) };
    const { placed, after } = run([daemon], { addNode: [text] }, [workload('Deployment', 'web', 9, { affinity })]);
    expect([placed.length, after.resources.cpu.requested]).toEqual([2 + count, 300 + 200 * count]);
  });

  test('a NoExecute taint evicts at once, after tolerationSeconds, or never', () => {
    const tolerating = (tolerationSeconds?: number) => ({
      tolerations: [{ key: 'x', operator: 'Exists', tolerationSeconds }],
    });
    const { evicted, placed } = run(
      [replica('now'), replica('later', tolerating(60)), replica('never', tolerating()), daemon, mirror],
      { taint: ['a=x:NoExecute'] },
    );
    expect(evicted.map(({ name, afterSeconds }) => [name, afterSeconds])).toEqual([
      ['now', 0],
      ['agent', 0],
      ['later', 60],
    ]);
    expect(where(placed)).toEqual({ now: 'b', later: 'b' });
  });

  test.each([
    [{ drain: ['bb'] }, /--drain "bb": no node.*did you mean b\?/],
    [{ taint: ['a=x:NoExecut'] }, /did you mean NoExecute\?/],
    [{ taint: ['a=x'] }, /expected NODE=KEY/],
    [{ taint: [`${ZONE}=typo=x:NoExecute`] }, /no node has this name or these labels/],
    [{ taint: ['a=x-'] }, /no taint x to remove/],
    [{ addNode: ['a=0'] }, /from 1 to 5000/],
  ])('%j is refused', (changes, message) => expect(() => run([], changes)).toThrow(message));
});

describe('a drain', () => {
  const pair = (cpu = '1') => times(2, (index) => replica(`r${index}`, { cpu }));

  test('leaves DaemonSet and static pods, and says what is lost', () => {
    const { evicted, placed, lost } = run(
      [daemon, mirror, replica('cache', { volumes: [{ emptyDir: {} }] }), pod('bare', { nodeName: 'a' })],
      { drain: [`${ZONE}=one`] },
    );
    expect([names(evicted), where(placed)]).toEqual([['cache', 'bare'], { cache: 'b' }]);
    expect(lost).toMatchObject([
      { name: 'cache', reason: expect.stringContaining('emptyDir') },
      { name: 'bare', reason: expect.stringContaining('no controller') },
    ]);
  });

  test.each([
    ['allows none', [...pair(), budget('web', { disruptionsAllowed: 0 })], ['r0', 'r1']],
    [
      'gains a pod that was pending',
      [
        replica('r0'),
        replica('r1', { nodeName: undefined }),
        budget('web', { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1 }),
      ],
      [],
    ],
    ['allows one at a time', [...pair(), budget('web', { disruptionsAllowed: 1 })], []],
    [
      'allows one, whose replacement finds no node',
      [...pair(), budget('web', { disruptionsAllowed: 1 }), pod('full', { nodeName: 'b', cpu: '4' })],
      ['r1'],
    ],
    ['has no status, and wants its only pod', [replica('r0'), budget('web')], ['r0']],
    ['has no status, and can spare one', [...pair(), budget('web')], []],
    [
      'overlaps another',
      [
        replica('r0'),
        budget('web', { disruptionsAllowed: 1 }),
        object('policy/v1', 'PodDisruptionBudget', 'all', { spec: { selector: {} } }),
      ],
      ['r0'],
    ],
  ])('with a budget that %s', (_title, objects, expected) =>
    expect(names(run(objects, { drain: ['a'] }).blocked)).toEqual(expected),
  );
});

describe('manifests of what runs already', () => {
  const running = (name: string, kind: string, owner: string) =>
    pod(name, { nodeName: 'a', cpu: '3', labels: { app: 'db' }, metadata: controller(kind, owner) });
  const db = running('db-0', 'StatefulSet', 'db');
  const full = pod('full', { nodeName: 'b', cpu: '4' });

  test('unchanged, a pod keeps its place, and still blocks a drain', () => {
    const same = [workload('StatefulSet', 'db', 1, { cpu: '3' })];
    expect(run([db, full, pod('q', { cpu: '3' })], {}, same)).toMatchObject({
      placed: [],
      evicted: [],
      pending: [{ name: 'q' }],
    });
    expect(names(run([db, budget('db')], { drain: ['a'] }, same).blocked)).toEqual(['db-0']);
  });

  test.each([
    ['StatefulSet', db, 'db-0'],
    ['DaemonSet', running('db-x7k', 'DaemonSet', 'db'), 'db-x7k'],
  ])('changed, the pod of a %s is replaced', (kind, old, name) => {
    const { evicted, pending } = run([old], {}, [workload(kind, 'db', 1, { cpu: '8', nodeSelector: { [HOST]: 'a' } })]);
    expect([names(evicted), names(pending)]).toEqual([[name], ['db-0']]);
  });

  test("a Deployment does not take the place of a StatefulSet's pod", () => {
    expect(run([db, full], {}, [workload('Deployment', 'db', 1, { cpu: '3' })])).toMatchObject({
      evicted: [],
      pending: [{ name: 'db-deployment-0' }],
    });
  });

  test("a budget's status in a manifest is ignored", () => {
    expect(
      run([replica('r0'), replica('r1')], { drain: ['node/a'] }, [budget('web', { disruptionsAllowed: 0 })]).blocked,
    ).toEqual([]);
  });
});

describe('volumes', () => {
  test('a new ReadWriteMany claim serves replicas on several nodes', () => {
    const shared = disk.claim('data', disk.claimSpec('nfs', '1Gi', { accessModes: ['ReadWriteMany'] }));
    const { placed } = run([disk.storageClass('nfs'), object('storage.k8s.io/v1', 'CSIDriver', disk.DRIVER)], {}, [
      shared,
      workload('Deployment', 'web', 2, { cpu: '3', volumes: disk.mounts('data') }),
    ]);
    expect(placed).toHaveLength(2);
  });

  test('an ephemeral volume is lost in a drain, and does not hold its pod back', () => {
    const [, volume] = disk.boundClaim('r-tmp', disk.reachableFrom(HOST, 'a'));
    const metadata = {
      annotations: { 'pv.kubernetes.io/bind-completed': 'yes' },
      ownerReferences: [{ uid: 'default/r', controller: true }],
    };
    const claim = disk.claim('r-tmp', disk.claimSpec('x', '1Gi', { volumeName: 'pv-r-tmp' }), metadata);
    const { placed, lost } = run(
      [disk.storageClass('x'), volume, claim, replica('r', { volumes: [{ name: 'tmp', ephemeral: {} }] })],
      { drain: ['a'] },
    );
    expect([where(placed), names(lost)]).toEqual([{ r: 'b' }, ['r']]);
  });
});

test('a dump written by hand gets requests from limits, and priorities from classes', () => {
  const pods = ['a', 'b'].map((nodeName) =>
    pod(nodeName, { nodeName, requests: {}, limits: { cpu: '4' }, priorityClassName: 'high' }),
  );
  expect(run([priorityClass('high', 1000), ...pods, pod('p', { priority: 10 })])).toMatchObject({
    evicted: [],
    pending: [{ name: 'p' }],
  });
});
