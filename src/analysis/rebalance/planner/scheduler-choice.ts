// The nodes that a scheduler which does not ask berth may choose for a pod.
import { DEFAULT_SCHEDULER, type Pod } from '../../../cluster/model/pods/pod.ts';
import { ScheduleResult } from '../../../scheduling/cycle/schedule-pod.ts';
import type { Profile } from '../../../scheduling/policy/policy.ts';
import { NONE } from '../../../util/collections.ts';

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
  const { nodes, totals } = ranking;
  const [first] = ranking.topTwo();
  if (!first) return { best: NONE, others: NONE };
  // The best node of a sample scores at least as much as the best of so many worst nodes.
  const sampled = schedulerName === DEFAULT_SCHEDULER ? sampleSizeOf(profile, nodeCount) : 1;
  const least = sampled < nodes.length ? (totals.toSorted()[sampled - 1] ?? 0) : first.total;
  const [best, others]: [string[], string[]] = [[first.node.name], []];
  for (let index = 0; index < nodes.length; index++) {
    const [node, total = 0] = [nodes[index], totals[index]];
    if (!node || node === first.node) continue;
    if (total === first.total) best.push(node.name);
    else if (total < first.total && total >= least) others.push(node.name);
  }
  return { best, others };
}
