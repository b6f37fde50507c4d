import { describe, expect, it } from 'vitest';
import { ApiError } from '../../../../src/cluster/kube/api-error.ts';
import { optionsOfPlan, loadPlan } from '../../../../src/analysis/rebalance/plan-file.ts';
import { rebalance } from '../../../../src/analysis/rebalance/rebalance.ts';
import { renamedPod } from '../../../../src/cluster/model/pods/pod.ts';
import { Scratch } from '../../../support/processes.ts';
import { addObject } from '../../../../src/cluster/snapshot/snapshot.ts';
import { InputError } from '../../../../src/util/errors.ts';
import { ApplyCluster } from '../../../support/apply-cluster.ts';
import { budget, controller, node, object, pod, policy, times, workload } from '../../../support/objects.ts';
import { ago, manifestsOf, WAIVED } from '../../../support/scene.ts';

const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
const replica = (name, nodeName, kind = 'ReplicaSet') =>
  pod(name, {
    nodeName,
    labels: { app: 'web' },
    metadata: { creationTimestamp: ago(600), ...controller(kind, 'web') },
    status: READY,
  });
const OLD = node('old', { taints: [{ key: 'retired', effect: 'NoSchedule' }] });
const twoMoves = (rules = policy()) =>
  new ApplyCluster([OLD, node('new'), replica('web-0', 'old'), replica('web-1', 'old')], rules);
const twoNodesToFree = () =>
  new ApplyCluster([
    ...['a', 'b', 'c'].map((name) => node(name)),
    replica('web-0', 'a'),
    replica('web-1', 'b'),
    pod('fixed', { nodeName: 'c', cpu: '1' }),
  ]);
/** Each has one replica on the retired node and one on the other, and takes five seconds to start. */
function services(count) {
  const pods = times(count, (index) =>
    ['old', 'new'].map((on) => pod(`s${index}-${on}`, { nodeName: on, owner: `s${index}`, status: READY })),
  );
  return Object.assign(new ApplyCluster([OLD, node('new'), ...pods.flat()]), { startMs: 5000 });
}
const leftBehind = ({ cluster, leaseHolder }) =>
  [...Array.from(cluster.reservedNodes, ({ name }) => name), leaseHolder].filter(Boolean);

/** Runs `change` once, just before the first such request takes effect. */
function before(world, request, change) {
  world.intercept = (each, act) => {
    if (each !== request) return act();
    world.intercept = (_, next) => next();
    change();
    return act();
  };
}

it('makes each move after a dry run, a reservation and its acknowledgement, and leaves nothing behind', async () => {
  const world = twoMoves();
  expect(await world.apply()).toMatchObject({
    ok: true,
    moves: times(2, (index) => ({ to: 'new', replacement: `web-${index}-new` })),
  });
  const move = [
    'read',
    'POST eviction?dryRun=All',
    'PATCH nodes/new',
    'LIST events',
    'read',
    'POST eviction',
    'PATCH nodes/new',
    'POST events',
  ];
  expect(world.requests.filter((each) => !each.endsWith('lease'))).toEqual(['read', ...move, ...move]);
  expect([world.evicted, leftBehind(world)]).toEqual([['web-0 to new', 'web-1 to new'], []]);
});

const fail = (error) => {
  throw error;
};
const FAULTS = {
  'a 500': () => fail(new ApiError(500, 'etcd is slow')),
  'a 403': () => fail(new ApiError(403, 'forbidden')),
  'a 429': () => fail(new ApiError(429, 'too many requests')),
  'no connection': () => fail(new Error('connection refused')),
  'a lost answer': (act) => (act(), fail(new Error('socket hang up'))),
  'an interrupt': (act, interrupt) => (interrupt(), act()),
};

