// Groups that hold some nodes and cannot get the rest.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { type Pod, otherGates } from '../../cluster/model/pods/pod.ts';
import { mayEnd } from '../../scheduling/groups/deadlines.ts';
import type { Clearing } from '../../scheduling/groups/demand.ts';
import { gangSettingsOf, gangUseOf, isInGang, withoutThrottle } from '../../scheduling/groups/gang-request.ts';
import { type Group, groupNameOf, groupOfPod } from '../../scheduling/groups/group.ts';
import { memberProfiles } from '../../scheduling/groups/profile-of.ts';
import { type GroupRequest, placeGroup } from '../../scheduling/groups/search.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import type { Steps } from '../../util/steps.ts';

export interface PartialGroup {
  /** Such as "Job default/train". */
  readonly name: string;
  readonly size: number;
  readonly placed: number;
  /** The rest would not fit even if every pod had ended that is not in such a group. */
  readonly deadlocked: boolean;
}

/** A Job is a group only under Gang. Other groups say so themselves. */
function requestOf(pod: Pod, group: Group, schedulers: Schedulers, cluster: Cluster): GroupRequest | undefined {
  const profiles = memberProfiles(schedulers, cluster);
  const { owner, size = 0, placed, waiting } = group;
  const use = gangUseOf(profiles(pod));
  if ((!use && owner && !cluster.workloads.kindOf(owner)?.together) || placed.length === 0 || placed.length >= size)
    return undefined;
  const members = waiting
    .slice(0, size - placed.length)
    .map((each) => ({ pod: each, profile: withoutThrottle(profiles(each)) }));
  return { members, placed, settings: use ? gangSettingsOf(use) : { levels: [] } };
}

/** `namespace` is undefined for all of them. */
export function* partialGroupsIn(
  schedulers: Schedulers,
  namespace: string | undefined,
  context: Context,
): Steps<PartialGroup[]> {
  const { cluster } = context;
  const stuck: (readonly [Group, GroupRequest])[] = [];
  const seen = new Set<string>();
  for (const pod of Array.from(cluster.pendingPods)) {
    const key =
      isInGang(pod, cluster) && !pod.terminating && otherGates(pod).length === 0
        ? groupNameOf(pod, cluster)?.key
        : undefined;
    const group = key === undefined || seen.has(key) ? undefined : groupOfPod(pod, cluster, { names: [] });
    if (!group) continue;
    seen.add(group.key);
    const request = requestOf(pod, group, schedulers, cluster);
    if (request && !('places' in (yield* placeGroup(request, context)))) stuck.push([group, request]);
    yield;
  }

  const holders = new Set(stuck.flatMap(([{ placed }]) => placed.map(({ pod }) => pod.uid)));
  const ending: Clearing = {
    removable: ({ placements }) =>
      [...placements].filter(
        ({ pod }) => cluster.placements.of(pod.uid) && !holders.has(pod.uid) && mayEnd(pod, cluster),
      ),
    costOf: ({ length }) => length,
    freesDevices: true,
  };
  const found: PartialGroup[] = [];
  for (const [{ title, size = 0, placed }, request] of stuck) {
    if (placed[0]?.pod.namespace !== (namespace ?? placed[0]?.pod.namespace)) continue;
    const deadlocked = !('places' in (yield* placeGroup(request, context, ending)));
    found.push({ name: title, size, placed: placed.length, deadlocked });
  }
  return found;
}

export function describePartialGroup({ size, placed, deadlocked }: PartialGroup): string {
  const fate = deadlocked
    ? 'is deadlocked: no pod that may end would make room for the rest'
    : 'waits for other pods to end';
  return `has nodes for ${placed} of its ${size} pods, and ${fate}`;
}
