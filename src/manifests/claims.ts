// The claims that applying manifests would create.
import { type Cluster, freeVolumesOf } from '../cache/cluster.ts';
import { keyOf } from '../model/meta.ts';
import { CLASS_ANNOTATION, type PersistentVolumeClaim, provisions, readClaim } from '../model/storage/storage.ts';
import { Field } from '../util/field.ts';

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
  const { provisioner = '', waitsForConsumer = false } = stores.StorageClass.get(className) ?? {};
  const canBind = provisions(provisioner) || stores.PersistentVolume.group(freeVolumesOf(className)).size > 0;
  const bindsInTime = read.volumeName === '' && !waitsForConsumer && canBind;
  const bound = stores.PersistentVolume.get(read.volumeName) !== undefined;
  return { ...read, className, ownerUid, bound, ...(bindsInTime && { bindsInTime }) };
}
