import { type Pod, isCritical, isHealthy } from '../../../cluster/model/pods/pod.ts';
import type { Snapshot } from '../../../cluster/snapshot/snapshot.ts';
import { type JobState, workloadKey } from '../../../cluster/workloads/workload.ts';
import type { Policy } from '../../../scheduling/policy/policy.ts';
import { entryOf, sortedByRank } from '../../../util/collections.ts';
import { Quotas } from '../../api-server/admission/quota.ts';
import { hooksOnPod, unansweredAmong } from '../../api-server/admission/webhooks.ts';
import { missingKindsFor } from '../../opening/missing-kinds.ts';
import { DisruptionController } from '../../pod-lifecycle/budgets.ts';
import { whyPinned } from '../../pod-lifecycle/eviction.ts';
import { NextPods, waitsForEarlierPod } from '../../pod-lifecycle/next-pod.ts';
import type { EvictionCause } from './causes.ts';
import { type Goal, isOptional } from './move.ts';

interface Scope {
  readonly policy: Policy;
  /** The only one whose pods may move, if there is one. */
  readonly namespace: string | undefined;
  readonly deletesEmptyDirs: boolean;
  readonly now: number;
}

interface Health {
  readonly newestUnready: Pod | undefined;
  /** How many fewer pods there are than it wants. */
  readonly missing: number;
}

/**
 * Says why a pod must not be evicted, or would not come back as it is. Moves are made one at a time, and each ends with
 * the replacement as healthy as the pod was. So budgets, quotas and workloads are the same before every move.
 */
export class EvictionCheck {
  readonly #snapshot: Snapshot;
  readonly #podsByOwner: ReadonlyMap<string, readonly Pod[]>;
  readonly #nextPods: NextPods;
  readonly #scope: Scope;
  readonly #budgets: DisruptionController;
  readonly #quotas: Quotas;
  readonly #health = new Map<string, Health>();
  /** Whatever the urgency. */
  readonly #mayGo = new Set<Pod>();

  constructor(snapshot: Snapshot, podsByOwner: ReadonlyMap<string, readonly Pod[]>, nextPods: NextPods, scope: Scope) {
    this.#snapshot = snapshot;
    this.#podsByOwner = podsByOwner;
    this.#nextPods = nextPods;
    this.#scope = scope;
    this.#budgets = new DisruptionController(snapshot, podsByOwner);
    this.#quotas = new Quotas(snapshot);
  }

  whyStays(pod: Pod, urgency: Goal['urgency']): EvictionCause | undefined {
    if (this.#mayGo.has(pod)) return undefined;
    const cause = this.#findCause(pod, urgency);
    if (!cause && isOptional(urgency)) this.#mayGo.add(pod);
    return cause;
  }

  #findCause(pod: Pod, urgency: Goal['urgency']): EvictionCause | undefined {
    const { cluster } = this.#snapshot;
    const { policy, namespace = pod.namespace } = this.#scope;
    if (pod.nodeName === '') return { code: 'nominated', pod: pod.key };
    if (pod.terminating) return { code: 'terminating' };
    if (pod.namespace !== namespace) return { code: 'otherNamespace' };
    const withDetail = (code: 'budget' | 'missingKind', detail: string | undefined): EvictionCause | undefined =>
      detail === undefined ? undefined : { code, detail };
    return (
      whyPinned(pod, policy, { cluster, now: this.#scope.now }, this.#scope.deletesEmptyDirs) ??
      (isOptional(urgency) && isCritical(pod) ? { code: 'critical' } : undefined) ??
      this.#whyNotMadeAgain(pod) ??
      withDetail('missingKind', missingKindsFor(pod, cluster).missingKinds[0]) ??
      withDetail('budget', this.#budgets.refusalOf(pod)) ??
      this.#harmToWorkload(pod)
    );
  }

  #whyNotMadeAgain(pod: Pod): EvictionCause | undefined {
    const { createFailure, job } = this.#snapshot.cluster.workloads.podSetOf(pod) ?? {};
    if (pod.controller?.like?.runsToEnd && !this.#outlastsEvictions(pod, job)) return { code: 'jobRetries' };
    if (createFailure !== undefined) return { code: 'createFailure', detail: createFailure };
    const { change, refusal } = this.#nextPods.replacing(pod, this.#scope.now);
    if (change) return change;
    if (waitsForEarlierPod(pod, this.#snapshot)) return { code: 'statefulSetOrder' };
    this.#quotas.charge(pod, -1);
    const [unanswered] = unansweredAmong(hooksOnPod(pod, this.#snapshot), this.#snapshot.cluster, pod);
    const detail = refusal ?? unanswered?.reason ?? this.#quotas.refusal(pod);
    this.#quotas.charge(pod, 1);
    return detail === undefined ? undefined : { code: 'refused', detail };
  }

  /** The Job must survive the eviction of every one of its pods, as a plan may move them all. */
  #outlastsEvictions(pod: Pod, job: JobState | undefined): boolean {
    const pods = this.#snapshot.cluster.placements.siblingsOf(pod).length;
    return (
      job?.onDisruption === 'Ignore' ||
      (job?.onDisruption === 'Count' && job.backoffLimitPerIndex === undefined && job.retriesLeft >= pods)
    );
  }

  /** A ready pod is given up only while there is no sign that its successor would fare worse. */
  #harmToWorkload(pod: Pod): EvictionCause | undefined {
    if (!isHealthy(pod)) return undefined;
    const { newestUnready, missing } = this.#healthOf(pod);
    // A pod that this plan has moved keeps the age of the one that it was.
    const { createdAt = 0 } = this.#snapshot.cluster.placements.of(pod.uid)?.pod ?? pod;
    if (newestUnready && (newestUnready.createdAt ?? Infinity) >= createdAt)
      return { code: 'unreadySibling', pod: newestUnready.key };
    return missing > 0 ? { code: 'missingReplicas', count: missing } : undefined;
  }

  #healthOf(pod: Pod): Health {
    const { workloads } = this.#snapshot.cluster;
    const owner = workloads.ownerOf(pod);
    return entryOf(this.#health, workloadKey(owner), () => {
      const pods = this.#podsByOwner.get(workloadKey(owner)) ?? [];
      const unready = pods.filter((each) => !isHealthy(each));
      return {
        newestUnready: sortedByRank(unready, ({ createdAt = Number.MAX_SAFE_INTEGER }) => [-createdAt])[0],
        missing: (workloads.replicasOf(owner) ?? 0) - pods.length,
      };
    });
  }
}
