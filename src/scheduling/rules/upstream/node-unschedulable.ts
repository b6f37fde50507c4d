import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { type Node, withCordon } from '../../../cluster/model/nodes/node.ts';
import { CORDON_TAINT, isTolerated } from '../../../cluster/model/nodes/taints.ts';
import { type Filter, type NodeFilter, type Rule, unresolvable, withoutArgs } from '../rule.ts';
import type { Change } from '../suggestion.ts';

const CORDONED = unresolvable('node(s) were unschedulable');

const notCordoned: NodeFilter = {
  reads: [],
  check: (node) => (node.object.unschedulable ? CORDONED : undefined),
  detail: () => 'the node is cordoned',
  suggest: (node) => [[uncordon(node)]],
};

const filter: Filter = (pod) => (isTolerated(CORDON_TAINT, pod.tolerations) ? undefined : notCordoned);

export function uncordon({ name }: NodeInfo): Change {
  const toNode = (node: Node): Node => withCordon(node, false);
  return { json: { type: 'uncordon', node: name }, description: `uncordon ${name}`, topic: 'uncordon', toNode };
}

export const nodeUnschedulable: Rule = {
  name: 'NodeUnschedulable',
  aliases: ['CheckNodeUnschedulable'],
  description: 'Keeps pods off cordoned nodes, unless they tolerate node.kubernetes.io/unschedulable.',
  filter: { ...withoutArgs(filter), phases: ['bind'] },
};
