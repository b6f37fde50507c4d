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
import { compact, entryOf, groupBy } from '../../../util/collections.ts';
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

  readonly #start: Cluster;
  #sorts: readonly (readonly Pod[])[] | undefined;

  constructor(schedulers: Schedulers, start: Cluster) {
    this.#start = start;
    this.#schedulers = schedulers;
  }

  /** One that could be placed first, so that the pod no longer fits. `context` is the cluster after the eviction. */
  against({ pod, to, vacated }: PlannedPlace, context: Context): Pod | undefined {
    const others = this.#oneOfEachSort(context.cluster).filter(({ uid }) => uid !== pod.uid);
    const displace = (some: readonly Pod[], name: string): boolean => {
      const cluster = context.cluster.fork();
      for (const other of some) cluster.placements.place(other, name, context.now, false);
      const destination = cluster.nodes.get(to);
      return !destination || !this.#fitTest(pod, { ...context, cluster })(destination);
    };
    for (const name of others.length > 0 ? new Set([to, vacated]) : []) {
      const node = context.cluster.nodes.get(name);
      if (!node) continue;
      const rivals = others.filter(
        (other) => !(name === to && this.#isKeptOut(other, pod)) && this.#runnerOf(other, context).mayPass(node),
      );
      // If all of them together are not in the way, none is.
      if (rivals.length > 1 && name !== to && !displace(rivals, name)) continue;
      const rival = rivals.find((other) => this.#fitTest(other, context)(node) && displace([other], name));
      if (rival) return rival;
    }
    return undefined;
  }

  #runnerOf(pod: Pod, context: Context): FilterRunner {
    return entryOf(this.#runners, pod, () =>
      runnerFor(pod, profileOf(pod, this.#schedulers, context.cluster), context),
    );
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

  /** A plan makes no pod pending, but it may give one a place. */
  #oneOfEachSort({ placements }: Cluster): readonly Pod[] {
    this.#sorts ??= [
      ...groupBy(
        waitingPodsOf(this.#start).filter((pod) => otherGates(pod).length === 0),
        (pod) => signatureOf(pod),
      ).values(),
    ];
    return compact(this.#sorts.map((alike) => alike.findLast(({ uid }) => !placements.of(uid))));
  }
}
