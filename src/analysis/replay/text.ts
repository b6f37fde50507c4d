// A replay in words and tables, for the terminal and the page.
import { compact } from '../../util/collections.ts';
import { plural } from '../../util/text.ts';
import type { PolicyReplay, ReplayReport, Waits } from './report.ts';

export interface ReplayTable {
  readonly title: string;
  /** Each has a name, and then the same cells for each policy. */
  readonly rows: readonly (readonly string[])[];
  readonly columns: readonly string[];
}

export function sidesOf(report: ReplayReport): readonly PolicyReplay[] {
  return compact([report, report.compared]);
}

export function formatWait(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function replayHeadline({ policy, waits: { all, severalPods }, neverStarted }: PolicyReplay): string {
  const large = severalPods.jobs > 0 ? `, and those of several pods ${formatWait(severalPods.mean)}` : '';
  const never = neverStarted.length > 0 ? `; ${neverStarted.length} more never started` : '';
  return `Under ${policy}, ${plural(all.jobs, 'job')} waited ${formatWait(all.mean)} on average${large}${never}.`;
}

export function replayTables(report: ReplayReport): ReplayTable[] {
  const sides = sidesOf(report);
  const waitTable = (title: string, rowsOf: (side: PolicyReplay) => (readonly [string, Waits])[]): ReplayTable => {
    const all = sides.map(rowsOf);
    const cellsOf = (waits: Waits | undefined): string[] =>
      waits?.jobs ? [String(waits.jobs), ...[waits.mean, waits.p95, waits.worst].map(formatWait)] : ['0', '', '', ''];
    const rows = (all[0] ?? []).map(([name], index) => [name, ...all.flatMap((own) => cellsOf(own[index]?.[1]))]);
    return { title, columns: ['jobs', 'mean', '95%', 'worst'], rows };
  };
  const row = (name: string, cellOf: (side: PolicyReplay) => string): string[] => [name, ...sides.map(cellOf)];
  const percent = (part: number): string => `${Math.round(100 * part)}%`;
  return [
    waitTable('Wait by size', ({ waits }) => [
      ...waits.bySize.map((each) => [each.size, each] as const),
      ['all', waits.all],
    ]),
    waitTable('Wait by namespace', ({ waits }) => waits.byNamespace.map((each) => [each.namespace, each])),
    {
      title: 'Use',
      columns: [''],
      rows: [
        row('GPUs', ({ use }) => percent(use.gpus)),
        row('cpu', ({ use }) => percent(use.cpu)),
        row(
          'idle in jobs placed in part',
          ({ idle }) => `${Math.round(idle.gpuHours)} GPU hours, ${Math.round(idle.podHours)} pod hours`,
        ),
      ],
    },
  ];
}
