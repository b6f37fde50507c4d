import type { PodDisruptionBudget } from '../../model/groupings.ts';
import { type Profile, profileFor } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import type { Review } from '../../scheduler/preemption/candidate.ts';
import type { EvictionLedger } from '../../scheduler/preemption/eviction-ledger.ts';
import { type Objection, disruptionsOf } from '../../scheduler/preemption/protection.ts';
import { type Handle, contextFor, receivePod } from '../handle.ts';
import type { PreemptCall, Proposal } from '../protocol/wire.ts';
import { budgetVersions, findOpening, reviewProposal, victimsOf } from '../requeue/prospects.ts';
import type { Waiter } from '../requeue/unschedulable-pods.ts';
import { findUncachedNodes, withOffered } from './offered.ts';

/** Why nobody should be evicted for this pod just yet. */
function reasonToWait(waiter: Waiter | undefined, profile: Profile, context: Context): Objection | undefined {
  if (!waiter?.wasJustRefused(context.now)) return undefined;
  if (waiter.isEvicting(context.now)) {
    return { cause: 'eviction under way', detail: 'victims were chosen for this pod a moment ago' };
  }
  if (waiter.isPatient(context.now)) {
    return { cause: 'passing refusal', detail: 'berth refused a node for a cause that should pass' };
  }
  const opening = findOpening(waiter, profile, context);
  return opening && { cause: 'fits elsewhere', detail: `the pod fits ${opening.name} without evicting anybody` };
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

function report({ metrics, log }: Handle, pod: string, reviews: readonly Review[]): void {
  for (const { veto, audited } of reviews) {
    if (veto) metrics.count('preemption_vetoes_total', veto.cause);
    if (audited) metrics.count('audit_preemption_vetoes_total', audited.cause);
  }
  const audited = reviews.find((review) => review.audited)?.audited;
  if (audited) log.info({ pod, wouldVeto: audited }, 'audit');
}

async function decide(handle: Handle, { pod: sent, proposals }: PreemptCall): Promise<Proposal[]> {
  const { cluster } = handle;
  const pod = await receivePod(handle, sent);
  const names = proposals.map(({ nodeName }) => nodeName);
  const uncached = await findUncachedNodes(handle, { names, whole: undefined });
  handle.assumed?.unreserve(pod.uid);
  const context = contextFor(handle);
  const profile = profileFor(handle.policy(), pod, cluster);

  const reviews = withOffered(handle, pod, [], uncached, () => {
    const wait = reasonToWait(handle.unschedulable?.get(pod.uid), profile, context);
    return proposals.map((each) =>
      wait ? { veto: wait } : reviewProposal(pod, profile, each, context, handle.evictions),
    );
  });
  const allowed = proposals.filter((_, index) => !reviews[index]?.veto);
  const veto = reviews[0]?.veto;
  report(handle, pod.key, reviews);

  if (allowed.length === 0 && veto) {
    const vetoed = proposals.map((each) => ({
      proposal: { ...each, sent: [] },
      budgets: budgetVersions(each, cluster),
    }));
    handle.unschedulable?.enter(pod, context.now).noteVeto(vetoed, context.now);
    handle.decisions.add({ at: context.now, pod: pod.key, outcome: 'vetoed', text: `${veto.cause}: ${veto.detail}` });
    handle.log.info({ pod: pod.key, profile: profile.name, ...veto }, 'vetoed preemption');
  } else {
    handle.unschedulable?.get(pod.uid)?.noteAllowedPreemption(context.now);
    if (handle.evictions) chargeBudgets(allowed, handle.evictions, context);
    handle.log.debug({ pod: pod.key, proposed: proposals.length, allowed: allowed.length }, 'reviewed preemption');
  }
  return allowed;
}

/** Returns the proposals that may go ahead. */
export async function preempt(handle: Handle, call: PreemptCall): Promise<Proposal[]> {
  try {
    return await decide(handle, call);
  } catch (error) {
    // Unlike the other verbs, kube-scheduler does not try again after a failure.
    handle.unschedulable?.enter(call.pod, handle.now()).noteFailedPreemption(handle.now());
    throw error;
  }
}
