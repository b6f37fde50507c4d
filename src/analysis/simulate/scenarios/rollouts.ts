// From applied manifests to the controllers that carry them out.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { keyOf } from '../../../cluster/model/meta.ts';
import { type Behaviour, kindNamed } from '../../../cluster/workloads/workload-kinds.ts';
import { MOST_PODS, type Workload, type WorkloadName, workloadKey } from '../../../cluster/workloads/workload.ts';
import { countWhere } from '../../../util/collections.ts';
import { objectCharge } from '../../api-server/admission/charges.ts';
import { ApiServer } from '../../api-server/api-server.ts';
import { wantsDaemon } from '../../api-server/pod-factory.ts';
import type { WorkloadManifest } from '../../manifests/apply-workload.ts';
import { type Diff, diffOf } from '../../manifests/diff.ts';
import { isMadeAnew } from '../../manifests/helm-hooks.ts';
import { type ReplicaMaker, replicaMaker } from '../../pod-lifecycle/next-pod.ts';
import { daemonSetController } from '../controllers/daemon-set.ts';
import { deploymentController } from '../controllers/deployment.ts';
import { jobController } from '../controllers/job.ts';
import { podController, replicaSetController } from '../controllers/replica-set.ts';
import { statefulSetController } from '../controllers/stateful-set.ts';
import type {
  ControllerFor,
  RolloutStatus,
  WorkloadChange,
  WorkloadController,
} from '../controllers/workload-controller.ts';
import { Simulation } from '../engine/simulation.ts';
import type { SimulationParts } from '../start-simulation.ts';

const CONTROLLERS: Readonly<Record<Behaviour, ControllerFor>> = {
  Pod: podController,
  ReplicaSet: replicaSetController,
  Job: jobController,
  CronJob: jobController,
  Deployment: deploymentController,
  StatefulSet: statefulSetController,
  DaemonSet: daemonSetController,
};

/** A second workload of the same name could not run beside these. */
const SINGLE = new Set<Behaviour>(['Pod', 'StatefulSet', 'DaemonSet']);

export interface Rollout extends WorkloadController {
  readonly workload: Workload;
  readonly manifest: WorkloadManifest;
}

function idle(status: RolloutStatus): WorkloadController {
  return { sync: () => false, status: () => status };
}

function fromScratch({ workload }: WorkloadManifest, { snapshot }: Simulation): Diff {
  const to = snapshot.workloads.withinRange(workload, workload.replicas ?? 1);
  return { current: [], outdated: [], exists: false, changesTemplate: true, from: 0, to };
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
  const { workload, object, invalid, conflict } = manifest;
  const { like } = workload.type;
  const { snapshot, api } = simulation;
  const note = invalid ?? conflict;
  if (note) return idle({ code: 'refused', note });
  if ((additional && !SINGLE.has(like)) || isMadeAnew(object)) return fromScratch(manifest, simulation);
  const bare = like === 'Pod' ? simulation.pod(keyOf(workload.namespace, workload.name)) : undefined;
  const diff = diffOf(manifest, bare ? [bare] : (initialPods.get(workloadKey(workload)) ?? []), snapshot, api.warn);
  const live = snapshot.workloads.get(workload);
  if (like === 'Job' && live?.job?.hasRun && !live.paused) return idle({ code: 'unchanged' });
  if (like !== 'CronJob') return diff;
  const isSame = !diff.changesTemplate && diff.from === diff.to;
  return isSame ? idle({ code: 'unchanged' }) : fromScratch(manifest, simulation);
}

/** A controller goes on with what it was doing, so an unchanged manifest can still end in a stuck rollout. */
function asRollout(
  controller: WorkloadController,
  { changesTemplate, from, to, workload }: WorkloadChange,
  manifest: WorkloadManifest,
): Rollout {
  const isUnchanged = (status: RolloutStatus): boolean =>
    !changesTemplate &&
    (status.code === 'daemons' ? status.started + status.removed === 0 : status.code === 'scaled' && from === to);
  const status = (): RolloutStatus => (isUnchanged(controller.status()) ? { code: 'unchanged' } : controller.status());
  return { ...controller, status, workload, manifest };
}

/** A new revision needs a ReplicaSet, and a CronJob's run a Job. A quota may count those. */
function ownerRefusalOf(
  { type, namespace }: Workload,
  { changesTemplate }: Diff,
  { quotas }: ApiServer,
): string | undefined {
  const child = changesTemplate ? kindNamed(type.child ?? '') : undefined;
  return child && quotas.admit(objectCharge(child, namespace));
}

/** Counts the pods first, so that too many are refused before any is made. */
function refuseTooMany(manifests: readonly WorkloadManifest[], cluster: Cluster): void {
  let total = 0;
  for (const { workload, factory, object } of manifests) {
    const daemon = workload.type.like === 'DaemonSet' ? factory().preview(workload.name).pod : undefined;
    total += daemon
      ? countWhere(cluster.nodes.all(), (node) => wantsDaemon(daemon, node.object))
      : (workload.replicas ?? 1);
    if (total > MOST_PODS)
      object.read((field) => field.fail(`with it, the manifests make more than the limit of ${MOST_PODS} pods`));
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
    const planned = plan(manifest, additional, parts);
    if ('sync' in planned) return { ...planned, workload: manifest.workload, manifest };
    const workload = { ...manifest.workload, replicas: planned.to, ordered: manifest.workload.ordered && !additional };
    const nextName = nameMaker(workload, prefixes.has(prefixOf(workload)), simulation);
    prefixes.add(prefixOf(workload));
    const [[like], [outdated]] = [planned.current, planned.outdated];
    const factory = manifest.factory(like);
    const own = outdated && !like ? nextPods.successorsOf(outdated, factory) : replicaMaker(factory, like);
    const ownerRefusal = ownerRefusalOf(workload, planned, simulation.api);
    const make: ReplicaMaker =
      ownerRefusal === undefined ? own : (name, index) => ({ ...own(name, index), refusal: ownerRefusal });
    const makeOutdated = (outdated && nextPods.replicasOf(undefined, outdated, simulation.clock.now)) ?? make;
    simulation.snapshot.workloads.set(workload);
    const change = {
      ...planned,
      workload,
      nextName,
      make,
      makeOutdated,
      ownerRefusal,
      preview: () => factory.preview(workload.name).pod,
    };
    return asRollout(CONTROLLERS[workload.type.like](change, simulation), change, manifest);
  });
}
