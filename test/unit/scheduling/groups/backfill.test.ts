import { expect, test } from 'vitest';
import { explain } from '../../../../src/index.ts';
import { gpuPod, group, inOne, rack, withFilters } from '../../../support/jobs.ts';
import { NOW, Scene, ago } from '../../../support/scene.ts';

const HOUR = 3600;
const sceneOf = (objects, settings = {}) => new Scene(objects, withFilters({ Gang: true, Backfill: settings }));
const waited = (seconds, rest = {}) => ({ metadata: { creationTimestamp: ago(seconds) }, ...rest });
const running = (name, nodeName, seconds, rest = {}) =>
  gpuPod(name, 4, { nodeName, status: { startTime: ago(seconds) }, ...rest });
const startOf = (scene, name) => explain(scene.opened, name)[0];
const big = gpuPod('big', 8, waited(HOUR));

test('the node that will be free soonest is held once the job has waited', () => {
  const busy = [...rack('a', 2), running('old', 'a1', 10 * HOUR), running('young', 'a2', HOUR)];
  expect(sceneOf([...busy, big]).fits(gpuPod('late', 1))).toEqual(['a1']);
  expect(sceneOf([...busy, big], { after: '2h' }).fits(gpuPod('late', 1))).toEqual(['a1', 'a2']);
  const ending = running('old', 'a1', 10 * HOUR, { activeDeadlineSeconds: 10 * HOUR + 60 });
  expect(sceneOf([...busy, ending, big]).fits(gpuPod('late', 1))).toEqual(['a2']);
});

test('a held node takes a higher priority and a deadline in time, and says for whom it is held', () => {
  const scene = sceneOf([...rack('a', 1), running('first', 'a1', HOUR, { activeDeadlineSeconds: 2 * HOUR }), big]);
  const probes = [
    {},
    { activeDeadlineSeconds: HOUR + 1 },
    { activeDeadlineSeconds: HOUR },
    { labels: { 'kueue.x-k8s.io/max-exec-time-seconds': '60' } },
    { priority: 1 },
  ];
  expect(probes.map((options) => scene.fits(gpuPod('late', 1, options)).length)).toEqual([0, 0, 1, 1, 1]);
  expect(scene.explain(gpuPod('late', 1)).nodes[0].failures[0].detail).toMatch(
    /^it is held for Pod default.big; .* within 1h/,
  );
  expect(startOf(scene, 'big').start).toEqual({
    heldNodes: ['a1'],
    startsBy: new Date(NOW + 1000 * HOUR).toISOString(),
    withoutDeadline: [],
  });
});

test('without deadlines, explain names the pods that have none', () => {
  const { start, notes } = startOf(sceneOf([...rack('a', 1), running('first', 'a1', HOUR), big]), 'big');
  expect([start.startsBy, start.withoutDeadline, notes.find(({ kind }) => kind === 'start').text]).toEqual([
    undefined,
    ['default/first'],
    expect.stringContaining('no deadline: default/first'),
  ]);
});

test.each([
  ['can never fit', [running('first', 'a1', HOUR), ...group('g', 3, waited(HOUR, inOne('rack', 'g')))], {}],
  ['lacks a member', [running('first', 'a1', HOUR), ...group('g', 2, waited(HOUR)).slice(1)], {}],
  ['needs more than maxShare', [running('first', 'a1', HOUR), ...group('g', 2, waited(HOUR))], { maxShare: 50 }],
  [
    'waits for pods that never end',
    [...['a1', 'a2'].map((name) => running(`web-${name}`, name, HOUR, { owner: 'web' })), big],
    {},
  ],
  [
    'has held for maxHold, nor for the next of its namespace',
    [
      ...['a1', 'a2'].map((name) => running(`on-${name}`, name, 9 * HOUR)),
      gpuPod('big', 8, waited(3 * HOUR)),
      gpuPod('next', 7, waited(HOUR)),
    ],
    { maxHold: '2h' },
  ],
])('nothing is held for a job that %s', (_, pods, settings) => {
  expect(sceneOf([...rack('a', 2), ...pods], { maxShare: 100, ...settings }).fits(gpuPod('late', 1))).toEqual([
    'a1',
    'a2',
  ]);
});

test('the job behind one that can never fit gets the hold', () => {
  const scene = sceneOf([...rack('a', 1), running('first', 'a1', HOUR), gpuPod('huge', 9, waited(2 * HOUR)), big]);
  expect(startOf(scene, 'big').start.heldNodes).toEqual(['a1']);
});

test('nobody is evicted over a hold', () => {
  const low = gpuPod('low', 8, { nodeName: 'a2', priority: -1, owner: 'low' });
  const scene = sceneOf([
    ...rack('a', 2),
    running('first', 'a1', HOUR),
    low,
    gpuPod('big', 8, waited(HOUR, { preemptionPolicy: 'Never' })),
  ]);
  expect(scene.explain(gpuPod('late', 1)).preemption).toMatchObject({
    helps: false,
    reason: expect.stringContaining('held for'),
  });
  const pair = sceneOf([
    ...rack('a', 2),
    running('first', 'a1', HOUR),
    low,
    gpuPod('big', 8, waited(HOUR, { preemptionPolicy: 'Never' })),
    ...group('g', 2, {}, 1),
  ]);
  expect(pair.simulate([]).evicted).toEqual([]);
});
