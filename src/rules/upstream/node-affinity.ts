import type { NodeInfo } from '../../cache/node-info.ts';
import { type NodeTerm, describeMismatch, matchesNodeSelector, matchesNodeTerm } from '../../model/node-selector.ts';
import type { Node } from '../../model/node.ts';
import type { Pod } from '../../model/pod.ts';
import { selectorOf } from '../../model/selector.ts';
import { NONE } from '../../util/collections.ts';
import { moreIsBetter } from '../normalize.ts';
import { type Filter, type Rule, type Score, unresolvable, withoutArgs } from '../rule.ts';
import type { Change, Suggestions } from '../suggestion.ts';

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
    suggest: (node) => suggest(pod, node),
  };
};

const DROP_AFFINITY: Change = {
  json: { type: 'dropNodeAffinity' },
  description: 'drop the required node affinity',
  toPod: (pod) => ({ ...pod, nodeAffinity: undefined }),
};

function suggest(pod: Pod, { object, name }: NodeInfo): Suggestions {
  const missing = [...pod.nodeSelector].filter(([key, value]) => object.labels.get(key) !== value);
  const affinity = matchesNodeSelector(pod.nodeAffinity, object) ? [] : [DROP_AFFINITY];
  const inPod = missing.map(([key]): Change => ({
    json: { type: 'dropNodeSelector', key },
    description: `remove ${key} from nodeSelector`,
    toPod: (given) => ({ ...given, nodeSelector: new Map([...given.nodeSelector].filter(([other]) => other !== key)) }),
  }));
  const onNode = missing.map(([key, value]): Change => ({
    json: { type: 'label', node: name, key, value },
    description: `label ${name} ${key}=${value}`,
    topic: `label ${key}=${value}`,
    toNode: (node) => ({ ...node, labels: new Map(node.labels).set(key, value) }),
  }));
  // Adding a label is harmless. Changing one, such as a zone, would make it untrue.
  const mayLabel = missing.length > 0 && !missing.some(([key]) => object.labels.has(key));
  return (mayLabel ? [inPod, onNode] : [inPod]).map((changes) => [...changes, ...affinity]);
}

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
