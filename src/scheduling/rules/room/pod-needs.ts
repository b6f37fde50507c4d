// What a pod needs of a node, apart from the other pods there.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import type { Alternative } from '../../../cluster/model/devices/resource-claims.ts';
import type { Node } from '../../../cluster/model/nodes/node.ts';
import { keepsOut } from '../../../cluster/model/nodes/taints.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { formatAmount } from '../../../cluster/model/resources/quantity.ts';
import { isExtendedResource } from '../../../cluster/model/resources/resources.ts';
import { NONE } from '../../../util/collections.ts';
import { claimsOf } from '../devices/claims.ts';
import { firstChoicesOf } from '../devices/usage.ts';
import { acceptsNode } from '../upstream/node-affinity.ts';

export interface PodNeeds {
  /** One pod of this sort. */
  readonly pod: Pod;
  /** Besides cpu and memory. */
  readonly others: readonly (readonly [name: string, amount: number])[];
  readonly deviceRequests: readonly Alternative[];
  /** Whether it needs an extended resource or a device. */
  readonly isAccelerated: boolean;
}

/** A claim that several pods name is no need of each. */
function ownDeviceRequests(pod: Pod, cluster: Cluster): readonly Alternative[] {
  const claims = pod.deviceClaims.length === 0 ? NONE : claimsOf(pod, cluster);
  return 'refusal' in claims ? NONE : firstChoicesOf(claims.filter(({ reservedFor }) => reservedFor.length <= 1));
}

export function needsOfPod(pod: Pod, cluster: Cluster, deviceRequests = ownDeviceRequests(pod, cluster)): PodNeeds {
  const others = [...pod.requests.other].filter(([, amount]) => amount > 0);
  return {
    pod,
    others,
    deviceRequests,
    isAccelerated: deviceRequests.length > 0 || others.some(([name]) => isExtendedResource(name)),
  };
}

export function deviceRequestKey({ className, selectors, count, capacity, tolerations }: Alternative): string {
  return JSON.stringify([className, selectors, count, [...capacity], tolerations]);
}

export function mayGoTo(pod: Pod, node: Node): boolean {
  return (
    !node.unschedulable && !node.taints.some((taint) => keepsOut(taint, pod.tolerations)) && acceptsNode(pod, node)
  );
}

export function describeNeeds({ pod: { requests }, others, deviceRequests }: PodNeeds): string {
  const amounts = [['cpu', requests.cpu] as const, ['memory', requests.memory] as const, ...others].filter(
    ([, amount]) => amount > 0,
  );
  const devices = deviceRequests.map(
    ({ count, className, capacity }) => `${count} ${capacity.size > 0 ? 'shared ' : ''}${className}`,
  );
  return (
    [...amounts.map(([name, amount]) => `${formatAmount(name, amount)} ${name}`), ...devices].join(', ') ||
    'no requests'
  );
}
