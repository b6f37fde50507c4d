// Puts a simulation together: the scheduler, the controllers that every cluster has, and the recorder.
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { timeOf } from '../../cluster/snapshot/snapshot.ts';
import { type Steps, forEachInSteps } from '../../util/steps.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { schedulerNote } from '../diagnosis/notes.ts';
import { caveatsAbout } from '../opening/missing-kinds.ts';
import { DisruptionController } from '../pod-lifecycle/budgets.ts';
import { NextPods } from '../pod-lifecycle/next-pod.ts';
import { runKubelets } from './controllers/kubelet.ts';
import { replaceEvictedPods } from './controllers/replacements.ts';
import { Scheduler, type SchedulerOptions } from './engine/scheduler.ts';
import { Simulation } from './engine/simulation.ts';
import { Recorder } from './report/recorder.ts';
import { watchForUnjudged } from './unjudged-pods.ts';

export interface SimulationParts {
  readonly simulation: Simulation;
  readonly scheduler: Scheduler;
  readonly budgets: DisruptionController;
  readonly nextPods: NextPods;
  readonly recorder: Recorder;
  /** The cluster's pods that are not terminating, by the key of their workload. */
  readonly initialPods: ReadonlyMap<string, readonly Pod[]>;
}

/** A real berth goes on taking samples, so those that are good at the start do not expire. */
function lastingSamples({ load }: Cluster, now: number): Cluster['load'] {
  return new Map(
    Array.from(load, ([name, use]) => [name, use.expiresAt < now ? use : { ...use, expiresAt: Infinity }]),
  );
}

/** `api` must be on a fork. What makes the answers less sure becomes a warning. */
export function* startSimulation(api: ApiServer, options: SchedulerOptions): Steps<SimulationParts> {
  const { snapshot, warn } = api;
  const { cluster } = snapshot;
  const { workloads } = cluster;
  const now = timeOf(snapshot);
  const onError = (rule: string, problem: string): void => warn(`${rule} could not be evaluated: ${problem}`);
  const warnAbout = (pod: Pod): void => caveatsAbout(pod, cluster).forEach((caveat) => warn(caveat));
  cluster.load = lastingSamples(cluster, now);

  const initialPods = yield* workloads.podsByOwner(cluster.stores.Pod.values());
  const schedulersInUse = new Set<string>();
  yield* forEachInSteps(cluster.stores.Pod.values(), ({ nodeName, schedulerName }) => {
    if (nodeName !== '') schedulersInUse.add(schedulerName);
  });
  const simulation = new Simulation(api, { cluster, now, onError });
  const recorder = new Recorder(simulation, initialPods);
  const budgets = new DisruptionController(snapshot, initialPods);
  const scheduler = new Scheduler(simulation, budgets, options);
  const nextPods = new NextPods(api);
  simulation.scheduler = scheduler;
  for (const { pod } of simulation.pending.values()) {
    warnAbout(pod);
    const otherScheduler = schedulerNote(pod, options.schedulers.names);
    if (otherScheduler !== undefined) warn(`a pod may be another scheduler's. ${otherScheduler}`);
  }
  simulation.listen((event) => {
    if (event.type === 'created') warnAbout(event.pod);
    else if (event.type === 'started') budgets.noteChange(event.pod, 1);
    else if (event.type === 'down' || ('was' in event && event.was === 'running')) budgets.noteChange(event.pod, -1);
  });
  runKubelets(simulation, options.schedulers.policy);
  replaceEvictedPods(simulation, nextPods);
  watchForUnjudged(simulation, options.schedulers, schedulersInUse);
  return { simulation, scheduler, budgets, nextPods, recorder, initialPods };
}
