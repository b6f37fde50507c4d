import type { Pod } from '../../model/pod.ts';
import { type FilterUse, type Profile, profileFor, runsInScheduler } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { type Diagnosis, auditNodes, filterNodes } from '../../scheduler/filter.ts';
import { summarize } from '../../scheduler/summary.ts';
import type { Runtime } from '../../telemetry/runtime.ts';
import { increment } from '../../util/collections.ts';
import { Unready } from '../../util/errors.ts';
import { type Handle, receivePod } from '../handle.ts';
import type { FilterResult, NodesCall, Refusal } from '../protocol/wire.ts';
import { contextOfCall, findUncachedNodes, nodesNamed } from './offered.ts';

export const NO_SUCH_NODE = "node(s) didn't exist any more";

/** Whether the refusal should end by itself: berth lags behind kube-scheduler, or a throttle or a reservation is in the way. */
function isTransient(
  { assumed }: Pick<Handle, 'assumed'>,
  pod: Pod,
  profile: Profile,
  { refused }: Diagnosis,
  context: Context,
): boolean {
  for (const [node, { use }] of refused) {
    if (runsInScheduler(use) || use.rule.filter?.transient || node.name === pod.nominatedNodeName) return true;
  }
  const unreserved = { ...context, cluster: context.cluster.without(assumed?.reservedPods() ?? []) };
  if (unreserved.cluster === context.cluster) return false;
  const nodes = nodesNamed(
    Array.from(refused.keys(), ({ name }) => name),
    unreserved,
  );
  return filterNodes(pod, profile, nodes, unreserved).fitting.length > 0;
}

function count({ metrics }: Runtime, { refused }: Diagnosis, audited: ReadonlyMap<string, number>): void {
  const byUse = new Map<FilterUse, number>();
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
  for (const [{ name }, { status }] of refused) {
    refusals.set(name, { message: status.reasons.join(', '), resolvable: status.resolvable });
  }
  if (passed.length + refusals.size < names.length) {
    const judged = new Set([...passed, ...refusals.keys()]);
    for (const name of names) if (!judged.has(name)) refusals.set(name, { message: NO_SUCH_NODE, resolvable: false });
  }
  return { passed, refused: refusals };
}

export async function filter(handle: Handle, call: NodesCall): Promise<FilterResult> {
  const { names } = call;
  const { assumed, binder, unschedulable, log } = handle;
  const sent = await receivePod(handle, call.pod);
  const uncached = await findUncachedNodes(handle, call);
  const sentTo = binder?.nodeOf(sent.uid);
  if (sentTo !== undefined) throw new Unready(`the Binding of this pod to ${sentTo} is not settled yet`);

  const state = unschedulable?.get(sent.uid)?.state;
  if (state?.phase.kind !== 'steered') assumed?.unreserve(sent.uid);
  // A node that berth nominated has no victims that berth may still see, so it is judged like any other.
  const pod = sent.nominatedNodeName === state?.nominated ? { ...sent, nominatedNodeName: '' } : sent;
  const context = contextOfCall(handle, pod, uncached);
  const profile = profileFor(handle.policy(), pod, handle.cluster);
  const trusted = binder?.trustedNodeOf(pod) ?? pod.nominatedNodeName;
  const diagnosis = filterNodes(pod, profile, nodesNamed(names, context), context, trusted);
  const audited = auditNodes(pod, profile, diagnosis.fitting, context);
  const about = { pod: pod.key, profile: profile.name };
  count(handle, diagnosis, audited);
  if (audited.size > 0) log.info({ ...about, wouldRefuse: Object.fromEntries(audited) }, 'audit');

  const [first, second] = diagnosis.fitting;
  if (!first) {
    const summary = summarize(diagnosis);
    const transient = isTransient(handle, pod, profile, diagnosis, context);
    unschedulable?.apply(
      sent,
      { type: 'refused', offered: names, nominated: sent.nominatedNodeName, transient },
      context.now,
    );
    handle.decisions.add({ at: context.now, pod: pod.key, outcome: 'refused', text: summary });
    log.info({ ...about, summary }, 'refused every node');
    return resultOf(names, diagnosis);
  }
  unschedulable?.delete(pod.uid);
  handle.attempts?.set({ pod });
  log.debug({ ...about, offered: names.length, passed: diagnosis.fitting.length }, 'filtered');
  // With one node left kube-scheduler skips prioritize, so this is the winner.
  if (!second) assumed?.reserve(pod, first.name, context.now);
  return resultOf(names, diagnosis);
}
