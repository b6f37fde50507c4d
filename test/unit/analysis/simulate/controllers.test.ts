// Each controller's steps, in the order in which it takes them.
import { describe, expect, test } from 'vitest';
import { ApiServer } from '../../../../src/analysis/api-server/api-server.ts';
import { applyManifests } from '../../../../src/analysis/manifests/apply.ts';
import { planRollouts } from '../../../../src/analysis/simulate/scenarios/rollouts.ts';
import { startSimulation } from '../../../../src/analysis/simulate/start-simulation.ts';
import { forkSnapshot } from '../../../../src/cluster/snapshot/snapshot.ts';
import { finish } from '../../../../src/util/steps.ts';
import { controller, node, object, pod, policy, times, workload } from '../../../support/objects.ts';
import { Scene, manifestsOf } from '../../../support/scene.ts';

const nodes = times(3, (index) => node(`n${index}`));
const [NEW, HUGE] = [{ cpu: '200m' }, { cpu: '99' }];

/** A workload named w with a pod on each node: old-0 and so on, or w-0 for a StatefulSet. */
function running(kind, rest = {}) {
  const name = (index) => (kind === 'StatefulSet' ? `w-${index}` : `old-${index}`);
  const owner = kind === 'Deployment' ? controller('ReplicaSet', 'w-h') : controller(kind, 'w');
  const set = object('apps/v1', 'ReplicaSet', 'w-h', {
    metadata: controller(kind, 'w'),
    spec: workload(kind, 'w', 3).spec,
  });
  const pods = times(3, (index) => pod(name(index), { nodeName: `n${index}`, labels: { app: 'w' }, metadata: owner }));
  return [
    workload(kind, 'w', kind === 'DaemonSet' ? undefined : 3, {}, rest),
    ...(kind === 'Deployment' ? [set] : []),
    ...pods,
  ];
}

/** "+name" for each pod that gets a node, and "-name" for each that is deleted. */
function play(objects, manifest, rules = policy(), own = nodes) {
  const scene = new Scene([...own, ...objects], rules);
  const api = new ApiServer(forkSnapshot(scene.opened.snapshot), () => undefined);
  const { workloads } = applyManifests(manifestsOf([manifest]), api, 'default');
  const parts = finish(startSimulation(api, { schedulers: scene.schedulers }));
  const [rollout] = planRollouts(workloads, false, parts);
  const { simulation } = parts;
  const steps = [];
  simulation.listen(({ type, pod: each }) => {
    if (type === 'bound' || type === 'deleted') steps.push(`${type === 'bound' ? '+' : '-'}${each.name}`);
  });
  simulation.start(rollout);
  finish(simulation.settle());
  const seconds = (simulation.clock.now - simulation.clock.start) / 1000;
  return { steps: steps.join(' '), status: rollout.status(), seconds };
}

const rolling = (rollingUpdate) => ({ type: 'RollingUpdate', rollingUpdate });

describe('a Deployment', () => {
  test.each([
    // The old pod that shares its node with a new one goes first.
    ['surges', NEW, 3, {}, '+w-0 -old-2 +w-1 -old-1 +w-2 -old-0', { code: 'rolledOut', count: 3 }],
    [
      'makes room first',
      NEW,
      3,
      { strategy: rolling({ maxSurge: 0, maxUnavailable: 2 }) },
      '-old-0 -old-1 +w-0 +w-1 -old-2 +w-2',
      { code: 'rolledOut' },
    ],
    [
      'is recreated',
      NEW,
      3,
      { strategy: { type: 'Recreate' } },
      '-old-0 -old-1 -old-2 +w-0 +w-1 +w-2',
      { code: 'rolledOut' },
    ],
    [
      'keeps its old pods if no new one fits',
      HUGE,
      3,
      {},
      '',
      { code: 'stalled', cause: { code: 'oldPodsStay', count: 3 } },
    ],
    [
      'has none left if it is recreated and none fits',
      HUGE,
      3,
      { strategy: { type: 'Recreate' } },
      '-old-0 -old-1 -old-2',
      { cause: { code: 'oldPodsGone' } },
    ],
    ['stays as it is while it is paused', NEW, 3, { paused: true }, '', { code: 'held' }],
    ['scales its old revision while it is paused', HUGE, 4, { paused: true }, '+w-0', { code: 'held' }],
  ])('%s', (_, template, replicas, rest, steps, status) => {
    expect(play(running('Deployment'), workload('Deployment', 'w', replicas, template, rest))).toMatchObject({
      steps,
      status,
    });
  });
});

