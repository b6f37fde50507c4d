import type { SavingsReport } from '../../analysis/savings/report.ts';
import {
  blockerNotes,
  describeAdvice,
  describeAmounts,
  describeFootprint,
  namespaceRows,
  rightsizedRows,
  savingsHeadline,
  savingsNotes,
  savingsRows,
  stepRows,
} from '../../analysis/savings/text.ts';
import { sortedByRank } from '../../util/collections.ts';
import { plural } from '../../util/text.ts';
import { drawPatches } from './explain-view.ts';
import { drawRest } from './pod-list.ts';
import type { Screen, Span } from './terminal.ts';

const MOST_POOLS = 8;
const MOST_BLOCKERS = 5;

/** `next` is the command to run next. */
export function drawSavings(screen: Screen, report: SavingsReport, next: string, withPatches = false): void {
  const { compared, blockers } = report;
  screen.line(['bold', savingsHeadline(report)]);
  const steps = stepRows(report);
  if (steps.length > 0) screen.heading('To save more');
  screen.table(steps.map(({ saves, step }): Span[] => [['green', saves], step]));
  screen.gap();
  screen.line(['bold', 'Next: '], next);
  screen.heading('By namespace');
  screen.table(namespaceRows(report));
  if (report.rightsized) {
    screen.heading('Where recommendations matter most');
    screen.table([
      ['', 'requested', 'recommended', 'saves'].map((title): Span => ['dim', title]),
      ...rightsizedRows(report),
    ]);
  }
  screen.heading('Nodes and cost');
  screen.line(['dim', `  Policy: ${report.policy}${report.triedPacking ? ', which --print-policy shows' : ''}`]);
  screen.table([
    ...(compared ? [['', report.policy, compared.policy]] : []),
    ...savingsRows(report).map(({ name, values, meaning }): Span[] => [['bold', name], ...values, ['dim', meaning]]),
  ]);
  for (const note of savingsNotes(report)) screen.line(['dim', `  ${note}`]);

  screen.heading('Pools');
  const pools = sortedByRank(report.pools, ({ cost }) => [-cost]);
  screen.table([
    ['', '', 'free', 'stranded (an estimate)', 'largest pod that fits'].map((title): Span => ['dim', title]),
    ...pools
      .slice(0, MOST_POOLS)
      .map((pool): Span[] => [
        ['bold', pool.name],
        describeFootprint(pool, report),
        ...[pool.free, pool.stranded, pool.largestFree].map(describeAmounts),
      ]),
  ]);
  drawRest(screen, pools.length - MOST_POOLS);

  if (blockers.length > 0) screen.heading('In the way');
  for (const blocker of blockers.slice(0, MOST_BLOCKERS)) {
    screen.line('  ', ['cyan', blocker.subject], ` keeps ${plural(blocker.nodes.length, 'node')}: ${blocker.reason}`);
    screen.line('    ', [blocker.release ? 'green' : 'dim', describeAdvice(blocker, report)]);
    if (withPatches) drawPatches(screen, blocker.release?.patches);
  }
  drawRest(screen, blockers.length - MOST_BLOCKERS);
  for (const note of blockers.length > 0 ? blockerNotes(report) : []) screen.line(['dim', `  ${note}`]);
}
