import { formatAmount } from '../../model/resources/quantity.ts';
import { workloadKey } from '../../model/workloads/workload.ts';
import { type Report, type WorkloadVerdict, describeOutcome } from '../../simulate/report/report.ts';
import type { Usage } from '../../simulate/report/usage.ts';
import { countWhere } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import { plural, someOf } from '../../util/text.ts';
import { drawPods } from './pod-list.ts';
import type { Screen, Span } from './terminal.ts';

const MOST_WORKLOADS = 40;

function usageRows(columns: readonly Usage[]): Span[][] {
  const row = (label: string, cell: (usage: Usage) => string | number): Span[] => [
    label,
    ...columns.map((each) => String(cell(each))),
  ];
  const requested = (name: string): Span[] =>
    row(`${name} requested`, ({ resources: { [name]: sums } }) =>
      sums
        ? `${Math.round((100 * sums.requested) / sums.allocatable)}% of ${formatAmount(name, sums.allocatable)}`
        : '-',
    );
  return [
    row('schedulable nodes', ({ schedulableNodes, nodes }) => `${schedulableNodes} of ${nodes}`),
    row('nodes in use', ({ nodesInUse }) => nodesInUse),
    ...[...new Set(columns.flatMap(({ resources }) => Object.keys(resources)))].map(requested),
    row('spread: most replicas on a node', ({ spread }) => spread.mostOnOneNode),
    row('spread: most replicas in a zone', ({ spread }) => spread.mostInOneZone),
  ];
}

function describeDelay(seconds = 0): string {
  return seconds > 0 ? ` after ${formatDuration(seconds * 1000)}` : '';
}

function drawVerdicts(screen: Screen, workloads: readonly WorkloadVerdict[]): void {
  if (workloads.length === 0) return;
  screen.heading(`Workloads (${workloads.length})`);
  for (const workload of workloads.slice(0, MOST_WORKLOADS)) {
    const { ok, before, surviving, verdict, fix } = workload;
    const colour = ok ? (before > 0 && surviving === 0 ? 'yellow' : 'green') : 'red';
    screen.line('  ', [colour, `${ok ? 'ok  ' : 'FAIL'} `], ['bold', workloadKey(workload)], `: ${verdict}`);
    if (fix !== undefined) screen.line('       Fix: ', ['green', fix]);
  }
  const rest = workloads.slice(MOST_WORKLOADS);
  if (rest.length > 0)
    screen.line([
      'dim',
      `  and ${rest.length} more, of which ${countWhere(rest, ({ ok }) => !ok)} fail; -o json lists all`,
    ]);
}

export function drawReport(screen: Screen, report: Report): void {
  const { placed, pending, notCreated, evicted, blocked, lost, addedNodes, before, after } = report;
  screen.line([report.ok ? 'green' : 'red', describeOutcome(report)]);
  screen.line(['dim', `Policy: ${report.policy}`]);
  if (addedNodes.length > 0) screen.line(`Added ${plural(addedNodes.length, 'node')}: ${someOf(addedNodes)}`);
  drawPods(screen, 'Blocking the drain', blocked, ({ node, reason }) => ` on ${node}: ${reason}`);
  drawPods(screen, 'Evicted', evicted, ({ node, reason, afterSeconds }) => {
    return ` from ${node}${describeDelay(afterSeconds)}: ${reason}`;
  });
  drawPods(screen, 'Lost', lost, ({ reason }) => `: ${reason}`);
  drawPods(screen, 'Placed', placed, ({ node, afterSeconds }) => ` on ${node}${describeDelay(afterSeconds)}`);
  drawPods(
    screen,
    'Pending',
    pending,
    ({ summary, preexisting }) => `${preexisting ? ' (as before)' : ''}: ${summary}`,
  );
  drawPods(screen, 'Not created', notCreated, ({ reason }) => `: ${reason}`);
  screen.heading('Utilisation');
  screen.table([['', ['dim', 'before'], ['dim', 'after']], ...usageRows([before, after])]);
  drawVerdicts(screen, report.workloads);
}

export function drawComparison(screen: Screen, reports: readonly Report[]): void {
  const kinds = ['placed', 'pending', 'evicted', 'blocked'] as const;
  screen.table([
    ['', ...reports.map(({ policy }): Span => ['bold', policy])],
    ...kinds.map((kind) => [`${kind} pods`, ...reports.map((report) => String(report[kind].length))]),
    ...usageRows(reports.map(({ after }) => after)),
  ]);
  for (const { policy, pending } of reports)
    drawPods(screen, `Pending under ${policy}`, pending, ({ summary }) => `: ${summary}`);
}
