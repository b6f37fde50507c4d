import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { BerthServer, ROOT } from '../test/support/berth.ts';
import { list, pod, times } from '../test/support/objects.ts';
import { Child, Scratch, freePort } from '../test/support/processes.ts';
import { Timer, callFor, quantile, summary } from './decisions.ts';
import { WORKLOADS, nodeName, nodes, placedPod } from './fleet.ts';

const [WARM_UP, ROUNDS] = [300, 600];
const PAGE_MS = 20_000;

async function compare(server: BerthServer, noop: Timer, nodeCount: number): Promise<void> {
  const timer = new Timer(server.url);
  for (const workload of Object.keys(WORKLOADS)) {
    const [own, floor]: [number[], number[]] = [[], []];
    for (let round = 0; round < WARM_UP + ROUNDS; round++) {
      const body = callFor(workload, round, nodeCount);
      own.push(await timer.decide(body));
      floor.push(await noop.decide(body));
    }
    const [warm, ratio] = [own.slice(WARM_UP), quantile(own.slice(WARM_UP), 0.5) / quantile(floor.slice(WARM_UP), 0.5)];
    console.log(`${nodeCount} nodes, ${workload}: ${summary(warm)}, ${ratio.toFixed(2)}x the no-op extender`);
  }
}

/** Every question that the page asks, each back to back, which is far more than an open page does. */
async function usePage({ url }: BerthServer): Promise<void> {
  const end = performance.now() + PAGE_MS;
  const [name, podName] = [nodeName(7), placedPod(7, 5000).metadata.name];
  const paths = [
    'overview',
    'pending',
    'check',
    'plan',
    `node?name=${name}`,
    `drain?name=${name}`,
    `pod?name=${podName}`,
  ];
  const keepAsking = async (path: string): Promise<void> => {
    while (performance.now() < end) {
      const { statusCode, body } = await request(`${url}/ui/${path}`);
      if (statusCode !== 200) throw new Error(`${path} answered ${await body.text()}`);
      await body.arrayBuffer();
    }
  };
  // The savings take minutes, so that question is open throughout.
  const savings = request(`${url}/ui/cost`, { signal: AbortSignal.timeout(PAGE_MS) }).then(
    async ({ body }) => Promise.reject(new Error(`cost answered early: ${await body.text()}`)),
    () => undefined,
  );
  await Promise.all([...paths.map(keepAsking), savings]);
}

async function useExplainAndPage({ url }: BerthServer): Promise<void> {
  for (let round = 0; round < 40; round++) {
    const body = JSON.stringify({ pod: pod('asked', { cpu: round % 2 ? '31' : '1', priority: 1 }) });
    await (await request(`${url}/explain`, { method: 'POST', body })).body.arrayBuffer();
    await (await request(`${url}/ui/overview`)).body.arrayBuffer();
  }
}

export async function latency(): Promise<void> {
  const port = await freePort();
  const noop = new Child(process.execPath, ['--import', 'tsx', 'bench/noop-extender.ts', String(port)], { cwd: ROOT });
  await noop.untilUp('the no-op extender', () => fetch(`http://127.0.0.1:${port}`));
  for (const nodeCount of [500, 5000]) {
    const dump = new Scratch().write(
      'dump.json',
      list([...nodes(nodeCount), ...times(30 * nodeCount, (index) => placedPod(index, nodeCount))]),
    );
    const server = await BerthServer.start(['--snapshot', dump, '--mode', 'decide']);
    await compare(server, new Timer(`http://127.0.0.1:${port}`), nodeCount);
    if (nodeCount === 5000) {
      const timer = new Timer(server.url);
      console.log(`undisturbed: ${summary(await timer.during(sleep(PAGE_MS / 2), nodeCount))}`);
      console.log(
        `while /explain and /ui are in use: ${summary(await timer.during(useExplainAndPage(server), nodeCount))}`,
      );
      console.log(`while every view of the page is asked: ${summary(await timer.during(usePage(server), nodeCount))}`);
    }
    await server.stop();
  }
  await noop.stop();
}
