// Pending pods that an eviction would let in, and that would then be in the way of the pod that it was for.
import type { Cluster } from '../cache/cluster.ts';
import { ownerKey } from '../cache/placements.ts';
import { type Schedulers, asksBerth, profileOf } from '../check/schedulers.ts';
import { waitingPodsOf } from '../explain/pod-groups.ts';
import { type Pod, belongsToNode, otherGates } from '../model/pod.ts';
import { shapeOf } from '../model/replicas.ts';
import type { Context } from '../rules/rule.ts';
import type { FilterRunner } from '../scheduler/filter-runner.ts';
import { runnerFor } from '../scheduler/filter.ts';

/** The node that a pod is meant for, and the one on which room has just been made. */
export interface Aim {
  readonly pod: Pod;
  readonly to: string;
  readonly vacated: string;
}

export class Rivals {
  readonly #schedulers: Schedulers;
  readonly #shapes = new WeakMap<Pod, string>();

  constructor(schedulers: Schedulers) {
    this.#schedulers = schedulers;
  }

  /** One that could be placed first, so that the pod no longer fits. `context` is the cluster after the eviction. */
  against({ pod, to, vacated }: Aim, context: Context): Pod | undefined {
    return this.#oneOfEachShape(context.cluster).find((rival) => {
      if (rival.uid === pod.uid) return false;
      const runner = this.#runnerFor(rival, context);
      return [...new Set([to, vacated])].some((name) => {
        const node = context.cluster.nodes.get(name);
        if (!node || (name === to && this.#isKeptOut(rival, pod)) || !runner.passes(node)) return false;
        const cluster = context.cluster.fork();
        cluster.placements.place(rival, name, context.now, false);
        const destination = cluster.nodes.get(to);
        return !destination || !this.#runnerFor(pod, { ...context, cluster }).passes(destination);
      });
    });
  }

  /** By the reservation for `holder`, which a replica of the same controller would count as its own. */
  #isKeptOut(rival: Pod, holder: Pod): boolean {
    const isSibling = holder.controller !== undefined && ownerKey(rival) === ownerKey(holder);
    return (
      rival.priority <= holder.priority && asksBerth(rival, this.#schedulers) && !belongsToNode(rival) && !isSibling
    );
  }

  #runnerFor(pod: Pod, context: Context): FilterRunner {
    const quiet = { cluster: context.cluster, now: context.now };
    return runnerFor(pod, profileOf(pod, this.#schedulers, context.cluster), quiet);
  }

  #oneOfEachShape(cluster: Cluster): Pod[] {
    const byShape = new Map<string, Pod>();
    for (const pod of waitingPodsOf(cluster)) {
      if (otherGates(pod).length > 0 || cluster.placements.of(pod.uid)) continue;
      const shape = this.#shapes.get(pod) ?? shapeOf(pod);
      this.#shapes.set(pod, shape);
      byShape.set(shape, pod);
    }
    return [...byShape.values()];
  }
}
