// Keeps the status of PodDisruptionBudgets current on a fork. A status stands until one of its pods comes or goes.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import { SelectorIndex } from '../../cluster/cache/selector-index.ts';
import type { PodDisruptionBudget } from '../../cluster/model/groupings.ts';
import { type Pod, isHealthy } from '../../cluster/model/pods/pod.ts';
import { matches } from '../../cluster/model/selector.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { type WorkloadName, workloadKey } from '../../cluster/workloads/workload.ts';
import { evictionRefusal, withStatus } from '../../scheduling/cycle/disruption-budgets.ts';
import { countWhere, entryOf } from '../../util/collections.ts';

/** These have no scale subresource, and a budget that needs one allows nothing. */
const WITHOUT_SCALE = new Set(['Job', 'CronJob', 'DaemonSet']);

interface Tracked {
  readonly budget: PodDisruptionBudget;
  readonly owners: Map<string, WorkloadName>;
  isStale: boolean;
  /** Counted when it is first needed. */
  healthy?: number;
}

export class DisruptionController {
  readonly #snapshot: Snapshot;
  readonly #initialPods: ReadonlyMap<string, readonly Pod[]>;
  readonly #byNamespace = new Map<string, SelectorIndex<Tracked>>();
  /** Those whose status in the cluster is behind. */
  readonly #unwritten = new Set<Tracked>();

  /** `initialPods` are the cluster's, by the key of their workload. */
  constructor(snapshot: Snapshot, initialPods: ReadonlyMap<string, readonly Pod[]>) {
    this.#snapshot = snapshot;
    this.#initialPods = initialPods;
    for (const budget of snapshot.cluster.stores.PodDisruptionBudget.values()) {
      const tracked: Tracked = { budget, owners: new Map(), isStale: !budget.hasStatus };
      entryOf(this.#byNamespace, budget.namespace, () => new SelectorIndex()).add(budget.selector, tracked);
      if (tracked.isStale) this.#unwritten.add(tracked);
    }
    for (const pod of snapshot.cluster.pendingPods)
      for (const tracked of this.#selecting(pod)) this.#noteOwner(tracked, pod);
  }

  /** Call it after a pod has come to a node, or left one. */
  noteChange(pod: Pod, sign: 1 | -1): void {
    for (const tracked of this.#selecting(pod)) {
      this.#noteOwner(tracked, pod);
      this.#unwritten.add(tracked);
      tracked.isStale = true;
      if (tracked.healthy !== undefined && isHealthy(pod)) tracked.healthy += sign;
    }
  }

  /** Why the Eviction API would refuse the pod now, if it would. */
  refusalOf(pod: Pod): string | undefined {
    return evictionRefusal(
      pod,
      this.#selecting(pod).map((tracked) => this.#statusOf(tracked)),
    );
  }

  /** Equal for pods that the Eviction API treats alike. */
  classOf(pod: Pod): string {
    return JSON.stringify([
      pod.started,
      pod.ready,
      pod.terminating,
      this.#selecting(pod).map(({ budget }) => budget.key),
    ]);
  }

  /** Preemption reads the budgets from the cluster. */
  writeTo(cluster: Cluster): void {
    for (const tracked of this.#unwritten) cluster.set(this.#statusOf(tracked));
    this.#unwritten.clear();
  }

  #selecting({ namespace, labels }: Pod): Tracked[] {
    return (
      this.#byNamespace
        .get(namespace)
        ?.candidates(labels)
        .filter(({ budget }) => matches(budget.selector, labels)) ?? []
    );
  }

  #noteOwner({ owners }: Tracked, pod: Pod): void {
    const owner = this.#snapshot.workloads.ownerOf(pod);
    if (pod.controller) owners.set(workloadKey(owner), owner);
  }

  #replicasOf(owner: WorkloadName): number {
    return this.#snapshot.workloads.get(owner)?.replicas ?? this.#initialPods.get(workloadKey(owner))?.length ?? 0;
  }

  #statusOf(tracked: Tracked): PodDisruptionBudget {
    const { budget, owners, isStale } = tracked;
    if (!isStale) return budget;
    if (tracked.healthy === undefined) {
      const members = this.#snapshot.cluster.placements.matching([budget.namespace], budget.selector);
      for (const { pod } of members) this.#noteOwner(tracked, pod);
      tracked.healthy = countWhere(members, ({ pod }) => isHealthy(pod));
    }
    const all = [...owners.values()];
    const expected = all.reduce((sum, owner) => sum + this.#replicasOf(owner), 0);
    return withStatus(budget, tracked.healthy, all.some(({ kind }) => WITHOUT_SCALE.has(kind)) ? undefined : expected);
  }
}
