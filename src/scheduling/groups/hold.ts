// Backfill: which nodes are held for the first job in the queue. It follows from the cluster alone, so nothing is stored.
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { Placement } from '../../cluster/cache/node-info.ts';
import { type Pod, belongsToNode, otherGates } from '../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../cluster/model/pods/signature.ts';
import { entryOf, largest, sortedByRank, sumOf } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import type { Steps } from '../../util/steps.ts';
import { isEnforced } from '../cycle/filter-runner.ts';
import type { ConfiguredFilter, Profile } from '../policy/policy.ts';
import type { Schedulers } from '../policy/schedulers.ts';
import { type BackfillSettings, backfill, backfillArgs } from '../rules/extra/backfill.ts';
import { type Context, type NodeFilter, unresolvable } from '../rules/rule.ts';
import { latestEndOf, likelyTimeLeft, mayEnd, startOf } from './deadlines.ts';
import { type MemberProfiles, gangOf, gangUseOf, isInGang, withoutThrottle } from './gang-request.ts';
import { byAge, groupNameOf, podsOfGroup } from './group.ts';
import { type GroupRequest, placeGroup, removedBy } from './search.ts';

/** Of the jobs at the head of the queue that can have no hold, no more than this many unlike ones are examined. */
const MOST_EXAMINED = 16;
const HELD = { ...unresolvable('node(s) were held for a job that has waited longer'), fixed: true };

export interface Hold {
  /** That of the job's group, or its one pod's UID. */
  readonly key: string;
  readonly title: string;
  readonly priority: number;
  readonly nodes: ReadonlySet<string>;
  /** When the job starts at the latest. Infinity unless every pod in its way has a deadline. */
  readonly startsBy: number;
  /** The pods in its way that have none. */
  readonly openEnded: readonly Pod[];
}

const SETTINGS = new WeakMap<ConfiguredFilter, BackfillSettings>();

export function backfillSettingsOf(use: ConfiguredFilter): BackfillSettings {
  return entryOf(SETTINGS, use, () => backfillArgs.parse(use.args ?? {}));
}

export function backfillUseOf({ filters }: Profile): ConfiguredFilter | undefined {
  return filters.find(({ rule }) => rule === backfill);
}

export function jobKeyOf(pod: Pod, cluster: Cluster): string {
  return (isInGang(pod, cluster) && groupNameOf(pod, cluster)?.key) || pod.uid;
}

export function inQueueOrder(a: Pod, b: Pod): number {
  return b.priority - a.priority || (a.waitingSince ?? Infinity) - (b.waitingSince ?? Infinity) || byAge(a, b);
}

/** A job became the first when the last of those before it got its nodes. Those that have finished leave no trace. */
function firstSince(pod: Pod, { stores }: Cluster): number {
  let since = -Infinity;
  for (const other of stores.Pod.values())
    if (other.nodeName !== '' && inQueueOrder(other, pod) < 0) since = Math.max(since, other.scheduledAt ?? since);
  return since;
}

function* holdFor(
  pod: Pod,
  request: GroupRequest,
  { maxShare }: BackfillSettings,
  context: Context,
): Steps<Omit<Hold, 'key' | 'title'> | undefined> {
  const { cluster, now } = context;
  const own = new Set(request.placed.map((each) => each.pod.uid));
  const removable = new WeakMap<object, Placement[]>();
  const timeLeft = (each: Pod): number => likelyTimeLeft(each, context);
  const outcome = yield* placeGroup(request, context, {
    removable: ({ placements, version }) =>
      entryOf(removable, version, () => {
        // The job's own members are on no node of this cluster.
        const ending = [...placements].filter(
          ({ pod: each }) => cluster.placements.of(each.uid) && !own.has(each.uid) && mayEnd(each, cluster),
        );
        return sortedByRank(ending, (each) => [-timeLeft(each.pod)]);
      }),
    costOf: (removed) => sumOf(removed, timeLeft),
    reads: own.size === 0 ? 'ending' : undefined,
    isParallel: true,
    freesDevices: true,
  });
  if (!('places' in outcome)) return undefined;
  const nodes = new Set(outcome.places.map(({ node }) => node));
  if (nodes.size > Math.max(1, (maxShare * cluster.nodes.size) / 100)) return undefined;
  const endOf = (each: Pod): number => latestEndOf(each, startOf(each, context), cluster);
  const inTheWay = removedBy(outcome);
  return {
    priority: pod.priority,
    nodes,
    startsBy: largest(inTheWay.map(endOf), now),
    openEnded: inTheWay.filter((each) => endOf(each) === Infinity),
  };
}

