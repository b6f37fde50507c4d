// From applied manifests to the controllers that carry them out.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { keyOf } from '../../../cluster/model/meta.ts';
import type { Behaviour } from '../../../cluster/workloads/behaviours.ts';
import { MOST_PODS } from '../../../cluster/workloads/interpret.ts';
import type { WorkloadKind } from '../../../cluster/workloads/workload-kinds.ts';
import { type PodSet, type WorkloadName, podsOfSet } from '../../../cluster/workloads/workload.ts';
import { countWhere } from '../../../util/collections.ts';
import { objectCharge } from '../../api-server/admission/charges.ts';
import { ApiServer } from '../../api-server/api-server.ts';
import { daemonSampleOf, wantsDaemon } from '../../api-server/pod-factory.ts';
import type { PodSetManifest } from '../../manifests/pod-set-manifest.ts';
import { type Diff, diffOf } from '../../manifests/diff.ts';
import { type ReplicaMaker, replicaMaker } from '../../pod-lifecycle/next-pod.ts';
import { daemonSetController } from '../controllers/daemon-set.ts';
import { deploymentController } from '../controllers/deployment.ts';
import { jobController } from '../controllers/job.ts';
import { podController, replicaSetController } from '../controllers/replica-set.ts';
import { statefulSetController } from '../controllers/stateful-set.ts';
import type {
  ControllerFor,
  PodSetChange,
  PodSetController,
  RolloutStatus,
} from '../controllers/workload-controller.ts';
import { Simulation } from '../engine/simulation.ts';
import type { SimulationParts } from '../start-simulation.ts';

const CONTROLLERS: Readonly<Record<Behaviour['name'], ControllerFor>> = {
  Pod: podController,
  ReplicaSet: replicaSetController,
  Job: jobController,
  CronJob: jobController,
  Deployment: deploymentController,
  StatefulSet: statefulSetController,
  DaemonSet: daemonSetController,
};

export interface Rollout extends PodSetController {
  readonly workload: WorkloadName;
  readonly manifest: PodSetManifest;
}

function idle(status: RolloutStatus): PodSetController {
  return { sync: () => false, status: () => status };
}

function fromScratch({ podSet }: PodSetManifest, { snapshot }: Simulation): Diff {
  const to = snapshot.cluster.workloads.withinRange(podSet, podSet.replicas ?? 1);
  return { current: [], outdated: [], exists: false, changesTemplate: true, from: 0, to };
}

/** Names pods WORKLOAD-N. Workloads of different kinds may share a name, and only a StatefulSet's pods really have these. */
export function nameMaker(
  {
    kind,
    namespace,
    podPrefix: name,
    type,
  }: Pick<PodSet, 'kind' | 'namespace' | 'podPrefix'> & { readonly type?: WorkloadKind },
  isShared: boolean,
  simulation: Simulation,
): () => string {
  const isTaken = (candidate: string): boolean => simulation.pod(keyOf(namespace, candidate)) !== undefined;
  const prefix = !type?.like.keepsNames && (isShared || isTaken(`${name}-0`)) ? `${name}-${kind.toLowerCase()}` : name;
  let index = 0;
  return () => {
    while (isTaken(`${prefix}-${index}`)) index++;
    return `${prefix}-${index++}`;
  };
}

function plan(
  manifest: PodSetManifest,
  additional: boolean,
  { simulation, initialPods }: SimulationParts,
): Diff | PodSetController {
  const { podSet, isMadeAnew, invalid, conflict } = manifest;
  const { like } = podSet.type;
  const { snapshot, api } = simulation;
  const note = invalid ?? conflict;
  if (note) return idle({ code: 'refused', note });
  // A second workload of the same name could not run beside one whose pods have fixed names or nodes.
  if ((additional && !like.keepsNames && !like.isPerNode) || isMadeAnew) return fromScratch(manifest, simulation);
  const bare = like.isBare ? simulation.pod(keyOf(podSet.namespace, podSet.name)) : undefined;
  const diff = diffOf(manifest, bare ? [bare] : podsOfSet(podSet, initialPods), snapshot, api.warn);
  const live = snapshot.cluster.workloads.podSetLike(podSet);
  if (live?.job?.hasRun && !live.paused) return idle({ code: 'unchanged' });
  if (!like.isScheduled) return diff;
  const isSame = !diff.changesTemplate && diff.from === diff.to;
  return isSame ? idle({ code: 'unchanged' }) : fromScratch(manifest, simulation);
}

