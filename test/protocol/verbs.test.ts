// The wire protocol, against the built server on a snapshot.
import { beforeAll, describe, expect, test } from 'vitest';
import { BerthServer } from '../support/berth.ts';
import { list, node, pod, policy } from '../support/objects.ts';
import { Scratch, freePort } from '../support/processes.ts';

const nodes = [node('empty'), node('half'), node('full'), node('cordoned', { unschedulable: true })];
const names = nodes.map(({ metadata }) => metadata.name);
const victim = pod('victim', { nodeName: 'full', cpu: '4', metadata: { uid: 'v' } });
const precious = pod('precious', { nodeName: 'half', cpu: '2', labels: { app: 'db' }, metadata: { uid: 'k' } });
const Pod = pod('p', { cpu: '1' });
const scratch = new Scratch();
const source = ['--snapshot', scratch.write('dump.json', list([...nodes, victim, precious]))];
let advise: BerthServer;
let decide: BerthServer;

beforeAll(async () => {
  const rules = scratch.write('policy.json', policy({ preemption: { protect: { matchLabels: { app: 'db' } } } }));
  [advise, decide] = await Promise.all([
    BerthServer.start(source),
    BerthServer.start([...source, '--mode', 'decide', '--policy', rules, '--log-level', 'debug']),
  ]);
});

describe('filter', () => {
  const refusals = {
    FailedNodes: { full: 'Insufficient cpu' },
    FailedAndUnresolvableNodes: { cordoned: 'node(s) were unschedulable' },
    Error: '',
  };

  test('answers names with names', async () => {
    expect(await advise.call('filter', { Pod, Nodes: null, NodeNames: names })).toEqual({
      Nodes: null,
      NodeNames: ['empty', 'half'],
      ...refusals,
    });
  });

  test('echoes whole nodes unchanged, and judges one that it has not seen from the call', async () => {
    const odd =
      '{ "metadata": {"name":"new","labels":{"q":"\\"],{\\\\"}}, "future": [9007199254740993, "é"], "status":{"allocatable":{"cpu":2,"memory":"1Gi","pods":9}} }';
    const items = [...nodes.map((each) => JSON.stringify(each)), odd].join(',');
    const { text } = await advise.send(
      '/filter',
      `{"Pod":${JSON.stringify(Pod)},"Nodes":{"metadata":{},"items":[${items}]},"NodeNames":null}`,
    );
    expect(text).toContain(odd);
    expect(JSON.parse(text)).toMatchObject({
      NodeNames: null,
      Nodes: { items: JSON.parse(JSON.stringify([nodes[0], nodes[1], JSON.parse(odd)])) },
      ...refusals,
    });
    expect((await advise.call('explain', { pod: Pod })).nodes).toHaveLength(4);
  });

  test('matches envelope keys in any case', async () => {
    expect(await advise.call('filter', { pod: Pod, nodenames: ['empty'] })).toMatchObject({ NodeNames: ['empty'] });
    expect(await advise.call('filter', { POD: Pod, nodes: { Items: [nodes[2]] } })).toMatchObject({
      Nodes: { items: [] },
    });
  });

  test('refuses a node that does not exist, and that one alone', async () => {
    const reply = await advise.call('filter', { Pod, NodeNames: ['__proto__', 'empty'] });
    expect([reply.NodeNames, Object.keys(reply.FailedAndUnresolvableNodes)]).toEqual([['empty'], ['__proto__']]);
  });

  test("trusts kube-scheduler on the pod's nominated node only", async () => {
    const nominated = pod('p', { cpu: '3', status: { nominatedNodeName: 'full' } });
    expect(await advise.call('filter', { Pod: nominated, NodeNames: ['full', 'half'] })).toMatchObject({
      NodeNames: ['full'],
    });
  });

  test('holds nothing on a snapshot', async () => {
    for (const name of ['one', 'two']) {
      expect(await decide.call('filter', { Pod: pod(name, { cpu: '4' }), NodeNames: names })).toMatchObject({
        NodeNames: ['empty'],
      });
    }
  });
});

