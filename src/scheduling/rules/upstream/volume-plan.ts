// How claims that wait for their first consumer would get volumes on a node.
import { type Cluster, freeVolumesOf, volumesReservedFor } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { SelectorIndex } from '../../../cluster/cache/selector-index.ts';
import { matchesNodeSelector } from '../../../cluster/model/nodes/node-selector.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { formatAmount } from '../../../cluster/model/resources/quantity.ts';
import { type Labels, matches } from '../../../cluster/model/selector.ts';
import {
  type PersistentVolume,
  type PersistentVolumeClaim,
  SELECTED_NODE,
  type StorageCapacity,
  provisions,
} from '../../../cluster/model/storage/storage.ts';
import { NONE } from '../../../util/collections.ts';
import { mismatchOf, whyNoVolume } from './volume-causes.ts';

export interface VolumePlan {
  /** The claims that take an existing volume. The others are provisioned. */
  readonly matched: ReadonlyMap<PersistentVolumeClaim, PersistentVolume>;
  /** For a claim that is provisioned: the room that its driver reports, if it reports any. */
  readonly capacities: ReadonlyMap<PersistentVolumeClaim, StorageCapacity>;
  readonly unmet?: UnmetClaim;
}

export interface UnmetClaim {
  readonly kind: 'no volume' | 'no space';
  readonly claim: PersistentVolumeClaim;
  readonly detail: string;
}

/** A volume's affinity sees a node's labels and never its name. */
export function reachesVolume(labels: Labels, { nodeAffinity }: Pick<PersistentVolume, 'nodeAffinity'>): boolean {
  return matchesNodeSelector(nodeAffinity, { name: '', labels });
}

/** The pod's claims that have no volume yet. */
export function unboundClaims(pod: Pod, { stores }: Cluster): PersistentVolumeClaim[] {
  return pod.claims.flatMap(({ key }) => stores.PersistentVolumeClaim.get(key) ?? []).filter(({ bound }) => !bound);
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
    if (mismatchOf(volume, claim) !== undefined) continue;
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

/** Returns a search for what keeps a volume from being made for the claim, or else for the room that it would take. */
function provisioningCheck(
  claim: PersistentVolumeClaim,
  cluster: Cluster,
): (labels: Labels) => UnmetClaim | StorageCapacity | undefined {
  const { stores } = cluster;
  const { provisioner = '', allowedTopologies } = stores.StorageClass.get(claim.className) ?? {};
  const wants = `claim ${claim.name} (${formatAmount('storage', claim.bytes)} of class ${claim.className})`;
  if (!provisions(provisioner)) {
    const cause = whyNoVolume(claim, cluster);
    const detail = cause === undefined ? `no free volume here suits ${wants}` : `no volume suits ${wants}: ${cause}`;
    return () => ({ kind: 'no volume', claim, detail });
  }
  const tracked = claim.bytes > 0 && stores.CSIDriver.get(provisioner)?.tracksCapacity;
  const roomy = new SelectorIndex<StorageCapacity>();
  for (const capacity of tracked ? stores.CSIStorageCapacity.group(claim.className) : NONE) {
    if ((capacity.largestVolume ?? -1) >= claim.bytes) roomy.add(capacity.topology, capacity);
  }
  return (labels) => {
    if (!matchesNodeSelector(allowedTopologies, { name: '', labels })) {
      return { kind: 'no volume', claim, detail: `the node is outside the allowedTopologies for ${wants}` };
    }
    if (!tracked) return undefined;
    const room = roomy.candidates(labels).find(({ topology }) => matches(topology, labels));
    return room ?? { kind: 'no space', claim, detail: `${provisioner} reports no room for ${wants}` };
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
    provision: provisioningCheck(claim, cluster),
  }));
  return (node) => {
    const matched = new Map<PersistentVolumeClaim, PersistentVolume>();
    const capacities = new Map<PersistentVolumeClaim, StorageCapacity>();
    const elsewhere = pinned.find(({ selectedNode }) => selectedNode !== node.name);
    if (elsewhere) {
      const { name, selectedNode = '' } = elsewhere;
      const detail = cluster.nodes.get(selectedNode)
        ? `claim ${name} is being provisioned for ${selectedNode}`
        : `the annotation ${SELECTED_NODE} ties claim ${name} to the node ${selectedNode}, which is gone`;
      return { matched, capacities, unmet: { kind: 'no volume', claim: elsewhere, detail } };
    }
    for (const { claim, search, provision } of steps) {
      const volume = search?.(node.object.labels, [...matched.values()]);
      if (volume) matched.set(claim, volume);
      const result = volume ? undefined : provision(node.object.labels);
      if (result?.kind === 'CSIStorageCapacity') capacities.set(claim, result);
      else if (result) return { matched, capacities, unmet: result };
    }
    return { matched, capacities };
  };
}
