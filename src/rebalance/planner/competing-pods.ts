// Pending pods that an eviction would let in, and that would then be in the way of the pod that it was for.
import type { Cluster } from '../../cache/cluster.ts';
import { NodeInfo } from '../../cache/node-info.ts';
import { ownerKey } from '../../cache/placements.ts';
import { waitingPodsOf } from '../../explain/stuck-pods.ts';
import { type Pod, belongsToNode, otherGates } from '../../model/pods/pod.ts';
import { shapeOf } from '../../model/pods/replicas.ts';
import { type Schedulers, asksBerth, profileOf } from '../../policy/schedulers.ts';
import type { Context } from '../../rules/rule.ts';
import { fitTest } from '../../scheduler/schedule-pod.ts';

/** The node that a pod is meant for, and the one on which room has just been made. */
export interface Aim {
  readonly pod: Pod;
  readonly to: string;
  readonly vacated: string;
}

export class CompetingPods {
  readonly #schedulers: Schedulers;
  readonly #shapes = new WeakMap<Pod, string>();

  constructor(schedulers: Schedulers) {
    this.#schedulers = schedulers;
  }

  /** One that could be placed first, so that the pod no longer fits. `context` is the cluster after the eviction. */
  against({ pod, to, vacated }: Aim, context: Context): Pod | undefined {
    return this.#oneOfEachShape(context.cluster).find((other) => {
      if (other.uid === pod.uid) return false;
      const fits = this.#fitTest(other, context);
      return [...new Set([to, vacated])].some((name) => {
        const node = context.cluster.nodes.get(name);
        if (!node || (name === to && this.#isKeptOut(other, pod)) || !fits(node)) return false;
        const cluster = context.cluster.fork();
        cluster.placements.place(other, name, context.now, false);
        const destination = cluster.nodes.get(to);
        return !destination || !this.#fitTest(pod, { ...context, cluster })(destination);
      });
    });
  }

  /** By the reservation for `holder`, which a replica of the same controller would count as its own. */
  #isKeptOut(other: Pod, holder: Pod): boolean {
    const isSibling = holder.controller !== undefined && ownerKey(other) === ownerKey(holder);
    return (
      other.priority <= holder.priority && asksBerth(other, this.#schedulers) && !belongsToNode(other) && !isSibling
    );
  }

  #fitTest(pod: Pod, { cluster, now }: Context): (node: NodeInfo) => boolean {
    return fitTest(pod, profileOf(pod, this.#schedulers, cluster), { cluster, now });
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
