// The nodes that a scheduler which does not ask berth may choose for a pod.
import { DEFAULT_SCHEDULER, type Pod } from '../../../cluster/model/pods/pod.ts';
import { ScheduleResult } from '../../../scheduling/cycle/schedule-pod.ts';
import type { Profile } from '../../../scheduling/policy/policy.ts';

/** kube-scheduler scores every node that fits, up to this many. */
const FEWEST_SCORED = 100;

/** How many nodes that fit kube-scheduler finds before it stops looking. */
function sampleSizeOf({ percentageOfNodesToScore = 0 }: Profile, nodes: number): number {
  const percentage = percentageOfNodesToScore || Math.max(5, 50 - Math.floor(nodes / 125));
  return Math.max(FEWEST_SCORED, Math.floor((nodes * percentage) / 100));
}

export interface SchedulerChoice {
  /** Those that tie for the best score. The first is berth's own guess. */
  readonly best: readonly string[];
  /** Those that win if kube-scheduler's sample lacks the best. For a scheduler whose scores berth does not know, all. */
  readonly others: readonly string[];
}

export function choiceOf(
  { schedulerName }: Pod,
  profile: Profile,
  { ranking }: ScheduleResult,
  nodeCount: number,
): SchedulerChoice {
  const order = ranking.order();
  const totalAt = (rank: number): number => ranking.totals[order[rank] ?? 0] ?? 0;
  const worst =
    schedulerName === DEFAULT_SCHEDULER ? order.length - sampleSizeOf(profile, nodeCount) : order.length - 1;
  const namesWhere = (isIt: (total: number) => boolean): string[] =>
    order.flatMap((index, rank) => (isIt(totalAt(rank)) ? (ranking.nodes[index]?.name ?? []) : []));
  return {
    best: namesWhere((total) => total === totalAt(0)),
    others: namesWhere((total) => total < totalAt(0) && total >= totalAt(Math.max(0, worst))),
  };
}
