// Moves the pods that break a rule, and then those that a cap, a skew or a split has too many of.
import type { Placement } from '../../../cluster/cache/node-info.ts';
import { HOSTNAME_LABEL } from '../../../cluster/model/meta.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../../cluster/model/pods/signature.ts';
import type { ConfiguredFilter } from '../../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { clashesOf } from '../../../scheduling/rules/upstream/inter-pod-affinity.ts';
import { countWhere, entryOf, smallest, sortedByRank } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { type BrokenRule, rulesBrokenBy } from '../../check/broken-rules.ts';
import { type Enforcement, enforcementOf, filtersWithEnforcement } from '../../check/enforcement.ts';
import type { Group, GroupCount } from '../../check/group.ts';
import { type Scan, leavingRank } from '../../check/scan.ts';
import { hasLastingExcess, surplusPods, violationsIn } from '../../check/violations.ts';
import type { StuckCause } from '../planner/causes.ts';
import type { Refused } from '../planner/move-simulation.ts';
import type { Goal, Move } from '../planner/move.ts';
import { PlanBuilder } from '../planner/plan-builder.ts';
import type { PlanStrategy, StuckPod } from './strategy.ts';

/** How strictly a rule must hold a pod for that pod to be moved. */
type Enforcements = readonly Enforcement[];

function brokenRuleOf(
  placement: Placement,
  counted: Enforcements,
  schedulers: Schedulers,
  context: Context,
): BrokenRule | undefined {
  const uses = counted.flatMap((enforcement) =>
    filtersWithEnforcement(enforcement, placement, schedulers, context.cluster),
  );
  return rulesBrokenBy(placement, uses, context)[0];
}

function goalOfRule(
  { use, reason }: BrokenRule,
  broken: Placement,
  counted: Enforcements,
  schedulers: Schedulers,
): Goal {
  return {
    reason: { code: 'rule', rule: use.name, detail: reason },
    urgency: enforcementOf(use, broken) === 'enforced' ? 'required' : 'preferred',
    servedBy: (placement, context) => brokenRuleOf(placement, counted, schedulers, context) && (() => true),
  };
}

function goalOfSurplus(count: GroupCount, domain: string): Goal {
  const { group } = count;
  return {
    reason: { code: 'rule', rule: group.rule, detail: count.describe(domain) },
    urgency: group.filter ? 'required' : 'preferred',
    servedBy({ nodeName: from }, context) {
      const current = group.countIn(context.cluster);
      return !hasLastingExcess(current, context) ? undefined : (to) => current.gain(from, to) > 0;
    },
  };
}

/** Whether a pod's leaving may help. Of two domains that are equally full, only one is given the surplus. */
function isFullEnough({ group, counts, surplus }: GroupCount, domain: string): boolean {
  const level = smallest(Array.from(surplus, ([each, over]) => (counts.get(each) ?? 0) - over));
  return !group.filter || (counts.get(domain) ?? 0) > level;
}

export class ViolationMoves {
  /** Why each pod that was tried could not move, by UID. */
  readonly #causes = new Map<string, StuckCause>();
  readonly #builder: PlanBuilder;
  readonly #schedulers: Schedulers;
  readonly #counted: Enforcements;
  /** Replicas that leave the same domains fail alike, so one of them is tried in each round. */
  readonly #failures = new Map<ConfiguredFilter | Group, Map<string, StuckCause>>();

  constructor(builder: PlanBuilder, counted: Enforcements) {
    this.#counted = counted;
    this.#builder = builder;
    this.#schedulers = builder.planning.schedulers;
  }

  /** One move can make room for another, so it goes round until nothing more can move. */
  *plan({ suspects, groups }: Scan): Steps<void> {
    const { moves } = this.#builder;
    const enforced = groups.filter(({ filter }) => !filter?.audit);
    for (let before = -1; before < moves.length;) {
      before = moves.length;
      this.#failures.clear();
      for (const uid of suspects) yield this.#movePod(uid);
      for (const group of enforced) yield* this.#moveSurplus(group);
    }
  }

  /** The pods that still break a rule, or are adrift. One that maxWait let in is not stuck. */
  *stuck(): Steps<StuckPod[]> {
    const builder = this.#builder;
    const stuck = new Map<string, StuckPod>();
    for (const { pod, rule, reason, enforcement } of yield* violationsIn(
      builder.planning.scan,
      this.#schedulers,
      builder.context,
    )) {
      if (enforcement !== 'enforced' && enforcement !== 'drift') continue;
      const cause = this.#causes.get(pod.uid) ?? builder.whyStays(pod) ?? { code: 'noGain' };
      entryOf(stuck, pod.uid, () => ({ pod, reason: { code: 'rule', rule, detail: reason }, cause }) as const);
    }
    return [...stuck.values()];
  }

