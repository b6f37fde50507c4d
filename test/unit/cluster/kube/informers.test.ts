// The reflectors on a test clock, against an API server in memory that can fail in exact ways.
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { Cluster } from '../../../../src/cluster/cache/cluster.ts';
import { ApiError } from '../../../../src/cluster/kube/api-error.ts';
import { Informers } from '../../../../src/cluster/kube/informers.ts';
import { TestRuntime } from '../../../support/clock.ts';
import { pod } from '../../../support/objects.ts';

async function setUp(withoutDevices?: number) {
  const runtime = new TestRuntime();
  const world = {
    pods: [],
    error: undefined,
    pageMs: 0,
    pages: 1,
    podLists: 0,
    watches: [],
    eventsPerWatch: Infinity,
    withoutDevices,
  };
  const version = () => String(world.pods.length + 1);
  const isOfPods = (path: string) => path.startsWith('/api/v1/pods?');
  const api = {
    async list({ path, timeoutMs }) {
      if (world.hangs) return runtime.pause(timeoutMs).then(() => Promise.reject(new Error('no answer')));
      if (world.error) throw world.error;
      if (world.withoutDevices && path.includes('resource.k8s.io')) throw new ApiError(world.withoutDevices, 'no', 0);
      const query = new URLSearchParams(path.split('?')[1]);
      const metadata = { resourceVersion: version() };
      if (!isOfPods(path) || query.get('limit') === '1') return { metadata, items: [] };
      const page = Number(query.get('continue')) + 1;
      const items = page === 1 ? [...world.pods] : [];
      if (page === 1) world.podLists++;
      await runtime.pause(world.pageMs);
      return { metadata: { ...metadata, continue: page < world.pages ? String(page) : '' }, items };
    },
    /** It sends what happened before it was opened, and nothing later. So a long watch acts like a dead one. */
    async watch({ path, signal }) {
      if (world.error) throw world.error;
      const query = new URLSearchParams(path.split('?')[1]);
      if (Number(query.get('resourceVersion')) < world.oldest) throw new ApiError(410, 'too old resource version', 0);
      const seconds = Number(query.get('timeoutSeconds'));
      const stream = new PassThrough({ objectMode: true, signal });
      world.watches.push({ isOfPods: isOfPods(path), seconds, stream });
      const missed = isOfPods(path) ? world.pods.slice(Number(query.get('resourceVersion')) - 1) : [];
      for (const object of missed.slice(0, world.eventsPerWatch))
        stream.write(JSON.stringify({ type: 'ADDED', object }));
      void runtime.pause(world.watchMs ?? seconds * 1000).then(() => stream.end());
      if (world.headersMs) await runtime.pause(world.headersMs);
      return stream;
    },
  };
  const cluster = new Cluster();
  const informers = new Informers(api, cluster, runtime);
  const stopped = new AbortController();
  onTestFinished(() => stopped.abort());
  await Promise.all([informers.start(stopped.signal), runtime.advance(0)]);
  return {
    world,
    runtime,
    informers,
    cluster,
    podCount: () => cluster.stores.Pod.size,
    podWatch: () => world.watches.findLast((watch) => watch.isOfPods).stream,
    addPod: () => {
      const resourceVersion = String(world.pods.length + 2);
      world.pods.push(pod(`p${resourceVersion}`, { metadata: { resourceVersion } }));
      return resourceVersion;
    },
    fail: (error: Error) => {
      world.error = error;
      for (const { stream } of world.watches) stream.destroy(error);
    },
  };
}

test('watches last five to ten minutes, and one that gets its bookmarks is left alone', async () => {
  const { world, runtime, informers } = await setUp();
  for (let minute = 0; minute < 4; minute++) {
    await runtime.advance(60_000);
    for (const { stream } of world.watches) stream.write('{"type":"BOOKMARK","object":{}}');
  }
  expect(world.watches.map(({ seconds }) => seconds >= 300 && seconds < 600)).toEqual(
    informers.reflectors.map(() => true),
  );
});

test('a watch without bookmarks is replaced after 75 seconds, and berth stays ready', async () => {
  const { runtime, informers, addPod, podCount } = await setUp();
  addPod();
  await runtime.advance(75_000);
  expect(podCount()).toBe(0);
  await runtime.advance(500);
  expect([podCount(), informers.problem()]).toEqual([1, undefined]);
});

test('data is as old as the last answer of an API server that hangs, until the watches have caught up', async () => {
  const { world, runtime, informers, addPod, podCount } = await setUp();
  await runtime.advance(40_000);
  expect(informers.behindSince()).toBeUndefined();
  world.hangs = true;
  addPod();
  await runtime.advance(6000);
  expect(informers.behindSince()).toBe(40_000);
  await runtime.advance(60_000);
  expect(informers.behindSince()).toBeLessThanOrEqual(40_000);
  world.hangs = false;
  await runtime.advance(20_000);
  expect([informers.behindSince(), podCount()]).toEqual([undefined, 1]);
});

test('the watches are renewed after a short hang too, as their connections may be dead', async () => {
  const { world, runtime, informers, addPod, podCount } = await setUp();
  world.hangs = true;
  addPod();
  await runtime.advance(6000);
  world.hangs = false;
  await runtime.advance(3500);
  expect(informers.behindSince()).toBe(0);
  await runtime.advance(3000);
  expect([informers.behindSince(), podCount()]).toEqual([undefined, 1]);
});

