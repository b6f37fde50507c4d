// What evicting a pod costs. A drain accepts these costs and reports the losses; a rebalance accepts only those
// that the pod's owner or the operator has waived.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { type ClaimUse, type Pod, isStatic } from '../../cluster/model/pods/pod.ts';
import { matches } from '../../cluster/model/selector.ts';
import { copiesTemplate } from '../../cluster/workloads/workload-kinds.ts';
import type { Policy, Profile } from '../../scheduling/policy/policy.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { compact } from '../../util/collections.ts';
import { DURATION_PATTERN, parseDuration } from '../../util/duration.ts';
import { hasRevision } from '../manifests/diff.ts';

export type EvictionCost =
  | { readonly code: 'staticPod' | 'noController' }
  /** Its controller ties it to a node, or counts the eviction as a failure. */
  | { readonly code: 'notAReplica'; readonly kind: string }
  | { readonly code: 'unknownController' | 'notMovable'; readonly kind: string }
  | { readonly code: 'localData'; readonly volume: 'emptyDir' | 'hostPath' | 'ephemeral' }
  | { readonly code: 'doNotEvict'; readonly annotation: string }
  /** These two are what no filter sees: a volume that would be empty, or could not be attached, on another node. */
  | { readonly code: 'hostPathClaim'; readonly claim: string }
  | { readonly code: 'sharedClaim'; readonly claim: string; readonly other: string };

export const NO_CONTROLLER = 'it has no controller, so nothing makes it again';

export const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
export const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
/** Those of cluster-autoscaler, Karpenter and descheduler, each with the value that forbids nothing. */
const DO_NOT_EVICT = new Map([
  [SAFE_TO_EVICT, 'true'],
  ['karpenter.sh/do-not-evict', 'false'],
  ['descheduler.alpha.kubernetes.io/prefer-no-eviction', undefined],
]);

function costOfOwner(pod: Pod, { workloads }: Cluster): EvictionCost | undefined {
  if (isStatic(pod)) return { code: 'staticPod' };
  if (!pod.controller) return { code: 'noController' };
  const { kind, like } = pod.controller;
  if (!like || like.isScheduled) return { code: 'unknownController', kind };
  const operator = [workloads.kindOf(workloads.ownerOf(pod)), workloads.kinds.find(pod.controller)].find(
    (type) => type?.movable === false,
  );
  if (operator) return { code: 'notMovable', kind: operator.kind };
  return like.hasScale ? undefined : { code: 'notAReplica', kind };
}

function costOfClaim(
  { key, name, ephemeral }: ClaimUse,
  uid: string,
  { stores, placements }: Cluster,
): EvictionCost | undefined {
  if (ephemeral) return { code: 'localData', volume: 'ephemeral' };
  const claim = stores.PersistentVolumeClaim.get(key);
  if (!claim) return undefined;
  if (stores.PersistentVolume.get(claim.volumeName)?.isHostPath) return { code: 'hostPathClaim', claim: name };
  if (claim.accessModes.some((mode) => mode.endsWith('Many'))) return undefined;
  const other = placements.usingClaim(key).find(({ pod }) => pod.uid !== uid);
  return other && { code: 'sharedClaim', claim: name, other: other.pod.key };
}

/** Karpenter also takes a duration, which runs from the pod's start. */
export function forbidsDisruption({ annotations, startedAt }: Pod, now: number): boolean {
  const value = annotations.get(DO_NOT_DISRUPT) ?? 'false';
  return DURATION_PATTERN.test(value) ? now - (startedAt ?? now) < parseDuration(value) : value !== 'false';
}

/** A volume that the pod has and its template lacks is a webhook's, for a sidecar. It holds no data of the user's. */
function ownVolumes(names: readonly string[], pod: Pod, { workloads }: Cluster): readonly string[] {
  const podSet = names.length > 0 ? workloads.podSetOf(pod) : undefined;
  if (!podSet?.template || !copiesTemplate(podSet.type) || !hasRevision(pod, podSet)) return names;
  const given = podSet.template
    .at('spec')
    .at('volumes')
    .list((volume) => volume.at('name').value);
  return names.filter((name) => given.includes(name));
}

/** Empty for a replica that comes back elsewhere as it was. */
export function evictionCosts(pod: Pod, cluster: Cluster, now: number): readonly EvictionCost[] {
  const { annotations } = pod;
  const [other] =
    [...DO_NOT_EVICT].find(([key, harmless]) => annotations.has(key) && annotations.get(key) !== harmless) ?? [];
  const annotation = other ?? (forbidsDisruption(pod, now) ? DO_NOT_DISRUPT : undefined);
  return compact<EvictionCost>([
    costOfOwner(pod, cluster),
    ownVolumes(pod.emptyDirs, pod, cluster).length > 0 ? { code: 'localData', volume: 'emptyDir' } : undefined,
    ownVolumes(pod.hostPaths, pod, cluster).length > 0 ? { code: 'localData', volume: 'hostPath' } : undefined,
    annotation === undefined ? undefined : { code: 'doNotEvict', annotation },
    ...pod.claims.map((claim) => costOfClaim(claim, pod.uid, cluster)),
  ]);
}

/** As cluster-autoscaler and descheduler read their annotations. A pod that nothing would make again stays all the same. */
function isWaived(cost: EvictionCost, pod: Pod, cluster: Cluster, deletesEmptyDirs: boolean): boolean {
  const { annotations, controller, emptyDirs, hostPaths } = pod;
  const isSafe = annotations.get(SAFE_TO_EVICT) === 'true';
  if (cost.code === 'notAReplica') return isSafe && controller?.like?.runsToEnd === true;
  if (cost.code !== 'localData') return false;
  if (annotations.has('descheduler.alpha.kubernetes.io/evict') && cost.volume !== 'ephemeral') return true;
  if (isSafe || cost.volume === 'ephemeral') return isSafe;
  const named = (annotations.get(`${SAFE_TO_EVICT}-local-volumes`) ?? '')
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean);
  return (
    (cost.volume === 'emptyDir' && deletesEmptyDirs) ||
    ownVolumes(cost.volume === 'emptyDir' ? emptyDirs : hostPaths, pod, cluster).every((name) => named.includes(name))
  );
}

/** Why berth never moves the pod, if it never does. */
export function whyPinned(
  pod: Pod,
  { profiles, fallback }: Policy,
  { cluster, now }: Pick<Context, 'cluster' | 'now'>,
  deletesEmptyDirs = false,
): EvictionCost | { readonly code: 'protected' } | undefined {
  const protects = ({ preemption: { protect } }: Profile): boolean =>
    protect !== undefined && matches(protect, pod.labels);
  return (
    evictionCosts(pod, cluster, now).find((cost) => !isWaived(cost, pod, cluster, deletesEmptyDirs)) ??
    (protects(fallback) || profiles.some(protects) ? { code: 'protected' } : undefined)
  );
}
