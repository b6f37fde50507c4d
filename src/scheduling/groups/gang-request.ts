// What the filter Gang asks of the search for one pod's group.
import type { Group } from './group.ts';
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { entryOf } from '../../util/collections.ts';
import type { ConfiguredFilter, Profile } from '../policy/policy.ts';
import type { Schedulers } from '../policy/schedulers.ts';
import { type GangSettings, gang, gangArgs } from '../rules/extra/gang.ts';
import { startupThrottle } from '../rules/extra/startup-throttle.ts';
import type { Context } from '../rules/rule.ts';
import { MOST_MEMBERS, groupNameOf, groupOfPod, podsLike, standInsFor } from './group.ts';
import type { GroupRequest } from './search.ts';

export interface Gang extends GroupRequest {
  readonly group: Group;
  readonly use: ConfiguredFilter;
  /** How many more pods must exist before it is tried. */
  readonly missing: number;
  /** The UIDs of the members that do not exist yet. */
  readonly standIns: ReadonlySet<string>;
}

/** The rules of a member, which judge it by itself. */
export type MemberProfiles = (pod: Pod) => Profile;

const SETTINGS = new WeakMap<ConfiguredFilter, GangSettings>();

export function gangSettingsOf(use: ConfiguredFilter): GangSettings {
  return entryOf(SETTINGS, use, () => gangArgs.parse(use.args ?? {}));
}

export function gangUseOf({ filters }: Profile): ConfiguredFilter | undefined {
  return filters.find(({ rule }) => rule === gang);
}

/** A group starts at once, so a throttle would hold it for ever. */
export function withoutThrottle(profile: Profile): Profile {
  const isThrottle = ({ rule }: ConfiguredFilter): boolean => rule === startupThrottle;
  return profile.filters.some(isThrottle)
    ? { ...profile, filters: profile.filters.filter((use) => !isThrottle(use)) }
    : profile;
}

/** Whether Gang has anything to say of the pod, as far as the pod and its group's size tell. */
export function isInGang(pod: Pod, cluster: Cluster): boolean {
  const { size = 0 } = groupNameOf(pod, cluster) ?? {};
  return size > 1 && size <= MOST_MEMBERS;
}

/**
 * Its members are those that must get a node together now. There are none once enough of the group have one. A pod that
 * the cluster does not have is a question about a whole new group, so pods like it stand in for the others.
 */
export function gangOf(
  pod: Pod,
  use: ConfiguredFilter,
  profiles: MemberProfiles,
  schedulers: Pick<Schedulers, 'names'>,
  { cluster, phase }: Context,
): Gang | undefined {
  const group = isInGang(pod, cluster) ? groupOfPod(pod, cluster, schedulers) : undefined;
  if (!group) return undefined;
  const { size = 0, placed, waiting } = group;
  const wanted = Math.max(0, size - placed.length);
  const ofPodSets = placed.length === 0 && waiting.length < size ? standInsFor(pod, group, cluster) : [];
  const isQuestion = phase === undefined && placed.length === 0 && !cluster.stores.Pod.get(pod.key);
  const standIns = [...ofPodSets, ...podsLike(pod, isQuestion ? wanted - waiting.length - ofPodSets.length : 0)];
  const pods = [...waiting, ...standIns].slice(0, wanted);
  return {
    group,
    use,
    settings: gangSettingsOf(use),
    placed,
    members: pods.map((each) => ({ pod: each, profile: withoutThrottle(profiles(each)) })),
    // Some of a group that has started may have finished.
    missing: placed.length > 0 ? 0 : wanted - pods.length,
    standIns: new Set(standIns.map(({ uid }) => uid)),
  };
}
