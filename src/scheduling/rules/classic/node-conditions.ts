import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { type Filter, type NodeFilter, type Rule, unresolvable, withoutArgs } from '../rule.ts';

/** Reason to detail. */
function ailments({ object: { conditions, unschedulable } }: NodeInfo): Map<string, string> {
  const ready = conditions.get('Ready') ?? 'True';
  const network = conditions.get('NetworkUnavailable') ?? 'False';
  const found = new Map<string, string>();
  if (ready !== 'True') found.set('node(s) were not ready', `Ready is ${ready}`);
  if (network !== 'False') found.set('node(s) had unavailable network', `NetworkUnavailable is ${network}`);
  if (unschedulable) found.set('node(s) were unschedulable', 'the node is cordoned');
  return found;
}

const healthy: NodeFilter = {
  check(node) {
    const found = ailments(node);
    return found.size === 0 ? undefined : unresolvable(...found.keys());
  },
  detail: (node, reason) => ailments(node).get(reason) ?? '',
};

export const checkNodeCondition: Rule = {
  name: 'CheckNodeCondition',
  description: 'Refuses a node that is not ready, has no network or is cordoned, whatever the pod tolerates.',
  filter: { ...withoutArgs<Filter>(() => healthy), phases: ['bind'] },
};

function pressureRule(kind: string, pods: string, appliesTo: (pod: Pod) => boolean = () => true): Rule {
  const status = unresolvable(`node(s) had ${kind.toLowerCase()} pressure`);
  const relaxed: NodeFilter = {
    check: (node) => (node.object.conditions.get(`${kind}Pressure`) === 'True' ? status : undefined),
    detail: () => `${kind}Pressure is True`,
  };
  return {
    name: `CheckNode${kind}Pressure`,
    description: `Keeps ${pods} off a node whose ${kind}Pressure condition is True.`,
    filter: { ...withoutArgs<Filter>((pod) => (appliesTo(pod) ? relaxed : undefined)), phases: ['bind'] },
  };
}

export const pressureRules: readonly Rule[] = [
  pressureRule('Memory', 'BestEffort pods', (pod) => pod.bestEffort),
  pressureRule('Disk', 'all pods'),
  pressureRule('PID', 'all pods'),
];