test('a watch that is silent about a pod from kube-scheduler is replaced after three seconds', async () => {
  const { runtime, informers, addPod, podCount } = await setUp();
  informers.noteCall(addPod());
  await runtime.advance(3000);
  expect(podCount()).toBe(0);
  await runtime.advance(500);
  expect(podCount()).toBe(1);
});

test('after a stall, a call waits until the whole backlog is read', async () => {
  const { world, runtime, informers, addPod, podCount } = await setUp();
  world.eventsPerWatch = 2;
  for (let count = 0; count < 3; count++) addPod();
  runtime.time += 8000;
  const answered = informers.problemAfterCatchUp().then((problem) => [problem, podCount()]);
  expect(informers.problem()).toContain('stalled');
  await runtime.advance(3000);
  expect(await answered).toEqual([undefined, 3]);
  expect(world.podLists).toBe(1);
});

test('a relist of a minute makes berth unready until it has caught up, and never costs the lease', async () => {
  const { world, runtime, informers, addPod, podCount, podWatch } = await setUp();
  Object.assign(world, { pages: 60, pageMs: 1000 });
  podWatch().write(JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old' } }));
  await runtime.advance(11_000);
  for (let second = 11; second < 61; second++) {
    informers.noteCall(addPod());
    expect([informers.problem(), informers.problemOfItsOwn()]).toEqual([expect.stringContaining('too old'), undefined]);
    await runtime.advance(1000);
  }
  await runtime.advance(3000);
  expect([informers.problem(), podCount()]).toEqual([undefined, 50]);
});

test('an outage never costs the lease, even while kube-scheduler retries a pod that berth has not seen', async () => {
  const { world, runtime, informers, addPod, fail } = await setUp();
  const unseen = addPod();
  fail(new Error('connection refused'));
  for (let second = 0; second < 60; second++) {
    informers.noteCall(unseen);
    await runtime.advance(1000);
    expect(informers.problemOfItsOwn()).toBeUndefined();
  }
  expect(informers.problem()).toContain('connection refused');
  world.error = undefined;
  await runtime.advance(6000);
  expect(informers.problem()).toBeUndefined();
});

test('a berth that cannot reach the API server costs the lease once kube-scheduler shows that it can', async () => {
  const { world, runtime, informers, addPod, fail } = await setUp();
  fail(new Error('connection refused'));
  await runtime.advance(11_000);
  informers.noteCall(addPod());
  await runtime.advance(30_000);
  expect(informers.problemOfItsOwn()).toContain('connection refused');
  world.error = undefined;
  await runtime.advance(6000);
  expect(informers.problemOfItsOwn()).toBeUndefined();
});

test.for([401, 403])('a berth that gets %i costs the lease after ten seconds', async (status) => {
  const { runtime, informers, fail } = await setUp();
  fail(new ApiError(status, 'no'));
  await runtime.advance(9000);
  expect(informers.problemOfItsOwn()).toBeUndefined();
  await runtime.advance(1100);
  expect(informers.problemOfItsOwn()).toContain('is broken');
});

test('a relist after an outage is no problem of its own, even before its first page', async () => {
  const { world, runtime, informers, addPod, fail } = await setUp();
  fail(new Error('connection refused'));
  await runtime.advance(60_000);
  // The API server is back, with a new watch cache.
  Object.assign(world, { error: undefined, oldest: Number(addPod()), pageMs: 15_000 });
  informers.noteCall(String(world.oldest));
  let failingSeconds = 0;
  for (let second = 0; second < 40; second++) {
    await runtime.advance(1000);
    if (informers.problemOfItsOwn() !== undefined) failingSeconds++;
  }
  expect(informers.problem()).toBeUndefined();
  expect(failingSeconds).toBe(0);
});

test.for([403, 404])('berth is ready without the device kinds after %i, and picks them up later', async (status) => {
  const { world, runtime, informers, cluster } = await setUp(status);
  await runtime.advance(20_000);
  const state = () => [informers.problem(), informers.problemOfItsOwn(), cluster.kinds.has('ResourceSlice')];
  expect(state()).toEqual([undefined, undefined, false]);
  world.withoutDevices = undefined;
  await runtime.advance(290_000);
  expect(state()).toEqual([undefined, undefined, true]);
});

test('a second stall closes no connection, and berth is ready only after it has caught up on that one too', async () => {
  const { world, runtime, informers, addPod, podCount } = await setUp();
  runtime.time += 2000;
  await runtime.advance(500);
  const catchingUp = world.watches.filter(({ seconds }) => seconds === 1);
  addPod();
  runtime.time += 2000;
  expect([informers.problem(), catchingUp.length > 0, catchingUp.some(({ stream }) => stream.destroyed)]).toEqual([
    expect.stringContaining('stalled'),
    true,
    false,
  ]);
  await runtime.advance(3000);
  expect([informers.problem(), podCount()]).toEqual([undefined, 1]);
});

test('a short watch whose headers are read only as it ends, as on a busy CPU, has worked', async () => {
  const { world, runtime, informers, addPod, podCount } = await setUp();
  world.headersMs = 1000;
  runtime.time += 2000;
  informers.noteCall(addPod());
  for (let step = 0; step < 12; step++) {
    await runtime.advance(250);
    expect(informers.problemOfItsOwn()).toBeUndefined();
  }
  expect([informers.problem(), podCount()]).toEqual([undefined, 1]);
});

test('a watch that the server ends early is no proof of having caught up, even if it was slow to open', async () => {
  const { world, runtime, informers } = await setUp();
  Object.assign(world, { headersMs: 700, watchMs: 700 });
  runtime.time += 2000;
  await runtime.advance(20_000);
  expect(informers.problem()).toContain('the watch ended at once');
});
