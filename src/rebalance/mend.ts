// Moves the pods that break a rule, and then those that a cap, a skew or a split has too many of.
import type { Placement } from '../cache/node-info.ts';
import { type Fault, faultsOf } from '../check/faults.ts';
import { surplusPods } from '../check/findings.ts';
import type { Group, GroupCount } from '../check/group.ts';
import { type Schedulers, filtersWithStanding, standingOf } from '../check/schedulers.ts';
import { type Survey, leavingRank } from '../check/survey.ts';
import { HOSTNAME_LABEL } from '../model/meta.ts';
import type { Pod } from '../model/pod.ts';
import { replacementOf, shapeOf } from '../model/replicas.ts';
import { smallest } from '../rules/normalize.ts';
import type { Context } from '../rules/rule.ts';
import { clashesOf } from '../rules/upstream/inter-pod-affinity.ts';
import { countWhere, entryOf, sortedByRank } from '../util/collections.ts';
import type { Steps } from '../util/steps.ts';
import type { Draft } from './draft.ts';
import type { Goal } from './move.ts';

function faultOf(placement: Placement, schedulers: Schedulers, context: Context): Fault | undefined {
  return faultsOf(placement, filtersWithStanding('violations', placement, schedulers, context.cluster), context)[0];
}

function goalOfFault({ use, reason }: Fault, schedulers: Schedulers): Goal {
  return {
    why: `${use.name}: ${reason}`,
    outweighsSplits: true,
    servedBy: (placement, context) => faultOf(placement, schedulers, context) && (() => true),
  };
}

function goalOfSurplus(count: GroupCount, domain: string): Goal {
  const { group } = count;
  return {
    why: `${group.rule}: ${count.describe(domain)}`,
    outweighsSplits: group.filter !== undefined,
    servedBy({ nodeName: from }, { cluster }) {
      const current = group.countIn(cluster);
      return current.excess === 0 ? undefined : (to) => current.gain(from, to) > 0;
    },
  };
}

/** Whether a pod's leaving may help. Of two domains that are equally full, only one is given the surplus. */
function isFullEnough({ group, counts, surplus }: GroupCount, domain: string): boolean {
  const level = smallest(Array.from(surplus, ([each, over]) => (counts.get(each) ?? 0) - over));
  return !group.filter || (counts.get(domain) ?? 0) > level;
}

export class Mender {
  /** Why each pod that was tried could not move, by UID. */
  readonly obstacles = new Map<string, string>();
  readonly #draft: Draft;
  readonly #schedulers: Schedulers;
  /** Replicas that leave the same domains fail alike, so one of them is tried in each round. */
  readonly #failures = new Map<string, string>();

  constructor(draft: Draft) {
    this.#draft = draft;
    this.#schedulers = draft.planning.schedulers;
  }

  /** One move can make room for another, so it goes round until nothing more can move. */
  *mend({ suspects, groups }: Survey): Steps<void> {
    const { moves } = this.#draft;
    const enforced = groups.filter(({ filter }) => !filter?.audit);
    for (let before = -1; before < moves.length;) {
      before = moves.length;
      this.#failures.clear();
      for (const uid of suspects) yield this.#mendPod(uid);
      for (const group of enforced) yield* this.#mendGroup(group);
    }
  }

  #mendPod(uid: string): void {
    const { context } = this.#draft;
    const placement = context.cluster.placements.of(uid);
    const fault = placement && faultOf(placement, this.#schedulers, context);
    if (fault && !this.#move(placement.pod, goalOfFault(fault, this.#schedulers))) this.#clearAround(placement);
  }

  /** For a pod that cannot move. It has only pods of its own namespace moved, since any tenant can write such a term. */
  #clearAround(placement: Placement): void {
    const { key, namespace } = placement.pod;
    const others = clashesOf(placement, this.#draft.context.cluster).map(({ pod }) => pod);
    if (others.length === 0 || others.some((other) => other.namespace !== namespace || this.obstacles.has(other.uid)))
      return;
    const goal: Goal = {
      why: `InterPodAffinity: ${key} must keep away from it, and cannot move`,
      outweighsSplits: true,
      servedBy: ({ pod }, { cluster }) =>
        cluster.placements.of(placement.pod.uid) &&
        clashesOf(placement, cluster).some((each) => each.pod.uid === pod.uid)
          ? () => true
          : undefined,
    };
    const attempt = this.#draft.fork();
    const isCleared = others.every((other) => 'to' in attempt.tryToMove(other, goal));
    if (isCleared && !faultOf(placement, this.#schedulers, attempt.context))
      for (const move of attempt.moves) this.#draft.add(move);
  }

  *#mendGroup(group: Group): Steps<void> {
    const { cluster } = this.#draft.context;
    let count = group.countIn(cluster);
    let needed = this.#movesNeeded(count);
    yield;
    for (const { pod, nodeName } of needed > 0 ? this.#candidates(count) : []) {
      const domain = count.domainOf(nodeName);
      if (domain === undefined || !isFullEnough(count, domain)) continue;
      if (this.#move(pod, goalOfSurplus(count, domain))) {
        count = group.countIn(cluster);
        if (--needed === 0) return;
      }
      yield;
    }
  }

  /** A surplus that maxWait let in stays. */
  #movesNeeded(count: GroupCount): number {
    const surplus = surplusPods(count, this.#schedulers.policy, new Set());
    return countWhere(surplus, ({ standing }) => standing !== 'pastMaxWait');
  }

  /** First the pods whose leaving would help the most groups. */
  #candidates(count: GroupCount): Placement[] {
    const { planning, context } = this.#draft;
    const { filter } = count.group;
    const counts = new Map([[count.group, count]]);
    const isSurplusOf = (group: Group, nodeName: string): boolean => {
      const each = entryOf(counts, group, () => group.countIn(context.cluster));
      const domain = each.domainOf(nodeName);
      return domain !== undefined && each.surplus.has(domain);
    };
    const subjects = [...count.subjects().values()].flat();
    return sortedByRank(
      subjects.filter((placement) => !filter || standingOf(filter, placement) === 'violations'),
      ({ pod, nodeName }) => [
        -countWhere(planning.groupsOf(pod), (group) => isSurplusOf(group, nodeName)),
        this.#draft.timesMoved(pod),
        ...leavingRank(pod, this.#schedulers.policy),
      ],
    );
  }

  #move(pod: Pod, goal: Goal): boolean {
    const obstacle = this.#draft.obstacleTo(pod);
    const key = obstacle === undefined ? this.#failureKey(pod, goal) : '';
    const known = obstacle ?? this.#failures.get(key);
    const found = known === undefined ? this.#draft.tryToMove(pod, goal) : { obstacle: known };
    if ('to' in found) return true;
    this.obstacles.set(pod.uid, found.obstacle);
    if (known === undefined && found.holdsForReplicas) this.#failures.set(key, found.obstacle);
    return false;
  }

  #failureKey(pod: Pod, { why }: Goal): string {
    const { planning, context } = this.#draft;
    const { labels } = context.cluster.nodes.get(pod.nodeName)?.object ?? {};
    const domains = [...pod.podTerms, ...planning.groupsOf(pod).map(({ distribution }) => distribution)]
      .filter(({ topologyKey }) => topologyKey !== HOSTNAME_LABEL)
      .map(({ topologyKey }) => labels?.get(topologyKey));
    return `${why} ${domains.join()} ${shapeOf(replacementOf(pod, context.now))}`;
  }
}
