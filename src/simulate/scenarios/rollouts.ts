// From applied manifests to the controllers that carry them out.
import { isDeepStrictEqual } from 'node:util';
import { Cluster } from '../../cache/cluster.ts';
import type { WorkloadManifest } from '../../manifests/apply.ts';
import { type Diff, diffOf } from '../../manifests/diff.ts';
import type { HookPhase } from '../../manifests/helm-hooks.ts';
import { wantsDaemon } from '../../manifests/pod-factory.ts';
import { keyOf } from '../../model/meta.ts';
import type { Pod } from '../../model/pods/pod.ts';
import type { Behaviour } from '../../model/workloads/workload-kinds.ts';
import { MOST_PODS, type Workload, type WorkloadName, workloadKey } from '../../model/workloads/workload.ts';
import { countWhere, groupBy } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { replicaMaker } from '../../workloads/next-pod.ts';
import { daemonSetController } from '../controllers/daemon-set.ts';
import { deploymentController } from '../controllers/deployment.ts';
import { podController, replicaSetController } from '../controllers/replica-set.ts';
import { statefulSetController } from '../controllers/stateful-set.ts';
import type { ControllerFor, WorkloadController } from '../controllers/workload-controller.ts';
import type { Controller } from '../engine/events.ts';
import { Simulation } from '../engine/simulation.ts';
import type { SimulationParts } from '../start-simulation.ts';

const CONTROLLERS: Readonly<Record<Behaviour, ControllerFor>> = {
  Pod: podController,
  ReplicaSet: replicaSetController,
  Job: replicaSetController,
  CronJob: replicaSetController,
  Deployment: deploymentController,
  StatefulSet: statefulSetController,
  DaemonSet: daemonSetController,
};

/** A second workload of the same name could not run beside these. */
const SINGLE = new Set<Behaviour>(['Pod', 'StatefulSet', 'DaemonSet']);

export interface Rollout extends WorkloadController {
  readonly workload: Workload;
  readonly phase: HookPhase;
}

function idle(code: 'unchanged' | 'immutableJob'): WorkloadController {
  return { sync: () => false, status: () => ({ code }) };
}

function fromScratch({ workload }: WorkloadManifest, { snapshot }: Simulation): Diff {
  const to = snapshot.workloads.withinRange(workload, workload.replicas ?? 1);
  return { current: [], outdated: [], changesTemplate: true, from: 0, to };
}

/** Names pods WORKLOAD-N. Workloads of different kinds may share a name, and only a StatefulSet's pods really have these. */
export function nameMaker(
  { kind, name, namespace }: WorkloadName,
  isShared: boolean,
  simulation: Simulation,
): () => string {
  const isTaken = (candidate: string): boolean => simulation.pod(keyOf(namespace, candidate)) !== undefined;
  const prefix = kind !== 'StatefulSet' && (isShared || isTaken(`${name}-0`)) ? `${name}-${kind.toLowerCase()}` : name;
  let index = 0;
  return () => {
    while (isTaken(`${prefix}-${index}`)) index++;
    return `${prefix}-${index++}`;
  };
}

function plan(
  manifest: WorkloadManifest,
  additional: boolean,
  { simulation, initialPods }: SimulationParts,
): Diff | WorkloadController {
  const { workload, phase } = manifest;
  const { like } = workload.type;
  const { snapshot, api } = simulation;
  const live = snapshot.workloads.get(workload);
  // Helm deletes a hook's earlier run.
  if ((additional && !SINGLE.has(like)) || (phase !== 'main' && like === 'Job'))
    return fromScratch(manifest, simulation);
  const bare = like === 'Pod' ? simulation.pod(keyOf(workload.namespace, workload.name)) : undefined;
  const diff = diffOf(manifest, bare ? [bare] : (initialPods.get(workloadKey(workload)) ?? []), snapshot, api.warn);
  const resumes = live?.paused === true && !workload.paused;
  // A rollout that is under way goes on with a new strategy, which is how a stuck one is mended.
  const retunes = diff.outdated.length > 0 && !isDeepStrictEqual(live?.strategy, workload.strategy);
  const rescales = like !== 'DaemonSet' && diff.from !== diff.to;
  if (like === 'Job' && live?.digest !== undefined && diff.changesTemplate) return idle('immutableJob');
  if (like === 'Job' && !diff.changesTemplate && live?.job?.hasRun) return idle('unchanged');
  if (like === 'CronJob') return diff.changesTemplate ? fromScratch(manifest, simulation) : idle('unchanged');
  return diff.changesTemplate || rescales || resumes || retunes ? diff : idle('unchanged');
}