describe.each([
  ['violations', twoMoves, {}],
  ['--free-nodes', twoNodesToFree, { ...WAIVED, freeNodes: true }],
  ['several workloads at once', () => services(2), {}],
])('each request of a run for %s in turn', (_, create, options) => {
  it.each(Object.entries(FAULTS))('gets %s', async (_name, fault) => {
    const clean = create();
    await clean.apply(options);
    expect(clean.evicted).toHaveLength(2);
    for (const [index, request] of clean.requests.entries()) {
      const [world, stop, at] = [create(), new AbortController(), `request ${index}, ${request}`];
      let count = 0;
      world.intercept = (each, act) => {
        if (count++ !== index) return act();
        try {
          return fault(act, () => stop.abort());
        } catch (error) {
          throw each === 'read' ? new InputError(error.message) : error;
        }
      };
      const report = await world.apply({ ...options, signal: stop.signal }).catch((error) => error);
      await world.runtime.advance(1000);
      const { moves = [], stuck = [], stopped } = report;
      const admitted = [...moves, ...stuck.filter(({ code }) => code === 'evicted')].map(({ name }) => name);
      const nodeOf = (name) => world.cluster.stores.Pod.get(`default/${name}`)?.nodeName;
      expect(
        {
          isExplained: report instanceof InputError || report.ok || stopped !== undefined || stuck.length > 0,
          evicted: world.evicted.toSorted(),
          nodes: moves.map(({ replacement }) => nodeOf(replacement)),
          // A lease whose release fails expires by itself.
          left: leftBehind(world).slice(index === clean.requests.length - 1 ? 1 : 0),
        },
        at,
      ).toEqual({
        isExplained: true,
        evicted: clean.evicted.filter((each) => admitted.includes(each.split(' ')[0])).toSorted(),
        nodes: moves.map(({ to }) => to),
        left: [],
      });
    }
  });
});

describe('nothing is evicted', () => {
  it.each([
    ['no berth runs', () => undefined, 'no berth for the scheduler default-scheduler has acknowledged'],
    ['berth serves another scheduler', (berth) => ({ ...berth, names: ['berth'] }), 'no berth for the scheduler'],
    [
      'berth has another policy',
      (berth) => ({ ...berth, policyHash: 'f00d' }),
      'the running berth has the policy "f00d"',
    ],
  ])('if %s', async (_, change, stopped) => {
    const world = twoMoves();
    world.berth = change(world.berth);
    expect(await world.apply()).toMatchObject({ ok: false, moves: [], stopped: expect.stringContaining(stopped) });
    expect([world.evicted, leftBehind(world)]).toEqual([[], []]);
  });

  const add = (manifest) => (world) => addObject(world.scene.snapshot, manifestsOf([manifest])[0]);
  const quota = object('v1', 'ResourceQuota', 'q', { spec: { hard: { pods: '1' } }, status: { used: { pods: '2' } } });
  const busy = (world) =>
    (world.cluster.load = new Map([
      ['new', { cpu: 0.99, memory: 0.1, sampledAt: world.runtime.time, expiresAt: Infinity }],
    ]));
  it.each([
    ['the template grows', add(workload('ReplicaSet', 'web', 2, { cpu: '2' })), 'template requests more cpu'],
    ['a quota comes', add(quota), 'ResourceQuota q'],
    ['a budget comes', add(budget('web', { disruptionsAllowed: 0 })), 'allows no more disruptions'],
    [
      'a new pod does not get ready',
      add(pod('web-9', { owner: 'web', cpu: '99' })),
      'default/web-9, which is no older',
    ],
    ['the destination gets busy', busy, 'new does not fit'],
    ['the destination is deleted', (world) => world.cluster.delete('Node', 'new'), 'the node new is gone'],
    ['the reason ends', add(node('old')), 'does not need to move any more'],
  ])('if %s while the node is being reserved', async (_, change, reason) => {
    const world = twoMoves(policy({ filters: { NodeLoad: { maxCpu: 80 } } }));
    before(world, 'PATCH nodes/new', () => change(world));
    expect(await world.apply()).toMatchObject({
      moves: [],
      skipped: expect.arrayContaining([expect.objectContaining({ reason: expect.stringContaining(reason) })]),
    });
    expect([world.evicted, leftBehind(world)]).toEqual([[], []]);
  });

  it('if an earlier pod of the StatefulSet stops being ready', async () => {
    const pods = [replica('web-0', 'new', 'StatefulSet'), replica('web-1', 'old', 'StatefulSet')];
    const world = new ApplyCluster([OLD, node('new'), workload('StatefulSet', 'web', 2), ...pods]);
    before(world, 'PATCH nodes/new', () =>
      world.cluster.set({ ...world.cluster.stores.Pod.get('default/web-0'), ready: false }),
    );
    expect([(await world.apply()).stuck[0].reason, world.evicted]).toEqual([
      expect.stringContaining('pods before it are ready'),
      [],
    ]);
  });

  it('if a webhook refuses, which is not reported as a missing permission', async () => {
    const world = twoMoves();
    world.intercept = (request, act) =>
      request.includes('eviction')
        ? fail(new ApiError(403, 'admission webhook "db.example" denied the request: not now'))
        : act();
    expect(await world.apply()).toMatchObject({
      ok: false,
      stuck: times(2, () => ({ reason: expect.stringMatching(/^its eviction was refused: admission webhook/) })),
    });
  });
});

