// The objects that group pods: namespaces, services, controllers and disruption budgets.
import type { Field } from '../../util/field.ts';
import { readIntOrPercent, scaled } from '../workloads/int-or-percent.ts';
import { groupOf, type KindName } from './collection.ts';
import { type Identity, readAnnotations, readIdentity } from './meta.ts';
import { type Labels, type Selector, readLabelSelector, selectorOf } from './selector.ts';

export interface Namespace extends Identity {
  readonly kind: 'Namespace';
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly terminating: boolean;
}

export type SelectorOwnerKind = 'Service' | 'ReplicationController' | 'ReplicaSet' | 'StatefulSet' | 'Job';

export interface SelectorOwner extends Identity {
  readonly kind: SelectorOwnerKind;
  readonly selector: Selector;
  /** How many pods a controller runs at once. */
  readonly size: number;
  /** When a Job's activeDeadlineSeconds are over, if it has some. Infinity until it has started. */
  readonly endsAt?: number;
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
  /** Its controller has written the status, and for the present spec. */
  readonly hasStatus: boolean;
  /** How many of so many pods must stay. */
  readonly wanted: (pods: number) => number;
  /** That depends on the number of replicas that the pods' controllers ask for. */
  readonly needsScale: boolean;
  /** Names of pods whose eviction the status already counts. */
  readonly disruptedPods: ReadonlySet<string>;
}

export const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

export function readNamespace(object: Field): Namespace {
  const identity = readIdentity(object, false);
  const labels = new Map(object.at('metadata').at('labels').textMap()).set(NAMESPACE_NAME_LABEL, identity.name);
  const metadata = object.at('metadata');
  const annotations = readAnnotations(metadata);
  return { kind: 'Namespace', ...identity, labels, annotations, terminating: metadata.at('deletionTimestamp').present };
}

/** The store that has the controller, if one does. A custom kind may have a built-in one's name. */
export function selectorOwnerKindOf({ apiVersion, kind }: KindName): SelectorOwnerKind | undefined {
  const kinds = ['ReplicationController', 'ReplicaSet', 'StatefulSet', 'Job'] as const;
  return groupOf(apiVersion).includes('.') ? undefined : kinds.find((each) => each === kind);
}

export function jobSize(spec: Field, status: Field): number {
  return Math.min(
    spec.at('parallelism').integer(1),
    spec.at('completions').integer(Infinity) - status.at('succeeded').integer(),
  );
}

export function readSelectorOwner(kind: SelectorOwnerKind, object: Field): SelectorOwner {
  const field = object.at('spec').at('selector');
  const plain = kind === 'Service' || kind === 'ReplicationController';
  const deadline = object.at('spec').at('activeDeadlineSeconds');
  const selector = plain ? selectorOf(field.textMap()) : (field.optional(readLabelSelector) ?? []);
  return {
    kind,
    ...readIdentity(object, true),
    selector,
    size:
      kind === 'Job' ? jobSize(object.at('spec'), object.at('status')) : object.at('spec').at('replicas').integer(1),
    endsAt: deadline.optional(
      (seconds) => (object.at('status').at('startTime').time() ?? Infinity) + 1000 * seconds.integer(),
    ),
  };
}

export function readWanted(spec: Field): Pick<PodDisruptionBudget, 'wanted' | 'needsScale'> {
  const isCeiling = spec.at('maxUnavailable').present;
  const amount = readIntOrPercent(spec.at(isCeiling ? 'maxUnavailable' : 'minAvailable'), 0);
  return {
    wanted: (pods) =>
      isCeiling ? Math.max(0, pods - scaled(amount, pods, Math.ceil)) : scaled(amount, pods, Math.ceil),
    needsScale: isCeiling || amount.isPercent,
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
    hasStatus: status.at('disruptionsAllowed').present && status.at('observedGeneration').integer() >= generation,
    ...readWanted(spec),
    disruptedPods: new Set(status.at('disruptedPods').textMap().keys()),
  };
}
