import { type Filter, type Rule, unresolvable, withoutArgs } from '../rule.ts';

const OTHER_NODE = unresolvable("node(s) didn't match the requested node name");

const filter: Filter = ({ nodeName }) => {
  if (nodeName === '') return undefined;
  return {
    reads: nodeName,
    check: (node) => (node.name === nodeName ? undefined : OTHER_NODE),
    detail: () => `spec.nodeName is ${nodeName}`,
    suggest: () => [[{ type: 'dropNodeName' }]],
  };
};

export const nodeName: Rule = {
  name: 'NodeName',
  aliases: ['HostName'],
  description: 'Keeps a pod that sets spec.nodeName off every other node.',
  filter: { ...withoutArgs(filter), phases: ['bind'] },
};
