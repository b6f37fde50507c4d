// A cluster on which changes are tried, to see which further nodes they would free.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { replacementOf } from '../../cluster/model/pods/replicas.ts';
import { forkSnapshot } from '../../cluster/snapshot/snapshot.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import type { Steps } from '../../util/steps.ts';
import { ApiServer } from '../api-server/api-server.ts';
import type { OpenedCluster } from '../opening/open.ts';
import { NextPods, type Replacement } from '../pod-lifecycle/next-pod.ts';
import { type RebalanceOptions, consolidationOptionsOf } from '../rebalance/plan.ts';
import { startPlanning } from '../rebalance/planner/planning.ts';
import { consolidationStrategy } from '../rebalance/strategies/consolidation.ts';
import type { StrategyResult } from '../rebalance/strategies/strategy.ts';

/** A change to a workload's pods stands for the same change to its template. */
class ChangedPods extends NextPods {
  readonly uids = new Set<string>();

  override replacing(pod: Pod, now: number): Replacement {
    return this.uids.has(pod.uid) ? { pod: replacementOf(pod, now) } : super.replacing(pod, now);
  }
}

export class Trial {
  readonly #nextPods: ChangedPods;
  opened: OpenedCluster;
  options: RebalanceOptions;

  constructor(opened: OpenedCluster, options: RebalanceOptions) {
    this.opened = { ...opened, snapshot: forkSnapshot(opened.snapshot), warn: () => undefined };
    this.options = options;
    this.#nextPods = new ChangedPods(new ApiServer(this.opened.snapshot, this.opened.warn));
  }

  get cluster(): Cluster {
    return this.opened.snapshot.cluster;
  }

  workloadOf(pod: Pod): string {
    return workloadKey(this.opened.snapshot.workloads.ownerOf(pod));
  }

  /** The pod, and the others of its controller that have a node. */
  replicasOf(pod: Pod): Pod[] {
    const own = this.cluster.stores.Pod.get(pod.key);
    return pod.controller ? this.cluster.placements.siblingsOf(pod).map((each) => each.pod) : own ? [own] : [];
  }

  changeReplicas(pod: Pod, change: (replica: Pod) => Pod): void {
    for (const replica of this.replicasOf(pod)) {
      this.cluster.set(change(replica));
      this.#nextPods.uids.add(replica.uid);
    }
  }

  changePolicy(change: (policy: Policy) => Policy): void {
    this.opened = { ...this.opened, policy: change(this.opened.policy) };
  }

  /** Plans moves off these nodes. It changes nothing. */
  *free(names: ReadonlySet<string>): Steps<StrategyResult['nodes']> {
    const planning = yield* startPlanning(this.opened, this.options, undefined, this.#nextPods);
    const { headroom } = consolidationOptionsOf(this.options, this.opened);
    return (yield* consolidationStrategy({ headroom, isOffered: ({ name }) => names.has(name) })(planning)).nodes;
  }
}
