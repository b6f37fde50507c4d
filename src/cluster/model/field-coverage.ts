// Every field that the API has for a workload, and what a simulation makes of it. A test holds this to the API's schema.
import { Field, isObject } from '../../util/field.ts';
import { words } from '../../util/text.ts';
import { SAFE_SYSCTLS } from './pods/sysctls.ts';

export interface Unsupported {
  /** It completes "FIELD …". */
  readonly why: string;
  /** Whether the value is one that berth cannot judge. By default any is. */
  readonly when?: (field: Field) => boolean;
}

export interface FieldCoverage {
  readonly modelled: readonly string[];
  /** These cannot keep a pod from being created, placed or started, on a node that works. */
  readonly irrelevant: readonly string[];
  readonly unsupported: Readonly<Record<string, Unsupported>>;
  /** The definitions of the fields that have one here. */
  readonly nested: Readonly<Record<string, string>>;
}

function coverage(
  modelled: string,
  irrelevant = '',
  { unsupported = {}, nested = {} }: Partial<Pick<FieldCoverage, 'unsupported' | 'nested'>> = {},
): FieldCoverage {
  return { modelled: words(modelled), irrelevant: words(irrelevant), unsupported, nested };
}

function all(names: string, why: string): Record<string, Unsupported> {
  return Object.fromEntries(words(names).map((name) => [name, { why }]));
}

/** The fields of a pod's spec that only releases after 1.34 have. */
export const LATER_FIELDS: readonly string[] = ['schedulingGroup', 'workloadRef'];

const TEMPLATE = { template: 'PodTemplateSpec' };

