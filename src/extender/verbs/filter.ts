import type { AssumedPods } from '../../cache/assumed-pods.ts';
import { suppose } from '../../cache/suppose.ts';
import type { Pod } from '../../model/pod.ts';
import { type Profile, profileFor } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { type Diagnosis, auditNodes, filterNodes } from '../../scheduler/filter.ts';
import { summarize } from '../../scheduler/summary.ts';
import { increment } from '../../util/collections.ts';
import { Unready } from '../../util/errors.ts';
import { type Handle, contextFor, receivePod } from '../handle.ts';
import type { FilterResult, NodesCall, Refusal } from '../protocol/wire.ts';
import { findUncachedNodes, withOffered } from './offered.ts';

export const NO_SUCH_NODE = "node(s) didn't exist any more";

/** Whether the refusal is likely to end by itself: berth lags behind kube-scheduler, or a throttle or a hold is in the way. */
function willPass(pod: Pod, profile: Profile, { refused }: Diagnosis, assumed: AssumedPods, context: Context): boolean {
  for (const [node, { use }] of refused) {
    if (use.upstream || use.rule.filter?.transient || node.name === pod.nominatedNodeName) return true;
  }
  const without = assumed.reservedPods();
  if (without.length === 0) return false;
  return suppose(
    context.cluster,
    { without },
    () => filterNodes(pod, profile, [...refused.keys()], context).fitting.length > 0,
  );
}

function count({ metrics }: Handle, { refused }: Diagnosis, audited: ReadonlyMap<string, number>): void {
  const byUse = new Map<Profile['filters'][number], number>();
  for (const { use } of refused.values()) increment(byUse, use);
  for (const [{ name, upstream }, nodes] of byUse) {
    metrics.count('rejections_total', name, nodes);
    if (upstream) metrics.count('upstream_disagreements_total', name, nodes);
  }
  for (const [name, nodes] of audited) metrics.count('audit_rejections_total', name, nodes);
}

function resultOf(names: readonly string[], { fitting, refused }: Diagnosis): FilterResult {
  if (fitting.length === names.length) return { passed: names, refused: new Map() };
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
  const { log } = handle;
  const pod = await receivePod(handle, call.pod);
  const uncached = await findUncachedNodes(handle, call);
  const sentTo = handle.binder?.nodeOf(pod.uid);
  if (sentTo !== undefined) throw new Unready(`the Binding of this pod to ${sentTo} is not settled yet`);
  handle.assumed?.unreserve(pod.uid);

  const context = contextFor(handle);
  const profile = profileFor(handle.policy(), pod, handle.cluster);
  const { filtered, audited, passing } = withOffered(handle, pod, names, uncached, (nodes) => {
    const verdict = filterNodes(
      pod,
      profile,
      nodes,
      context,
      handle.binder?.trustedNodeOf(pod) ?? pod.nominatedNodeName,
    );
    return {
      filtered: verdict,
      audited: auditNodes(pod, profile, verdict.fitting, context),
      passing:
        handle.assumed !== undefined &&
        verdict.fitting.length === 0 &&
        willPass(pod, profile, verdict, handle.assumed, context),
    };
  });
  const result = resultOf(names, filtered);
  count(handle, filtered, audited);
  if (audited.size > 0)
    log.info({ pod: pod.key, profile: profile.name, wouldRefuse: Object.fromEntries(audited) }, 'audit');

  const first = result.passed[0];
  if (first === undefined) {
    const text = summarize(filtered);
    handle.unschedulable?.refused(pod, names, passing, context.now);
    handle.decisions.add({ at: context.now, pod: pod.key, outcome: 'refused', text });
    log.info({ pod: pod.key, profile: profile.name, summary: text }, 'refused every node');
  } else {
    handle.unschedulable?.leave(pod.uid);
    handle.attempts?.set({ pod });
    // With one node left kube-scheduler skips prioritize: this is the winner.
    if (result.passed.length === 1) handle.assumed?.reserve(pod, first, context.now);
    log.debug({ pod: pod.key, profile: profile.name, offered: names.length, passed: result.passed.length }, 'filtered');
  }
  return result;
}
