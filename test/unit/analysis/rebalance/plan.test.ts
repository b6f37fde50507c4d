import { describe, expect, it } from 'vitest';
import { check } from '../../../../src/analysis/check/check.ts';
import { rebalance } from '../../../../src/analysis/rebalance/rebalance.ts';
import {
  HOST,
  ZONE,
  budget,
  controller,
  node,
  nodeTerm,
  object,
  pod,
  podTerm,
  policy,
  priorityClass,
  replica,
  required,
  spread,
  times,
  workload,
} from '../../../support/objects.ts';
import { Scene, ago, WAIVED } from '../../../support/scene.ts';
import { boundClaim } from '../../../support/storage-objects.ts';

const TAINTED = node('old', { taints: [{ key: 'retired', effect: 'NoSchedule' }] });
const zoned = (...names) => names.map((name) => node(name, { labels: { [ZONE]: name[0] } }));
const plan = (objects, options = {}, rules = policy(), changes = {}) =>
  rebalance({ ...new Scene(objects, rules).opened, ...changes }, { ...WAIVED, ...options });
const brief = ({ moves }) => moves.map(({ name, from, to }) => `${name} ${from}>${to}`);

describe('what never moves', () => {
  const ownedBy = (kind) => ({ metadata: controller(kind, 'web') });
  it.each([
    [{ owner: undefined }, 'it has no controller'],
    [ownedBy('DaemonSet'), 'it belongs to a DaemonSet'],
    [ownedBy('Job'), 'it belongs to a Job'],
    [ownedBy('Workflow'), 'cannot tell whether its Workflow'],
    [{ volumes: [{ name: 'v', emptyDir: {} }] }, 'local data in an emptyDir'],
    [{ volumes: [{ name: 'v', hostPath: { path: '/data' } }] }, 'local data in a hostPath'],
    [{ volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'c' } }] }, 'no PersistentVolumeClaim objects'],
    [{ labels: { tier: 'db' } }, 'preemption.protect'],
    [{ annotations: { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' } }, 'safe-to-evict'],
    [{ annotations: { 'karpenter.sh/do-not-disrupt': 'true' } }, 'do-not-disrupt'],
    [{ annotations: { 'karpenter.sh/do-not-evict': 'true' } }, 'do-not-evict'],
    [{ annotations: { 'descheduler.alpha.kubernetes.io/prefer-no-eviction': '' } }, 'prefer-no-eviction'],
  ])('%j', (rest, reason) => {
    const rules = { ...policy(), preemption: { protect: { matchLabels: { tier: 'db' } } } };
    const report = plan([TAINTED, node('new'), replica('web-0', 'old', rest)], {}, rules);
    expect(report).toMatchObject({
      ok: false,
      moves: [],
      stuck: [{ name: 'web-0', node: 'old', reason: expect.stringContaining(reason) }],
    });
  });

  const quota = object('v1', 'ResourceQuota', 'q', { spec: { hard: { pods: '1' } }, status: { used: { pods: '2' } } });
  const MOUNTS = { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }] };
  const set = (rest) => ({ ...workload('StatefulSet', 'web', 2), ...rest });
  it.each([
    ['a budget', [budget('web')], {}, 'allows no more disruptions'],
    ['a quota', [quota], {}, 'would exceed the ResourceQuota q'],
    ['a nodeName', [workload('ReplicaSet', 'web', 1, { nodeName: 'old' })], {}, 'its template names its node'],
    ['a larger template', [workload('ReplicaSet', 'web', 1, { cpu: '2' })], {}, 'template requests more cpu'],
    ['a nodeSelector', [workload('ReplicaSet', 'web', 1, { nodeSelector: { a: 'b' } })], {}, 'another nodeSelector'],
    [
      'a gate',
      [workload('ReplicaSet', 'web', 1, { schedulingGates: [{ name: 'queue' }] })],
      {},
      'scheduling gate queue',
    ],
    [
      'a PriorityClass',
      [priorityClass('low', 1), workload('ReplicaSet', 'web', 1, { priorityClassName: 'gone' })],
      {},
      'there is no PriorityClass gone',
    ],
    [
      'a hostPath volume',
      boundClaim('data', { csi: undefined, hostPath: { path: '/data' } }),
      MOUNTS,
      'hostPath, through the claim data',
    ],
    [
      'a shared volume',
      [...boundClaim('data'), pod('reader', { nodeName: 'old', tolerations: [{ operator: 'Exists' }], ...MOUNTS })],
      MOUNTS,
      'shares the ReadWriteOnce claim data with default/reader',
    ],
    [
      'a pending pod of a higher priority',
      [pod('vip', { cpu: '4', priority: 9 })],
      {},
      'the pending pod default/vip could then take its place',
    ],
    ['an order', [set()], { metadata: controller('StatefulSet', 'web') }, 'until the pods before it are ready'],
    [
      'a revision',
      [set({ status: { updateRevision: 'v2' } })],
      { metadata: controller('StatefulSet', 'web'), labels: { 'controller-revision-hash': 'v1' } },
      'a newer template',
    ],
    [
      'a follower',
      [
        pod('fan', {
          nodeName: 'old',
          tolerations: [{ operator: 'Exists' }],
          affinity: { podAffinity: required(podTerm('web')) },
        }),
      ],
      {},
      'default/fan has a required affinity',
    ],
  ])('a pod that %s holds', (_, others, rest, reason) => {
    const { moves, stuck } = plan([TAINTED, node('new'), replica('web-1', 'old', rest), ...others]);
    expect([moves, stuck[0].reason]).toEqual([[], expect.stringContaining(reason)]);
  });

  it.each([
    ['its own volume', boundClaim('data'), MOUNTS],
    [
      'a template that a webhook added to',
      [workload('ReplicaSet', 'web', 1)],
      { cpu: '1', nodeSelector: { [HOST]: 'new' } },
    ],
    ['a pending pod that its reservation keeps out', [pod('other', { cpu: '4' })], {}],
  ])('but one with %s does', (_, others, rest) => {
    expect(brief(plan([TAINTED, node('new'), replica('web-1', 'old', rest), ...others]))).toEqual(['web-1 old>new']);
  });

  it('but one that says it is safe to evict does', () => {
    const annotations = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' };
    expect(brief(plan([TAINTED, node('new'), replica('web-0', 'old', { annotations })]))).toEqual(['web-0 old>new']);
  });
});

