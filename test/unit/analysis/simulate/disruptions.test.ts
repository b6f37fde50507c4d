import { describe, expect, test } from 'vitest';
import { budget, controller, HOST, node, object, pod, times, workload, ZONE } from '../../../support/objects.ts';
import { Scene } from '../../../support/scene.ts';

const nodes = ['a1', 'a2', 'b1'].map((name) => node(name, { labels: { [ZONE]: name[0] } }));
const replicas = (app, on, options = {}) =>
  on.map((nodeName, index) => pod(`${app}-${index}`, { nodeName, owner: app, labels: { app }, ...options }));
const run = (objects, changes, manifests = []) => new Scene([...nodes, ...objects]).simulate(manifests, changes);
const counts = ({ workloads }) =>
  Object.fromEntries(workloads.map(({ name, before, surviving, after, ok }) => [name, [before, surviving, after, ok]]));
const strict = (app) => ({ ...budget(app), spec: { minAvailable: '100%', selector: { matchLabels: { app } } } });

describe('--lose', () => {
  test('asks no budget, and counts what survives and what comes back', () => {
    const objects = [
      ...replicas('web', ['a1', 'a2', 'b1']),
      strict('web'),
      ...replicas('big', ['a1', 'a2'], { cpu: '3' }),
      pod('db-0', { nodeName: 'a1', metadata: controller('StatefulSet', 'db') }),
    ];
    const report = run(objects, { lose: [`${ZONE}=a`] });
    expect(counts(report)).toEqual({ web: [3, 1, 3, true], big: [2, 0, 1, false], db: [1, 0, 0, false] });
    expect([new Set(report.placed.map((each) => each.node)), report.blocked]).toEqual([new Set(['b1']), []]);
  });

  test('a NoExecute taint puts no pod back where it would be evicted again', () => {
    const tolerations = [{ key: 'down', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 60 }];
    const report = run(replicas('web', ['a1', 'a2'], { tolerations }), { taint: [`${ZONE}=a=down:NoExecute`] });
    expect([report.placed.map((each) => each.node), report.after.nodesInUse]).toEqual([['b1', 'b1'], 1]);
  });
});

describe('--roll', () => {
  const full = [...replicas('web', ['a1', 'a2', 'b1'], { cpu: '3' }), budget('web')];
  const tight = [...full.slice(0, 3), { ...budget('web'), spec: { ...budget('web').spec, minAvailable: 3 } }];

  test('replaces every node if a spare one takes the pods', () => {
    const report = run(full, { roll: [HOST] });
    expect([report.ok, report.roll, report.after.nodes]).toEqual([true, { replaced: ['a1', 'a2', 'b1'] }, 3]);
  });

  test('says where a budget stops it', () => {
    const report = run(tight, { roll: [HOST] });
    expect([report.ok, report.roll]).toEqual([false, { replaced: [], stuckOn: 'a1' }]);
  });
});

test.each([
  [3, 0],
  [5, 2],
  [12, 9],
])('--add-node auto: %i pods that fill a node need %i more nodes', (count, added) => {
  const manifests = [workload('Deployment', 'web', count, { cpu: '3' }), pod('hopeless', { cpu: '9' })];
  const report = run([], { addNode: ['a1=auto'] }, manifests);
  expect([report.addedNodes.length, report.pending.map(({ name }) => name)]).toEqual([added, ['hopeless']]);
});

describe('a drain', () => {
  const drain = (objects, manifests = []) => run(objects, { drain: ['a1'] }, manifests);
  const job = (spec) => [
    object('batch/v1', 'Job', 'report', { spec: { template: workload('Job', 'report').spec.template, ...spec } }),
    pod('report-x', { nodeName: 'a1', metadata: controller('Job', 'report') }),
  ];
  const ignoring = { rules: [{ action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] }] };

  test('obeys a budget from the manifests, which has no status yet', () => {
    expect(drain(replicas('web', ['a1', 'b1']), [strict('web')]).blocked).toHaveLength(1);
  });

  test('evicts a pod that never started, whatever its budget', () => {
    const report = drain([...replicas('web', ['a1'], { status: { phase: 'Pending' } }), strict('web')]);
    expect([report.blocked, report.evicted.length]).toEqual([[], 1]);
  });

  test.each([
    [{}, true],
    [{ backoffLimit: 0 }, false],
    [{ backoffLimit: 0, podFailurePolicy: ignoring }, true],
  ])('of a Job with %j: ok is %s', (spec, ok) => {
    expect(drain(job(spec)).ok).toBe(ok);
  });

  test('points out a pod that comes straight back', () => {
    const stubborn = { tolerations: [{ operator: 'Exists' }], nodeSelector: { [HOST]: 'a1' } };
    expect(drain(replicas('web', ['a1'], stubborn)).workloads[0].verdict).toContain(
      'comes back to the drained node a1',
    );
  });
});

test('a long run, which scores samples of the nodes, still fills every place', () => {
  const many = times(1500, (index) => node(`n${index}`));
  const report = new Scene(many).simulate([workload('Deployment', 'web', 3010, { cpu: '2' })]);
  expect([report.placed.length, report.pending.length, report.after.spread.mostOnOneNode]).toEqual([3000, 10, 2]);
});
