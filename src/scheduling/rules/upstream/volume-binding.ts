import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { type NodeSelector, describeMismatch } from '../../../cluster/model/nodes/node-selector.ts';
import type { ClaimUse, Pod } from '../../../cluster/model/pods/pod.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { translateAffinity } from '../../../cluster/model/storage/disks.ts';
import type { PersistentVolume, PersistentVolumeClaim } from '../../../cluster/model/storage/storage.ts';
import type { Suggestions } from '../change.ts';
import { type Filter, type PodRefusal, type Rule, unresolvable, withFeatures } from '../rule.ts';
import { capacityScore } from './volume-capacity-score.ts';
import { whyUnbound } from './volume-causes.ts';
import { addNodeIn, suggestForClaim } from './volume-fixes.ts';
import { reachesVolume, unboundClaims, volumePlanner } from './volume-plan.ts';
import { bindClaims, dropEphemeralClaims } from './volume-reserve.ts';

const VOLUME_GONE = 'node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)';
const REASONS = {
  'no volume': "node(s) didn't find available persistent volumes to bind",
  'no space': 'node(s) did not have enough free storage',
};

interface Problem {
  readonly detail: string;
  readonly suggest?: () => Suggestions;
}

export function missingClaim({ name, key, ephemeral }: ClaimUse): PodRefusal {
  const refusal = ephemeral
    ? `waiting for ephemeral volume controller to create the persistentvolumeclaim "${name}"`
    : `persistentvolumeclaim "${name}" not found`;
  return { refusal, code: 'missingClaim', detail: `there is no claim ${key}` };
}

function unusable(claim: PersistentVolumeClaim, use: ClaimUse, pod: Pod): PodRefusal | undefined {
  const subject = `persistentvolumeclaim "${claim.name}"`;
  if (claim.lost) {
    return {
      refusal: `${subject} bound to non-existent persistentvolume "${claim.volumeName}"`,
      code: 'lostClaim',
      detail: 'it is Lost',
    };
  }
  if (claim.terminating)
    return { refusal: `${subject} is being deleted`, code: 'terminatingClaim', detail: 'it has a deletionTimestamp' };
  if (use.ephemeral && claim.ownerUid !== pod.uid) {
    const refusal = `PVC ${claim.key} was not created for pod ${pod.key} (pod is not owner)`;
    return { refusal, code: 'foreignClaim', detail: 'another claim has the name that the ephemeral volume needs' };
  }
  return undefined;
}

/** A bound volume's node affinity. That of an in-tree volume is translated if the node has migrated its plugin. */
function affinityOn({ name }: NodeInfo, volume: PersistentVolume, { stores }: Cluster): NodeSelector | undefined {
  const plugin = volume.attachable?.plugin;
  const isMigrated = plugin !== undefined && stores.CSINode.get(name)?.migratedPlugins.includes(plugin);
  return isMigrated ? translateAffinity(plugin, volume.nodeAffinity, volume.labels) : volume.nodeAffinity;
}

const createFilter =
  (features: Features): Filter =>
  (pod, context) => {
    const { cluster } = context;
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
    if (stuck)
      return { refusal: 'pod has unbound immediate PersistentVolumeClaims', detail: whyUnbound(stuck, cluster) };

    const outOfReach = features.namesVolumeInAffinityReason
      ? "node(s) didn't match PersistentVolume's node affinity"
      : 'node(s) had volume node affinity conflict';
    const plan = volumePlanner(unbound, cluster);
    const problemsOn = (node: NodeInfo): Map<string, Problem> => {
      const problems = new Map<string, Problem>();
      const unreachable = bound.find(({ volumeName }) => {
        const volume = volumes.get(volumeName);
        return !volume || !reachesVolume(node.object.labels, { nodeAffinity: affinityOn(node, volume, cluster) });
      });
      const volume = unreachable && volumes.get(unreachable.volumeName);
      if (volume) {
        const affinity = affinityOn(node, volume, cluster) ?? [];
        const detail = `volume ${volume.name} ${describeMismatch(affinity, node.object)}`;
        problems.set(outOfReach, { detail, suggest: () => addNodeIn(affinity, node, context) });
      }
      const { unmet } = plan(node);
      if (unmet)
        problems.set(REASONS[unmet.kind], {
          ...unmet,
          suggest: () => suggestForClaim(unmet, node, context),
        });
      if (unreachable && !volume) problems.set(VOLUME_GONE, { detail: `there is no volume ${unreachable.volumeName}` });
      return problems;
    };
    return {
      check(node) {
        const problems = problemsOn(node);
        return problems.size === 0 ? undefined : unresolvable(...problems.keys());
      },
      detail: (node, reason) => problemsOn(node).get(reason)?.detail ?? '',
      suggest: (node, reason) => problemsOn(node).get(reason)?.suggest?.() ?? [],
    };
  };

export const volumeBinding: Rule = {
  name: 'VolumeBinding',
  aliases: ['CheckVolumeBinding', 'NoVolumeNodeConflict', 'NodeVolumeNodeConflict'],
  description:
    "Refuses a node that cannot reach the pod's volumes, or on which its claims cannot be met. From Kubernetes 1.37, prefers more free storage.",
  filter: { ...withFeatures(createFilter), phases: [] },
  reserve: bindClaims,
  unreserve: dropEphemeralClaims,
  score: { ...capacityScore, weight: 1 },
};
