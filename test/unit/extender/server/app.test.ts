// The Fastify app, called with `inject`.
import { request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { createServer } from '../../../../src/extender/server/server.ts';
import { MOST_ANSWERS_AT_ONCE } from '../../../../src/page/answers.ts';
import { list, node, pod, times } from '../../../support/objects.ts';
import { Scratch } from '../../../support/processes.ts';

const ROUTES = [
  ...['filter', 'prioritize', 'bind', 'preempt', 'explain'].map((verb) => ['POST', `/${verb}`]),
  ...['/ui/overview', '/ui/pod?name=p', '/metrics', '/readyz', '/healthz', '/healthz/scheduler'].map((url) => [
    'GET',
    url,
  ]),
];
const payload = { Pod: pod('p'), NodeNames: ['a'], PodName: 'p', PodNamespace: 'default', PodUID: 'u', Node: 'a' };

async function setUp(options = {}) {
  const snapshot = new Scratch().write('dump.json', list([node('a'), node('b'), pod('p')]));
  const server = await createServer({ snapshot, ...options });
  onTestFinished(() => server.stop());
  const statuses = (headers = {}) =>
    Promise.all(
      ROUTES.map(async ([method, url]) => (await server.app.inject({ method, url, headers, payload })).statusCode),
    );
  return { app: server.app, statuses };
}

test('a hook runs for every route', async () => {
  const { app, statuses } = await setUp();
  const seen = [];
  app.addHook('onResponse', async ({ method, url }) => void seen.push([method, url]));
  expect(await statuses()).toEqual(ROUTES.map(() => 200));
  expect(seen).toEqual(expect.arrayContaining(ROUTES));
});

test.for([
  ['evil.example:8888', 403],
  ['localhost.evil.example', 403],
  ['127.0.0.1.evil.example:8888', 403],
  ['LOCALHOST:9000', 200],
  ['127.0.0.1:8888', 200],
  ['[::1]:8888', 200],
  ['berth.internal:8888', 200],
] as const)('on plain loopback, every route answers the host %s with %i', async ([host, status]) => {
  const { statuses } = await setUp({ allowedHosts: ['Berth.internal'] });
  expect(await statuses({ host, origin: `http://${host}` })).toEqual(ROUTES.map(() => status));
});

test.for([
  ['127.0.0.1', 403],
  ['192.0.2.1', 200],
] as const)('a listener on %s answers another name with %i', async ([address, status]) => {
  const { app } = await setUp();
  // The test itself never listens outside loopback.
  app.addresses = () => [{ address, family: 'IPv4', port: 8888 }];
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  expect((await request(`${url}/healthz`, { headers: { host: 'berth.example' } })).statusCode).toBe(status);
});

test('the standard metrics of a Node.js process are there', async () => {
  const { body } = await (await setUp()).app.inject('/metrics');
  for (const name of ['process_cpu_seconds_total', 'process_start_time_seconds', 'nodejs_eventloop_lag_seconds'])
    expect(body).toContain(`\n${name} `);
});

test('one explanation more than the limit is refused, and the next is served again', async () => {
  const { app } = await setUp();
  // The calls reach their handlers together, however slow this machine is.
  const arrived = [];
  app.addHook('preHandler', (_request, _reply, done) => {
    if (arrived.push(done) === MOST_ANSWERS_AT_ONCE + 1) for (const release of arrived) release();
    else if (arrived.length > MOST_ANSWERS_AT_ONCE) done();
  });
  const ask = async () => (await app.inject({ method: 'POST', url: '/explain', payload })).json();
  const answers = [...(await Promise.all(times(MOST_ANSWERS_AT_ONCE + 1, ask))), await ask()];
  const available = '2/2 nodes are available.';
  expect(answers.map((answer) => answer.summary ?? answer.Error)).toEqual([
    ...times(MOST_ANSWERS_AT_ONCE, () => available),
    `${MOST_ANSWERS_AT_ONCE} explanations are under way already; try again`,
    available,
  ]);
});
