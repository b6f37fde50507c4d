import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { objectPath } from '../support/control-plane.ts';
import { FaultProxy, wakeOf } from '../support/fault-proxy.ts';
import { expectInvariants } from '../support/invariants.ts';
import { HOST, node, pod, policy, times } from '../support/objects.ts';
import { type FilterReply, bind, filter, hasRoom, untilLogged, untilMetric } from '../support/probes.ts';
import { until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { type BerthOptions, type SchedulerOptions, perNode, useStage } from '../support/stage.ts';

const WAKES = 'berth_wakeups_total{result="sent"}';
const only = (expression: string) => policy({ filters: { Expression: { expression, reason: 'not chosen' } } });
const urgent = (name: string) => pod(name, { cpu: '4', priorityClassName: 'urgent' });
/** Several of the waker's rounds, for showing that nothing happens. */
const someRounds = () => sleep(2000);

describe.skipIf(!has('kubernetes'))('staying in step', () => {
  const stage = useStage();

  async function start(options: BerthOptions & SchedulerOptions = {}) {
    const proxy = await FaultProxy.start(stage.plane);
    return { proxy, server: await stage.start({ kubeconfig: proxy.kubeconfig, ...options }) };
  }

  async function startWithoutScheduler(options: BerthOptions = {}) {
    const proxy = await FaultProxy.start(stage.plane);
    return { proxy, server: await stage.berth({ kubeconfig: proxy.kubeconfig, ...options }) };
  }

  const untilPlaced = (name: string) => until(`${name} to be placed`, async () => (await stage.plane.placed())[name]);

  describe('holds', () => {
    test.for(['decide', 'advise'] as const)('keep a burst exact while the watch shows nothing: %s', async (mode) => {
      await stage.create(times(5, (index) => node(`n${index}`)));
      const { proxy, server } = await start({ mode, alone: true });
      const dam = proxy.dam('pods');
      await stage.create(times(25, (index) => pod(`p${index}`, { cpu: '1' })));
      expect(Object.values(perNode(await stage.settle(20)))).toEqual([4, 4, 4, 4, 4]);
      expect(await server.metric('berth_holds')).toBe(20);
      dam.open();
      await expectInvariants(stage, server);
    });

    test('are taken for a known winner, move on bind, and end with the next attempt or the pod', async () => {
      await stage.create([node('a', { cpu: '5' }), node('b')]);
      const Pod = await stage.plane.create(pod('subject', { cpu: '3' }));
      const { proxy, server } = await startWithoutScheduler();
      const room = async () => [await hasRoom(server, 'a', '3'), await hasRoom(server, 'b', '3')];
      await filter(server, Pod, 'b');
      expect(await room()).toEqual([true, false]);
      await filter(server, Pod, 'a', 'b');
      expect(await room()).toEqual([true, true]);
      await server.call('prioritize', { Pod, NodeNames: ['a', 'b'] });
      expect(await room()).toEqual([false, true]);
      const dam = proxy.dam('pods');
      expect([await bind(server, Pod, 'b'), await bind(server, Pod, 'b')]).toEqual(['', '']);
      expect([await room(), await server.metric('berth_holds')]).toEqual([[true, false], 1]);
      dam.open();
      await untilMetric(server, 'berth_holds', 0, 5);

      await filter(server, await stage.plane.create(pod('brief', { cpu: '3' })), 'a');
      expect(await room()).toEqual([false, false]);
      await stage.plane.remove(pod('brief'));
      await untilMetric(server, 'berth_holds', 0, 5);
      expect(await server.metric('berth_holds_expired_total')).toBe(0);
    });

    test('run out, and the pod that was kept off is woken and evicts nobody', async () => {
      await stage.create([node('a'), node('b')], pod('low', { cpu: '4', nodeName: 'b' }));
      const { server } = await start();
      const heldAt = Date.now();
      await filter(server, await stage.plane.create(pod('unbound', { cpu: '4', schedulerName: 'other' })), 'a');
      await stage.create(urgent('kept-off'));
      expect(await untilLogged(server, 'vetoed preemption')).toContain('passing refusal');
      expect(await untilPlaced('kept-off')).toBe('a');
      expect(Date.now() - heldAt).toBeGreaterThanOrEqual(10_000);
      expect([await server.metric('berth_holds_expired_total'), await server.metric(WAKES)]).toEqual([1, 1]);
      expect(await expectInvariants(stage, server)).toEqual({ low: 'b', 'kept-off': 'a' });
    });
  });

  describe('waking', () => {
    test('follows a reload of the policy, outlasts a failed patch, and wakes one pod for one place', async () => {
      await stage.create(node('a'));
      const { proxy, server } = await start({ policy: only('false') });
      await stage.create(times(5, (index) => pod(`p${index}`, { cpu: '4' })));
      await stage.settle(0);
      await untilMetric(server, 'berth_waiting_pods', 5);
      const failed = proxy.on(wakeOf(), (call) => call.refuse(500, 'etcd is busy'), 1);
      stage.writePolicy(only('true'));
      await stage.settle(1);
      await someRounds();
      expect([failed.calls.length, await server.metric(WAKES)]).toEqual([1, 1]);
      const woken = (await stage.plane.pods()).filter(({ metadata }) => metadata.annotations?.['berth/woken-at']);
      expect(woken.map(({ spec }) => spec?.nodeName)).toEqual(['a']);
    });

    test("after a restart finds this scheduler's pods, vetoed and lately marked ones too", async () => {
      await stage.create([node('a', { cpu: '1' }), node('b')], pod('low', { cpu: '4', nodeName: 'b' }));
      const before = await stage.start({ policy: { ...only("node.name == 'b'"), preemption: { minRuntime: '1h' } } });
      const status = { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] };
      const unmarked = pod('unmarked', { schedulerName: 'second' });
      await stage.create([pod('refused'), urgent('vetoed'), pod('foreign', { schedulerName: 'other', status })]);
      const waitsForVictims = { schedulerName: 'second', status: { ...status, nominatedNodeName: 'elsewhere' } };
      await stage.create(pod('nominee', { cpu: '9', priorityClassName: 'urgent', ...waitsForVictims }));
      await Promise.all([stage.verdict('refused'), stage.verdict('vetoed'), stage.create(unmarked)]);
      await untilLogged(before, 'minRuntime');
      await before.stop();

      const args = ['--scheduler-name', 'default-scheduler,second'];
      const { proxy } = await startWithoutScheduler({ port: before.port, args });
      expect([await untilPlaced('refused'), await untilPlaced('vetoed')]).toEqual(['a', 'b']);
      expect(proxy.seen(wakeOf('unmarked'))).toEqual([]);
      await stage.plane.api('PATCH', `${objectPath(unmarked)}/status`, { status });
      await until('a wake-up', () => proxy.seen(wakeOf('unmarked')).length > 0);
      expect(proxy.seen(wakeOf('foreign'))).toEqual([]);
      expect(proxy.seen(wakeOf('nominee'))).toEqual([]);
    });

    test('follows a preempt call that failed, and outlasts the failure of its second write', async () => {
      const { proxy, server } = await start();
      proxy.dam('nodes');
      const unfetchable = proxy.on(
        ({ url }) => url.pathname.endsWith('/nodes/a'),
        (call) => call.refuse(500, 'etcd is busy'),
        1,
      );
      proxy.on(wakeOf('subject'), (call) => call.pass(), 1);
      const lost = proxy.on(wakeOf('subject'), (call) => call.cut(), 1);
      await stage.create(pod('low', { cpu: '4', nodeName: 'a' }), node('a'), urgent('subject'));
      expect(await untilPlaced('subject')).toBe('a');
      expect([unfetchable.calls.length, lost.calls.length]).toEqual([1, 1]);
      expect(await server.metric('berth_requests_total{verb="preempt",result="unready"}')).toBe(1);
    });

    test('never loops over a node that only kube-scheduler refuses, and still follows one that opens', async () => {
      // This berth overlooks taints, so it believes that the pod fits a node that it is never offered.
      const blind = (expression: string) => policy({ filters: { TaintToleration: false, Expression: { expression } } });
      await stage.create([node('tainted', { taints: [{ key: 'k', effect: 'NoSchedule' }] }), node('a')]);
      const { server } = await start({ policy: blind("node.name == 'tainted'") });
      await stage.create(pod('subject'));
      await untilMetric(server, 'berth_requests_total{verb="filter",result="refused"}', 2);
      await someRounds();
      expect(await server.metric(WAKES)).toBe(1);
      stage.writePolicy(blind('true'));
      expect(await untilPlaced('subject')).toBe('a');
    });

    test('forgets a pod that was deleted before the watch showed it, and keeps one that exists', async () => {
      await stage.create(node('a'));
      const { proxy, server } = await startWithoutScheduler({ policy: only('false') });
      proxy.dam('pods');
      for (const name of ['gone', 'there']) await filter(server, await stage.plane.create(pod(name)), 'a');
      expect(await server.metric('berth_waiting_pods')).toBe(2);
      await stage.plane.remove(pod('gone'));
      await untilMetric(server, 'berth_waiting_pods', 1, 15);
      stage.writePolicy(only('true'));
      expect(await untilLogged(server, 'woke a waiting pod')).toContain('default/there');
    });
  });

  describe('no needless eviction', () => {
    test('for a pod that a lagging cache refused, which is woken when that catches up', async () => {
      const leaving = pod('leaving', { cpu: '4', nodeName: 'a' });
      await stage.create([node('a'), node('b')], [leaving, pod('low', { cpu: '4', nodeName: 'b' })]);
      const { proxy, server } = await start();
      const dam = proxy.dam('pods');
      await stage.plane.remove(leaving);
      await stage.create(urgent('subject'));
      expect(await untilLogged(server, 'vetoed preemption')).toContain('passing refusal');
      dam.open();
      expect(await expectInvariants(stage, server)).toEqual({ low: 'b', subject: 'a' });
    });

    test('for a pod that is tried again before its victim looks deleted, which keeps its nomination', async () => {
      await stage.create([node('a'), node('b')]);
      const lows = await Promise.all(
        times(2, (index) => stage.plane.create(pod(`low-${index}`, { cpu: '2', nodeName: 'b' }))),
      );
      const Pod = await stage.plane.create(pod('subject', { cpu: '2', priorityClassName: 'urgent' }));
      const { server } = await startWithoutScheduler({
        policy: only("node.name == 'b'"),
        args: ['--scheduler-name', 'none'],
      });
      // Whether kube-scheduler picks another victim the second time is chance, so its calls are made by hand.
      const attempt = async (victim: number) => {
        await filter(server, Pod, 'a');
        const NodeNameToMetaVictims = { b: { Pods: [{ UID: lows[victim]?.metadata.uid }], NumPDBViolations: 0 } };
        const reply = await server.call<{ NodeNameToMetaVictims: object }>('preempt', { Pod, NodeNameToMetaVictims });
        return Object.keys(reply.NodeNameToMetaVictims);
      };
      expect(await attempt(0)).toEqual(['b']);
      await stage.plane.api('PATCH', `${objectPath(pod('subject'))}/status`, { status: { nominatedNodeName: 'b' } });
      expect(await attempt(1)).toEqual([]);
      await untilMetric(server, WAKES, 1);
      expect((await stage.plane.api('GET', objectPath(pod('subject')))).status?.nominatedNodeName).toBe('b');
      expect(await attempt(1)).toEqual(['b']);
    });

    test.for([
      ['berth refuses the free node', ['a', 'b']],
      ['no node is free', ['b']],
    ] as const)('but one victim goes as soon as minRuntime allows, when %s', async ([, names]) => {
      await stage.create(names.map((name) => node(name)));
      const { server } = await start({ policy: { ...only("node.name == 'b'"), preemption: { minRuntime: '4s' } } });
      await stage.create(times(2, (index) => pod(`low-${index}`, { cpu: '2', nodeName: 'b' })));
      await until('berth to see the victims', async () => !(await hasRoom(server, 'b', '1')));
      await stage.create(pod('subject', { cpu: '2', priorityClassName: 'urgent' }));
      expect(await untilLogged(server, 'vetoed preemption')).toContain('minRuntime');
      expect(await untilPlaced('subject')).toBe('b');
      expect(perNode(await stage.plane.placed())).toEqual({ b: 2 });
      expect(await server.metric(WAKES)).toBe(1);
    });
  });

  test('sampling: pods reach the one node that fits each, and evict nobody meanwhile', async () => {
    await stage.create(times(200, (index) => node(`n${String(index).padStart(3, '0')}`)));
    await stage.create(node('taken'), pod('low', { cpu: '4', nodeName: 'taken' }));
    const { server } = await start({
      policy: only("node.name == pod.labels['wants'] || node.name == 'taken'"),
      base: { percentageOfNodesToScore: 10 },
    });
    const wishes = { p0: 'n150', p1: 'n050', p2: 'n160', p3: 'n060' };
    for (const [name, wants] of Object.entries(wishes)) {
      await stage.create(pod(name, { cpu: '4', labels: { wants }, priorityClassName: 'urgent' }));
    }
    await until('all to be placed', async () => Object.keys(await stage.plane.placed()).length >= 5);
    expect(await stage.plane.placed()).toEqual({ ...wishes, low: 'taken' });
    expect(await untilLogged(server, 'refused every node')).toContain('0/100 nodes');
  });

  // Among other pods, each bind has the rest retried, and they may all be placed before berth wakes one.
  test('sampling: a lone pod is woken until its node comes round', async () => {
    await stage.create(times(500, (index) => node(`n${index}`)));
    const { proxy, server } = await start({
      policy: only("node.name == 'n250'"),
      base: { percentageOfNodesToScore: 10 },
    });
    await stage.create(pod('first'));
    await untilPlaced('first');

    // The rotation has just passed that node, and is five samples long. kube-scheduler retries only once by itself.
    const stalled = proxy.on(wakeOf('second'), () => undefined, 1);
    await stage.create(pod('second'));
    const wake = await stalled.struck();
    await someRounds();
    expect(await stage.plane.placed()).toEqual({ first: 'n250' });
    await wake.pass();
    expect(await untilPlaced('second')).toBe('n250');
    expect(await server.metric(WAKES)).toBeGreaterThan(0);
  });

  describe('a node that berth has not seen', () => {
    test('is fetched and judged like any other, and takes no more than fits', async () => {
      const { proxy, server } = await start({ alone: true, policy: only("node.name != 'shunned'") });
      const dam = proxy.dam('nodes');
      await stage.create(
        [node('shunned'), node('a')],
        times(5, (index) => pod(`p${index}`, { cpu: '1' })),
      );
      expect(perNode(await stage.settle(4))).toEqual({ a: 4 });
      expect(await server.metric('berth_cache_size{kind="Node"}')).toBe(0);
      dam.open();
      await untilMetric(server, 'berth_cache_size{kind="Node"}', 2);
      expect(await hasRoom(server, 'a', '1')).toBe(false);
    });

    test('is taken from the call if sent whole, refused alone if gone, and an Error if it cannot be had', async () => {
      await stage.create(node('known'));
      const { proxy, server } = await startWithoutScheduler();
      const Pod = pod('subject', { cpu: '2', metadata: { uid: 'subject' } });
      const isFetch = ({ url }: { url: URL }) => url.pathname.includes('/nodes/');
      const items = [node('large'), node('small', { cpu: '1' })];
      const whole = await server.call<FilterReply>('filter', { Pod, Nodes: { items } });
      expect(whole.Nodes?.items.map(({ metadata }) => metadata.labels?.[HOST])).toEqual(['large']);
      expect(proxy.seen(isFetch)).toEqual([]);

      expect(await filter(server, Pod, 'known', 'gone')).toMatchObject({
        NodeNames: ['known'],
        FailedAndUnresolvableNodes: { gone: "node(s) didn't exist any more" },
      });
      proxy.on(isFetch, (call) => call.refuse(500, 'etcd is busy'));
      expect((await filter(server, Pod, 'known', 'gone')).Error).toContain('etcd is busy');
    });
  });
});
