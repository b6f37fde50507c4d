// A move needs a lasting reason, and leaves its workload no worse off.
import { describe, expect, it } from 'vitest';
import { check } from '../../../../src/analysis/check/check.ts';
import { rebalance } from '../../../../src/analysis/rebalance/rebalance.ts';
import { NODES } from '../../../../src/cluster/model/kinds.ts';
import { redact } from '../../../../src/cluster/snapshot/redact.ts';
import { ApplyCluster } from '../../../support/apply-cluster.ts';
import {
  HOST,
  ZONE,
  controller,
  node,
  nodeTerm,
  object,
  pod,
  podTerm,
  policy,
  preferred,
  spread,
  times,
  workload,
} from '../../../support/objects.ts';
import { Scene, ago, WAIVED } from '../../../support/scene.ts';
import { boundClaim } from '../../../support/storage-objects.ts';

const replica = (name, nodeName, rest = {}) => {
  const [app] = name.split('-');
  return pod(name, { nodeName, owner: app, labels: { app }, ...rest });
};
const aged = (name, nodeName, seconds, ready = true) =>
  replica(name, nodeName, {
    metadata: { creationTimestamp: ago(seconds) },
    status: { conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }] },
  });
const tainted = (key, manager?, seconds = 0, rest = {}) =>
  node('old', {
    taints: [{ key, effect: 'NoSchedule' }],
    metadata: manager && {
      managedFields: [
        { manager: 'kubelet', time: ago(0), fieldsV1: { 'f:status': {} } },
        { manager, time: ago(seconds), fieldsV1: { 'f:spec': { 'f:taints': {} } } },
      ],
    },
    ...rest,
  });
const plan = (objects, options = {}) => rebalance(new Scene(objects).opened, { ...WAIVED, ...options });
const free = (objects, options = {}) => plan(objects, { freeNodes: true, ...options });
const namesOf = (list) => list.map(({ name }) => name);

describe('a taint', () => {
  it.each([
    ['from kubectl, at once', tainted('k', 'kubectl-taint'), 1],
    ["of a controller's that is fresh", tainted('k', 'operator', 3599), 0],
    ["of a controller's that has stood for an hour", tainted('k', 'operator', 3600), 1],
    ['of unknown origin', tainted('k'), 1],
    ["of Cilium's, even from kubectl", tainted('node.cilium.io/agent-not-ready', 'kubectl-taint'), 0],
    ["of an autoscaler's", tainted('startup-taint.cluster-autoscaler.kubernetes.io/x'), 0],
    ["of a cloud's", tainted('NodeWithImpairedVolumes'), 0],
    ['that is ignored', tainted('mine', 'kubectl-taint'), 0],
  ])('%s', (_, old, count) => {
    const options = { ...WAIVED, ignoreTaint: ['mine'] };
    // A snapshot keeps what is needed to tell.
    for (const each of [old, redact(NODES, old, [])]) {
      const { opened } = new Scene([each, node('new'), replica('web-0', 'old')]);
      expect([rebalance(opened, options).moves.length, check(opened, options).violations.length]).toEqual([
        count,
        count,
      ]);
    }
  });

  it('that is too fresh to count is pointed out, and still keeps replacements away', () => {
    const scene = new Scene([
      tainted('k', 'operator'),
      node('b'),
      replica('web-0', 'old'),
      replica('web-1', 'b'),
      pod('bare', { nodeName: 'old' }),
    ]);
    expect(rebalance(scene.opened, { ...WAIVED, freeNodes: true }).moves).toEqual([]);
    expect(scene.warnings.join()).toContain('taints of old, so they count only after 1h');
  });

  it('that will pass does not skew a spread that honours taints', () => {
    const topologySpreadConstraints = [spread('web', ZONE, 'DoNotSchedule', { nodeTaintsPolicy: 'Honor' })];
    const [inA, inB] = ['a', 'b'].map((zone) => ({ labels: { [ZONE]: zone } }));
    const pods = ['old', 'old', 'a', 'b', 'b', 'b'].map((on, index) =>
      replica(`web-${index}`, on, { topologySpreadConstraints }),
    );
    expect(plan([tainted('k', 'operator', 0, inA), node('a', inA), node('b', inB), ...pods])).toMatchObject({
      ok: true,
      moves: [],
    });
  });
});

