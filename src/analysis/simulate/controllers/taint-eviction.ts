// Who leaves a node for a NoExecute taint.
import type { Node } from '../../../cluster/model/nodes/node.ts';
import { type Taint, tolerates } from '../../../cluster/model/nodes/taints.ts';
import { type Pod, isStatic } from '../../../cluster/model/pods/pod.ts';
import { localFilter } from '../../../scheduling/cycle/local-filter.ts';
import type { ConfiguredFilter } from '../../../scheduling/policy/policy.ts';
import { unresolvable } from '../../../scheduling/rules/rule.ts';
import { Simulation } from '../engine/simulation.ts';

const WOULD_EVICT = unresolvable('node(s) would evict the pod after its tolerationSeconds');
const HAS_FAILED = unresolvable('node(s) had failed');

/** The first toleration that matches decides, as in the taint controller. */
function secondsTolerated(pod: Pick<Pod, 'tolerations'>, taint: Taint): number {
  const toleration = pod.tolerations.find((each) => tolerates(each, taint));
  return toleration ? Math.max(0, toleration.seconds ?? Infinity) : 0;
}

export function evictionFrom(
  { taints }: Node,
  pod: Pick<Pod, 'tolerations'>,
): { taint: Taint; afterSeconds: number } | undefined {
  return taints
    .filter(({ effect }) => effect === 'NoExecute')
    .map((taint) => ({ taint, afterSeconds: secondsTolerated(pod, taint) }))
    .filter(({ afterSeconds }) => afterSeconds < Infinity)
    .toSorted((a, b) => a.afterSeconds - b.afterSeconds)[0];
}

/** The scheduler would put a pod on such a node, and it would be evicted again. The simulation skips to where it stays. */
export function lastingNodesOnly(tainted: ReadonlySet<string>, failed: ReadonlySet<string>): ConfiguredFilter[] {
  if (tainted.size + failed.size === 0) return [];
  return [
    localFilter(
      'TaintEviction',
      ({ tolerations }) => ({ tolerations }),
      (pod, { name, object }) =>
        failed.has(name) ? HAS_FAILED : tainted.has(name) && evictionFrom(object, pod) ? WOULD_EVICT : undefined,
    ),
  ];
}

export function evictForTaints(nodeNames: Iterable<string>, simulation: Simulation): void {
  const { cluster, clock } = simulation;
  for (const pod of cluster.podsOn(nodeNames)) {
    const node = cluster.nodes.get(pod.nodeName);
    const { taint, afterSeconds = 0 } = (node && !isStatic(pod) ? evictionFrom(node.object, pod) : undefined) ?? {};
    if (taint) clock.after(1000 * afterSeconds, () => simulation.evict(pod, { code: 'taint', taint }));
  }
}
