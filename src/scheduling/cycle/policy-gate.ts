import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { type Profile, runsInScheduler } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { FilterRunner, enforcedFilters } from './filter-runner.ts';
import { NO_NODE, fitTest } from './schedule-pod.ts';

/** Where a gated pod would count once it is let through. Without a node, no filter of the policy holds it back. */
export interface GatePlace {
  readonly node?: NodeInfo;
  /** It could run there now. */
  readonly fits?: boolean;
}

/**
 * A place that the policy's own filters allow, if there is one. Free resources are preferred but not required, so that
 * preemption and autoscalers still see the pod.
 */
export function placeBehindGate(pod: Pod, profile: Profile, context: Context): GatePlace | undefined {
  const uses = enforcedFilters(profile.filters, pod, context.now);
  const ownUses = uses.filter((use) => !runsInScheduler(use));
  if (ownUses.length === 0) return {};
  const nodes = context.cluster.nodes.all();
  const isAllowed = fitTest(pod, { ...profile, filters: ownUses }, context);
  const allowed = isAllowed === NO_NODE ? [] : nodes.filter(isAllowed);
  if (allowed.length === 0) return undefined;
  const fitting = allowed.find(fitTest(pod, profile, context));
  if (fitting) return { node: fitting, fits: true };
  const upstream = new FilterRunner(pod, uses.filter(runsInScheduler), context);
  const couldFit = (node: NodeInfo): boolean => upstream.check(node)?.status.resolvable ?? true;
  const node =
    allowed.find(couldFit) ??
    // If the pod could run on no node at all, it waits for a new one and not for the policy.
    (nodes.some(couldFit) ? undefined : allowed[0]);
  return node && { node };
}