describe('a label', () => {
  const wrote = (manager, seconds, ...keys) => ({
    manager,
    time: ago(seconds),
    fieldsV1: { 'f:metadata': { 'f:labels': Object.fromEntries(keys.map((key) => [`f:${key}`, {}])) } },
  });
  const labelled = (name, labels, writes, annotations?) =>
    node(name, { labels, annotations, metadata: { managedFields: [wrote('kubelet', 0, HOST), ...writes] } });
  const missingFor = (seconds) => ({ 'berth/missing-labels': JSON.stringify({ gpu: ago(seconds) }) });
  const byAgent = labelled('new', { gpu: 'yes' }, [wrote('agent', 9000, 'gpu')]);
  const byHand = labelled('new', { gpu: 'yes' }, [wrote('kubectl-label', 9000, 'gpu')]);
  const needsGpu = { nodeSelector: { gpu: 'yes' } };

  it.each([
    ['that a controller sets, and that has gone at an unknown time', labelled('old', {}, []), byAgent, 0],
    ['that has been missed for less than an hour', labelled('old', {}, [], missingFor(3599)), byAgent, 0],
    ['that has been missed for an hour', labelled('old', {}, [], missingFor(3600)), byAgent, 1],
    [
      'that may have been back since',
      labelled('old', { x: '' }, [wrote('agent', 60, 'x')], missingFor(9000)),
      byAgent,
      0,
    ],
    ['that people set by hand', labelled('old', {}, []), byHand, 1],
    ['of unknown origin', node('old'), node('new', { labels: { gpu: 'yes' } }), 1],
    ['that a controller has just changed', labelled('old', { gpu: 'no' }, [wrote('agent', 3599, 'gpu')]), byAgent, 0],
    [
      'that a controller changed an hour ago',
      labelled('old', { gpu: 'no' }, [wrote('agent', 3600, 'gpu')]),
      byAgent,
      1,
    ],
    ['that kubectl has just changed', labelled('old', { gpu: 'no' }, [wrote('kubectl-label', 0, 'gpu')]), byAgent, 1],
  ])('%s', (_, old, other, count) => {
    const byPolicy = policy({
      filters: { Expression: { expression: "'gpu' in node.labels && node.labels['gpu'] == 'yes'" } },
    });
    for (const nodes of [[old, other], [old, other].map((each) => redact(NODES, each, []))]) {
      for (const [rest, rules] of [
        [needsGpu, policy()],
        [{}, byPolicy],
      ]) {
        const { opened, warnings } = new Scene([...nodes, replica('web-0', 'old', rest)], rules);
        const counts = [rebalance(opened, WAIVED).moves.length, check(opened).violations.length];
        expect([...counts, warnings.join().includes('--settled-label gpu')]).toEqual([count, count, count === 0]);
        expect(check(opened, { settledLabel: ['gpu'] }).violations).toHaveLength(1);
      }
    }
  });

  it('that a controller may put back moves no pod for a spread, a split or a preference', () => {
    const moves = (rest, rules, options) =>
      rebalance(
        new Scene([labelled('old', {}, []), byAgent, ...times(2, (at) => replica(`web-${at}`, 'old', rest))], rules)
          .opened,
        options,
      ).moves.length;
    const prefers = {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: nodeTerm('gpu', 'In', 'yes') }],
    };
    const cases = [
      [{ topologySpreadConstraints: [spread('web', 'gpu', 'DoNotSchedule')] }, policy()],
      [{}, policy({ scores: { CapacitySplit: { label: 'gpu', shares: { yes: 1 } } } })],
      [{ affinity: { nodeAffinity: prefers } }, policy()],
    ];
    expect(cases.map(([rest, rules]) => moves(rest, rules, { soft: true }))).toEqual([0, 0, 0]);
    expect(cases.map(([rest, rules]) => moves(rest, rules, { soft: true, settledLabel: ['gpu'] }))).toEqual([2, 2, 2]);
  });

  it('is noted as missing by one run, and moved for by a run an hour later', async () => {
    const world = new ApplyCluster([
      labelled('old', {}, []),
      byAgent,
      ...times(2, (at) => replica(`web-${at}`, 'old', needsGpu)),
    ]);
    const movesAfter = async (ms) => ((world.runtime.time += ms), (await world.apply()).moves.length);
    expect([await movesAfter(0), await movesAfter(1_800_000), await movesAfter(1_800_000)]).toEqual([0, 0, 2]);
    const { object: old } = world.cluster.nodes.get('old');
    world.cluster.set({ ...old, labels: new Map(old.labels).set('gpu', 'yes') });
    await world.apply();
    expect([...world.cluster.nodes.get('old').object.annotations]).toEqual([]);
  });
});

