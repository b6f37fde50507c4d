import { describe, expect, test } from 'vitest';
import { CONNECTIONS } from '../../src/cluster/kube/api-client.ts';
import { type Call, FaultProxy, bindingOf, listOf, watchOf } from '../support/fault-proxy.ts';
import { expectInvariants } from '../support/invariants.ts';
import { node, pod, times } from '../support/objects.ts';
import { bind, filter, hasRoom, untilLogged, untilMetric } from '../support/probes.ts';
import { until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { useStage } from '../support/stage.ts';

const old = pod('old', { cpu: '4', nodeName: 'a' });
const EXPIRED = JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old resource version' } });
const expire = ({ response }: Call) => response.end(`${EXPIRED}\n`);

/** An answer that never ends and is never silent, so that no time-out frees its connection. */
function trickle({ response }: Call): void {
  response.writeHead(503).write(' ');
  const timer = setInterval(() => response.write(' '), 500);
  response.on('close', () => clearInterval(timer));
}

describe.skipIf(!has('kubernetes'))('a faulty watch', () => {
  const stage = useStage();

  /** Node a is full. */
  async function start(kubeconfigFor = (proxy: FaultProxy) => proxy.kubeconfig, timing = {}) {
    const proxy = await FaultProxy.start(stage.plane);
    await stage.create(node('a'), old);
    return { proxy, server: await stage.start({ kubeconfig: kubeconfigFor(proxy), timing }) };
  }

  /** Only a berth that learns of the deletion can place `next`. */
  async function makeRoom() {
    await stage.plane.remove(old);
    await stage.create(pod('next', { cpu: '4' }));
  }

  test('a connection that goes silent is noticed and replaced', async () => {
    const { proxy, server } = await start();
    let silent: Call | undefined;
    proxy.onEvents('pods', (line, call) => ((silent ??= call) === call ? new Promise(() => undefined) : line));
    await makeRoom();
    expect(await stage.verdict('next')).toContain('Insufficient cpu');
    expect(await expectInvariants(stage, server)).toEqual({ next: 'a' });
    await untilLogged(server, 'the watch of pods is silent');
  });

  test('an event that is cut in mid-line is fetched again, without a relist', async () => {
    const { proxy, server } = await start();
    const endings = [(call: Call) => call.response.end(), (call: Call) => call.cut()];
    proxy.onEvents('pods', async (line, call) => {
      const ending = line.includes('"DELETED"') ? endings.shift() : undefined;
      if (!ending) return line;
      await new Promise((resolve) => call.response.write(line.slice(0, 200), resolve));
      ending(call);
      await until('the connection to close', () => !call.isOpen);
      return undefined;
    });
    await makeRoom();
    expect(await expectInvariants(stage, server)).toEqual({ next: 'a' });
    expect(endings).toEqual([]);
    await untilLogged(server, 'cut in the middle of an event');
    expect(proxy.seen(listOf('pods'))).toHaveLength(1);
    expect(proxy.seen(watchOf('pods')).at(-1)?.url.searchParams.get('allowWatchBookmarks')).toBe('true');
  });

  test('410 leads to a paged relist that compares by UID, and survives a page token that expires', async () => {
    const [gone, remade] = [node('gone'), pod('remade', { cpu: '3', nodeName: 'b' })];
    const ballast = times(260, (index) => pod(`ballast-${index}`, { requests: {}, nodeName: `full-${index % 4}` }));
    await stage.create([node('b'), gone, ...times(4, (index) => node(`full-${index}`, { cpu: '1' }))], remade, ballast);
    const { proxy, server } = await start();
    const dams = [proxy.dam('pods'), proxy.dam('nodes')];
    await Promise.all([stage.plane.remove(gone), stage.plane.remove(remade)]);
    await stage.create(pod('remade', { cpu: '1', nodeName: 'b' }));
    await makeRoom();
    expect(await hasRoom(server, 'b', '3')).toBe(false);

    const isLaterPage = (call: Call) => listOf('pods')(call) && call.url.searchParams.has('continue');
    const faults = [
      proxy.on(watchOf('pods'), expire, 1),
      proxy.on(watchOf('nodes'), (call) => call.refuse(410, 'too old resource version'), 1),
      proxy.on(isLaterPage, (call) => call.refuse(410, 'The provided continue parameter is too old'), 1),
    ];
    proxy.cut(watchOf('pods'));
    proxy.cut(watchOf('nodes'));
    for (const dam of dams) dam.open();
    await Promise.all(faults.map((fault) => fault.struck()));
    expect(await expectInvariants(stage, server)).toMatchObject({ next: 'a' });
    expect([await hasRoom(server, 'b', '3'), await hasRoom(server, 'gone', '1')]).toEqual([true, undefined]);
  });

  test('a watch that always ends in a relist backs off, and so does one whose version is ahead', async () => {
    const { proxy, server } = await start();
    const ahead = proxy.on(watchOf('nodes'), (call) => call.refuse(504, 'Timeout: Too large resource version: 9'), 1);
    const fault = proxy.on(watchOf('pods'), expire, 5);
    proxy.cut(watchOf('nodes'));
    proxy.cut(watchOf('pods'));
    expect((await fault.struck(5)).at - (await fault.struck(4)).at).toBeGreaterThanOrEqual(800);
    await ahead.struck();
    await makeRoom();
    expect(await expectInvariants(stage, server)).toEqual({ next: 'a' });
    expect(proxy.seen(listOf('nodes'))).toHaveLength(2);
  });

  test('429 is retried no sooner than Retry-After says, for a watch and for a Binding', async () => {
    const { proxy, server } = await start();
    const faults = [watchOf('pods'), bindingOf('next')].map((match) =>
      proxy.on(match, (call) => call.refuse(429, 'Too many requests', { 'retry-after': '2' }), 1),
    );
    proxy.cut(watchOf('pods'));
    await makeRoom();
    expect(await expectInvariants(stage, server)).toEqual({ next: 'a' });
    for (const fault of faults) {
      const [refused, calls] = [await fault.struck(), proxy.seen(fault.match)];
      expect((calls[calls.indexOf(refused) + 1]?.at ?? 0) - refused.at).toBeGreaterThanOrEqual(1990);
    }
  });

  test('after 401 the rotated token is read', async () => {
    const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
    const [first, second] = [await stage.plane.tokenFor('first', rules), await stage.plane.tokenFor('second', rules)];
    const tokenFile = stage.plane.scratch.write('token', first);
    const { proxy, server } = await start(({ url }) => stage.plane.kubeconfigFor({ tokenFile }, url));
    // The API server would go on accepting a revoked token from its cache for a while.
    const revoked = proxy.on(
      ({ token }) => token === first,
      (call) => call.refuse(401, 'Unauthorized'),
    );
    proxy.cut(watchOf('pods'));
    await untilLogged(server, 'does not accept the credentials');
    stage.plane.scratch.write('token', second);
    await makeRoom();
    expect(await expectInvariants(stage, server)).toEqual({ next: 'a' });
    expect(revoked.calls.length).toBeGreaterThan(0);
    expect(proxy.seen(bindingOf('next')).at(-1)?.token).toBe(second);
  });

  test('403 on one kind makes berth unready, every verb says why, and it recovers', async () => {
    const { proxy, server } = await start(undefined, { staleMs: 3000 });
    const fault = proxy.on(watchOf('storageclasses'), (call) => call.refuse(403, 'storageclasses is forbidden'));
    proxy.cut(watchOf('storageclasses'));
    await fault.struck();
    expect(await server.isReady()).toBe(true);
    await untilMetric(server, 'berth_ready', 0);

    const why = /watch of storageclasses is broken .*grant list and watch on storageclasses/;
    const Pod = pod('asked', { metadata: { uid: 'asked' } });
    const refusal = { status: 503, text: expect.stringMatching(why) };
    expect(await server.send('/readyz')).toEqual(refusal);
    expect((await server.send('/healthz')).status).toBe(200);
    expect(await server.send('/healthz/scheduler')).toEqual(refusal);
    expect(await untilLogged(server, "failing kube-scheduler's liveness probe")).toMatch(why);
    expect((await filter(server, Pod, 'a')).Error).toMatch(why);
    expect(await bind(server, Pod, 'a')).toMatch(why);
    expect(await server.send('/prioritize', JSON.stringify({ Pod, NodeNames: ['a'] }))).toEqual(refusal);
    expect(await server.send('/preempt', JSON.stringify({ Pod, NodeNameToMetaVictims: {} }))).toEqual(refusal);
    await makeRoom();
    await until('the reason to reach the pod', async () => why.test(await stage.verdict('next')));
    fault.lift();
    expect(await expectInvariants(stage, server)).toEqual({ next: 'a' });
  });

  test('an odd object is named in the log, still takes its room, and harms no other', async () => {
    const { proxy, server } = await start();
    proxy.onEvents('pods', (line) => {
      if (!line.includes('"name":"odd"')) return line;
      const nameless = JSON.stringify({ type: 'ADDED', object: { metadata: {} } });
      return `${nameless}\n{"type":"NOVEL","object":{}}\n${line.replace('"priority":0', '"priority":"high"')}`;
    });
    await stage.create(node('b'), pod('odd', { cpu: '3', nodeName: 'b' }));
    expect(await untilLogged(server, '"key":"default/odd"')).toContain('spec.priority');
    expect([await hasRoom(server, 'b', '1'), await hasRoom(server, 'b', '2')]).toEqual([true, false]);
    await makeRoom();
    expect(await expectInvariants(stage, server)).toEqual({ odd: 'b', next: 'a' });
    expect(await server.metric('berth_unreadable_objects_total{kind="Pod"}')).toBe(2);
    expect(proxy.seen(listOf('pods'))).toHaveLength(1);
  });

  test('an object that cannot be read at all still replaces its namesake in a relist', async () => {
    const proxy = await FaultProxy.start(stage.plane);
    await stage.create(node('a'), old);
    const server = await stage.berth({ kubeconfig: proxy.kubeconfig });
    const spec = { tolerations: times(50, () => 7) };
    const items = [{ metadata: { name: 'old', namespace: 'default', uid: 'another' }, spec }];
    proxy.on(watchOf('pods'), expire, 1);
    proxy.on(listOf('pods'), ({ response }) => {
      proxy.on(watchOf('pods'), (call) => call.response.flushHeaders());
      response.end(JSON.stringify({ metadata: { resourceVersion: '1' }, items }));
    });
    proxy.cut(watchOf('pods'));
    await untilLogged(server, '"key":"default/old"');
    expect(await hasRoom(server, 'a', '4')).toBe(true);
  });

  test('a watch is renewed while stalled binds fill the pool', async () => {
    const proxy = await FaultProxy.start(stage.plane);
    await stage.create(times(4, (index) => node(`n${index}`)));
    await stage.create(times(300, (index) => pod(`p${index}`, { requests: {} })));
    const server = await stage.berth({ kubeconfig: proxy.kubeconfig });
    const stalled = proxy.on(bindingOf(), trickle);
    const binds: Promise<string>[] = [];
    for (const [index, each] of (await stage.plane.pods()).entries()) {
      binds.push(bind(server, each, `n${index % 4}`));
      // A Binding that is not sent in time is withdrawn, so the pool is filled one by one.
      if (index < CONNECTIONS) await stalled.struck(index + 1);
    }
    proxy.cut(watchOf('nodes'));
    await stage.create(node('late'));
    await until('the new node', () => hasRoom(server, 'late', '1'));
    expect(stalled.calls.map(({ isOpen }) => isOpen)).toEqual(times(CONNECTIONS, () => true));
    stalled.lift();
    proxy.cut(bindingOf());
    await Promise.all(binds);
    await stage.scheduler(server);
    expect(Object.keys(await expectInvariants(stage, server))).toHaveLength(300);
  });
});
