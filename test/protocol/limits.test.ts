// Calls past each limit, and fuzzed ones, against a server whose heap is capped.
import { connect } from 'node:net';
import * as fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { LIMITS } from '../../src/extender/protocol/limits.ts';
import { BerthServer } from '../support/berth.ts';
import { mutationsOf } from '../support/mutations.ts';
import { list, node, pod, times } from '../support/objects.ts';
import { Scratch } from '../support/processes.ts';
import { randomCluster } from '../support/random-cluster.ts';

const { objects, probes } = randomCluster(1, 8);
const nodes = objects.filter(({ kind }) => kind === 'Node');
const NodeNames = nodes.map(({ metadata }) => metadata.name);
const head = `{"Pod":${JSON.stringify(pod('p'))}`;
let server: BerthServer;

beforeAll(async () => {
  const env = { NODE_OPTIONS: '--max-old-space-size=256' };
  server = await BerthServer.start(
    ['--snapshot', new Scratch().write('dump.json', list(objects)), '--log-level', 'error'],
    { env },
  );
});

test('5,000 whole nodes of 20 KB each are within the limits', async () => {
  const images = times(50, (index) => ({
    names: times(2, (name) => `registry.example/${'x'.repeat(160)}/${index}:${name}`),
    sizeBytes: 1e8,
  }));
  const large = JSON.stringify(node('node-NAME', { status: { images } }));
  const body = `${head},"Nodes":{"items":[${times(5000, (index) => large.replace('NAME', String(index))).join()}]}}`;
  const { text } = await server.send('/filter', body);
  expect([body.length > 1e8, text.length > 1e8, text.slice(-11)]).toEqual([true, true, '"Error":""}']);
});

test.each([
  ['nesting', () => '['.repeat(20_000_000), `nested more than ${LIMITS.nesting} deep`],
  ['values', () => `${head},"x":[${'{},'.repeat(10_000_000)}{}]}`, `more than ${LIMITS.values} values`],
  ['names', () => `${head},"NodeNames":[${'"a",'.repeat(LIMITS.nodes)}"a"]}`, `more than ${LIMITS.nodes} nodes`],
  ['whole nodes', () => `${head},"Nodes":{"items":[${'{},'.repeat(5_000_000)}{}]}}`, `more than ${LIMITS.nodes} nodes`],
  ['one huge text', () => `${head},"x":"${'a'.repeat(200_000_000)}"}`, 'bytes apart from its nodes'],
  [
    'many small objects',
    () => `${head.replace('"containers":[', `"containers":[${'{},'.repeat(900_000)}`)},"NodeNames":[]}`,
    'has more than 10000 items',
  ],
])('too much %s is refused', async (_what, body, message) => {
  expect(await server.send('/prioritize', body())).toEqual({ status: 400, text: expect.stringContaining(message) });
  expect(await server.isReady()).toBe(true);
});

test('a body that is too large is refused before it is sent', async () => {
  const socket = connect(server.port, '127.0.0.1');
  socket.write(
    `POST /filter HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: ${LIMITS.bodyBytes + 1}\r\n\r\n`,
  );
  expect((await socket.toArray()).join('')).toMatch(/^HTTP\/1.1 200[^]*"Error":"the body is larger than 256Mi bytes"/);
});

const victims = objects.filter(({ kind }) => kind === 'Pod').slice(0, 2);
const CALLS = {
  filter: probes.flatMap((Pod) => [
    { Pod, NodeNames },
    { Pod, Nodes: { items: [nodes[0], { ...nodes[1], metadata: { name: 'new' } }] } },
  ]),
  prioritize: probes.map((Pod) => ({ Pod, NodeNames })),
  bind: [{ PodName: 'p', PodNamespace: 'default', PodUID: 'u', Node: 'node-0' }],
  preempt: probes.flatMap((Pod) => [
    { Pod, NodeNameToVictims: { 'node-0': { Pods: victims } } },
    { Pod, NodeNameToMetaVictims: { 'node-0': { Pods: [{ UID: 'x' }], NumPDBViolations: 0 } } },
  ]),
  explain: probes.map((each) => ({ pod: each })),
};

test.each(Object.entries(CALLS))(
  'fuzzed calls to %s get an answer in JSON, and never an internal error',
  async (verb, calls) => {
    await fc.assert(
      fc.asyncProperty(mutationsOf(calls), async (body) => {
        const { status, text } = await server.send(`/${verb}`, body);
        expect(status).toBeLessThan(500);
        expect(JSON.parse(text).Error ?? '').not.toContain('internal error');
      }),
      { seed: 6, numRuns: 400 },
    );
  },
);
