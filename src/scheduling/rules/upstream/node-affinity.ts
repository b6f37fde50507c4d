import { z } from 'zod';
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import {
  type NodeTerm,
  describeMismatch,
  matchesNodeSelector,
  matchesNodeTerm,
} from '../../../cluster/model/nodes/node-selector.ts';
import type { Node } from '../../../cluster/model/nodes/node.ts';
import { readNodeAffinity } from '../../../cluster/model/pods/affinity.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { readWith } from '../../../cluster/model/schemas.ts';
import { selectorOf } from '../../../cluster/model/selector.ts';
import { NONE, sumOf } from '../../../util/collections.ts';
import type { Change, Suggestions } from '../change.ts';
import { moreIsBetter } from '../normalize.ts';
import {
  type Filter,
  type NodeFilter,
  type Rule,
  type Score,
  type Status,
  type Use,
  unresolvable,
  withArgs,
} from '../rule.ts';
import { respellings } from './label-spelling.ts';

const MISMATCH = unresolvable("node(s) didn't match Pod's node affinity/selector");
const ADDED_MISMATCH = unresolvable("node(s) didn't match scheduler-enforced node affinity");
const NOT_NAMED = unresolvable("node(s) didn't satisfy plugin(s) [NodeAffinity]");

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

const args = z.strictObject({
  addedAffinity: readWith(z.looseObject({}), readNodeAffinity)
    .optional()
    .describe('Node affinity that every pod gets besides its own, written as in a pod.'),
});

/** If every term names its nodes, kube-scheduler runs no filter on any other. */
function namedNodesOnly(pod: Pod, refusal: Status): NodeFilter | undefined {
  const named = pod.nodeAffinity?.map(({ fields }) => fields.filter(({ operator }) => operator === 'In'));
  if (!named?.length || named.some((term) => term.length === 0)) return undefined;
  return {
    check: ({ name }) =>
      named.some((term) => term.every(({ values }) => values.includes(name))) ? undefined : refusal,
    reads: ['named', named],
    detail: () => 'its node affinity names other nodes',
    suggest: () => [[DROP_AFFINITY]],
  };
}

function createFilter({ addedAffinity }: z.output<typeof args>, { features }: Use): Filter {
  const added = addedAffinity?.nodeAffinity;
  return (pod, { cluster }) => {
    if (!restrictsNodes(pod) && !added) return undefined;
    if (pod.nodeAffinity?.length && pod.nodeAffinity.every(namesTwoNodes)) {
      return { refusal: 'pod affinity terms conflict', detail: 'every term requires two different node names at once' };
    }
    return {
      first: namedNodesOnly(pod, { ...NOT_NAMED, unreported: !features.reportsUnnamedNodes }),
      reads: [[...pod.nodeSelector], pod.nodeAffinity],
      check({ object }) {
        if (!matchesNodeSelector(added, object)) return ADDED_MISMATCH;
        return acceptsNode(pod, object) ? undefined : MISMATCH;
      },
      detail({ object }) {
        const unmet = [added, pod.nodeAffinity].find((selector) => !matchesNodeSelector(selector, object));
        return describeMismatch(unmet ?? [{ labels: selectorOf(pod.nodeSelector), fields: NONE }], object);
      },
      suggest: (node) => (matchesNodeSelector(added, node.object) ? suggest(pod, node, cluster) : []),
    };
  };
}

const DROP_AFFINITY: Change = { type: 'dropNodeAffinity' };

function suggest(pod: Pod, { object, name }: NodeInfo, cluster: Cluster): Suggestions {
  const missing = [...pod.nodeSelector].filter(([key, value]) => object.labels.get(key) !== value);
  const affinity = matchesNodeSelector(pod.nodeAffinity, object) ? [] : [DROP_AFFINITY];
  const inPod = missing.map(([key]): Change => ({ type: 'dropNodeSelector', key }));
  const onNode = missing.map(([key, value]): Change => ({ type: 'label', node: name, key, value }));
  // Adding a label is harmless. Changing one, such as a zone, would make it untrue.
  const mayLabel = missing.length > 0 && !missing.some(([key]) => object.labels.has(key));
  const ways = (mayLabel ? [inPod, onNode] : [inPod]).map((changes) => changes.concat(affinity));
  return [...respellings(pod, object, cluster), ...ways];
}

const createScore =
  ({ addedAffinity }: z.output<typeof args>): Score =>
  (pod) => {
    const nodePreferences = addedAffinity?.nodePreferences.concat(pod.nodePreferences) ?? pod.nodePreferences;
    if (nodePreferences.length === 0) return undefined;
    return {
      reads: pod.nodePreferences,
      highest: sumOf(nodePreferences, ({ weight }) => weight),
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
  filter: { ...withArgs(args, createFilter), phases: ['bind', 'running'] },
  score: { ...withArgs(args, createScore), weight: 2 },
};
