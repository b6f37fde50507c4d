import type { ManifestNote } from '../../analysis/api-server/manifest-note.ts';
import { describeAutoscaling } from '../../analysis/simulate/autoscale/report.ts';
import {
  adviceOnTrust,
  describeOutcome,
  type Evicted,
  type PodWithReason,
  type Report,
  toneOfOutcome,
} from '../../analysis/simulate/report/report.ts';
import type { Usage } from '../../analysis/simulate/report/usage.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { formatAmount } from '../../cluster/model/resources/quantity.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { formatCost } from '../../scheduling/policy/node-pools.ts';
import { countWhere } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import { plural, someOf } from '../../util/text.ts';
import { type PodListing, drawPods, drawRest, podList } from './pod-list.ts';
import { COLOURS, type Screen, type Span } from './terminal.ts';

const MOST_WORKLOADS = 40;
const LABELS = { ok: ['green', 'ok   '], failed: ['red', 'FAIL '], unjudged: ['yellow', '?    '] } as const;
export const EXIT_FOLLOWS_POLICY = 'The exit code follows --policy, not --compare.';

export function usageRows(columns: readonly Usage[]): string[][] {
  const row = (label: string, cell: (usage: Usage) => string | number): string[] => [
    label,
    ...columns.map((each) => String(cell(each))),
  ];
  const requested = (name: string): string[] =>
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

/** Those that are no workloads, and so have no verdict of their own. */
export function refusedObjects({ refused, workloads }: Pick<Report, 'refused' | 'workloads'>): ManifestNote[] {
  const judged = new Set(workloads.map(workloadKey));
  return refused.filter((note) => !judged.has(workloadKey(note)));
}

export function nameOfNote({ kind, namespace, name }: ManifestNote): string {
  return `${kind} ${keyOf(namespace, name)}`;
}

function drawVerdicts(screen: Screen, report: Report, suffix = ''): void {
  const { workloads, unjudged } = report;
  const refused = refusedObjects(report);
  if (refused.length > 0) screen.heading(`Cannot be applied${suffix} (${refused.length})`);
  for (const note of refused.slice(0, MOST_WORKLOADS))
    screen.line('  ', ['bold', nameOfNote(note)], ` at ${note.source}: ${note.reason}`);
  drawRest(screen, refused.length - MOST_WORKLOADS);

  if (workloads.length > 0) screen.heading(`Workloads${suffix} (${workloads.length})`);
  for (const workload of workloads.slice(0, MOST_WORKLOADS)) {
    const { ok, result, before, surviving, verdict, source, fix } = workload;
    const [colour, label] = LABELS[result];
    screen.line(
      '  ',
      [ok && before > 0 && surviving === 0 ? 'yellow' : colour, label],
      ['bold', workloadKey(workload)],
      `: ${verdict}`,
    );
    if (fix !== undefined) screen.line('       Fix: ', ['green', fix]);
    if (source !== undefined) screen.line(['dim', `       At: ${source}`]);
  }
  const rest = workloads.slice(MOST_WORKLOADS);
  if (rest.length > 0)
    screen.line([
      'dim',
      `  and ${rest.length} more, of which ${countWhere(rest, ({ result }) => result === 'failed')} fail; -o json lists all`,
    ]);

  if (unjudged.length > 0) screen.heading(`Not judged${suffix} (${unjudged.length})`);
  for (const text of unjudged.slice(0, MOST_WORKLOADS)) screen.line(`  ${text}`);
  drawRest(screen, unjudged.length - MOST_WORKLOADS);
  const advice = adviceOnTrust(report);
  if (!advice) return;
  screen.line(`  ${advice[0]}`);
  screen.line('    ', ['green', advice[1]]);
}

export function podListsOf({ placed, pending, notCreated, notStarted, evicted, blocked, lost }: Report): PodListing[] {
  const from = ({ node, reason, afterSeconds }: Evicted): string =>
    ` from ${node}${describeDelay(afterSeconds)}: ${reason}`;
  const on = ({ node, reason }: PodWithReason): string => ` on ${node}: ${reason}`;
  return [
    podList('Blocking the drain', blocked, on),
    podList(
      'Evicted',
      evicted.filter(({ byController }) => !byController),
      from,
    ),
    podList(
      'Removed',
      evicted.filter(({ byController }) => byController),
      from,
    ),
    podList('Lost', lost, ({ reason }) => `: ${reason}`),
    podList('Placed', placed, ({ node, afterSeconds }) => ` on ${node}${describeDelay(afterSeconds)}`),
    podList('Pending', pending, ({ summary, preexisting }) => `${preexisting ? ' (as before)' : ''}: ${summary}`),
    podList('Not created', notCreated, ({ reason }) => `: ${reason}`),
    podList('Not started', notStarted, on),
  ];
}

export function drawReport(screen: Screen, report: Report): void {
  const { addedNodes, before, after } = report;
  screen.line([COLOURS[toneOfOutcome(report)], describeOutcome(report)]);
  screen.line(['dim', `Policy: ${report.policy}`]);
  if (addedNodes.length > 0) screen.line(`Added ${plural(addedNodes.length, 'node')}: ${someOf(addedNodes)}`);
  for (const line of report.autoscaling ? describeAutoscaling(report.autoscaling) : []) screen.line(`  ${line}`);
  for (const list of podListsOf(report)) drawPods(screen, list);
  screen.heading('Utilisation');
  screen.table([['', ['dim', 'before'], ['dim', 'after']], ...usageRows([before, after])]);
  drawVerdicts(screen, report);
}

export function drawComparison(screen: Screen, reports: readonly Report[]): void {
  const kinds = ['placed', 'pending', 'evicted', 'blocked'] as const;
  screen.table([
    ['', ...reports.map(({ policy }): Span => ['bold', policy])],
    ...kinds.map((kind) => [`${kind} pods`, ...reports.map((report) => String(report[kind].length))]),
    ...(reports.some(({ autoscaling }) => autoscaling)
      ? [['cost of new nodes', ...reports.map(({ autoscaling }) => formatCost(autoscaling?.cost ?? 0))]]
      : []),
    ...usageRows(reports.map(({ after }) => after)),
  ]);
  for (const report of reports) {
    drawPods(
      screen,
      podList(`Pending under ${report.policy}`, report.pending, ({ summary }) => `: ${summary}`),
    );
    drawVerdicts(screen, report, ` under ${report.policy}`);
  }
  screen.gap();
  screen.line(['dim', EXIT_FOLLOWS_POLICY]);
}
