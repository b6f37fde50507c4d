import type { Pod } from '../../cluster/model/pods/pod.ts';
import { type Diagnosis, auditNodes, filterNodes } from '../../scheduling/cycle/filter.ts';
import { summarize } from '../../scheduling/cycle/summary.ts';
import { type ConfiguredFilter, type Profile, runsInScheduler } from '../../scheduling/policy/policy.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { NO_ENTRIES, increment } from '../../util/collections.ts';
import { Unready } from '../../util/errors.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { fitOf, nominationOf } from '../binding/record.ts';
import { type Handle, prepareGroup, profileInCall, receivePod } from '../handle.ts';
import type { FilterResult, NodesCall, Refusal } from '../protocol/wire.ts';
import { isOwnNomination } from '../requeue/nominations.ts';
import { judge } from './judge.ts';
import { contextOfCall, findUncachedNodes, nodesNamed } from './offered.ts';
import { rank } from './prioritize.ts';

/** kube-scheduler tries every node of a cluster of up to this size, and offers no smaller sample of a larger one. */
const SMALLEST_SAMPLE = 100;

export const NO_SUCH_NODE = "node(s) didn't exist any more";

/** Whether the refusal should end by itself: berth lags behind kube-scheduler, or a throttle or a reservation is in the way. */
function willEndByItself(
  { assumed }: Pick<Handle, 'assumed'>,
  pod: Pod,
  profile: Profile,
  { refused }: Diagnosis,
  context: Context,
): boolean {
  const changeable: string[] = [];
  for (const [{ name }, { use, status }] of refused) {
    if (runsInScheduler(use) || use.rule.filter?.endsByItself || name === pod.nominatedNodeName) return true;
    if (!status.fixed) changeable.push(name);
  }
  if (changeable.length === 0) return false;
  const unreserved = { ...context, cluster: context.cluster.without(assumed?.reservedPods() ?? []) };
  if (unreserved.cluster === context.cluster) return false;
  return filterNodes(pod, profile, nodesNamed(changeable, unreserved), unreserved).fitting.length > 0;
}

function count({ metrics }: Runtime, { refused }: Diagnosis, audited: ReadonlyMap<string, number>): void {
  const byUse = new Map<ConfiguredFilter, number>();
  for (const { use } of refused.values()) increment(byUse, use);
  for (const [use, nodes] of byUse) {
    metrics.count('rejections_total', use.name, nodes);
    if (runsInScheduler(use)) metrics.count('upstream_disagreements_total', use.name, nodes);
  }
  for (const [name, nodes] of audited) metrics.count('audit_rejections_total', name, nodes);
}

function resultOf(names: readonly string[], { fitting, refused }: Diagnosis): FilterResult {
  const passed = fitting.map(({ name }) => name);
  const refusals = new Map<string, Refusal>();
  for (const [{ name }, { use, status }] of refused) {
    // kube-scheduler's dry run knows only its own filters, so it is not asked to look for victims over any other.
    refusals.set(name, { message: status.reasons.join(', '), resolvable: status.resolvable && runsInScheduler(use) });
  }
  if (passed.length + refusals.size < names.length) {
    const judged = new Set([...passed, ...refusals.keys()]);
    for (const name of names) if (!judged.has(name)) refusals.set(name, { message: NO_SUCH_NODE, resolvable: false });
  }
  return { passed, refused: refusals };
}

/**
 * kube-scheduler counts the nodes of each message, and writes the counts on the pod whenever they change. They would
 * change with each sample, so all nodes of a refused sample get one message.
 */
function withOneMessage({ passed, refused }: FilterResult): FilterResult {
  const messages = new Set(Array.from(refused.values(), ({ message }) => message));
  if (messages.size === 1) return { passed, refused };
  const message = [...messages].toSorted().join(', or ');
  return { passed, refused: new Map(Array.from(refused, ([name, refusal]) => [name, { ...refusal, message }])) };
}

export async function filter(handle: Handle, call: NodesCall): Promise<FilterResult> {
  const { names } = call;
  const { assumed, binder, unschedulable, log } = handle;
  const sent = await receivePod(handle, call.pod);
  const uncached = await findUncachedNodes(handle, call);
  const sentTo = binder?.nodeOf(sent.uid);
  if (sentTo !== undefined) throw new Unready(`the Binding of this pod to ${sentTo} is not settled yet`);

  if (unschedulable?.get(sent.uid)?.state.phase.kind !== 'steered') assumed?.unreserve(sent.uid);
  await prepareGroup(handle, sent);
  const { state, choice } = unschedulable?.get(sent.uid) ?? {};
  // A node that berth nominated has no victims that berth may still see, so it is judged like any other.
  const pod = isOwnNomination(sent, state, handle.cluster, handle.now()) ? { ...sent, nominatedNodeName: '' } : sent;
  const context = contextOfCall(handle, pod, uncached);
  const profile = profileInCall(pod, handle);
  const offered = nodesNamed(names, context);
  const diagnosis = judge(handle, pod, profile, offered, context);
  const audited = auditNodes(pod, profile, diagnosis.fitting, context);
  const about = { pod: pod.key, profile: profile.name };
  count(handle, diagnosis, audited);
  if (audited.size > 0) log.info({ ...about, wouldRefuse: Object.fromEntries(audited) }, 'audit');

  const [first, second] = diagnosis.fitting;
  const { size } = context.cluster.nodes;
  const isSample = names.length >= SMALLEST_SAMPLE && names.length < size;
  // A pod that fits nowhere comes again and again, and would drown the others.
  unschedulable?.samples.noteCall(
    profile.name,
    isSample && state?.refusedAt === undefined ? !first : undefined,
    context.now,
  );
  if (!first) {
    const summary = summarize(diagnosis);
    const deservesGrace = willEndByItself(handle, pod, profile, diagnosis, context);
    const attempt = { offered: names, sampled: size > SMALLEST_SAMPLE, nominated: sent.nominatedNodeName };
    unschedulable?.apply(sent, { type: 'refused', ...attempt, deservesGrace }, context.now);
    // kube-scheduler repeats the attempt on every event in the cluster.
    const isRepeat = state?.phase.kind === 'refused';
    if (!isRepeat) handle.decisions.add({ at: context.now, pod: pod.key, outcome: 'refused', text: summary });
    log[isRepeat ? 'debug' : 'info']({ ...about, summary }, 'refused every node');
    const result = resultOf(names, diagnosis);
    return isSample ? withOneMessage(result) : result;
  }
  if (state)
    unschedulable?.apply(sent, { type: 'passed', nodes: diagnosis.fitting.map(({ name }) => name) }, context.now);
  const preemptions = handle.attempts?.get(pod.uid)?.preemptions;
  const isNominated = !second && first.name === sent.nominatedNodeName;
  const found = isNominated
    ? nominationOf(first.name, pod !== sent, choice, preemptions)
    : fitOf(pod, profile, diagnosis.fitting.length, isSample ? offered : undefined, context);
  handle.attempts?.set({ pod, preemptions, found });
  log.debug({ ...about, offered: names.length, passed: diagnosis.fitting.length }, 'filtered');
  // With one node left kube-scheduler skips prioritize, so this is the winner.
  if (!second) assumed?.reserve(pod, first.name, context.now);
  const isSoleJudge = second && profile.decidesAlone && handle.mode === 'decide';
  const winner = isSoleJudge ? rank(handle, pod, profile, diagnosis.fitting, context).winner : undefined;
  return winner === undefined ? resultOf(names, diagnosis) : { passed: [winner], refused: NO_ENTRIES };
}
