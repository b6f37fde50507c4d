import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { NO_NODE, fitTest } from '../../scheduling/cycle/schedule-pod.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import type { Handle } from '../handle.ts';
import { pendingPodsOf } from '../pending-pods.ts';
import { type State, isRuledOut } from './state.ts';

/** The nodes of the whole cluster that fit the pod, without those that kube-scheduler is known to refuse. */
export function nodesToSteerTo(pod: Pod, state: State, profile: Profile, context: Context): NodeInfo[] {
  const fits = fitTest(pod, profile, { ...context, phase: undefined });
  if (fits === NO_NODE) return [];
  return context.cluster.nodes.all().filter((node) => fits(node) && !isRuledOut(state, node.name, context.now));
}

/** kube-scheduler reaches about so many pods before a patch that is sent now takes effect. */
const HEAD_OF_QUEUE = 24;

/** The pods that kube-scheduler has not tried yet, in the order of its queue, without the first few. */
export function podsToSteerAhead(handle: Pick<Handle, 'cluster' | 'schedulers' | 'unschedulable'>): Pod[] {
  const { cluster, unschedulable } = handle;
  const queued = pendingPodsOf(handle).filter((pod) => {
    const entry = unschedulable?.get(pod.uid);
    const isUntried = entry ? entry.state.refusedAt === undefined : !cluster.placements.of(pod.uid);
    return isUntried && !pod.unschedulable && pod.gates.length === 0;
  });
  // The sort is stable, and the watch brought the pods in the order in which kube-scheduler got them.
  queued.sort((a, b) => b.priority - a.priority);
  return queued.slice(HEAD_OF_QUEUE).filter(({ nominatedNodeName }) => nominatedNodeName === '');
}
