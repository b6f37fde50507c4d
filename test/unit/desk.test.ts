// What needs calls to meet at an exact moment. The verbs are otherwise tested against a real control plane.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { bind } from '../../src/extender/bind.ts';
import { createDesk } from '../../src/extender/desk.ts';
import { Explainer } from '../../src/extender/explainer.ts';
import { filter } from '../../src/extender/filter.ts';
import { LIMITS } from '../../src/extender/limits.ts';
import { Field } from '../../src/model/field.ts';
import { readNode } from '../../src/model/node.ts';
import { readPod } from '../../src/model/pod.ts';
import { ApiClient } from '../../src/sources/api-client.ts';
import { createLogger } from '../../src/telemetry/logger.ts';
import { createMetrics } from '../../src/telemetry/metrics.ts';
import { node, pod, times } from '../support/objects.ts';
import { freePort } from '../support/processes.ts';
import { NOW, Scene } from '../support/scene.ts';

const podNamed = (name: string) => readPod(Field.root(pod(name, { metadata: { uid: name } })));
const now = () => NOW;

/** Every Binding succeeds. */
async function setUp() {
  const port = await freePort();
  const server = createServer((_request, response) => response.writeHead(201).end('{}')).listen(port, '127.0.0.1');
  await once(server, 'listening');
  const credentials = { server: `http://127.0.0.1:${port}`, proxy: undefined, namespace: '', tls: {}, headers: {} };
  const api = await ApiClient.connect(() => Promise.resolve(credentials), now);
  onTestFinished(() => api.close().then(() => void server.close()));
  const scene = new Scene([node('a'), node('b')]);
  const options = {
    now,
    log: createLogger('silent'),
    metrics: createMetrics(),
    cluster: scene.snapshot.cluster,
    policy: () => scene.policy,
    problem: () => undefined,
    api,
    schedulerNames: [],
    convoyMs: 100,
  };
  return createDesk({ ...options, mode: 'decide' }, new AbortController().signal);
}

test('in a burst, a held pod waits and is checked afterwards, and a pod with no hold takes its place at once', async () => {
  const desk = await setUp();
  // With one node on offer berth knows the winner, and holds it.
  const offers = { first: ['a'], second: ['a'], third: ['a'], waits: ['a'], cordoned: ['b'], unheld: ['b', 'a'] };
  for (const [name, names] of Object.entries(offers))
    await filter(desk, { pod: podNamed(name), names, whole: undefined });
  const binds = Object.entries(offers).map(([name, [nodeName = '']]) =>
    bind(desk, { key: `default/${name}`, namespace: 'default', name, uid: name, nodeName }),
  );
  await turn();
  expect(Object.keys(offers).filter((uid) => desk.live?.binder.nodeOf(uid) === undefined)).toEqual([
    'waits',
    'cordoned',
  ]);
  expect(desk.cluster.placements.held.size).toBe(6);

  desk.cluster.set(readNode(Field.root(node('b', { unschedulable: true }))));
  expect((await Promise.all(binds)).map(({ result, refusal }) => refusal ?? result)).toEqual([
    ...times(4, () => 'bound'),
    'b no longer fits: node(s) were unschedulable',
    'bound',
  ]);
  expect(desk.live?.holds.isHeld('cordoned')).toBe(false);
});

test('one explanation more than the limit is refused, and the next is served again', async () => {
  const explainer = new Explainer(await setUp());
  const ask = () => explainer.json({ pod: podNamed('asked') });
  const admitted = times(LIMITS.concurrentExplains, ask);
  await expect(ask()).rejects.toThrow(`${LIMITS.concurrentExplains} explanations are under way already`);
  const answers = [...(await Promise.all(admitted)), await ask()];
  expect(new Set(answers.map((json) => JSON.parse(json.toString()).summary))).toEqual(
    new Set(['2/2 nodes are available.']),
  );
});
