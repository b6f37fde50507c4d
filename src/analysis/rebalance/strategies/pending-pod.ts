// Makes room for a pending pod on one node, by moving as few of that node's pods as will do.
import type { NodeInfo, Placement } from '../../../cluster/cache/node-info.ts';
import { shareOfNode } from '../../../cluster/cache/share-of-node.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { FilterRunner, type RuleStatus, enforcedFilters } from '../../../scheduling/cycle/filter-runner.ts';
import { DryRun } from '../../../scheduling/cycle/preemption/dry-run.ts';
import { schedulePod } from '../../../scheduling/cycle/schedule-pod.ts';
import { summarize } from '../../../scheduling/cycle/summary.ts';
import { profileOf } from '../../../scheduling/groups/profile-of.ts';
import { type ConfiguredFilter, withoutPassingFilters } from '../../../scheduling/policy/policy.ts';
import { sortedByRank } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { whyNotTried } from '../../diagnosis/notes.ts';
import type { StuckCause } from '../planner/causes.ts';
import { PlanBuilder } from '../planner/plan-builder.ts';
import { goalOfRoom, makeRoomForGroup } from './pending-group.ts';
import type { PlanStrategy } from './strategy.ts';

/** Each failed try rules out one pod. On a full cluster all would fail. */
const MOST_TRIES = 1000;

type Room = { readonly node: string } | { readonly cause: StuckCause };

interface Option {
  readonly node: NodeInfo;
  /** The pods that may leave, the smallest first. */
  readonly candidates: readonly Placement[];
  readonly leaving: readonly Pod[];
}

function mayChange({ use, status }: RuleStatus): boolean {
  return status.resolvable || (!use.upstream && !status.fixed);
}

/** Returns the pod that could not move, and why, if one could not. */
function clear(
  { node, leaving }: Option,
  pending: Pod,
  uses: readonly ConfiguredFilter[],
  builder: PlanBuilder,
): [Pod, StuckCause] | undefined {
  const goal = goalOfRoom(pending);
  for (const [index, pod] of leaving.entries()) {
    // In the pending pod's zone, for example, the replacement may be in its way again.
    const isOpen = (to: string): boolean => {
      const cluster = builder.context.cluster.fork();
      for (const { uid } of leaving.slice(index)) cluster.placements.remove(uid);
      cluster.placements.place(pod, to, builder.context.now, false);
      return new FilterRunner(pending, uses, { ...builder.context, cluster }).passes(
        cluster.nodes.get(node.name) ?? node,
      );
    };
    const found = builder.tryToMove(pod, goal, { isOpen });
    if ('cause' in found) return [pod, found.cause];
  }
  return undefined;
}

function* makeRoom(pending: Pod, builder: PlanBuilder): Steps<Room> {
  const { context, planning } = builder;
  const { cluster, now } = context;
  const note = whyNotTried(pending, cluster);
  if (note) return { cause: { code: 'notTried', note } };
  // Nobody is evicted for what ends by itself: a throttle, or a pod that is being deleted.
  const profile = withoutPassingFilters(profileOf(pending, planning.schedulers, cluster));
  const soon = {
    ...context,
    cluster: cluster.without([...cluster.stores.Pod.values()].filter(({ terminating }) => terminating)),
  };
  const { best } = schedulePod(pending, profile, soon);
  if (best) return { node: best.name };

  const { diagnosis } = schedulePod(pending, profile, context);
  const uses = enforcedFilters(profile.filters, pending, now);
  const dryRun = new DryRun(pending, uses, context);
  const optionOf = (node: NodeInfo, candidates: readonly Placement[]): Option[] => {
    const leaving = dryRun.victimsAmong(node, candidates)?.toReversed();
    return leaving ? [{ node, candidates, leaving }] : [];
  };
  let options: Option[] = [];
  let cause: StuckCause | undefined;
  for (const [node, refusal] of diagnosis.refused) {
    if (!mayChange(refusal)) continue;
    const all = sortedByRank([...node.placements], ({ pod }) => [shareOfNode(pod.requests, node)]);
    const found = optionOf(
      node,
      all.filter(({ pod }) => !builder.whyStays(pod)),
    );
    options.push(...found);
    const fixed = found.length === 0 && !cause ? dryRun.victimsAmong(node, all) : undefined;
    for (const pod of fixed ?? []) {
      const stays = builder.whyStays(pod);
      cause ??= stays && { code: 'mustStay', pod: pod.key, node: node.name, cause: stays };
    }
    yield;
  }

  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const [option, ...others] = options.toSorted((a, b) => a.leaving.length - b.leaving.length);
    if (!option) break;
    if (option.leaving.length > builder.movesLeft)
      return { cause: { code: 'tooManyMoves', needed: option.leaving.length, limit: builder.movesLeft } };
    const attempt = builder.fork();
    const failure = clear(option, pending, uses, attempt);
    const { name } = option.node;
    if (!failure) {
      const other = planning.competingPods.against({ pod: pending, to: name, vacated: name }, attempt.context);
      if (other && other.priority > pending.priority) {
        [cause, options] = [{ code: 'higherPriority', pod: other.key }, others];
        continue;
      }
      for (const move of attempt.moves) builder.add(move);
      return { node: name };
    }
    const [stuck, why] = failure;
    if (tries === 0) cause = { code: 'cannotLeave', pod: stuck.key, node: name, cause: why };
    options = [
      ...others,
      ...optionOf(
        option.node,
        option.candidates.filter(({ pod }) => pod !== stuck),
      ),
    ];
    yield;
  }
  return { cause: cause ?? { code: 'movesWouldNotHelp', summary: summarize(diagnosis) } };
}

export function pendingPodStrategy(pod: Pod): PlanStrategy {
  return function* (planning) {
    const builder = new PlanBuilder(planning);
    const ofGroup = pod.nodeName === '' ? yield* makeRoomForGroup(pod, builder) : undefined;
    if (ofGroup) return ofGroup;
    const room = pod.nodeName === '' ? yield* makeRoom(pod, builder) : { node: pod.nodeName };
    return 'node' in room
      ? { moves: builder.moves, room: { pod, node: room.node } }
      : { moves: [], stuck: [{ pod, reason: undefined, cause: room.cause }] };
  };
}
