import { formatAmount } from '../../model/quantity.ts';
import type { PodName, Report } from '../../simulate/report.ts';
import type { Usage } from '../../simulate/usage.ts';
import { groupBy } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import { someOf } from '../../util/text.ts';
import type { Screen, Span } from './terminal.ts';

const MOST_GROUPS = 15;

/** Pods that share a fate share a line. */
function drawPods<T extends PodName>(
  screen: Screen,
  title: string,
  pods: readonly T[],
  fateOf: (pod: T) => string,
): void {
  if (pods.length === 0) return;
  screen.heading(`${title} (${pods.length})`);
  const groups = [...groupBy(pods, fateOf)];
  for (const [fate, members] of groups.slice(0, MOST_GROUPS)) {
    screen.line('  ', ['cyan', someOf(members.map(({ namespace, name }) => `${namespace}/${name}`))], fate);
  }
  const rest = groups.slice(MOST_GROUPS).reduce((count, [, members]) => count + members.length, 0);
  if (rest > 0) screen.line(['dim', `  and ${rest} more; -o json lists all`]);
}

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

export function drawReport(screen: Screen, report: Report): void {
  const { placed, pending, evicted, blocked, lost, before, after } = report;
  const counts = `${placed.length} placed, ${pending.length} pending, ${evicted.length} evicted`;
  screen.line([
    pending.length + blocked.length > 0 ? 'red' : 'green',
    counts + (blocked.length > 0 ? '; the drain is blocked' : ''),
  ]);
  screen.line(['dim', `Policy: ${report.policy}`]);
  drawPods(screen, 'Blocking the drain', blocked, ({ node, reason }) => ` on ${node}: ${reason}`);
  drawPods(screen, 'Evicted', evicted, ({ node, reason, afterSeconds }) => {
    return ` from ${node}${afterSeconds > 0 ? ` after ${formatDuration(afterSeconds * 1000)}` : ''}: ${reason}`;
  });
  drawPods(screen, 'Lost', lost, ({ reason }) => `: ${reason}`);
  drawPods(screen, 'Placed', placed, ({ node }) => ` on ${node}`);
  drawPods(screen, 'Pending', pending, ({ summary }) => `: ${summary}`);
  screen.heading('Utilisation');
  screen.table([['', ['dim', 'before'], ['dim', 'after']], ...usageRows([before, after])]);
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
