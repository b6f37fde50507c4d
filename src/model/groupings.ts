// The objects that group pods: namespaces, services, controllers and disruption budgets.
import type { Field } from '../util/field.ts';
import { type Identity, readIdentity } from './meta.ts';
import { type Labels, type Selector, readLabelSelector, selectorOf } from './selector.ts';

export interface Namespace extends Identity {
  readonly kind: 'Namespace';
  readonly labels: Labels;
}

export type SelectorOwnerKind = 'Service' | 'ReplicationController' | 'ReplicaSet' | 'StatefulSet';

export interface SelectorOwner extends Identity {
  readonly kind: SelectorOwnerKind;
  readonly selector: Selector;
}

export interface PodDisruptionBudget extends Identity {
  readonly kind: 'PodDisruptionBudget';
  readonly selector: Selector;
  readonly disruptionsAllowed: number;
  /** How many healthy pods the status had counted. */
  readonly currentHealthy: number;
  readonly desiredHealthy: number;
  /** The status was computed for the present spec. */
  readonly observed: boolean;
  readonly evictsUnhealthy: boolean;
  /** For a budget from a file with no status: how many of so many pods must stay. */
  readonly wanted: ((pods: number) => number) | undefined;
  /** Names of pods whose eviction the status already counts. */
  readonly disruptedPods: ReadonlySet<string>;
}

export const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

export function readNamespace(object: Field): Namespace {
  const identity = readIdentity(object, false);
  const labels = new Map(object.at('metadata').at('labels').textMap()).set(NAMESPACE_NAME_LABEL, identity.name);
  return { kind: 'Namespace', ...identity, labels };
}

export function readSelectorOwner(kind: SelectorOwnerKind, object: Field): SelectorOwner {
  const field = object.at('spec').at('selector');
  const plain = kind === 'Service' || kind === 'ReplicationController';
  const selector = plain ? selectorOf(field.textMap()) : (field.optional(readLabelSelector) ?? []);
  return { kind, ...readIdentity(object, true), selector };
}

function readWanted(spec: Field): (pods: number) => number {
  const atMost = spec.at('maxUnavailable');
  const field = atMost.present ? atMost : spec.at('minAvailable');
  const [, percent] = /^(\d+)%$/.exec(typeof field.value === 'string' ? field.value : '') ?? [];
  const fixed = percent === undefined ? field.integer() : 0;
  const isCeiling = atMost.present;
  return (pods) => {
    const count = percent === undefined ? fixed : Math.ceil((pods * Number(percent)) / 100);
    return isCeiling ? Math.max(0, pods - count) : count;
  };
}

export function readBudget(object: Field): PodDisruptionBudget {
  const [spec, status] = [object.at('spec'), object.at('status')];
  const generation = object.at('metadata').at('generation').integer();
  return {
    kind: 'PodDisruptionBudget',
    ...readIdentity(object, true),
    selector: readLabelSelector(spec.at('selector')),
    disruptionsAllowed: status.at('disruptionsAllowed').integer(),
    currentHealthy: status.at('currentHealthy').integer(),
    desiredHealthy: status.at('desiredHealthy').integer(),
    observed: status.at('observedGeneration').integer(generation) >= generation,
    evictsUnhealthy: spec.at('unhealthyPodEvictionPolicy').value === 'AlwaysAllow',
    wanted: status.at('disruptionsAllowed').present ? undefined : readWanted(spec),
    disruptedPods: new Set(status.at('disruptedPods').textMap().keys()),
  };
}
