// Who is evicted for a group, and what it costs to evict a member of one.
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { countWhere, groupBy, sortedByRank, sumOf } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { violatingVictims } from '../cycle/disruption-budgets.ts';
import { reviewVictims } from '../cycle/preemption/candidate.ts';
import { byImportance } from '../cycle/preemption/default-preemption.ts';
import { isBoundBy } from '../cycle/preemption/protection.ts';
import type { Profile } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import type { Clearing } from './demand.ts';
import { type Gang, isInGang } from './gang-request.ts';
import { groupNameOf, podsOfGroup } from './group.ts';
import { type GroupPlacement, placeGroup, removedBy } from './search.ts';

/** A victim costs 1. A broken group or budget outweighs any number of them. */
const COST = { brokenPod: 1e6, priority: 1e-4 };

/** How many placed pods lose their use with these victims. `isGang` says whose groups count. */
export function brokenBy(victims: readonly Pod[], isGang: (pod: Pod) => boolean, cluster: Cluster): number {
  const going = victims.filter(({ terminating }) => !terminating);
  const byGroup = groupBy(
    going.filter((pod) => isInGang(pod, cluster) && isGang(pod)),
    (pod) => groupNameOf(pod, cluster)?.key,
  );
  return sumOf(byGroup.values(), (lost) => {
    const [pod] = lost;
    const group = pod && groupNameOf(pod, cluster);
    if (!group) return 0;
    const running = countWhere(
      podsOfGroup(pod, group, cluster),
      ({ uid, terminating }) => !terminating && !!cluster.placements.of(uid),
    );
    const { size = 0 } = group;
    // A group that is short already loses no more, and one with pods to spare loses nothing.
    return running < size || running - lost.length >= size ? 0 : running;
  });
}

/**
 * A placement of the whole group that needs victims of lower priority, if the policy lets them go. `unheld` is the same
 * group without Backfill, over whose hold nobody is evicted.
 */
export function* planGroupPreemption(
  found: Gang,
  profile: Profile,
  context: Context,
  unheld: Gang | undefined,
): Steps<GroupPlacement | undefined> {
  const { cluster, now } = context;
  const pods = found.members.map(({ pod }) => pod);
  const [first] = sortedByRank(pods, ({ priority }) => [priority]);
  if (!first || !profile.dryRun || found.missing > 0 || !pods.every(({ mayPreempt }) => mayPreempt)) return undefined;
  if (first.priority <= cluster.placements.lowestPriority) return undefined;
  if (unheld && 'places' in (yield* placeGroup(unheld, context))) return undefined;
  const own = new Set([...found.placed.map(({ pod }) => pod), ...pods].map(({ uid }) => uid));
  const mayGo = (victims: readonly Pod[]): boolean =>
    !reviewVictims(first, profile, { victims, violations: 0 }, context).veto;
  const compare = byImportance(now);
  const clearing: Clearing = {
    reads: isBoundBy(profile.preemption, first) || found.placed.length > 0 ? undefined : first.priority,
    removable: ({ placements }) =>
      [...placements]
        .filter(({ pod, assumed }) => pod.priority < first.priority && !assumed && !own.has(pod.uid) && mayGo([pod]))
        .toSorted((a, b) => Number(a.pod.terminating) - Number(b.pod.terminating) || compare(a.pod, b.pod)),
    costOf(removed) {
      const victims = removed.filter(({ terminating }) => !terminating);
      const harm = (profile.brokenBy?.(victims) ?? 0) + violatingVictims(victims, cluster).size;
      return COST.brokenPod * harm + sumOf(victims, ({ priority }) => 1 + COST.priority * Math.max(0, priority));
    },
  };
  const outcome = yield* placeGroup(found, context, clearing);
  if (!('places' in outcome)) return undefined;
  // kube-scheduler preempts only for a pod that exists.
  const isForStandIn = outcome.places.some(({ pod, removed }) => found.standIns.has(pod.uid) && removed.length > 0);
  return !isForStandIn && removedBy(outcome).length > 0 && mayGo(removedBy(outcome)) ? outcome : undefined;
}
