import { Cluster } from '../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { type Pod, unplaced } from '../../cluster/model/pods/pod.ts';
import {
  FilterRunner,
  type StatusDetail,
  type StatusWithSuggestions,
  isEnforced,
} from '../../scheduling/cycle/filter-runner.ts';
import { runnerFor } from '../../scheduling/cycle/filter.ts';
import { type Preemption, planPreemption } from '../../scheduling/cycle/preemption/default-preemption.ts';
import { schedulePod } from '../../scheduling/cycle/schedule-pod.ts';
import { summarize } from '../../scheduling/cycle/summary.ts';
import { gangUseOf } from '../../scheduling/groups/gang-request.ts';
import { MOST_MEMBERS, groupNameOf } from '../../scheduling/groups/group.ts';
import { profileOf } from '../../scheduling/groups/profile-of.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { compact } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { compareText } from '../../util/text.ts';
import { describeNoPreemption } from './advice-text.ts';
import { judgeGroup } from './explain-group.ts';
import type { Explanation, NodeVerdict, PreemptionOutlook } from './explanation.ts';
import { type Fix, findFixes } from './fixes.ts';
import { maxWaitNotes } from './max-wait.ts';
import { type Note, notesOn } from './notes.ts';
import { startOutlookOf } from './start-time.ts';
import { verdictOf } from './verdict.ts';

const NODES_PER_STEP = 250;

type Judgement = Pick<Explanation, 'summary' | 'nodes' | 'fixes' | 'preemption' | 'notes'>;

function asJson({ rule, reason, resolvable, detail }: StatusDetail): StatusDetail {
  return { rule, reason, resolvable, detail };
}

function outlookOf(plan: Preemption, pod: Pod, { cluster }: Context): PreemptionOutlook {
  const asVictim = ({ namespace, name, priority }: Pod): Pick<Pod, 'namespace' | 'name' | 'priority'> => ({
    namespace,
    name,
    priority,
  });
  if (!('code' in plan))
    return { helps: true, node: plan.nodeName, victims: plan.victims.map(asVictim), budgetViolations: plan.violations };
  if (plan.code !== 'underWay') return { helps: false, reason: describeNoPreemption(plan) };
  const victims = cluster
    .podsOn([plan.node])
    .filter(({ terminating, priority }) => terminating && priority < pod.priority);
  return { helps: true, node: plan.node, victims: victims.map(asVictim), budgetViolations: 0, underWay: true };
}

/** The failures on each node that has some. Filters are prepared anew for each step, as the cluster may have changed. */
function* failuresOn(
  nodes: readonly NodeInfo[],
  prepare: () => FilterRunner,
): Steps<Map<NodeInfo, StatusWithSuggestions[]>> {
  const failures = new Map<NodeInfo, StatusWithSuggestions[]>();
  for (let start = 0; start < nodes.length; start += NODES_PER_STEP) {
    const runner = prepare();
    for (const node of nodes.slice(start, start + NODES_PER_STEP)) {
      const found = node.exists ? runner.details(node) : [];
      if (found.length > 0) failures.set(node, found);
    }
    yield;
  }
  return failures;
}

function* judge(pod: Pod, profile: Profile, context: Context, withAdvice = true): Steps<Judgement> {
  const all = context.cluster.nodes.all();
  const { diagnosis: filtered, ranking } = schedulePod(pod, profile, context);
  const failures = yield* failuresOn([...filtered.refused.keys()], () => runnerFor(pod, profile, context));
  // An error on one node fails the pod on the others too.
  for (const [node, { use, status }] of filtered.refused) {
    if (!status.failsPod || failures.has(node)) continue;
    const failure = {
      rule: use.name,
      reason: status.reasons.join(),
      resolvable: false,
      detail: 'the error is on another node',
    };
    failures.set(node, [{ ...failure, suggest: () => [] }]);
  }
  const lenient = profile.filters.filter((use) => !isEnforced(use, pod, context.now));
  const audited = yield* failuresOn(lenient.length > 0 ? all : [], () => new FilterRunner(pod, lenient, context));
  const auditOf = (node: NodeInfo): Pick<NodeVerdict, 'audit'> =>
    audited.has(node) ? { audit: audited.get(node)?.map(asJson) } : {};

  const nodes: NodeVerdict[] = [];
  for (const index of ranking.order()) {
    const ranked = ranking.at(index);
    if (!ranked) continue;
    const scores = Object.fromEntries(
      ranking.byRule.map(({ use, scores: each }) => [use.name, { score: each[index] ?? 0, weight: use.weight }]),
    );
    nodes.push({
      name: ranked.node.name,
      fits: true,
      failures: [],
      total: ranked.total,
      scores,
      ...auditOf(ranked.node),
    });
    if (nodes.length % NODES_PER_STEP === 0) yield;
  }
  const nearestFirst = new Map(
    [...failures].toSorted(([a, x], [b, y]) => x.length - y.length || compareText(a.name, b.name)),
  );
  for (const [node, found] of nearestFirst)
    nodes.push({ name: node.name, fits: false, failures: found.map(asJson), ...auditOf(node) });

  const best = ranking.topTwo()[0]?.node;
  const notes = ranking.byRule.flatMap(({ use, scorer }): Note[] => {
    const text = scorer.explain?.(best);
    return text === undefined ? [] : [{ kind: 'score', text: `${use.name}: ${text}.`, blocks: false }];
  });
  const verdict = { summary: summarize(filtered), nodes, notes };
  if (filtered.fitting.length > 0 || !withAdvice) return verdict;
  const fixes = yield* findFixes(pod, profile, nearestFirst, context);
  return { ...verdict, fixes, preemption: outlookOf(yield* planPreemption(pod, profile, context), pod, context) };
}

