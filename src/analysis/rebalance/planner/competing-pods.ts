// Pending pods that an eviction would let in, and that would then be in the way of the pod that it was for.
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
import { compact, groupBy } from '../../../util/collections.ts';
import { waitingPodsOf } from '../../diagnosis/stuck-pods.ts';

/** The node that a pod is meant for, and the one on which room has just been made. */
export interface PlannedPlace {
  readonly pod: Pod;
  readonly to: string;
  readonly vacated: string;
}

/** Pending pods that are alike. */
interface Sort {
  readonly pods: readonly Pod[];
  readonly example: Pod;
  readonly runner: FilterRunner;
  /** It asks berth for a node of its choice, so a reservation can keep it out. */
  readonly heedsReservations: boolean;
}

/** By the reservation for `holder`, which a replica of the same controller would count as its own. */
function isKeptOut({ example, heedsReservations }: Sort, holder: Pod): boolean {
  const isSibling =
    holder.controller?.name === example.controller?.name && holder.controller && ownerKey(example) === ownerKey(holder);
  return heedsReservations && example.priority <= holder.priority && !isSibling;
}

export class CompetingPods {
  readonly #schedulers: Schedulers;
  readonly #start: Context;
  #sorts: readonly Sort[] | undefined;

  /** A plan makes no pod pending, so all that compete are pending at its `start`. */
  constructor(schedulers: Schedulers, start: Context) {
    this.#schedulers = schedulers;
    this.#start = start;
  }

  /** One that could be placed first, so that the pod no longer fits. `context` is the cluster after the eviction. */
  against({ pod, to, vacated }: PlannedPlace, context: Context): Pod | undefined {
    const all = (this.#sorts ??= this.#findSorts());
    if (all.length === 0) return undefined;
    const displace = (some: readonly Pod[], name: string): boolean => {
      const cluster = context.cluster.fork();
      for (const other of some) cluster.placements.place(other, name, context.now, false);
      const destination = cluster.nodes.get(to);
      return !destination || !this.#fitTest(pod, { ...context, cluster })(destination);
    };
    for (const node of compact([...new Set([to, vacated])].map((name) => context.cluster.nodes.get(name)))) {
      const { name } = node;
      const waits = ({ uid }: Pod): boolean => uid !== pod.uid && !context.cluster.placements.of(uid);
      const sorts = all.filter((sort) => !(name === to && isKeptOut(sort, pod)) && sort.runner.mayPass(node));
      const rivals = compact(sorts.map(({ pods }) => pods.findLast(waits)));
      // If all of them together are not in the way, none is.
      if (rivals.length > 1 && name !== to && !displace(rivals, name)) continue;
      const rival = rivals.find((other) => this.#fitTest(other, context)(node) && displace([other], name));
      if (rival) return rival;
    }
    return undefined;
  }

  #fitTest(pod: Pod, { cluster, now }: Context): (node: NodeInfo) => boolean {
    return fitTest(pod, profileOf(pod, this.#schedulers, cluster), { cluster, now });
  }

  #findSorts(): Sort[] {
    const { cluster } = this.#start;
    const waiting = waitingPodsOf(cluster).filter((pod) => otherGates(pod).length === 0);
    return [...groupBy(waiting, (pod) => signatureOf(pod)).values()].flatMap((pods) =>
      pods.slice(0, 1).map((example) => ({
        pods,
        example,
        runner: runnerFor(example, profileOf(example, this.#schedulers, cluster), this.#start),
        heedsReservations: asksBerth(example, this.#schedulers) && !belongsToNode(example),
      })),
    );
  }
}
