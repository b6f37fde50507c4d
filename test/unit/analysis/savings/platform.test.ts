// Savings on a platform with a mesh, autoscalers and spot nodes.
import { describe, expect, test } from 'vitest';
import { rebalance } from '../../../../src/analysis/rebalance/rebalance.ts';
import { savings } from '../../../../src/analysis/savings/savings.ts';
import { savingsSteps } from '../../../../src/analysis/savings/steps.ts';
import { describeFootprint } from '../../../../src/analysis/savings/text.ts';
import { Dice } from '../../../support/dice.ts';
import { ZONE, node, object, pod, policy, times, workload } from '../../../support/objects.ts';
import { running } from '../../../support/running.ts';
import { Scene, ago } from '../../../support/scene.ts';

const SPOT = { 'karpenter.sh/capacity-type': 'spot' };
const nodes = (names, labels) => [...names].map((name) => node(name, { labels }));
const web = (places, template, edit, name = 'web') =>
  running(workload('Deployment', name, places.length, template), [...places], edit);
const plan = (objects, options, rules) => rebalance(new Scene(objects, rules).opened, { freeNodes: true, ...options });
const freed = (...given) => plan(...given).freedNodes.map(({ name }) => name);
const withVolume = (source) => (each) => ({
  ...each,
  spec: { ...each.spec, volumes: [...(each.spec.volumes ?? []), { name: 'proxy', ...source }] },
});
const startedAgo = (seconds) => (each) => ({ ...each, status: { startTime: ago(seconds) } });
const CACHE = { volumes: [{ name: 'cache', emptyDir: {} }] };

test.each([
  ["a webhook's emptyDir", {}, withVolume({ emptyDir: {} }), 1],
  ["a webhook's hostPath", {}, withVolume({ hostPath: { path: '/run/agent' } }), 1],
  ["the template's own beside it", CACHE, withVolume({ emptyDir: {} }), 0],
  [
    "the same with descheduler's annotation",
    CACHE,
    (each) => ({
      ...each,
      metadata: { ...each.metadata, annotations: { 'descheduler.alpha.kubernetes.io/evict': '' } },
    }),
    1,
  ],
  ...[
    [3600, 1],
    [60, 0],
  ].map(([seconds, count]) => [
    `a do-not-disrupt of 30m, after ${seconds} s`,
    {},
    (each) =>
      startedAgo(seconds)({
        ...each,
        metadata: { ...each.metadata, annotations: { 'karpenter.sh/do-not-disrupt': '30m' } },
      }),
    count,
  ]),
])('with %s', (_, template, edit, count) => {
  expect(freed([...nodes('abc'), ...web('abc', template, edit)])).toHaveLength(count);
});

test("the nodes of Karpenter's static pool are never offered", () => {
  const pool = object('karpenter.sh/v1', 'NodePool', 'fixed', { spec: { replicas: 3 } });
  const { emptyNodes, keptNodes } = plan([...nodes('abc', { 'karpenter.sh/nodepool': 'fixed' }), pool]);
  expect([emptyNodes, keptNodes.map(({ code }) => code)]).toEqual([[], times(3, () => 'staticPool')]);
});

test('the first price that selects a node counts, and an unpriced spot node is cheaper', () => {
  const costOf = (prices) =>
    savings(new Scene([node('a'), node('s', { labels: SPOT })], { ...policy(), prices }).opened).now.cost;
  const [ofSpot, ofAll] = [
    { selector: { matchLabels: SPOT }, price: 0.25 },
    { selector: {}, price: 1 },
  ];
  expect([costOf([ofSpot, ofAll]), costOf([ofAll, ofSpot]), costOf([])]).toEqual([1.25, 2, 8.1]);
});

test('the nodes that save the most for each move come first', () => {
  const objects = [
    node('big', { cpu: '8' }),
    node('small'),
    ...nodes('cd'),
    ...['c', 'd'].map((on) => pod(`fixed-${on}`, { nodeName: on })),
  ];
  const services = [
    web(['big', 'c', 'd']),
    ...times(5, (index) => web(['small', 'c', 'd'], {}, undefined, `s${index}`)),
  ].flat();
  expect(plan([...objects, ...services]).moves[0].from).toBe('big');
});

