import { describe, expect, test } from 'vitest';
import { HOST, ZONE, budget, node, pod, podTerm, policy, required, spread } from '../../../support/objects.ts';
import { Scene, ago } from '../../../support/scene.ts';

const taints = [{ key: 'team', value: 'db', effect: 'NoSchedule' }];
const web = { labels: { app: 'web' } };
const on = (nodeName: string, name: string, options = {}) => pod(name, { nodeName, ...options });

test('it lists every failing rule with its specifics, and counts the first in the summary', () => {
  const scene = new Scene([node('a'), node('b'), node('c', { taints, cpu: '2' }), on('b', 'other', { cpu: '2500m' })]);
  const { summary, nodes } = scene.explain(pod('p', { cpu: '3' }));
  expect(summary).toBe('1/3 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s).');
  expect(nodes.map(({ name, failures }) => [name, failures.map(({ detail }) => detail)])).toEqual([
    ['a', []],
    ['b', ['needs 3, 1500m of 4 free']],
    ['c', ['does not tolerate team=db:NoSchedule', 'needs 3, 2 of 2 free']],
  ]);
});

test('a placed pod is judged as if it were not there, and stays there', () => {
  const placed = on('a', 'p', { cpu: '4' });
  const scene = new Scene([node('a'), node('b'), placed]);
  expect(scene.fits(placed)).toEqual(['a', 'b']);
  expect(scene.fits(pod('q'))).toEqual(['b']);
});

test.each([
  [{ schedulingGates: [{ name: 'quota' }] }, { kind: 'gates', blocks: true, text: expect.stringContaining('quota') }],
  [{ schedulerName: 'volcano' }, { kind: 'scheduler', blocks: false, text: expect.stringContaining('volcano') }],
  [{ nodeName: 'a' }, { kind: 'nodeName', blocks: false, text: expect.stringContaining('bypasses the scheduler') }],
  [{ nodeName: 'gone' }, { kind: 'nodeName', blocks: true, text: expect.stringContaining('no such node') }],
  [
    { resourceClaims: [{ name: 'gpu' }] },
    { kind: 'unjudged', blocks: false, text: expect.stringContaining('device claims without ResourceSlice objects') },
  ],
])('it notes %j', (options, note) => expect(new Scene([node('a')]).explain(pod('p', options)).notes).toEqual([note]));

describe('fixes', () => {
  test('count a nominated pod once, also when it is assumed on its node', () => {
    const scene = new Scene([node('a'), pod('nominee', { cpu: '1', status: { nominatedNodeName: 'a' } })]);
    const { stores, placements } = scene.snapshot.cluster;
    placements.place(stores.Pod.get('default/nominee'), 'a', 0, true);
    expect(scene.explain(pod('p', { cpu: '4' })).fixes).toMatchObject([
      { description: 'request at most 3 cpu' },
      { description: 'add a node like a' },
    ]);
  });

  test.each([
    ['a taint', [node('a', { taints }), node('b', { taints })], {}, [['tolerate the taint team=db:NoSchedule', 2]]],
    [
      'the largest request that fits',
      [node('a'), node('b'), node('c', { cpu: '1' }), on('a', 'x', { cpu: '2500m' }), on('b', 'y', { cpu: '2500m' })],
      { cpu: '3' },
      [
        ['request at most 1500m cpu', 2],
        ['add a node like a', 1],
      ],
    ],
    [
      'beside a nominated pod',
      [node('a'), pod('nominee', { cpu: '1', status: { nominatedNodeName: 'a' } })],
      { cpu: '4' },
      [
        ['request at most 3 cpu', 1],
        ['add a node like a', 1],
      ],
    ],
    ['less the overhead', [node('a')], { cpu: '4', overhead: { cpu: '250m' } }, [['request at most 3750m cpu', 1]]],
    [
      'a cordon and its taint',
      [node('a', { unschedulable: true, taints: [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }] })],
      {},
      [['uncordon a', 1]],
    ],
    [
      'a selector',
      [node('a')],
      { nodeSelector: { disk: 'ssd' } },
      [
        ['remove disk from nodeSelector', 1],
        ['label a disk=ssd', 1],
      ],
    ],
    [
      'two changes at once',
      [node('a', { taints })],
      { cpu: '5' },
      [['tolerate the taint team=db:NoSchedule, and request at most 4 cpu', 1]],
    ],
    [
      'no larger change beside a smaller',
      [node('a', { taints }), node('b', { taints, cpu: '1' })],
      { cpu: '2' },
      [['tolerate the taint team=db:NoSchedule', 1]],
    ],
    [
      'only the spread that is in the way',
      [node('a')],
      { topologySpreadConstraints: [HOST, ZONE].map((key) => spread('web', key, 'DoNotSchedule')) },
      [[`set ScheduleAnyway on the spread over ${ZONE}`, 1]],
    ],
    [
      'none that a hidden cause would defeat',
      [node('a'), on('a', 'x', { ...web, affinity: { podAntiAffinity: required(podTerm('web')) } })],
      { ...web, affinity: { podAntiAffinity: required(podTerm('web')) } },
      [['add a node like a', 1]],
    ],
  ])('%s', (_title, objects, options, expected) => {
    expect(
      new Scene(objects).explain(pod('p', options)).fixes.map(({ description, nodeCount }) => [description, nodeCount]),
    ).toEqual(expected);
  });
});

