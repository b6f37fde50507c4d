// A run keeps pods off the nodes that it frees. That must never leave one without a node.
import { BERTH_MANAGER } from '../../../cluster/model/managed-fields.ts';
import { withCordon } from '../../../cluster/model/nodes/node.ts';
import { type Pod, isBehindPolicyGate } from '../../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../../cluster/model/pods/signature.ts';
import { fitTest } from '../../../scheduling/cycle/schedule-pod.ts';
import { profileOf } from '../../../scheduling/groups/profile-of.ts';
import { withoutPassingFilters } from '../../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { waitingPodsOf } from '../../diagnosis/stuck-pods.ts';
import { withoutReservations } from '../planner/planning.ts';

/** Has neither the run's reservations, nor the pods that are about to end, nor these nodes' cordons. */
function withNodesOpen(names: ReadonlySet<string>, context: Context): Context {
  const cluster = withoutReservations(context).cluster.fork();
  for (const { uid } of cluster.terminatingPods) cluster.placements.remove(uid);
  for (const name of names) {
    const node = cluster.nodes.get(name)?.object;
    if (node?.unschedulable && (node.cordonedBy ?? BERTH_MANAGER) === BERTH_MANAGER)
      cluster.set(withCordon(node, false));
  }
  return { ...context, cluster };
}

/** A pod that a scheduler has turned down, that no other node can take, and that one of these could. */
export function podThatNeeds(
  names: ReadonlySet<string>,
  schedulers: Schedulers,
  given: Context,
): { pod: Pod; node: string } | undefined {
  const waiting = waitingPodsOf(given.cluster).filter((pod) => pod.unschedulable ?? isBehindPolicyGate(pod));
  if (names.size === 0 || waiting.length === 0) return undefined;
  const context = withNodesOpen(names, given);
  for (const pod of new Map(waiting.map((each) => [signatureOf(each), each])).values()) {
    const fits = fitTest(pod, withoutPassingFilters(profileOf(pod, schedulers, context.cluster)), context);
    const nodes = context.cluster.nodes.all();
    const own = nodes.find((node) => names.has(node.name) && fits(node));
    if (own && !nodes.some((node) => !names.has(node.name) && fits(node))) return { pod, node: own.name };
  }
  return undefined;
}
