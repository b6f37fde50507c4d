// What a snapshot keeps of each object. Fields are kept by name, so a new one that holds a secret stays out.
import { Field, type JsonObject } from '../../util/field.ts';
import type { Collection } from '../model/collection.ts';
import { LABELS_FIELD, TAINTS_FIELD, entryOfWrite, writesOf } from '../model/managed-fields.ts';
import { LAST_APPLIED, isOfChart } from '../model/meta.ts';
import { readLabelWrites } from '../model/nodes/node.ts';
import { IN_TREE_DISKS, KEPT_OF_POD_SPEC, type KeptFields, fields } from '../model/pods/placement-fields.ts';
import { pickFields, redactMetadata } from '../model/redaction.ts';
import { storedWorkload } from '../workloads/stored-workload.ts';
import { SHIPPED_KINDS } from '../workloads/workload-kinds.ts';
import { CONFIG_MAPS, dataKeysOf } from './prerequisites.ts';

const CONTAINER_STATUS = fields('name resources allocatedResources', { state: { waiting: fields('reason') } });
/** Without `config`, whose parameters are the driver's own and may be anything. */
const DEVICE_REQUESTS = { devices: fields('requests constraints') };
const CONDITIONS = { matchConditions: fields('name') };
const WEBHOOK = fields('name rules namespaceSelector objectSelector failurePolicy', {
  ...CONDITIONS,
  clientConfig: { service: fields('namespace name') },
});
const POLICY_BINDING = fields('policyName validationActions matchResources');

const KEPT_BY_KIND: Readonly<Record<string, KeptFields>> = {
  Node: {
    spec: fields('unschedulable taints'),
    status: fields('capacity allocatable images addresses declaredFeatures', { conditions: fields('type status') }),
  },
  Pod: {
    spec: KEPT_OF_POD_SPEC,
    status: fields('phase reason nominatedNodeName startTime resources allocatedResources resourceClaimStatuses', {
      conditions: (condition) =>
        fields(`type status reason lastTransitionTime${condition.type === 'PodScheduled' ? ' message' : ''}`),
      containerStatuses: CONTAINER_STATUS,
      initContainerStatuses: CONTAINER_STATUS,
    }),
  },
  Service: { spec: fields('selector') },
  HorizontalPodAutoscaler: { spec: fields('scaleTargetRef minReplicas maxReplicas') },
  ScaledObject: {
    spec: fields('minReplicaCount maxReplicaCount idleReplicaCount', {
      scaleTargetRef: fields('apiVersion kind name'),
    }),
  },
  VerticalPodAutoscaler: {
    spec: fields('targetRef resourcePolicy', { updatePolicy: fields('updateMode') }),
    status: { recommendation: { containerRecommendations: fields('containerName target') } },
  },
  NodePool: {
    spec: fields('limits replicas weight', {
      template: { metadata: fields('labels'), spec: fields('requirements taints') },
    }),
    status: { conditions: fields('type status') },
  },
  Application: {
    spec: {
      destination: fields('namespace'),
      syncPolicy: fields('syncOptions', { managedNamespaceMetadata: fields('labels') }),
    },
  },
  PodGroup: { spec: fields('minMember schedulingPolicy') },
  PodDisruptionBudget: fields('spec', {
    status: fields('disruptionsAllowed currentHealthy desiredHealthy observedGeneration disruptedPods'),
  }),
  PersistentVolumeClaim: fields('spec', { status: fields('phase capacity') }),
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
  kinds = SHIPPED_KINDS,
): JsonObject {
  const type = kinds.find({ apiVersion, kind });
  if (type) return { kind, ...storedWorkload(type, Field.root({ ...object, apiVersion }), moreAnnotations) };
  const keeps = (key: string): boolean => moreAnnotations.includes(key) || (kind === 'Node' && key !== LAST_APPLIED);
  return {
    apiVersion,
    kind,
    metadata: {
      ...redactMetadata(object.metadata, keeps),
      managedFields: kind === 'Node' ? writersOf(object) : undefined,
    },
    ...pickFields(object, KEPT_BY_KIND[kind] ?? {}),
    ...(kind === CONFIG_MAPS.kind && {
      data: Object.fromEntries(dataKeysOf(Field.root(object)).map((key) => [key, ''])),
    }),
  };
}