it('a workload whose replacements never get ready loses one pod in all, however often it runs', async () => {
  const world = twoMoves();
  world.replacementsGetReady = false;
  expect((await world.apply()).stopped).toContain('is not ready after 1m');
  expect(await world.apply()).toMatchObject({ moves: [], stuck: [{ name: 'web-1', code: 'unreadySibling' }] });
  expect(world.evicted).toHaveLength(1);
});

it('a webhook that refuses an eviction and deletes the pod itself has made the move', async () => {
  const world = twoMoves();
  before(world, 'POST eviction', () => (world.evict('web-0'), fail(new ApiError(429, 'the operator rolls it'))));
  expect([(await world.apply()).moves.length, world.evicted]).toEqual([2, ['web-0 to new', 'web-1 to new']]);
});

it('goes on when an autoscaler deletes a node that it has emptied', async () => {
  const world = twoNodesToFree();
  world.intercept = (_, act) => {
    if (world.evicted.length > 0) world.cluster.delete('Node', 'a');
    // Long enough for the reservations to be renewed.
    world.runtime.time += 2000;
    return act();
  };
  expect(await world.apply({ ...WAIVED, freeNodes: true })).toMatchObject({
    ok: true,
    moves: [{}, {}],
    freedNodes: [{}, {}],
  });
});

it.each([
  ['no other node', [], { moves: [], stuck: [{ name: 'web-0', code: 'evicted' }, { code: 'runStopped' }] }],
  [
    'another node',
    [node('small', { cpu: '200m' })],
    { moves: [{ to: 'small' }], stopped: expect.stringContaining('not new, which is gone') },
  ],
])(
  'says what did happen if the destination is deleted during the eviction, and there is %s',
  async (_, others, report) => {
    const world = new ApplyCluster([OLD, node('new'), ...others, replica('web-0', 'old'), replica('web-1', 'old')]);
    before(world, 'POST eviction', () => world.cluster.delete('Node', 'new'));
    expect(await world.apply()).toMatchObject({ ok: false, ...report });
  },
);

describe('moves of different workloads', () => {
  it.each([1, 3])('overlap, up to %i at once', async (parallel) => {
    const world = services(6);
    expect([(await world.apply({ parallel })).moves.length, world.mostStarting]).toEqual([6, parallel]);
  });

  it('never include two of one workload, or two with downtime', async () => {
    const lone = times(2, (index) => pod(`s${index}`, { nodeName: 'old', owner: `s${index}`, status: READY }));
    for (const world of [twoMoves(), new ApplyCluster([OLD, node('new'), ...lone])]) {
      world.startMs = 5000;
      expect([(await world.apply({ downtime: true })).moves.length, world.mostStarting]).toEqual([2, 1]);
    }
  });

  it('end with those under way if a replacement does not get ready', async () => {
    const world = Object.assign(services(6), { replacementsGetReady: false });
    expect([(await world.apply({ parallel: 2 })).stopped, world.evicted.length]).toEqual([
      expect.stringContaining('is not ready'),
      2,
    ]);
  });

  it('each leave an Event that says why, and the run says how long it has left', async () => {
    const [world, said] = [services(3), []];
    await world.apply({ parallel: 1, say: (line) => said.push(line) });
    expect(world.events[0]).toMatchObject({
      involvedObject: { namespace: 'default', name: 's0' },
      message: expect.stringMatching(/evicted s0-old from old.*TaintToleration/),
    });
    expect(said[1]).toMatch(/^\[2\/3\] moving default\/s1-old from old to new; about \d+s left$/);
  });
});

