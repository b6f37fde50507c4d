import { expect, test } from 'vitest';
import { TestExtender } from '../../support/extender.ts';
import { ZONE, node, pod, policy, times } from '../../support/objects.ts';
import { Scene } from '../../support/scene.ts';

const GATE = { name: 'berth/policy' };
const gated = (name: string, options = {}) =>
  pod(name, { labels: { app: 'job' }, schedulingGates: [GATE], ...options });
const capOf = (max: number, rest = {}) =>
  policy({ filters: { MaxPodsPerDomain: { topologyKey: ZONE, max, groupBy: ['app'], ...rest } } });
const zones = (...names: string[]) => names.map((name) => node(name, { labels: { [ZONE]: name } }));

test('one pod is let through for each place, by priority, and the next when a place is free', async () => {
  const pods = [...times(4, (index) => gated(`p${index}`)), gated('urgent', { priority: 1 })];
  const berth = new TestExtender([...zones('a'), ...pods], { policy: capOf(2) });
  expect(await berth.after(60_000)).toEqual(['urgent ungate', 'p0 ungate']);
  berth.change('p0', { spec: { nodeName: 'a' } });
  expect(await berth.after(5000)).toEqual([]);
  berth.remove('p0');
  expect(await berth.after(1000)).toEqual(['p1 ungate']);
});

test('it does not wait for free resources, so that preemption and autoscalers see the pod', async () => {
  const objects = [...zones('a'), pod('full', { cpu: '4', nodeName: 'a' })];
  for (const cpu of ['1', '100']) {
    const berth = new TestExtender([...objects, gated('p0', { cpu }), gated('p1', { cpu })], { policy: capOf(1) });
    expect(await berth.after(60_000)).toEqual(['p0 ungate']);
  }
});

const REFUSED = { status: { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] } };

test.each([
  ['one that can run', {}, []],
  ['one that must preempt', { cpu: '4', priority: 1 }, [pod('low', { nodeName: 'a' })]],
])('a pod that kube-scheduler has refused gives its place to %s, and the cap holds', async (_, rest, others) => {
  const pods = [gated('huge', { cpu: '99', priority: 2 }), gated('p0', rest), gated('p1', rest)];
  const berth = new TestExtender([...zones('a'), ...others, ...pods], { policy: capOf(1) });
  expect(await berth.after(60_000)).toEqual(['huge ungate']);
  berth.change('huge', REFUSED);
  expect(await berth.after(60_000)).toEqual(['p0 ungate']);
  berth.change('p0', { spec: { nodeName: 'a' } });
  berth.change('huge', { spec: { containers: pod('small').spec.containers } });
  expect([await berth.after(60_000), await berth.filter('huge', 'a')]).toEqual([[], []]);
});

test('a refused pod keeps its place against its like, and while it preempts', async () => {
  const huge = times(2, (index) => gated(`huge${index}`, { cpu: '99' }));
  const berth = new TestExtender([...zones('a'), ...huge], { policy: capOf(1) });
  expect(await berth.after(1000)).toEqual(['huge0 ungate']);
  berth.change('huge0', REFUSED);
  expect(await berth.after(60_000)).toEqual([]);
  berth.change('huge0', { status: { nominatedNodeName: 'a' } });
  berth.change('small', gated('small'));
  expect(await berth.after(60_000)).toEqual([]);
});

test('a place on a node that the pod cannot use does not count', async () => {
  const inA = { nodeSelector: { [ZONE]: 'a' } };
  const berth = new TestExtender([...zones('a', 'b'), gated('p0', inA), gated('p1', inA)], { policy: capOf(1) });
  expect(await berth.after(60_000)).toEqual(['p0 ungate']);
});

test('a pod that an earlier berth let through keeps its place', async () => {
  const earlier = gated('earlier', {
    schedulingGates: [],
    annotations: { 'berth/waiting-since': '2026-06-01T12:00:00Z' },
  });
  expect(await new TestExtender([...zones('a'), earlier, gated('p')], { policy: capOf(1) }).after(60_000)).toEqual([]);
});

