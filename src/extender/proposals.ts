// kube-scheduler's preemption candidates, as the preempt verb and the requeuer review them.
import type { Cluster } from '../cluster/cache/cluster.ts';
import type { Pod } from '../cluster/model/pods/pod.ts';
import { budgetsOf } from '../scheduling/cycle/disruption-budgets.ts';
import { type Review, reviewCandidate, reviewVictims } from '../scheduling/cycle/preemption/candidate.ts';
import { isBoundBy } from '../scheduling/cycle/preemption/protection.ts';
import type { Profile } from '../scheduling/policy/policy.ts';
import type { Context } from '../scheduling/rules/rule.ts';
import type { Handle } from './handle.ts';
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
  { evictions, groups }: Pick<Handle, 'evictions' | 'groups'>,
): Review {
  const { nodeName, victimUids, violations } = proposal;
  const victims = victimsOf(proposal, context.cluster);
  if (victimUids.length === 0) return { veto: { cause: 'no victims', detail: 'the candidate has no victims' } };
  if (victims.length < victimUids.length && isBoundBy(profile.preemption, pod) && !profile.preemption.audit) {
    return {
      veto: { cause: 'unknown victim', detail: 'berth has not seen a victim yet, so it cannot tell whether it may go' },
    };
  }
  if (groups?.decidesOn(pod, profile)) {
    const plan = groups.planOf(pod);
    if (plan?.awaitsEviction(nodeName)) return reviewVictims(pod, profile, { victims, violations }, context, evictions);
    const detail = plan
      ? `its group needs no victim on ${nodeName}`
      : 'not all of its group would fit after preemption';
    return { veto: { cause: 'Gang', detail } };
  }
  const general = profile.vetoesAll?.(context);
  if (general) return { veto: general };
  return reviewCandidate(pod, profile, { nodeName, victims, violations }, context, evictions);
}
