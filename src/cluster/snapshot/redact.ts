// What a snapshot keeps of each object. Fields are kept by name, so a new one that holds a secret stays out.
import { Field, FieldError, type JsonObject, isObject } from '../../util/field.ts';
import type { Collection } from '../model/kinds.ts';
import { LABELS_FIELD, TAINTS_FIELD, entryOfWrite, writesOf } from '../model/managed-fields.ts';
import { LAST_APPLIED, isOfChart } from '../model/meta.ts';
import { readLabelWrites } from '../model/nodes/node.ts';
import {
  CLAIM_TEMPLATE,
  IN_TREE_DISKS,
  POD_SPEC_SHAPE,
  type Shape,
  TEMPLATE_SPEC_SHAPE,
  fields,
} from '../model/pods/placement-fields.ts';
import { lastAppliedOf, threeWayMerge } from '../model/three-way-merge.ts';
import { GROUP_ANNOTATIONS } from '../workloads/pod-group.ts';
import { digestOf, immutableDigests } from '../workloads/template-digest.ts';
import { BUILT_IN_WORKLOADS, type WorkloadKind } from '../workloads/workload-kinds.ts';
import { specOf } from '../workloads/workload.ts';

const CONTAINER_STATUS = fields('name resources allocatedResources', { state: { waiting: fields('reason') } });
/** Without `config`, whose parameters are the driver's own and may be anything. */
const DEVICE_REQUESTS = { devices: fields('requests constraints') };
const METADATA = fields('name namespace uid labels creationTimestamp deletionTimestamp generation ownerReferences');

const WORKLOAD_SPEC = fields(
  'replicas selector paused strategy updateStrategy podManagementPolicy serviceName ordinals parallelism completions completionMode suspend activeDeadlineSeconds backoffLimit backoffLimitPerIndex podFailurePolicy',
  { volumeClaimTemplates: CLAIM_TEMPLATE },
);
const WORKLOAD_STATUS = fields('succeeded failed startTime updateRevision', {
  conditions: (condition) => fields(`type status${condition.type === 'ReplicaFailure' ? ' message' : ''}`),
});

const WEBHOOK = fields('name rules namespaceSelector objectSelector');
const POLICY_BINDING = fields('policyName validationActions matchResources');

