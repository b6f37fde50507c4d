// By default a plan makes no workload easier to lose.
import { describe, expect, it } from 'vitest';
import { rebalance } from '../../../../src/analysis/rebalance/rebalance.ts';
import { savings } from '../../../../src/analysis/savings/savings.ts';
import { drawRebalance } from '../../../../src/cli/output/rebalance-view.ts';
import { Screen } from '../../../../src/cli/output/terminal.ts';
import { PODS } from '../../../../src/cluster/model/kinds.ts';
import { redact } from '../../../../src/cluster/snapshot/redact.ts';
import {
  HOST,
  ZONE,
  controller,
  node,
  nodeTerm,
  object,
  onNodes,
  pod,
  podTerm,
  policy,
  preferred,
  replica,
  spread,
  times,
  workload,
} from '../../../support/objects.ts';
import { running } from '../../../support/running.ts';
import { Scene, WAIVED, ago } from '../../../support/scene.ts';

const plan = (objects, options = {}, rules = policy()) => rebalance(new Scene(objects.flat(2), rules).opened, options);
const free = (objects, options = {}, rules = policy()) => plan(objects, { freeNodes: true, ...options }, rules);
const freed = (...args) =>
  free(...args)
    .freedNodes.map(({ name }) => name)
    .toSorted();
const web = (places, rest = {}) => [...places].map((on, index) => replica(`web-${index}`, on, rest));
const anchor = (on) => pod(`fixed-${on}`, { nodeName: on });
const nodes = (names, labels = {}) => [...names].map((name) => node(name, { labels }));
const zoned = (names) => [...names].map((name) => node(name, { labels: { [ZONE]: name } }));
const whyKept = ({ keptNodes }, name) => keptNodes.find((each) => each.name === name).reason;
const prefers = (key, value) => ({
  affinity: {
    nodeAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: nodeTerm(key, 'In', value) }],
    },
  },
});
const textOf = (report) => {
  const screen = new Screen(false);
  drawRebalance(screen, report, 10);
  return screen.toString();
};

describe('spread', () => {
  it('keeps every zone, and says what the waiver would save', () => {
    const objects = [zoned('abc'), web('abc')];
    const report = free(objects);
    expect([report.moves, whyKept(report, 'a')]).toEqual([[], expect.stringContaining('fewer zones; --less-spread')]);
    expect(report.withWaivers).toEqual([
      { waivers: ['downtime'], nodes: 0, cost: 0, moves: 0 },
      { waivers: ['lessSpread'], nodes: 2, cost: 12, moves: 2 },
      { waivers: ['toSpot'], nodes: 0, cost: 0, moves: 0 },
    ]);
    expect(free(objects, { lessSpread: true }).moves).toMatchObject([
      { waivers: ['lessSpread'] },
      { waivers: ['lessSpread'] },
    ]);
  });

  it('puts at most half of a workload on a node, unless it had as many on one before', () => {
    expect(freed([nodes('abcd'), web('abcd')])).toHaveLength(2);
    expect(freed([nodes('ab'), anchor('b'), web('aaa')])).toEqual(['a']);
  });

  it('does not count a zone that only an unready pod holds', () => {
    const unready = {
      metadata: { creationTimestamp: ago(900) },
      status: { conditions: [{ type: 'Ready', status: 'False' }] },
    };
    const objects = (rest) => [
      [...zoned('ab'), node('c', { labels: { [ZONE]: 'b' }, cpu: '100m' })],
      anchor('a'),
      web('ab', { metadata: { creationTimestamp: ago(60) } }),
      replica('web-9', 'c', { annotations: { 'karpenter.sh/do-not-disrupt': 'true' }, ...rest }),
    ];
    expect([freed(objects({})), freed(objects(unready))]).toEqual([['b'], []]);
  });
});