/** A controller goes on with what it was doing, so an unchanged manifest can still end in a stuck rollout. */
function asRollout(
  controller: PodSetController,
  { changesTemplate, from, to, podSet }: PodSetChange,
  manifest: PodSetManifest,
): Rollout {
  const isUnchanged = (status: RolloutStatus): boolean =>
    !changesTemplate &&
    (status.code === 'daemons' ? status.started + status.removed === 0 : status.code === 'scaled' && from === to);
  const status = (): RolloutStatus => (isUnchanged(controller.status()) ? { code: 'unchanged' } : controller.status());
  return { ...controller, status, workload: podSet, manifest };
}

/** A new revision needs a ReplicaSet, and a CronJob's run a Job. A quota may count those. */
function ownerRefusalOf(
  { type, namespace }: PodSet,
  { changesTemplate }: Diff,
  { quotas }: ApiServer,
): string | undefined {
  const child = changesTemplate ? type.child : undefined;
  return child && quotas.admit(objectCharge(child, namespace));
}

/** Counts the pods first, so that too many are refused before any is made. */
function refuseTooMany(manifests: readonly PodSetManifest[], cluster: Cluster): void {
  let total = 0;
  for (const { podSet, object } of manifests) {
    const daemon = podSet.type.like.isPerNode ? daemonSampleOf(podSet) : undefined;
    total += daemon
      ? countWhere(cluster.nodes.all(), (node) => wantsDaemon(daemon, node.object))
      : (podSet.replicas ?? 1);
    if (total > MOST_PODS)
      object.read((field) => field.fail(`with it, the manifests make more than the limit of ${MOST_PODS} pods`));
  }
}

/** With `additional`, the manifests' pods come on top of those that run. */
export function planRollouts(
  manifests: readonly PodSetManifest[],
  additional: boolean,
  parts: SimulationParts,
): Rollout[] {
  const { simulation, nextPods } = parts;
  refuseTooMany(manifests, simulation.cluster);
  const prefixOf = ({ namespace, podPrefix }: PodSet): string => keyOf(namespace, podPrefix);
  const prefixes = new Set(
    manifests.flatMap(({ podSet }) =>
      podSet.type.like.keepsNames && !podSet.type.like.isBare ? prefixOf(podSet) : [],
    ),
  );
  return manifests.map((manifest) => {
    const planned = plan(manifest, additional, parts);
    if ('sync' in planned) return { ...planned, workload: manifest.podSet, manifest };
    const podSet = { ...manifest.podSet, replicas: planned.to, ordered: manifest.podSet.ordered && !additional };
    const nextName = nameMaker(podSet, prefixes.has(prefixOf(podSet)), simulation);
    prefixes.add(prefixOf(podSet));
    const [[like], [outdated]] = [planned.current, planned.outdated];
    const factory = manifest.factory(like);
    const own = outdated && !like ? nextPods.successorsOf(outdated, factory) : replicaMaker(factory, like);
    const ownerRefusal = ownerRefusalOf(podSet, planned, simulation.api);
    const make: ReplicaMaker = (name, index) => ({
      ...own(name, index),
      startProblem: manifest.startProblem,
      ...(ownerRefusal !== undefined && { refusal: ownerRefusal, isMendedIn: undefined }),
    });
    const makeOutdated = (outdated && nextPods.replicasOf(undefined, outdated, simulation.clock.now)) ?? make;
    simulation.cluster.workloads.setPodSet(podSet);
    const change = {
      ...planned,
      podSet,
      nextName,
      make,
      makeOutdated,
      ownerRefusal,
    };
    return asRollout(CONTROLLERS[podSet.type.like.name](change, simulation), change, manifest);
  });
}