const SHAPES: Readonly<Record<string, Shape>> = {
  Node: {
    spec: fields('unschedulable taints'),
    status: fields('capacity allocatable images addresses declaredFeatures', { conditions: fields('type status') }),
  },
  Pod: {
    spec: POD_SPEC_SHAPE,
    status: fields('phase reason nominatedNodeName startTime resources allocatedResources resourceClaimStatuses', {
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
  StorageClass: fields('provisioner volumeBindingMode allowedTopologies allowVolumeExpansion reclaimPolicy'),
  CSINode: { spec: { drivers: fields('name allocatable') } },
  CSIDriver: { spec: fields('storageCapacity attachRequired preventPodSchedulingIfMissing') },
  CSIStorageCapacity: fields('storageClassName nodeTopology capacity maximumVolumeSize'),
  VolumeAttachment: { spec: fields('nodeName attacher', { source: fields('persistentVolumeName') }) },
  DeviceClass: { spec: fields('selectors extendedResourceName') },
  ResourceSlice: fields('spec'),
  DeviceTaintRule: fields('spec'),
  ResourceClaim: {
    spec: DEVICE_REQUESTS,
    status: fields('reservedFor', { allocation: fields('nodeSelector', { devices: fields('results') }) }),
  },
  ResourceClaimTemplate: { spec: { spec: DEVICE_REQUESTS } },
  PriorityClass: fields('value globalDefault preemptionPolicy'),
  RuntimeClass: fields('handler overhead scheduling'),
  LimitRange: fields('spec'),
  ResourceQuota: fields('spec status'),
  Lease: { spec: fields('holderIdentity renewTime leaseDurationSeconds') },
  MutatingWebhookConfiguration: { webhooks: WEBHOOK },
  ValidatingWebhookConfiguration: { webhooks: WEBHOOK },
  ValidatingAdmissionPolicy: { spec: fields('matchConstraints') },
  ValidatingAdmissionPolicyBinding: { spec: POLICY_BINDING },
  MutatingAdmissionPolicy: (policy) => ({
    spec: fields(isOfChart(Field.root(policy)) ? 'matchConstraints mutations' : 'matchConstraints'),
  }),
  MutatingAdmissionPolicyBinding: { spec: POLICY_BINDING },
};

/** Tools copy whole manifests, env values included, into annotations. These are the ones that berth reads. */
const READ_BY_BERTH =
  /^berth\/|^kubernetes\.io\/config\.mirror$|\/(?:bind-completed|selected-node|storage-class|is-default-class|migrated-plugins|preferAvoidPods|pod-deletion-cost|safe-to-evict(?:-local-volumes)?|do-not-disrupt|do-not-evict|prefer-no-eviction|job-index-failure-count)$|^container\.apparmor\.security\.beta\.kubernetes\.io\//;

function pick(value: unknown, shape: Shape): unknown {
  if (shape === true) return value;
  if (Array.isArray(value)) return value.map((item) => pick(item, shape));
  return isObject(value) ? pickFields(value, shape) : undefined;
}

function pickFields(value: JsonObject, shape: Shape): JsonObject {
  if (typeof shape === 'function') return pickFields(value, shape(value));
  return Object.fromEntries(
    Object.entries(shape).flatMap(([key, inner]: [string, Shape]) =>
      key in value ? [[key, pick(value[key], inner)]] : [],
    ),
  );
}

function redactMetadata(value: unknown, keeps: (annotation: string) => boolean): JsonObject {
  const metadata = isObject(value) ? value : {};
  const annotations = Object.entries(isObject(metadata.annotations) ? metadata.annotations : {}).filter(
    ([key]) => READ_BY_BERTH.test(key) || GROUP_ANNOTATIONS.includes(key) || keeps(key),
  );
  return {
    ...pickFields(metadata, METADATA),
    ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
  };
}

function redactSpec(type: WorkloadKind, object: Field, keeps: (annotation: string) => boolean): JsonObject {
  const given = specOf(type, object);
  const template = given.at('template');
  const spec = {
    ...given.optional((field) => pickFields(field.object(), WORKLOAD_SPEC)),
    template: template.optional((field) => ({
      metadata: redactMetadata(field.at('metadata').value, keeps),
      spec: pick(field.at('spec').value, TEMPLATE_SPEC_SHAPE),
    })),
    templateDigest: given.at('templateDigest').value ?? template.optional(digestOf),
  };
  return type.like === 'CronJob' ? { suspend: object.at('spec').at('suspend').value, jobTemplate: { spec } } : spec;
}

/** What the next apply depends on. Nobody applies what a controller owns, and a tenant may have spoilt the record. */
function historyOf(type: WorkloadKind, object: Field, keeps: (annotation: string) => boolean): JsonObject {
  if (object.at('metadata').at('ownerReferences').present) return {};
  const immutable = immutableDigests(type.kind, object.at('spec'));
  try {
    const last = lastAppliedOf(object);
    const reapplied = last && specOf(type, Field.root(threeWayMerge(last, object.value, last))).at('template');
    return {
      immutable,
      lastApplied: last && { spec: redactSpec(type, Field.root(last), keeps) },
      reappliedDigest: reapplied?.optional(digestOf),
    };
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    return { immutable };
  }
}

/**
 * The template loses its private fields, and gains a digest by which a change to them can still be told. The API server
 * drops a field that it does not know, so only this function can have written `templateDigest` and `history`.
 */
export function redactWorkload(type: WorkloadKind, object: Field, moreAnnotations: readonly string[] = []): JsonObject {
  const keeps = (key: string): boolean => moreAnnotations.includes(key);
  const isRedacted = specOf(type, object).at('templateDigest').present;
  return {
    metadata: redactMetadata(object.at('metadata').value, keeps),
    spec: redactSpec(type, object, keeps),
    status: pick(object.at('status').value, WORKLOAD_STATUS),
    history: isRedacted ? object.at('history').value : historyOf(type, object, keeps),
  };
}

/** Of a node's managed fields, only who last wrote its taints, and the labels that controllers have written. */
function writersOf(node: JsonObject): JsonObject[] | undefined {
  const metadata = Field.root(node).at('metadata');
  const entries = [
    ...writesOf(TAINTS_FIELD, metadata)
      .slice(0, 1)
      .map((write) => entryOfWrite(TAINTS_FIELD, write)),
    ...readLabelWrites(metadata).map((write) => entryOfWrite(LABELS_FIELD, write)),
  ];
  return entries.length > 0 ? entries : undefined;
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
      managedFields: kind === 'Node' ? writersOf(object) : undefined,
    },
    ...pickFields(object, SHAPES[kind] ?? {}),
  };
}
