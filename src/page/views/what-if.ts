// What a drain or a rebalance would do. Both run on a fork.
import { keyOf } from '../../model/meta.ts';
import { belongsToNode } from '../../model/pods/pod.ts';
import { workloadKey } from '../../model/workloads/workload.ts';
import { planInSteps } from '../../rebalance/plan.ts';
import { describePlan, explainMove } from '../../rebalance/report.ts';
import { describeOutcome } from '../../simulate/report/report.ts';
import { simulateInSteps } from '../../simulate/simulate.ts';
import type { OpenedCluster } from '../../snapshot/open.ts';
import type { Warn } from '../../util/errors.ts';
import type { Steps } from '../../util/steps.ts';
import type { PageSource } from '../source.ts';
import type { DrainView, ReportView } from '../view.ts';
import { requireNode } from './node.ts';
import { listOf, requirePods } from './pod-lists.ts';

/** A longer plan is for the command. */
const MOST_MOVES = 200;

function warnOfWorkloads({ extender }: PageSource, warn: Warn): void {
  if (extender?.lacksWorkloads)
    warn(
      "berth serve reads no workloads or quotas, so templates, a StatefulSet's order, a Job's retries and quotas are not judged here; berth ui judges them",
    );
}

export function* drainView(opened: OpenedCluster, name: string, source: PageSource): Steps<DrainView> {
  requireNode(name, opened.snapshot.cluster);
  const { cluster } = opened.snapshot;
  requirePods(cluster);
  if (cluster.podsOn([name]).every(belongsToNode))
    return { tone: 'good', headline: 'Nothing would move', lists: [], workloads: [] };
  warnOfWorkloads(source, opened.warn);
  const { outcome } = yield* simulateInSteps(opened, [{ type: 'drain', nodes: [name] }]);
  const { result, blocked, pending, notCreated, notStarted, lost, evicted, placed, workloads } = outcome;
  for (const text of outcome.unjudged) opened.warn(`not judged: ${text}`);
  const leaving = new Set(evicted.map((pod) => keyOf(pod.namespace, pod.name)));
  const moved = placed.filter((pod) => leaving.has(keyOf(pod.namespace, pod.name)));
  const stranded = pending.filter(({ preexisting }) => !preexisting);
  return {
    tone: result === 'failed' ? 'bad' : result === 'unjudged' || lost.length > 0 ? 'unsure' : 'good',
    headline: describeOutcome({ ...outcome, placed: moved, pending: stranded }),
    lists: [
      ...listOf('Blocking the drain', blocked, ({ reason }) => ({ text: reason })),
      ...listOf('Left pending', stranded, ({ summary }) => ({ text: summary })),
      ...listOf('Not created again', notCreated, ({ reason }) => ({ text: reason })),
      ...listOf('Not started', notStarted, ({ reason }) => ({ text: reason })),
      ...listOf('Lost', lost, ({ reason }) => ({ text: reason })),
      ...listOf('Moved', moved, ({ node }) => ({ to: node })),
    ],
    workloads: workloads.map((each) => ({ ...each, name: workloadKey(each) })),
  };
}

export function* planView(opened: OpenedCluster, source: PageSource): Steps<ReportView> {
  const { report } = yield* planInSteps(opened, { allNamespaces: true, maxMoves: MOST_MOVES });
  const { ok, moves, stuck } = report;
  if (moves.length > 0) warnOfWorkloads(source, opened.warn);
  if (moves.length === MOST_MOVES)
    opened.warn(`the page plans at most ${MOST_MOVES} moves; berth rebalance -A plans all`);
  return {
    tone: ok ? 'good' : 'bad',
    headline: describePlan(report),
    lists: [
      ...listOf('Moves', moves, (move) => ({ node: move.from, to: move.to, text: explainMove(move) })),
      ...listOf('Stuck', stuck, ({ node, why, reason }) => ({ node, text: `${why}, but ${reason}` })),
    ],
  };
}
