// The report in words, for the terminal and the page.
import { formatRounded } from '../../cluster/model/resources/quantity.ts';
import { isBasicResource } from '../../cluster/model/resources/resources.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { formatCost, roundCost, SPOT_SHARE } from '../../scheduling/policy/node-pools.ts';
import { compact, countWhere, sumOf } from '../../util/collections.ts';
import { plural, someOf } from '../../util/text.ts';
import { describeQueued } from '../rebalance/consolidation/queued-jobs.ts';
import type { Amounts, Blocker, Footprint, PolicySavings, SavingsReport } from './report.ts';
import { savingsSteps, todayOf } from './steps.ts';

export interface SavingsRow {
  readonly name: string;
  /** One for the policy, and one for the policy that it is compared with. */
  readonly values: readonly string[];
  readonly meaning: string;
}

export function describeCost(cost: number, { hasPrices }: SavingsReport): string {
  return hasPrices ? `${formatCost(cost)} an hour` : `size ${formatCost(cost)}`;
}

/** A step can save cost and yet leave more nodes, if those are cheaper. */
export function describeFootprint({ nodes, cost }: Footprint, report: SavingsReport): string {
  if (nodes < 0) return `${describeCost(cost, report)}, with ${plural(-nodes, 'more node')}`;
  return `${plural(nodes, 'node')}, ${describeCost(cost, report)}`;
}

/** Of the resources that every node has, only cpu and memory. */
export function describeAmounts(amounts: Amounts): string {
  return Object.entries(amounts)
    .filter(([name]) => name === 'cpu' || name === 'memory' || !isBasicResource(name))
    .map(([name, amount]) => `${formatRounded(name, amount)} ${name}`)
    .join(', ');
}

function percentSaved({ cost }: Footprint, { now }: SavingsReport): number {
  return now.cost > 0 ? Math.round(100 * (1 - cost / now.cost)) : 0;
}

export function savingsHeadline(report: SavingsReport): string {
  const [now, rebalanced] = [report.now, todayOf(report)];
  if (rebalanced.nodes === now.nodes) return `No node of the ${now.nodes} can be freed today.`;
  const how = rebalanced.moves > 0 ? `by ${plural(rebalanced.moves, 'move')}` : 'with no move';
  const freed = `${now.nodes - rebalanced.nodes} of ${plural(now.nodes, 'node')}`;
  return `${freed} can be freed today, ${how}: ${percentSaved(rebalanced, report)}% of the cost${report.hasPrices ? `, or ${describeCost(roundCost(now.cost - rebalanced.cost), report)}` : ''}.`;
}

export function savingsRows(report: SavingsReport): SavingsRow[] {
  const { withoutBerth, rightsized } = report;
  const sides = report.compared ? [report, report.compared] : [report];
  const row = (name: string, meaning: string, of: (side: PolicySavings) => Footprint): SavingsRow => ({
    name,
    meaning,
    values: sides.map((side) => {
      const saved = percentSaved(of(side), report);
      return `${describeFootprint(of(side), report)}${saved === 0 ? '' : ` (-${saved}%)`}`;
    }),
  });
  return [
    row('now', '', () => report.now),
    ...compact([withoutBerth]).map((each) =>
      row('without berth', "after the moves that kube-scheduler's own choice allows", () => each),
    ),
    row(
      'rebalanced',
      `after the moves that are possible ${withoutBerth ? 'with berth installed' : 'today'}, each proved`,
      (side) => side.rebalanced,
    ),
    ...compact([rightsized]).map((each) =>
      row('rightsized', 'the same, with the requests that are recommended', () => each),
    ),
    row('replaced', 'an estimate: once every pod has been placed anew', (side) => side.replaced),
    row('bound', 'no placement on these nodes does better', () => report.bound),
  ];
}

export function savingsNotes(report: SavingsReport): string[] {
  const notes = [report, report.compared].flatMap((side) =>
    side?.replaced.unplaced
      ? `Under ${side.policy}, ${plural(side.replaced.unplaced, 'pod')} found no node when placed anew, and are counted where they run now.`
      : [],
  );
  if (report.rightsized?.unplaced)
    notes.push(`With the recommended requests, ${plural(report.rightsized.unplaced, 'pod')} would fit no node.`);
  if (report.queued.length > 0) notes.push(`${describeQueued(report.queued)}.`);
  if (!report.hasPrices)
    notes.push(
      `Costs are estimates: a node's size in cpus, and ${SPOT_SHARE} of that for spot. A policy can give prices.`,
    );
  return notes;
}

export function describeAdvice({ release, nodes, overlaps }: Blocker, report: SavingsReport): string {
  if (!release) return `It is on ${someOf(nodes)}. berth found no change that frees a node.`;
  const { frees, description } = release;
  const gain =
    frees.nodes > 0 ? `free ${describeFootprint(frees, report)}` : `save ${describeCost(frees.cost, report)}`;
  return `To ${gain}: ${description}.${overlaps ? ` This overlaps with ${someOf(overlaps)}.` : ''}`;
}

export function blockerNotes({ blockers, unexamined }: SavingsReport): string[] {
  return [
    ...(countWhere(blockers, ({ release }) => release !== undefined) > 1
      ? ['Each figure holds by itself. They may count on the same room, so they do not add up.']
      : []),
    ...(unexamined > 0 ? [`berth did not look into what keeps ${plural(unexamined, 'more node')}.`] : []),
  ];
}

export function stepRows(report: SavingsReport): { readonly saves: string; readonly step: string }[] {
  return savingsSteps(report).map(({ saves, step }) => ({ saves: describeFootprint(saves, report), step }));
}

/** Each row has a name, what it requests and what is recommended, and what that saves. */
export function rightsizedRows(report: SavingsReport): string[][] {
  return (report.rightsized?.workloads ?? []).map((each) => [
    workloadKey(each),
    describeAmounts(each.requested),
    describeAmounts(each.recommended),
    describeCost(each.cost, report),
  ]);
}

/** The dearest namespaces, the others together, and what no pod requests. */
export function namespaceRows(report: SavingsReport, most = 8): string[][] {
  const { namespaces, now } = report;
  const rest = namespaces.slice(most);
  const totalOf = (some: SavingsReport['namespaces']): number => sumOf(some, ({ cost }) => cost);
  return [
    ...namespaces.slice(0, most),
    ...(rest.length > 0 ? [{ name: `(${rest.length} more)`, cost: totalOf(rest) }] : []),
    { name: '(not requested)', cost: Math.max(0, now.cost - totalOf(namespaces)) },
  ].map(({ name, cost }) => [name, describeCost(cost, report), `${Math.round((100 * cost) / (now.cost || 1))}%`]);
}
