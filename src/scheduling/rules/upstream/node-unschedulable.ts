import { CORDON_TAINT, isTolerated } from '../../../cluster/model/nodes/taints.ts';
import { type Filter, type NodeFilter, type Rule, unresolvable, withoutArgs } from '../rule.ts';

const CORDONED = unresolvable('node(s) were unschedulable');

const notCordoned: NodeFilter = {
  reads: [],
  check: (node) => (node.object.unschedulable ? CORDONED : undefined),
  detail: () => 'the node is cordoned',
  suggest: ({ name }) => [[{ type: 'uncordon', node: name }]],
};

const filter: Filter = (pod) => (isTolerated(CORDON_TAINT, pod.tolerations) ? undefined : notCordoned);

export const nodeUnschedulable: Rule = {
  name: 'NodeUnschedulable',
  aliases: ['CheckNodeUnschedulable'],
  description: 'Keeps pods off cordoned nodes, unless they tolerate node.kubernetes.io/unschedulable.',
  filter: { ...withoutArgs(filter), phases: ['bind'] },
};
