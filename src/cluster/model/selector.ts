import { NONE } from '../../util/collections.ts';
import type { Field } from '../../util/field.ts';

export type Labels = ReadonlyMap<string, string>;

export const SET_OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'] as const;

export interface Requirement {
  readonly key: string;
  /** `Unknown` stands for an operator from a newer Kubernetes. It holds for everything. */
  readonly operator: (typeof SET_OPERATORS)[number] | 'Gt' | 'Lt' | 'Unknown';
  readonly values: readonly string[];
}

/** Requirements that must all hold; with none, everything matches. */
export type Selector = readonly Requirement[];

/** What Kubernetes makes of a null selector. */
export const MATCH_NOTHING: Selector = [{ key: '', operator: 'In', values: NONE }];

const INT64_LIMIT = 2n ** 63n;

export function parseInt64(text: string | undefined): bigint | undefined {
  if (text === undefined || !/^[+-]?\d{1,63}$/.test(text)) return undefined;
  const value = BigInt(text);
  return value >= -INT64_LIMIT && value < INT64_LIMIT ? value : undefined;
}

export function holds({ operator, values }: Requirement, value: string | undefined): boolean {
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Unknown':
      return true;
    default: {
      const [actual, bound] = [parseInt64(value), parseInt64(values[0])];
      if (actual === undefined || bound === undefined || values.length !== 1) return false;
      return operator === 'Gt' ? actual > bound : actual < bound;
    }
  }
}

export function matches(selector: Selector, labels: Labels): boolean {
  for (const requirement of selector) if (!holds(requirement, labels.get(requirement.key))) return false;
  return true;
}

export function isUnderstood(selector: Selector): boolean {
  return selector.every(({ operator }) => operator !== 'Unknown');
}

export function selectorOf(labels: Iterable<readonly [string, string]>): Selector {
  const selector = Array.from(labels, ([key, value]): Requirement => ({ key, operator: 'In', values: [value] }));
  return selector.length === 0 ? NONE : selector;
}

export function readRequirement(field: Field, operators: readonly Requirement['operator'][]): Requirement {
  return {
    key: field.at('key').required().text(),
    operator: field.at('operator').choice(operators) ?? 'Unknown',
    values: field.at('values').texts(),
  };
}

export function readLabelSelector(field: Field): Selector {
  if (!field.present) return MATCH_NOTHING;
  const expressions = field.at('matchExpressions').list((item) => readRequirement(item, SET_OPERATORS));
  return selectorOf(field.at('matchLabels').textMap()).concat(expressions);
}

export function formatRequirement({ key, operator, values }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  if (operator === 'Gt' || operator === 'Lt') return `${key}${operator === 'Gt' ? '>' : '<'}${values.join(',')}`;
  if (operator !== 'Unknown' && values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values[0]}`;
  return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
}

export function formatSelector(selector: Selector): string {
  if (selector === MATCH_NOTHING) return '<nothing>';
  return selector.length === 0 ? '<anything>' : selector.map(formatRequirement).join(',');
}

export function sameLabels(a: Labels, b: Labels): boolean {
  return a.size === b.size && [...a].every(([key, value]) => b.get(key) === value);
}
