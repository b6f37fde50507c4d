// What a group that waits lacks, where it comes closest, and what would make all of it fit.
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { violatingVictims } from '../../scheduling/cycle/disruption-budgets.ts';
import { filterNodes, runnerFor } from '../../scheduling/cycle/filter.ts';
import { summarize } from '../../scheduling/cycle/summary.ts';
import { sharesDomain } from '../../scheduling/groups/domains.ts';
import { describeShortfall, refusalOf } from '../../scheduling/groups/gang-filter.ts';
import { type Gang, gangOf } from '../../scheduling/groups/gang-request.ts';
import { planGroupPreemption } from '../../scheduling/groups/group-preemption.ts';
import { backfillUseOf } from '../../scheduling/groups/hold.ts';
import { type Queue, enforcedGangOf, memberProfiles, queueIn } from '../../scheduling/groups/profile-of.ts';
import {
  type GroupPlacement,
  type Shortfall,
  placeGroup,
  removedBy,
  takePlace,
} from '../../scheduling/groups/search.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { Change } from '../../scheduling/rules/change.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { compact, sortedByRank } from '../../util/collections.ts';
import { type Steps, finish } from '../../util/steps.ts';
import { someOf } from '../../util/text.ts';
import { changeCluster, changedPod, changedProfile } from '../changes/apply-changes.ts';
import type { Explanation, GroupVerdict, PreemptionOutlook } from './explanation.ts';
import { type Fix, type Prover, findFixes } from './fixes.ts';
import type { Note } from './notes.ts';

interface GroupJudgement extends Pick<Explanation, 'fixes' | 'preemption'> {
  readonly group: GroupVerdict;
  readonly note: Note;
}

/** The verdict on the next member, once as many as fit are placed. */
function* lackOf(found: Gang, { fitting, stuck, required }: Shortfall, given: Context): Steps<string | undefined> {
  if (!stuck) return undefined;
  const context = { ...given, cluster: given.cluster.fork() };
  const members = found.members.filter((member) => member !== stuck).slice(0, fitting);
  const outcome = yield* placeGroup({ ...found, members }, context);
  const places = 'places' in outcome ? outcome.places : [];
  for (const place of places) takePlace(place, context);
  const { nodes } = context.cluster;
  const anchors = [...found.placed.map(({ nodeName }) => nodeName), ...places.map(({ node }) => node)].flatMap(
    (name) => nodes.get(name) ?? [],
  );
  const own = nodes.all().filter((node) => anchors.length === 0 || sharesDomain(node, { anchors, required }));
  const diagnosis = filterNodes(stuck.pod, stuck.profile, own, context);
  return diagnosis.fitting.length > 0 ? undefined : summarize(diagnosis);
}

function nodesAfter(changes: readonly Change[], found: Gang, given: Context): string[] {
  const context = { ...given, cluster: given.cluster.fork() };
  changeCluster(changes, found.members[0]?.pod.namespace ?? '', context);
  const members = found.members.map(({ pod, profile }) => ({
    pod: changedPod(pod, changes),
    profile: changedProfile(profile, changes, pod, context.cluster.features),
  }));
  const outcome = finish(placeGroup({ ...found, members }, context));
  return 'places' in outcome ? [...new Set(outcome.places.map(({ node }) => node))].toSorted() : [];
}

/** A change that adds a node adds as few as the whole group needs. */
function proverOf(found: Gang, context: Context): Prover {
  return (given) => {
    const withCount = (count: number): ReturnType<Prover> => {
      const changes = given.map((change) => (change.type === 'addNode' ? { ...change, count } : change));
      return { changes, nodes: nodesAfter(changes, found, context) };
    };
    let [tooFew, enough] = [0, found.members.length];
    let best = withCount(enough);
    while (best.nodes.length > 0 && enough - tooFew > 1 && given.some(({ type }) => type === 'addNode')) {
      const count = Math.floor((tooFew + enough) / 2);
      const fewer = withCount(count);
      if (fewer.nodes.length > 0) [best, enough] = [fewer, count];
      else tooFew = count;
    }
    return best;
  };
}

