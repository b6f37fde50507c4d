// What takes a minute of the clock. The rest of the binder is tested against a real API server.
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { Holds } from '../../../src/cache/assumed-pods.ts';
import { Cluster } from '../../../src/cache/cluster.ts';
import { Binder } from '../../../src/extender/binding/binder.ts';
import { Convoy } from '../../../src/extender/convoy.ts';
import { ApiClient } from '../../../src/kube/api-client.ts';
import { readNode } from '../../../src/model/node.ts';
import { readPod } from '../../../src/model/pod.ts';
import { createLogger } from '../../../src/telemetry/logger.ts';
import { createMetrics } from '../../../src/telemetry/metrics.ts';
import { Field } from '../../../src/util/field.ts';
import { node, pod } from '../../support/objects.ts';
import { freePort, until } from '../../support/processes.ts';

const manifest = pod('subject', { metadata: { uid: 'one' } });
const subject = readPod(Field.root(manifest));
const nominee = readPod(Field.root(pod('nominee', { status: { nominatedNodeName: 'a' } })));

/** Bindings get these statuses in turn, and the last one from then on. */
async function setUp(...statuses: number[]) {
  const world = { now: 0, sent: 0, looks: 0, exists: true };
  const server = createServer(({ method, url }, response) => {
    if (method === 'POST') return void response.writeHead(statuses[world.sent++] ?? statuses.at(-1) ?? 0).end('{}');
    if (url !== '/version') world.looks++;
    response.writeHead(world.exists ? 200 : 404).end(JSON.stringify(manifest));
  });
  const port = await freePort();
  await new Promise<void>((resolve) => server.listen(port, '127.0.0.1', resolve));
  const now = () => world.now;
  const credentials = { server: `http://127.0.0.1:${port}`, proxy: undefined, namespace: '', tls: {}, headers: {} };
  const api = await ApiClient.connect(() => Promise.resolve(credentials), now);
  const stopped = new AbortController();
  onTestFinished(async () => {
    stopped.abort();
    await api.close();
    server.close();
  });
  const cluster = new Cluster();
  cluster.set(readNode(Field.root(node('a'))));
  const holds = new Holds(cluster);
  const runtime = { now, log: createLogger('silent'), metrics: createMetrics() };
  return { world, holds, binder: new Binder(api, cluster, holds, new Convoy(0), runtime, stopped.signal) };
}

test('a refusal frees the place only once an earlier write can no longer commit', async () => {
  const { world, holds, binder } = await setUp(504, 403);
  const outcome = binder.bind(subject, 'a', '{}');
  await until('the first refusal', () => world.sent >= 2, 30, 5);
  world.now = 64_999;
  const sent = world.sent;
  await until('two more refusals', () => world.sent >= sent + 2);
  expect([holds.isHeld('one'), binder.inDoubt]).toEqual([true, 1]);
  world.now = 65_000;
  expect((await outcome).refusal).toContain('grant create on pods/binding');
  expect([holds.isHeld('one'), binder.inDoubt]).toEqual([false, 0]);
});

test.for([409, 429])('%i is tried four times, and is never a doubt', async (status) => {
  const { world, holds, binder } = await setUp(status);
  expect(await binder.bind(subject, 'a', '{}')).toEqual({ refusal: `status ${status}` });
  expect([world.sent, holds.isHeld('one')]).toEqual([4, false]);
});

test('a bound pod that the watch never shows is held for as long as it exists', async () => {
  const { world, holds, binder } = await setUp(201);
  expect(await binder.bind(subject, 'a', '{}')).toEqual({});
  binder.confirm(9999);
  binder.confirm(10_000);
  binder.confirm(19_999);
  await until('a look', () => world.looks > 0);
  expect([world.looks, binder.nodeOf('one')]).toEqual([1, 'a']);
  world.exists = false;
  binder.confirm(20_000);
  await until('the hold to end', () => !holds.isHeld('one'));
  expect(world.looks).toBe(2);
});

test.for([
  [1000, 'a'],
  [1001, ''],
] as const)('beside a Binding that took %i ms, the trusted node is "%s"', async ([took, trusted]) => {
  const { world, holds, binder } = await setUp(201);
  const outcome = binder.bind(subject, 'a', '{}');
  world.now = took;
  expect(binder.trustedNodeOf(nominee)).toBe(trusted);
  await outcome;
  world.now = 5000;
  expect(binder.trustedNodeOf(nominee)).toBe(trusted);
  holds.release('one');
  expect(binder.trustedNodeOf(nominee)).toBe('a');
});
