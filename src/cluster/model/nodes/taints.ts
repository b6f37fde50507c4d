import type { Field } from '../../../util/field.ts';

export const EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'] as const;
export type Effect = (typeof EFFECTS)[number];

export interface Taint {
  readonly key: string;
  readonly value: string;
  readonly effect: Effect;
}

export interface Toleration {
  /** Empty matches every key. */
  readonly key: string;
  /** Undefined matches every value. */
  readonly value: string | undefined;
  /** Empty matches every effect. */
  readonly effect: Effect | '';
  readonly seconds: number | undefined;
}

export const CORDON_TAINT: Taint = { key: 'node.kubernetes.io/unschedulable', value: '', effect: 'NoSchedule' };

export const UNREACHABLE = 'node.kubernetes.io/unreachable';
export const LOST_NODE_TAINTS: readonly string[] = ['node.kubernetes.io/not-ready', UNREACHABLE];
/** How long the API server lets a pod tolerate those, unless the pod says. */
export const LOST_NODE_SECONDS = 300;

/** A taint with an effect that berth does not know is left out. */
export function readTaint(field: Field): Taint | undefined {
  const effect = field.at('effect').choice(EFFECTS);
  return effect && { key: field.at('key').required().text(), value: field.at('value').text(), effect };
}

/** An operator that berth cannot evaluate, such as Gt, gets the benefit of the doubt. */
export function readToleration(field: Field): Toleration | undefined {
  const operator = field.at('operator').choice(['Equal', 'Exists', 'Gt', 'Lt'], 'Equal');
  const effect = field.at('effect').choice(EFFECTS, '');
  if (effect === undefined) return undefined;
  return {
    key: field.at('key').text(),
    value: operator === 'Equal' ? field.at('value').text() : undefined,
    effect,
    seconds: field.at('tolerationSeconds').optional((seconds) => seconds.integer()),
  };
}

export function tolerates({ key, value, effect }: Toleration, taint: Taint): boolean {
  return (
    (effect === '' || effect === taint.effect) &&
    (key === '' || key === taint.key) &&
    (value === undefined || value === taint.value)
  );
}

export function isTolerated(taint: Taint, tolerations: readonly Toleration[]): boolean {
  for (const toleration of tolerations) if (tolerates(toleration, taint)) return true;
  return false;
}

export function keepsOut(taint: Taint, tolerations: readonly Toleration[]): boolean {
  return taint.effect !== 'PreferNoSchedule' && !isTolerated(taint, tolerations);
}

export function formatTaint({ key, value, effect }: Taint): string {
  return `${key}${value === '' ? '' : `=${value}`}:${effect}`;
}

/** Kubernetes, a cloud, an autoscaler or a node's agent sets these and removes them by itself. */
const PASSING_KEYS = [
  /^node\.(?:cloudprovider\.)?kubernetes\.io\//,
  /^karpenter\.sh\/(?:disrupt|unregistered)/,
  /^ToBeDeletedByClusterAutoscaler$|\.cluster-autoscaler\.kubernetes\.io\//,
  /^(?:node\.cluster\.x-k8s\.io|readiness\.k8s\.io|aws-node-termination-handler)\//,
  /^NodeWithImpairedVolumes$|\/impending-node-termination$|not-ready$/,
];

export function isPassing({ key }: Taint): boolean {
  return PASSING_KEYS.some((pattern) => pattern.test(key));
}