/** Counts the pods first, so that too many are refused before any is made. */
function refuseTooMany(manifests: readonly WorkloadManifest[], cluster: Cluster): void {
  let total = 0;
  for (const { workload, factory, fail } of manifests) {
    const daemon = workload.type.like === 'DaemonSet' ? factory().preview(workload.name).pod : undefined;
    total += daemon
      ? countWhere(cluster.nodes.all(), ({ object }) => wantsDaemon(daemon, object))
      : (workload.replicas ?? 1);
    if (total > MOST_PODS) fail(`with it, the manifests make more than the limit of ${MOST_PODS} pods`);
  }
}

/** With `additional`, the manifests' pods come on top of those that run. */
export function planRollouts(
  manifests: readonly WorkloadManifest[],
  additional: boolean,
  parts: SimulationParts,
): Rollout[] {
  const { simulation, nextPods } = parts;
  refuseTooMany(manifests, simulation.cluster);
  const prefixOf = ({ namespace, name }: Workload): string => keyOf(namespace, name);
  const prefixes = new Set(
    manifests.flatMap(({ workload }) => (workload.type.like === 'StatefulSet' ? prefixOf(workload) : [])),
  );
  return manifests.map((manifest) => {
    const { phase } = manifest;
    const planned = plan(manifest, additional, parts);
    if ('sync' in planned) return { ...planned, workload: manifest.workload, phase };
    const workload = { ...manifest.workload, replicas: planned.to, ordered: manifest.workload.ordered && !additional };
    const nextName = nameMaker(workload, prefixes.has(prefixOf(workload)), simulation);
    prefixes.add(prefixOf(workload));
    const [[like], [outdated]] = [planned.current, planned.outdated];
    const factory = manifest.factory(like);
    const make = replicaMaker(factory, like);
    const makeOutdated = (outdated && nextPods.replicasOf(undefined, outdated, simulation.clock.now)) ?? make;
    simulation.snapshot.workloads.set(workload);
    const change = {
      ...planned,
      workload,
      nextName,
      make,
      makeOutdated,
      preview: () => factory.preview(workload.name).pod,
    };
    return { ...CONTROLLERS[workload.type.like](change, simulation), workload, phase };
  });
}

/** Helm waits for the Jobs and pods of its first hooks to end, then applies the rest, and then runs the last hooks. */
export function* rollOut(rollouts: readonly Rollout[], drain: Controller, simulation: Simulation): Steps<void> {
  const { before = [], main = [], after = [] } = Object.fromEntries(groupBy(rollouts, ({ phase }) => phase));
  if (before.length > 0) {
    const hooks = new Set(
      before.flatMap(({ workload }) => (['Job', 'Pod'].includes(workload.kind) ? workloadKey(workload) : [])),
    );
    const started: Pod[] = [];
    simulation.listen((event) => {
      if (event.type === 'bound' && hooks.has(workloadKey(simulation.snapshot.workloads.ownerOf(event.pod))))
        started.push(event.pod);
    });
    const stops = before.map((each) => simulation.start(each));
    yield* simulation.settle();
    for (const stop of stops) stop();
    for (const { key } of started.splice(0)) simulation.delete(key, 'hookEnded');
  }
  for (const each of [...main, drain]) simulation.start(each);
  yield* simulation.settle();
  for (const each of after) simulation.start(each);
  if (after.length > 0) yield* simulation.settle();
}
