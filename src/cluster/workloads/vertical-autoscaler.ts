// A VerticalPodAutoscaler: what it recommends for each container, and whether new pods are given that.
import { NONE } from '../../util/collections.ts';
import { Field } from '../../util/field.ts';
import type { GroupKind } from '../model/collection.ts';
import { type MilliList, readMilliList } from '../model/resources/resources.ts';

export const VERTICAL_AUTOSCALER: GroupKind = { group: 'autoscaling.k8s.io', kind: 'VerticalPodAutoscaler' };

interface ContainerPolicy {
  readonly resources: readonly string[];
  readonly least: MilliList;
  readonly most: MilliList;
  /** A limit keeps its ratio to the request. Otherwise it stays, and bounds the request. */
  readonly scalesLimits: boolean;
}

export interface VerticalAutoscaler {
  /** With the mode Off it only recommends. */
  readonly isActive: boolean;
  /** Both are by the container's name. The policy `*` is for any other. */
  readonly targets: ReadonlyMap<string, MilliList>;
  readonly policies: ReadonlyMap<string, ContainerPolicy>;
}

function readPolicy(policy: Field): ContainerPolicy {
  const named = policy.at('controlledResources').optional((names) => names.texts()) ?? ['cpu', 'memory'];
  return {
    resources: policy.at('mode').value === 'Off' ? NONE : named,
    least: readMilliList(policy.at('minAllowed')),
    most: readMilliList(policy.at('maxAllowed')),
    scalesLimits: policy.at('controlledValues').value !== 'RequestsOnly',
  };
}

/** A manifest has no status, so it keeps the recommendations of the object that it changes. */
export function readVerticalAutoscaler(object: Field, before: VerticalAutoscaler | undefined): VerticalAutoscaler {
  const byContainer = <T>(list: Field, read: (item: Field) => T): Map<string, T> =>
    new Map(list.list((item) => [item.at('containerName').text(), read(item)]));
  const [spec, recommendation] = [object.at('spec'), object.at('status').at('recommendation')];
  const targets = byContainer(recommendation.at('containerRecommendations'), (item) =>
    readMilliList(item.at('target')),
  );
  const mode = spec.at('updatePolicy').at('updateMode').value;
  return {
    // YAML 1.1 reads a bare Off as false.
    isActive: mode !== 'Off' && mode !== false,
    targets: recommendation.present ? targets : (before?.targets ?? targets),
    policies: byContainer(spec.at('resourcePolicy').at('containerPolicies'), readPolicy),
  };
}

/** The requests for a container, within what its policy allows. */
export function recommendationFor(
  { targets, policies }: VerticalAutoscaler,
  container: string,
): { readonly requests: MilliList; readonly scalesLimits: boolean } {
  const { resources, least, most, scalesLimits } =
    policies.get(container) ?? policies.get('*') ?? readPolicy(Field.root({}));
  const requests = [...(targets.get(container) ?? [])]
    .filter(([name, milli]) => milli > 0 && resources.includes(name))
    .map(
      ([name, milli]) => [name, Math.min(most.get(name) || Infinity, Math.max(least.get(name) ?? 0, milli))] as const,
    );
  return { requests: new Map(requests), scalesLimits };
}
