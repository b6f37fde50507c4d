// The admission plugins that are on by default and the controllers, and what a simulation makes of each. A test holds both
// lists to the help of the real programs, and the manual's list of limits is made from them.
import { words } from '../../util/text.ts';

export interface Coverage {
  /** Each with how far berth follows it. */
  readonly modelled: Readonly<Record<string, string>>;
  /** Each with when a run that meets it is not judged. */
  readonly unsupported: Readonly<Record<string, string>>;
  /** These cannot keep a pod from running. */
  readonly irrelevant: readonly string[];
}

const MUTATING = 'When one sees a workload or a pod, unless running pods show what it adds or the policy trusts it.';
const VALIDATING =
  'When one sees a changed workload or a pod, unless a running pod of the same template has passed it or the policy trusts it.';

const OF_GANGS = "When a pod is a member of one of kube-scheduler's own gangs.";

/** Releases after 1.34 have added these. */
export const LATER_PLUGINS: readonly string[] = words(
  'JobValidation NodeDeclaredFeatureValidator PodGroupProtection PodGroupWorkloadExists PodResizeValidator',
);

export const ADMISSION_PLUGINS: Coverage = {
  modelled: {
    NamespaceLifecycle: 'The namespace must exist, and not be terminating.',
    ServiceAccount: 'The account must exist. `default` always does.',
    LimitRanger: 'Defaults and bounds, for containers, pods and claims.',
    ResourceQuota: 'Resources, storage, devices and counts of objects, with scopes.',
    PodSecurity:
      "The level and version in the namespace's labels. The API server's own defaults and exemptions cannot be seen.",
    Priority: 'Classes, and the global default.',
    RuntimeClass: 'Overhead, node selector and tolerations.',
    DefaultTolerationSeconds: '300 seconds.',
    DefaultStorageClass: 'The newest default class.',
    PersistentVolumeClaimResize: 'A claim grows only if it is bound and its class allows that.',
    TaintNodesByCondition: 'Nodes have the taints that the cluster gave them. An added node is ready at once.',
  },
  unsupported: {
    MutatingAdmissionWebhook: MUTATING,
    MutatingAdmissionPolicy: `${MUTATING} The policy of berth's chart is modelled.`,
    ValidatingAdmissionWebhook: VALIDATING,
    ValidatingAdmissionPolicy: VALIDATING,
    JobValidation: OF_GANGS,
    PodGroupWorkloadExists: OF_GANGS,
  },
  irrelevant: words(`CertificateApproval CertificateSigning CertificateSubjectRestriction ClusterTrustBundleAttest
    DefaultIngressClass NodeDeclaredFeatureValidator PodGroupProtection PodResizeValidator PodTopologyLabels StorageObjectInUseProtection`),
};

/** Without the suffix -controller. */
export const CONTROLLER_COVERAGE: Coverage = {
  modelled: {
    deployment: 'Surge, unavailability, Recreate and a pause.',
    replicaset: 'The count, and the order of deletion.',
    replicationcontroller: 'As a ReplicaSet.',
    statefulset: 'Order, partition, OnDelete and claim templates.',
    daemonset: 'Surge, unavailability and OnDelete, and nodes that are added or relabelled.',
    job: "Suspension, podReplacementPolicy, and retries after an eviction. The pods of a manifest's Job finish, so they can run in waves. Those of other Jobs go on running.",
    cronjob: 'One run of each, after the rest of the release. Runs that coincide take turns.',
    'horizontal-pod-autoscaler': 'The count stays within its range. Metrics are not read.',
    disruption: 'The status of budgets, as pods come and go.',
    resourcequota: 'What is in use, as objects come and go.',
    'persistentvolume-binder': 'Free, named and reserved volumes. A provisioner is taken to work.',
    'persistentvolume-attach-detach': 'A ReadWriteOnce disk attaches to one node at a time.',
    'ephemeral-volume': 'The claim comes and goes with its pod.',
    resourceclaim: 'A claim from a template comes and goes with its pod.',
    'node-lifecycle': 'Taints for a failed node, at the default pace for each zone.',
    'taint-eviction': 'NoExecute taints and tolerationSeconds.',
    'pod-garbage-collector': 'It ends the pods of a node that is deleted, or marked as out of service.',
    serviceaccount: 'Each namespace has the account `default`.',
  },
  unsupported: {
    'device-taint-eviction': 'When a manifest has a DeviceTaintRule that evicts.',
  },
  irrelevant: words(`bootstrap-signer certificatesigningrequest-approving certificatesigningrequest-cleaner
    certificatesigningrequest-signing cloud-node-lifecycle clusterrole-aggregation endpoints endpointslice
    endpointslice-mirroring garbage-collector kube-apiserver-serving-clustertrustbundle-publisher
    legacy-serviceaccount-token-cleaner namespace node-ipam node-route persistentvolume-expander persistentvolume-protection
    persistentvolumeclaim-protection podcertificaterequest-cleaner root-ca-certificate-publisher selinux-warning service-cidr
    service-lb serviceaccount-token storage-version-migrator storageversion-garbage-collector token-cleaner ttl
    ttl-after-finished validatingadmissionpolicy-status volumeattributesclass-protection`),
};
