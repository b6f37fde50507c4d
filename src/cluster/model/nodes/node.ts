import { compact } from '../../../util/collections.ts';
import type { Field } from '../../../util/field.ts';
import {
  CORDON_FIELD,
  type KeysWrite,
  LABELS_FIELD,
  TAINTS_FIELD,
  type Write,
  isByHand,
  lastWriteOf,
  writesOf,
} from '../managed-fields.ts';
import { BETA_ZONE_LABEL, HOSTNAME_LABEL, type Identity, ZONE_LABEL, readAnnotations, readIdentity } from '../meta.ts';
import { type Resources, readMilliList, roundUp } from '../resources/resources.ts';
import { type Labels, type Selector, matches } from '../selector.ts';
import { type Reservation, readReservation } from './reservation.ts';
import { CORDON_TAINT, type Taint, readTaint } from './taints.ts';

export interface Node extends Identity {
  readonly kind: 'Node';
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly createdAt: number | undefined;
  readonly unschedulable: boolean;
  readonly taints: readonly Taint[];
  /** The last write to any of the taints, if it has some and that is known. */
  readonly taintsWritten?: Write;
  /** The labels that controllers have set since it registered. */
  readonly labelsWritten?: readonly KeysWrite[];
  /** The manager that cordoned it, if that is known. */
  readonly cordonedBy?: string;
  readonly allocatable: Resources;
  readonly maxPods: number;
  /** Condition type to status. */
  readonly conditions: ReadonlyMap<string, string>;
  /** Image name to size in bytes. */
  readonly images: ReadonlyMap<string, number>;
  readonly addresses: readonly string[];
  readonly declaredFeatures: readonly string[];
  readonly reservation?: Reservation;
}

function readImages(field: Field): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const image of field.items()) {
    for (const name of image.at('names').texts()) sizes.set(name, image.at('sizeBytes').integer());
  }
  return sizes;
}

/** Whoever registered the node, as a kubelet does, has set its hostname label, and takes none of its labels back. */
export function readLabelWrites(metadata: Field): readonly KeysWrite[] {
  return compact(
    writesOf(LABELS_FIELD, metadata).filter(
      (write) => !isByHand(write) && write.manager !== 'kubelet' && !write.keys.includes(HOSTNAME_LABEL),
    ),
  );
}

export function readNode(object: Field): Node {
  const metadata = object.at('metadata');
  const spec = object.at('spec');
  const status = object.at('status');
  const allocatable = new Map(readMilliList(status.at(status.at('allocatable').present ? 'allocatable' : 'capacity')));
  const maxPods = Math.ceil((allocatable.get('pods') ?? 0) / 1000);
  allocatable.delete('pods');
  const annotations = readAnnotations(metadata);
  const taints = compact(spec.at('taints').list(readTaint));
  return {
    kind: 'Node',
    ...readIdentity(object, false),
    labels: metadata.at('labels').textMap(),
    annotations,
    reservation: readReservation(annotations),
    createdAt: metadata.at('creationTimestamp').time(),
    unschedulable: spec.at('unschedulable').flag(),
    taints,
    taintsWritten: taints.length > 0 ? lastWriteOf(TAINTS_FIELD, metadata) : undefined,
    labelsWritten: readLabelWrites(metadata),
    cordonedBy: spec.at('unschedulable').flag() ? lastWriteOf(CORDON_FIELD, metadata)?.manager : undefined,
    allocatable: roundUp(allocatable),
    maxPods,
    conditions: new Map(status.at('conditions').list((item) => [item.at('type').text(), item.at('status').text()])),
    images: readImages(status.at('images')),
    addresses: status.at('addresses').list((item) => item.at('address').text()),
    declaredFeatures: status.at('declaredFeatures').texts(),
  };
}

/** Empty if no label tells. */
export function zoneOf({ labels }: Node): string {
  return labels.get(ZONE_LABEL) ?? labels.get(BETA_ZONE_LABEL) ?? '';
}

/** Kubernetes keeps a taint in step with the cordon. */
export function withCordon(node: Node, unschedulable: boolean): Node {
  const others = node.taints.filter(({ key }) => key !== CORDON_TAINT.key);
  return { ...node, unschedulable, taints: unschedulable ? [...others, CORDON_TAINT] : others };
}

const CONTROL_PLANE_KEYS = ['control-plane', 'controlplane', 'master', 'etcd'].map(
  (role) => `node-role.kubernetes.io/${role}`,
);

export function isControlPlane({ labels, taints }: Node): boolean {
  return CONTROL_PLANE_KEYS.some((key) => labels.has(key) || taints.some((taint) => taint.key === key));
}

/** Its kubelet has gone silent, so no pod starts or ends there. */
/** It stands for a service that runs pods, such as AKS's container instances, and costs nothing itself. */
export function isVirtual({ labels }: Node): boolean {
  return labels.get('type') === 'virtual-kubelet';
}

export function isDown({ conditions }: Node): boolean {
  return conditions.get('Ready') === 'Unknown';
}

/** The keys by which a selector picks this very node, and not its zone or pool. Empty if it does not. */
export function keysNaming({ name, labels }: Node, selector: Selector): string[] {
  const ownNames = [name, labels.get(HOSTNAME_LABEL)];
  const keys = selector
    .map(({ key }) => key)
    .filter((key) => ownNames.includes(labels.get(key) ?? '') && !/(?:zone|region)$/.test(key));
  return keys.length > 0 && matches(selector, labels) ? keys : [];
}

/** The conditions other than Ready that say that something is wrong, such as DiskPressure. */
export function pressuresOf({ conditions }: Node): string[] {
  return [...conditions.keys()].filter(
    (type) => conditions.get(type) === 'True' && /Pressure$|Unavailable$/.test(type),
  );
}

/** Providers agree on the word, and on nothing else: it is the value of some labels, and the end of the key of others. */
const SPOT_VALUE = /^(?:(?:ec2)?spot|preemptible)$/i;
const SPOT_KEY = /(?:^|[/-])(?:spot|preemptible|interruptible)(?:-instance|-worker)?$/;

/** The keys of the labels that say that the cloud may take the node back at any time. Empty for any other node. */
export function spotLabelsOf({ labels }: Node): string[] {
  return [...labels]
    .filter(
      ([key, value]) =>
        key !== HOSTNAME_LABEL && (SPOT_VALUE.test(value) || (SPOT_KEY.test(key) && ['', 'true'].includes(value))),
    )
    .map(([key]) => key);
}
