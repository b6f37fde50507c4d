// The fields of a pod's spec that placement depends on. Snapshots keep these, manifests are checked for misspellings of
// them, and a test makes sure that `readPod` reads no other.
import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../../../util/field.ts';
import { fieldsOf } from '../field-coverage.ts';
import { LOST_NODE_SECONDS, LOST_NODE_TAINTS, type Toleration } from '../nodes/taints.ts';
import { amountOf, amountsOf } from '../resources/resources.ts';
import { formatRequirement } from '../selector.ts';
import { type Pod, belongsToNode } from './pod.ts';

/** `true` keeps a value whole. Anything else applies to each item of a list, and a function chooses one by the item. */
export type KeptFields = true | { readonly [key: string]: KeptFields } | ((item: JsonObject) => KeptFields);

type Fields = Readonly<Record<string, KeptFields>>;

export function fields(names: string, nested: Fields = {}): Fields {
  return { ...Object.fromEntries(names.split(' ').map((name) => [name, true] as const)), ...nested };
}

export const IN_TREE_DISKS = {
  awsElasticBlockStore: fields('volumeID'),
  gcePersistentDisk: fields('pdName readOnly'),
  azureDisk: fields('diskURI'),
  cinder: fields('volumeID'),
  portworxVolume: fields('volumeID'),
};
export const CLAIM_TEMPLATE = fields('spec', { metadata: fields('name') });
const CONTAINER = fields('name image resources restartPolicy', {
  ports: fields('containerPort hostPort hostIP protocol'),
  restartPolicyRules: fields('action'),
  volumeMounts: fields('bindMountOptions'),
  securityContext: fields('allowPrivilegeEscalation runAsNonRoot', {
    capabilities: fields('drop'),
    seccompProfile: fields('type'),
  }),
});

const VOLUME = fields('name persistentVolumeClaim emptyDir', {
  ...IN_TREE_DISKS,
  ephemeral: { volumeClaimTemplate: CLAIM_TEMPLATE },
  hostPath: {},
  image: fields('reference'),
  iscsi: fields('iqn readOnly'),
  rbd: fields('monitors pool image readOnly'),
});

interface PlacementField {
  /** The part of its value that matters. By default, all. */
  readonly kept?: KeptFields;
  /** Where a parsed pod has it, if another value makes another pod to a scheduler. */
  readonly parsedAs?: readonly (keyof Pod)[];
}

const PLACEMENT_FIELDS: Readonly<Record<string, PlacementField>> = {
  containers: { kept: CONTAINER, parsedAs: ['requests', 'limits', 'hostPorts', 'images'] },
  initContainers: { kept: CONTAINER },
  resources: {},
  overhead: {},
  nodeName: {},
  nodeSelector: { parsedAs: ['nodeSelector'] },
  affinity: { parsedAs: ['nodeAffinity', 'nodePreferences', 'podTerms'] },
  tolerations: {},
  topologySpreadConstraints: {},
  schedulerName: { parsedAs: ['schedulerName'] },
  schedulingGates: {},
  schedulingGroup: {},
  workloadRef: {},
  priority: { parsedAs: ['priority'] },
  priorityClassName: {},
  preemptionPolicy: {},
  runtimeClassName: {},
  hostNetwork: {},
  hostUsers: {},
  os: {},
  activeDeadlineSeconds: { parsedAs: ['activeDeadlineSeconds'] },
  securityContext: { kept: fields('fsGroup runAsNonRoot', { seccompProfile: fields('type') }), parsedAs: ['fsGroup'] },
  resourceClaims: { kept: fields('name resourceClaimName resourceClaimTemplateName') },
  volumes: {
    kept: VOLUME,
    parsedAs: ['claims', 'exclusiveDisks', 'inlineVolumes'],
  },
};

export const POD_SPEC_FIELDS: readonly string[] = Object.keys(PLACEMENT_FIELDS);

export const KEPT_OF_POD_SPEC: Fields = Object.fromEntries(
  Object.entries(PLACEMENT_FIELDS).map(([name, { kept = true }]) => [name, kept]),
);

/** Whether a new pod `a` is like the running `b` to a scheduler. Admission may have given `b` more tolerations. */
export function asksTheSame(a: Pod, b: Pod): boolean {
  const keys = Object.values(PLACEMENT_FIELDS).flatMap(({ parsedAs = [] }) => parsedAs);
  // Whether matchLabelKeys are merged into the selector depends on the release.
  const spreads = ({ spread }: Pod): unknown =>
    spread.map((each) => ({ ...each, selector: new Set(each.selector.map(formatRequirement)) }));
  const devices = ({ deviceClaims }: Pod): string[] => deviceClaims.map((use) => use.templateName || use.claimName);
  const tolerated = (toleration: Toleration): boolean =>
    (toleration.seconds === LOST_NODE_SECONDS && LOST_NODE_TAINTS.includes(toleration.key)) ||
    b.tolerations.some((other) => isDeepStrictEqual(other, toleration));
  return (
    keys.every((key) => isDeepStrictEqual(a[key], b[key])) &&
    isDeepStrictEqual(spreads(a), spreads(b)) &&
    isDeepStrictEqual(devices(a), devices(b)) &&
    a.tolerations.every(tolerated)
  );
}

const PROFILES = {
  seccompProfile: fields('type'),
  appArmorProfile: fields('type'),
  windowsOptions: fields('hostProcess'),
};
const HANDLER = { httpGet: fields('host'), tcpSocket: fields('host') };
const ADMITTED_CONTAINER = {
  ...CONTAINER,
  securityContext: fields(
    'privileged allowPrivilegeEscalation capabilities procMount runAsUser runAsNonRoot seLinuxOptions',
    PROFILES,
  ),
  livenessProbe: HANDLER,
  readinessProbe: HANDLER,
  startupProbe: HANDLER,
  lifecycle: { postStart: HANDLER, preStop: HANDLER },
};

/** A template also keeps what admission judges, as the pod that replaces another has to pass that too. */
export const KEPT_OF_TEMPLATE_SPEC = fields('serviceAccountName serviceAccount hostPID hostIPC', {
  ...KEPT_OF_POD_SPEC,
  containers: ADMITTED_CONTAINER,
  initContainers: ADMITTED_CONTAINER,
  securityContext: fields('fsGroup runAsUser runAsNonRoot seLinuxOptions', { ...PROFILES, sysctls: fields('name') }),
  volumes: { ...Object.fromEntries(fieldsOf('Volume').map((source) => [source, {}])), ...VOLUME },
});

/** The part in which a template asks for more than a pod of its revision has, as after a resize in place. */
export type StricterPart = { readonly resource: string } | 'nodeSelector' | 'nodeAffinity' | 'podTerms';

/** Webhooks add to a pod, so a template that asks for less than the pod does is no sign of a change. */
export function stricterPart(made: Pod, running: Pod): StricterPart | undefined {
  const [resource] = amountsOf(made.requests).find(([name, amount]) => amount > amountOf(running.requests, name)) ?? [];
  if (resource !== undefined) return { resource };
  if ([...made.nodeSelector].some(([key, value]) => running.nodeSelector.get(key) !== value)) return 'nodeSelector';
  // A DaemonSet's controller replaces the node affinity.
  if (made.nodeAffinity && !belongsToNode(running) && !isDeepStrictEqual(made.nodeAffinity, running.nodeAffinity))
    return 'nodeAffinity';
  return made.podTerms.length > running.podTerms.length ? 'podTerms' : undefined;
}
