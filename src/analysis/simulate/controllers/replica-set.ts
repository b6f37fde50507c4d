// Controllers that only keep a number of pods: those of ReplicaSets and bare pods.
import { type Pod, deletionCostOf } from '../../../cluster/model/pods/pod.ts';
import { compact, countWhere, increment, sortedByRank } from '../../../util/collections.ts';
import type { NewPod } from '../../api-server/api-server.ts';
import type { DeletionReason } from '../engine/events.ts';
import { Simulation } from '../engine/simulation.ts';
import { type ControllerFor, scalingStatus } from './workload-controller.ts';

/** The pods of one revision, those that could not be created included. */
export class ReplicaSet {
  readonly #simulation: Simulation;
  readonly #make: () => NewPod;
  #keys: string[];

  constructor(pods: readonly Pod[], make: () => NewPod, simulation: Simulation) {
    this.#keys = pods.map(({ key }) => key);
    this.#make = make;
    this.#simulation = simulation;
  }

  get size(): number {
    return this.#keys.length;
  }

  get available(): number {
    return countWhere(this.#keys, this.#simulation.isAvailable);
  }

  /** Returns whether that is a change. `related` are the Deployment's other pods. */
  scaleTo(replicas: number, reason: DeletionReason['code'], related?: ReplicaSet): boolean {
    if (replicas === this.size) return false;
    while (this.size < replicas) {
      const made = this.#make();
      this.#keys.push(made.pod.key);
      this.#simulation.create(made);
    }
    if (replicas === this.size) return true;
    const inOrder = this.#inDeletionOrder(related).map(({ key }) => key);
    for (const key of inOrder.splice(0, Math.max(0, inOrder.length - replicas))) this.#simulation.delete(key, reason);
    this.#keys = inOrder;
    return true;
  }

  get pods(): readonly Pod[] {
    return compact(this.#keys.map((key) => this.#simulation.pod(key)));
  }

  /** As the controller ranks them: the least far along, the cheapest, those with the most neighbours, the newest. */
  #inDeletionOrder(related: ReplicaSet | undefined): Pod[] {
    const { notCreated, pending } = this.#simulation;
    const onNode = new Map<string, number>();
    for (const { nodeName } of [...this.pods, ...(related?.pods ?? [])]) increment(onNode, nodeName);
    const rankOf = (pod: Pod): number[] => [
      notCreated.has(pod.key) ? 0 : pending.has(pod.key) ? 1 : pod.started ? (pod.ready === false ? 3 : 4) : 2,
      deletionCostOf(pod) ?? 0,
      -(onNode.get(pod.nodeName) ?? 0),
      -(pod.createdAt ?? Number.MAX_SAFE_INTEGER),
    ];
    return sortedByRank(this.pods, rankOf);
  }
}

/** A change to its template leaves the pods that run as they are. */
export const replicaSetController: ControllerFor = (change, simulation) => {
  const { current, outdated, to, make, nextName } = change;
  const pods = new ReplicaSet([...current, ...outdated], () => make(nextName()), simulation);
  return { sync: () => pods.scaleTo(to, 'scaledDown'), status: () => scalingStatus(change) };
};

/** What the API server lets change of a Pod changes in place. */
export const podController: ControllerFor = ({ podSet, current, outdated, make }, simulation) => {
  const running = [...current, ...outdated].find(({ terminating }) => !terminating);
  let isDone = false;
  return {
    sync() {
      if (isDone) return false;
      const made = make(podSet.name);
      if (running) simulation.relabel(running.key, new Map([...running.labels, ...made.pod.labels]));
      else {
        simulation.delete(made.pod.key, 'changed');
        simulation.create(made);
      }
      return (isDone = true);
    },
    status: () => ({ code: running ? (outdated.length > 0 ? 'changedInPlace' : 'unchanged') : 'created' }),
  };
};
