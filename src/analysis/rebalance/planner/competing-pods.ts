// Pending pods that an eviction would let in, and that would then be in the way of the pod that it was for.
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { ownerKey } from '../../../cluster/cache/placements.ts';
import { type Pod, belongsToNode, otherGates } from '../../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../../cluster/model/pods/signature.ts';
import { FilterRunner } from '../../../scheduling/cycle/filter-runner.ts';
import { runnerFor } from '../../../scheduling/cycle/filter.ts';
import { fitTest } from '../../../scheduling/cycle/schedule-pod.ts';
import { profileOf } from '../../../scheduling/groups/profile-of.ts';
import { type Schedulers, asksBerth } from '../../../scheduling/policy/schedulers.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { entryOf } from '../../../util/collections.ts';
import { waitingPodsOf } from '../../diagnosis/stuck-pods.ts';

/** The node that a pod is meant for, and the one on which room has just been made. */
export interface PlannedPlace {
  readonly pod: Pod;
  readonly to: string;
  readonly vacated: string;
}

export class CompetingPods {
  readonly #schedulers: Schedulers;
  readonly #runners = new WeakMap<Pod, FilterRunner>();

  constructor(schedulers: Schedulers) {
    this.#schedulers = schedulers;
  }

  /** One that could be placed first, so that the pod no longer fits. `context` is the cluster after the eviction. */
  against({ pod, to, vacated }: PlannedPlace, context: Context): Pod | undefined {
    return this.#oneOfEachSort(context.cluster).find((other) => {
      if (other.uid === pod.uid) return false;
      const runner = entryOf(this.#runners, other, () =>
        runnerFor(other, profileOf(other, this.#schedulers, context.cluster), context),
      );
      return [...new Set([to, vacated])].some((name) => {
        const node = context.cluster.nodes.get(name);
        if (!node || (name === to && this.#isKeptOut(other, pod)) || !runner.mayPass(node)) return false;
        if (!this.#fitTest(other, context)(node)) return false;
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

  #oneOfEachSort(cluster: Cluster): Pod[] {
    const waiting = waitingPodsOf(cluster).filter(
      (pod) => otherGates(pod).length === 0 && !cluster.placements.of(pod.uid),
    );
    return [...new Map(waiting.map((pod) => [signatureOf(pod), pod])).values()];
  }
}
