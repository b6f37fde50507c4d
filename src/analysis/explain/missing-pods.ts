// Workloads that are short of pods because the API server does not take them.
import { keyOf } from '../../cluster/model/meta.ts';
import { type Pod, isHealthy, targetNodeOf } from '../../cluster/model/pods/pod.ts';
import { type Snapshot, forkSnapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { type Workload, specOf, workloadKey } from '../../cluster/workloads/workload.ts';
import { countWhere, groupBy } from '../../util/collections.ts';
import type { Warn } from '../../util/errors.ts';
import { FieldError } from '../../util/field.ts';
import { plural } from '../../util/text.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { PodFactory, wantsDaemon } from '../api-server/pod-factory.ts';
import { replicaMaker } from '../pod-lifecycle/next-pod.ts';

/** A controller gets this long to make its pods, before their absence counts with no known cause. */
const PATIENCE_MS = 60_000;

export interface MissingPods {
  readonly workload: Workload;
  readonly count: number;
  readonly reason: string;
  /** The next one, and the cluster with its claims. */
  readonly pod: Pod;
  readonly snapshot: Snapshot;
}

export function describeMissing({ workload, count, reason }: MissingPods): string {
  return `${plural(count, 'pod')} ${workload.paused ? (count === 1 ? 'is not' : 'are not') : 'cannot be'} created: ${reason}.`;
}

function nextIndex({ name, namespace, firstIndex }: Workload, { cluster }: Snapshot): number {
  let index = firstIndex;
  while (cluster.stores.Pod.get(keyOf(namespace, `${name}-${index}`))) index++;
  return index;
}

function examine(workload: Workload, pods: readonly Pod[], original: Snapshot, warn: Warn): MissingPods | undefined {
  const { template, type, ordered, paused, createFailure, createdAt = 0 } = workload;
  const { replicas = 1 } =
    paused && workload.job ? { replicas: specOf(type, workload.object).at('parallelism').integer(1) } : workload;
  const isDaemonSet = type.like === 'DaemonSet';
  if (!template || (!isDaemonSet && pods.length >= replicas) || (ordered && !pods.every(isHealthy))) return undefined;
  const snapshot = forkSnapshot(original);
  const api = new ApiServer(snapshot, warn);
  const index = nextIndex(workload, snapshot);
  const factory = new PodFactory(workload, template, api, { like: pods[0], isStored: true });
  const { pod, refusal } = replicaMaker(factory, pods[0])(`${workload.name}-${index}`, index);
  const served = new Set(pods.map(targetNodeOf));
  const count = isDaemonSet
    ? countWhere(snapshot.cluster.nodes.all(), ({ name, object }) => !served.has(name) && wantsDaemon(pod, object))
    : replicas - pods.length;
  const isOverdue = !isDaemonSet && !workload.job && timeOf(original) - createdAt > PATIENCE_MS;
  const reason =
    (paused ? `the ${workload.kind} is ${workload.job ? 'suspended' : 'paused'}` : undefined) ??
    refusal ??
    api.quotas.refusal(pod) ??
    (createFailure && `the API server said: ${createFailure}`) ??
    (isOverdue ? `berth finds no cause; see the events of ${workload.kind} ${workload.name}` : undefined);
  return count > 0 && reason !== undefined ? { workload, count, reason, pod, snapshot } : undefined;
}

/** A workload that is paused or suspended lacks its pods on purpose, so it counts only `withPaused`. */
export function findMissingPods(
  snapshot: Snapshot,
  isWanted: (workload: Workload) => boolean,
  warn: Warn,
  withPaused = false,
): MissingPods[] {
  const { cluster, workloads } = snapshot;
  const all = [...workloads.values()];
  if (all.length === 0) return [];
  // A Deployment's pods are wanted by its ReplicaSets, once it has some.
  const parents = new Set(all.filter(({ controller }) => controller).map((each) => workloadKey(workloads.topOf(each))));
  const pods = groupBy(
    cluster.stores.Pod.values(),
    (pod) => workloads.controllerOf(pod) ?? workloads.get(workloads.ownerOf(pod)),
  );
  return all
    .filter(
      (each) =>
        each.type.like !== 'CronJob' &&
        !(each.type.child && parents.has(workloadKey(each))) &&
        (withPaused || !each.paused) &&
        isWanted(each),
    )
    .flatMap((workload) => {
      try {
        return examine(workload, pods.get(workload) ?? [], snapshot, warn) ?? [];
      } catch (error) {
        if (!(error instanceof FieldError)) throw error;
        warn(`berth cannot read the template of ${workloadKey(workload)}: ${error.message}`);
        return [];
      }
    });
}
