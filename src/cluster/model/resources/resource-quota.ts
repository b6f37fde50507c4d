import type { Field } from '../../../util/field.ts';
import { type Identity, readIdentity } from '../meta.ts';
import { type Requirement, SET_OPERATORS, type Selector } from '../selector.ts';
import { type MilliList, readMilliList } from './resources.ts';

export interface ResourceQuota extends Identity {
  readonly hard: MilliList;
  /** As far as the status gives it. */
  readonly used: MilliList;
  /** Each key is the name of a scope. */
  readonly scopes: Selector;
  /** Those under `scopes`, which cannot change. */
  readonly namedScopes: ReadonlySet<string>;
}

export function readQuota(object: Field): ResourceQuota {
  const spec = object.at('spec');
  const named = spec.at('scopes').list((scope): Requirement => ({ key: scope.text(), operator: 'Exists', values: [] }));
  const selected = spec
    .at('scopeSelector')
    .at('matchExpressions')
    .list((item): Requirement => ({
      key: item.at('scopeName').required().text(),
      operator: item.at('operator').choice(SET_OPERATORS) ?? 'Unknown',
      values: item.at('values').texts(),
    }));
  return {
    ...readIdentity(object, true),
    hard: readMilliList(spec.at('hard')),
    used: readMilliList(object.at('status').at('used')),
    scopes: [...named, ...selected],
    namedScopes: new Set(spec.at('scopes').texts()),
  };
}
