import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { berth } from '../test/support/berth.ts';
import { ControlPlane } from '../test/support/control-plane.ts';
import { type Manifest, list, object, pod, policy, times } from '../test/support/objects.ts';
import { until } from '../test/support/processes.ts';
import { Scheduler, stockConfig } from '../test/support/scheduler.ts';
import { quantile } from './decisions.ts';
import { type Setup, deploy } from './deploy.ts';
import { WORKLOADS, everydayPolicy, nodes, placedPod } from './fleet.ts';
import { duringRelist } from './relist.ts';

const [NODES, PLACED, BURST] = [5000, 20_000, 1000];
const ROUNDS = 3;

const ROWS: Readonly<Record<string, Setup & { readonly pods: string }>> = {
  policy: { pods: 'plain', policy: everydayPolicy() },
  fragmentation: { pods: 'plain', policy: everydayPolicy({ Fragmentation: { weight: 20 } }) },
  narrow: {
    pods: 'plain',
    policy: policy({ filters: { Expression: { expression: "node.labels['rack'] == 'rack-7'" } } }),
  },
  plain: { pods: 'plain' },
  soft: { pods: 'soft' },
  hard: { pods: 'hard' },
  delegated: { pods: 'hard', delegateFilters: true },
};

interface Result {
  readonly rate: number;
  readonly mib: number;
  /** berth's CPU time over the API server's, which swings less with the machine than a rate does. */
  readonly cpuShare: number;
}

interface Round {
  readonly stock: Result;
  readonly own: Result;
}

async function scheduledBy(scheduler: Scheduler): Promise<number> {
  const metrics = (await scheduler.get('/metrics')) ?? '';
  return Number(/schedule_attempts_total\{[^}]*"scheduled"\} (\d+)/.exec(metrics)?.[1] ?? 0);
}

/** The second of two bursts, from its first pod's creation to its last one's binding. Without a set-up, by stock. */
async function measure(plane: ControlPlane, burst: readonly Manifest[], setup?: Setup): Promise<Result> {
  const { server, scheduler } = setup
    ? await deploy(plane, setup)
    : { server: undefined, scheduler: await Scheduler.start(plane, stockConfig(plane)) };
  const measured = server?.child ?? scheduler;
  const place = async (goal: number): Promise<Result> => {
    const [start, own, api] = [performance.now(), measured.cpuTicks(), plane.apiServerTicks()];
    await plane.createAll(burst);
    await until(`${goal} scheduled pods`, async () => (await scheduledBy(scheduler)) >= goal, 300, 200);
    const rate = (1000 * BURST) / (performance.now() - start);
    const cpuShare = (measured.cpuTicks() - own) / (plane.apiServerTicks() - api);
    const result = { rate, cpuShare, mib: measured.memoryMiB() };
    await plane.api('DELETE', '/api/v1/namespaces/burst/pods?gracePeriodSeconds=0');
    return result;
  };
  await place(BURST);
  await sleep(3000);
  const result = await place(2 * BURST);
  await Promise.all([scheduler.stop(), server?.stop()]);
  return result;
}

/** The whole command, reading the snapshot included. */
async function simulationSeconds(plane: ControlPlane, snapshot: string, burst: readonly Manifest[]): Promise<number> {
  const start = performance.now();
  const { code, stderr } = await berth([
    'simulate',
    '--snapshot',
    snapshot,
    '-f',
    plane.scratch.write('burst.json', list(burst)),
  ]);
  if (code !== 0) throw new Error(`simulate ended with ${code}: ${stderr}`);
  return (performance.now() - start) / 1000;
}

/** Medians. Each ratio is within one round, since the machine's speed drifts. */
function report(name: string, rounds: readonly Round[]): void {
  const median = (digits: number, pick: (round: Round) => number): string =>
    quantile(rounds.map(pick), 0.5).toFixed(digits);
  const show = (side: 'stock' | 'own'): string =>
    `${median(0, (round) => round[side].rate)} pods/s, ${median(0, (round) => round[side].mib)} MiB`;
  const ratio = ({ own, stock }: Round): number => own.rate / stock.rate;
  const each = rounds.map((round) => ratio(round).toFixed(2)).join(', ');
  const cpu = `berth's CPU is ${median(2, ({ own }) => own.cpuShare)} of the API server's`;
  console.log(`${name}: stock ${show('stock')}; berth ${show('own')}; ${median(2, ratio)}x (${each}); ${cpu}`);
}

export async function throughput(): Promise<void> {
  const plane = await ControlPlane.start();
  await plane.createAll(
    object('v1', 'Namespace', 'burst'),
    nodes(NODES),
    times(PLACED, (index) => placedPod(index, NODES)),
  );
  const snapshot = join(plane.scratch.path, 'snapshot.json');
  await berth(['snapshot', snapshot, '--kubeconfig', plane.kubeconfig]);
  for (const [name, rules] of Object.entries(WORKLOADS)) {
    const burst = times(BURST, (index) =>
      pod(`new-${index}`, { namespace: 'burst', labels: { app: `new-${index % 10}` }, ...rules(`new-${index % 10}`) }),
    );
    const rows = Object.entries(ROWS).flatMap(([row, setup]) =>
      setup.pods === name && (process.env.ROWS?.split(',').includes(row) ?? true)
        ? { row, setup, rounds: new Array<Round>() }
        : [],
    );
    if (rows.length === 0) continue;
    for (let round = 0; round < ROUNDS; round++) {
      const stock = await measure(plane, burst);
      for (const { setup, rounds } of rows) rounds.push({ stock, own: await measure(plane, burst, setup) });
    }
    for (const { row, rounds } of rows) report(row, rounds);
    console.log(`${name}: simulate places them in ${(await simulationSeconds(plane, snapshot, burst)).toFixed(1)} s`);
  }
  if (!process.env.ROWS) await duringRelist(plane, NODES);
  await plane.stop();
}