describe('mending', () => {
  const split = { scores: { CapacitySplit: { label: ZONE, shares: { a: 70, b: 30 } } } };

  it('restores a split, and stops at the limit', () => {
    const objects = [...zoned('a1', 'b1'), ...times(10, (index) => replica(`web-${index}`, index < 4 ? 'a1' : 'b1'))];
    expect(plan(objects, {}, policy(split))).toMatchObject({
      ok: true,
      moves: times(3, () => ({ from: 'b1', to: 'a1' })),
    });
    const { moves, stuck } = plan(objects, { maxMoves: 2 }, policy(split));
    expect([moves.length, stuck.map(({ reason }) => reason)]).toEqual([2, ['the limit of 2 moves is reached']]);
  });

  it('still finds the last free node when it has gone over to samples of the nodes', () => {
    const nodes = times(1100, (index) => node(`n${index}`, { cpu: '1' }));
    const crowd = times(1101, (index) => replica(`web-${index}`, 'old', { cpu: '1' }));
    const { moves, stuck } = plan([TAINTED, ...nodes, ...crowd]);
    expect([moves.length, new Set(moves.map(({ to }) => to)).size, stuck.length]).toEqual([1100, 1100, 1]);
  });

  it('does not break the rule of a pod that stays', () => {
    const rules = policy({
      match: { podSelector: { matchLabels: { app: 'db' } } },
      filters: { LimitOvercommit: { ratios: { memory: 1 } } },
    });
    const limits = { memory: '10Gi' };
    const objects = [TAINTED, node('new'), replica('web-0', 'old', { limits }), replica('db-0', 'new', { limits })];
    expect(plan(objects, {}, rules).stuck).toMatchObject([{ reason: 'default/db-0 would then break LimitOvercommit' }]);
  });

  const avoids = (app, rest) => ({ affinity: { podAntiAffinity: required(podTerm(app, HOST, rest)) } });

  it('moves the pod that an immovable one avoids, but only within the namespace', () => {
    const db = pod('db', { nodeName: 'a', ...avoids('noisy', { namespaceSelector: {} }) });
    const moved = (namespace) =>
      brief(plan([node('a'), node('b'), db, replica('noisy-0', 'a', { namespace })], { allNamespaces: true }));
    expect([moved('default'), moved('other')]).toEqual([['noisy-0 a>b'], []]);
  });

  it('moves the one pod that clashes with many', () => {
    const crowd = times(5, (index) => replica(`web-${index}`, 'a', { cpu: '500m', ...avoids('noisy') }));
    expect(brief(plan([node('a'), node('b'), ...crowd, replica('noisy-0', 'a', avoids('web'))]))).toEqual([
      'noisy-0 a>b',
    ]);
  });

  it('uses the room that an earlier move leaves', () => {
    const objects = [
      TAINTED,
      node('big'),
      node('ssd', { cpu: '1', labels: { disk: 'ssd' } }),
      replica('wide-0', 'old', { cpu: '4' }),
      replica('db-0', 'big', { cpu: '1', nodeSelector: { disk: 'ssd' } }),
    ];
    expect(brief(plan(objects))).toEqual(['db-0 big>ssd', 'wide-0 old>big']);
  });

  it("plans for another scheduler's pod by that scheduler's rules", () => {
    const rules = policy({ filters: { Expression: { expression: "node.name == 'busy'" } } });
    const objects = (schedulerName) => [
      TAINTED,
      node('busy'),
      node('idle'),
      pod('load', { nodeName: 'busy', cpu: '3' }),
      replica('web-0', 'old', { schedulerName }),
    ];
    const moved = (name) => brief(plan(objects(name), {}, rules, { schedulerNames: ['berth'] }));
    expect([moved('berth'), moved('default-scheduler')]).toEqual([['web-0 old>busy'], ['web-0 old>idle']]);
  });
});

