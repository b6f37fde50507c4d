// Puts a pod on a node of a fork, and takes it off, with all that rules hold for it.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../cluster/cache/node-info.ts';
import { withRecord } from '../../cluster/model/pods/placement-record.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { NONE } from '../../util/collections.ts';
import type { Profile } from '../policy/policy.ts';
import { RULES } from '../rules/registry.ts';
import type { Context } from '../rules/rule.ts';
import { deletionCostOn } from './deletion-cost.ts';

/** kube-scheduler holds these whatever a policy says. */
const HOLDERS = RULES.upstream.filter(({ reserve }) => reserve);

/** Returns the pod as it is on the node. */
export function bindPod(pod: Pod, node: NodeInfo, profile: Profile, { cluster, now }: Context): Pod {
  const deletionCost = deletionCostOn(node, pod, profile, cluster);
  for (const { reserve } of HOLDERS) reserve?.(pod, node, cluster);
  const placed = {
    ...(deletionCost === undefined ? pod : withRecord(pod, { uid: pod.uid, profile: profile.name, deletionCost })),
    gates: NONE,
    unschedulable: undefined,
    nodeName: node.name,
    nominatedNodeName: '',
    scheduledAt: now,
    started: true,
    ready: undefined,
  };
  cluster.set(placed);
  return placed;
}

export function removePod(pod: Pod, cluster: Cluster): void {
  cluster.delete('Pod', pod.key);
  for (const { unreserve } of HOLDERS) unreserve?.(pod, cluster);
}
