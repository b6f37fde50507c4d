// The annotation in which berth notes why it bound a pod where it did.
import { Field } from '../../util/field.ts';
import type { Labels } from '../selector.ts';
import { DELETION_COST, PLACEMENT_ANNOTATION, type Pod, deletionCostOf } from './pod.ts';

export interface PlacementRecord {
  readonly profile: string;
  readonly total?: number;
  /** Set if the pod has its deletion cost from berth. */
  readonly deletionCost?: number;
  readonly runnerUp?: { readonly node: string; readonly total: number };
}

/** The pod's owner can write the annotation too, so anything else in it counts as none. */
export function readPlacementRecord({ annotations }: Pod): PlacementRecord | undefined {
  try {
    const record = Field.root(JSON.parse(annotations.get(PLACEMENT_ANNOTATION) ?? ''));
    return {
      profile: record.at('profile').required().text(),
      total: record.at('total').optional((total) => total.integer()),
      deletionCost: record.at('deletionCost').optional((cost) => cost.integer()),
      runnerUp: record
        .at('runnerUp')
        .optional((other) => ({ node: other.at('node').text(), total: other.at('total').integer() })),
    };
  } catch {
    return undefined;
  }
}

/** What a Binding adds to its pod. */
export function annotationsOf(record: PlacementRecord): Record<string, string> {
  const { deletionCost } = record;
  return {
    [PLACEMENT_ANNOTATION]: JSON.stringify(record),
    ...(deletionCost !== undefined && { [DELETION_COST]: String(deletionCost) }),
  };
}

export function withRecord(pod: Pod, record: PlacementRecord): Pod {
  return { ...pod, annotations: new Map([...pod.annotations, ...Object.entries(annotationsOf(record))]) };
}

/** The pod's annotations as they were before its Binding. */
export function annotationsBeforeBinding(pod: Pod): Labels {
  if (!pod.annotations.has(PLACEMENT_ANNOTATION)) return pod.annotations;
  const annotations = new Map(pod.annotations);
  annotations.delete(PLACEMENT_ANNOTATION);
  if (readPlacementRecord(pod)?.deletionCost === deletionCostOf(pod)) annotations.delete(DELETION_COST);
  return annotations;
}
