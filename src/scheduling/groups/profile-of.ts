// A pod's profile, with the rules that go by its group and by the queue given what they need.
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../cluster/model/pods/signature.ts';
import { entryOf } from '../../util/collections.ts';
import { type Steps, finish } from '../../util/steps.ts';
import { isEnforced } from '../cycle/filter-runner.ts';
import { runnerFor } from '../cycle/filter.ts';
import type { Veto } from '../cycle/preemption/protection.ts';
import type { ConfiguredFilter, Policy, Profile } from '../policy/policy.ts';
import { type Schedulers, profileOfLonePod } from '../policy/schedulers.ts';
import { backfill } from '../rules/extra/backfill.ts';
import { gang } from '../rules/extra/gang.ts';
import { groupFit } from '../rules/extra/group-fit.ts';
import type { Context, Filter, NodeFilter, PodRefusal, Rule } from '../rules/rule.ts';
import { gangFilter } from './gang-filter.ts';
import { type MemberProfiles, gangOf, gangUseOf, isInGang, withoutThrottle } from './gang-request.ts';
import { groupFitScore } from './group-fit.ts';
import { brokenBy } from './group-preemption.ts';
import { groupNameOf } from './group.ts';
import { type Hold, backfillFilter, backfillUseOf, findHold, inQueueOrder, isKeptOff } from './hold.ts';
import { type GroupPlacement, type Shortfall, placeGroup } from './search.ts';

/** What is known of the pods that wait. `serve` and a simulation keep that current, and other callers work it out. */
export interface Queue {
  hold(context: Context): Hold | undefined;
  /** The verdict of Gang. */
  judge(pod: Pod, use: ConfiguredFilter, context: Context): NodeFilter | PodRefusal | undefined;
}

/** Has what was worked out for one state of a cluster. Explaining a group asks for each of its members many times. */
interface Findings {
  readonly stamp: string;
  readonly policy: Policy;
  readonly outcomes: Map<string, GroupPlacement | Shortfall>;
  hold?: { readonly value: Hold | undefined };
}

const FINDINGS = new WeakMap<Cluster, Findings>();

function findingsIn({ cluster, now }: Context, { policy }: Schedulers): Findings {
  const [known, stamp] = [FINDINGS.get(cluster), `${cluster.revision} ${now}`];
  if (known?.stamp === stamp && known.policy === policy) return known;
  const fresh: Findings = { stamp, policy, outcomes: new Map() };
  FINDINGS.set(cluster, fresh);
  return fresh;
}

function withFilter(profile: Profile, rule: Rule, prepareOf: (use: ConfiguredFilter) => Filter): Profile {
  const filters = profile.filters.map((use) => (use.rule === rule ? { ...use, prepare: prepareOf(use) } : use));
  return { ...profile, filters };
}

/** For the members of a search, which Backfill applies to and Gang does not. */
export function withHold(pod: Pod, profile: Profile, holdOf: Queue['hold'], cluster: Cluster): Profile {
  if (!backfillUseOf(profile)) return profile;
  // Members are placed on forks, where their group would look as if it had started.
  return withFilter(profile, backfill, () => (_, context) => {
    const hold = holdOf(context);
    return hold && isKeptOff(pod, hold, { ...context, cluster }) ? backfillFilter(hold, context.now) : undefined;
  });
}

export function memberProfiles(schedulers: Schedulers, cluster: Cluster, holdOf?: Queue['hold']): MemberProfiles {
  return (pod) => {
    const profile = profileOfLonePod(pod, schedulers, cluster);
    return holdOf ? withHold(pod, profile, holdOf, cluster) : profile;
  };
}

/** The hold is that of the cluster as it was read, as a plan's forks do not change who has waited longest. */
export function queueIn(cluster: Cluster, schedulers: Schedulers): Queue {
  const hold: Queue['hold'] = ({ now }) => {
    const start = { cluster: cluster.nearestBase(Infinity), now };
    const find = (): Steps<Hold | undefined> =>
      findHold(
        [...start.cluster.pendingPods].toSorted(inQueueOrder),
        memberProfiles(schedulers, start.cluster),
        schedulers,
        start,
      );
    return (findingsIn(start, schedulers).hold ??= { value: finish(find()) }).value;
  };
  return {
    hold,
    judge(pod, use, context) {
      const found = gangOf(pod, use, memberProfiles(schedulers, context.cluster, hold), schedulers, context);
      if (!found) return undefined;
      const { outcomes } = findingsIn(context, schedulers);
      const isStored = context.cluster.stores.Pod.get(pod.key) === pod;
      const key = `${found.group.key} ${isStored ? '' : pod.key + signatureOf(pod)}`;
      return gangFilter(pod, found, () => entryOf(outcomes, key, () => finish(placeGroup(found, context))), context);
    },
  };
}

/** Whether the policy starts the pod's group whole. Kubernetes' own gangs are kube-scheduler's to start. */
export function enforcedGangOf(pod: Pod, profile: Profile, now: number): ConfiguredFilter | undefined {
  const use = pod.podGroupName === '' ? gangUseOf(profile) : undefined;
  return use && isEnforced(use, pod, now) ? use : undefined;
}

function vetoOfHold(pod: Pod, profile: Profile, queue: Queue, context: Context): Veto | undefined {
  const use = backfillUseOf(profile);
  const hold = use && isEnforced(use, pod, context.now) ? queue.hold(context) : undefined;
  if (!use || !hold) return undefined;
  const runner = runnerFor(pod, profile, context);
  const free = [...hold.nodes]
    .flatMap((name) => context.cluster.nodes.get(name) ?? [])
    .find((node) => runner.passes(node));
  return free && { cause: use.name, detail: `the pod would fit ${free.name}, which is held for ${hold.title}` };
}

/** `lone` judges the pod by itself. */
export function withQueue(pod: Pod, lone: Profile, schedulers: Schedulers, cluster: Cluster, queue: Queue): Profile {
  const profiles = memberProfiles(schedulers, cluster);
  const isMember = gangUseOf(lone) !== undefined && pod.podGroupName === '' && groupNameOf(pod, cluster) !== undefined;
  const held = withHold(
    pod,
    isMember && isInGang(pod, cluster) ? withoutThrottle(lone) : lone,
    (context) => queue.hold(context),
    cluster,
  );
  const isGang = (victim: Pod): boolean => victim.podGroupName !== '' || gangUseOf(profiles(victim))?.audit === false;
  return {
    ...(isMember ? withFilter(held, gang, (use) => (each, context) => queue.judge(each, use, context)) : held),
    scores: lone.scores.map((use) =>
      use.rule === groupFit && !(isMember && isInGang(pod, cluster))
        ? { ...use, prepare: groupFitScore(profiles) }
        : use,
    ),
    brokenBy: gangUseOf(lone)?.audit === false ? (victims) => brokenBy(victims, isGang, cluster) : undefined,
    vetoesAll: (context) => vetoOfHold(pod, lone, queue, context),
  };
}

/** Whose rules a pod is held to. Every command asks here. */
export function profileOf(pod: Pod, schedulers: Schedulers, cluster: Cluster, queue?: Queue): Profile {
  const lone = profileOfLonePod(pod, schedulers, cluster);
  return schedulers.policy.readsQueue
    ? withQueue(pod, lone, schedulers, cluster, queue ?? queueIn(cluster, schedulers))
    : lone;
}
