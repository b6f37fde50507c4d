import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { type Attachable, PORTWORX_PLUGIN, futureVolume } from '../../../cluster/model/storage/disks.ts';
import type { CsiNode } from '../../../cluster/model/storage/storage.ts';
import { MultiMap, countWhere } from '../../../util/collections.ts';
import { type Filter, type Rule, resolvable, withFeatures } from '../rule.ts';

export const TOO_MANY_VOLUMES = resolvable('node(s) exceed max volume count');

/** The volumes that a pod has attached to its node. A claim with no volume yet counts as one from its provisioner. */
export function attachablesOf(pod: Pod, { stores }: Cluster): Attachable[] {
  const volumes = [...pod.inlineVolumes];
  for (const { key } of pod.claims) {
    const claim = stores.PersistentVolumeClaim.get(key);
    if (!claim) continue;
    const volume = stores.PersistentVolume.get(claim.volumeName);
    const provisioner = stores.StorageClass.get(claim.className)?.provisioner;
    if (volume?.attachable) volumes.push(volume.attachable);
    else if (!volume && provisioner) volumes.push(futureVolume(provisioner, key));
  }
  return volumes;
}

function handlesByDriver(
  volumes: readonly Attachable[],
  csiNode: CsiNode,
  features: Features,
): MultiMap<string, string> {
  const handles = new MultiMap<string, string>();
  for (const { driver, handle, plugin } of volumes) {
    // Portworx is the one plugin whose migration a node had to declare.
    if (plugin !== PORTWORX_PLUGIN || features.alwaysMigratesPortworx || csiNode.migratedPlugins.includes(plugin))
      handles.add(driver, handle);
  }
  return handles;
}

/** Volumes still attached although no pod on the node uses them. */
function leftovers(node: NodeInfo, driver: string, inUse: ReadonlySet<string>, { stores }: Cluster): number {
  const handles = new Set<string>();
  for (const attachment of stores.VolumeAttachment.group(node.name)) {
    const volume = stores.PersistentVolume.get(attachment.volumeName)?.attachable;
    if (attachment.driver === driver && volume && !volume.plugin && !inUse.has(volume.handle))
      handles.add(volume.handle);
  }
  return handles.size;
}

const createFilter =
  (features: Features): Filter =>
  (pod, { cluster }) => {
    const volumes = attachablesOf(pod, cluster);
    if (volumes.length === 0) return undefined;
    const excess = (node: NodeInfo): string | undefined => {
      const csiNode = cluster.stores.CSINode.get(node.name);
      if (!csiNode || !volumes.some(({ driver }) => csiNode.limits.has(driver))) return undefined;
      const wanted = handlesByDriver(volumes, csiNode, features);
      const used = handlesByDriver(
        node.volumeUsers.flatMap((user) => attachablesOf(user, cluster)),
        csiNode,
        features,
      );
      for (const [driver, limit] of csiNode.limits) {
        const inUse = used.get(driver);
        const added = countWhere(wanted.get(driver), (handle) => !inUse.has(handle));
        if (added === 0) continue;
        const attached = inUse.size + (features.countsVolumeAttachments ? leftovers(node, driver, inUse, cluster) : 0);
        if (attached + added > limit) return `needs ${added} more from ${driver}, ${attached} of ${limit} attached`;
      }
      return undefined;
    };
    const required = volumes.filter(
      ({ driver }) => features.VolumeLimitScaling && cluster.stores.CSIDriver.get(driver)?.isRequired,
    );
    const missing = ({ name }: NodeInfo): string | undefined =>
      required.find(({ driver }) => !cluster.stores.CSINode.get(name)?.drivers.includes(driver))?.driver;
    return {
      check(node) {
        const driver = missing(node);
        if (driver !== undefined) return resolvable(`${driver} CSI driver is not installed on the node`);
        return excess(node) === undefined ? undefined : TOO_MANY_VOLUMES;
      },
      detail: (node) => (missing(node) === undefined ? (excess(node) ?? '') : 'its CSINode does not list that driver'),
    };
  };

export const nodeVolumeLimits: Rule = {
  name: 'NodeVolumeLimits',
  description: 'Refuses a node that would attach more volumes than its CSI driver allows.',
  filter: { ...withFeatures(createFilter), phases: ['bind'] },
};
