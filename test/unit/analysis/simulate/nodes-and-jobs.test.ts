// What kubelets, the node controller, disks and Jobs do to a release.
import { describe, expect, test } from 'vitest';
import { ZONE, node, object, pod, spread, times, workload } from '../../../support/objects.ts';
import { deadNode, disk, running, withMetadata } from '../../../support/running.ts';
import { Scene, ago } from '../../../support/scene.ts';
import { mounts } from '../../../support/storage-objects.ts';

const [a, b] = [node('a'), node('b')];
const run = (objects, manifests, changes = {}) => new Scene(objects).simulate(manifests, changes);
const web = (replicas, template = {}, rest = {}) => workload('Deployment', 'web', replicas, template, rest);
const NEXT = { container: { image: 'nginx:2' } };
const RECREATE = { strategy: { type: 'Recreate' } };
const once = (cpu, parallelism = 1) => ({
  parallelism,
  template: { spec: pod('p', { cpu, restartPolicy: 'Never' }).spec },
});
const verdictOf = (report) => [report.result, report.workloads[0].verdict];

describe('a pod on a dead node never ends', () => {
  const nodes = [deadNode('dead'), a, b];
  const unready = (each) =>
    each.spec.nodeName === 'dead' ? { ...each, status: { conditions: [{ type: 'Ready', status: 'False' }] } } : each;
  test.each([
    ['Deployment', 2, RECREATE, 'failed'],
    ['Deployment', 2, {}, 'ok'],
    ['StatefulSet', 2, { podManagementPolicy: 'Parallel' }, 'failed'],
    ['DaemonSet', undefined, {}, 'failed'],
    ['DaemonSet', undefined, { updateStrategy: { rollingUpdate: { maxUnavailable: 2 } } }, 'ok'],
  ])('under a %s of %s with %j', (kind, replicas, rest, result) => {
    const old = running(workload(kind, 'w', replicas, {}, rest), ['a', 'dead'], unready);
    const report = run([...nodes, ...old], [workload(kind, 'w', replicas, NEXT, rest)]);
    expect([report.result, report.workloads[0].verdict.includes('stays Terminating on dead')]).toEqual([
      result,
      result === 'failed',
    ]);
  });

  test.each([
    ['pods', 'ok'],
    ['count/pods', 'failed'],
  ])('and a full quota on %s makes a rollout %s', (name, result) => {
    const rest = { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } };
    const quota = object('v1', 'ResourceQuota', 'team', { spec: { hard: { [name]: '2' } } });
    const old = running(web(2, {}, rest), ['a', 'dead'], unready);
    expect(run([...nodes, quota, ...old], [web(2, NEXT, rest)]).result).toBe(result);
  });

  test('so its drain hangs, unless the node is out of service', () => {
    const objects = [...nodes, ...running(web(1), ['dead'])];
    expect(run(objects, [], { drain: ['dead'] }).blocked).toMatchObject([
      { reason: expect.stringContaining('Terminating') },
    ]);
    expect(
      run(objects, [], { drain: ['dead'], taint: ['dead=node.kubernetes.io/out-of-service:NoExecute'] }).result,
    ).toBe('ok');
  });
});

test('a terminating pod gives its room back, unless it hangs', () => {
  const ending = (seconds) =>
    withMetadata(pod('old', { cpu: '3', nodeName: 'a' }), { deletionTimestamp: ago(seconds) });
  expect(run([a, ending(-20)], [web(1, { cpu: '3' })]).placed).toMatchObject([{ afterSeconds: 20 }]);
  expect(run([a, ending(3600)], [web(1, { cpu: '3' })]).result).toBe('failed');
});

describe('a ReadWriteOnce disk', () => {
  const wiki = (template = {}, rest = {}) => web(1, { cpu: '3', volumes: mounts('data'), ...template }, rest);
  const objects = [a, b, ...disk('data'), ...running(wiki(), ['a'])];

  test('holds a surge pod on another node for ever', () => {
    expect(run(objects, [wiki(NEXT)])).toMatchObject({
      result: 'failed',
      notStarted: [{ node: 'b', reason: expect.stringContaining('web-h-0 holds it on a') }],
    });
  });

  test('follows a pod that goes first, or that is drained, and not one on a lost node', () => {
    const unavailable = { strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 1 } } };
    const results = [
      run(objects, [wiki(NEXT, RECREATE)]),
      run(objects, [wiki(NEXT, unavailable)]),
      run(objects, [], { drain: ['a'] }),
      run(objects, [], { lose: ['a'] }),
    ];
    expect(results.map(({ result }) => result)).toEqual(['ok', 'ok', 'ok', 'failed']);
  });

  test('holds nothing if its driver does not attach', () => {
    const driver = object('storage.k8s.io/v1', 'CSIDriver', 'disk.example.com', { spec: { attachRequired: false } });
    expect(run([...objects, driver], [wiki(NEXT)]).result).toBe('ok');
  });
});

