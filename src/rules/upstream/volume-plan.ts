// How claims that wait for their first consumer would get volumes on a node.
import { type Cluster, freeVolumesOf, volumesReservedFor } from '../../cache/cluster.ts';
import type { NodeInfo } from '../../cache/node-info.ts';
import { SelectorIndex } from '../../cache/selector-index.ts';
import { matchesNodeSelector } from '../../model/node-selector.ts';
import { formatAmount } from '../../model/quantity.ts';
import { type Labels, matches } from '../../model/selector.ts';
import {
  type PersistentVolume,
  type PersistentVolumeClaim,
  type StorageCapacity,
  provisions,
} from '../../model/storage.ts';
import { NONE } from '../../util/collections.ts';

export interface VolumePlan {
  /** The claims that take an existing volume. The others are provisioned. */
  readonly matched: ReadonlyMap<PersistentVolumeClaim, PersistentVolume>;
  readonly obstacle?: { readonly kind: 'no volume' | 'no space'; readonly detail: string };
}

/** A volume's affinity sees a node's labels and never its name. */
export function reachesVolume(labels: Labels, volume: PersistentVolume): boolean {
  return matchesNodeSelector(volume.nodeAffinity, { name: '', labels });
}

function couldHold(volume: PersistentVolume, claim: PersistentVolumeClaim): boolean {
  return (
    volume.className === claim.className &&
    volume.bytes >= claim.bytes &&
    volume.volumeMode === claim.volumeMode &&
    volume.attributesClass === claim.attributesClass &&
    !volume.terminating
  );
}

/** Returns a search for the smallest free volume that suits the claim and that a node reaches. */
function volumeSearch(
  claim: PersistentVolumeClaim,
  { stores }: Cluster,
): (labels: Labels, taken: PersistentVolume[]) => PersistentVolume | undefined {
  const reserved = [...stores.PersistentVolume.group(volumesReservedFor(claim.key))].find(
    (volume) => couldHold(volume, claim) && ['', claim.uid].includes(volume.claim?.uid ?? ''),
  );
  if (reserved) return (labels) => (reachesVolume(labels, reserved) ? reserved : undefined);

  const free = new SelectorIndex<PersistentVolume>();
  for (const volume of stores.PersistentVolume.group(freeVolumesOf(claim.className))) {
    const hasModes = claim.accessModes.every((mode) => volume.accessModes.includes(mode));
    if (!volume.available || !hasModes || !couldHold(volume, claim) || !matches(claim.selector, volume.labels))
      continue;
    for (const { labels } of volume.nodeAffinity ?? [{ labels: NONE }]) free.add(labels, volume);
  }
  return (labels, taken) =>
    free
      .candidates(labels)
      .filter((volume) => !taken.includes(volume) && reachesVolume(labels, volume))
      .reduce<PersistentVolume | undefined>(
        (best, volume) => (best && best.bytes <= volume.bytes ? best : volume),
        undefined,
      );
}

/** Returns a search for what keeps a volume from being made for the claim. */
function provisioningCheck(
  claim: PersistentVolumeClaim,
  { stores }: Cluster,
): (labels: Labels) => VolumePlan['obstacle'] {
  const { provisioner = '', allowedTopologies } = stores.StorageClass.get(claim.className) ?? {};
  const wants = `claim ${claim.name} (${formatAmount('storage', claim.bytes)} of class ${claim.className})`;
  if (!provisions(provisioner)) {
    return () => ({ kind: 'no volume', detail: `no free volume here suits ${wants}` });
  }
  const tracked = claim.bytes > 0 && stores.CSIDriver.get(provisioner)?.tracksCapacity;
  const roomy = new SelectorIndex<StorageCapacity>();
  for (const capacity of tracked ? stores.CSIStorageCapacity.group(claim.className) : NONE) {
    if ((capacity.largestVolume ?? -1) >= claim.bytes) roomy.add(capacity.topology, capacity);
  }
  return (labels) => {
    if (!matchesNodeSelector(allowedTopologies, { name: '', labels })) {
      return { kind: 'no volume', detail: `the node is outside the allowedTopologies for ${wants}` };
    }
    const hasRoom = !tracked || roomy.candidates(labels).some(({ topology }) => matches(topology, labels));
    return hasRoom ? undefined : { kind: 'no space', detail: `${provisioner} reports no room for ${wants}` };
  };
}

export function volumePlanner(
  claims: readonly PersistentVolumeClaim[],
  cluster: Cluster,
): (node: NodeInfo) => VolumePlan {
  const pinned = claims.filter(({ selectedNode }) => selectedNode !== undefined);
  const smallestFirst = claims.filter((claim) => !pinned.includes(claim)).toSorted((a, b) => a.bytes - b.bytes);
  const steps = [...pinned, ...smallestFirst].map((claim) => ({
    claim,
    search: pinned.includes(claim) ? undefined : volumeSearch(claim, cluster),
    cannotProvision: provisioningCheck(claim, cluster),
  }));
  return (node) => {
    const matched = new Map<PersistentVolumeClaim, PersistentVolume>();
    const elsewhere = pinned.find(({ selectedNode }) => selectedNode !== node.name);
    if (elsewhere) {
      const detail = `claim ${elsewhere.name} is being provisioned for ${elsewhere.selectedNode}`;
      return { matched, obstacle: { kind: 'no volume', detail } };
    }
    for (const { claim, search, cannotProvision } of steps) {
      const volume = search?.(node.object.labels, [...matched.values()]);
      if (volume) matched.set(claim, volume);
      const obstacle = volume ? undefined : cannotProvision(node.object.labels);
      if (obstacle) return { matched, obstacle };
    }
    return { matched };
  };
}
