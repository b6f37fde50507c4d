import type { Field } from '../../util/field.ts';
import { type Collection, collection } from './collection.ts';
import * as devices from './devices/devices.ts';
import * as claims from './devices/resource-claims.ts';
import {
  type Namespace,
  type PodDisruptionBudget,
  type SelectorOwner,
  type SelectorOwnerKind,
  readBudget,
  readNamespace,
  readSelectorOwner,
} from './groupings.ts';
import { type Node, readNode } from './nodes/node.ts';
import type { Pod } from './pods/pod.ts';
import { readPod } from './pods/read-pod.ts';
import type { Features } from './release.ts';
import * as storage from './storage/storage.ts';

export type KubeObject =
  | Node
  | Pod
  | Namespace
  | SelectorOwner
  | PodDisruptionBudget
  | storage.PersistentVolumeClaim
  | storage.PersistentVolume
  | storage.StorageClass
  | storage.CsiNode
  | storage.CsiDriver
  | storage.StorageCapacity
  | storage.VolumeAttachment
  | devices.DeviceClass
  | devices.ResourceSlice
  | claims.ResourceClaim
  | claims.ResourceClaimTemplate;

export type Kind = KubeObject['kind'];

export interface KindInfo extends Collection {
  readonly kind: Kind;
  readonly read: (object: Field, features?: Features) => KubeObject;
}

function selectorOwner(kind: SelectorOwnerKind, apiVersion: string): KindInfo {
  return { ...collection(kind, apiVersion, 'namespaced'), read: (object) => readSelectorOwner(kind, object) };
}

const RESOURCE = 'resource.k8s.io/v1';
const STORAGE = 'storage.k8s.io/v1';

export const NODES: KindInfo = { ...collection('Node', 'v1', 'cluster'), read: readNode };
export const PODS: KindInfo = { ...collection('Pod', 'v1', 'namespaced'), read: readPod };

/** Every kind that the rules read. */
export const KINDS: readonly KindInfo[] = [
  NODES,
  PODS,
  { ...collection('Namespace', 'v1', 'cluster'), read: readNamespace },
  selectorOwner('Service', 'v1'),
  selectorOwner('ReplicationController', 'v1'),
  selectorOwner('ReplicaSet', 'apps/v1'),
  selectorOwner('StatefulSet', 'apps/v1'),
  { ...selectorOwner('Job', 'batch/v1'), optional: true },
  { ...collection('PodDisruptionBudget', 'policy/v1', 'namespaced'), read: readBudget },
  { ...collection('PersistentVolumeClaim', 'v1', 'namespaced'), read: storage.readClaim },
  { ...collection('PersistentVolume', 'v1', 'cluster'), read: storage.readVolume },
  { ...collection('StorageClass', STORAGE, 'cluster'), read: storage.readStorageClass },
  { ...collection('CSINode', STORAGE, 'cluster'), read: storage.readCsiNode },
  { ...collection('CSIDriver', STORAGE, 'cluster'), read: storage.readCsiDriver },
  { ...collection('CSIStorageCapacity', STORAGE, 'namespaced'), read: storage.readStorageCapacity },
  { ...collection('VolumeAttachment', STORAGE, 'cluster'), read: storage.readAttachment },
  { ...collection('DeviceClass', RESOURCE, 'cluster'), read: devices.readDeviceClass, optional: true },
  { ...collection('ResourceSlice', RESOURCE, 'cluster'), read: devices.readResourceSlice, optional: true },
  { ...collection('ResourceClaim', RESOURCE, 'namespaced'), read: claims.readResourceClaim, optional: true },
  {
    ...collection('ResourceClaimTemplate', RESOURCE, 'namespaced'),
    read: claims.readResourceClaimTemplate,
    optional: true,
  },
];

/** A cluster serves one of these at most. No rule of `serve` refuses a node over a device, so it does not watch them. */
export const TAINT_RULE_COLLECTIONS: readonly Collection[] = ['v1alpha3', 'v1beta2', 'v1'].map((version) => ({
  ...collection('DeviceTaintRule', `resource.k8s.io/${version}`, 'cluster'),
  optional: true,
}));
