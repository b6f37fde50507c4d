// The claims that applying manifests would create.
import { type Cluster, freeVolumesOf, volumesReservedFor } from '../../cluster/cache/cluster.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import {
  CLASS_ANNOTATION,
  type PersistentVolume,
  type PersistentVolumeClaim,
  provisions,
  readClaim,
} from '../../cluster/model/storage/storage.ts';
import { mismatchOf } from '../../scheduling/rules/upstream/volume-causes.ts';
import { sortedByRank } from '../../util/collections.ts';
import { Field } from '../../util/field.ts';

export interface NewClaim {
  /** A PersistentVolumeClaim, or a template for one. */
  readonly template: Field;
  readonly namespace: string;
  readonly name: string;
  readonly ownerUid?: string;
}

function defaultClassOf({ stores }: Cluster): string {
  const defaults = [...stores.StorageClass.values()].filter(({ isDefault }) => isDefault);
  return defaults.toSorted((a, b) => b.createdAt - a.createdAt)[0]?.name ?? '';
}

/** The claim as the API server would store it, unless one of its name exists. */
export function claimFrom(
  { template, namespace, name, ownerUid }: NewClaim,
  cluster: Cluster,
): PersistentVolumeClaim | undefined {
  const { stores } = cluster;
  if (stores.PersistentVolumeClaim.get(keyOf(namespace, name))) return undefined;
  const annotations = template.at('metadata').at('annotations');
  const metadata = { name, namespace, annotations: annotations.value };
  const read = readClaim(Field.root({ ...template.object(), metadata }, 'manifest', template.path));
  const namesClass = template.at('spec').at('storageClassName').present || annotations.at(CLASS_ANNOTATION).present;
  const className = namesClass ? read.className : defaultClassOf(cluster);
  return { ...read, className, ownerUid, bound: false };
}

/** The volume that the PersistentVolume controller would give the claim now. */
function volumeFor(claim: PersistentVolumeClaim, { stores }: Cluster): PersistentVolume | undefined {
  const holds = (volume: PersistentVolume): boolean =>
    volume.bytes >= claim.bytes &&
    volume.volumeMode === claim.volumeMode &&
    !volume.terminating &&
    claim.accessModes.every((mode) => volume.accessModes.includes(mode));
  // One whose claimRef has a UID was bound to an earlier claim of this name, and is released.
  const setAside = [...stores.PersistentVolume.group(volumesReservedFor(claim.key))].filter(
    ({ claim: ref }) => ref?.uid === '',
  );
  const named = stores.PersistentVolume.get(claim.volumeName);
  if (claim.volumeName !== '')
    return named && (setAside.includes(named) || (!named.claim && named.className === claim.className && holds(named)))
      ? named
      : undefined;
  const waits = stores.StorageClass.get(claim.className)?.waitsForConsumer;
  const free = [...(waits ? [] : stores.PersistentVolume.group(freeVolumesOf(claim.className)))];
  return (
    setAside.find(holds) ??
    sortedByRank(
      free.filter((volume) => !mismatchOf(volume, claim)),
      ({ bytes }) => [bytes],
    )[0]
  );
}

/** Adds the claim to the cluster, bound if it need not wait for a pod. Returns it as it is there. */
export function storeClaim(claim: PersistentVolumeClaim, cluster: Cluster): PersistentVolumeClaim {
  const volume = volumeFor(claim, cluster);
  const { provisioner = '', waitsForConsumer } = cluster.stores.StorageClass.get(claim.className) ?? {};
  const bindsInTime = claim.volumeName === '' && !waitsForConsumer && provisions(provisioner);
  const stored = volume
    ? { ...claim, volumeName: volume.name, bound: true }
    : { ...claim, ...(bindsInTime && { bindsInTime }) };
  if (volume) cluster.set({ ...volume, available: false, claim: { key: claim.key, uid: claim.uid } });
  cluster.set(stored);
  return stored;
}