describe('prioritize', () => {
  const call = { Pod, NodeNames: ['full', 'half', 'empty'] };

  test('in advise mode, is in proportion to the totals 399, 424 and 474', async () => {
    expect(await advise.call('prioritize', call)).toEqual([
      { Host: 'full', Score: 8 },
      { Host: 'half', Score: 9 },
      { Host: 'empty', Score: 10 },
    ]);
  });

  test('in decide mode, names the winner alone, and logs the decision', async () => {
    expect(await decide.call('prioritize', call)).toEqual([{ Host: 'empty', Score: 10 }]);
    await expect
      .poll(() => decide.lines.map((line) => JSON.parse(line)))
      .toContainEqual(expect.objectContaining({ level: 'debug', msg: 'scored', pod: 'default/p' }));
  });
});

describe('preempt', () => {
  const urgent = pod('urgent', { cpu: '3', priority: 9 });
  const allowed = { full: { Pods: [{ UID: 'v' }], NumPDBViolations: 2 } };

  test('keeps what would work, and leaves out the rest', async () => {
    const NodeNameToMetaVictims = {
      ...allowed,
      half: { Pods: [{ UID: 'k' }] },
      cordoned: { Pods: [{ UID: 'v' }] },
      empty: { Pods: [] },
      gone: null,
    };
    expect(await decide.call('preempt', { Pod: urgent, NodeNameToMetaVictims })).toEqual({
      NodeNameToMetaVictims: allowed,
    });
    expect(await decide.metric('berth_preemption_vetoes_total{cause="protect"}')).toBe(1);
  });

  test('answers whole victims with UIDs', async () => {
    const NodeNameToVictims = { full: { Pods: [victim, null], NumPDBViolations: 2 }, half: { Pods: [precious] } };
    expect(await decide.call('preempt', { Pod: urgent, NodeNameToVictims, NodeNameToMetaVictims: null })).toEqual({
      NodeNameToMetaVictims: allowed,
    });
  });
});

test('bind refuses on a snapshot', async () => {
  expect(await advise.call('bind', { PodName: 'p', PodNamespace: 'default', PodUID: 'u', Node: 'empty' })).toEqual({
    Error: expect.stringContaining('read-only'),
  });
});

test('explain finds a pod by name', async () => {
  expect(await advise.call('explain', { namespace: 'default', name: 'victim' })).toMatchObject({
    pod: { node: 'full' },
    summary: expect.stringMatching(/^2\/4/),
  });
  expect((await advise.send('/explain', '{"name":"nobody"}')).status).toBe(404);
});

test.each([
  [
    'filter',
    { Pod: pod('p', { cpu: 'lots' }), NodeNames: names },
    200,
    'Pod.spec.containers[0].resources.requests.cpu: expected a quantity',
  ],
  ['explain', { pod: { ...Pod, kind: 'Deployment' } }, 400, 'pod.kind: expected Pod'],
  ['filter', { Pod }, 200, 'NodeNames: is required'],
  ['filter', { Pod, Nodes: { items: [{}] } }, 200, 'Nodes.items[0].metadata.name: is required'],
  ['bind', { PodName: 'p', PodNamespace: 7 }, 200, 'PodNamespace: expected text'],
  ['prioritize', { Pod, NodeNames: [1] }, 400, 'NodeNames[0]: expected text'],
  [
    'preempt',
    { Pod, NodeNameToMetaVictims: { a: { Pods: [{}] } } },
    400,
    'NodeNameToMetaVictims.a.Pods[0].UID: is required',
  ],
])('a malformed %s names the field (row %#)', async (verb, body, status, message) => {
  expect(await advise.send(`/${verb}`, JSON.stringify(body))).toEqual({
    status,
    text: expect.stringContaining(message),
  });
});

test('a call from another web page is refused', async () => {
  const response = await fetch(`${advise.url}/explain`, {
    method: 'POST',
    headers: { origin: 'http://other.example' },
    body: JSON.stringify({ pod: Pod }),
  });
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining('other web pages')]);
});

test("flags have environment twins, and a Service's variables are not taken for them", async () => {
  const port = await freePort();
  const env = {
    BERTH_SNAPSHOT: source[1],
    BERTH_MODE: 'decide',
    BERTH_METRICS_PORT: String(port),
    BERTH_PORT: 'tcp://127.0.0.1:80',
  };
  const server = await BerthServer.start([], { env });
  expect(await server.call('prioritize', { Pod, NodeNames: names })).toHaveLength(1);
  const statuses = await Promise.all(
    ['metrics', 'readyz', 'ui'].map(async (path) => (await fetch(`http://127.0.0.1:${port}/${path}`)).status),
  );
  expect(statuses).toEqual([200, 200, 404]);
  expect(await server.stop('SIGTERM')).toBe(0);
});
