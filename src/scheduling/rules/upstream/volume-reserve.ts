// What becomes of a pod's claims when it is bound, and when it goes.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { unboundClaims, volumePlanner } from './volume-plan.ts';

export function bindClaims(pod: Pod, node: NodeInfo, cluster: Cluster): void {
  const claims = unboundClaims(pod, cluster);
  if (claims.length === 0) return;
  const { matched } = volumePlanner(claims, cluster)(node);
  for (const claim of claims) {
    const volume = matched.get(claim);
    // A new volume for many nodes ties no later pod to this one.
    if (!volume && claim.accessModes.some((mode) => mode.endsWith('Many'))) continue;
    cluster.set(volume ? { ...claim, volumeName: volume.name, bound: true } : { ...claim, selectedNode: node.name });
    if (volume) cluster.set({ ...volume, available: false, claim: { key: claim.key, uid: claim.uid } });
  }
}

/** An ephemeral claim goes with its pod, and a replacement gets a new one. */
export function dropEphemeralClaims(pod: Pod, cluster: Cluster): void {
  const { PersistentVolumeClaim: claims, StorageClass: classes } = cluster.stores;
  for (const { key, ephemeral } of pod.claims) {
    const claim = ephemeral ? claims.get(key) : undefined;
    if (!claim) continue;
    const bindsInTime = classes.get(claim.className) !== undefined;
    cluster.set({ ...claim, volumeName: '', bound: false, selectedNode: undefined, bindsInTime });
  }
}
