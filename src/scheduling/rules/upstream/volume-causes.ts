// Why a claim does not get a volume.
import { type Cluster, freeVolumesOf } from '../../../cluster/cache/cluster.ts';
import { formatAmount } from '../../../cluster/model/resources/quantity.ts';
import { matches } from '../../../cluster/model/selector.ts';
import {
  type PersistentVolume,
  type PersistentVolumeClaim,
  provisions,
} from '../../../cluster/model/storage/storage.ts';

/** What keeps a claim from taking a free volume of its class, wherever that is. */
export function mismatchOf(volume: PersistentVolume, claim: PersistentVolumeClaim): string | undefined {
  const mode = claim.accessModes.find((each) => !volume.accessModes.includes(each));
  if (!volume.available || volume.terminating) return 'is not Available';
  if (volume.bytes < claim.bytes) return `is too small, with ${formatAmount('storage', volume.bytes)}`;
  if (mode !== undefined) return `lacks the access mode ${mode}`;
  if (volume.volumeMode !== claim.volumeMode) return `has the volumeMode ${volume.volumeMode}`;
  if (volume.attributesClass !== claim.attributesClass) return 'has another volumeAttributesClassName';
  return matches(claim.selector, volume.labels) ? undefined : "does not match the claim's selector";
}

/** Undefined if some free volume suits the claim. */
export function whyNoVolume(claim: PersistentVolumeClaim, { stores }: Cluster): string | undefined {
  const free = [...stores.PersistentVolume.group(freeVolumesOf(claim.className))].toSorted((a, b) => b.bytes - a.bytes);
  const [largest] = free;
  if (!largest) return 'its class has no free volume';
  if (free.some((volume) => mismatchOf(volume, claim) === undefined)) return undefined;
  return `the largest free one, ${largest.name}, ${mismatchOf(largest, claim)}`;
}

function whyNotNamed(claim: PersistentVolumeClaim, volume: PersistentVolume | undefined): string {
  if (!volume) return `there is no volume ${claim.volumeName}`;
  const cause = volume.claim
    ? volume.claim.key !== claim.key && `belongs to the claim ${volume.claim.key}`
    : volume.className === claim.className
      ? mismatchOf(volume, claim)
      : 'is of another class';
  return `it waits for the volume ${volume.name}${cause ? `, which ${cause}` : ''}`;
}

/** For a claim that should have been bound without waiting for a pod. */
export function whyUnbound(claim: PersistentVolumeClaim, cluster: Cluster): string {
  const { name, className, volumeName, bytes } = claim;
  const { stores } = cluster;
  const head = `claim ${name} (${formatAmount('storage', bytes)}) is not bound`;
  const provisioner = stores.StorageClass.get(className)?.provisioner;
  if (volumeName !== '') return `${head}: ${whyNotNamed(claim, stores.PersistentVolume.get(volumeName))}`;
  if (provisions(provisioner ?? ''))
    return `${head}: ${provisioner} has not made its volume; the claim's events say why`;
  const cause = whyNoVolume(claim, cluster);
  if (cause === undefined) return `${head} yet, although a free volume suits it`;
  if (stores.PersistentVolume.group(freeVolumesOf(className)).size > 0 || provisioner !== undefined)
    return `${head}: no volume suits it, as ${cause}`;
  if (className !== '') return `${head}, and there is no class ${className}`;
  const hasDefault = [...stores.StorageClass.values()].some(({ isDefault }) => isDefault);
  return `${head}: it has no storage class, ${hasDefault ? '' : 'the cluster has no default class, '}and there is no free volume without a class`;
}
