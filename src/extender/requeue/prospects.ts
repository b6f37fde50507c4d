// What a pod that berth turned away could do now: take a node, or evict for one.
import type { Cluster } from '../../cache/cluster.ts';
import type { NodeInfo } from '../../cache/node-info.ts';
import type { Pod } from '../../model/pod.ts';
import type { Profile } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { runnerFor } from '../../scheduler/filter.ts';
import { type Review, reviewCandidate } from '../../scheduler/preemption/candidate.ts';
import type { EvictionLedger } from '../../scheduler/preemption/eviction-ledger.ts';
import { budgetsOf, isBoundBy } from '../../scheduler/preemption/protection.ts';
import type { Proposal } from '../protocol/wire.ts';
import type { Waiter } from './unschedulable-pods.ts';

function opennessFor(waiter: Waiter, profile: Profile, context: Context): (node: NodeInfo) => boolean {
  const runner = runnerFor(waiter.pod, profile, context);
  return (node) => !runner.check(node) && !waiter.isWrittenOff(node.name);
}

/** A node that fits and that kube-scheduler may yet offer. */
export function findOpening(waiter: Waiter, profile: Profile, context: Context): NodeInfo | undefined {
  if (waiter.refusedAt === undefined) return undefined;
  return context.cluster.nodes.all().find(opennessFor(waiter, profile, context));
}

export function allOpenings(waiter: Waiter, profile: Profile, context: Context): NodeInfo[] {
  return context.cluster.nodes.all().filter(opennessFor(waiter, profile, context));
}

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
  evictions: EvictionLedger | undefined,
): Review {
  const { nodeName, victimUids, violations } = proposal;
  const victims = victimsOf(proposal, context.cluster);
  if (victimUids.length === 0) return { veto: { cause: 'no victims', detail: 'the candidate has no victims' } };
  if (victims.length < victimUids.length && isBoundBy(profile.preemption, pod) && !profile.preemption.audit) {
    return {
      veto: { cause: 'unknown victim', detail: 'berth has not seen a victim yet, so it cannot tell whether it may go' },
    };
  }
  const candidate = { nodeName, victims, violations };
  return reviewCandidate(
    pod,
    profile,
    candidate,
    context,
    (budget) => evictions?.outstanding(budget, context.now) ?? 0,
  );
}
