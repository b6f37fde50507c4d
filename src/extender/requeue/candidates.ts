import type { NodeInfo } from '../../cache/node-info.ts';
import type { Pod } from '../../model/pods/pod.ts';
import type { Profile } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { fitTest } from '../../scheduler/schedule-pod.ts';
import { type State, isRuledOut } from './state.ts';

/** The nodes of the whole cluster that fit the pod, without those that kube-scheduler is known to refuse. */
export function nodesToSteerTo(pod: Pod, state: State, profile: Profile, context: Context): NodeInfo[] {
  const fits = fitTest(pod, profile, { ...context, phase: undefined });
  return context.cluster.nodes.all().filter((node) => fits(node) && !isRuledOut(state, node.name, context.now));
}