/** By the name of the definition in the API's schema. */
export const FIELD_COVERAGE: Readonly<Record<string, FieldCoverage>> = {
  DeploymentSpec: coverage(
    'replicas selector template strategy paused',
    'minReadySeconds progressDeadlineSeconds revisionHistoryLimit',
    { nested: { ...TEMPLATE, strategy: 'DeploymentStrategy' } },
  ),
  DeploymentStrategy: coverage('type rollingUpdate', '', { nested: { rollingUpdate: 'RollingUpdateDeployment' } }),
  RollingUpdateDeployment: coverage('maxSurge maxUnavailable'),
  ReplicaSetSpec: coverage('replicas selector template', 'minReadySeconds', { nested: TEMPLATE }),
  ReplicationControllerSpec: coverage('replicas selector template', 'minReadySeconds', { nested: TEMPLATE }),
  StatefulSetSpec: coverage(
    'replicas selector template volumeClaimTemplates serviceName podManagementPolicy updateStrategy ordinals',
    'minReadySeconds revisionHistoryLimit persistentVolumeClaimRetentionPolicy',
    { nested: { ...TEMPLATE, updateStrategy: 'StatefulSetUpdateStrategy' } },
  ),
  StatefulSetUpdateStrategy: coverage('type rollingUpdate', '', {
    nested: { rollingUpdate: 'RollingUpdateStatefulSetStrategy' },
  }),
  RollingUpdateStatefulSetStrategy: coverage('partition', '', {
    unsupported: {
      maxUnavailable: {
        why: 'takes several pods down at once, if its feature gate is on',
        when: ({ value }) => value !== 1,
      },
    },
  }),
  DaemonSetSpec: coverage('selector template updateStrategy', 'minReadySeconds revisionHistoryLimit', {
    nested: { ...TEMPLATE, updateStrategy: 'DaemonSetUpdateStrategy' },
  }),
  DaemonSetUpdateStrategy: coverage('type rollingUpdate', '', { nested: { rollingUpdate: 'RollingUpdateDaemonSet' } }),
  RollingUpdateDaemonSet: coverage('maxSurge maxUnavailable'),
  JobSpec: coverage(
    `parallelism completions completionMode suspend selector template backoffLimit backoffLimitPerIndex podFailurePolicy
     activeDeadlineSeconds podReplacementPolicy`,
    'manualSelector maxFailedIndexes successPolicy ttlSecondsAfterFinished',
    {
      nested: TEMPLATE,
      unsupported: {
        managedBy: {
          why: 'hands the Job to another controller',
          when: ({ value }) => value !== 'kubernetes.io/job-controller',
        },
      },
    },
  ),
  CronJobSpec: coverage(
    'schedule suspend jobTemplate',
    'timeZone concurrencyPolicy startingDeadlineSeconds successfulJobsHistoryLimit failedJobsHistoryLimit',
    { nested: { jobTemplate: 'JobTemplateSpec' } },
  ),
  JobTemplateSpec: coverage('spec', 'metadata', { nested: { spec: 'JobSpec' } }),
  PodTemplateSpec: coverage('metadata spec', '', { nested: { spec: 'PodSpec' } }),
  PodSpec: coverage(
    `containers initContainers ephemeralContainers volumes restartPolicy activeDeadlineSeconds nodeSelector nodeName affinity
     tolerations topologySpreadConstraints schedulerName schedulingGates priority priorityClassName preemptionPolicy
     runtimeClassName overhead resources resourceClaims serviceAccountName serviceAccount hostNetwork hostPID hostIPC
     securityContext os`,
    `terminationGracePeriodSeconds dnsPolicy dnsConfig automountServiceAccountToken shareProcessNamespace imagePullSecrets
     hostname hostnameOverride subdomain hostAliases enableServiceLinks`,
    {
      nested: {
        containers: 'Container',
        initContainers: 'Container',
        volumes: 'Volume',
        securityContext: 'PodSecurityContext',
      },
      unsupported: {
        readinessGates: {
          why: 'keeps the pod unready until another controller says otherwise',
          when: (field) => field.items().length > 0,
        },
        setHostnameAsFQDN: {
          why: 'keeps a pod from starting if its whole name is over 64 characters',
          when: ({ value }) => value === true,
        },
        ...all(LATER_FIELDS.join(' '), "makes the pod a member of one of kube-scheduler's own gangs"),
        hostUsers: { why: "needs support in the node's kernel and runtime", when: ({ value }) => value === false },
      },
    },
  ),
  PodSecurityContext: coverage(
    'runAsUser runAsNonRoot fsGroup seccompProfile appArmorProfile seLinuxOptions windowsOptions',
    'runAsGroup supplementalGroups supplementalGroupsPolicy fsGroupChangePolicy seLinuxChangePolicy',
    {
      unsupported: {
        sysctls: {
          why: "has an unsafe one, which only a kubelet's own settings can allow",
          when: (field) => field.items().some((each) => !SAFE_SYSCTLS.has(each.at('name').text())),
        },
      },
    },
  ),
  Container: coverage(
    'name image ports resources restartPolicy restartPolicyRules volumeMounts volumeDevices securityContext env envFrom',
    `command args workingDir resizePolicy livenessProbe readinessProbe startupProbe lifecycle terminationMessagePath
     terminationMessagePolicy stdin stdinOnce tty`,
    {
      unsupported: {
        imagePullPolicy: { why: 'is Never, so the image must be on the node', when: ({ value }) => value === 'Never' },
      },
    },
  ),
  Volume: coverage(
    'name persistentVolumeClaim ephemeral emptyDir hostPath image configMap secret projected csi',
    'downwardAPI nfs azureFile',
    {
      unsupported: {
        ...all(
          'awsElasticBlockStore azureDisk cinder fc gcePersistentDisk iscsi portworxVolume vsphereVolume',
          'is a disk without a claim, which may attach to only one node',
        ),
        ...all(
          'cephfs flexVolume flocker gitRepo glusterfs photonPersistentDisk quobyte rbd scaleIO storageos',
          'needs a volume plugin that kubelets may not have',
        ),
      },
    },
  ),
};

export function fieldsOf(definition: string): string[] {
  const { modelled = [], irrelevant = [], unsupported = {} } = FIELD_COVERAGE[definition] ?? {};
  return [...modelled, ...irrelevant, ...Object.keys(unsupported)];
}

/** The fields under `field` that berth cannot judge, each with the reason. One that it does not know is such a field. */
export function unsupportedIn(field: Field, definition: string): { field: Field; why: string }[] {
  const { unsupported = {}, nested = {} } = FIELD_COVERAGE[definition] ?? {};
  if (Array.isArray(field.value)) return field.items().flatMap((item) => unsupportedIn(item, definition));
  const known = fieldsOf(definition);
  return Object.keys(isObject(field.value) ? field.value : {}).flatMap((key) => {
    const inner = field.at(key);
    if (!known.includes(key)) return { field: inner, why: 'is a field that berth does not know' };
    const [entry, below] = [unsupported[key], nested[key]];
    if (entry && inner.present && (entry.when?.(inner) ?? true)) return { field: inner, why: entry.why };
    return below === undefined ? [] : unsupportedIn(inner, below);
  });
}