describe('--for', () => {
  const wide = pod('wide', { cpu: '3500m' });

  it('takes the node that needs the fewest moves', () => {
    const objects = [
      node('a'),
      node('b'),
      wide,
      ...times(2, (index) => replica(`small-${index}`, 'a', { cpu: '1' })),
      replica('big-0', 'b', { cpu: '2' }),
    ];
    const report = plan(objects, { for: 'pod/wide' });
    expect([brief(report), report.room.node]).toEqual([['big-0 b>a'], 'b']);
  });

  it('moves nothing unless every pod that leaves has a node', () => {
    const objects = [
      node('a'),
      node('b'),
      wide,
      replica('big-0', 'a', { cpu: '3' }),
      replica('big-1', 'b', { cpu: '3' }),
    ];
    expect(plan(objects, { for: 'wide' })).toMatchObject({
      ok: false,
      moves: [],
      stuck: [{ name: 'wide', reason: expect.stringContaining('cannot leave') }],
    });
  });

  it('sends a pod that is in the way out of the zone', () => {
    const shy = pod('shy', {
      nodeSelector: { [HOST]: 'a1' },
      affinity: { podAntiAffinity: required(podTerm('web', ZONE)) },
    });
    const objects = [
      ...zoned('a1', 'a2', 'b1'),
      shy,
      replica('web-0', 'a1'),
      pod('load', { nodeName: 'b1', cpu: '3' }),
    ];
    expect(brief(plan(objects, { for: 'shy' }))).toEqual(['web-0 a1>b1']);
  });

  it("moves another namespace's pods only with -A", () => {
    const objects = [
      node('a'),
      node('b'),
      wide,
      ...['a', 'b'].map((name) => replica(`web-${name}`, name, { cpu: '1', namespace: 'other' })),
    ];
    expect(plan(objects, { for: 'wide' }).stuck[0].reason).toContain('-A includes it');
    expect(plan(objects, { for: 'wide', allNamespaces: true }).moves).toHaveLength(1);
  });

  it('evicts nobody for room that is being made, or that a pod of a higher priority would take', () => {
    const objects = (rest) => [
      node('a'),
      node('b'),
      wide,
      replica('web-0', 'a', { cpu: '1' }),
      replica('web-1', 'b', { cpu: '1', ...rest }),
    ];
    const ending = objects({ metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } });
    expect(plan(ending, { for: 'wide' })).toMatchObject({ ok: true, moves: [], room: { node: 'b' } });
    expect(plan([...objects({}), pod('vip', { cpu: '3500m', priority: 9 })], { for: 'wide' })).toMatchObject({
      moves: [],
      stuck: [{ reason: expect.stringContaining('default/vip has a higher priority') }],
    });
  });

  it('refuses a pod that is not there', () => {
    expect(() => plan([node('a'), wide], { for: 'wode' })).toThrow('did you mean wide?');
  });
});