describe('a workload', () => {
  const nodes = [tainted('retired'), node('new')];

  it.each([
    ['a newer pod that is not ready', [aged('web-1', 'new', 60, false)], 'unreadySibling'],
    [
      'a newer pod that is pending',
      [replica('web-1', undefined, { cpu: '99', metadata: { creationTimestamp: ago(60) } })],
      'unreadySibling',
    ],
    ['fewer pods than it wants', [workload('ReplicaSet', 'web', 2)], 'missingReplicas'],
  ])('with %s loses no ready pod', (_, others, code) => {
    expect(plan([...nodes, aged('web-0', 'old', 600), ...others])).toMatchObject({
      moves: [],
      stuck: [{ name: 'web-0', code }],
    });
  });

  it('whose newer pods get ready moves, as does a pod that is not ready itself', () => {
    expect(namesOf(plan([...nodes, aged('web-0', 'old', 60), aged('web-1', 'new', 600, false)]).moves)).toEqual([
      'web-0',
    ]);
    expect(plan([...nodes, aged('web-0', 'old', 60, false)]).moves).toMatchObject([{ downtime: false }]);
  });

  it('with one ready pod has downtime, which must be asked for', () => {
    const objects = [
      ...nodes,
      aged('db-0', 'old', 60),
      aged('db-1', 'new', 600, false),
      aged('web-0', 'old', 60),
      aged('web-1', 'new', 60),
    ];
    expect(plan(objects).moves).toMatchObject([
      { name: 'db-0', downtime: true },
      { name: 'web-0', downtime: false },
    ]);
    expect(rebalance(new Scene(objects).opened)).toMatchObject({
      moves: [{ name: 'web-0' }],
      stuck: [{ name: 'db-0', code: 'downtime' }],
    });
  });
});

describe('--free-nodes', () => {
  const fixed = pod('fixed', { nodeName: 'b' });
  const onA = { required: { nodeSelectorTerms: [nodeTerm(HOST, 'In', 'a')] } };

  it.each([
    ['controlPlane', [node('a', { labels: { 'node-role.kubernetes.io/control-plane': '' } })]],
    [
      'localVolume',
      [
        node('a'),
        object('v1', 'PersistentVolume', 'disk', {
          spec: { claimRef: { namespace: 'default', name: 'archive' }, nodeAffinity: onA },
        }),
      ],
    ],
    ['nominated', [node('a'), pod('next', { status: { nominatedNodeName: 'a' } })]],
  ])('keeps a node for the reason %s, in use or empty', (code, objects) => {
    for (const pods of [[replica('web-0', 'a')], []]) {
      const { moves, emptyNodes, keptNodes } = free([...objects, node('b'), fixed, ...pods]);
      expect([moves, emptyNodes, keptNodes[0]]).toMatchObject([[], [], { name: 'a', code }]);
    }
  });

  it("frees the only node of a volume's zone, and names the nodes that are empty already", () => {
    const zonal = boundClaim('data', {
      nodeAffinity: { required: { nodeSelectorTerms: [nodeTerm(ZONE, 'In', 'a')] } },
    });
    const agent = pod('agent', { nodeName: 'idle', metadata: controller('DaemonSet', 'agent') });
    expect(
      free([
        node('a', { labels: { [ZONE]: 'a' } }),
        node('b'),
        node('idle'),
        ...zonal,
        agent,
        fixed,
        replica('web-0', 'a'),
      ]),
    ).toMatchObject({
      freedNodes: [{ name: 'a' }],
      emptyNodes: [{ name: 'idle', pods: [], staying: ['default/agent'] }],
    });
  });

  it('moves a critical pod for a rule, but not to save a node', () => {
    const dns = (on) => replica('dns-0', on, { priorityClassName: 'system-cluster-critical' });
    expect(free([node('a'), node('b'), fixed, dns('a')]).keptNodes).toContainEqual(
      expect.objectContaining({ reason: expect.stringContaining('critical') }),
    );
    expect(plan([tainted('retired'), node('b'), dns('old')]).moves).toHaveLength(1);
  });

  it.each([
    ['soft spread over kubernetes.io/hostname', { topologySpreadConstraints: [spread('web', HOST, 'ScheduleAnyway')] }],
    ['preferred pod affinity or anti-affinity', { affinity: { podAntiAffinity: preferred(1, podTerm('web')) } }],
    [
      'preferred node affinity',
      {
        affinity: {
          nodeAffinity: {
            preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: nodeTerm(HOST, 'In', 'old') }],
          },
        },
      },
    ],
  ])('keeps a %s, and a move for a rule says that it does not', (preference, rest) => {
    const pods = [...times(2, (index) => replica(`web-${index}`, ['old', 'b'][index], rest)), fixed];
    const { moves, keptNodes } = free([node('old'), node('b'), ...pods]);
    expect([moves, keptNodes.find(({ name }) => name === 'old').reason]).toEqual([
      [],
      expect.stringContaining(preference),
    ]);
    expect(plan([tainted('retired'), node('b'), ...pods]).moves).toMatchObject([{ unmetPreferences: [preference] }]);
  });
});