describe('spot', () => {
  const cluster = (labels, rest = {}) => [
    nodes('ab', { kind: 'fixed' }),
    nodes('st', labels),
    anchor('s'),
    anchor('t'),
    web('ab', rest),
  ];

  it.each([
    { 'karpenter.sh/capacity-type': 'spot' },
    { 'eks.amazonaws.com/capacityType': 'SPOT' },
    { 'cloud.google.com/gke-spot': 'true' },
    { 'cloud.google.com/gke-preemptible': 'true' },
    { 'kubernetes.azure.com/scalesetpriority': 'spot' },
    { 'machine.openshift.io/interruptible-instance': '' },
  ])('takes no more pods on %j', (labels) => {
    expect([freed(cluster(labels)), freed(cluster(labels), { toSpot: true })]).toEqual([[], ['a', 'b']]);
  });

  it('is not told by a label that denies it', () =>
    expect(freed(cluster({ 'cloud.google.com/gke-spot': 'false' }))).toEqual(['a', 'b']));

  it("leaves the choice to the pod's own preference, or to a split over that label", () => {
    const split = (label, shares) => policy({ scores: { CapacitySplit: { label, shares } } });
    expect([
      freed(cluster({ kind: 'spot' }, prefers('kind', 'spot'))).length,
      freed(cluster({ kind: 'spot' }), {}, split('kind', { spot: 1, fixed: 1 })).length,
      freed(cluster({ kind: 'spot' }), {}, split('other', { any: 1 })).length,
    ]).toEqual([2, 1, 0]);
  });

  it('names the waivers that only save together', () => {
    const { withWaivers } = free([nodes('a'), nodes('s', { kind: 'spot' }), anchor('s'), web('a')]);
    expect(withWaivers.map(({ waivers, nodes: more }) => [waivers.length, more])).toEqual([
      [1, 0],
      [1, 0],
      [1, 0],
      [3, 1],
    ]);
  });
});

describe.each([
  ['kubernetes.io/arch', 'amd64', 'arm64'],
  ['kubernetes.io/os', 'linux', 'windows'],
])('%s', (key, own, other) => {
  const old = node('a', { labels: { [key]: own }, taints: [{ key: 'retired', effect: 'NoSchedule' }] });
  const moves = (pods) => plan([old, nodes('b', { [key]: other }), pods], WAIVED).moves.length;

  it('stays as it is under every waiver, unless a ready pod or the affinity shows that another works', () => {
    const crashing = {
      metadata: { creationTimestamp: ago(900) },
      status: { conditions: [{ type: 'Ready', status: 'False' }] },
    };
    expect([
      moves(web('a')),
      moves([...web('a', { metadata: { creationTimestamp: ago(60) } }), replica('web-9', 'b', crashing)]),
      moves(web('ab')),
      moves(web('a', { affinity: onNodes(nodeTerm(key, 'In', own, other)) })),
    ]).toEqual([0, 0, 1, 1]);
  });
});

it.each([
  [{ schedulingGroup: { podGroupName: 'g' } }, 0],
  [{ workloadRef: { name: 'w', podGroup: 'g' } }, 0],
  [{ labels: { 'kueue.x-k8s.io/pod-group-name': 'g' } }, 0],
  [{ annotations: { 'gang.scheduling.koordinator.sh/name': 'g' } }, 0],
  [{ labels: { 'scheduling.x-k8s.io/pod-group': 'g' } }, 0],
  [{ annotations: { 'scheduling.k8s.io/group-name': 'g' } }, 0],
  ...['2', '1'].map((size) => [
    {
      labels: { 'leaderworkerset.sigs.k8s.io/group-key': 'g' },
      annotations: { 'leaderworkerset.sigs.k8s.io/size': size },
    },
    Number(size === '1'),
  ]),
])('a member of the group %j makes %i moves, also in a snapshot', (rest, count) => {
  for (const pods of [web('ab', rest), web('ab', rest).map((each) => redact(PODS, each, []))])
    expect(free([nodes('ab'), pods], WAIVED).moves).toHaveLength(count);
});

