import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { DEFAULT_TIMING, deadlineOf } from '../../src/util/telemetry/timing.ts';
import { objectPath } from '../support/control-plane.ts';
import { FaultProxy, bindingOf, watchOf } from '../support/fault-proxy.ts';
import { expectInvariants } from '../support/invariants.ts';
import { type Manifest, node, pod } from '../support/objects.ts';
import { bind, filter, hasRoom, untilLogged, untilMetric } from '../support/probes.ts';
import { until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { type BerthOptions, type SchedulerOptions, useStage } from '../support/stage.ts';
import { startVerbGate } from '../support/verb-gate.ts';

describe.skipIf(!has('kubernetes'))('a faulty bind', () => {
  const stage = useStage();

  async function start(options?: BerthOptions & SchedulerOptions) {
    const proxy = await FaultProxy.start(stage.plane);
    return { proxy, server: await stage.start({ kubeconfig: proxy.kubeconfig, ...options }) };
  }

  test('a lost reply is settled by sending the Binding again, with no help from the watch', async () => {
    await stage.create(node('a'));
    const { proxy, server } = await start({ alone: true });
    const dam = proxy.dam('pods');
    const lost = proxy.on(bindingOf('first'), (call) => call.send().then(() => call.cut()), 1);
    await stage.create(pod('first', { cpu: '3' }), pod('second', { cpu: '3' }));
    await lost.struck();
    await untilLogged(server, 'a Binding in doubt is settled: bound');
    expect(proxy.seen(bindingOf('first'))).toHaveLength(2);
    expect(await stage.verdict('second')).toContain('Insufficient cpu');
    expect(await server.metric('berth_holds')).toBe(1);
    dam.open();
    expect(await expectInvariants(stage, server)).toEqual({ first: 'a' });
  });

  test('a write that commits late keeps its place, past the life of a hold and through refusals', async () => {
    await stage.create(node('a'));
    const { proxy, server } = await start({ timing: { reservationMs: 2000 } });
    const stalled = proxy.on(bindingOf('first'), () => undefined, 1);
    proxy.on(bindingOf('first'), (call) => call.refuse(403, 'refused this time'));
    await stage.create(pod('first', { cpu: '3' }));
    const late = await stalled.struck();
    await until('filter to answer Error', async () => (await stage.verdict('first')).includes('is not settled yet'));
    // kube-scheduler has forgotten the first pod, so only berth keeps the second off.
    await stage.create(pod('second', { cpu: '3' }));
    await until('a hold to have run out', () => Date.now() - late.at > 3000);
    expect(await stage.verdict('second')).toContain('Insufficient cpu');
    expect(await server.metric('berth_bindings_in_doubt')).toBe(1);
    expect(await stage.plane.placed()).toEqual({});
    expect((await late.send()).statusCode).toBe(201);
    expect(await expectInvariants(stage, server)).toEqual({ first: 'a' });
  });

  test('a Binding gets through an API server that needs four seconds and drops a write whose client left', async () => {
    await stage.create(node('a'));
    const { proxy, server } = await start();
    const slow = proxy.on(bindingOf(), async (call) => {
      await sleep(4000);
      if (call.isOpen) await call.pass();
    });
    await stage.create(pod('first'));
    expect(await expectInvariants(stage, server)).toEqual({ first: 'a' });
    expect(slow.calls).toHaveLength(2);
  });

  test('a definite refusal frees the place at once, and its reason reaches the pod', async () => {
    await stage.create(node('a'));
    const { proxy, server } = await start();
    proxy.on(bindingOf('first'), (call) => call.refuse(403, 'denied by a webhook'));
    await stage.create(pod('first', { cpu: '3' }));
    expect(await stage.verdict('first')).toContain('denied by a webhook');
    await stage.create(pod('second', { cpu: '3' }));
    expect(await expectInvariants(stage, server)).toEqual({ second: 'a' });
  });

  test('after a stall, a bind that was waiting sees the pods that came meanwhile', async () => {
    await stage.create(node('a'));
    const late = await stage.plane.create(pod('late', { cpu: '3' }));
    const proxy = await FaultProxy.start(stage.plane);
    const server = await stage.berth({ kubeconfig: proxy.kubeconfig });
    // The watch that was open during the stall never brings the other pod.
    const before = proxy.seen(watchOf('pods'));
    proxy.onEvents('pods', (line, call) => (before.includes(call) ? undefined : line));
    server.child.signal('SIGSTOP');
    const answer = bind(server, late, 'a');
    await Promise.all([stage.create(pod('other', { cpu: '3', nodeName: 'a' })), sleep(2000)]);
    const resumedAt = Date.now();
    server.child.signal('SIGCONT');
    let refusal = await answer;
    // On a busy machine the catch-up outlasts the call, and kube-scheduler would then try again.
    if (
      Date.now() - resumedAt >= deadlineOf('catchUp', DEFAULT_TIMING) &&
      /berth is not ready|not be sent in time/.test(refusal)
    ) {
      await until('berth to catch up', () => server.isReady());
      refusal = await bind(server, late, 'a');
    }
    expect(refusal).toContain('Insufficient cpu');
    expect(await stage.plane.placed()).toEqual({ other: 'a' });
  });

  test('no Binding is sent once kube-scheduler has hung up', async () => {
    await stage.create(node('a'));
    const { metadata } = await stage.plane.create(pod('subject'));
    const proxy = await FaultProxy.start(stage.plane);
    const server = await stage.berth({ kubeconfig: proxy.kubeconfig });
    const throttled = proxy.on(bindingOf(), (call) => call.refuse(429, 'slow down', { 'retry-after': '1' }), 1);
    const caller = new AbortController();
    const body = JSON.stringify({ PodName: 'subject', PodNamespace: 'default', PodUID: metadata.uid, Node: 'a' });
    const answer = fetch(`${server.url}/bind`, { method: 'POST', body, signal: caller.signal });
    await throttled.struck();
    caller.abort();
    await expect(answer).rejects.toThrow('aborted');
    await untilMetric(server, 'berth_holds', 0);
    // A stop waits for every Binding that is still to be settled.
    expect(await server.stop('SIGTERM')).toBe(0);
    expect([proxy.seen(bindingOf()).length, await stage.plane.placed()]).toEqual([1, {}]);
  });

  test('a nominated pod is not let into the place of a Binding in doubt', async () => {
    const proxy = await FaultProxy.start(stage.plane);
    await stage.create(node('a'));
    const first = await stage.plane.create(pod('first', { cpu: '3' }));
    const nominee = await stage.plane.create(pod('nominee', { cpu: '3' }));
    const server = await stage.berth({ kubeconfig: proxy.kubeconfig });
    const stalled = proxy.on(bindingOf('first'), () => undefined);
    expect(await bind(server, first, 'a')).toContain('has not confirmed');
    const nominated = await stage.plane.api('PATCH', `${objectPath(pod('nominee'))}/status`, {
      status: { nominatedNodeName: 'a' },
    });
    expect((await filter(server, nominated, 'a')).FailedNodes).toEqual({ a: 'Insufficient cpu' });
    expect(await bind(server, nominee, 'a')).toContain('Insufficient cpu');
    await (await stalled.struck()).send();
    proxy.cut(bindingOf());
    expect(await expectInvariants(stage, server)).toEqual({ first: 'a' });
  });

  test('a pod that is bound and deleted while the watch is down leaves no hold', async () => {
    await stage.create(node('a'));
    const { proxy, server } = await start({ timing: { confirmMs: 3000 } });
    proxy.dam('pods');
    await stage.create(pod('brief', { cpu: '4' }));
    await stage.settle(1);
    await stage.plane.remove(pod('brief'));
    await stage.create(pod('next', { cpu: '4' }));
    expect(await server.metric('berth_holds')).toBe(1);
    const expired = proxy.on(watchOf('pods'), (call) => call.refuse(410, 'too old resource version'), 1);
    proxy.cut(watchOf('pods'));
    proxy.onEvents('pods', undefined);
    await expired.struck();
    expect(await expectInvariants(stage, server)).toEqual({ next: 'a' });
  });

  test.for(['prioritize', 'bind', 'the Binding'])('a pod or node goes or is made again before %s', async (point) => {
    const proxy = await FaultProxy.start(stage.plane);
    const server = await stage.berth({ kubeconfig: proxy.kubeconfig });
    const gate = await startVerbGate(server);
    await stage.scheduler(server, { settings: { url: gate.url } });
    const isSent = point === 'the Binding';

    /** The pod would go to the larger of two nodes of its own. Resolves when the attempt has met the change. */
    async function attempt(name: string, change: (made: { large: Manifest; subject: Manifest }) => Promise<unknown>) {
      const labels = { case: name };
      const large = node(`${name}-large`, { cpu: '16', labels });
      const subject = pod(name, { cpu: '2', nodeSelector: labels });
      await stage.create([large, node(`${name}-small`, { labels })]);
      await until(
        'the nodes',
        async () => (await hasRoom(server, `${name}-small`, '1')) && hasRoom(server, `${name}-large`, '1'),
      );
      const act = () => change({ large, subject });
      const met = isSent
        ? new Promise((resolve) => proxy.on(bindingOf(name), (call) => resolve(act().then(() => call.pass())), 1))
        : gate.before(point, act);
      await stage.create(subject);
      await met;
    }

    await attempt('pod-gone', ({ subject }) => stage.plane.remove(subject));
    await untilMetric(server, 'berth_holds', 0, 5);
    await attempt('pod-again', async ({ subject }) => {
      await stage.plane.remove(subject);
      // The decision that was made for the first pod must not bind this one.
      await stage.create(pod('pod-again', { nodeSelector: { 'kubernetes.io/hostname': 'pod-again-small' } }));
    });
    await attempt('node-gone', async ({ large }) => {
      await stage.plane.remove(large);
      await until('berth to see it', async () => (await hasRoom(server, 'node-gone-large', '1')) === undefined);
    });
    await attempt('node-again', async ({ large }) => {
      await stage.plane.remove(large);
      await stage.create(node('node-again-large', { cpu: isSent ? '3' : '1', labels: { case: 'node-again' } }));
      await until('berth to see it', async () => (await hasRoom(server, 'node-again-large', '4')) === false);
    });

    // A Binding that is sent cannot be called back, as with stock kube-scheduler. The pod collector deletes such a pod.
    expect(await stage.settle(3)).toEqual({
      'pod-again': 'pod-again-small',
      'node-gone': isSent ? 'node-gone-large' : 'node-gone-small',
      'node-again': isSent ? 'node-again-large' : 'node-again-small',
    });
    if (isSent) await stage.plane.remove(pod('node-gone'));
    await expectInvariants(stage, server);
  });

  test('a pod watch that lags during a preemption costs no second victim', async () => {
    const names = ['a', 'b', 'c'];
    await stage.create(names.map((name) => node(name)));
    await stage.create(names.map((name) => pod(`low-${name}`, { cpu: '4', nodeName: name })));
    const { proxy, server } = await start();
    const dam = proxy.dam('pods');
    await stage.create(pod('urgent', { cpu: '4', priorityClassName: 'urgent' }));
    const home = await until('the pod to be placed', async () => (await stage.plane.placed()).urgent);
    expect(dam.holds()).toBe(true);
    expect((await server.send('/explain', JSON.stringify({ name: `low-${home}` }))).status).toBe(200);
    dam.open();
    const survivors = names.filter((name) => name !== home).map((name) => [`low-${name}`, name]);
    expect(await expectInvariants(stage, server)).toEqual({ urgent: home, ...Object.fromEntries(survivors) });
  });
});
