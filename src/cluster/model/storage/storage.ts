import { NONE, compact } from '../../../util/collections.ts';
import type { Field } from '../../../util/field.ts';
import { type Identity, keyOf, readController, readIdentity } from '../meta.ts';
import { type NodeSelector, readNodeSelector } from '../nodes/node-selector.ts';
import { readWhole } from '../resources/quantity.ts';
import { type Labels, type Requirement, type Selector, readLabelSelector } from '../selector.ts';
import { type Attachable, readInTreeVolume } from './disks.ts';

/** What a claim asks for and a volume offers. */
interface VolumeTerms {
  readonly className: string;
  readonly bytes: number;
  readonly accessModes: readonly string[];
  readonly volumeMode: string;
  readonly attributesClass: string;
  readonly terminating: boolean;
}

export interface PersistentVolumeClaim extends Identity, VolumeTerms {
  readonly kind: 'PersistentVolumeClaim';
  readonly volumeName: string;
  /** The bytes that its volume has now, or 0 if that is not known. */
  readonly capacity: number;
  readonly bound: boolean;
  readonly lost: boolean;
  readonly selectedNode: string | undefined;
  readonly selector: Selector;
  readonly ownerUid: string | undefined;
  /** Only supposed to exist, and taken to be bound in time although its class does not wait for a consumer. */
  readonly bindsInTime?: boolean;
}

export interface PersistentVolume extends Identity, VolumeTerms {
  readonly kind: 'PersistentVolume';
  readonly labels: Labels;
  readonly available: boolean;
  readonly claim: { readonly key: string; readonly uid: string } | undefined;
  readonly nodeAffinity: NodeSelector | undefined;
  readonly attachable: Attachable | undefined;
  readonly isHostPath: boolean;
}

export interface StorageClass extends Identity {
  readonly kind: 'StorageClass';
  readonly provisioner: string;
  readonly waitsForConsumer: boolean;
  readonly allowedTopologies: NodeSelector | undefined;
  /** Undefined if an older snapshot has left that out. */
  readonly expands: boolean | undefined;
  readonly isDefault: boolean;
  readonly createdAt: number;
}

export interface CsiNode extends Identity {
  readonly kind: 'CSINode';
  /** Driver to the most volumes that it attaches. */
  readonly limits: ReadonlyMap<string, number>;
  readonly drivers: readonly string[];
  readonly migratedPlugins: readonly string[];
}

export interface CsiDriver extends Identity {
  readonly kind: 'CSIDriver';
  readonly tracksCapacity: boolean;
  /** Its volumes are attached to a node before a pod can mount them. */
  readonly attaches: boolean;
  /** A pod with one of its volumes may go only to a node that has the driver. */
  readonly isRequired: boolean;
}

export interface StorageCapacity extends Identity {
  readonly kind: 'CSIStorageCapacity';
  readonly className: string;
  readonly topology: Selector;
  readonly bytes: number | undefined;
  readonly largestVolume: number | undefined;
}

export interface VolumeAttachment extends Identity {
  readonly kind: 'VolumeAttachment';
  readonly nodeName: string;
  readonly driver: string;
  readonly volumeName: string;
}

export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
export const CLASS_ANNOTATION = 'volume.beta.kubernetes.io/storage-class';

export function provisions(provisioner: string): boolean {
  return provisioner !== '' && provisioner !== 'kubernetes.io/no-provisioner';
}

function annotation(object: Field, key: string): Field {
  return object.at('metadata').at('annotations').at(key);
}

function readTerms(object: Field, size: Field): VolumeTerms {
  const spec = object.at('spec');
  const legacyClass = annotation(object, CLASS_ANNOTATION);
  return {
    className: (legacyClass.present ? legacyClass : spec.at('storageClassName')).text(),
    bytes: readWhole(size.at('storage')),
    accessModes: spec.at('accessModes').texts(),
    volumeMode: spec.at('volumeMode').text('Filesystem'),
    attributesClass: spec.at('volumeAttributesClassName').text(),
    terminating: object.at('metadata').at('deletionTimestamp').present,
  };
}

