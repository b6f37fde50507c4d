// The autoscalers that decide how many pods a workload has: Kubernetes' own, and KEDA's.
import { Field } from '../../util/field.ts';
import { collection, type GroupKind, isKind, isOfKind, type KindName } from '../model/collection.ts';
import { readIdentity } from '../model/meta.ts';
import { qualify } from './workload-kinds.ts';
import type { WorkloadName } from './workload.ts';

export const HORIZONTAL_AUTOSCALERS = collection('HorizontalPodAutoscaler', 'autoscaling/v2', 'namespaced');
export const SCALED_OBJECT: GroupKind = { group: 'keda.sh', kind: 'ScaledObject' };

export interface ReplicaRange {
  readonly least: number;
  readonly most: number;
  /** A HorizontalPodAutoscaler leaves a workload that has no replicas alone. */
  readonly startsFromZero: boolean;
  readonly isOfKeda: boolean;
}

export function isAutoscaler(object: KindName): boolean {
  return isKind(object, HORIZONTAL_AUTOSCALERS) || isOfKind(object, SCALED_OBJECT);
}

/** `key` is the field of the autoscaler's spec that names the workload. */
export function scaleTargetOf(autoscaler: Field, key = 'scaleTargetRef'): WorkloadName {
  const target = autoscaler.at('spec').at(key);
  return {
    namespace: readIdentity(autoscaler, true).namespace,
    ...qualify({ apiVersion: target.at('apiVersion').text(), kind: target.at('kind').text('Deployment') }),
    name: target.at('name').text(),
  };
}

function readScaledObject(object: Field): Omit<ReplicaRange, 'isOfKeda'> {
  const [spec, annotations] = [object.at('spec'), object.at('metadata').at('annotations')];
  const held = annotations.at('autoscaling.keda.sh/paused-replicas').optional((count) => count.integer());
  if (held !== undefined) return { least: held, most: held, startsFromZero: true };
  if (annotations.at('autoscaling.keda.sh/paused').value === 'true')
    return { least: 0, most: Infinity, startsFromZero: false };
  return {
    least: spec.at('minReplicaCount').integer(),
    most: spec.at('maxReplicaCount').integer(100),
    // With an idle count, the minimum holds only while there is work.
    startsFromZero: !spec.at('idleReplicaCount').present,
  };
}

export function readReplicaRange(type: KindName, object: Field): ReplicaRange {
  if (isOfKind(type, SCALED_OBJECT)) return { ...readScaledObject(object), isOfKeda: true };
  const spec = object.at('spec');
  const [least, most] = [spec.at('minReplicas').integer(1), spec.at('maxReplicas').integer(Infinity)];
  return { least, most, startsFromZero: false, isOfKeda: false };
}
