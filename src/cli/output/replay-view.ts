import type { Screen } from './terminal.ts';
import type { ReplayReport } from '../../analysis/replay/report.ts';
import { replayHeadline, replayTables, sidesOf } from '../../analysis/replay/text.ts';
import { drawRest } from './pod-list.ts';
import type { Span } from './terminal.ts';

const MOST_ROWS = 20;

export function drawReplay(screen: Screen, report: ReplayReport): void {
  const sides = sidesOf(report);
  const marks = sides.length > 1 ? ['A ', 'B '] : [''];
  sides.forEach((side, index) =>
    screen.line(['bold', marks[index] ?? ''], [side.neverStarted.length > 0 ? 'red' : 'green', replayHeadline(side)]),
  );
  for (const { title, columns, rows } of replayTables(report)) {
    screen.heading(title);
    const header = marks.flatMap((mark) => columns.map((column): Span => ['dim', mark + column]));
    screen.table([...(header.some(([, text]) => text) ? [['', ...header]] : []), ...rows.slice(0, MOST_ROWS)]);
    drawRest(screen, rows.length - MOST_ROWS);
  }
  for (const { policy, neverStarted } of sides.filter((side) => side.neverStarted.length > 0)) {
    screen.heading(`Never started under ${policy} (${neverStarted.length})`);
    for (const { namespace, name, reason } of neverStarted.slice(0, MOST_ROWS))
      screen.line('  ', ['bold', `${namespace}/${name}`], `: ${reason}`);
    drawRest(screen, neverStarted.length - MOST_ROWS);
  }
}
