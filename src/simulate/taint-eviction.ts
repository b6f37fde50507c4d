// Who leaves a node for a NoExecute taint, and what becomes of the pods of a node that has failed.
import type { Node } from '../model/node.ts';
import { type Pod, belongsToNode, isStatic } from '../model/pod.ts';
import { renamedPod } from '../model/replicas.ts';
import { type Taint, UNREACHABLE, formatTaint, tolerates } from '../model/taints.ts';
import type { FilterUse } from '../policy/policy.ts';
import { type Filter, unresolvable, withoutArgs } from '../rules/rule.ts';
import { NO_CONTROLLER } from './replacements.ts';
import type { Run } from './run.ts';

const WOULD_EVICT = unresolvable('node(s) would evict the pod after its tolerationSeconds');
const HAS_FAILED = unresolvable('node(s) had failed');

/** The first toleration that matches decides, as in the taint controller. */
function secondsTolerated(pod: Pod, taint: Taint): number {
  const toleration = pod.tolerations.find((each) => tolerates(each, taint));
  return toleration ? Math.max(0, toleration.seconds ?? Infinity) : 0;
}

function evictionFrom({ taints }: Node, pod: Pod): { taint: Taint; afterSeconds: number } | undefined {
  return taints
    .filter(({ effect }) => effect === 'NoExecute')
    .map((taint) => ({ taint, afterSeconds: secondsTolerated(pod, taint) }))
    .filter(({ afterSeconds }) => afterSeconds < Infinity)
    .toSorted((a, b) => a.afterSeconds - b.afterSeconds)[0];
}

/** The scheduler would put a pod on such a node, and it would be evicted again. The simulation skips to where it stays. */
export function lastingNodesOnly(tainted: ReadonlySet<string>, failed: ReadonlySet<string>): FilterUse[] {
  if (tainted.size + failed.size === 0) return [];
  const prepare: Filter = (pod) => ({
    check: ({ name, object }) =>
      failed.has(name) ? HAS_FAILED : tainted.has(name) && evictionFrom(object, pod) ? WOULD_EVICT : undefined,
    detail: () => '',
  });
  const rule = {
    name: 'TaintEviction',
    description: '',
    filter: { ...withoutArgs(prepare), atBind: false, local: true },
  };
  return [{ name: rule.name, rule, prepare, upstream: true, audit: false, maxWait: undefined }];
}

export function evictForTaints(nodeNames: Iterable<string>, run: Run): void {
  const { cluster } = run.context;
  for (const pod of cluster.podsOn(nodeNames)) {
    const node = cluster.nodes.get(pod.nodeName);
    const { taint, afterSeconds } = (node && !isStatic(pod) ? evictionFrom(node.object, pod) : undefined) ?? {};
    if (taint) run.evict(pod, `the taint ${formatTaint(taint)}`, { afterSeconds, comesBack: !belongsToNode(pod) });
  }
}

/** As the node controller marks a node whose kubelet has gone silent. It stays in the cluster, and still counts for spreads. */
export function asFailed(node: Node): Node {
  const taints = (['NoSchedule', 'NoExecute'] as const).map((effect) => ({ key: UNREACHABLE, value: '', effect }));
  return { ...node, taints: [...node.taints, ...taints], conditions: new Map(node.conditions).set('Ready', 'Unknown') };
}

/** No kubelet is left to end a pod, so it stays as Terminating, and keeps its name. */
export function losePods(nodeNames: ReadonlySet<string>, run: Run): void {
  const { cluster } = run.context;
  for (const pod of cluster.podsOn(nodeNames)) {
    const node = cluster.nodes.get(pod.nodeName);
    if (!node || belongsToNode(pod) || pod.terminating) continue;
    const { afterSeconds } = evictionFrom(node.object, pod) ?? {};
    const obstacle =
      afterSeconds === undefined
        ? 'it tolerates an unreachable node for good, so it is not replaced until the Node is deleted'
        : pod.controller?.kind === 'StatefulSet'
          ? 'a StatefulSet does not replace its pod until the Node is deleted, or tainted node.kubernetes.io/out-of-service'
          : undefined;
    run.evict(pod, 'the node has failed', { afterSeconds, comesBack: obstacle === undefined });
    cluster.set({ ...renamedPod(pod, `${pod.name} (terminating)`), terminating: true });
    if (obstacle !== undefined) run.lose(pod, obstacle, true);
    else if (!pod.controller) run.tally.remark(pod, NO_CONTROLLER, true);
  }
}
