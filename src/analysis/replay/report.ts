// The JSON of `berth replay -o json`. Times are in the trace's seconds.
import { amountOf } from '../../cluster/model/resources/resources.ts';
import { groupBy, largest, smallest, sortedByRank, sumOf } from '../../util/collections.ts';
import { compareText, plural } from '../../util/text.ts';
import type { PlayedJob } from './play.ts';

const POINTS_IN_TIME = 200;

export interface Waits {
  /** Those that started. */
  readonly jobs: number;
  readonly mean: number;
  readonly p95: number;
  readonly worst: number;
}

export interface ReplayedJob {
  readonly name: string;
  readonly namespace: string;
  readonly submit: number;
  /** When its last pod got a node. Unset if it never started. */
  readonly start?: number;
  /** One for each pod. */
  readonly nodes: readonly string[];
  /** How often a pod of it was preempted, after which it ran again from the beginning. */
  readonly preemptions?: number;
}

/** The means over one stretch of time. Use is a part of what the nodes have free beside their other pods. */
export interface Moment {
  readonly at: number;
  readonly gpus: number;
  readonly cpu: number;
  readonly waiting: number;
}

export interface PolicyReplay {
  readonly policy: string;
  readonly waits: {
    readonly all: Waits;
    /** Of the jobs that have more than one pod. */
    readonly severalPods: Waits;
    readonly bySize: readonly (Waits & { readonly size: string })[];
    readonly byNamespace: readonly (Waits & { readonly namespace: string })[];
  };
  /** From 0 to 1, over the time of `timeline`. Only jobs that are whole count. */
  readonly use: { readonly gpus: number; readonly cpu: number };
  /** What the pods of jobs that were placed in part held, and could not use. */
  readonly idle: { readonly podHours: number; readonly gpuHours: number };
  readonly neverStarted: readonly { readonly name: string; readonly namespace: string; readonly reason: string }[];
  readonly timeline: readonly Moment[];
  /** In the order of the trace. */
  readonly jobs: readonly ReplayedJob[];
}

export interface ReplayReport extends PolicyReplay {
  /** Whether every job started under `policy`: the command then exits with 0. */
  readonly ok: boolean;
  readonly compared?: PolicyReplay;
}

export interface Supply {
  readonly gpuResource: string;
  readonly gpus: number;
  /** In millicores. */
  readonly cpu: number;
}

function waitsOf(played: readonly PlayedJob[]): Waits {
  const waits = Float64Array.from(
    played.flatMap(({ job, start }) => (start === undefined ? [] : start - job.submit)),
  ).toSorted();
  const jobs = waits.length;
  return {
    jobs,
    mean: sumOf(waits, (wait) => wait) / (jobs || 1),
    p95: waits[Math.ceil(0.95 * jobs) - 1] ?? 0,
    worst: waits.at(-1) ?? 0,
  };
}

/** Sizes double from row to row. They are in GPUs, or in pods for a trace that has none. */
function waitsBySize(
  played: readonly PlayedJob[],
  gpusOf: (job: PlayedJob) => number,
): PolicyReplay['waits']['bySize'] {
  const hasGpus = played.some((each) => gpusOf(each) > 0);
  const classes = groupBy(played, (each) => 2 ** Math.ceil(Math.log2(each.job.pods * (hasGpus ? gpusOf(each) : 1))));
  return sortedByRank([...classes], ([most]) => [most]).map(([most, own]) => ({
    size: `${most > 2 ? `${most / 2 + 1} to ` : ''}${plural(most, hasGpus ? 'GPU' : 'pod')}`,
    ...waitsOf(own),
  }));
}

/** The sum of some amounts that each last for a time, as its mean in each of some equal stretches. */
class Series {
  readonly #slopes = new Float64Array(POINTS_IN_TIME + 1);
  readonly #parts = new Float64Array(POINTS_IN_TIME + 1);

  constructor(
    readonly from: number,
    readonly step: number,
  ) {}

  add(from: number, to: number, amount: number): void {
    this.#change(from, amount);
    this.#change(to, -amount);
  }

  means(): number[] {
    let level = 0;
    return Array.from({ length: POINTS_IN_TIME }, (_, index) => {
      level += this.#slopes[index] ?? 0;
      return Math.max(0, level + (this.#parts[index] ?? 0));
    });
  }

  #change(at: number, amount: number): void {
    const position = (at - this.from) / this.step;
    const index = Math.floor(position);
    if (index >= POINTS_IN_TIME) return;
    this.#parts[index] = (this.#parts[index] ?? 0) + amount * (index + 1 - position);
    this.#slopes[index + 1] = (this.#slopes[index + 1] ?? 0) + amount;
  }
}

/** Every policy is measured over the same time: until the last job has come, and nine in ten could have ended. */
export function summaryOf(policy: string, played: readonly PlayedJob[], supply: Supply): PolicyReplay {
  const gpusOf = ({ requests }: PlayedJob): number => amountOf(requests, supply.gpuResource);
  const submits = played.map(({ job }) => job.submit);
  const from = smallest(submits);
  const ends = Float64Array.from(played, ({ job }) => job.submit + job.duration).toSorted();
  const step = (largest(submits, ends[Math.floor(0.9 * ends.length)]) - from || 1) / POINTS_IN_TIME;
  const lastEvent = largest(
    played.flatMap(({ job, stays }) => [job.submit, ...stays.map(({ to, from: since }) => to ?? since)]),
  );
  const [gpus, cpu, waiting] = [new Series(from, step), new Series(from, step), new Series(from, step)];
  const idle = { podHours: 0, gpuHours: 0 };
  for (const each of played) {
    waiting.add(each.job.submit, each.start ?? Infinity, 1);
    for (const { from: since, to = lastEvent, wholeAt = to } of each.stays) {
      gpus.add(wholeAt, to, gpusOf(each) / (supply.gpus || 1));
      cpu.add(wholeAt, to, each.requests.cpu / (supply.cpu || 1));
      idle.podHours += (wholeAt - since) / 3600;
      idle.gpuHours += (gpusOf(each) * (wholeAt - since)) / 3600;
    }
  }
  const [gpuMeans, cpuMeans] = [gpus.means(), cpu.means()];
  const meanOf = (means: readonly number[]): number => sumOf(means, (mean) => mean) / means.length;
  const byNamespace = Array.from(
    groupBy(played, ({ job }) => job.namespace),
    ([namespace, own]) => ({ namespace, ...waitsOf(own) }),
  );
  return {
    policy,
    waits: {
      all: waitsOf(played),
      severalPods: waitsOf(played.filter(({ job }) => job.pods > 1)),
      bySize: waitsBySize(played, gpusOf),
      byNamespace: byNamespace.toSorted((a, b) => compareText(a.namespace, b.namespace)),
    },
    use: { gpus: meanOf(gpuMeans), cpu: meanOf(cpuMeans) },
    idle,
    neverStarted: played.flatMap(({ job: { name, namespace }, start, reason = '' }) =>
      start === undefined ? { name, namespace, reason } : [],
    ),
    timeline: waiting.means().map((count, index) => ({
      at: from + index * step,
      gpus: gpuMeans[index] ?? 0,
      cpu: cpuMeans[index] ?? 0,
      waiting: count,
    })),
    jobs: played.map(({ job: { name, namespace, submit }, start, nodes, preemptions }) => ({
      name,
      namespace,
      submit,
      start,
      nodes,
      preemptions: preemptions || undefined,
    })),
  };
}
