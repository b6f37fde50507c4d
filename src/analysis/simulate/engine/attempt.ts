// One attempt to find a pod a node, without preemption: what kube-scheduler, berth's gate and the kubelet would do.
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { type Pod, isBehindPolicyGate } from '../../../cluster/model/pods/pod.ts';
import { FilterRunner } from '../../../scheduling/cycle/filter-runner.ts';
import type { Diagnosis } from '../../../scheduling/cycle/filter.ts';
import { placeBehindGate } from '../../../scheduling/cycle/policy-gate.ts';
import { type ScheduleOptions, schedulePod } from '../../../scheduling/cycle/schedule-pod.ts';
import { summarize } from '../../../scheduling/cycle/summary.ts';
import type { Profile } from '../../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { policyGateNote, whyNotTried } from '../../diagnosis/notes.ts';
import type { WaitCause } from './events.ts';

/** What a kubelet checks of a pod that comes with its nodeName set. */
const KUBELET_RULES = new Set(['NodeAffinity', 'NodePorts', 'NodeResourcesFit']);

export interface Failure {
  /** Worked out on demand, as a pod that preempts needs none. */
  readonly cause: () => WaitCause;
  /** What the filters said, if the pod reached a scheduler. */
  readonly diagnosis?: Diagnosis;
}

/** It changes nothing. */
export function attempt(
  pod: Pod,
  profile: Profile,
  { stock, names }: Schedulers,
  context: Context,
  options: ScheduleOptions,
): NodeInfo | Failure {
  const gate = isBehindPolicyGate(pod) ? policyGateNote(pod, names) : undefined;
  const note = gate?.blocks ? gate : whyNotTried(pod, context.cluster);
  if (note) return { cause: () => ({ code: 'notTried', note }) };
  const named = context.cluster.nodes.get(pod.nodeName);
  if (named) {
    const uses = stock.fallback.filters.filter(({ name }) => KUBELET_RULES.has(name));
    const refused = new FilterRunner(pod, uses, context).check(named);
    return refused ? { cause: () => ({ code: 'kubelet', reasons: refused.status.reasons }) } : named;
  }
  const { best, diagnosis } = schedulePod(pod, profile, context, options);
  if (best) return best;
  return isBehindPolicyGate(pod) && !placeBehindGate(pod, profile, context)
    ? { cause: () => ({ code: 'gated', summary: summarize(diagnosis) }) }
    : { cause: () => ({ code: 'unschedulable', summary: summarize(diagnosis) }), diagnosis };
}
