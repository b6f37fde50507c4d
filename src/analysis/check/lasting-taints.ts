// Which taints are a reason for a running pod to move. Controllers taint a node for a moment, as when an agent restarts.
import { NodeInfo } from '../../cluster/cache/node-info.ts';
import { isByHand } from '../../cluster/model/managed-fields.ts';
import type { Node } from '../../cluster/model/nodes/node.ts';
import { type Taint, isPassing, keepsOut } from '../../cluster/model/nodes/taints.ts';
import { isStatic } from '../../cluster/model/pods/pod.ts';
import type { Context } from '../../scheduling/rules/rule.ts';

/** What a controller has done to a node counts once it has stood this long. */
export const PATIENCE_MS = 3_600_000;

function neverCounts(taint: Taint, { ignoredTaints }: Context): boolean {
  return ignoredTaints?.includes(taint.key) === true || isPassing(taint);
}

/** A taint from kubectl is somebody's decision. A dump that does not say who wrote them goes by the keys alone. */
function areSettled({ taintsWritten }: Node, now: number): boolean {
  if (!taintsWritten || isByHand(taintsWritten)) return true;
  return now - (taintsWritten.at ?? now) >= PATIENCE_MS;
}

/** The node as a running pod is judged on it: with only the taints that last. */
export function withLastingTaints(node: NodeInfo, context: Context): NodeInfo {
  if (node.taints.length === 0) return node;
  const taints = areSettled(node.object, context.now) ? node.taints.filter((each) => !neverCounts(each, context)) : [];
  if (taints.length === node.taints.length) return node;
  const copy = new NodeInfo(node.name, node);
  copy.setObject({ ...node.object, taints });
  return copy;
}

/** The nodes with a pod that would break a taint, if that were not too fresh to count. */
export function nodesWithFreshTaints(context: Context): NodeInfo[] {
  return context.cluster.nodes.all().filter(({ object, taints, placements }) => {
    const fresh = areSettled(object, context.now) ? [] : taints.filter((taint) => !neverCounts(taint, context));
    return fresh.some((taint) => [...placements].some(({ pod }) => !isStatic(pod) && keepsOut(taint, pod.tolerations)));
  });
}