describe('a StatefulSet', () => {
  test.each([
    ['OrderedReady', '-w-2'],
    ['Parallel', '-w-2 -w-1'],
  ])('does not finish scaling down while a pod is on a dead node, under %s', (podManagementPolicy, steps) => {
    const dead = { ...nodes[2], status: { ...nodes[2].status, conditions: [{ type: 'Ready', status: 'Unknown' }] } };
    const rest = { podManagementPolicy };
    expect(
      play(running('StatefulSet', rest), workload('StatefulSet', 'w', 1, {}, rest), policy(), nodes.with(2, dead)),
    ).toMatchObject({
      steps,
      status: { code: 'notScaledDown', cause: { code: 'neverEnds', pod: { name: 'w-2' } } },
    });
  });

  test.each([
    ['updates from its last pod down', NEW, 3, {}, '-w-2 +w-2 -w-1 +w-1 -w-0 +w-0', { code: 'rolledOut', count: 3 }],
    [
      'stops at its partition',
      NEW,
      3,
      { updateStrategy: rolling({ partition: 2 }) },
      '-w-2 +w-2',
      { code: 'rolledOut', count: 1 },
    ],
    [
      'replaces nothing under OnDelete',
      NEW,
      3,
      { updateStrategy: { type: 'OnDelete' } },
      '',
      { code: 'scaled', from: 3, to: 3 },
    ],
    ['still grows under OnDelete', NEW, 4, { updateStrategy: { type: 'OnDelete' } }, '+w-3', { code: 'scaled', to: 4 }],
    [
      'waits for a new pod that does not fit',
      HUGE,
      3,
      {},
      '-w-2',
      { code: 'stalled', updated: 0, cause: { pod: 'w-2' } },
    ],
    ['scales down', {}, 2, {}, '-w-2', { code: 'scaled', from: 3, to: 2 }],
  ])('%s', (_, template, replicas, rest, steps, status) => {
    expect(play(running('StatefulSet'), workload('StatefulSet', 'w', replicas, template, rest))).toMatchObject({
      steps,
      status,
    });
  });
});

describe('a DaemonSet', () => {
  test.each([
    ['replaces one pod at a time', NEW, {}, '-old-2 +w-0 -old-1 +w-1 -old-0 +w-2', { code: 'rolledOut', count: 3 }],
    [
      'surges',
      NEW,
      { updateStrategy: rolling({ maxSurge: 1, maxUnavailable: 0 }) },
      '+w-0 -old-2 +w-1 -old-1 +w-2 -old-0',
      { code: 'rolledOut' },
    ],
    [
      'keeps the old pod beside a surge that does not fit',
      HUGE,
      { updateStrategy: rolling({ maxSurge: 1, maxUnavailable: 0 }) },
      '',
      { cause: { setting: 'maxSurge' } },
    ],
    [
      'replaces nothing under OnDelete',
      NEW,
      { updateStrategy: { type: 'OnDelete' } },
      '',
      { code: 'daemons', started: 0 },
    ],
    [
      'leaves the nodes that it no longer wants',
      { nodeSelector: { 'kubernetes.io/hostname': 'n0' } },
      {},
      '-old-1 -old-2 -old-0 +w-0',
      { code: 'rolledOut', count: 1 },
    ],
  ])('%s', (_, template, rest, steps, status) => {
    expect(play(running('DaemonSet'), workload('DaemonSet', 'w', undefined, template, rest))).toMatchObject({
      steps,
      status,
    });
  });
});

test('a ReplicaSet keeps its pods through a new template, and deletes the cheapest first', () => {
  const objects = running('ReplicaSet');
  objects[2].metadata.annotations = { 'controller.kubernetes.io/pod-deletion-cost': '-1' };
  expect(play(objects, workload('ReplicaSet', 'w', 2, NEW))).toMatchObject({
    steps: '-old-1',
    status: { code: 'scaled' },
  });
});

test('a Job starts as many pods as it runs at once, and a bare pod changes in place or not at all', () => {
  const job = {
    ...workload('Job', 'w', undefined, { restartPolicy: 'Never' }, { parallelism: 5, completions: 2 }),
    apiVersion: 'batch/v1',
  };
  expect(play([], job)).toMatchObject({ steps: '+w-0 +w-1', status: { code: 'started', count: 2 } });
  expect(play([pod('p', { nodeName: 'n0' })], pod('p', NEW))).toMatchObject({
    steps: '',
    status: { code: 'refused', note: { reason: expect.stringContaining('spec: is immutable') } },
  });
  expect(play([pod('p', { nodeName: 'n0' })], pod('p', { labels: { a: 'b' } }))).toMatchObject({
    steps: '',
    status: { code: 'changedInPlace' },
  });
});

describe('under a throttle', () => {
  const rules = policy({ filters: { StartupThrottle: { max: 1, timeout: '1m' } } });
  const ready = { status: { conditions: [{ type: 'Ready', status: 'True' }] } };

  test('the kubelet lets pods get ready, so they start in waves', () => {
    const { status, seconds } = play([pod('up', { nodeName: 'n0', ...ready })], workload('Deployment', 'w', 9), rules);
    expect([status, seconds]).toEqual([{ code: 'started', count: 9 }, 3]);
  });

  test('pods that never get ready hold the others up only until the timeout', () => {
    const status = { startTime: '2026-06-01T12:00:00Z' };
    const { steps, seconds } = play(
      nodes.map(({ metadata: { name } }) => pod(name, { nodeName: name, status })),
      pod('p'),
      rules,
    );
    expect([steps, seconds]).toEqual(['+p', 61]);
  });
});
