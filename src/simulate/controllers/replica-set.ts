// Controllers that only keep a number of pods: those of ReplicaSets, Jobs and bare pods.
import type { NewPod } from '../../manifests/api-server.ts';
import { keyOf } from '../../model/meta.ts';
import { type Pod, deletionCostOf } from '../../model/pod.ts';
import { compact, countWhere, increment, sortedByRank } from '../../util/collections.ts';
import type { Run } from '../run.ts';
import { CHANGED, type ControllerFor, SCALED_DOWN, describeScaling } from './controller.ts';

/** The pods of one revision, those that could not be created included. */
export class ReplicaSet {
  readonly #run: Run;
  readonly #make: () => NewPod;
  #keys: string[];

  constructor(pods: readonly Pod[], make: () => NewPod, run: Run) {
    this.#keys = pods.map(({ key }) => key);
    this.#make = make;
    this.#run = run;
  }

  get size(): number {
    return this.#keys.length;
  }

  get available(): number {
    return countWhere(this.#keys, this.#run.isAvailable);
  }

  /** Returns whether that is a change. `related` are the Deployment's other pods. */
  scaleTo(replicas: number, reason: string, related?: ReplicaSet): boolean {
    if (replicas === this.size) return false;
    while (this.size < replicas) {
      const made = this.#make();
      this.#keys.push(made.pod.key);
      this.#run.create(made);
    }
    if (replicas === this.size) return true;
    const inOrder = this.#inDeletionOrder(related).map(({ key }) => key);
    for (const key of inOrder.splice(0, Math.max(0, inOrder.length - replicas))) this.#run.delete(key, reason);
    this.#keys = inOrder;
    return true;
  }

  #pods(): readonly Pod[] {
    return compact(this.#keys.map((key) => this.#run.pod(key)));
  }

  /** As the controller ranks them: the least far along, the cheapest, those with the most neighbours, the newest. */
  #inDeletionOrder(related: ReplicaSet | undefined): Pod[] {
    const { notCreated, pending } = this.#run;
    const onNode = new Map<string, number>();
    for (const { nodeName } of [...this.#pods(), ...(related ? related.#pods() : [])]) increment(onNode, nodeName);
    const rankOf = (pod: Pod): number[] => [
      notCreated.has(pod.key) ? 0 : pending.has(pod.key) ? 1 : pod.started ? (pod.ready === false ? 3 : 4) : 2,
      deletionCostOf(pod) ?? 0,
      -(onNode.get(pod.nodeName) ?? 0),
      -(pod.createdAt ?? Number.MAX_SAFE_INTEGER),
    ];
    return sortedByRank(this.#pods(), rankOf);
  }
}

/** A change to its template leaves the pods that run as they are. */
export const replicaSetController: ControllerFor = (change, run) => {
  const { current, outdated, to, factory, nextName } = change;
  const pods = new ReplicaSet([...current, ...outdated], () => factory.make(nextName()), run);
  return { sync: () => pods.scaleTo(to, SCALED_DOWN), outcome: () => describeScaling(change) };
};

/** The API server lets little of a pod change, so berth takes a changed one to be deleted and made again. */
export const podController: ControllerFor = ({ workload, outdated, factory }, run) => {
  let isDone = false;
  return {
    sync() {
      if (isDone) return false;
      run.delete(keyOf(workload.namespace, workload.name), CHANGED);
      run.create(factory.make(workload.name));
      return (isDone = true);
    },
    outcome: () => ({ text: outdated.length > 0 ? 'is replaced' : 'is created', fails: false }),
  };
};