/** `waiting` are the pending pods, in the order of the queue. */
export function* findHold(
  waiting: Iterable<Pod>,
  profiles: MemberProfiles,
  schedulers: Schedulers,
  context: Context,
): Steps<Hold | undefined> {
  const { cluster, now } = context;
  const [seen, hopeless, spent] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const pod of waiting) {
    const { waitingSince = now, namespace } = pod;
    if (otherGates(pod).length > 0 || pod.terminating || spent.has(namespace) || cluster.placements.of(pod.uid))
      continue;
    const profile = profiles(pod);
    const use = belongsToNode(pod) ? undefined : backfillUseOf(profile);
    const settings = use && backfillSettingsOf(use);
    const key = settings && now - waitingSince >= settings.after ? jobKeyOf(pod, cluster) : undefined;
    if (!settings || key === undefined || seen.has(key)) continue;
    seen.add(key);
    const gangUse = gangUseOf(profile);
    const found =
      gangUse && isEnforced(gangUse, pod, now) ? gangOf(pod, gangUse, profiles, schedulers, context) : undefined;
    if (found?.missing) continue;
    const request = found?.members.length
      ? found
      : { members: [{ pod, profile: withoutThrottle(profile) }], placed: [], settings: { levels: [] } };
    const sort = `${namespace} ${request.members.length} ${signatureOf(pod, 'size', 'nodes')}`;
    if (hopeless.has(sort)) continue;
    const hold = yield* holdFor(pod, request, settings, context);
    const heldFor = (since: number): boolean => now - since > settings.maxHold;
    const isOverdue =
      hold &&
      heldFor(waitingSince + settings.after) &&
      (hold.startsBy <= now || hold.startsBy - now > settings.maxHold) &&
      heldFor(firstSince(pod, cluster));
    if (hold && !isOverdue) return { ...hold, key, title: found?.group.title ?? `Pod ${pod.key}` };
    // Otherwise a tenant could go on holding with its next job.
    if (isOverdue) spent.add(namespace);
    if (hopeless.add(sort).size >= MOST_EXAMINED) break;
  }
  return undefined;
}

/** Whether the hold keeps this pod off its nodes. The rest of a group that has started must be able to follow. */
export function isKeptOff(pod: Pod, hold: Hold, { cluster, now }: Context): boolean {
  if (pod.priority > hold.priority || belongsToNode(pod)) return false;
  if (hold.startsBy < Infinity && latestEndOf(pod, now, cluster) <= hold.startsBy) return false;
  const group = isInGang(pod, cluster) ? groupNameOf(pod, cluster) : undefined;
  const isPlaced = ({ nodeName, terminating }: Pod): boolean => nodeName !== '' && !terminating;
  const hasStarted = (): boolean => group !== undefined && podsOfGroup(pod, group, cluster).some(isPlaced);
  return (group?.key ?? pod.uid) !== hold.key && !hasStarted();
}

export function backfillFilter({ nodes, title, startsBy }: Hold, now: number): NodeFilter {
  const until =
    startsBy < Infinity ? `; a pod whose deadline ends within ${formatDuration(startsBy - now)} may use it` : '';
  return {
    reads: [...nodes],
    check: ({ name }) => (nodes.has(name) ? HELD : undefined),
    detail: () => `it is held for ${title}${until}`,
  };
}
