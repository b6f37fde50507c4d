import type { Field } from '../../../util/field.ts';
import {
  type Labels,
  SET_OPERATORS,
  type Selector,
  formatRequirement,
  holds,
  matches,
  readRequirement,
} from '../selector.ts';

export interface NodeTerm {
  readonly labels: Selector;
  /** Requirements on `metadata.name`. */
  readonly fields: Selector;
}

/** Alternatives: one term must match. */
export type NodeSelector = readonly NodeTerm[];

export interface NodePreference {
  readonly weight: number;
  readonly term: NodeTerm;
}

interface Named {
  readonly name: string;
  readonly labels: Labels;
}

const NODE_OPERATORS = [...SET_OPERATORS, 'Gt', 'Lt'] as const;

export function readNodeTerm(field: Field): NodeTerm {
  return {
    labels: field.at('matchExpressions').list((item) => readRequirement(item, NODE_OPERATORS)),
    fields: field.at('matchFields').list((item) => {
      const requirement = readRequirement(item, ['In', 'NotIn']);
      return item.at('key').choice(['metadata.name']) ? requirement : { ...requirement, operator: 'Unknown' };
    }),
  };
}

export function readNodeSelector(field: Field): NodeSelector {
  return field.at('nodeSelectorTerms').list(readNodeTerm);
}

export function nodeNamed(name: string): NodeSelector {
  return [{ labels: [], fields: [{ key: 'metadata.name', operator: 'In', values: [name] }] }];
}

/** An empty term matches no node. */
export function matchesNodeTerm({ labels, fields }: NodeTerm, node: Named): boolean {
  if (labels.length + fields.length === 0) return false;
  return matches(labels, node.labels) && fields.every((requirement) => holds(requirement, node.name));
}

export function matchesNodeSelector(selector: NodeSelector | undefined, node: Named): boolean {
  return selector === undefined || selector.some((term) => matchesNodeTerm(term, node));
}

/** Says, for each alternative, the first requirement that the node misses. */
export function describeMismatch(selector: NodeSelector, node: Named): string {
  const misses = selector.map(({ labels, fields }) => {
    const label = labels.find((requirement) => !holds(requirement, node.labels.get(requirement.key)));
    if (label) {
      const value = node.labels.get(label.key);
      return `${formatRequirement(label)} (node has ${value === undefined ? 'no such label' : `"${value}"`})`;
    }
    const field = fields.find((requirement) => !holds(requirement, node.name));
    return field ? formatRequirement(field) : 'an empty term, which matches no node';
  });
  return `needs ${misses.join(' or ') || 'one of no terms'}`;
}
