// The pods that wait although no rule refuses them.
import { expect, test } from 'vitest';
import { headlineOf } from '../../../../src/analysis/explain/headline.ts';
import { explain } from '../../../../src/index.ts';
import { node, object, pod, workload } from '../../../support/objects.ts';
import { disk, running, withMetadata } from '../../../support/running.ts';
import { Scene, ago } from '../../../support/scene.ts';
import { boundClaim, mounts } from '../../../support/storage-objects.ts';

const ask = (objects, subject: unknown = {}) => explain(new Scene([node('a'), node('b'), ...objects]).opened, subject);
const aged = (seconds, manifest) => withMetadata(manifest, { creationTimestamp: ago(seconds) });
const placed = (name, nodeName, reason?, more = {}) =>
  pod(name, {
    nodeName,
    ...more,
    status: { phase: 'Pending', containerStatuses: [{ state: { waiting: { reason } } }] },
  });
const noteOf = ([{ notes }], kind) => notes.find((note) => note.kind === kind);

test.each([
  [[placed('p', 'a', 'ErrImagePull')], 'the kubelet reports ErrImagePull'],
  [[placed('p', 'gone')], 'there is no such node'],
  [
    [
      ...disk('d'),
      pod('old', { nodeName: 'b', volumes: mounts('d') }),
      placed('p', 'a', 'ContainerCreating', { volumes: mounts('d') }),
    ],
    'old holds it on b',
  ],
  [[aged(600, placed('p', 'a', 'ContainerCreating'))], 'after 10m, berth sees no cause'],
])('a pod that has a node and does not start is listed (row %#)', (objects, cause) => {
  const [answer, ...others] = ask(objects);
  expect([answer.pods, headlineOf(answer).text, answer.summary, others]).toEqual([
    ['p'],
    'has not started',
    expect.stringContaining(cause),
    [],
  ]);
});

test('one that has only just got its node is not', () =>
  expect(ask([aged(5, placed('p', 'a', 'ContainerCreating'))])).toEqual([]));

test("a StatefulSet's pod of an old revision has to be deleted", () => {
  const [set, stuck] = running(
    workload('StatefulSet', 'db', 1, { cpu: '9', labels: { 'controller-revision-hash': 'old' } }),
    [''],
  );
  const noteAt = (updateRevision) => noteOf(ask([{ ...set, status: { updateRevision } }, stuck]), 'outdated')?.text;
  expect([noteAt('new'), noteAt('old')]).toEqual([expect.stringContaining('Delete the pod'), undefined]);
});

test('a suspended Job says so when it is asked about, and is not stuck otherwise', () => {
  const objects = [
    pod('other', { nodeName: 'a' }),
    object('batch/v1', 'Job', 'j', { spec: { suspend: true, parallelism: 2, template: { spec: pod('p').spec } } }),
  ];
  expect([ask(objects, 'job/j')[0].summary, ask(objects)]).toEqual([
    '2 pods are not created: the Job is suspended.',
    [],
  ]);
});

test('a claim is the fix if nothing else is in the way', () => {
  const fixesOf = (cpu) =>
    ask([...boundClaim('other'), pod('p', { cpu, volumes: mounts('data') })], 'p')[0].fixes.map(
      ({ description }) => description,
    );
  expect([fixesOf('1'), fixesOf('9')]).toEqual([['create the claim default/data'], []]);
});

test('a preemption that is under way names its victims', () => {
  const victim = withMetadata(pod('low', { cpu: '4', nodeName: 'a' }), { deletionTimestamp: ago(-20) });
  const objects = [
    victim,
    pod('high', { cpu: '4', nodeName: 'b', priority: 9 }),
    pod('p', { cpu: '4', priority: 5, status: { nominatedNodeName: 'a' } }),
  ];
  expect(ask(objects, 'p')[0].preemption).toMatchObject({
    helps: true,
    underWay: true,
    node: 'a',
    victims: [{ name: 'low' }],
  });
});

test('moves that would make room are named', () => {
  const objects = (cpu) => [...running(workload('Deployment', 'web', 2, { cpu }), ['a', 'b']), pod('p', { cpu: '4' })];
  expect(noteOf(ask(objects('2'), 'p'), 'moves').text).toMatch(
    /^Moving 1 pod would make room on .: berth rebalance -A --for default\/p$/,
  );
  expect(noteOf(ask(objects('3'), 'p'), 'moves')).toBeUndefined();
});

test("a pod that fits is held up if its scheduler's Lease has run out, and a tenant's Lease does not count", () => {
  const lease = (seconds, namespace = 'kube-system') =>
    object('coordination.k8s.io/v1', 'Lease', 'kube-scheduler', {
      metadata: { namespace },
      spec: { holderIdentity: 'x', leaseDurationSeconds: 15, renewTime: ago(seconds) },
    });
  const blocks = (...objects) => noteOf(ask([aged(300, pod('p')), ...objects], 'p'), 'schedulerDown')?.blocks;
  expect([blocks(lease(2)), blocks(lease(400)), blocks(), blocks(lease(400, 'default'))]).toEqual([
    undefined,
    true,
    false,
    false,
  ]);
});
