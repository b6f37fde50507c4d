import { type NodeTerm, describeMismatch, matchesNodeSelector, matchesNodeTerm } from '../../model/node-selector.ts';
import type { Node } from '../../model/node.ts';
import type { Pod } from '../../model/pod.ts';
import { selectorOf } from '../../model/selector.ts';
import { NONE } from '../../util/collections.ts';
import { moreIsBetter } from '../normalize.ts';
import { type Filter, type Rule, type Score, unresolvable, withoutArgs } from '../rule.ts';

const MISMATCH = unresolvable("node(s) didn't match Pod's node affinity/selector");

export function restrictsNodes(pod: Pod): boolean {
  return pod.nodeSelector.size > 0 || pod.nodeAffinity !== undefined;
}

export function acceptsNode(pod: Pod, node: Node): boolean {
  for (const [key, value] of pod.nodeSelector) if (node.labels.get(key) !== value) return false;
  return matchesNodeSelector(pod.nodeAffinity, node);
}

function namesTwoNodes({ fields }: NodeTerm): boolean {
  const [first, ...others] = fields.filter(({ operator }) => operator === 'In');
  return first !== undefined && !first.values.some((name) => others.every(({ values }) => values.includes(name)));
}

const filter: Filter = (pod) => {
  if (!restrictsNodes(pod)) return undefined;
  if (pod.nodeAffinity?.length && pod.nodeAffinity.every(namesTwoNodes)) {
    return { refusal: 'pod affinity terms conflict', detail: 'every term requires two different node names at once' };
  }
  return {
    check: (node) => (acceptsNode(pod, node.object) ? undefined : MISMATCH),
    detail: ({ object }) =>
      pod.nodeAffinity && !matchesNodeSelector(pod.nodeAffinity, object)
        ? describeMismatch(pod.nodeAffinity, object)
        : describeMismatch([{ labels: selectorOf(pod.nodeSelector), fields: NONE }], object),
  };
};

const score: Score = ({ nodePreferences }) => {
  if (nodePreferences.length === 0) return undefined;
  return {
    score(node) {
      let matched = 0;
      for (const { weight, term } of nodePreferences) if (matchesNodeTerm(term, node.object)) matched += weight;
      return matched;
    },
    normalize: moreIsBetter,
  };
};

export const nodeAffinity: Rule = {
  name: 'NodeAffinity',
  aliases: ['MatchNodeSelector', 'CheckNodeSelector'],
  description: 'Enforces nodeSelector and required node affinity, and scores preferred node affinity.',
  filter: { ...withoutArgs(filter), atBind: true },
  score: { ...withoutArgs(score), weight: 2 },
};
