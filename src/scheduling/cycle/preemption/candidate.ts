import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Profile } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import type { EvictionLedger } from '../disruption-budgets.ts';
import { filterNodes } from '../filter.ts';
import { type Veto, isBoundBy, vetoOf } from './protection.ts';

/** A node on which preemption could make room. */
export interface Candidate {
  readonly nodeName: string;
  /** Most important first. */
  readonly victims: readonly Pod[];
  /** How many victims break a disruption budget, as kube-scheduler counts. */
  readonly violations: number;
}

export interface Review {
  readonly veto?: Veto;
  /** What a setting in audit would have vetoed. */
  readonly audited?: Veto;
}

/** berth's review of a candidate: would the pod fit with the victims gone, and may they go? */
export function reviewCandidate(
  pod: Pod,
  profile: Profile,
  { nodeName, victims, violations }: Candidate,
  context: Context,
  evictions?: EvictionLedger,
): Review {
  const cluster = context.cluster.without(victims);
  const node = cluster.nodes.get(nodeName);
  if (!node) return { veto: { cause: 'unknown node', detail: `there is no node ${nodeName}` } };
  const refused = filterNodes(pod, profile, [node], { ...context, cluster }).refused.get(node);
  if (refused) return { veto: { cause: refused.use.name, detail: refused.status.reasons.join(', ') } };

  return reviewVictims(pod, profile, { victims, violations }, context, evictions);
}

/** Whether the policy's `preemption` settings let them go. */
export function reviewVictims(
  pod: Pod,
  { preemption: settings }: Profile,
  { victims, violations }: Omit<Candidate, 'nodeName'>,
  context: Context,
  evictions?: EvictionLedger,
): Review {
  if (!isBoundBy(settings, pod)) return {};
  const reported = settings.respectDisruptionBudgets && violations > 0;
  const veto =
    vetoOf(victims, settings, context, evictions) ??
    (reported
      ? { cause: 'respectDisruptionBudgets', detail: 'the victims would break a disruption budget' }
      : undefined);
  return settings.audit ? { audited: veto } : { veto };
}
