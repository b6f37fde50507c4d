import { describe, expect, it } from 'vitest';
import { rebalance } from '../../../../src/analysis/rebalance/rebalance.ts';
import { ApiError } from '../../../../src/cluster/kube/api-error.ts';
import { readPod } from '../../../../src/cluster/model/pods/read-pod.ts';
import { Field } from '../../../../src/util/field.ts';
import { ApplyCluster } from '../../../support/apply-cluster.ts';
import { node, pod, policy, replica, times } from '../../../support/objects.ts';
import { pooled, withPools } from '../../../support/pools.ts';
import { Scene, WAIVED, NOW } from '../../../support/scene.ts';

const free = (objects, rules = policy(), options = {}) =>
  rebalance(new Scene(objects, rules).opened, { ...WAIVED, freeNodes: true, ...options });
const freed = (...args) => free(...args).freedNodes.map(({ name }) => name);
const ONE_EACH = [
  pooled('cheap-0'),
  pooled('dear-0'),
  replica('a-0', 'cheap-0', { cpu: '1' }),
  replica('b-0', 'dear-0', { cpu: '2' }),
];
const priced = (dear = {}) => withPools({ cheap: { price: 1 }, dear: { price: 5, ...dear } });

it('frees the most cost, within minimums and the pools that are named', () => {
  expect(freed(ONE_EACH, priced())).toEqual(['dear-0']);
  expect(freed(ONE_EACH, priced({ min: 1 }))).toEqual(['cheap-0']);
  expect(freed(ONE_EACH, priced(), { pool: ['cheap'] })).toEqual(['cheap-0']);
  expect(() => free(ONE_EACH, priced(), { pool: ['chep'] })).toThrow(/there is no pool "chep".*cheap/);
});

it('keeps the headroom', () => {
  const objects = times(4, (at) => [pooled(`work-${at}`), replica(`app${at}-0`, `work-${at}`, { cpu: '2' })]).flat();
  expect([0, 30, 40].map((headroom) => freed(objects, policy(), { headroom }).length)).toEqual([2, 1, 0]);
});

it('moves a pod to make room for another, and each step fits by itself', () => {
  const cpus = { 'wide-0': 2, 'narrow-0': 1 };
  const { moves, freedNodes } = free([
    ...['a', 'b', 'c'].map((name) => node(name)),
    replica('wide-0', 'a', { cpu: '2' }),
    pod('fixed-b', { nodeName: 'b', cpu: '2' }),
    replica('narrow-0', 'b', { cpu: '1' }),
    pod('fixed-c', { nodeName: 'c', cpu: '3' }),
  ]);
  expect(freedNodes.map(({ name }) => name)).toEqual(['a']);
  expect(moves.map(({ name, from, to }) => `${cpus[name]} ${from}>${to}`)).toEqual(['1 b>c', '2 a>b']);
});

it('frees a whole node past the usual limit, and says so if a given limit is too low', () => {
  const objects = ['a', 'b', 'c'].flatMap((name) => [
    node(name),
    ...times(12, (at) => replica(`app${at}-${name}`, name)),
  ]);
  expect(free(objects, policy(), { maxMoves: 10, freesOneNodeAtLeast: true })).toMatchObject({
    ok: true,
    moves: { length: 12 },
    freedNodes: [{}],
  });
  expect(free(objects, policy(), { maxMoves: 10 })).toMatchObject({
    ok: false,
    moves: [],
    stopped: 'the first node takes 12 moves to free, and --max-moves is 10',
  });
});

describe('--cordon', () => {
  const status = { conditions: [{ type: 'Ready', status: 'True' }] };
  const world = (a = {}) =>
    new ApplyCluster([
      node('a', a),
      node('c'),
      replica('web-0', 'a', { status }),
      replica('db-0', 'a', { status }),
      pod('fixed', { nodeName: 'c', cpu: '1' }),
    ]);
  const stateOf = ({ cluster }) => {
    const { unschedulable, annotations } = cluster.nodes.get('a').object;
    return [unschedulable, [...annotations.keys()]];
  };
  const options = { ...WAIVED, freeNodes: true, cordon: true };

  it('leaves a freed node cordoned', async () => {
    const each = world();
    expect([(await each.apply(options)).cordoned, stateOf(each)]).toEqual([true, [true, []]]);
  });

  const failSecondEviction = (each) => {
    each.intercept = (request, act) => {
      if (request === 'POST eviction' && each.evicted.length === 1) throw new ApiError(500, 'etcd is slow');
      return act();
    };
  };

  it('is undone for a node that could not be emptied', async () => {
    const each = world();
    failSecondEviction(each);
    expect([(await each.apply(options)).ok, each.evicted.length, stateOf(each)]).toEqual([false, 1, [false, []]]);
  });

  const cordonBy = (manager) => ({
    unschedulable: true,
    annotations: { 'berth/emptying': 'true' },
    metadata: { managedFields: [{ manager, fieldsV1: { 'f:spec': { 'f:unschedulable': {} } } }] },
  });

  it('that an operator has set after a killed run stays', async () => {
    const [own, operators] = [world(cordonBy('berth')), world(cordonBy('kubectl'))];
    for (const each of [own, operators]) await each.apply();
    expect([stateOf(own), stateOf(operators)]).toEqual([
      [false, []],
      [true, []],
    ]);
  });

  const refused = (name, cpu) =>
    pod(name, { cpu, status: { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] } });

  it.each([
    ['3500m', false],
    ['9', true],
  ])("of a killed run's empty node, beside a pending pod of %s cpu, stays: %s", async (cpu, stays) => {
    const each = new ApplyCluster([
      node('a', cordonBy('berth')),
      node('c'),
      pod('fixed', { nodeName: 'c', cpu: '1' }),
      refused('p', cpu),
    ]);
    await each.apply();
    expect(stateOf(each)).toEqual([stays, []]);
  });

  it("is undone if the last pod's replacement does not get ready", async () => {
    const each = world();
    const evict = each.evict.bind(each);
    each.evict = (name) => (evict(name), (each.replacementsGetReady = each.evicted.length < 2));
    expect([await each.apply(options), each.evicted.length, stateOf(each)]).toMatchObject([
      { ok: false, freedNodes: [] },
      2,
      [false, []],
    ]);
  });

  it.each([
    ['3500m', false],
    ['9', true],
    ['1', true],
  ])('goes on beside a new pod of %s cpu: %s', async (cpu, goesOn) => {
    const each = world();
    each.intercept = (request, act) => {
      if (request === 'POST eviction') each.cluster.set(readPod(Field.root(refused('more', cpu))));
      return act();
    };
    const { ok, stopped } = await each.apply(options);
    expect([ok, stateOf(each), each.runtime.time - NOW < 10_000]).toEqual([goesOn, [goesOn, []], true]);
    expect(stopped).toBe(goesOn ? undefined : 'default/more is pending and needs a, so the nodes are given back');
  });

  it("undoes a killed run's cordon, and never an operator's", async () => {
    const killed = world({ unschedulable: true, annotations: { 'berth/emptying': 'true' } });
    await killed.apply();
    const own = world({ unschedulable: true });
    failSecondEviction(own);
    await own.apply(options);
    expect([stateOf(killed), stateOf(own)]).toEqual([
      [false, []],
      [true, []],
    ]);
  });
});
