// Workloads that are short of pods because the API server does not take them.
import { jobSize } from '../../cluster/model/groupings.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { type Pod, isHealthy, targetNodeOf } from '../../cluster/model/pods/pod.ts';
import { type Snapshot, forkSnapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { type PodSet, queueOf, workloadKey } from '../../cluster/workloads/workload.ts';
import { countWhere, groupBy } from '../../util/collections.ts';
import type { Warn } from '../../util/errors.ts';
import { Field, FieldError } from '../../util/field.ts';
import { plural } from '../../util/text.ts';
import { hooksOnPod, whyUnanswered } from '../api-server/admission/webhooks.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { daemonSampleOf, PodFactory, wantsDaemon } from '../api-server/pod-factory.ts';
import { replicaMaker } from '../pod-lifecycle/next-pod.ts';

/** A controller gets this long to make its pods, before their absence counts with no known cause. */
const PATIENCE_MS = 60_000;

export interface MissingPods {
  readonly podSet: PodSet;
  readonly count: number;
  readonly reason: string;
  /** The next one, and the cluster with its claims. */
  readonly pod: Pod;
  readonly snapshot: Snapshot;
}

export function describeMissing({ podSet, count, reason }: MissingPods): string {
  return `${plural(count, 'pod')} ${podSet.paused ? (count === 1 ? 'is not' : 'are not') : 'cannot be'} created: ${reason}.`;
}

function nextIndex({ podPrefix, namespace, firstIndex }: PodSet, { cluster }: Snapshot): number {
  let index = firstIndex;
  while (cluster.stores.Pod.get(keyOf(namespace, `${podPrefix}-${index}`))) index++;
  return index;
}

function examine(podSet: PodSet, pods: readonly Pod[], original: Snapshot, warn: Warn): MissingPods | undefined {
  const { template, type, ordered, paused, createFailure, createdAt = 0 } = podSet;
  const { replicas = 1 } = paused && podSet.job ? { replicas: jobSize(podSet.spec, Field.root({})) } : podSet;
  const isDaemonSet = type.like.isPerNode;
  if (!template || (!isDaemonSet && pods.length >= replicas) || (ordered && !pods.every(isHealthy))) return undefined;
  const snapshot = forkSnapshot(original);
  const api = new ApiServer(snapshot, warn);
  const index = nextIndex(podSet, snapshot);
  const factory = new PodFactory(podSet, template, api, { like: pods[0], isStored: true });
  const { pod, refusal } = replicaMaker(factory, pods[0])(`${podSet.podPrefix}-${index}`, index);
  const served = new Set(pods.map(targetNodeOf));
  const sample = isDaemonSet && daemonSampleOf(podSet);
  const count = sample
    ? countWhere(snapshot.cluster.nodes.all(), ({ name, object }) => !served.has(name) && wantsDaemon(sample, object))
    : replicas - pods.length;
  const isOverdue = !isDaemonSet && !podSet.job && timeOf(original) - createdAt > PATIENCE_MS;
  const reason =
    (queueOf(podSet) && `Kueue has not admitted the ${podSet.kind} from the queue ${queueOf(podSet)}`) ??
    (paused ? `the ${podSet.kind} is ${podSet.job ? 'suspended' : 'paused'}` : undefined) ??
    whyUnanswered(hooksOnPod(pod, snapshot), snapshot.cluster) ??
    refusal ??
    api.quotas.refusal(pod) ??
    (createFailure && `the API server said: ${createFailure}`) ??
    (isOverdue ? `berth finds no cause; see the events of ${podSet.kind} ${podSet.name}` : undefined);
  return count > 0 && reason !== undefined ? { podSet, count, reason, pod, snapshot } : undefined;
}

/** A workload that is paused or suspended lacks its pods on purpose, so it counts only `withPaused`, or if it is queued. */
export function findMissingPods(
  snapshot: Snapshot,
  isWanted: (podSet: PodSet) => boolean,
  warn: Warn,
  withPaused = false,
): MissingPods[] {
  const { cluster } = snapshot;
  const { workloads } = cluster;
  if (workloads.size === 0) return [];
  // A Deployment's pods are wanted by its ReplicaSets, once it has some.
  const parents = new Set<string>();
  for (const each of workloads.values())
    if (each.controller) parents.add(workloadKey({ ...each.controller, namespace: each.namespace }));
  const pods = groupBy(cluster.stores.Pod.values(), (pod) => {
    const [own, owner] = [workloads.podSetOf(pod), workloads.ownerOf(pod)];
    if (own && workloadKey(own) !== workloadKey(owner)) parents.add(workloadKey(owner));
    return own ?? workloads.get(owner)?.podSets.find(({ includes }) => includes(pod.labels));
  });
  return [...workloads.values()]
    .filter((each) => !each.type.like.isScheduled && each.unsupported.length === 0 && !parents.has(workloadKey(each)))
    .flatMap(({ podSets }) => podSets)
    .filter((each) => (withPaused || !each.paused || queueOf(each) !== undefined) && isWanted(each))
    .flatMap((podSet) => {
      try {
        return examine(podSet, pods.get(podSet) ?? [], snapshot, warn) ?? [];
      } catch (error) {
        if (!(error instanceof FieldError)) throw error;
        warn(`berth cannot read the template of ${workloadKey(podSet)}: ${error.message}`);
        return [];
      }
    });
}