describe('--free-nodes', () => {
  const objects = [
    ...['a', 'b', 'c', 'd', 'idle'].map((name) => node(name)),
    replica('web-0', 'a', { cpu: '2' }),
    replica('web-1', 'b', { cpu: '1' }),
    pod('agent', { nodeName: 'b', cpu: '0', metadata: controller('DaemonSet', 'agent') }),
    ...[2, 3].map((index) => replica(`web-${index}`, 'c', { cpu: '600m' })),
    pod('bare', { nodeName: 'd' }),
  ];

  it('names the nodes, what they hold, and why others stay', () => {
    const { freedNodes, keptNodes } = plan(objects, { freeNodes: true });
    expect(freedNodes).toMatchObject([
      { name: 'b', pods: ['default/web-1'], staying: ['default/agent'] },
      { name: 'a' },
    ]);
    expect(keptNodes).toContainEqual({
      name: 'd',
      code: 'podStays',
      reason: expect.stringContaining('default/bare stays: it has no controller'),
    });
  });

  it('keeps a node that an autoscaler must keep', () => {
    const kept = node('a', { annotations: { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' } });
    const pods = [replica('web-0', 'a'), replica('web-1', 'b', { cpu: '2' })];
    expect(brief(plan([kept, node('b'), ...pods], { freeNodes: true }))).toEqual(['web-1 b>a']);
  });

  it('empties only whole nodes within the limit', () => {
    expect(brief(plan(objects, { freeNodes: true, maxMoves: 2 }))).toEqual(['web-1 b>d', 'web-0 a>d']);
  });

  it('does not evict a pod that its scheduler would put back', () => {
    const pods = [node('a'), node('b'), replica('web-0', 'a'), replica('api-0', 'b', { cpu: '2' })];
    const { moves, keptNodes } = plan(pods, { freeNodes: true }, policy(), { schedulerNames: ['berth'] });
    expect([moves, keptNodes[0].reason]).toEqual([[], expect.stringContaining('default-scheduler may put it on a')]);
  });
});

describe('local data that may go', () => {
  const SAFE = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
  const [a, b] = ['a', 'b'].map((name) => ({ name, emptyDir: {} }));
  const host = { name: 'h', hostPath: { path: '/data' } };
  it.each([
    ['a tmpfs', [{ name: 'a', emptyDir: { medium: 'Memory' } }], {}, false, 1],
    ['an emptyDir, with the flag', [a], {}, true, 1],
    ['a hostPath, with the flag', [a, host], {}, true, 0],
    ['any, if the pod is safe to evict', [a, host], { [SAFE]: 'true' }, false, 1],
    ['volumes that are all named', [a, b, host], { [`${SAFE}-local-volumes`]: 'a, b,h' }, false, 1],
    ['volumes of which one is not', [a, b], { [`${SAFE}-local-volumes`]: 'a' }, false, 0],
  ])('%s', (_, volumes, annotations, deleteEmptydirData, moves) =>
    expect(
      plan([TAINTED, node('new'), replica('web-0', 'old', { volumes, annotations })], { deleteEmptydirData }).moves,
    ).toHaveLength(moves),
  );

  it.each([
    [6, []],
    [0, ['jobRetries']],
  ])("a Job's pod that is safe to evict, with a backoffLimit of %i", (backoffLimit, codes) => {
    const job = object('batch/v1', 'Job', 'web', {
      spec: { backoffLimit, template: { spec: pod('p', { restartPolicy: 'Never' }).spec } },
    });
    const own = replica('web-0', 'old', { metadata: controller('Job', 'web'), annotations: { [SAFE]: 'true' } });
    const { moves, stuck } = plan([TAINTED, node('new'), job, own]);
    expect([moves.length, stuck.map(({ code }) => code)]).toEqual([1 - codes.length, codes]);
  });
});

describe('--soft', () => {
  const crowded = (rest) => [...zoned('a1', 'b1'), ...times(4, (index) => replica(`web-${index}`, 'a1', rest))];
  const prefers = (zone) => ({
    nodeAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: nodeTerm(ZONE, 'In', zone) }],
    },
  });
  const topologySpreadConstraints = [spread('web', ZONE, 'ScheduleAnyway')];

  it.each([
    ['evens out a soft spread', { topologySpreadConstraints }, 2],
    ['follows a preferred node affinity', { affinity: prefers('b') }, 4],
    ['trades no soft rule for another', { topologySpreadConstraints, affinity: prefers('a') }, 0],
  ])('%s, which check lists and a plain plan leaves', (_, rest, moves) => {
    const objects = crowded(rest);
    const { ok, preferences = [] } = check(new Scene(objects).opened);
    expect([
      ok,
      preferences.length,
      plan(objects).moves,
      plan(objects, { soft: true }).moves.map(({ to }) => to),
    ]).toEqual([true, Math.min(moves, 1), [], times(moves, () => 'b1')]);
  });

  it('brings back a pod that maxWait let in', () => {
    const rules = policy({ filters: { MaxPodsPerDomain: { topologyKey: ZONE, max: 3, maxWait: '10m' } } });
    const objects = crowded({
      metadata: { creationTimestamp: ago(9000) },
      status: {
        conditions: [
          { type: 'PodScheduled', status: 'True', lastTransitionTime: ago(8000) },
          { type: 'Ready', status: 'True' },
        ],
      },
    });
    expect([false, true].map((soft) => plan(objects, { soft }, rules).moves.length)).toEqual([0, 1]);
  });
});