describe('preemption', () => {
  const low = (nodeName: string, name: string, priority: number, cpu = '4', rest = {}) =>
    on(nodeName, name, { priority, cpu, labels: { app: name }, status: { startTime: ago(600) }, ...rest });
  const outlook = (objects, options = {}, rules = policy()) =>
    new Scene([node('a'), node('b'), ...objects], rules).explain(pod('p', { cpu: '3', priority: 100, ...options }))
      .preemption;
  const evicts = (nodeName: string, ...names: string[]) => ({
    helps: true,
    node: nodeName,
    victims: names.map((name) => ({ name })),
  });
  const both = [low('a', 'x', 1), low('b', 'y', 2)];

  test.each([
    ['the lowest priority', both, evicts('a', 'x')],
    ['no budget broken, before that', [...both, budget('x', { disruptionsAllowed: 0 })], evicts('b', 'y')],
    ['the fewest victims', [low('a', 'x', 1, '2'), low('a', 'z', 1, '2'), low('b', 'y', 1)], evicts('b', 'y')],
    [
      'the latest start',
      [low('a', 'x', 1), low('b', 'y', 1, '4', { status: { startTime: ago(5) } })],
      evicts('b', 'y'),
    ],
    ['sparing what can stay', [low('a', 'x', 1, '3'), low('a', 'z', 0, '1'), low('b', 'y', 100)], evicts('a', 'x')],
    ['never an equal', [low('a', 'x', 100), low('b', 'y', 100)], { helps: false }],
  ])('it takes %s', (_title, objects, expected) => expect(outlook(objects)).toMatchObject(expected));

  test('preemptionPolicy: Never', () => {
    expect(outlook(both, { preemptionPolicy: 'Never' })).toEqual({
      helps: false,
      reason: expect.stringContaining('Never'),
    });
  });

  const protect = { protect: { matchLabels: { app: 'x' } } };
  const lagging = (currentHealthy: number) =>
    ['x', 'y'].map((app) => budget(app, { disruptionsAllowed: 1, currentHealthy }));
  test.each([
    ['protect', both, {}, policy({ preemption: protect }), evicts('b', 'y')],
    ['settings at the top', both, {}, { ...policy(), preemption: protect }, evicts('b', 'y')],
    [
      'a profile over them',
      both,
      {},
      { ...policy({ preemption: { minRuntime: '1m' } }), preemption: { ...protect, minRuntime: '1h' } },
      evicts('b', 'y'),
    ],
    [
      'minRuntime',
      both,
      {},
      policy({ preemption: { minRuntime: '11m' } }),
      { helps: false, reason: expect.stringContaining('has run for 10m of 11m') },
    ],
    [
      'a critical pod is exempt',
      both,
      { priorityClassName: 'system-node-critical' },
      policy({ preemption: protect }),
      evicts('a', 'x'),
    ],
    ['the off switch', both, {}, { ...policy({ preemption: protect }), audit: true }, evicts('a', 'x')],
    [
      'a budget with room',
      [...both, ...lagging(1)],
      {},
      policy({ preemption: { respectDisruptionBudgets: true } }),
      evicts('a', 'x'),
    ],
    [
      'a budget that still counts an evicted pod',
      [...both, ...lagging(2)],
      {},
      policy({ preemption: { respectDisruptionBudgets: true } }),
      { helps: false },
    ],
    [
      "the policy's own filters",
      both,
      {},
      policy({ filters: { Expression: { expression: "node.name == 'b'" } } }),
      evicts('b', 'y'),
    ],
  ])('with %s', (_title, objects, options, rules, expected) =>
    expect(outlook(objects, options, rules)).toMatchObject(expected),
  );
});