describe('no saving', () => {
  it('is made of the room that a pending pod will get', () => {
    const waiting = (cpu) => [...nodes('ab'), pod('fixed', { nodeName: 'a', cpu: '3' }), pod('report', { cpu })];
    const figures = (cpu) => {
      const { rebalanced, replaced, bound } = savings(new Scene(waiting(cpu)).opened);
      return [rebalanced.nodes, replaced.nodes, bound.nodes];
    };
    expect([figures('3'), figures('9')]).toEqual([
      [2, 2, 2],
      [1, 1, 1],
    ]);
    expect(whyKept(free(waiting('3')), 'b')).toBe('the pending pod default/report will get room on it');
  });

  it('is made of an empty node that has just joined, which takes no pod either', () => {
    const joined = (seconds) =>
      free([node('a'), node('new', { cpu: '2', metadata: { creationTimestamp: ago(seconds) } }), web('a')], WAIVED);
    expect([joined(899), joined(900)]).toMatchObject([
      {
        moves: [],
        emptyNodes: [],
        keptNodes: expect.arrayContaining([expect.objectContaining({ code: 'justJoined' })]),
      },
      { emptyNodes: [{ name: 'new' }] },
    ]);
  });

  it.each([
    ['karpenter.sh/do-not-disrupt', 'true', 0],
    ['cluster-autoscaler.kubernetes.io/safe-to-evict', 'false', 1],
  ])("beside a DaemonSet's pod with %s=%s: %i nodes go", (key, value, count) => {
    const agent = pod('agent', {
      nodeName: 'a',
      annotations: { [key]: value },
      metadata: controller('DaemonSet', 'agent'),
    });
    expect(free([nodes('ab'), anchor('b'), agent]).emptyNodes).toHaveLength(count);
  });
});

it('a plan opens with its cost, and its text never leaves out a move that needs a waiver', () => {
  const pairs = times(60, (at) => [
    replica(`app${at}-0`, 'a', { cpu: '20m' }),
    replica(`app${at}-1`, 'c', { cpu: '1m' }),
  ]);
  const text = textOf(
    free([nodes('abc'), anchor('b'), anchor('c'), pairs, replica('ingress-0', 'a', { cpu: '1m' })], { downtime: true }),
  );
  expect(text.split('\n')[1]).toBe('It restarts 61 pods: 1 move with downtime (--downtime).');
  expect(text).toMatch(/Moves that need a waiver \(1\)\n +default\/ingress-0 .*with downtime/);
  expect(text).toContain('and 10 more');
});

it('a plan that frees nodes shows what is pending without the largest zone and at the peak, before and after', () => {
  const inZones = ['a1', 'a2', 'b1', 'b2'].map((name) => node(name, { labels: { [ZONE]: name[0] } }));
  const autoscaler = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 7 },
  });
  const lost = ['not-ready', 'unreachable'].map((key) => ({
    key: `node.kubernetes.io/${key}`,
    operator: 'Exists',
    tolerationSeconds: 300,
    effect: 'NoExecute',
  }));
  const pods = running(workload('Deployment', 'web', 4, { cpu: '2', tolerations: lost }), ['a1', 'a2', 'b1', 'b2']);
  const report = free([inZones, autoscaler, pods]);
  expect([report.freedNodes.length, report.pendingIf]).toMatchObject([
    2,
    {
      zoneLost: { before: { pending: 0 }, after: { pending: 2, workloads: ['Deployment default/web'] } },
      peak: { before: { pending: 0 }, after: { pending: 3 } },
    },
  ]);
  expect(textOf(report)).toMatch(/the largest zone is lost +0 without \w +2 without \w.*\n +at --peak +0 +3 /);
});

it("--soft comes to rest where one pod's affinity pulls against another's spread", () => {
  const labelSelector = { matchLabels: { team: 'shop' } };
  const rules = {
    web: { affinity: { podAffinity: preferred(100, podTerm('cache')) } },
    cache: { topologySpreadConstraints: [spread('', HOST, 'ScheduleAnyway', { labelSelector })] },
  };
  for (const start of ['abab', 'aabb', 'aaaa', 'abbc']) {
    const layout = new Map(['web-0', 'web-1', 'cache-0', 'cache-1'].map((name, at) => [name, start[at]]));
    const run = () => {
      const pods = Array.from(layout, ([name, on]) => {
        const [app] = name.split('-');
        return replica(name, on, { labels: { app, team: 'shop' }, ...rules[app] });
      });
      const { moves } = plan([nodes('abc'), pods], { soft: true });
      for (const { name, to } of moves) layout.set(name, to);
      return moves.length;
    };
    expect([run() <= 4, run()], start).toEqual([true, 0]);
  }
});

it('a drain fails if it loses a pod for good', () => {
  const drained = (rest) =>
    new Scene([...nodes('ab'), pod('notebook', { nodeName: 'a', ...rest })]).simulate([], { drain: ['a'] });
  expect([drained({}).result, drained({ owner: 'notebook' }).result]).toEqual(['failed', 'ok']);
});
