// What a snapshot keeps of each object. Fields are kept by name, so a new one that holds a secret stays out.
import type { Collection } from '../model/kinds.ts';
import { TAINTS_FIELD, lastWriteOf } from '../model/managed-fields.ts';
import { LAST_APPLIED } from '../model/meta.ts';
import { CLAIM_TEMPLATE, IN_TREE_DISKS, POD_SPEC_SHAPE, type Shape, fields } from '../model/pods/placement-fields.ts';
import { digestOf } from '../model/workloads/template-digest.ts';
import { BUILT_IN_WORKLOADS, type WorkloadKind } from '../model/workloads/workload-kinds.ts';
import { specOf } from '../model/workloads/workload.ts';
import { Field, type JsonObject, isObject } from '../util/field.ts';

const CONTAINER_STATUS = fields('name resources allocatedResources');
/** Without `config`, whose parameters are the driver's own and may be anything. */
const DEVICE_REQUESTS = { devices: fields('requests constraints') };
const METADATA = fields('name namespace uid labels creationTimestamp deletionTimestamp generation ownerReferences');

const WORKLOAD_SPEC = fields(
  'replicas selector paused strategy updateStrategy podManagementPolicy ordinals parallelism completions suspend backoffLimit backoffLimitPerIndex podFailurePolicy',
  { volumeClaimTemplates: CLAIM_TEMPLATE },
);
const WORKLOAD_STATUS = fields('succeeded failed updateRevision', {
  conditions: (condition) => fields(`type status${condition.type === 'ReplicaFailure' ? ' message' : ''}`),
});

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
  Service: { spec: fields('selector') },
  HorizontalPodAutoscaler: { spec: fields('scaleTargetRef minReplicas maxReplicas') },
  PodDisruptionBudget: fields('spec', {
    status: fields('disruptionsAllowed currentHealthy desiredHealthy observedGeneration disruptedPods'),
  }),
  PersistentVolumeClaim: fields('spec', { status: fields('phase') }),
  PersistentVolume: {
    spec: fields('capacity accessModes storageClassName volumeMode volumeAttributesClassName claimRef nodeAffinity', {
      ...IN_TREE_DISKS,
      csi: fields('driver volumeHandle'),
      hostPath: {},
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
  ResourceQuota: fields('spec status'),
};

/** Tools copy whole manifests, env values included, into annotations. These are the ones that berth reads. */
const READ_BY_BERTH =
  /^berth\/|^kubernetes\.io\/config\.mirror$|\/(?:bind-completed|selected-node|storage-class|is-default-class|migrated-plugins|preferAvoidPods|pod-deletion-cost|safe-to-evict|do-not-disrupt|do-not-evict|prefer-no-eviction|job-index-failure-count)$/;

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

function redactMetadata(value: unknown, keeps: (annotation: string) => boolean): JsonObject {
  const metadata = isObject(value) ? value : {};
  const annotations = Object.entries(isObject(metadata.annotations) ? metadata.annotations : {}).filter(
    ([key]) => READ_BY_BERTH.test(key) || keeps(key),
  );
  return {
    ...pickFields(metadata, METADATA),
    ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
  };
}

/** The template loses its private fields, and gains a digest by which a change to them can still be told. */
export function redactWorkload(type: WorkloadKind, object: Field, moreAnnotations: readonly string[] = []): JsonObject {
  const redactOwn = (field: Field): JsonObject =>
    redactMetadata(field.at('metadata').value, (key) => moreAnnotations.includes(key));
  const given = specOf(type, object);
  const template = given.at('template');
  const spec = {
    ...given.optional((field) => pickFields(field.object(), WORKLOAD_SPEC)),
    template: template.optional((field) => ({
      metadata: redactOwn(field),
      spec: pick(field.at('spec').value, POD_SPEC_SHAPE),
    })),
    templateDigest: given.at('templateDigest').value ?? template.optional(digestOf),
  };
  return {
    metadata: redactOwn(object),
    spec: type.like === 'CronJob' ? { suspend: object.at('spec').at('suspend').value, jobTemplate: { spec } } : spec,
    status: pick(object.at('status').value, WORKLOAD_STATUS),
  };
}

/** Of a node's managed fields, only who last wrote its taints. */
function writerOfTaints(node: JsonObject): JsonObject[] | undefined {
  const write = lastWriteOf(TAINTS_FIELD, Field.root(node).at('metadata'));
  const [spec, taints] = TAINTS_FIELD;
  const time = write?.at === undefined ? undefined : new Date(write.at).toISOString();
  return write && [{ manager: write.manager, time, fieldsV1: { [spec]: { [taints]: {} } } }];
}

export function redact(
  { apiVersion, kind }: Collection,
  object: JsonObject,
  moreAnnotations: readonly string[],
): JsonObject {
  const type = BUILT_IN_WORKLOADS.find((each) => each.kind === kind);
  if (type) return { apiVersion, kind, ...redactWorkload(type, Field.root(object), moreAnnotations) };
  const keeps = (key: string): boolean => moreAnnotations.includes(key) || (kind === 'Node' && key !== LAST_APPLIED);
  return {
    apiVersion,
    kind,
    metadata: {
      ...redactMetadata(object.metadata, keeps),
      managedFields: kind === 'Node' ? writerOfTaints(object) : undefined,
    },
    ...pickFields(object, SHAPES[kind] ?? {}),
  };
}
