// The moves of a plan that somebody has read, and no others. A run proves each one just before it makes it.
import { keyOf } from '../../../cluster/model/meta.ts';
import { NodePools } from '../../../scheduling/policy/node-pools.ts';
import { asksBerth } from '../../../scheduling/policy/schedulers.ts';
import { groupBy, NO_ENTRIES, NONE } from '../../../util/collections.ts';
import type { PodWithReason } from '../../simulate/report/report.ts';
import { hasWorkload, nodesToKeep } from '../consolidation/kept-nodes.ts';
import { savingGoal } from '../consolidation/node-emptier.ts';
import type { PlanFile } from '../plan-request.ts';
import type { MoveReason, StuckCause } from '../planner/causes.ts';
import type { Move } from '../planner/move.ts';
import { describeCause } from '../sentences.ts';
import type { PlanStrategy, StuckPod } from './strategy.ts';

/** `original` is the strategy that made the plan. It says what each move is for, unless that is to free nodes. */
export function givenPlanStrategy({ request, moves: given, nodes }: PlanFile, original: PlanStrategy): PlanStrategy {
  return function* (planning) {
    const {
      start: { cluster, now },
      schedulers,
      nextPods,
      availability,
    } = planning;
    const fresh = request.freeNodes ? undefined : yield* original(planning);
    const goals = new Map(fresh?.moves.map(({ pod, goal }) => [pod.key, goal]));
    const toKeep = request.freeNodes ? nodesToKeep(planning.start) : new Map<string, StuckCause>();
    const places = new Map<string, string>();
    const [moves, stuck, skipped]: [Move[], StuckPod[], PodWithReason[]] = [[], [], []];
    for (const [index, { namespace, name, from, to, waivers }] of given.entries()) {
      const stored = cluster.stores.Pod.get(keyOf(namespace, name));
      if (!stored || (places.get(stored.key) ?? stored.nodeName) !== from) {
        skipped.push({ namespace, name, node: from, reason: describeCause({ code: 'podGone' }) });
        continue;
      }
      const pod = { ...stored, nodeName: from };
      const next = given[index + 1];
      const reason: MoveReason =
        nodes.includes(from) || !next
          ? { code: 'freeNode', node: from }
          : { code: 'makeRoom', pod: keyOf(next.namespace, next.name) };
      const goal = fresh ? goals.get(pod.key) : savingGoal(reason);
      const cause = reason.code === 'freeNode' ? toKeep.get(from) : undefined;
      if (!goal) skipped.push({ namespace, name, node: from, reason: describeCause({ code: 'notNeeded' }) });
      else if (cause) stuck.push({ pod, reason, cause });
      if (!goal || cause) continue;
      const replacement = nextPods.replacing(pod, now).pod;
      const { baseline } = availability.judge({ pod, replacement, goal }, NONE, cluster);
      moves.push({ pod, replacement, to, goal, baseline, waivers, unmetPreferences: NONE });
      places.set(pod.key, to);
    }
    if (fresh) return { moves, skipped, room: fresh.room };
    const gone = groupBy(
      nodes.filter((name) => cluster.nodes.get(name) && !toKeep.has(name)),
      (name) => hasWorkload(name, cluster),
    );
    return {
      moves,
      stuck,
      skipped,
      cordonsFirst: request.cordon && moves.some(({ replacement }) => !asksBerth(replacement, schedulers)),
      nodes: {
        freed: gone.get(true) ?? [],
        empty: gone.get(false) ?? [],
        kept: NO_ENTRIES,
        pools: new NodePools(schedulers.policy, cluster),
      },
    };
  };
}
