// What needs calls to meet at an exact moment. The verbs are otherwise tested against a real control plane.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { createHandle } from '../../../src/extender/handle.ts';
import { LIMITS } from '../../../src/extender/protocol/limits.ts';
import { bind } from '../../../src/extender/verbs/bind.ts';
import { filter } from '../../../src/extender/verbs/filter.ts';
import { ApiClient } from '../../../src/kube/api-client.ts';
import { readPod } from '../../../src/model/pod.ts';
import { Explainer } from '../../../src/server/explainer.ts';
import { createLogger } from '../../../src/telemetry/logger.ts';
import { createMetrics } from '../../../src/telemetry/metrics.ts';
import { Field } from '../../../src/util/field.ts';
import { node, pod, policy, times } from '../../support/objects.ts';
import { freePort } from '../../support/processes.ts';
import { NOW, Scene } from '../../support/scene.ts';

const podNamed = (name: string, options = {}) =>
  readPod(Field.root(pod(name, { metadata: { uid: name }, ...options })));
const now = () => NOW;

/** Every Binding succeeds. */
async function setUp(rules = policy()) {
  const sent: string[] = [];
  const port = await freePort();
  const server = createServer(({ method, url = '' }, response) => {
    if (method === 'POST') sent.push(url);
    response.writeHead(201).end('{}');
  }).listen(port, '127.0.0.1');
  await once(server, 'listening');
  const credentials = { server: `http://127.0.0.1:${port}`, proxy: undefined, namespace: '', tls: {}, headers: {} };
  const api = await ApiClient.connect(() => Promise.resolve(credentials), now);
  onTestFinished(() => api.close().then(() => void server.close()));
  const scene = new Scene([node('a'), node('b')], rules);
  const options = {
    now,
    log: createLogger('silent'),
    metrics: createMetrics(),
    cluster: scene.snapshot.cluster,
    policy: () => scene.policy,
    problem: () => undefined,
    api,
    schedulerNames: [],
    convoyMs: 500,
  };
  return { sent, handle: createHandle({ ...options, mode: 'decide' }, new AbortController().signal) };
}

test('a Binding that waits for a convoy has its place, which a later pod under looser rules cannot take', async () => {
  const capped = { name: 'capped', match: { namespaces: ['strict'] }, filters: { CheckNodeMemoryLimits: true } };
  const { handle, sent } = await setUp(policy(capped));
  const place = async (name: string, options = {}) => {
    const each = podNamed(name, options);
    expect((await filter(handle, { pod: each, names: ['a'], whole: undefined })).passed).toEqual(['a']);
    const outcome = bind(handle, { ...each, nodeName: 'a' });
    await turn();
    return { outcome };
  };
  const large = { limits: { memory: '10Gi' } };
  const first = [await place('p0'), await place('p1'), await place('p2')];
  const convoy = [await place('earlier', { namespace: 'strict', ...large }), await place('later', large)];
  expect(sent.filter((path) => /earlier|later/.test(path))).toEqual([]);
  expect(handle.live?.binder.nodeOf('earlier')).toBe('a');
  const outcomes = await Promise.all([...first, ...convoy].map(({ outcome }) => outcome));
  expect(outcomes.map(({ result, refusal }) => refusal ?? result)).toEqual(times(5, () => 'bound'));
  expect(sent).toHaveLength(5);
});

test('one explanation more than the limit is refused, and the next is served again', async () => {
  const explainer = new Explainer((await setUp()).handle);
  const ask = () => explainer.json({ pod: podNamed('asked') });
  const admitted = times(LIMITS.concurrentExplains, ask);
  await expect(ask()).rejects.toThrow(`${LIMITS.concurrentExplains} explanations are under way already`);
  const answers = [...(await Promise.all(admitted)), await ask()];
  expect(new Set(answers.map((json) => JSON.parse(json.toString()).summary))).toEqual(
    new Set(['2/2 nodes are available.']),
  );
});