function* fixesOf(found: Gang, { stuck, domain }: Shortfall, context: Context): Steps<Fix[]> {
  if (!stuck) return [];
  const { pod, profile } = stuck;
  const runner = runnerFor(pod, profile, context);
  const failures = context.cluster.nodes.all().map((node) => [node, runner.details(node)] as const);
  // A node that one member fits is the model for more, those of the closest domain first.
  const [like] = domain?.nodes ?? [];
  const ofGroup: readonly Change[] = compact([
    like && { type: 'addNode', like: like.name },
    pod.podTerms.some(({ kind }) => kind === 'affinity') ? { type: 'dropPodAffinity' } : undefined,
  ]);
  const refused = new Map(failures.filter(([, statuses]) => statuses.length > 0));
  const fixes = yield* findFixes(pod, profile, refused, context, proverOf(found, context), ofGroup);
  const [cheapest] = sortedByRank(
    fixes.filter(({ changes }) => changes[0]?.type === 'addNode'),
    ({ changes: [change] }) => [change?.type === 'addNode' ? (change.count ?? 1) : 0],
  );
  return fixes.filter((fix) => fix === cheapest || fix.changes[0]?.type !== 'addNode');
}

function outlookOf(placement: GroupPlacement | undefined, { cluster }: Context): PreemptionOutlook {
  if (!placement) return { helps: false, reason: 'not all of the group would fit, so nobody is evicted for it' };
  const victims = removedBy(placement);
  return {
    helps: true,
    node: someOf([...new Set(victims.map(({ nodeName }) => nodeName))]),
    victims: victims.map(({ namespace, name, priority }) => ({ namespace, name, priority })),
    budgetViolations: violatingVictims(victims, cluster).size,
    underWay: victims.every(({ terminating }) => terminating) || undefined,
  };
}

/** Undefined unless Gang makes the pod wait for others. */
export function* judgeGroup(
  pod: Pod,
  profile: Profile,
  schedulers: Schedulers,
  context: Context,
): Steps<GroupJudgement | undefined> {
  const { cluster, now } = context;
  const use = enforcedGangOf(pod, profile, now);
  const queue = queueIn(cluster, schedulers);
  const gangUnder = (holdOf?: Queue['hold']): Gang | undefined =>
    use && gangOf(pod, use, memberProfiles(schedulers, cluster, holdOf), schedulers, context);
  const found = gangUnder((each) => queue.hold(each));
  if (!found?.members.some((member) => member.pod.uid === pod.uid)) return undefined;
  const {
    group: { title: name, size = 0, placed },
    members,
    missing,
  } = found;
  const head = { name, size, placed: placed.length, missing };
  const noteOf = (text: string): Note => ({ kind: 'group', text, blocks: false });
  if (missing > 0) {
    const { refusal, detail } = refusalOf(found);
    const group = { ...head, fits: false, domain: '', fitting: 0 };
    return { group, note: noteOf(`${refusal}: ${detail}.`), fixes: [], preemption: outlookOf(undefined, context) };
  }
  const outcome = yield* placeGroup(found, context);
  if ('places' in outcome) {
    const where = someOf([...new Set(outcome.places.map(({ node }) => node))]);
    const group = { ...head, fits: true, domain: outcome.domain, fitting: members.length };
    return { group, note: noteOf(`All of ${name} fits${outcome.domain && ` in ${outcome.domain}`}, on ${where}.`) };
  }
  const lacks = yield* lackOf(found, outcome, context);
  const unheld = backfillUseOf(profile) && queue.hold(context) && gangUnder();
  return {
    group: { ...head, fits: false, domain: outcome.domain?.name ?? '', fitting: outcome.fitting, lacks },
    note: noteOf(
      `For ${name}, ${describeShortfall(outcome, members.length)}.${lacks ? ` For the next, ${lacks}` : ''}`,
    ),
    fixes: yield* fixesOf(found, outcome, context),
    preemption: outlookOf(yield* planGroupPreemption(found, profile, context, unheld), context),
  };
}