export function readClaim(object: Field): PersistentVolumeClaim {
  const spec = object.at('spec');
  const volumeName = spec.at('volumeName').text();
  return {
    kind: 'PersistentVolumeClaim',
    ...readIdentity(object, true),
    ...readTerms(object, spec.at('resources').at('requests')),
    volumeName,
    capacity: readWhole(object.at('status').at('capacity').at('storage')),
    bound: volumeName !== '' && annotation(object, 'pv.kubernetes.io/bind-completed').present,
    lost: object.at('status').at('phase').value === 'Lost',
    selectedNode: annotation(object, SELECTED_NODE).optional((node) => node.text()),
    selector: spec.at('selector').optional(readLabelSelector) ?? NONE,
    ownerUid: readController(object.at('metadata'))?.uid,
  };
}

export function readVolume(object: Field): PersistentVolume {
  const spec = object.at('spec');
  const csi = spec.at('csi');
  return {
    kind: 'PersistentVolume',
    ...readIdentity(object, false),
    ...readTerms(object, spec.at('capacity')),
    isHostPath: spec.at('hostPath').present,
    labels: object.at('metadata').at('labels').textMap(),
    available: object.at('status').at('phase').text('Available') === 'Available',
    claim: spec.at('claimRef').optional((ref) => ({
      key: keyOf(ref.at('namespace').text(), ref.at('name').text()),
      uid: ref.at('uid').text(),
    })),
    nodeAffinity: spec.at('nodeAffinity').at('required').optional(readNodeSelector),
    attachable: csi.present
      ? { driver: csi.at('driver').text(), handle: csi.at('volumeHandle').text(), plugin: undefined }
      : readInTreeVolume(spec),
  };
}

export function readStorageClass(object: Field): StorageClass {
  const readIn = (item: Field): Requirement => ({
    key: item.at('key').text(),
    operator: 'In',
    values: item.at('values').texts(),
  });
  const topologies = object
    .at('allowedTopologies')
    .list((term) => ({ labels: term.at('matchLabelExpressions').list(readIn), fields: NONE }));
  return {
    kind: 'StorageClass',
    ...readIdentity(object, false),
    provisioner: object.at('provisioner').text(),
    waitsForConsumer:
      object.at('volumeBindingMode').choice(['Immediate', 'WaitForFirstConsumer'], 'Immediate') !== 'Immediate',
    allowedTopologies: topologies.length > 0 ? topologies : undefined,
    // The API server fills in reclaimPolicy, and snapshots came to keep both at once.
    expands: object.at('allowVolumeExpansion').flag() || (object.at('reclaimPolicy').present ? false : undefined),
    isDefault: ['storageclass.kubernetes.io', 'storageclass.beta.kubernetes.io'].some(
      (prefix) => annotation(object, `${prefix}/is-default-class`).value === 'true',
    ),
    createdAt: object.at('metadata').at('creationTimestamp').time() ?? 0,
  };
}

export function readCsiNode(object: Field): CsiNode {
  const readLimit = (driver: Field): [string, number] | undefined =>
    driver
      .at('allocatable')
      .at('count')
      .optional((count) => [driver.at('name').text(), count.integer()]);
  return {
    kind: 'CSINode',
    ...readIdentity(object, false),
    limits: new Map(compact(object.at('spec').at('drivers').list(readLimit))),
    drivers: object
      .at('spec')
      .at('drivers')
      .list((driver) => driver.at('name').text()),
    migratedPlugins: annotation(object, 'storage.alpha.kubernetes.io/migrated-plugins').text().split(','),
  };
}

export function readCsiDriver(object: Field): CsiDriver {
  const tracksCapacity = object.at('spec').at('storageCapacity').flag();
  return {
    kind: 'CSIDriver',
    ...readIdentity(object, false),
    tracksCapacity,
    attaches: object.at('spec').at('attachRequired').value !== false,
    isRequired: object.at('spec').at('preventPodSchedulingIfMissing').flag(),
  };
}

export function readStorageCapacity(object: Field): StorageCapacity {
  return {
    kind: 'CSIStorageCapacity',
    ...readIdentity(object, true),
    className: object.at('storageClassName').text(),
    topology: readLabelSelector(object.at('nodeTopology')),
    bytes: object.at('capacity').optional(readWhole),
    largestVolume: object.at('maximumVolumeSize').optional(readWhole) ?? object.at('capacity').optional(readWhole),
  };
}

export function readAttachment(object: Field): VolumeAttachment {
  const spec = object.at('spec');
  return {
    kind: 'VolumeAttachment',
    ...readIdentity(object, false),
    nodeName: spec.at('nodeName').text(),
    driver: spec.at('attacher').text(),
    volumeName: spec.at('source').at('persistentVolumeName').text(),
  };
}
