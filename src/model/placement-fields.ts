// The fields of a pod's spec that placement depends on. Snapshots keep these, manifests are checked for misspellings of
// them, and a test makes sure that `readPod` reads no other.
import { isDeepStrictEqual } from 'node:util';
import type { Pod } from './pod.ts';
import type { Toleration } from './taints.ts';

/** `true` keeps a value whole. A shape applies to each item of a list. */
export type Shape = true | { readonly [key: string]: Shape };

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
const CONTAINER = fields('name image resources restartPolicy', {
  ports: fields('containerPort hostPort hostIP protocol'),
});

interface PlacementField {
  /** The part of its value that matters. By default, all. */
  readonly shape?: Shape;
  /** Where a parsed pod has it, if another value makes another pod to a scheduler. */
  readonly parsedAs?: readonly (keyof Pod)[];
}

const PLACEMENT_FIELDS: Readonly<Record<string, PlacementField>> = {
  containers: { shape: CONTAINER, parsedAs: ['requests', 'hostPorts'] },
  initContainers: { shape: CONTAINER },
  resources: {},
  overhead: {},
  nodeName: {},
  nodeSelector: { parsedAs: ['nodeSelector'] },
  affinity: { parsedAs: ['nodeAffinity', 'podTerms'] },
  tolerations: {},
  topologySpreadConstraints: {},
  schedulerName: {},
  schedulingGates: {},
  priority: { parsedAs: ['priority'] },
  priorityClassName: {},
  preemptionPolicy: {},
  runtimeClassName: {},
  hostNetwork: {},
  securityContext: { shape: fields('fsGroup') },
  resourceClaims: { shape: fields('name') },
  volumes: {
    shape: fields('name persistentVolumeClaim emptyDir', {
      ...IN_TREE_DISKS,
      ephemeral: {},
      iscsi: fields('iqn readOnly'),
      rbd: fields('monitors pool image readOnly'),
    }),
    parsedAs: ['claims'],
  },
};

export const POD_SPEC_FIELDS: readonly string[] = Object.keys(PLACEMENT_FIELDS);

export const POD_SPEC_SHAPE: Shape = Object.fromEntries(
  Object.entries(PLACEMENT_FIELDS).map(([name, { shape = true }]) => [name, shape]),
);

/** Whether two versions of a pod are alike to a scheduler, so that applying the new one tells nothing. */
export function asksTheSame(a: Pod, b: Pod): boolean {
  const keys = Object.values(PLACEMENT_FIELDS).flatMap(({ parsedAs = [] }) => parsedAs);
  const hardSpread = ({ spread }: Pod): unknown =>
    spread.filter(({ hard }) => hard).map(({ topologyKey, maxSkew }) => [topologyKey, maxSkew]);
  const tolerated = (toleration: Toleration): boolean =>
    b.tolerations.some((other) => isDeepStrictEqual(other, toleration));
  return (
    keys.every((key) => isDeepStrictEqual(a[key], b[key])) &&
    isDeepStrictEqual(hardSpread(a), hardSpread(b)) &&
    a.tolerations.every(tolerated)
  );
}
