// NodeLoad against a real Prometheus, which scrapes an exporter of the test's own.
import { readFileSync } from 'node:fs';
import { type RequestListener, type Server, createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../support/berth.ts';
import { EmbeddedBerth } from '../support/embedded-berth.ts';
import { FaultProxy } from '../support/fault-proxy.ts';
import { list, node, pod, policy, times } from '../support/objects.ts';
import { Child, Scratch, freePort, run } from '../support/processes.ts';
import { has, program } from '../support/programs.ts';
import { perNode, useEmbeddedStage } from '../support/stage.ts';

const SOON = { timeout: 40_000, interval: 200 };
const recipe = parse(readFileSync(join(ROOT, 'examples/recipes/real-load.yaml'), 'utf8'));
const nodes = [
  node('idle'),
  node('warm', { status: { addresses: [{ type: 'InternalIP', address: '127.0.0.2' }] } }),
  node('hot'),
];
const scratch = new Scratch();
const servers: Server[] = [];

async function serve(server: Server): Promise<number> {
  const port = await freePort();
  servers.push(server.listen(port, '127.0.0.1'));
  return port;
}
afterAll(() => servers.forEach((server) => server.close().closeAllConnections()));

const scores = async (server: EmbeddedBerth) =>
  Object.fromEntries(
    (await server.call('explain', { pod: pod('p') })).nodes.map(({ name, fits, scores: all }) => [
      name,
      fits ? all.NodeLoad?.score : 'refused',
    ]),
  );
const NEUTRAL = { idle: undefined, warm: undefined, hot: undefined };

describe.skipIf(!has('prometheus') || !has('kubernetes'))('NodeLoad', () => {
  const stage = useEmbeddedStage();
  const memoryUse = { 'idle:9100': 0.1, '127.0.0.2:9100': 0.3, hot: 0.95 };
  const dump = scratch.write('dump.json', list(nodes));
  let url: string;
  let prometheus: Child;

  const rules = (settings, rest = {}) => ({
    ...recipe,
    nodeLoad: { interval: '200ms', ...rest, prometheus: { url, ...settings } },
  });
  const offline = async (withRules) =>
    stage.keep(await EmbeddedBerth.start(['--snapshot', dump, '--policy', stage.writePolicy(withRules)]));
  const fromMemory = { cpuQuery: 'absent_metric' };
  const MEASURED = { idle: 90, warm: 70, hot: 'refused' };

  beforeAll(async () => {
    const series = ([instance, used]) => [
      `node_cpu_seconds_total{instance="${instance}",mode="idle"} ${process.uptime() * (1 - used)}`,
      `node_memory_MemTotal_bytes{instance="${instance}"} 1000`,
      `node_memory_MemAvailable_bytes{instance="${instance}"} ${1000 - used * 1000}`,
    ];
    const exporter = await serve(
      createServer((_request, response) => response.end(`${Object.entries(memoryUse).flatMap(series).join('\n')}\n`)),
    );
    const job = {
      job_name: 'node',
      scrape_interval: '500ms',
      honor_labels: true,
      static_configs: [{ targets: [`127.0.0.1:${exporter}`] }],
    };
    const address = `127.0.0.1:${await freePort()}`;
    url = `http://${address}`;
    const config = scratch.write('prometheus.yaml', { scrape_configs: [job] });
    prometheus = new Child(program('prometheus'), [
      `--config.file=${config}`,
      `--storage.tsdb.path=${scratch.path}/data`,
      `--web.listen-address=${address}`,
    ]);
    await prometheus.untilUp('Prometheus', async () =>
      (await (await fetch(`${url}/api/v1/query?query=rate(node_cpu_seconds_total[2m])`)).text()).includes('idle'),
    );
  });

  test('the default memory query maps series to nodes by name or address, with or without a port', async () => {
    const server = await offline(rules(fromMemory));
    await expect.poll(() => scores(server), SOON).toEqual(MEASURED);
    expect(await server.metric('berth_load_sample_age_seconds{source="prometheus"}')).toBeLessThan(30);
  });

  test('the default cpu query ranks the nodes', async () => {
    // A young series has a low rate over two minutes, so only the order is certain.
    const server = await offline({
      ...rules({ memoryQuery: 'absent_metric' }),
      profiles: policy({ scores: { NodeLoad: true } }).profiles,
    });
    await expect.poll(async () => scores(server).then(({ idle, hot }) => idle > hot), SOON).toBe(true);
  });

  test('a burst does not pile onto the idle node, and a pod is woken when load falls', async () => {
    await stage.create(nodes);
    const server = await stage.start({ policy: rules(fromMemory) });
    await expect.poll(() => scores(server), SOON).toEqual(MEASURED);
    await stage.create(times(8, (index) => pod(`p${index}`, { memory: '1Gi' })));
    const counts = perNode(await stage.settle(8));
    expect([counts.idle > counts.warm, counts.warm > 0, counts.hot]).toEqual([true, true, undefined]);

    await stage.create(pod('pinned', { nodeSelector: { 'kubernetes.io/hostname': 'hot' } }));
    expect(await stage.verdict('pinned')).toContain('memory load above 90%');
    memoryUse.hot = 0.5;
    expect((await stage.settle(9)).pinned).toBe('hot');
    memoryUse.hot = 0.95;
  });

  test('through TLS with a CA and a token, picking the node out of a label', async () => {
    const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(scratch.path, name));
    await run('openssl', [
      'req',
      '-x509',
      '-newkey',
      'rsa:2048',
      '-nodes',
      '-subj',
      '/CN=test',
      '-addext',
      'subjectAltName=IP:127.0.0.1',
      '-keyout',
      key,
      '-out',
      cert,
    ]);
    const guard: RequestListener = (request, response) => {
      if (request.headers.authorization === 'Bearer secret')
        void fetch(url + request.url.replace('/prefix', '')).then(async (answer) => response.end(await answer.text()));
      else response.writeHead(401).end();
    };
    const port = await serve(createHttpsServer({ key: readFileSync(key), cert: readFileSync(cert) }, guard));
    const memoryQuery = 'label_replace(vector(0.25), "target", "cluster/warm/9100", "", "")';
    const settings = {
      url: `https://127.0.0.1:${port}/prefix/`,
      caFile: cert,
      bearerTokenFile: scratch.write('token', 'secret\n'),
      nodeLabel: 'target',
      nodePattern: '/(.*)/',
    };
    const server = await offline(rules({ ...fromMemory, ...settings, memoryQuery }));
    await expect.poll(() => scores(server), SOON).toEqual({ idle: 75, warm: 75, hot: 75 });
  });

  test('from the metrics API', async () => {
    const usage = (name: string, cpu: string) => ({
      metadata: { name },
      timestamp: new Date().toISOString(),
      usage: { cpu, memory: '4194304Ki' },
    });
    // No metrics-server can run without kubelets, so the proxy answers in its place.
    const proxy = await FaultProxy.start(stage.plane);
    proxy.on(
      ({ url: { pathname } }) => pathname === '/apis/metrics.k8s.io/v1beta1/nodes',
      ({ response }) => response.end(JSON.stringify({ items: [usage('idle', '1000000000n'), usage('hot', '3900m')] })),
    );
    await stage.create(nodes);
    const server = await stage.berth({ policy: { ...recipe, nodeLoad: {} }, kubeconfig: proxy.kubeconfig });
    await expect.poll(() => scores(server), SOON).toEqual({ idle: 75, warm: 75, hot: 'refused' });
  });

  test('empty results, NaN, a wrong unit, a long or slow answer, and Prometheus down all leave it neutral', async () => {
    const stalling = await serve(createServer(() => undefined));
    const server = await offline(rules(fromMemory, { maxAge: '1s' }));
    const faults = [
      [{ memoryQuery: 'absent_metric' }, 'no sample names a node'],
      [{ memoryQuery: 'node_memory_MemTotal_bytes' }, 'must give a fraction'],
      [{ memoryQuery: 'node_memory_MemTotal_bytes * 0 / 0' }, 'no sample names a node'],
      [{ memoryQuery: 'sum(' }, 'parse error'],
      [{ maxResponseBytes: 20 }, 'larger than the limit'],
      [{ url: `http://127.0.0.1:${stalling}` }, 'timeout'],
    ] as const;
    const lastProblem = () => server.lines.findLast((line) => line.includes('cannot read node load'));
    for (const [settings, problem] of faults) {
      stage.writePolicy(rules({ ...fromMemory, ...settings }, { maxAge: '1s', timeout: '2s' }));
      await expect.poll(lastProblem, SOON).toContain(problem);
      await expect.poll(() => scores(server), SOON).toEqual(NEUTRAL);
    }
    stage.writePolicy(rules(fromMemory, { maxAge: '1s' }));
    await expect.poll(() => scores(server), SOON).toEqual(MEASURED);
    await prometheus.stop();
    await expect.poll(() => scores(server), SOON).toEqual(NEUTRAL);
    expect(lastProblem()).toContain('ECONNREFUSED');
  });
});