test.each([
  [{ labels: { 'kubernetes.io/os': 'linux' } }, { os: { name: 'windows' } }, 'a pod for windows'],
  [{ status: { conditions: [{ type: 'DiskPressure', status: 'True' }] } }, {}, 'DiskPressure'],
  [{ taints: [{ key: 'k', effect: 'NoExecute' }] }, { nodeName: 'n' }, 'does not tolerate k:NoExecute'],
])('a kubelet refuses a pod (row %#)', (options, template, reason) => {
  expect(run([node('n', options)], [web(1, template)]).notStarted).toMatchObject([
    { reason: expect.stringContaining(reason) },
  ]);
});

test('the node controller evicts node by node, slowly in a large zone, and not at all in a small one', () => {
  function evictionTimes(size, failing, others = []) {
    const nodes = times(size, (index) =>
      node(`n${index}`, { labels: { [ZONE]: 'z', failing: String(index < failing) } }),
    );
    const { evicted, result } = run([...nodes, ...others, ...running(web(2), ['n0', 'n1'])], [], {
      lose: ['failing=true'],
    });
    return [result, ...evicted.map(({ afterSeconds }) => afterSeconds)];
  }
  expect(evictionTimes(5, 2)).toEqual(['ok', 300, 310]);
  expect(evictionTimes(5, 3)).toEqual(['failed']);
  expect(evictionTimes(60, 40)).toEqual(['ok', 300, 400]);
  expect([evictionTimes(3, 3), evictionTimes(3, 3, [a])]).toEqual([['failed'], ['ok', 300, 310]]);
});

test("a label starts a DaemonSet's pod, and taking it away removes that", () => {
  const agent = workload('DaemonSet', 'agent', undefined, { cpu: '2', nodeSelector: { gpu: 'yes' } });
  const objects = [node('g', { labels: { gpu: 'yes' } }), a, node('small', { cpu: '1' }), ...running(agent, ['g'])];
  expect(run(objects, [], { label: ['a=gpu=yes', 'g=gpu-'] })).toMatchObject({
    result: 'ok',
    placed: [{ node: 'a' }],
    evicted: [{ node: 'g' }],
  });
  expect(run(objects, [], { label: ['small=gpu=yes'] }).result).toBe('failed');
});

test("a Job's pods run in waves, and CronJobs one after another", () => {
  const job = (cpu) => object('batch/v1', 'Job', 'j', { spec: once(cpu, 5) });
  expect(run([a], [job('2')]).placed).toHaveLength(5);
  expect(verdictOf(run([a], [job('2')]))).toEqual([
    'ok',
    "starts 5 pods; a pod gets its node only once a Job's pods have finished",
  ]);
  expect(run([a], [job('5')]).result).toBe('failed');
  const nightly = (name, cpu) =>
    object('batch/v1', 'CronJob', name, { spec: { schedule: '@daily', jobTemplate: { spec: once(cpu) } } });
  expect(run([a], [nightly('x', '3'), nightly('y', '3')]).workloads).toMatchObject([
    { verdict: 'starts 1 pod' },
    { verdict: 'starts 1 pod' },
  ]);
  expect(run([a], [nightly('x', '3'), web(1, { cpu: '2' })]).result).toBe('failed');
});

test('a retry of a stuck rollout is still stuck', () => {
  const huge = web(1, { cpu: '9' });
  const [, ...old] = running(web(1), ['a']);
  const [, ...stuck] = JSON.parse(JSON.stringify(running(huge, [''])).replaceAll('web-h', 'web-i'));
  expect(verdictOf(run([a, huge, ...old, ...stuck], [huge]))).toEqual([
    'failed',
    expect.stringContaining('sticks with 0 of 1'),
  ]);
  expect(run([a, ...running(huge, [''])], [huge]).result).toBe('failed');
});

test('a StatefulSet makes the pods below its partition from the old template', () => {
  const set = (replicas, template, partition) =>
    workload('StatefulSet', 'db', replicas, template, { updateStrategy: { rollingUpdate: { partition } } });
  expect(run([a, ...running(set(1, {}, 0), ['a'])], [set(3, { cpu: '9' }, 2)])).toMatchObject({
    placed: [{ name: 'db-1' }],
    pending: [{ name: 'db-2' }],
  });
});

test('a scale-down that empties a zone says so', () => {
  const nodes = [
    node('big', { labels: { [ZONE]: '1' } }),
    ...times(3, (index) => node(`s${index}`, { labels: { [ZONE]: '2' } })),
  ];
  const spreading = (replicas) => web(replicas, { topologySpreadConstraints: [spread('web', ZONE, 'DoNotSchedule')] });
  const objects = [...nodes, ...running(spreading(6), ['big', 'big', 'big', 's0', 's1', 's2'])];
  expect(verdictOf(run(objects, [spreading(3)]))).toEqual([
    'ok',
    expect.stringContaining('the pods that are left break its spread'),
  ]);
  expect(verdictOf(run(objects, [spreading(5)]))).toEqual(['ok', 'scales from 6 to 5']);
});
