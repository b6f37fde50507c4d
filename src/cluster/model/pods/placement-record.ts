// The annotation in which berth notes why it bound a pod where it did.
import { Field } from '../../../util/field.ts';
import type { Labels } from '../selector.ts';
import {
  DELETION_COST,
  LONGEST_ANNOTATION_WHEN_PLACED,
  PLACEMENT_ANNOTATION,
  type Pod,
  deletionCostOf,
} from './pod.ts';

export type ByRule = Readonly<Record<string, number>>;

export const ROUTES = ['steered', 'preempted', 'nominated'] as const;

export interface Preempted {
  readonly count: number;
  /** Some of the victims in the pod's own namespace. Its owner may not be allowed to know of the others. */
  readonly names: readonly string[];
  /** Why the node did not fit while they were there, and the rule that said so. */
  readonly reason?: string;
  readonly rule?: string;
}

export interface PlacementRecord {
  readonly profile: string;
  readonly total?: number;
  /** Set if the pod has its deletion cost from berth. */
  readonly deletionCost?: number;
  /** The best of the other nodes. */
  readonly runnerUp?: { readonly node: string; readonly total: number };
  /** Of the pod that it was written for. */
  readonly uid: string;
  /** How many nodes fit. */
  readonly fit?: number;
  /** Set if those were among a sample of so many. */
  readonly sample?: number;
  /** If only one fit: how many nodes each rule was the first to refuse. */
  readonly refused?: ByRule;
  /** The points that each rule gave the node beyond those of the runner-up. */
  readonly lead?: ByRule;
  /** kube-scheduler added scores of its own, and chose. */
  readonly advised?: boolean;
  /** How the node came to be the pod's nominated one. */
  readonly via?: (typeof ROUTES)[number];
  readonly preempted?: Preempted;
  /** The filters that would have refused the node, had the pod not waited out their maxWait. */
  readonly waived?: readonly string[];
}

/** Left out in this order until the record is short enough. */
const EXPENDABLE = ['refused', 'lead', 'waived', 'runnerUp', 'preempted'] as const;

/** The pod's owner can write the annotation too, so anything else in it counts as none. */
function parse({ annotations }: Pod): PlacementRecord | undefined {
  const integer = (field: Field): number => field.integer();
  const byRule = (field: Field): ByRule => Object.fromEntries(field.map(integer));
  try {
    const record = Field.root(JSON.parse(annotations.get(PLACEMENT_ANNOTATION) ?? ''));
    return {
      profile: record.at('profile').required().text(),
      total: record.at('total').optional(integer),
      deletionCost: record.at('deletionCost').optional(integer),
      runnerUp: record
        .at('runnerUp')
        .optional((other) => ({ node: other.at('node').text(), total: other.at('total').integer() })),
      uid: record.at('uid').required().text(),
      fit: record.at('fit').optional(integer),
      sample: record.at('sample').optional(integer),
      refused: record.at('refused').optional(byRule),
      lead: record.at('lead').optional(byRule),
      advised: record.at('advised').optional((advised) => advised.flag()),
      via: record.at('via').optional((via) => via.choice(ROUTES)),
      preempted: record.at('preempted').optional((victims) => ({
        count: victims.at('count').integer(),
        names: victims.at('names').texts(),
        reason: victims.at('reason').optional((reason) => reason.text()),
        rule: victims.at('rule').optional((rule) => rule.text()),
      })),
      waived: record.at('waived').optional((rules) => rules.texts()),
    };
  } catch {
    return undefined;
  }
}

/** A record that was copied from another pod, as with a manifest from `kubectl get`, is none. */
export function readPlacementRecord(pod: Pod): PlacementRecord | undefined {
  const record = parse(pod);
  return record?.uid === pod.uid ? record : undefined;
}

function serialize(record: PlacementRecord): string {
  const text = JSON.stringify(record);
  const spare = text.length > LONGEST_ANNOTATION_WHEN_PLACED && EXPENDABLE.find((key) => record[key]);
  return spare ? serialize({ ...record, [spare]: undefined }) : text;
}

/** What a Binding adds to its pod. */
export function annotationsOf(record: PlacementRecord): Record<string, string> {
  const { deletionCost } = record;
  return {
    [PLACEMENT_ANNOTATION]: serialize(record),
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
  if (parse(pod)?.deletionCost === deletionCostOf(pod)) annotations.delete(DELETION_COST);
  return annotations;
}
