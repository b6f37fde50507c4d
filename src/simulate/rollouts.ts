// From applied manifests to the controllers that carry them out.
import { isDeepStrictEqual } from 'node:util';
import type { WorkloadManifest } from '../manifests/apply.ts';
import { type Diff, diffOf } from '../manifests/diff.ts';
import type { Phase } from '../manifests/helm-hooks.ts';
import { wantsDaemon } from '../manifests/pod-factory.ts';
import { keyOf } from '../model/meta.ts';
import type { Behaviour } from '../model/workload-kinds.ts';
import { MOST_PODS, type Workload, type WorkloadName, workloadKey } from '../model/workload.ts';
import { countWhere } from '../util/collections.ts';
import type { Steps } from '../util/steps.ts';
import type { Controller, ControllerFor } from './controllers/controller.ts';
import { daemonSetController } from './controllers/daemon-set.ts';
import { deploymentController } from './controllers/deployment.ts';
import { podController, replicaSetController } from './controllers/replica-set.ts';
import { statefulSetController } from './controllers/stateful-set.ts';
import type { Actor, Run } from './run.ts';
import type { Remark } from './workload-tally.ts';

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

export interface Rollout extends Controller {
  readonly workload: Workload;
  readonly phase: Phase;
}

function idle(text: string, fails = false): Controller {
  return { sync: () => false, outcome: (): Remark => ({ text, fails }) };
}

function fromScratch({ workload }: WorkloadManifest, { snapshot }: Run): Diff {
  const to = snapshot.workloads.withinRange(workload, workload.replicas ?? 1);
  return { current: [], outdated: [], changesTemplate: true, from: 0, to };
}

/** Names pods WORKLOAD-N. Workloads of different kinds may share a name, and only a StatefulSet's pods really have these. */
export function nameMaker({ kind, name, namespace }: WorkloadName, isShared: boolean, run: Run): () => string {
  const isTaken = (candidate: string): boolean => run.pod(keyOf(namespace, candidate)) !== undefined;
  const prefix = kind !== 'StatefulSet' && (isShared || isTaken(`${name}-0`)) ? `${name}-${kind.toLowerCase()}` : name;
  let index = 0;
  return () => {
    while (isTaken(`${prefix}-${index}`)) index++;
    return `${prefix}-${index++}`;
  };
}

function plan(manifest: WorkloadManifest, additional: boolean, run: Run): Diff | Controller {
  const { workload, phase } = manifest;
  const { like } = workload.type;
  const { snapshot, tally, api } = run;
  const live = snapshot.workloads.get(workload);
  // Helm deletes a hook's earlier run.
  if ((additional && !SINGLE.has(like)) || (phase !== 'main' && like === 'Job')) return fromScratch(manifest, run);
  const bare = like === 'Pod' ? run.pod(keyOf(workload.namespace, workload.name)) : undefined;
  const diff = diffOf(
    manifest,
    bare ? [bare] : (tally.initialPods.get(workloadKey(workload)) ?? []),
    snapshot,
    api.warn,
  );
  const resumes = live?.paused === true && !workload.paused;
  // A rollout that is under way goes on with a new strategy, which is how a stuck one is mended.
  const retunes = diff.outdated.length > 0 && !isDeepStrictEqual(live?.strategy, workload.strategy);
  const rescales = like !== 'DaemonSet' && diff.from !== diff.to;
  if (like === 'Job' && live?.digest !== undefined && diff.changesTemplate)
    return idle("cannot be applied, as a Job's template cannot change; delete the Job first, or rename it", true);
  if (like === 'Job' && !diff.changesTemplate && live?.job?.hasRun) return idle('is unchanged');
  if (like === 'CronJob') return diff.changesTemplate ? fromScratch(manifest, run) : idle('is unchanged');
  return diff.changesTemplate || rescales || resumes || retunes ? diff : idle('is unchanged');
}

/** Counts the pods first, so that too many are refused before any is made. */
function refuseTooMany(manifests: readonly WorkloadManifest[], run: Run): void {
  let total = 0;
  for (const { workload, factory, fail } of manifests) {
    const daemon = workload.type.like === 'DaemonSet' ? factory().preview(workload.name).pod : undefined;
    total += daemon
      ? countWhere(run.context.cluster.nodes.all(), ({ object }) => wantsDaemon(daemon, object))
      : (workload.replicas ?? 1);
    if (total > MOST_PODS) fail(`with it, the manifests make more than the limit of ${MOST_PODS} pods`);
  }
}

/** With `additional`, the manifests' pods come on top of those that run. */
export function startRollouts(manifests: readonly WorkloadManifest[], additional: boolean, run: Run): Rollout[] {
  refuseTooMany(manifests, run);
  const prefixOf = ({ namespace, name }: Workload): string => keyOf(namespace, name);
  const prefixes = new Set(
    manifests.flatMap(({ workload }) => (workload.type.like === 'StatefulSet' ? prefixOf(workload) : [])),
  );
  return manifests.map((manifest) => {
    const { phase } = manifest;
    const planned = plan(manifest, additional, run);
    if ('sync' in planned) return { ...planned, workload: manifest.workload, phase };
    const workload = { ...manifest.workload, replicas: planned.to, ordered: manifest.workload.ordered && !additional };
    const nextName = nameMaker(workload, prefixes.has(prefixOf(workload)), run);
    prefixes.add(prefixOf(workload));
    run.snapshot.workloads.set(workload);
    const change = { ...planned, workload, nextName, factory: manifest.factory(planned.current[0]) };
    return { ...CONTROLLERS[workload.type.like](change, run), workload, phase };
  });
}

/** Helm waits for the Jobs and pods of its first hooks to end, then applies the rest, and then runs the last hooks. */
export function* rollOut(rollouts: readonly Rollout[], others: readonly Actor[], run: Run): Steps<void> {
  const actorsOf = (...phases: Phase[]): Actor[] =>
    rollouts.filter(({ phase }) => phases.includes(phase)).map(({ sync }) => sync);
  if (actorsOf('before').length > 0) yield* run.settle(actorsOf('before'));
  const hooks = new Set(
    rollouts
      .filter(({ phase, workload }) => phase === 'before' && ['Job', 'Pod'].includes(workload.kind))
      .map(({ workload }) => workloadKey(workload)),
  );
  const ended = [...run.placed.values()].filter((pod) => hooks.has(workloadKey(run.snapshot.workloads.ownerOf(pod))));
  for (const pod of ended) {
    run.delete(pod.key);
    run.placed.set(pod.key, { ...pod, ready: true });
  }
  yield* run.settle([...actorsOf('main'), ...others]);
  if (actorsOf('after').length > 0) yield* run.settle([...actorsOf('main', 'after'), ...others]);
  for (const rollout of rollouts) run.tally.recordOf(rollout.workload).rollout = rollout.outcome();
}
