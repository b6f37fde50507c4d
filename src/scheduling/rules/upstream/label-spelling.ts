// "Did you mean" for a node label that a pod asks for and nearly gets.
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import { NO_DOMAIN } from '../../../cluster/cache/topology.ts';
import type { Node } from '../../../cluster/model/nodes/node.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import {
  type Labels,
  type Requirement,
  formatRequirement,
  holds,
  selectorOf,
} from '../../../cluster/model/selector.ts';
import { nearest } from '../../../util/spelling.ts';
import type { Change, Suggestions } from '../change.ts';

function lastPart(key: string): string {
  return key.slice(key.lastIndexOf('/') + 1);
}

/** The node's label that the requirement most likely misspells, in its key or in its value. */
function meantLabel({ key, values }: Requirement, labels: Labels): [key: string, value: string] | undefined {
  const own = labels.get(key);
  if (own !== undefined) return values.some((value) => nearest(value, [own])) ? [key, own] : undefined;
  const keys = [...labels].filter(([, value]) => values.includes(value)).map(([other]) => other);
  const meant = nearest(key, keys) ?? keys.find((other) => lastPart(other) === lastPart(key));
  return meant === undefined ? undefined : [meant, labels.get(meant) ?? ''];
}

function respell(wrong: Requirement, key: string, value: string): Change {
  return { type: 'respellLabel', was: wrong.key, requirement: formatRequirement(wrong), key, value };
}

/** What some node has is no slip, however like another zone's name it is. */
export function respellings(pod: Pod, { labels }: Node, { nodes }: Cluster): Suggestions {
  const isKnown = ({ key, values }: Requirement): boolean =>
    values.some((value) => nodes.topology(key).domainNamed(value) !== NO_DOMAIN);
  const wanted = [...selectorOf(pod.nodeSelector), ...(pod.nodeAffinity ?? []).flatMap((term) => term.labels)];
  return wanted.flatMap((each) => {
    const meant = each.operator === 'In' && !holds(each, labels.get(each.key)) ? meantLabel(each, labels) : undefined;
    return meant && !isKnown(each) ? [[respell(each, ...meant)]] : [];
  });
}
