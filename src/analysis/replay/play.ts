// Plays the arrivals and departures of a trace, on the simulation's own scheduler and clock.
import { keyOf } from '../../cluster/model/meta.ts';
import { DEFAULT_SCHEDULER, type Pod } from '../../cluster/model/pods/pod.ts';
import { NO_RESOURCES, type Resources } from '../../cluster/model/resources/resources.ts';
import { type Snapshot, forkSnapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { removePod } from '../../scheduling/cycle/bind-pod.ts';
import { mayEnd } from '../../scheduling/groups/deadlines.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { Warn } from '../../util/errors.ts';
import type { Steps } from '../../util/steps.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { DisruptionController } from '../pod-lifecycle/budgets.ts';
import { runKubelets } from '../simulate/controllers/kubelet.ts';
import { Scheduler } from '../simulate/engine/scheduler.ts';
import { Simulation } from '../simulate/engine/simulation.ts';
import { describeWait } from '../simulate/report/sentences.ts';
import { gpuResourceOf, podsOfJob } from './job-pods.ts';
import type { TraceJob } from './trace.ts';

/** What became of one job. Times are in the trace's seconds. */
export interface PlayedJob {
  readonly job: TraceJob;
  /** Those of one pod. */
  requests: Resources;
  /** When its last pod got a node, in the run that it finished. */
  start?: number;
  nodes: readonly string[];
  /** Each time that one of its pods had a node. The job was whole from `wholeAt`. */
  readonly stays: { readonly from: number; wholeAt?: number; to?: number }[];
  preemptions: number;
  /** Why it never started. */
  reason?: string;
}

interface Run {
  readonly played: PlayedJob;
  readonly id: string;
  readonly pods: readonly Pod[];
  /** By pod key. */
  readonly placed: Map<string, { readonly node: string; readonly stay: PlayedJob['stays'][number] }>;
}

/** The pods that run to an end belong to the history, and the others are the load beside it. */
export function withoutJobs(original: Snapshot): Snapshot {
  const snapshot = forkSnapshot(original);
  const { cluster } = snapshot;
  for (const pod of Array.from(cluster.stores.Pod.values()))
    if (pod.nodeName === '' || mayEnd(pod, cluster)) removePod(pod, cluster);
  for (const node of cluster.reservedNodes) cluster.set({ ...node, reservation: undefined });
  return snapshot;
}

class Player {
  readonly #simulation: Simulation;
  readonly #runs = new Map<string, Run>();
  readonly #gpu: string;
  readonly #schedulerName: string;
  /** The time of the clock at the trace's second 0. */
  readonly #origin: number;

  constructor(simulation: Simulation, schedulers: Schedulers, firstSubmit: number) {
    this.#simulation = simulation;
    this.#gpu = gpuResourceOf(simulation.cluster);
    this.#schedulerName = schedulers.names[0] ?? DEFAULT_SCHEDULER;
    this.#origin = simulation.clock.now - Math.round(1000 * firstSubmit);
    simulation.listen((event) => {
      const run = 'pod' in event && this.#runs.get(event.pod.key);
      if (run && event.type === 'bound') this.#onBound(run, event.pod);
      else if (run && event.type === 'evicted') this.#onEvicted(run, event.pod);
    });
  }

  get #seconds(): number {
    return (this.#simulation.clock.now - this.#origin) / 1000;
  }

  /** `queue` is in the order of arrival. Only the next arrival has a timer. */
  submitFrom(index: number, queue: readonly PlayedJob[], onProgress: (submitted: number) => void): void {
    const { clock, snapshot } = this.#simulation;
    for (let next = index, played = queue[next]; played; played = queue[++next]) {
      const waitMs = this.#origin + Math.round(1000 * played.job.submit) - clock.now;
      if (waitMs > 0) return clock.after(waitMs, this.submitFrom.bind(this, next, queue, onProgress));
      const id = `replayed-${next}`;
      const run = {
        played,
        id,
        pods: podsOfJob(played.job, id, this.#gpu, this.#schedulerName, snapshot),
        placed: new Map(),
      };
      for (const pod of run.pods) {
        played.requests = pod.requests;
        this.#runs.set(pod.key, run);
        this.#simulation.create({ pod });
      }
      onProgress(next + 1);
    }
  }

  /** Call it once nothing more happens. */
  noteUnstarted(): void {
    const { pending, notCreated } = this.#simulation;
    for (const { pod, cause } of [...pending.values(), ...notCreated.values()]) {
      const played = this.#runs.get(pod.key)?.played;
      if (played) played.reason ??= describeWait(cause).replaceAll(/replayed-\d+/g, () => played.job.name);
    }
  }

  #onBound(run: Run, { key, nodeName }: Pod): void {
    const { played, placed, pods } = run;
    const stay = { from: this.#seconds };
    played.stays.push(stay);
    if (placed.set(key, { node: nodeName, stay }).size < pods.length) return;
    const { preemptions, job } = played;
    played.start = this.#seconds;
    played.nodes = Array.from(placed.values(), ({ node }) => node);
    for (const each of placed.values()) each.stay.wholeAt = played.start;
    const runMs = Math.max(1, Math.round(1000 * Math.min(job.duration, job.deadline ?? Infinity)));
    this.#simulation.clock.after(runMs, () => played.preemptions === preemptions && this.#finish(run));
  }

  /** The job starts again from the beginning once the replacement has a node. */
  #onEvicted({ played, placed, pods }: Run, { key }: Pod): void {
    for (const [each, { node, stay }] of Array.from(placed)) {
      stay.to = this.#seconds;
      const next = { from: stay.to };
      if (each === key) placed.delete(key);
      else placed.set(each, { node, stay: next });
      if (each !== key) played.stays.push(next);
    }
    [played.start, played.nodes] = [undefined, []];
    played.preemptions++;
    for (const pod of pods.filter((each) => each.key === key)) this.#simulation.create({ pod });
  }

  #finish({ pods, placed, id, played }: Run): void {
    for (const { stay } of placed.values()) stay.to = this.#seconds;
    for (const { key } of pods) {
      this.#runs.delete(key);
      this.#simulation.delete(key, 'completed');
    }
    if (pods.length > 1) this.#simulation.cluster.delete('Job', keyOf(played.job.namespace, id));
  }
}

/** `start` has none of the cluster's own jobs. The result runs parallel to `jobs`. */
export function* play(
  jobs: readonly TraceJob[],
  start: Snapshot,
  schedulers: Schedulers,
  warn: Warn,
  onProgress: (submitted: number) => void,
): Steps<PlayedJob[]> {
  const snapshot = forkSnapshot(start);
  const { cluster } = snapshot;
  const onError = (rule: string, problem: string): void => warn(`${rule} could not be evaluated: ${problem}`);
  const simulation = new Simulation(new ApiServer(snapshot, warn), { cluster, now: timeOf(snapshot), onError });
  const budgets = new DisruptionController(snapshot, yield* cluster.workloads.podsByOwner(cluster.stores.Pod.values()));
  simulation.scheduler = new Scheduler(simulation, budgets, { schedulers, isExact: true });
  runKubelets(simulation, schedulers.policy);
  const played = jobs.map((job): PlayedJob => ({ job, requests: NO_RESOURCES, nodes: [], stays: [], preemptions: 0 }));
  const queue = played.toSorted((a, b) => a.job.submit - b.job.submit);
  const player = new Player(simulation, schedulers, queue[0]?.job.submit ?? 0);
  player.submitFrom(0, queue, onProgress);
  yield* simulation.settle();
  player.noteUnstarted();
  return played;
}
