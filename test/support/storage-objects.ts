// Short ways to write storage objects.
import type { JsonObject } from '../../src/util/field.ts';
import { type Manifest, object } from './objects.ts';

export const DRIVER = 'disk.example.com';
const STORAGE = 'storage.k8s.io/v1';

export function storageClass(name: string, rest: JsonObject = {}): Manifest {
  return object(STORAGE, 'StorageClass', name, {
    provisioner: DRIVER,
    volumeBindingMode: 'WaitForFirstConsumer',
    ...rest,
  });
}

export function claimSpec(storageClassName: string | undefined, storage = '1Gi', rest: JsonObject = {}): JsonObject {
  return { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage } }, ...rest };
}

export function claim(name: string, spec: JsonObject, metadata: JsonObject = {}): Manifest {
  return object('v1', 'PersistentVolumeClaim', name, { metadata: { namespace: 'default', ...metadata }, spec });
}

/** A CSI volume, unless `spec` has a source of its own and sets `csi` to undefined. */
export function volume(name: string, spec: JsonObject = {}, metadata: JsonObject = {}): Manifest {
  return object('v1', 'PersistentVolume', name, {
    metadata,
    spec: {
      capacity: { storage: '10Gi' },
      accessModes: ['ReadWriteOnce'],
      csi: { driver: DRIVER, volumeHandle: name },
      ...spec,
    },
    status: { phase: spec.claimRef ? 'Bound' : 'Available' },
  });
}

/** A claim, and the volume `pv-NAME` that it is bound to. */
export function boundClaim(name: string, spec: JsonObject = {}, volumeMetadata: JsonObject = {}): [Manifest, Manifest] {
  const { accessModes = ['ReadWriteOnce'] } = spec;
  const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
  return [
    claim(name, claimSpec('', '1Gi', { volumeName: `pv-${name}`, accessModes }), { annotations }),
    volume(`pv-${name}`, { claimRef: { namespace: 'default', name }, ...spec }, volumeMetadata),
  ];
}

export function reachableFrom(key: string, ...values: readonly string[]): JsonObject {
  return {
    nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values }] }] } },
  };
}

export function mounts(...claimNames: readonly string[]): JsonObject[] {
  return claimNames.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } }));
}

export function csiNode(name: string, limits: Readonly<Record<string, number>>, migratedPlugins?: string): Manifest {
  const drivers = Object.entries(limits).map(([driver, count]) => ({
    name: driver,
    nodeID: name,
    allocatable: { count },
  }));
  const annotations = { 'storage.alpha.kubernetes.io/migrated-plugins': migratedPlugins };
  return object(STORAGE, 'CSINode', name, { metadata: { annotations }, spec: { drivers } });
}

export function csiDriver(name: string): Manifest {
  return object(STORAGE, 'CSIDriver', name, { spec: { storageCapacity: true } });
}

export function storageCapacity(
  name: string,
  storageClassName: string,
  matchLabels: JsonObject,
  sizes: JsonObject,
): Manifest {
  return object(STORAGE, 'CSIStorageCapacity', name, { storageClassName, nodeTopology: { matchLabels }, ...sizes });
}

export function attachment(persistentVolumeName: string, nodeName: string): Manifest {
  const spec = { attacher: DRIVER, nodeName, source: { persistentVolumeName } };
  return object(STORAGE, 'VolumeAttachment', `${persistentVolumeName}-${nodeName}`, { spec });
}
