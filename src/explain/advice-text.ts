// The sentences that the terminal and the page share.
import type { PlacementRecord } from '../model/placement-record.ts';
import { plural, someOf } from '../util/text.ts';
import type { PreemptionOutlook } from './explanation.ts';
import type { Fix } from './fixes.ts';

export const NO_FIX = 'No small change to the pod, to one node or to a claim.';

export function describeFix({ description, nodeCount, nodes }: Fix): string {
  return `${description}: ${plural(nodeCount, 'node')} (${nodes.slice(0, 2).join(', ')}${nodeCount > 2 ? ', …' : ''})`;
}

export function describePreemption(outlook: PreemptionOutlook): string {
  if (!outlook.helps) return `Preemption would not help: ${outlook.reason}.`;
  const victims = outlook.victims.map(({ namespace, name, priority }) => `${namespace}/${name} (priority ${priority})`);
  const budgets = outlook.budgetViolations > 0 ? ', which breaks a disruption budget' : '';
  return `Preemption would make room on ${outlook.node} by evicting ${someOf(victims, 5)}${budgets}.`;
}

export function describePlacement({ profile, total, runnerUp }: PlacementRecord): string {
  const score = total === undefined ? '' : `, with a total of ${total}`;
  const other = runnerUp ? `; the runner-up was ${runnerUp.node}, with ${runnerUp.total}` : '';
  return `berth bound it by the profile ${profile}${score}${other}.`;
}