  #movePod(uid: string): void {
    const { context } = this.#builder;
    const placement = context.cluster.placements.of(uid);
    const broken = placement && brokenRuleOf(placement, this.#counted, this.#schedulers, context);
    if (
      broken &&
      !this.#move(placement.pod, goalOfRule(broken, placement, this.#counted, this.#schedulers), broken.use)
    )
      this.#clearAround(placement);
  }

  /** For a pod that cannot move. It has only pods of its own namespace moved, since any tenant can write such a term. */
  #clearAround(placement: Placement): void {
    const { key, namespace } = placement.pod;
    const others = clashesOf(placement, this.#builder.context.cluster).map(({ pod }) => pod);
    if (others.length === 0 || others.some((other) => other.namespace !== namespace || this.#causes.has(other.uid)))
      return;
    const goal: Goal = {
      reason: { code: 'avoided', pod: key },
      urgency: 'required',
      servedBy: ({ pod }, { cluster }) =>
        cluster.placements.of(placement.pod.uid) &&
        clashesOf(placement, cluster).some((each) => each.pod.uid === pod.uid)
          ? () => true
          : undefined,
    };
    const attempt = this.#builder.fork();
    const isCleared = others.every((other) => 'to' in attempt.tryToMove(other, goal));
    if (isCleared && !brokenRuleOf(placement, this.#counted, this.#schedulers, attempt.context))
      for (const move of attempt.moves) this.#builder.add(move);
  }

  *#moveSurplus(group: Group): Steps<void> {
    const { cluster } = this.#builder.context;
    let count = group.countIn(cluster);
    let needed = this.#movesNeeded(count);
    yield;
    for (const { pod, nodeName } of needed > 0 ? this.#candidates(count) : []) {
      const domain = count.domainOf(nodeName);
      if (domain === undefined || !isFullEnough(count, domain)) continue;
      if (this.#move(pod, goalOfSurplus(count, domain), group, domain)) {
        count = group.countIn(cluster);
        if (--needed === 0) return;
      }
      yield;
    }
  }

  #movesNeeded(count: GroupCount): number {
    const surplus = surplusPods(count, this.#schedulers.policy, new Set(), this.#builder.context);
    return countWhere(surplus, ({ enforcement }) => enforcement === 'drift' || this.#counted.includes(enforcement));
  }

  /** First the pods whose leaving would help the most groups. */
  #candidates(count: GroupCount): Placement[] {
    const { planning, context } = this.#builder;
    const { filter } = count.group;
    const counts = new Map([[count.group, count]]);
    const isSurplusOf = (group: Group, nodeName: string): boolean => {
      const each = entryOf(counts, group, () => group.countIn(context.cluster));
      const domain = each.domainOf(nodeName);
      return domain !== undefined && each.surplus.has(domain);
    };
    const subjects = [...count.subjects().values()].flat();
    return sortedByRank(
      subjects.filter((placement) => !filter || this.#counted.includes(enforcementOf(filter, placement))),
      ({ pod, nodeName }) => [
        -countWhere(planning.groupsOf(pod), (group) => isSurplusOf(group, nodeName)),
        this.#builder.timesMoved(pod),
        ...leavingRank(pod, this.#schedulers.policy, context),
      ],
    );
  }

  /** `broken` is the rule or the group that the move is for, and `domain` the one that has too many. */
  #move(pod: Pod, goal: Goal, broken: ConfiguredFilter | Group, domain = ''): boolean {
    const failures = entryOf(this.#failures, broken, () => new Map<string, StuckCause>());
    const stays = this.#builder.whyStays(pod, goal.urgency);
    const key = stays ? '' : this.#failureKey(pod, domain);
    const known = stays ?? failures.get(key);
    const found: Move | Refused = known ? { cause: known } : this.#builder.tryToMove(pod, goal);
    if ('to' in found) return true;
    this.#causes.set(pod.uid, found.cause);
    if (found.holdsForReplicas) failures.set(key, found.cause);
    return false;
  }

  #failureKey(pod: Pod, domain: string): string {
    const { planning, context } = this.#builder;
    const { labels } = context.cluster.nodes.get(pod.nodeName)?.object ?? {};
    const domains = [...pod.podTerms, ...planning.groupsOf(pod).map(({ distribution }) => distribution)]
      .filter(({ topologyKey }) => topologyKey !== HOSTNAME_LABEL)
      .map(({ topologyKey }) => labels?.get(topologyKey));
    return `${domain} ${domains.join()} ${signatureOf(planning.nextPods.replacing(pod, context.now).pod)}`;
  }
}

export const violationsStrategy: PlanStrategy = function* (planning) {
  const builder = new PlanBuilder(planning);
  const moves = new ViolationMoves(builder, ['enforced']);
  yield* moves.plan(planning.scan);
  return { moves: builder.moves, stuck: yield* moves.stuck() };
};
