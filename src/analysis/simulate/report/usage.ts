import type { Cluster } from '../../../cluster/cache/cluster.ts';
import { ownerKey } from '../../../cluster/cache/placements.ts';
import { ZONE_LABEL } from '../../../cluster/model/meta.ts';
import { UNREACHABLE } from '../../../cluster/model/nodes/taints.ts';
import { belongsToNode } from '../../../cluster/model/pods/pod.ts';
import { amountsOf, isBasicResource } from '../../../cluster/model/resources/resources.ts';
import { compact, entryOf, increment, largest } from '../../../util/collections.ts';

export interface Usage {
  readonly nodes: number;
  readonly schedulableNodes: number;
  /** Nodes with a pod other than DaemonSet and static pods. */
  readonly nodesInUse: number;
  /** On the schedulable nodes. cpu is in millicores. */
  readonly resources: Readonly<Record<string, { readonly requested: number; readonly allocatable: number }>>;
  /** The most pods of one controller in one place: what a single failure can take. */
  readonly spread: { readonly mostOnOneNode: number; readonly mostInOneZone: number };
}

export function usageOf(cluster: Cluster): Usage {
  const nodes = cluster.nodes.all();
  const schedulable = nodes.filter(
    ({ object }) => !object.unschedulable && !object.taints.some(({ key }) => key === UNREACHABLE),
  );
  const resources = new Map<string, { requested: number; allocatable: number }>();
  for (const node of schedulable) {
    for (const [name, amount] of amountsOf(node.allocatable)) {
      const sums = entryOf(resources, name, () => ({ requested: 0, allocatable: 0 }));
      sums.requested += node.requestedOf(name);
      sums.allocatable += amount;
    }
  }

  let [nodesInUse, mostOnOneNode] = [0, 0];
  const byZone = new Map<string, number>();
  for (const node of nodes) {
    const pods = Array.from(node.placements, ({ pod }) => pod).filter((pod) => !belongsToNode(pod) && !pod.terminating);
    const zone = node.object.labels.get(ZONE_LABEL);
    const byOwner = new Map<string, number>();
    for (const owner of compact(pods.map(ownerKey))) increment(byOwner, owner);
    if (zone !== undefined) for (const [owner, count] of byOwner) increment(byZone, `${zone} ${owner}`, count);
    mostOnOneNode = largest([...byOwner.values()], mostOnOneNode);
    if (pods.length > 0) nodesInUse++;
  }
  return {
    nodes: nodes.length,
    schedulableNodes: schedulable.length,
    nodesInUse,
    resources: Object.fromEntries(
      [...resources].filter(([name, { requested }]) => requested > 0 || isBasicResource(name)),
    ),
    spread: { mostOnOneNode, mostInOneZone: largest([...byZone.values()]) },
  };
}
