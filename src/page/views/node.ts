import type { OpenedCluster } from '../../analysis/opening/open.ts';
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { NodeInfo, Placement } from '../../cluster/cache/node-info.ts';
import { shareOfNode } from '../../cluster/cache/share-of-node.ts';
import { ZONE_LABEL } from '../../cluster/model/meta.ts';
import { type Node, pressuresOf } from '../../cluster/model/nodes/node.ts';
import { isInForce } from '../../cluster/model/nodes/reservation.ts';
import { formatTaint } from '../../cluster/model/nodes/taints.ts';
import { isHealthy } from '../../cluster/model/pods/pod.ts';
import { formatRounded } from '../../cluster/model/resources/quantity.ts';
import { amountsOf } from '../../cluster/model/resources/resources.ts';
import { timeOf } from '../../cluster/snapshot/snapshot.ts';
import { poolNameOf } from '../../scheduling/policy/node-pools.ts';
import { devicesOn, holdersOf } from '../../scheduling/rules/devices/inventory.ts';
import { sortedByRank } from '../../util/collections.ts';
import { NotFound } from '../../util/errors.ts';
import type { Steps } from '../../util/steps.ts';
import type { NodeDetails } from '../view.ts';
import { fullnessOf } from './fullness.ts';
import { ownerText } from './pod-lists.ts';

export function requireNode(name: string, { nodes }: Cluster): NodeInfo {
  const node = nodes.get(name);
  if (!node) throw new NotFound(`there is no node ${name}`);
  return node;
}

function conditionsOf(node: Node, now: number): string[] {
  const { unschedulable, conditions, reservation, maxPods } = node;
  const ready = conditions.get('Ready') ?? 'True';
  return [
    ...(unschedulable ? ['cordoned'] : []),
    ...(maxPods === 0 ? ['no capacity'] : []),
    ...(ready === 'True' ? [] : [`Ready is ${ready}`]),
    ...pressuresOf(node).map((type) => `${type} is True`),
    ...(reservation && isInForce(reservation, now) ? ['reserved by a rebalance'] : []),
  ];
}

function stateOf({ pod, assumed }: Placement): string {
  if (assumed) return 'assumed';
  if (pod.terminating) return 'terminating';
  return isHealthy(pod) ? '' : 'not ready';
}

export function* nodeView({ snapshot, policy }: OpenedCluster, name: string): Steps<NodeDetails> {
  const { cluster } = snapshot;
  const { workloads } = cluster;
  const node = requireNode(name, cluster);
  const { object } = node;
  const devices = devicesOn(node, cluster, cluster.features)
    .pools.flatMap((pool) => pool.devices)
    .map((device) => ({ id: device.id, claim: holdersOf(device, cluster)[0]?.key }));
  yield;
  const largestFirst = sortedByRank([...node.placements], ({ pod }) => [-shareOfNode(pod.requests, node)]);
  return {
    name,
    zone: object.labels.get(ZONE_LABEL) ?? '',
    pool: poolNameOf(object, policy.nodePools),
    troubles: conditionsOf(object, timeOf(snapshot)),
    resources: fullnessOf(node).map((each) => ({
      ...each,
      requested: formatRounded(each.name, each.requested),
      allocatable: formatRounded(each.name, each.allocatable),
    })),
    pods: largestFirst.map((placement) => {
      const { pod } = placement;
      const requests = amountsOf(pod.requests).map(
        ([resource, amount]) => `${resource} ${formatRounded(resource, amount)}`,
      );
      return {
        pod: pod.key,
        owner: ownerText(pod, workloads),
        requests: requests.join(', '),
        state: stateOf(placement),
      };
    }),
    taints: object.taints.map(formatTaint),
    labels: Array.from(object.labels, ([key, value]) => `${key}=${value}`).toSorted(),
    devices,
  };
}
