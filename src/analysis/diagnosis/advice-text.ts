// The sentences that the terminal and the page share.
import type { NoPreemption } from '../../scheduling/cycle/preemption/default-preemption.ts';
import { plural, someOf } from '../../util/text.ts';
import type { PreemptionOutlook } from './explanation.ts';
import type { Fix } from './fixes.ts';

export const NO_FIX = 'No small change to the pod, to one node or to a claim.';

export function describeFix({ description, nodeCount, nodes }: Fix): string {
  return `${description}: ${plural(nodeCount, 'node')} (${nodes.slice(0, 2).join(', ')}${nodeCount > 2 ? ', …' : ''})`;
}

export function describePreemption(outlook: PreemptionOutlook): string {
  if (!outlook.helps) return `Preemption would not help: ${outlook.reason}.`;
  const victims = outlook.victims.map(({ namespace, name, priority }) => `${namespace}/${name} (priority ${priority})`);
  if (outlook.underWay) return `Preemption is under way on ${outlook.node}: it waits for ${someOf(victims, 5)} to end.`;
  const budgets = outlook.budgetViolations > 0 ? ', which breaks a disruption budget' : '';
  return `Preemption would make room on ${outlook.node} by evicting ${someOf(victims, 5)}${budgets}.`;
}

export function describeNoPreemption(cause: NoPreemption): string {
  switch (cause.code) {
    case 'switchedOff':
      return "kube-scheduler's configuration switches DefaultPreemption off";
    case 'never':
      return 'the pod has preemptionPolicy: Never';
    case 'underWay':
      return `it is waiting for its victims on ${cause.node} to end`;
    case 'unresolvable':
      return "no node fails only for causes that kube-scheduler's preemption can remove";
    case 'vetoed':
      return `berth would veto it (${cause.veto.cause} on ${cause.node}: ${cause.veto.detail})`;
    case 'noVictims':
      return 'evicting pods of lower priority would not make room on any node';
  }
}
