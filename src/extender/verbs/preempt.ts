import type { PodDisruptionBudget } from '../../cluster/model/groupings.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { type EvictionLedger, disruptionsOf } from '../../scheduling/cycle/disruption-budgets.ts';
import type { Review } from '../../scheduling/cycle/preemption/candidate.ts';
import type { Veto } from '../../scheduling/cycle/preemption/protection.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { sortedByRank } from '../../util/collections.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { preemptionsOf } from '../binding/record.ts';
import { type Handle, prepareGroup, profileInCall, receivePod } from '../handle.ts';
import { budgetVersions, reviewProposal, victimsOf } from '../proposals.ts';
import type { PreemptCall, Proposal } from '../protocol/wire.ts';
import { nodesToSteerTo } from '../requeue/candidates.ts';
import { type State, hasJustEvicted, isInGrace, wasJustRefused } from '../requeue/state.ts';
import { contextOfCall, findUncachedNodes } from './offered.ts';

function fitsElsewhere(nodeName: string): Veto {
  return { cause: 'fits elsewhere', detail: `the pod fits ${nodeName} without evicting anybody` };
}

/** Why nobody should be evicted for this pod just yet. */
function reasonToWait(pod: Pod, state: State | undefined, profile: Profile, context: Context): Veto | undefined {
  const { now } = context;
  // This attempt began before the nomination was written. The next one tries that node.
  if (state?.phase.kind === 'steered' && state.phase.node !== pod.nominatedNodeName)
    return fitsElsewhere(state.phase.node);
  if (!state || !wasJustRefused(state, now)) return undefined;
  // After an extender's refusal any event brings another attempt, which can come before the victims look deleted.
  if (hasJustEvicted(state, now) && state.phase.kind !== 'preempting') {
    return { cause: 'eviction under way', detail: 'victims were chosen for this pod a moment ago' };
  }
  if (isInGrace(state, now))
    return { cause: 'passing refusal', detail: 'berth refused a node for a cause that should end soon' };
  const [node] = nodesToSteerTo(pod, state, profile, context);
  return node && fitsElsewhere(node.name);
}

/** kube-scheduler knows no groups, so it is left only the candidates that break the least of them. */
function sparingGroups(
  proposals: readonly Proposal[],
  reviews: readonly Review[],
  { brokenBy }: Profile,
  { cluster }: Context,
): readonly Review[] {
  if (!brokenBy) return reviews;
  const open = proposals.filter((_, index) => !reviews[index]?.veto);
  const harms = new Map(open.map((each) => [each, brokenBy(victimsOf(each, cluster))]));
  const [best] = sortedByRank(open, (each) => [each.violations, harms.get(each) ?? 0]);
  const veto = {
    cause: 'breaks a group',
    detail: `the victims on ${best?.nodeName} leave fewer pods of groups useless`,
  };
  return proposals.map((each, index) =>
    best && (harms.get(each) ?? 0) > (harms.get(best) ?? 0) ? { veto } : (reviews[index] ?? {}),
  );
}

/** kube-scheduler does not say which candidate it takes, so each budget is charged the most that one would cost. */
function chargeBudgets(allowed: readonly Proposal[], evictions: EvictionLedger, { cluster, now }: Context): void {
  const worst = new Map<PodDisruptionBudget, number>();
  for (const proposal of allowed) {
    for (const [budget, count] of disruptionsOf(victimsOf(proposal, cluster), cluster)) {
      worst.set(budget, Math.max(count, worst.get(budget) ?? 0));
    }
  }
  for (const [budget, count] of worst) evictions.charge(budget, count, now);
}

function report({ metrics, log }: Runtime, pod: string, reviews: readonly Review[]): void {
  for (const { veto, audited } of reviews) {
    if (veto) metrics.count('preemption_vetoes_total', veto.cause);
    if (audited) metrics.count('audit_preemption_vetoes_total', audited.cause);
  }
  const audited = reviews.find((review) => review.audited)?.audited;
  if (audited) log.info({ pod, wouldVeto: audited }, 'audit');
}

async function decide(handle: Handle, { pod: sent, proposals }: PreemptCall): Promise<Proposal[]> {
  const { cluster, unschedulable, evictions } = handle;
  const pod = await receivePod(handle, sent);
  const names = proposals.map(({ nodeName }) => nodeName);
  const uncached = await findUncachedNodes(handle, { names, whole: undefined });
  if (unschedulable?.get(pod.uid)?.state.phase.kind !== 'steered') handle.assumed?.unreserve(pod.uid);
  await prepareGroup(handle, pod);
  const state = unschedulable?.get(pod.uid)?.state;
  const context = contextOfCall(handle, pod, uncached);
  const profile = profileInCall(pod, handle);

  const wait = reasonToWait(pod, state, profile, context);
  const reviews = wait
    ? proposals.map((): Review => ({ veto: wait }))
    : sparingGroups(
        proposals,
        proposals.map((each) => reviewProposal(pod, profile, each, context, handle)),
        profile,
        context,
      );
  const allowed = proposals.filter((_, index) => !reviews[index]?.veto);
  const veto = reviews[0]?.veto;
  report(handle, pod.key, reviews);

  if (allowed.length === 0 && veto) {
    const candidates = proposals.map((each) => ({
      proposal: { ...each, sent: [] },
      budgets: budgetVersions(each, cluster),
    }));
    unschedulable?.apply(pod, { type: 'vetoed', candidates, nominated: pod.nominatedNodeName }, context.now);
    handle.decisions.add({ at: context.now, pod: pod.key, outcome: 'vetoed', text: `${veto.cause}: ${veto.detail}` });
    handle.log.info(
      { pod: pod.key, profile: profile.name, cause: veto.cause, detail: veto.detail },
      'vetoed preemption',
    );
  } else {
    if (state) unschedulable?.apply(pod, { type: 'preempted' }, context.now);
    if (allowed.length > 0) handle.attempts?.set({ pod, preemptions: preemptionsOf(pod, profile, allowed, context) });
    if (evictions) chargeBudgets(allowed, evictions, context);
    handle.log.debug({ pod: pod.key, proposed: proposals.length, allowed: allowed.length }, 'reviewed preemption');
  }
  return allowed;
}

/** Returns the proposals that may go ahead. */
export async function preempt(handle: Handle, call: PreemptCall): Promise<Proposal[]> {
  try {
    return await decide(handle, call);
  } catch (error) {
    // kube-scheduler does not retry the pod after a failed preempt call, so berth has to ask for that.
    const nominated = call.pod.nominatedNodeName;
    handle.unschedulable?.apply(call.pod, { type: 'vetoed', candidates: [], nominated }, handle.now());
    throw error;
  }
}
