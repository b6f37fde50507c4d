// What kube-scheduler and the claim controller do to a pod's device claims when the pod comes and goes.
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Allocation, ResourceClaim } from '../../../cluster/model/devices/resource-claims.ts';
import { nodeNamed } from '../../../cluster/model/nodes/node-selector.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { type Choice, allocate } from './allocator.ts';
import { claimsOf, extendedClaim } from './claims.ts';
import { shareOf } from './device-use.ts';
import { type Pool, devicesOn } from './inventory.ts';

function allocationOf(choices: readonly Choice[], node: NodeInfo, pools: readonly Pool[]): Allocation {
  const slices = pools
    .flatMap((pool) => pool.slices)
    .filter(({ devices }) => choices.some(({ device }) => devices.includes(device)));
  const reaches = [...slices, ...choices.map(({ device }) => device)];
  const terms = reaches.flatMap(({ nodeSelector = [] }) => nodeSelector);
  const reach =
    terms.length > 0
      ? [{ labels: terms.flatMap(({ labels }) => labels), fields: terms.flatMap(({ fields }) => fields) }]
      : undefined;
  return {
    devices: choices.map(({ device, alternative }) => ({
      id: device.id,
      pool: device.pool,
      share: shareOf(device, alternative),
      request: alternative.name,
      adminAccess: alternative.adminAccess,
    })),
    nodeSelector: reaches.some(({ nodeName }) => nodeName !== '') ? nodeNamed(node.name) : reach,
  };
}

export function allocateClaims(pod: Pod, node: NodeInfo, cluster: Cluster): void {
  const named = claimsOf(pod, cluster);
  const extended = extendedClaim(pod, cluster.features, cluster)?.(node);
  const claims: ResourceClaim[] = [...('refusal' in named ? [] : named), ...(extended ? [extended] : [])];
  if (claims.length === 0) return;
  const outcome = allocate(
    claims.filter(({ allocation }) => !allocation),
    node,
    cluster,
    cluster.features,
  );
  if (!('choices' in outcome)) return;
  const { pools } = devicesOn(node, cluster, cluster.features);
  for (const claim of claims) {
    const allocation =
      claim.allocation ??
      allocationOf(
        outcome.choices.filter((choice) => choice.claim === claim),
        node,
        pools,
      );
    cluster.set({ ...claim, allocation, reservedFor: [...claim.reservedFor, { name: pod.name, uid: pod.uid }] });
  }
}

/** A claim keeps its devices for as long as any pod uses it. */
export function releaseClaims({ uid, deviceClaims, requests }: Pod, cluster: Cluster): void {
  if (deviceClaims.length === 0 && requests.other.size === 0) return;
  for (const claim of Array.from(cluster.stores.ResourceClaim.group(uid))) {
    const reservedFor = claim.reservedFor.filter((user) => user.uid !== uid);
    cluster.set({ ...claim, reservedFor, allocation: reservedFor.length > 0 ? claim.allocation : undefined });
  }
}
