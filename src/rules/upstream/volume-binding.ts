import type { Cluster } from '../../cache/cluster.ts';
import type { NodeInfo } from '../../cache/node-info.ts';
import { describeMismatch } from '../../model/node-selector.ts';
import type { ClaimUse, Pod } from '../../model/pod.ts';
import type { PersistentVolumeClaim } from '../../model/storage.ts';
import { type Filter, type PodRefusal, type Rule, unresolvable, withoutArgs } from '../rule.ts';
import { reachesVolume, volumePlanner } from './volume-plan.ts';

const OUT_OF_REACH = "node(s) didn't match PersistentVolume's node affinity";
const VOLUME_GONE = 'node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)';
const OBSTACLES = {
  'no volume': "node(s) didn't find available persistent volumes to bind",
  'no space': 'node(s) did not have enough free storage',
};

export function missingClaim({ name, key, ephemeral }: ClaimUse): PodRefusal {
  const refusal = ephemeral
    ? `waiting for ephemeral volume controller to create the persistentvolumeclaim "${name}"`
    : `persistentvolumeclaim "${name}" not found`;
  return { refusal, detail: `there is no claim ${key}` };
}

/** The pod's claims that have no volume yet. */
export function unboundClaims(pod: Pod, { stores }: Cluster): PersistentVolumeClaim[] {
  return pod.claims.flatMap(({ key }) => stores.PersistentVolumeClaim.get(key) ?? []).filter(({ bound }) => !bound);
}

function unusable(claim: PersistentVolumeClaim, use: ClaimUse, pod: Pod): PodRefusal | undefined {
  const subject = `persistentvolumeclaim "${claim.name}"`;
  if (claim.lost) {
    return { refusal: `${subject} bound to non-existent persistentvolume "${claim.volumeName}"`, detail: 'it is Lost' };
  }
  if (claim.terminating) return { refusal: `${subject} is being deleted`, detail: 'it has a deletionTimestamp' };
  if (use.ephemeral && claim.ownerUid !== pod.uid) {
    const refusal = `PVC ${claim.key} was not created for pod ${pod.key} (pod is not owner)`;
    return { refusal, detail: 'another claim has the name that the ephemeral volume needs' };
  }
  return undefined;
}

const filter: Filter = (pod, { cluster }) => {
  if (pod.claims.length === 0) return undefined;
  const { PersistentVolumeClaim: claims, PersistentVolume: volumes, StorageClass: classes } = cluster.stores;
  const bound: PersistentVolumeClaim[] = [];
  for (const use of pod.claims) {
    const claim = claims.get(use.key);
    const refusal = claim ? unusable(claim, use, pod) : missingClaim(use);
    if (refusal) return refusal;
    if (claim?.bound) bound.push(claim);
  }
  const unbound = unboundClaims(pod, cluster);
  const stuck = unbound.find(
    (claim) => claim.volumeName !== '' || !(claim.bindsInTime ?? classes.get(claim.className)?.waitsForConsumer),
  );
  if (stuck) {
    const noClass = stuck.className !== '' && !classes.get(stuck.className);
    const detail = `claim ${stuck.name} is not bound${noClass ? `, and there is no class ${stuck.className}` : ''}`;
    return { refusal: 'pod has unbound immediate PersistentVolumeClaims', detail };
  }

  const plan = volumePlanner(unbound, cluster);
  const problemsOn = ({ object }: NodeInfo, { obstacle }: ReturnType<typeof plan>): Map<string, string> => {
    const problems = new Map<string, string>();
    const unreachable = bound.find(({ volumeName }) => {
      const volume = volumes.get(volumeName);
      return !volume || !reachesVolume(object.labels, volume);
    });
    const volume = unreachable && volumes.get(unreachable.volumeName);
    if (volume)
      problems.set(OUT_OF_REACH, `volume ${volume.name} ${describeMismatch(volume.nodeAffinity ?? [], object)}`);
    if (obstacle) problems.set(OBSTACLES[obstacle.kind], obstacle.detail);
    if (unreachable && !volume) problems.set(VOLUME_GONE, `there is no volume ${unreachable.volumeName}`);
    return problems;
  };
  return {
    check(node) {
      const problems = problemsOn(node, plan(node));
      return problems.size === 0 ? undefined : unresolvable(...problems.keys());
    },
    detail: (node, reason) => problemsOn(node, plan(node)).get(reason) ?? '',
  };
};

export const volumeBinding: Rule = {
  name: 'VolumeBinding',
  aliases: ['CheckVolumeBinding', 'NoVolumeNodeConflict', 'NodeVolumeNodeConflict'],
  description: "Refuses a node that cannot reach the pod's volumes, or on which its claims cannot be met.",
  filter: { ...withoutArgs(filter), atBind: false },
};
