// What a snapshot keeps of each object. Fields are kept by name, so a new one that holds a secret stays out.
import type { Collection } from '../model/kinds.ts';
import { LAST_APPLIED } from '../model/meta.ts';
import { IN_TREE_DISKS, POD_SPEC_SHAPE, type Shape, fields } from '../model/placement-fields.ts';
import { type JsonObject, isObject } from '../util/field.ts';

const CONTAINER_STATUS = fields('name resources allocatedResources');
const GROUP = { spec: fields('selector') };
/** Without `config`, whose parameters are the driver's own and may be anything. */
const DEVICE_REQUESTS = { devices: fields('requests constraints') };
const METADATA = fields('name namespace uid labels creationTimestamp deletionTimestamp generation ownerReferences');

const SHAPES: Readonly<Record<string, Shape>> = {
  Node: {
    spec: fields('unschedulable taints'),
    status: fields('capacity allocatable images addresses declaredFeatures', { conditions: fields('type status') }),
  },
  Pod: {
    spec: POD_SPEC_SHAPE,
    status: fields('phase nominatedNodeName startTime resources allocatedResources resourceClaimStatuses', {
      conditions: (condition) =>
        fields(`type status reason lastTransitionTime${condition.type === 'PodScheduled' ? ' message' : ''}`),
      containerStatuses: CONTAINER_STATUS,
      initContainerStatuses: CONTAINER_STATUS,
    }),
  },
  Service: GROUP,
  ReplicationController: GROUP,
  ReplicaSet: GROUP,
  StatefulSet: GROUP,
  PodDisruptionBudget: fields('spec', {
    status: fields('disruptionsAllowed currentHealthy desiredHealthy observedGeneration disruptedPods'),
  }),
  PersistentVolumeClaim: fields('spec', { status: fields('phase') }),
  PersistentVolume: {
    spec: fields('capacity accessModes storageClassName volumeMode volumeAttributesClassName claimRef nodeAffinity', {
      ...IN_TREE_DISKS,
      csi: fields('driver volumeHandle'),
    }),
    status: fields('phase'),
  },
  StorageClass: fields('provisioner volumeBindingMode allowedTopologies'),
  CSINode: { spec: { drivers: fields('name allocatable') } },
  CSIDriver: { spec: fields('storageCapacity preventPodSchedulingIfMissing') },
  CSIStorageCapacity: fields('storageClassName nodeTopology capacity maximumVolumeSize'),
  VolumeAttachment: { spec: fields('nodeName attacher', { source: fields('persistentVolumeName') }) },
  DeviceClass: { spec: fields('selectors extendedResourceName') },
  ResourceSlice: fields('spec'),
  ResourceClaim: {
    spec: DEVICE_REQUESTS,
    status: fields('reservedFor', { allocation: fields('nodeSelector', { devices: fields('results') }) }),
  },
  ResourceClaimTemplate: { spec: { spec: DEVICE_REQUESTS } },
  PriorityClass: fields('value globalDefault preemptionPolicy'),
  RuntimeClass: fields('handler overhead scheduling'),
  LimitRange: fields('spec'),
};

/** Tools copy whole manifests, env values included, into annotations. These are the ones that rules read. */
const READ_BY_RULES =
  /^berth\/|^kubernetes\.io\/config\.mirror$|\/(?:bind-completed|selected-node|storage-class|is-default-class|migrated-plugins|preferAvoidPods)$/;

function pick(value: unknown, shape: Shape): unknown {
  if (shape === true) return value;
  if (Array.isArray(value)) return value.map((item) => pick(item, shape));
  return isObject(value) ? pickFields(value, typeof shape === 'function' ? shape(value) : shape) : undefined;
}

function pickFields(value: JsonObject, shape: Shape): JsonObject {
  return Object.fromEntries(
    Object.entries(shape).map(([key, inner]: [string, Shape]) => [key, pick(value[key], inner)]),
  );
}

export function redact(
  { apiVersion, kind }: Collection,
  object: JsonObject,
  moreAnnotations: readonly string[],
): JsonObject {
  const metadata = isObject(object.metadata) ? object.metadata : {};
  const annotations = Object.entries(isObject(metadata.annotations) ? metadata.annotations : {}).filter(
    ([key]) => READ_BY_RULES.test(key) || moreAnnotations.includes(key) || (kind === 'Node' && key !== LAST_APPLIED),
  );
  return {
    apiVersion,
    kind,
    metadata: {
      ...pickFields(metadata, METADATA),
      ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
    },
    ...pickFields(object, SHAPES[kind] ?? {}),
  };
}
