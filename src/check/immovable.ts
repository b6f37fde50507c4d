// The pods that berth never moves, whatever the cluster is like.
import type { Cluster } from '../cache/cluster.ts';
import { type Pod, isStatic } from '../model/pod.ts';
import { matches } from '../model/selector.ts';
import { WORKLOAD_KINDS } from '../model/workload-kinds.ts';
import type { Policy, Profile } from '../policy/policy.ts';

/** Those of cluster-autoscaler, Karpenter and descheduler, each with the value that forbids nothing. */
const DO_NOT_EVICT = new Map([
  ['cluster-autoscaler.kubernetes.io/safe-to-evict', 'true'],
  ['karpenter.sh/do-not-disrupt', 'false'],
  ['karpenter.sh/do-not-evict', 'false'],
  ['descheduler.alpha.kubernetes.io/prefer-no-eviction', undefined],
]);

function whyNotReplaced(pod: Pod): string | undefined {
  const { kind = '' } = pod.controller ?? {};
  if (isStatic(pod)) return 'it is a static pod';
  if (kind === '') return 'it has no controller, so nothing would make it again';
  if (kind === 'DaemonSet' || kind === 'Job') return `it belongs to a ${kind}`;
  const keepsReplicas = WORKLOAD_KINDS.some((each) => each.kind === kind && each.like !== 'CronJob');
  return keepsReplicas ? undefined : `berth cannot tell whether its ${kind} would make it again`;
}

function localDataOf({ hasEmptyDir, hasHostPath, claims }: Pod): string | undefined {
  if (hasEmptyDir) return 'an emptyDir';
  if (hasHostPath) return 'a hostPath';
  return claims.some(({ ephemeral }) => ephemeral) ? 'an ephemeral' : undefined;
}

export function whyImmovable(pod: Pod, { profiles, fallback }: Policy): string | undefined {
  const notReplaced = whyNotReplaced(pod);
  if (notReplaced !== undefined) return notReplaced;
  const data = localDataOf(pod);
  if (data !== undefined) return `it has local data in ${data} volume`;
  for (const [key, harmless] of DO_NOT_EVICT)
    if (pod.annotations.has(key) && pod.annotations.get(key) !== harmless) return `it has the annotation ${key}`;
  const protects = ({ preemption: { protect } }: Profile): boolean =>
    protect !== undefined && matches(protect, pod.labels);
  return protects(fallback) || profiles.some(protects) ? "the policy's preemption.protect selects it" : undefined;
}

/** What the filters do not see: a volume that would be empty, or could not be attached, on another node. */
export function whyVolumesStay({ uid, claims }: Pod, { stores, placements }: Cluster): string | undefined {
  for (const { key, name } of claims) {
    const claim = stores.PersistentVolumeClaim.get(key);
    if (!claim) continue;
    if (stores.PersistentVolume.get(claim.volumeName)?.isHostPath)
      return `it has local data in a hostPath, through the claim ${name}`;
    const other = placements.usingClaim(key).find(({ pod }) => pod.uid !== uid);
    if (other && !claim.accessModes.some((mode) => mode.endsWith('Many')))
      return `it shares the ReadWriteOnce claim ${name} with ${other.pod.key}`;
  }
  return undefined;
}
