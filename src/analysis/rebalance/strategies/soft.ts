// `--soft`: after the violations, it brings back the pods that maxWait let in, and meets soft rules better.
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import { sortedByRank } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import {
  type Preference,
  Preferences,
  SoftSpreads,
  findBetterNode,
  podsWithPreferences,
} from '../../check/preferences.ts';
import { leavingRank } from '../../check/scan.ts';
import type { Goal } from '../planner/move.ts';
import { PlanBuilder } from '../planner/plan-builder.ts';
import type { PlanStrategy } from './strategy.ts';
import { ViolationMoves } from './violations.ts';

function goalOfPreference(preference: Preference, schedulers: Schedulers, spreads: SoftSpreads): Goal {
  return {
    reason: { code: 'preference', preference },
    urgency: 'soft',
    servedBy({ pod }, context) {
      const preferences = new Preferences(pod, schedulers, context);
      return (name) => {
        const node = preferences.without.cluster.nodes.get(name);
        return node !== undefined && preferences.betterOn(node, spreads) !== undefined;
      };
    },
  };
}

function* meetPreferences(builder: PlanBuilder): Steps<void> {
  const { context, planning } = builder;
  const [spreads, known] = [new SoftSpreads(context.cluster), new Set<string>()];
  const pods = podsWithPreferences(context.cluster, undefined).filter((pod) => !builder.whyStays(pod, 'soft'));
  for (const pod of sortedByRank(pods, (each) => leavingRank(each, planning.schedulers.policy, context))) {
    const found = findBetterNode(pod, planning.nextPods, planning.schedulers, context, spreads, known);
    if (found) builder.tryToMove(pod, goalOfPreference(found.preference, planning.schedulers, spreads));
    yield;
  }
}

/** One move can make room for another, so it goes round until nothing more moves. */
export const softStrategy: PlanStrategy = function* (planning) {
  const builder = new PlanBuilder(planning);
  const violations = new ViolationMoves(builder, ['enforced', 'pastMaxWait']);
  for (let before = -1; before < builder.moves.length;) {
    before = builder.moves.length;
    yield* violations.plan(planning.scan);
    yield* meetPreferences(builder);
  }
  return { moves: builder.moves, stuck: yield* violations.stuck() };
};
