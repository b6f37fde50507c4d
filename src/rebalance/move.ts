import type { Placement } from '../cache/node-info.ts';
import { ownerKey } from '../cache/placements.ts';
import type { Group } from '../check/group.ts';
import { type Schedulers, profileOf } from '../check/schedulers.ts';
import type { Pod } from '../model/pod.ts';
import { replacementOf } from '../model/replicas.ts';
import type { Context } from '../rules/rule.ts';
import { bindPod, removePod } from '../simulate/binding.ts';
import { entryOf, groupBy } from '../util/collections.ts';
import { Rivals } from './rivals.ts';

/** What a move is for. */
export interface Goal {
  readonly why: string;
  /** A hard rule or a pending pod is worth letting a split drift. */
  readonly outweighsSplits: boolean;
  /** Which nodes would serve it, as the cluster is before the move. Undefined if there is no need to move any more. */
  servedBy(placement: Placement, context: Context): ((nodeName: string) => boolean) | undefined;
}

export interface Move {
  /** As it is before the move. A replacement keeps its pod's name and UID, so that a plan can follow it. */
  readonly pod: Pod;
  readonly to: string;
  readonly goal: Goal;
}

/** What all moves of a plan are judged by. */
export interface Constraints {
  readonly schedulers: Schedulers;
  readonly rivals: Rivals;
  /** The groups that the pod counts in, without those of rules in audit. */
  groupsOf(pod: Pod): readonly Group[];
}

export function constraintsOf(schedulers: Schedulers, groups: readonly Group[]): Constraints {
  const enforced = groups.filter(({ filter }) => !filter?.audit);
  const byNamespace = groupBy(enforced, ({ example }) => example.namespace);
  const known = new Map<string, readonly Group[]>();
  return {
    schedulers,
    rivals: new Rivals(schedulers),
    groupsOf(pod) {
      // Nothing else decides whether a pod is a member.
      const key = JSON.stringify([pod.namespace, ownerKey(pod), pod.terminating, [...pod.labels]]);
      return entryOf(known, key, () => byNamespace.get(pod.namespace)?.filter((group) => group.includes(pod)) ?? []);
    },
  };
}

/** Changes the cluster to what it is once the replacement has started. */
export function playMove({ pod, to }: Omit<Move, 'goal'>, schedulers: Schedulers, context: Context): void {
  const { cluster, now } = context;
  removePod(pod, cluster);
  const node = cluster.nodes.get(to);
  const placed = node && bindPod(replacementOf(pod, now), node, profileOf(pod, schedulers, cluster), context);
  if (placed) cluster.set({ ...placed, started: pod.started, ready: pod.ready ?? true });
}
