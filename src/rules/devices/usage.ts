// How full the devices of a class are on a node, for scores.
import type { Cluster } from '../../cache/cluster.ts';
import type { NodeInfo } from '../../cache/node-info.ts';
import type { DeviceClass, ResourceClaim } from '../../model/devices/devices.ts';
import type { Pod } from '../../model/pods/pod.ts';
import type { Features } from '../../model/release.ts';
import { countWhere, increment } from '../../util/collections.ts';
import type { Context } from '../rule.ts';
import { backingClass, claimsOf, extendedClaim } from './claims.ts';
import { Inventory } from './inventory.ts';
import { select } from './selectors.ts';

export interface DeviceUsage {
  readonly total: number;
  readonly used: number;
}

/** How many devices of each class the pod would be given on the node, going by each request's first choice. */
export function demandOf(
  pod: Pod,
  node: NodeInfo,
  features: Features,
  cluster: Cluster,
  withExtended = true,
): Map<string, number> {
  const named = claimsOf(pod, cluster);
  const extended = withExtended ? extendedClaim(pod, features, cluster)?.(node) : undefined;
  const claims: ResourceClaim[] = [...('refusal' in named ? [] : named), ...(extended ? [extended] : [])];
  const demand = new Map<string, number>();
  for (const { alternatives } of claims.flatMap(({ allocation, spec }) => (allocation ? [] : spec.requests))) {
    const [first] = alternatives;
    if (first && !first.adminAccess) increment(demand, first.className, first.count === 'all' ? Infinity : first.count);
  }
  return demand;
}

/** It counts the pods on the node whose claims the watch has not shown as allocated yet, so that it holds in a burst. */
export function usageCounter(
  features: Features,
  cluster: Cluster,
): (node: NodeInfo, deviceClass: DeviceClass) => DeviceUsage {
  const inventory = new Inventory(cluster, features);
  return (node, { name, selectors }) => {
    const devices = inventory
      .poolsOn(node)
      .flatMap((pool) => pool.devices)
      .filter((device) => select(selectors, name, device) === true);
    let used = countWhere(devices, (device) => inventory.holderOf(device) !== undefined);
    for (const { pod, assumed } of devices.length > 0 ? node.placements : []) {
      if (assumed || pod.deviceClaims.length > 0)
        used += demandOf(pod, node, features, cluster, assumed).get(name) ?? 0;
    }
    return { total: devices.length, used: Math.min(used, devices.length) };
  };
}

/** For an extended resource that a class backs: the usage of its devices, on a node that has none of the resource itself. */
export function backedUsage(
  resource: string,
  features: Features,
  { cluster }: Context,
): ((node: NodeInfo) => DeviceUsage | undefined) | undefined {
  const deviceClass =
    features.scoresDeviceResources && resource.includes('/') ? backingClass(resource, features, cluster) : undefined;
  if (!deviceClass) return undefined;
  const usageOf = usageCounter(features, cluster);
  return (node) => (node.allocatableOf(resource) > 0 ? undefined : usageOf(node, deviceClass));
}
