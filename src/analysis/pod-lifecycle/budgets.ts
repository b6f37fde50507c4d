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
  /** From the key of what scales some pods to that of their workload. */
  readonly #topKeys = new Map<string, string>();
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
    const owner = this.#snapshot.cluster.workloads.scalerOf(pod);
    if (!pod.controller) return;
    owners.set(workloadKey(owner), owner);
    this.#topKeys.set(workloadKey(owner), workloadKey(this.#snapshot.cluster.workloads.ownerOf(pod)));
  }

  #replicasOf(owner: WorkloadName): number {
    const { workloads } = this.#snapshot.cluster;
    const isOwn = (pod: Pod): boolean => workloadKey(workloads.scalerOf(pod)) === workloadKey(owner);
    return (
      workloads.replicasOf(owner) ??
      countWhere(this.#initialPods.get(this.#topKeys.get(workloadKey(owner)) ?? '') ?? [], isOwn)
    );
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
    // A budget that needs a scale subresource allows nothing if there is none.
    const lacksScale = (owner: WorkloadName): boolean => {
      const type = this.#snapshot.cluster.workloads.kindOf(owner);
      return type !== undefined && !type.like.hasScale;
    };
    return withStatus(budget, tracked.healthy, all.some(lacksScale) ? undefined : expected);
  }
}
