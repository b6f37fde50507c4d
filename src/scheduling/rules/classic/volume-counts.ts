import { z } from 'zod';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { wholeNumber } from '../../../cluster/model/schemas.ts';
import { AZURE_DISK_DRIVER, EBS_DRIVER, GCE_PD_DRIVER } from '../../../cluster/model/storage/disks.ts';
import { type Filter, type Rule, rejectWhenFound, withArgs } from '../rule.ts';
import { TOO_MANY_VOLUMES, attachablesOf } from '../upstream/node-volume-limits.ts';

function countFilter(driver: string, max: number): Filter {
  return (pod, { cluster }) => {
    const handlesOf = (user: Pod): string[] =>
      attachablesOf(user, cluster).flatMap((volume) => (volume.driver === driver ? volume.handle : []));
    const wanted = handlesOf(pod);
    if (wanted.length === 0) return undefined;
    const excess = (node: NodeInfo): number | undefined => {
      const { size } = new Set([...wanted, ...node.volumeUsers.flatMap(handlesOf)]);
      return size > max ? size : undefined;
    };
    return rejectWhenFound(
      TOO_MANY_VOLUMES,
      excess,
      (count) => `would attach ${count} volumes, at most ${max} allowed`,
    );
  };
}

function volumeCountRule(name: string, volumes: string, driver: string, usualMax: number): Rule {
  const args = z.strictObject({ max: wholeNumber(0).default(usualMax).describe('The most volumes on one node.') });
  return {
    name,
    description: `Caps the ${volumes} on a node, in-tree and from ${driver}.`,
    filter: { ...withArgs(args, ({ max }) => countFilter(driver, max)), phases: ['bind', 'running'] },
  };
}

export const volumeCountRules: readonly Rule[] = [
  volumeCountRule('MaxEBSVolumeCount', 'EBS volumes', EBS_DRIVER, 39),
  volumeCountRule('MaxGCEPDVolumeCount', 'GCE persistent disks', GCE_PD_DRIVER, 16),
  volumeCountRule('MaxAzureDiskVolumeCount', 'Azure disks', AZURE_DISK_DRIVER, 16),
];