describe('rightsized', () => {
  const recommending = (cpu) =>
    object('autoscaling.k8s.io/v1', 'VerticalPodAutoscaler', 'web', {
      spec: { targetRef: { kind: 'Deployment', name: 'web' }, updatePolicy: { updateMode: 'Off' } },
      status: { recommendation: { containerRecommendations: [{ containerName: 'main', target: { cpu } }] } },
    });
  const withProxy = (each) => ({
    ...each,
    spec: {
      ...each.spec,
      containers: [
        ...each.spec.containers,
        { name: 'proxy', image: 'proxy', resources: { requests: { cpu: '500m' } } },
      ],
    },
  });
  const report = (cpu) =>
    savings(new Scene([...nodes('abcd'), ...web('abcd', { cpu: '3' }, withProxy), recommending(cpu)]).opened);

  test('turns recommendations into nodes, with the sidecars as they are', () => {
    expect(report('500m').rightsized).toMatchObject({
      nodes: 2,
      workloads: [{ name: 'web', pods: 4, requested: { cpu: 14_000 }, recommended: { cpu: 4000 }, cost: 10 }],
    });
    expect(savingsSteps(report('500m'))[0]).toMatchObject({
      saves: { nodes: 2 },
      step: expect.stringContaining('recommend'),
    });
  });

  test('counts the pods that would fit no node', () =>
    expect(report('9').rightsized).toMatchObject({ nodes: 4, unplaced: 4 }));
});

test('each namespace costs its share of its nodes', () => {
  const pods = ['shop', 'shop', 'mail'].map((namespace, index) =>
    pod(`p${index}`, { namespace, nodeName: 'a', cpu: '1', memory: '0' }),
  );
  expect(savings(new Scene([node('a'), ...pods]).opened).namespaces).toEqual([
    { name: 'shop', cost: 2 },
    { name: 'mail', cost: 1 },
  ]);
});

test('a step that saves cost on more nodes shows no negative count', () =>
  expect(describeFootprint({ nodes: -2, cost: 3 }, { hasPrices: false })).toBe('size 3.00, with 2 more nodes'));

describe('without berth', () => {
  const OPTIONS = { withoutBerth: true, cordon: true };
  const fixed = (on, cpu = '100m') => pod(`fixed-${on}`, { nodeName: on, cpu });

  test('a node is freed only with --cordon', () => {
    const objects = [...nodes('abc'), ...web('abc'), fixed('b'), fixed('c')];
    expect([freed(objects, { withoutBerth: true }), freed(objects, OPTIONS)]).toEqual([[], ['a']]);
  });

  test('no pod is evicted that kube-scheduler would put on spot, and the report says what berth would add', () => {
    const objects = [
      ...nodes('abc'),
      node('s', { labels: SPOT }),
      ...web('abc'),
      fixed('b', '2'),
      fixed('c', '2'),
      fixed('s'),
    ];
    expect(plan(objects, OPTIONS).keptNodes).toContainEqual({
      name: 'a',
      code: 'podStays',
      reason: expect.stringContaining('spot'),
    });
    expect(savings(new Scene(objects, 'apiVersion: berth/v1\nkind: Policy').opened)).toMatchObject({
      withoutBerth: { nodes: 4 },
      rebalanced: { nodes: 3 },
    });
  });

  test.for(times(8, (seed) => seed))('a few spot nodes do not keep the other nodes in use: seed %i', (seed) => {
    const dice = new Dice(seed);
    const names = times(15, (index) => `n${index}`);
    const placesOf = (count) => times(count, (index) => names[3 * dice.pick(0, 1, 2, 3, 4) + (index % 3)]);
    const objects = [
      ...names.map((name, index) =>
        node(name, { cpu: '8', labels: { [ZONE]: `z${index % 3}`, ...(index < 3 && SPOT) } }),
      ),
      ...times(14, (index) =>
        web(placesOf(dice.pick(3, 4, 6)), { cpu: `${dice.pick(350, 600, 1100)}m` }, undefined, `app${index}`),
      ).flat(),
    ];
    const { freedNodes, emptyNodes } = plan(objects, OPTIONS);
    expect(freedNodes.length + emptyNodes.length).toBeGreaterThanOrEqual(7);
  });

  test('where kube-scheduler scores only a sample, the best of any sample must do', () => {
    const cluster = (count) => [
      ...times(count, (index) => [
        node(`n${index}`, { labels: index === 1 ? SPOT : {} }),
        fixed(`n${index}`, `${100 + 100 * Math.min(index, 5)}m`),
      ]).flat(),
      node('a'),
      ...web(['a', 'n8', 'n9']),
    ];
    expect([freed(cluster(90), OPTIONS), freed(cluster(120), OPTIONS)]).toEqual([['a'], []]);
  });
});
