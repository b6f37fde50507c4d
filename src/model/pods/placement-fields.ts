// The fields of a pod's spec that placement depends on. Snapshots keep these, manifests are checked for misspellings of
// them, and a test makes sure that `readPod` reads no other.
import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../../util/field.ts';
import { LOST_NODE_SECONDS, LOST_NODE_TAINTS, type Toleration } from '../nodes/taints.ts';
import { formatRequirement } from '../selector.ts';
import type { Pod } from './pod.ts';

/** `true` keeps a value whole. A shape applies to each item of a list, and a function chooses one by the item. */
export type Shape = true | { readonly [key: string]: Shape } | ((item: JsonObject) => Shape);

export function fields(names: string, nested: Readonly<Record<string, Shape>> = {}): Shape {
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
});

interface PlacementField {
  /** The part of its value that matters. By default, all. */
  readonly shape?: Shape;
  /** Where a parsed pod has it, if another value makes another pod to a scheduler. */
  readonly parsedAs?: readonly (keyof Pod)[];
}

const PLACEMENT_FIELDS: Readonly<Record<string, PlacementField>> = {
  containers: { shape: CONTAINER, parsedAs: ['requests', 'limits', 'hostPorts', 'images'] },
  initContainers: { shape: CONTAINER },
  resources: {},
  overhead: {},
  nodeName: {},
  nodeSelector: { parsedAs: ['nodeSelector'] },
  affinity: { parsedAs: ['nodeAffinity', 'nodePreferences', 'podTerms'] },
  tolerations: {},
  topologySpreadConstraints: {},
  schedulerName: { parsedAs: ['schedulerName'] },
  schedulingGates: {},
  priority: { parsedAs: ['priority'] },
  priorityClassName: {},
  preemptionPolicy: {},
  runtimeClassName: {},
  hostNetwork: {},
  hostUsers: {},
  activeDeadlineSeconds: { parsedAs: ['hasDeadline'] },
  securityContext: { shape: fields('fsGroup'), parsedAs: ['fsGroup'] },
  resourceClaims: { shape: fields('name resourceClaimName resourceClaimTemplateName') },
  volumes: {
    shape: fields('name persistentVolumeClaim emptyDir', {
      ...IN_TREE_DISKS,
      ephemeral: { volumeClaimTemplate: CLAIM_TEMPLATE },
      hostPath: {},
      image: fields('reference'),
      iscsi: fields('iqn readOnly'),
      rbd: fields('monitors pool image readOnly'),
    }),
    parsedAs: ['claims', 'exclusiveDisks', 'inlineVolumes'],
  },
};

export const POD_SPEC_FIELDS: readonly string[] = Object.keys(PLACEMENT_FIELDS);

export const POD_SPEC_SHAPE: Shape = Object.fromEntries(
  Object.entries(PLACEMENT_FIELDS).map(([name, { shape = true }]) => [name, shape]),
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
