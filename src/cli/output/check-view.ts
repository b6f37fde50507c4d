import type { CheckReport, Split, Violation } from '../../check/check.ts';
import { describeCheck, describeShares } from '../../check/text.ts';
import { workloadKey } from '../../model/workloads/workload.ts';
import { plural } from '../../util/text.ts';
import { drawPods, drawRest } from './pod-list.ts';
import type { Screen, Span } from './terminal.ts';

const MOST_SPLITS = 20;

function splitRow(split: Split): Span[] {
  const { drift } = split;
  return [
    ['bold', workloadKey(split)],
    describeShares(split),
    drift > 0 ? ['yellow', `${plural(drift, 'pod')} adrift`] : ['green', 'holds'],
  ];
}

/** `namespace` is undefined if all were checked. */
export function drawCheck(screen: Screen, report: CheckReport, namespace: string | undefined): void {
  const { violations, audit, pastMaxWait, splits } = report;
  const verdict = describeCheck(report);
  screen.line([
    report.ok ? 'green' : 'red',
    namespace === undefined ? verdict : `${verdict} in the namespace ${namespace}`,
  ]);
  screen.line(['dim', `Policy: ${report.policy}`]);
  const fateOf = ({ rule, reason }: Violation): string => `: ${rule}: ${reason}`;
  drawPods(screen, 'Violations', violations, fateOf);
  drawPods(screen, 'Would break a rule in audit', audit, fateOf);
  drawPods(screen, 'Let in after maxWait', pastMaxWait, fateOf);
  if (splits.length > 0) screen.heading(`Splits (${splits.length})`);
  screen.table(splits.slice(0, MOST_SPLITS).map(splitRow));
  drawRest(screen, splits.length - MOST_SPLITS);
  if (report.ok && !splits[0]?.drift) return;
  screen.gap();
  screen.line(['dim', '`berth rebalance` plans the moves.']);
}
