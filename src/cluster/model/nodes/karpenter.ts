// A NodePool of Karpenter's: the nodes that it may add, and how many.
import { compact } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';
import type { GroupKind } from '../collection.ts';
import { readIdentity } from '../meta.ts';
import { readMilliList, type Resources, roundUp } from '../resources/resources.ts';
import { type Labels, readRequirement, type Requirement, type Selector, SET_OPERATORS } from '../selector.ts';
import { readTaint, type Taint } from './taints.ts';

export const KARPENTER_POOL: GroupKind = { group: 'karpenter.sh', kind: 'NodePool' };
export const KARPENTER_POOL_LABEL = 'karpenter.sh/nodepool';

export interface KarpenterPool {
  readonly name: string;
  /** Each new node has these two, and meets the requirements. */
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly requirements: Selector;
  /** For all of its nodes together. The name `nodes` stands for their number. */
  readonly limits: Resources;
  /** The names that have a limit, as that may be zero. */
  readonly limited: readonly string[];
  /** It has a fixed number of nodes, so it neither grows nor shrinks. */
  readonly isStatic: boolean;
  readonly isReady: boolean;
  /** The highest is tried first. */
  readonly weight: number;
}

/** Karpenter also has Gte and Lte, which take whole numbers. */
function readPoolRequirement(field: Field): Requirement {
  const operator = field.at('operator').value;
  if (operator !== 'Gte' && operator !== 'Lte') return readRequirement(field, [...SET_OPERATORS, 'Gt', 'Lt']);
  const bound = Number(field.at('values').texts()[0]) + (operator === 'Gte' ? -1 : 1);
  return { key: field.at('key').text(), operator: operator === 'Gte' ? 'Gt' : 'Lt', values: [String(bound)] };
}

export function readKarpenterPool(object: Field): KarpenterPool {
  const { name } = readIdentity(object, false);
  const spec = object.at('spec');
  const [template, limits] = [spec.at('template'), readMilliList(spec.at('limits'))];
  const isUnready = (condition: Field): boolean =>
    condition.at('type').value === 'Ready' && condition.at('status').value === 'False';
  return {
    name,
    labels: new Map(template.at('metadata').at('labels').textMap()).set(KARPENTER_POOL_LABEL, name),
    taints: compact(template.at('spec').at('taints').list(readTaint)),
    requirements: template.at('spec').at('requirements').list(readPoolRequirement),
    limits: roundUp(limits),
    limited: [...limits.keys()],
    isStatic: spec.at('replicas').present,
    isReady:
      !object.at('metadata').at('deletionTimestamp').present &&
      !object.at('status').at('conditions').items().some(isUnready),
    weight: spec.at('weight').integer(),
  };
}
