import type { NodeInfo } from '../../cache/node-info.ts';
import type { Pod } from '../../model/pod.ts';
import type { Profile } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { FilterRunner, enforcedFilters } from '../../scheduler/filter-runner.ts';
import { type State, isRuledOut } from './state.ts';

/** The nodes of the whole cluster that fit the pod, without those that kube-scheduler is known to refuse. */
export function nodesToSteerTo(pod: Pod, state: State, profile: Profile, context: Context): NodeInfo[] {
  // Only the verdict matters here, and the policy's own filters are the ones that refuse most nodes.
  const ownFirst = enforcedFilters(profile.filters, pod, context.now).toSorted(
    (a, b) => Number(a.upstream) - Number(b.upstream),
  );
  const runner = new FilterRunner(pod, ownFirst, { ...context, offered: false });
  return context.cluster.nodes
    .all()
    .filter((node) => runner.passes(node) && !isRuledOut(state, node.name, context.now));
}
