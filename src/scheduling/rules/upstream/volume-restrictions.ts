import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { disksConflict } from '../../../cluster/model/storage/disks.ts';
import { type Filter, type Rule, resolvable, withFeatures } from '../rule.ts';
import { missingClaim } from './volume-binding.ts';

const DISK_IN_USE = resolvable('node(s) had no available disk');
const CLAIM_IN_USE = resolvable(
  'node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod',
);
const OLD_CLAIM_IN_USE = resolvable(
  'node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode',
);

const createFilter =
  ({ rewordsClaimInUse }: Features): Filter =>
  (pod, { cluster }) => {
    const inUse = rewordsClaimInUse ? CLAIM_IN_USE : OLD_CLAIM_IN_USE;
    let claimInUse: string | undefined;
    for (const use of pod.claims) {
      if (use.ephemeral) continue;
      const claim = cluster.stores.PersistentVolumeClaim.get(use.key);
      if (!claim) return missingClaim(use);
      if (!claim.accessModes.includes('ReadWriteOncePod')) continue;
      const user = cluster.placements.usingClaim(use.key).find(({ nodeName }) => cluster.nodes.get(nodeName));
      if (user) claimInUse ??= `claim ${use.name} is in use by ${user.pod.key}`;
    }
    if (claimInUse === undefined && pod.exclusiveDisks.length === 0) return undefined;

    const sharedDisk = (other: Pod): string | undefined =>
      pod.exclusiveDisks.find((disk) => other.exclusiveDisks.some((used) => disksConflict(disk, used)))?.id;
    const holderOn = (node: NodeInfo): Pod | undefined => node.volumeUsers.find(sharedDisk);
    return {
      check: (node) => (holderOn(node) ? DISK_IN_USE : claimInUse === undefined ? undefined : inUse),
      detail(node) {
        const holder = holderOn(node);
        return holder ? `${sharedDisk(holder)} is in use by ${holder.key}` : (claimInUse ?? '');
      },
    };
  };

export const volumeRestrictions: Rule = {
  name: 'VolumeRestrictions',
  aliases: ['NoDiskConflict', 'CheckNodeDiskConflict'],
  description: 'Keeps two writers of one inline disk apart, and a ReadWriteOncePod claim to one pod.',
  filter: { ...withFeatures(createFilter), phases: ['bind'] },
};
