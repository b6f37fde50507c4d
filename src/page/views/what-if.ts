// What a drain or a rebalance would do. Both run on a fork.
import type { OpenedCluster } from '../../analysis/opening/open.ts';
import { planInSteps } from '../../analysis/rebalance/plan.ts';
import {
  describePlan,
  describePlanCost,
  explainMove,
  moveListsOf,
  toneOfPlan,
} from '../../analysis/rebalance/report.ts';
import { type Waivers, flagsOf, waiversIn } from '../../analysis/rebalance/waivers.ts';
import { type PodName, describeOutcome, toneOfOutcome } from '../../analysis/simulate/report/report.ts';
import { simulateInSteps } from '../../analysis/simulate/simulate.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { compact } from '../../util/collections.ts';
import type { Warn } from '../../util/errors.ts';
import type { Steps } from '../../util/steps.ts';
import type { Tone } from '../../util/text.ts';
import type { ViewSetting } from '../source.ts';
import type { DrainView, PlanView } from '../view.ts';
import { commandOf } from './command.ts';
import { requireNode } from './node.ts';
import { listOf, requirePods } from './pod-lists.ts';

/** A longer plan is for the command. */
const MOST_MOVES = 200;

export function warnOfWorkloads({ extender }: ViewSetting, warn: Warn): void {
  if (extender?.lacksWorkloads)
    warn(
      "berth serve reads no workloads or quotas, so templates, a StatefulSet's order, a Job's retries and quotas are not judged here; berth ui judges them",
    );
}

/** Without the workloads, berth cannot tell whether an evicted pod comes back as it is. */
function toneFrom({ extender }: ViewSetting, tone: Tone, evictions: number): Tone {
  return tone === 'good' && evictions > 0 && extender?.lacksWorkloads ? 'unsure' : tone;
}

export function* drainView(opened: OpenedCluster, name: string, source: ViewSetting): Steps<DrainView> {
  requireNode(name, opened.snapshot.cluster);
  requirePods(opened.snapshot.cluster);
  warnOfWorkloads(source, opened.warn);
  const { outcome } = yield* simulateInSteps(opened, [{ type: 'drain', nodes: [name] }]);
  const { blocked, pending, notCreated, notStarted, lost, evicted, placed, workloads } = outcome;
  for (const text of outcome.unjudged) opened.warn(`not judged: ${text}`);
  const keyOfPod = (pod: PodName): string => keyOf(pod.namespace, pod.name);
  const newNodes = new Map(placed.map((pod) => [keyOfPod(pod), pod.node]));
  const preempted = evicted.filter(({ preemptedBy }) => preemptedBy !== undefined);
  const moved = evicted.filter((pod) => pod.preemptedBy === undefined && newNodes.has(keyOfPod(pod)));
  const leaving = new Set(evicted.map(keyOfPod));
  // Pods that were pending before are no work of the drain's.
  const own = {
    ...outcome,
    placed: placed.filter((pod) => leaving.has(keyOfPod(pod))),
    pending: pending.filter(({ preexisting }) => !preexisting),
  };
  return {
    tone: toneFrom(source, toneOfOutcome(outcome), evicted.length),
    headline: describeOutcome(own),
    lists: [
      ...listOf('Blocking the drain', blocked, ({ reason }) => ({ text: reason })),
      ...listOf('Preempted', preempted, (pod) => ({
        node: pod.node,
        to: newNodes.get(keyOfPod(pod)),
        text: pod.reason,
      })),
      ...listOf('Pending', own.pending, ({ summary }) => ({ text: summary })),
      ...listOf('Not created again', notCreated, ({ reason }) => ({ text: reason })),
      ...listOf('Not started', notStarted, ({ reason }) => ({ text: reason })),
      ...listOf('Lost', lost, ({ reason }) => ({ text: reason })),
      ...listOf('Moved', moved, (pod) => ({ to: newNodes.get(keyOfPod(pod)) })),
    ],
    workloads: workloads.map((each) => ({ ...each, name: workloadKey(each) })),
  };
}

export function* planView(
  opened: OpenedCluster,
  source: ViewSetting,
  options: Waivers & { readonly asIfEnforced?: true },
): Steps<PlanView> {
  const { report } = yield* planInSteps(opened, { ...options, allNamespaces: true, maxMoves: MOST_MOVES });
  const { moves } = report;
  const stuck = report.stuck.filter(({ code }) => code !== 'moveLimit');
  const isCut = stuck.length < report.stuck.length;
  if (moves.length > 0) warnOfWorkloads(source, opened.warn);
  if (isCut) opened.warn(`the page plans at most ${MOST_MOVES} moves; the command plans all`);
  return {
    tone: isCut && stuck.length === 0 ? 'unsure' : toneFrom(source, toneOfPlan(report), moves.length),
    headline: compact([describePlan(report), describePlanCost(report)]).join('. '),
    lists: [
      ...moveListsOf(report).flatMap(({ title, moves: some, isWhole }) =>
        listOf(title, some, (move) => ({ node: move.from, to: move.to, text: explainMove(move) })).map((list) => ({
          ...list,
          isWhole,
        })),
      ),
      ...listOf('Stuck', stuck, ({ node, why, reason }) => ({ node, text: `${why}, but ${reason}` })),
    ],
    command: commandOf(
      source,
      'rebalance',
      '-A',
      ...(options.asIfEnforced ? ['--as-if-enforced'] : []),
      ...flagsOf(waiversIn(options)),
    ),
  };
}
