// kube-scheduler's preemption candidates, as the preempt verb and the requeuer review them.
import type { Cluster } from '../cluster/cache/cluster.ts';
import type { Pod } from '../cluster/model/pods/pod.ts';
import { type EvictionLedger, budgetsOf } from '../scheduling/cycle/disruption-budgets.ts';
import { type Review, reviewCandidate } from '../scheduling/cycle/preemption/candidate.ts';
import { isBoundBy } from '../scheduling/cycle/preemption/protection.ts';
import type { Profile } from '../scheduling/policy/policy.ts';
import type { Context } from '../scheduling/rules/rule.ts';
import type { Proposal } from './protocol/wire.ts';

/** The victims that berth knows, or was sent. */
export function victimsOf({ victimUids, sent }: Proposal, cluster: Cluster): Pod[] {
  return victimUids.flatMap((uid, index) => sent[index] ?? cluster.placements.of(uid)?.pod ?? []);
}

export function budgetVersions(proposal: Proposal, cluster: Cluster): string {
  const budgets = victimsOf(proposal, cluster).flatMap((victim) => budgetsOf(victim, cluster));
  return budgets.map(({ resourceVersion }) => resourceVersion).join();
}

export function reviewProposal(
  pod: Pod,
  profile: Profile,
  proposal: Proposal,
  context: Context,
  evictions?: EvictionLedger,
): Review {
  const { nodeName, victimUids, violations } = proposal;
  const victims = victimsOf(proposal, context.cluster);
  if (victimUids.length === 0) return { veto: { cause: 'no victims', detail: 'the candidate has no victims' } };
  if (victims.length < victimUids.length && isBoundBy(profile.preemption, pod) && !profile.preemption.audit) {
    return {
      veto: { cause: 'unknown victim', detail: 'berth has not seen a victim yet, so it cannot tell whether it may go' },
    };
  }
  return reviewCandidate(pod, profile, { nodeName, victims, violations }, context, evictions);
}
