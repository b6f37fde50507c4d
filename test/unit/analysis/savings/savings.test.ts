import { describe, expect, it } from 'vitest';
import { rebalance } from '../../../../src/analysis/rebalance/rebalance.ts';
import { savings } from '../../../../src/analysis/savings/savings.ts';
import { requirePolicy } from '../../../../src/scheduling/policy/parse.ts';
import { budget, node, pod, podTerm, policy, replica, required, times } from '../../../support/objects.ts';
import { pooled, withPools } from '../../../support/pools.ts';
import { Scene, WAIVED } from '../../../support/scene.ts';
import { SmallCluster } from '../../../support/small-cluster.ts';

const GIB = 2 ** 30;
const saved = (objects, rules = policy(), options = {}) =>
  savings(new Scene(objects, rules).opened, { ...WAIVED, ...options });
const thin = [
  ...times(4, (index) => pooled(`work-${index}`)),
  ...times(4, (index) => replica(`app${index}-0`, `work-${index}`, { cpu: '2' })),
];

it('gives nodes and cost now, after moves, placed anew, and at best', () => {
  expect(saved(thin, withPools({ work: { price: 0.5 } }))).toMatchObject({
    hasPrices: true,
    triedPacking: true,
    now: { nodes: 4, cost: 2 },
    rebalanced: { nodes: 2, cost: 1, moves: 2 },
    replaced: { nodes: 2, cost: 1, unplaced: 0 },
    bound: { nodes: 2, cost: 1 },
    blockers: [],
  });
});

it("keeps a pool's minimum in every figure", () => {
  const { rebalanced, replaced, bound } = saved(thin, withPools({ work: { price: 1, min: 3 } }));
  expect([rebalanced.nodes, replaced.nodes, bound.nodes]).toEqual([3, 3, 3]);
});

it('sets a second policy beside the first', () => {
  const scored = (strategy) => policy({ scores: { NodeResourcesFit: { strategy, weight: 20 } } });
  const compare = requirePolicy(JSON.stringify(scored('LeastAllocated')), 'spread.yaml').policy;
  expect(saved(thin, scored('MostAllocated'), { compare })).toMatchObject({
    triedPacking: false,
    replaced: { nodes: 2 },
    compared: { policy: 'spread.yaml', replaced: { nodes: 4 } },
  });
});

it('counts cpu with no memory beside it, and GPUs with no cpu, as stranded', () => {
  const gpu = 'nvidia.com/gpu';
  const { pools } = saved(
    [
      pooled('mem-0'),
      replica('cache-0', 'mem-0', { cpu: '1', memory: '16Gi' }),
      pooled('gpu-0', { capacity: { [gpu]: '4' } }),
      replica('train-0', 'gpu-0', { requests: { cpu: '4', memory: '4Gi', [gpu]: '1' } }),
    ],
    withPools({ mem: {}, gpu: {} }),
  );
  expect(pools).toMatchObject([
    { name: 'mem', free: { cpu: 3000, memory: 0 }, stranded: { cpu: 3000, memory: 0 } },
    { name: 'gpu', free: { [gpu]: 3 }, stranded: { [gpu]: 3, memory: 12 * GIB }, largestFree: { cpu: 0 } },
  ]);
});

describe('what keeps a node, and what is proved to release it', () => {
  const base = [pooled('work-0'), pooled('work-1'), pod('fixed', { nodeName: 'work-0', cpu: '3' })];
  const holder = node('work-0', {
    labels: { pool: 'work' },
    annotations: { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' },
  });
  const web = (rest) => replica('web-0', 'work-1', rest);
  const priced = (rest = {}, rules = policy()) => withPools({ work: { price: 2, ...rest } }, rules);
  const fullBudget = budget('web', { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1 });
  it.each([
    ['an emptyDir', [web({ volumes: [{ name: 'v', emptyDir: {} }] })], priced(), 'safe-to-evict=true'],
    ['an annotation', [web({ annotations: { 'karpenter.sh/do-not-disrupt': 'true' } })], priced(), 'remove the annot'],
    ['a bare pod', [web({ owner: undefined })], priced(), 'for Pod default/web-0, run it from a Deployment'],
    ['a budget', [web(), fullBudget], priced(), 'allow one disruption'],
    ['a selector', [web({ nodeSelector: { 'kubernetes.io/hostname': 'work-1' } })], priced(), 'from nodeSelector'],
    [
      'anti-affinity',
      [
        web({ affinity: { podAntiAffinity: required(podTerm('db')) } }),
        replica('db-0', 'work-0', { owner: undefined }),
      ],
      priced(),
      'anti-affinity',
    ],
    [
      'protection',
      [web()],
      priced({}, { ...policy(), preemption: { protect: { matchLabels: { app: 'web' } } } }),
      'preemption.protect',
    ],
    ["a pool's minimum", [web()], priced({ min: 2 }), 'lower the min of the pool work'],
  ])('%s', (_, objects, rules, description) => {
    const { rebalanced, blockers } = saved([holder, ...base.slice(1), ...objects], rules);
    expect(rebalanced.nodes).toBe(2);
    expect(blockers.find(({ nodes }) => nodes.includes('work-1'))?.release).toMatchObject({
      nodes: ['work-1'],
      description: expect.stringContaining(description),
      frees: { nodes: 1, cost: 2 },
    });
  });

  const roomySpot = [
    node('spot', { cpu: '64', memory: '256Gi', labels: { lifecycle: 'spot' } }),
    pod('on-spot', { nodeName: 'spot' }),
  ];
  it.each([
    ['any other workload', {}, true],
    ["berth's own", { labels: { 'helm.sh/chart': 'berth-0.3.0' } }, false],
    ['what berth runs on', { namespace: 'kube-system' }, false],
  ])('advice on schedulerName for %s', (_, rest, isOffered) => {
    const { opened } = new Scene([holder, ...base.slice(1), web(rest), ...roomySpot], priced());
    const { blockers } = savings({ ...opened, schedulerNames: ['berth'] }, { downtime: true });
    expect(
      JSON.stringify(blockers.find(({ nodes }) => nodes.includes('work-1'))).includes('schedulerName: berth'),
    ).toBe(isOffered);
  });

  it('blames nothing where the room is needed anyway', () => {
    const pinned = { cpu: '3', volumes: [{ name: 'v', emptyDir: {} }] };
    expect(saved([...base, web(pinned)], priced()).blockers).toEqual([]);
  });
});

it('never beats its bound, and agrees with rebalance, on seeded clusters', () => {
  let reached = 0;
  for (let seed = 0; seed < 60; seed++) {
    const small = new SmallCluster(seed, { hasHazards: true, size: 1 + (seed % 3) });
    const { opened } = new Scene(small.objects(small.start), small.policy);
    const { now, rebalanced, replaced, bound } = savings(opened);
    const { freedNodes, emptyNodes } = rebalance(opened, { freeNodes: true, allNamespaces: true });
    expect(rebalanced.nodes, `seed ${seed}`).toBe(now.nodes - freedNodes.length - emptyNodes.length);
    for (const key of ['nodes', 'cost'])
      expect(bound[key], `seed ${seed}`).toBeLessThanOrEqual(Math.min(rebalanced[key], replaced[key]));
    reached += Number(bound.nodes === rebalanced.nodes);
  }
  expect(reached).toBeGreaterThan(5);
});
