// What takes a minute of the clock, or an exact order of events. The rest is tested against a real API server.
import { expect, test } from 'vitest';
import { AssumedPods } from '../../../src/cluster/cache/assumed-pods.ts';
import { Cluster } from '../../../src/cluster/cache/cluster.ts';
import { ApiError } from '../../../src/cluster/kube/api-error.ts';
import { readNode } from '../../../src/cluster/model/nodes/node.ts';
import { readPod } from '../../../src/cluster/model/pods/read-pod.ts';
import { Binder } from '../../../src/extender/binding/binder.ts';
import { Field } from '../../../src/util/field.ts';
import { TestRuntime } from '../../support/clock.ts';
import { node, pod } from '../../support/objects.ts';

const manifest = pod('subject', { metadata: { uid: 'one' } });
const subject = readPod(Field.root(manifest));
const nominee = readPod(Field.root(pod('nominee', { status: { nominatedNodeName: 'a' } })));

/** Bindings get these statuses in turn, and the last one from then on. 0 stands for a connection that is refused. */
function setUp(...statuses: number[]) {
  const runtime = new TestRuntime();
  const world = { tries: 0, sent: 0, looks: 0, exists: true, awaited: true, queueMs: 0 };
  const api = {
    async write({ beforeWrite }) {
      const status = statuses[world.tries++] ?? statuses.at(-1);
      await runtime.pause(world.queueMs);
      if (status === 0) throw new Error('connection refused');
      beforeWrite();
      world.sent++;
      if (status >= 300) throw new ApiError(status, `status ${status}`);
    },
    find: async () => (world.looks++, world.exists ? manifest : undefined),
  };
  const cluster = new Cluster();
  cluster.set(readNode(Field.root(node('a'))));
  const assumed = new AssumedPods(cluster);
  const binder = new Binder(api, cluster, assumed, runtime, new AbortController().signal);
  const bind = () =>
    binder.bind({ pod: subject, nodeName: 'a', record: { profile: 'default' }, callerIsWaiting: () => world.awaited });
  return { world, runtime, assumed, binder, bind };
}

test('an error status frees the place only once an earlier write can no longer commit', async () => {
  const { world, runtime, assumed, binder, bind } = setUp(504, 403);
  const outcome = bind();
  await runtime.advance(1);
  world.awaited = false;
  expect(binder.withdraw('one')).toBe(false);
  await runtime.advance(64_998);
  expect([world.sent > 20, assumed.has('one'), binder.inDoubt]).toEqual([true, true, 1]);
  await runtime.advance(3001);
  expect((await outcome).refusal).toContain('grant create on pods/binding');
  expect([assumed.has('one'), binder.inDoubt]).toEqual([false, 0]);
});

test.for([409, 429])('%i is tried four times, and is never a doubt', async (status) => {
  const { world, runtime, assumed, bind } = setUp(status);
  const outcome = bind();
  await runtime.advance(5000);
  expect(await outcome).toEqual({ refusal: `status ${status}` });
  expect([world.sent, assumed.has('one')]).toEqual([4, false]);
});

test.for([
  ['waits for a connection', [201], 5000, 0],
  ['cannot connect', [0, 201], 0, 0],
  ['was throttled', [429, 201], 0, 1],
] as const)('once kube-scheduler has given up, a Binding that %s is dropped', async ([, statuses, queueMs, sent]) => {
  const { world, runtime, assumed, binder, bind } = setUp(...statuses);
  world.queueMs = queueMs;
  const outcome = bind();
  await runtime.advance(1);
  world.awaited = false;
  expect([binder.withdraw('one'), assumed.has('one')]).toEqual([true, false]);
  await runtime.advance(10_000);
  expect([await outcome, world.sent]).toEqual([{ refusal: 'the Binding could not be sent in time' }, sent]);
});

test('a Binding that was withdrawn does not free the place of the next one', async () => {
  const { world, runtime, assumed, binder, bind } = setUp(201);
  world.queueMs = 5000;
  const first = bind();
  binder.withdraw('one');
  world.queueMs = 0;
  const second = bind();
  await runtime.advance(6000);
  expect([(await first).refusal, await second]).toEqual([expect.stringContaining('in time'), {}]);
  expect([world.sent, assumed.has('one')]).toEqual([1, true]);
});

test('a bound pod that the watch never shows is assumed for as long as it exists', async () => {
  const { world, runtime, assumed, binder, bind } = setUp(201);
  await Promise.all([bind(), runtime.advance(0)]);
  for (const now of [9999, 10_000, 19_999]) binder.confirm(now);
  await runtime.advance(0);
  expect([world.looks, binder.nodeOf('one')]).toEqual([1, 'a']);
  world.exists = false;
  binder.confirm(20_000);
  await runtime.advance(0);
  expect([world.looks, assumed.has('one')]).toEqual([2, false]);
});

test.for([
  [1000, 'a'],
  [1001, ''],
] as const)('beside a Binding that took %i ms, the trusted node is "%s"', async ([took, trusted]) => {
  const { world, runtime, assumed, binder, bind } = setUp(201);
  world.queueMs = took;
  const outcome = bind();
  runtime.time = took;
  expect(binder.trustedNodeOf(nominee)).toBe(trusted);
  await Promise.all([outcome, runtime.advance(5000)]);
  expect(binder.trustedNodeOf(nominee)).toBe(trusted);
  assumed.forget('one');
  expect(binder.trustedNodeOf(nominee)).toBe('a');
});