/** The proved fixes for a pod that fits nowhere. */
export function* fixesFor(pod: Pod, profile: Profile, schedulers: Schedulers, context: Context): Steps<readonly Fix[]> {
  return ((yield* judgeGroup(pod, profile, schedulers, context)) ?? (yield* judge(pod, profile, context))).fixes ?? [];
}

function isOfUnknownSize(pod: Pod, profile: Profile, cluster: Cluster): boolean {
  const name = gangUseOf(profile) && groupNameOf(pod, cluster);
  return name !== undefined && (name.size ?? Infinity) > MOST_MEMBERS;
}

/** Judges every node for a pod, and changes nothing. */
export function* explainInSteps(
  given: Pod,
  schedulers: Schedulers,
  context: Context,
  earlierNotes: readonly Note[] = [],
): Steps<Explanation> {
  const { cluster } = context;
  const { policy, names } = schedulers;
  // A manifest has no UID, and stands for the pod of its name.
  const namesake = given.uid === given.key ? cluster.stores.Pod.get(given.key) : undefined;
  const pod = namesake ? { ...given, uid: namesake.uid } : given;
  const placement = cluster.placements.of(pod.uid);
  const isPlaced = placement !== undefined && placement.nodeName === pod.nodeName;
  const profile = profileOf(pod, schedulers, cluster);

  const [errors, unjudged] = [new Set<string>(), new Set<string>()];
  const onError = (rule: string, problem: string): void =>
    void errors.add(`${rule} could not be evaluated: ${problem}`);
  const subject = isPlaced ? unplaced(pod) : pod;
  const without: Context = {
    ...context,
    cluster: cluster.without([pod]),
    onError,
    onUnjudged: (what) => void unjudged.add(`berth cannot judge ${what}; kube-scheduler may refuse more nodes.`),
  };
  const { note: groupNote, ...ofGroup } =
    (isPlaced ? undefined : yield* judgeGroup(subject, profile, schedulers, without)) ?? {};
  const judgement = { ...(yield* judge(subject, profile, without, !groupNote)), ...ofGroup };
  const outlook = judgement.nodes[0]?.fits ? undefined : startOutlookOf(pod, profile, schedulers, context);
  const notes = [
    ...earlierNotes,
    ...notesOn(pod, isPlaced, cluster, names),
    ...compact([groupNote, outlook?.note]),
    ...(isPlaced || judgement.nodes[0]?.fits ? [] : maxWaitNotes(pod, profile, judgement.nodes, context.now)),
    ...judgement.notes,
  ];
  if (pod.nodeName === '' && isOfUnknownSize(pod, profile, cluster))
    unjudged.add('berth cannot read how many pods its group needs, so it judges this one alone.');
  for (const text of [...unjudged].slice(0, 3)) notes.push({ kind: 'unjudged', text, blocks: false });
  for (const text of [...errors].slice(0, 3)) notes.push({ kind: 'ruleError', text, blocks: false });
  return {
    pod: { namespace: pod.namespace, name: pod.name, ...(isPlaced && { node: pod.nodeName }) },
    policy: policy.source,
    profile: profile.name,
    scheduler: verdictOf(pod, judgement.nodes[0]?.fits ?? false, policy, notes, context.now),
    ...judgement,
    start: outlook?.start,
    notes,
    summary: notes.find(({ kind }) => kind === 'notStarted')?.text ?? judgement.summary,
  };
}
