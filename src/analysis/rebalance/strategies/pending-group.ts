// Makes room for all of a group that waits, in the domain that takes the fewest moves.
import { shareOfNode } from '../../../cluster/cache/share-of-node.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { refusalOf } from '../../../scheduling/groups/gang-filter.ts';
import { gangOf } from '../../../scheduling/groups/gang-request.ts';
import { enforcedGangOf, memberProfiles } from '../../../scheduling/groups/profile-of.ts';
import { type GroupPlacement, placeGroup, removedBy } from '../../../scheduling/groups/search.ts';
import type { PodRefusal } from '../../../scheduling/rules/rule.ts';
import { countWhere, sortedByRank } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { whyNotTried } from '../../diagnosis/notes.ts';
import type { StuckCause } from '../planner/causes.ts';
import type { Goal } from '../planner/move.ts';
import { PlanBuilder } from '../planner/plan-builder.ts';
import type { StrategyResult } from './strategy.ts';

/** Each failed try rules out one pod. */
const MOST_TRIES = 100;

export function goalOfRoom(pending: Pod, title = pending.key): Goal {
  return {
    reason: { code: 'makeRoom', pod: title },
    urgency: 'required',
    servedBy(_, { cluster }) {
      const current = cluster.stores.Pod.get(pending.key);
      return current?.uid === pending.uid && current.nodeName === '' && !current.terminating ? () => true : undefined;
    },
  };
}

/** The members count on their nodes meanwhile, so that no replacement takes their room. */
function clear(placement: GroupPlacement, goal: Goal, builder: PlanBuilder): [Pod, StuckCause] | undefined {
  const { cluster, now } = builder.context;
  for (const { pod, node } of placement.places) cluster.placements.place(pod, node, now, true);
  for (const pod of removedBy(placement).filter(({ terminating }) => !terminating)) {
    const found = builder.tryToMove(pod, goal);
    if ('cause' in found) return [pod, found.cause];
  }
  return undefined;
}

/** Undefined unless Gang makes the pod wait for others. */
export function* makeRoomForGroup(pod: Pod, builder: PlanBuilder): Steps<StrategyResult | undefined> {
  const { context, planning } = builder;
  const { schedulers } = planning;
  const profiles = memberProfiles(schedulers, context.cluster);
  const use = enforcedGangOf(pod, profiles(pod), context.now);
  const found = use && !whyNotTried(pod, context.cluster) ? gangOf(pod, use, profiles, schedulers, context) : undefined;
  if (!found?.members.some((member) => member.pod.uid === pod.uid)) return undefined;
  const { title } = found.group;
  const stuck = (cause: StuckCause): StrategyResult => ({ moves: [], stuck: [{ pod, reason: undefined, cause }] });
  const hopeless = ({ refusal, detail }: PodRefusal): StuckCause => ({
    code: 'movesWouldNotHelp',
    summary: `${refusal}: ${detail}.`,
  });
  if (found.missing > 0) return stuck(hopeless(refusalOf(found)));

  const staying = new Set([...found.members, ...found.placed].map((each) => each.pod.uid));
  let cause: StuckCause | undefined;
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const outcome = yield* placeGroup(found, context, {
      removable: (node) =>
        sortedByRank(
          [...node.placements].filter(
            ({ pod: each }) => each.terminating || !(staying.has(each.uid) || builder.whyStays(each)),
          ),
          ({ pod: each }) => [Number(each.terminating), shareOfNode(each.requests, node)],
        ),
      costOf: (removed) => countWhere(removed, ({ terminating }) => !terminating),
      freesDevices: true,
    });
    if (!('places' in outcome)) return stuck(cause ?? hopeless(refusalOf(found, outcome)));
    const needed = countWhere(removedBy(outcome), ({ terminating }) => !terminating);
    if (needed > builder.movesLeft) return stuck({ code: 'tooManyMoves', needed, limit: builder.movesLeft });
    const attempt = builder.fork();
    const failure = clear(outcome, goalOfRoom(pod, title), attempt);
    if (failure) {
      const [other, why] = failure;
      cause ??= { code: 'cannotLeave', pod: other.key, node: other.nodeName, cause: why };
      staying.add(other.uid);
      continue;
    }
    const { cluster } = attempt.context;
    const proved = yield* placeGroup(found, {
      ...attempt.context,
      cluster: cluster.without([...cluster.terminatingPods]),
    });
    if (!('places' in proved)) return stuck(hopeless(refusalOf(found, proved)));
    builder.adopt(attempt);
    const places = proved.places.filter((place) => !found.standIns.has(place.pod.uid));
    const node = places.find((place) => place.pod.uid === pod.uid)?.node ?? '';
    return { moves: builder.moves, room: { pod, node, group: { title, places } } };
  }
  return cause && stuck(cause);
}