test('a pending pod of another namespace takes no place for long', async () => {
  const stuck = { namespace: 'other', nodeSelector: { no: 'where' } };
  const forged = pod('forged', { ...stuck, annotations: { 'berth/waiting-since': 'x' } });
  const rules = { policy: policy({ filters: { Expression: { expression: 'node.podCount < 1' } } }) };
  expect(await new TestExtender([node('a'), forged, gated('p')], rules).after(100)).toEqual(['p ungate']);
  const berth = new TestExtender([node('a'), gated('first', { ...stuck, priority: 1 }), gated('p')], rules);
  expect([await berth.after(9000), await berth.after(5000)]).toEqual([['first ungate'], ['p ungate']]);
});

test('pods that cannot be patched do not hold up the others', async () => {
  const berth = new TestExtender([...zones('a'), ...times(100, (index) => gated(`bad${index}`)), gated('good')]);
  berth.failWith = (name) => (name === 'good' ? undefined : 422);
  expect(await berth.after(6000)).toEqual(['good ungate']);
});

test('maxWait runs behind the gate, and does not start again after it', async () => {
  const berth = new TestExtender([node('no-zone'), gated('p')], { policy: capOf(1, { maxWait: '1m' }) });
  expect([await berth.after(59_000), await berth.after(2000)]).toEqual([[], ['p ungate']]);
  expect(await berth.filter('p', 'no-zone')).toEqual(['no-zone']);
});

test('other gates go first, and maxWait starts when they have', async () => {
  const queued = gated('p', { schedulingGates: [{ name: 'example.com/queue' }, GATE] });
  const berth = new TestExtender([node('no-zone'), queued], { policy: capOf(1, { maxWait: '1m' }) });
  expect(await berth.after(120_000)).toEqual([]);
  berth.change('p', { spec: { schedulingGates: [GATE] } });
  expect([await berth.after(59_000), await berth.after(2000)]).toEqual([['p touch'], ['p ungate']]);
});

test('without the right to patch pods it says so, and goes on once it has it', async () => {
  const berth = new TestExtender([...zones('a'), gated('p')]);
  berth.failWith = () => 403;
  await berth.after(100);
  expect(berth.runtime.lines.join()).toContain('grant patch on pods');
  berth.failWith = () => undefined;
  expect(await berth.after(6000)).toEqual(['p ungate']);
});

test('explain and simulate know that berth removes this gate', () => {
  const scene = new Scene([...zones('a'), gated('p0'), gated('p1')], capOf(1));
  expect(scene.explain(gated('p0')).notes).toMatchObject([{ kind: 'gates', blocks: false }]);
  expect(scene.simulate([])).toMatchObject({
    placed: [{ name: 'p0' }],
    pending: [{ name: 'p1', summary: expect.stringMatching(/^It stays behind the gate berth\/policy. 0\/1 nodes/) }],
  });
});

test("it removes its own gate from a pod that a later webhook gave to another scheduler, but not another berth's", async () => {
  const renamed = (name, rest = {}) => gated(name, { schedulerName: 'batch', ...rest });
  const pods = [
    renamed('by-template', { schedulingGates: [{ name: 'quota' }, GATE] }),
    renamed('by-webhook', { annotations: { 'berth/gated-for': 'berth' } }),
    renamed('of-another', { annotations: { 'berth/gated-for': 'batch' } }),
  ];
  const berth = new TestExtender([...zones('a'), ...pods], { policy: capOf(1), names: ['berth'] });
  expect(await berth.after(60_000)).toEqual(['by-template ungate', 'by-webhook ungate']);
  expect(pods.map(({ metadata }) => berth.pod(metadata.name).gates)).toEqual([['quota'], [], [GATE.name]]);
});
