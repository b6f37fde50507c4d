// Answers that a real Prometheus gives only behind a proxy or with a failing remote store.
import { type RequestListener, createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { expect, onTestFinished, test } from 'vitest';
import { loadSettings } from '../../src/cluster/node-load/load-settings.ts';
import { sampleLoad } from '../../src/cluster/node-load/sample.ts';
import { BerthServer, berth } from '../support/berth.ts';
import { Authority } from '../support/certificates.ts';
import { list, node, pod, policy } from '../support/objects.ts';
import { Scratch, freePort, until } from '../support/processes.ts';
import { Scene } from '../support/scene.ts';

const scratch = new Scratch();
const nodes = ['a', 'b', 'c'].map((name) => node(name));
const QUERIES = { cpuQuery: 'cpu', memoryQuery: 'memory' };

async function serve(listener: RequestListener, tls?): Promise<string> {
  const port = await freePort();
  const server = (tls ? createHttpsServer(tls, listener) : createServer(listener)).listen(port, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  return `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
}

/** Every node uses half of its memory. */
function answering(cpu: [string, number][], warnings?: string[]): RequestListener {
  return ({ url }, response) => {
    const values = url.endsWith('=cpu') ? cpu : nodes.map(({ metadata }) => [metadata.name, 0.5]);
    const result = values.map(([instance, value]) => ({ metric: { instance }, value: [0, String(value)] }));
    response.end(JSON.stringify({ status: 'success', warnings, data: { resultType: 'vector', result } }));
  };
}

async function sample(prometheus) {
  const warnings: string[] = [];
  const settings = loadSettings.parse({ prometheus: { ...QUERIES, ...prometheus } });
  const samples = await sampleLoad(settings, new Scene(nodes).snapshot.cluster, undefined, 0, (each) =>
    warnings.push(each),
  );
  return { warnings, cpu: Object.fromEntries([...samples].map(([name, { cpu }]) => [name, cpu])) };
}

test("a value that is no fraction costs only that node's sample", async () => {
  const url = await serve(answering([...Object.entries({ a: 0.2, b: 7, c: 1.5 }), ['b:9100', 0.1]]));
  expect(await sample({ url })).toEqual({
    cpu: { a: 0.2, b: undefined, c: 1.5 },
    warnings: [expect.stringMatching(/^cpuQuery gives more than 1.5 for b;/)],
  });
});

test('a query in percent is named as such, and its idle node does not pass for a full one', async () => {
  const url = await serve(answering(Object.entries({ a: 1, b: 40, c: 85 })));
  await expect(sample({ url })).rejects.toThrow(/cpuQuery .* must give a fraction from 0 to 1, not a percentage/);
});

test.each([307, 308])('a %i is followed, with the token only within the origin', async (status) => {
  const tokens = new Set<string>();
  const record =
    (next: RequestListener): RequestListener =>
    (request, response) => {
      tokens.add(`${request.url.split('/')[1]} ${request.headers.authorization}`);
      next(request, response);
    };
  const other = await serve(record(answering([['a', 0.2]])));
  const first = await serve(
    record(({ url }, response) => {
      const location = url.startsWith('/old') ? url.replace('old', 'new') : other + url.replace('new', 'other');
      response.writeHead(status, { location }).end();
    }),
  );
  const { cpu } = await sample({ url: `${first}/old`, bearerTokenFile: scratch.write('token', 'secret') });
  expect([cpu.a, [...tokens]]).toEqual([0.2, ['old Bearer secret', 'new Bearer secret', 'other undefined']]);
});

test('redirects without end are given up', async () => {
  const url = await serve((request, response) => response.writeHead(307, { location: `/x${request.url}` }).end());
  await expect(sample({ url })).rejects.toThrow('Prometheus answered 307');
});

test('caFile may hold an intermediate authority', async () => {
  const authority = new Authority('intermediate', new Authority('root'));
  const url = await serve(answering([['a', 0.2]]), authority.server('prometheus'));
  expect((await sample({ url, caFile: authority.root.certFile })).cpu.a).toBe(0.2);
});

test("Prometheus' warnings reach standard error, and the log once", async () => {
  const url = await serve(answering([['a', 0.2]], ['a store is down']));
  const rules = {
    ...policy({ scores: { NodeLoad: true } }),
    nodeLoad: { interval: '100ms', prometheus: { url, ...QUERIES } },
  };
  const dump = scratch.write('dump.json', list([...nodes, pod('p')]));
  const args = ['--snapshot', dump, '--policy', scratch.write('policy.json', rules)];
  expect((await berth(['explain', 'p', ...args])).stderr).toContain(
    'warning: Prometheus warns of cpuQuery: a store is down',
  );

  const server = await BerthServer.start(args);
  await until('three polls', async () => (await server.metric('berth_load_polls_total{result="ok"}')) >= 3);
  expect(server.lines.filter((line) => line.includes('cpuQuery: a store is down'))).toHaveLength(1);
});
