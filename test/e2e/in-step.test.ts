import { describe, expect, test } from 'vitest';
import { objectPath } from '../support/control-plane.ts';
import { FaultProxy, wakeOf } from '../support/fault-proxy.ts';
import { expectInvariants } from '../support/invariants.ts';
import { HOST, node, pod, policy, times } from '../support/objects.ts';
import { type FilterReply, bind, filter, hasRoom, untilLogged, untilMetric } from '../support/probes.ts';
import { until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { type BerthOptions, type SchedulerOptions, perNode, useEmbeddedStage } from '../support/stage.ts';

const WAKES = 'berth_wakeups_total{result="sent"}';
const only = (expression: string) => policy({ filters: { Expression: { expression, reason: 'not chosen' } } });
const urgent = (name: string) => pod(name, { cpu: '4', priorityClassName: 'urgent' });

describe.skipIf(!has('kubernetes'))('staying in step', () => {
  const stage = useEmbeddedStage();

  async function start(options: BerthOptions & SchedulerOptions = {}) {
    const proxy = await FaultProxy.start(stage.plane);
    return { proxy, server: await stage.start({ kubeconfig: proxy.kubeconfig, ...options }) };
  }

  async function startWithoutScheduler(options: BerthOptions = {}) {
    const proxy = await FaultProxy.start(stage.plane);
    return { proxy, server: await stage.berth({ kubeconfig: proxy.kubeconfig, ...options }) };
  }

  const untilPlaced = (name: string) => until(`${name} to be placed`, async () => (await stage.plane.placed())[name]);

  describe('assumed pods', () => {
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

    test('are reserved for a known winner, move on bind, and end with the next attempt or the pod', async () => {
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
      await untilMetric(server, 'berth_holds', 0);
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
      await untilMetric(server, WAKES, 1);
      await untilMetric(server, 'berth_holds', 0);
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