it('skips a pod that has gone, and plans again for the one that has come', async () => {
  const world = twoMoves();
  before(world, 'PATCH nodes/new', () => {
    world.cluster.set(renamedPod(world.cluster.stores.Pod.get('default/web-0'), 'web-2'));
    world.cluster.delete('Pod', 'default/web-0');
  });
  expect(await world.apply()).toMatchObject({
    ok: true,
    skipped: [{ name: 'web-0' }],
    moves: [{ name: 'web-1' }, { name: 'web-2' }],
  });
});

describe('--plan', () => {
  async function read(world, options, edit = (plan) => plan) {
    const file = new Scratch().write('plan.json', JSON.stringify(edit(rebalance(world.scene.opened, options))));
    return optionsOfPlan(await loadPlan(file), {});
  }

  it('makes only the moves that the file still has', async () => {
    const world = services(3);
    await world.apply(await read(world, {}, (plan) => ({ ...plan, moves: plan.moves.slice(1, 2) })));
    expect(world.evicted).toEqual(['s1-old to new']);
  });

  it('frees its nodes with the waivers that it names, and with no other', async () => {
    const [world, other] = [twoNodesToFree(), twoNodesToFree()];
    const options = { ...WAIVED, freeNodes: true };
    expect(await world.apply(await read(world, options))).toMatchObject({ ok: true, freedNodes: { length: 2 } });
    const silent = (plan) => ({ ...plan, moves: plan.moves.map((move) => ({ ...move, waivers: [] })) });
    expect(await other.apply({ ...(await read(other, options, silent)), ...WAIVED })).toMatchObject({
      ok: false,
      moves: { length: 1 },
    });
  });

  it.each([
    [{}, 'moves: is required'],
    [{ moves: [{ name: 'a' }] }, 'moves[0].namespace: is required'],
    [{ moves: [], applied: true }, 'the report of a run'],
  ])('refuses the file %j', async (content, message) => {
    await expect(loadPlan(new Scratch().write('plan.json', content))).rejects.toThrow(message);
  });
});

describe('with --cordon and no berth', () => {
  const withoutBerth = (annotations) => {
    const pods = [replica('web-0', 'a'), replica('web-1', 'b'), pod('fixed', { nodeName: 'c', cpu: '1', annotations })];
    return Object.assign(new ApplyCluster([node('a'), node('b'), node('c'), ...pods]), { berth: undefined });
  };
  const OPTIONS = { ...WAIVED, freeNodes: true, cordon: true };

  it('every node to free is cordoned before the first eviction', async () => {
    const world = withoutBerth();
    before(world, 'POST eviction', () =>
      expect(world.cluster.nodes.all().filter((each) => each.object.unschedulable)).toHaveLength(2),
    );
    expect(await world.apply(OPTIONS)).toMatchObject({
      ok: true,
      moves: [{ to: 'c' }, { to: 'c' }],
      freedNodes: { length: 2 },
    });
  });

  it('nothing is evicted if a pod shows that there is a berth, which is only down', async () => {
    const world = withoutBerth({ 'berth/placement': '{}' });
    expect([(await world.apply(OPTIONS)).stopped, world.evicted]).toEqual([
      expect.stringContaining('has acknowledged'),
      [],
    ]);
  });
});
