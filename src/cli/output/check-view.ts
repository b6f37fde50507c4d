import type { CheckReport, Split, Violation } from '../../analysis/check/check.ts';
import { describePartialGroup } from '../../analysis/check/partial-groups.ts';
import { describeCheck, describeShares, toneOfCheck } from '../../analysis/check/text.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { plural } from '../../util/text.ts';
import { type PodListing, drawPods, drawRest, podList } from './pod-list.ts';
import { COLOURS, type Screen, type Span } from './terminal.ts';

const MOST_ROWS = 20;

function splitRow(split: Split): Span[] {
  const { drift } = split;
  return [
    ['bold', workloadKey(split)],
    describeShares(split),
    drift > 0 ? ['yellow', `${plural(drift, 'pod')} adrift`] : ['green', 'holds'],
  ];
}

/** `namespace` is undefined if all were checked. */
export function checkHeadline(report: CheckReport, namespace: string | undefined): string {
  const where = namespace === undefined ? '' : ` in the namespace ${namespace}`;
  return describeCheck(
    report,
    `${where}${report.compare === undefined ? '' : `, beyond those under ${report.compare}`}`,
  );
}

export function violationListsOf({
  violations,
  audit,
  pastMaxWait,
  preferences = [],
}: CheckReport): [PodListing, ...PodListing[]] {
  const fateOf = ({ rule, reason }: Violation): string => `: ${rule}: ${reason}`;
  return [
    podList('Violations', violations, fateOf),
    podList('Would break a rule in audit', audit, fateOf),
    podList('Let in after maxWait', pastMaxWait, fateOf),
    podList('Soft rules that could be met better', preferences, fateOf),
  ];
}

export function drawCheck(screen: Screen, report: CheckReport, namespace: string | undefined): void {
  const { splits, partialGroups } = report;
  screen.line([COLOURS[toneOfCheck(report)], checkHeadline(report, namespace)]);
  screen.line(['dim', `Policy: ${report.policy}`]);
  for (const list of violationListsOf(report)) drawPods(screen, list);
  if (partialGroups.length > 0) screen.heading(`Groups placed in part (${partialGroups.length})`);
  for (const group of partialGroups.slice(0, MOST_ROWS))
    screen.line('  ', ['bold', group.name], ' ', [group.deadlocked ? 'red' : 'yellow', describePartialGroup(group)]);
  drawRest(screen, partialGroups.length - MOST_ROWS);
  if (splits.length > 0) screen.heading(`Splits (${splits.length})`);
  screen.table(splits.slice(0, MOST_ROWS).map(splitRow));
  drawRest(screen, splits.length - MOST_ROWS);
  const isSoft = report.pastMaxWait.length + (report.preferences?.length ?? 0) > 0;
  const hasMoves = report.violations.length > 0 || splits[0]?.drift || isSoft;
  if (hasMoves || report.audit.length > 0) screen.gap();
  if (hasMoves) screen.line(['dim', `\`berth rebalance${isSoft ? ' --soft' : ''}\` plans the moves.`]);
  if (report.audit.length > 0)
    screen.line(['dim', '`berth rebalance --as-if-enforced` shows the moves that the rules in audit would need.']);
}
