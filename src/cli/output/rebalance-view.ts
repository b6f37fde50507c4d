import {
  type FreedNode,
  type PlannedMove,
  type RebalanceReport,
  type StressResult,
  type WaiverSaving,
  describePlan,
  describePlanCost,
  describeWaiverSaving,
  explainMove,
  moveListsOf,
  toneOfPlan,
} from '../../analysis/rebalance/report.ts';
import { flagsOf } from '../../analysis/rebalance/waivers.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { formatAmount } from '../../cluster/model/resources/quantity.ts';
import { someOf } from '../../util/text.ts';
import { drawPods, drawRest, podList } from './pod-list.ts';
import { COLOURS, type Screen, type Span } from './terminal.ts';

const MOST_ROWS = 50;
const MOST_KEPT_NODES = 10;

function drawTable(screen: Screen, title: string, rows: readonly Span[][], most = MOST_ROWS): void {
  if (rows.length === 0) return;
  screen.heading(`${title} (${rows.length})`);
  screen.table(rows.slice(0, most));
  drawRest(screen, rows.length - most);
}

function freedRow({ name, pool, allocatable: { cpu, memory }, pods, staying }: FreedNode): Span[] {
  const rest = staying.length > 0 ? `; ${someOf(staying)} will stay` : '';
  return [
    ['bold', name],
    pool,
    `${formatAmount('cpu', cpu)} cpu, ${formatAmount('memory', memory)}`,
    `${pods.length > 0 ? `gives up ${someOf(pods)}` : 'has no workload'}${rest}`,
  ];
}

function moveRow(move: PlannedMove): Span[] {
  return [['cyan', keyOf(move.namespace, move.name)], `${move.from} -> ${move.to}`, explainMove(move)];
}

function drawStress(screen: Screen, pendingIf: RebalanceReport['pendingIf']): void {
  if (!pendingIf) return;
  const describe = ({ zone, pending, workloads }: StressResult): string =>
    `${pending}${zone ? ` without ${zone}` : ''}${pending > 0 ? ` (${someOf(workloads, 2)})` : ''}`;
  const row = (title: string, results: typeof pendingIf.peak, otherwise: string): Span[] =>
    results
      ? [
          title,
          describe(results.before),
          [results.after.pending > results.before.pending ? 'yellow' : 'green', describe(results.after)],
        ]
      : [title, ['dim', otherwise]];
  screen.heading('Pods that are pending if no node is added');
  screen.table([
    ['', ['dim', 'today'], ['dim', 'once the nodes are removed']],
    row('the largest zone is lost', pendingIf.zoneLost, 'no second zone'),
    row('at --peak', pendingIf.peak, 'no autoscaler'),
  ]);
}

function drawWaivers(screen: Screen, savings: readonly WaiverSaving[] = []): void {
  if (savings.every(({ cost }) => cost === 0)) return;
  screen.heading('What a waiver would save besides');
  screen.table(savings.map((each) => [['bold', flagsOf(each.waivers).join(' ')], describeWaiverSaving(each)]));
}

/** `limit` is the most moves that --apply would make. */
export function drawRebalance(screen: Screen, report: RebalanceReport, limit: number): void {
  const { moves, stuck, freedNodes = [], emptyNodes = [], keptNodes = [], applied, stopped } = report;
  screen.line([COLOURS[toneOfPlan(report)], describePlan(report)]);
  const cost = describePlanCost(report);
  if (cost !== undefined) screen.line(moves.some(({ waivers }) => waivers.length > 0) ? ['yellow', cost] : cost);
  if (stopped !== undefined) screen.line(['red', `Stopped: ${stopped}`]);
  screen.line(['dim', `Policy: ${report.policy}`]);
  drawStress(screen, report.pendingIf);
  drawWaivers(screen, report.withWaivers);
  for (const { title, moves: some, isWhole } of moveListsOf(report))
    drawTable(screen, title, some.map(moveRow), isWhole ? Infinity : MOST_ROWS);
  drawTable(screen, applied ? 'Freed' : 'Nodes to free', freedNodes.map(freedRow));
  drawTable(screen, 'Empty already', emptyNodes.map(freedRow));
  drawTable(
    screen,
    'Nodes that are kept',
    keptNodes.map(({ name, reason }) => [['bold', name], reason]),
    MOST_KEPT_NODES,
  );
  drawPods(
    screen,
    podList('Stuck', stuck, ({ why, reason }) => `: ${why}, but ${reason}`),
  );
  drawPods(
    screen,
    podList('Skipped', report.skipped ?? [], ({ reason }) => `: ${reason}`),
  );
  const advice = applied
    ? freedNodes.length > 0 &&
      (report.cordoned
        ? 'The freed nodes are cordoned. Remove them, or let your autoscaler do it.'
        : 'The freed nodes take pods again now. Remove them, or use --cordon next time.')
    : moves.length > 0 &&
      (report.asIfEnforced
        ? 'Nothing was changed. To make these moves, take the rules out of audit first.'
        : `Nothing was changed. To make these moves, write the plan to a file with -o json, and give that to --apply --plan. --apply alone plans anew, and makes up to ${limit} moves${freedNodes.length > 0 ? ', or as many as the first node takes' : ''}.`);
  if (!advice) return;
  screen.gap();
  screen.line(['dim', advice]);
}
