import { NONE, compact } from '../../../util/collections.ts';
import type { Field } from '../../../util/field.ts';
import { type NodePreference, type NodeSelector, readNodeSelector, readNodeTerm } from '../nodes/node-selector.ts';
import { type Labels, MATCH_NOTHING, type Selector, isUnderstood, readLabelSelector, selectorOf } from '../selector.ts';

export const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
export const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

export interface PodTerm {
  readonly kind: 'affinity' | 'antiAffinity' | 'preference';
  /** For a preference; below zero when it is for anti-affinity. */
  readonly weight: number;
  readonly selector: Selector;
  readonly namespaces: readonly string[];
  readonly namespaceSelector: Selector | undefined;
  readonly topologyKey: string;
}

export interface SpreadConstraint {
  readonly hard: boolean;
  readonly maxSkew: number;
  readonly minDomains: number;
  readonly topologyKey: string;
  readonly selector: Selector;
  readonly honorAffinity: boolean;
  readonly honorTaints: boolean;
}

/** Where a pod asks to run. */
export interface PodConstraints {
  readonly nodeSelector: Labels;
  readonly nodeAffinity: NodeSelector | undefined;
  readonly nodePreferences: readonly NodePreference[];
  readonly podTerms: readonly PodTerm[];
  readonly spread: readonly SpreadConstraint[];
}

/** A term that berth cannot evaluate is left out, so that it never rejects a node. */
function readPodTerm(field: Field, kind: PodTerm['kind'], weight: number, namespace: string): PodTerm | undefined {
  const selector = readLabelSelector(field.at('labelSelector'));
  const namespaceSelector = field.at('namespaceSelector').optional(readLabelSelector);
  const listed = field.at('namespaces').texts();
  const topologyKey = field.at('topologyKey').required().text();
  if (!isUnderstood(selector) || !isUnderstood(namespaceSelector ?? NONE)) return undefined;
  const namespaces = listed.length === 0 && !namespaceSelector ? [namespace] : listed;
  return { kind, weight, selector, namespaces, namespaceSelector, topologyKey };
}

function readPodTerms(field: Field, kind: 'affinity' | 'antiAffinity', namespace: string): (PodTerm | undefined)[] {
  const sign = kind === 'affinity' ? 1 : -1;
  const readPreference = (item: Field): PodTerm | undefined =>
    readPodTerm(item.at('podAffinityTerm'), 'preference', sign * item.at('weight').integer(), namespace);
  return [
    ...field.at(REQUIRED).list((item) => readPodTerm(item, kind, 0, namespace)),
    ...field.at(PREFERRED).list(readPreference),
  ];
}

export function readSpread(field: Field, labels: Labels): SpreadConstraint | undefined {
  const when = field.at('whenUnsatisfiable').choice(['DoNotSchedule', 'ScheduleAnyway']);
  const affinityPolicy = field.at('nodeAffinityPolicy').choice(['Honor', 'Ignore'], 'Honor');
  const taintsPolicy = field.at('nodeTaintsPolicy').choice(['Honor', 'Ignore'], 'Ignore');
  const selector = readLabelSelector(field.at('labelSelector'));
  if (!when || !affinityPolicy || !taintsPolicy || !isUnderstood(selector)) return undefined;
  const keys = field.at('matchLabelKeys').texts();
  const own = selectorOf([...labels].filter(([key]) => keys.includes(key)));
  return {
    hard: when === 'DoNotSchedule',
    maxSkew: field.at('maxSkew').required().integer(),
    minDomains: field.at('minDomains').integer(1),
    topologyKey: field.at('topologyKey').required().text(),
    selector: selector === MATCH_NOTHING ? selector : selector.concat(own),
    honorAffinity: affinityPolicy === 'Honor',
    honorTaints: taintsPolicy === 'Honor',
  };
}

export function readNodeAffinity(field: Field): Pick<PodConstraints, 'nodeAffinity' | 'nodePreferences'> {
  return {
    nodeAffinity: field.at(REQUIRED).optional(readNodeSelector),
    nodePreferences: field
      .at(PREFERRED)
      .list((item) => ({ weight: item.at('weight').integer(), term: readNodeTerm(item.at('preference')) })),
  };
}

export function readConstraints(spec: Field, namespace: string, labels: Labels): PodConstraints {
  const affinity = spec.at('affinity');
  const { nodeAffinity, nodePreferences } = readNodeAffinity(affinity.at('nodeAffinity'));
  return {
    nodeSelector: spec.at('nodeSelector').textMap(),
    nodeAffinity,
    nodePreferences,
    podTerms: compact([
      ...readPodTerms(affinity.at('podAffinity'), 'affinity', namespace),
      ...readPodTerms(affinity.at('podAntiAffinity'), 'antiAffinity', namespace),
    ]),
    spread: compact(spec.at('topologySpreadConstraints').list((item) => readSpread(item, labels))),
  };
}
