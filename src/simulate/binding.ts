// What happens to a pod's volumes and devices when it is bound, and when it goes.
import type { Cluster } from '../cache/cluster.ts';
import type { NodeInfo } from '../cache/node-info.ts';
import { withRecord } from '../model/placement-record.ts';
import type { Pod } from '../model/pod.ts';
import type { Profile } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { unboundClaims, volumePlanner } from '../rules/upstream/volume-plan.ts';
import { deletionCostOn } from '../scheduler/deletion-cost.ts';
import { NONE } from '../util/collections.ts';
import { allocateClaims, releaseClaims } from './device-claims.ts';

/** Returns the pod as it is on the node. */
export function bindPod(pod: Pod, node: NodeInfo, profile: Profile, { cluster, now }: Context): Pod {
  const deletionCost = deletionCostOn(node, pod, profile, cluster);
  const claims = unboundClaims(pod, cluster);
  const { matched } = volumePlanner(claims, cluster)(node);
  for (const claim of claims) {
    const volume = matched.get(claim);
    // A new volume for many nodes ties no later pod to this one.
    if (!volume && claim.accessModes.some((mode) => mode.endsWith('Many'))) continue;
    cluster.set(volume ? { ...claim, volumeName: volume.name, bound: true } : { ...claim, selectedNode: node.name });
    if (volume) cluster.set({ ...volume, available: false, claim: { key: claim.key, uid: claim.uid } });
  }
  allocateClaims(pod, node, cluster);
  const placed = {
    ...(deletionCost === undefined ? pod : withRecord(pod, { profile: profile.name, deletionCost })),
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

/** An ephemeral claim goes with its pod, and a replacement gets a new one. */
export function removePod(pod: Pod, cluster: Cluster): void {
  const { PersistentVolumeClaim: claims, StorageClass: classes } = cluster.stores;
  cluster.delete('Pod', pod.key);
  releaseClaims(pod, cluster);
  for (const { key, ephemeral } of pod.claims) {
    const claim = ephemeral ? claims.get(key) : undefined;
    if (!claim) continue;
    const bindsInTime = classes.get(claim.className) !== undefined;
    cluster.set({ ...claim, volumeName: '', bound: false, selectedNode: undefined, bindsInTime });
  }
}
