// Empties one node at a time. Where a pod fits no node that stays, other pods make way for it first.
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { shareOfNode } from '../../../cluster/cache/share-of-node.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { fitTest } from '../../../scheduling/cycle/schedule-pod.ts';
import { profileOf } from '../../../scheduling/groups/profile-of.ts';
import { asksBerth } from '../../../scheduling/policy/schedulers.ts';
import { sortedByRank } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import type { MoveReason, StuckCause } from '../planner/causes.ts';
import type { Goal } from '../planner/move.ts';
import type { PlanBuilder } from '../planner/plan-builder.ts';
import { type Displacement, displacementsFor } from './displacements.ts';
import type { FreeSpace } from './free-space.ts';
import { workloadPodsOn } from './kept-nodes.ts';

/** The longest chain of pods that make way for each other. */
const DEPTH = 4;
const DISPLACEMENTS_TRIED = 3;
/** How often room is looked for, for one pod with its chain. */
const SEARCHES_FOR_A_POD = 20;
/** After so many pods in a row for which that was in vain, it is not tried any more. */
const PATIENCE = 30;

/** How often room may still be looked for, in all the rounds of a plan. */
export interface SearchBudget {
  left: number;
}

export function savingGoal(reason: MoveReason): Goal {
  return { reason, urgency: 'saving', servedBy: () => () => true };
}

export class NodeEmptier {
  readonly #builder: PlanBuilder;
  readonly #space: FreeSpace;
  readonly #budget: SearchBudget;
  /** The nodes on which room is being made. */
  readonly #taken = new Set<string>();
  #searchesLeft = 0;
  #failures = 0;

  constructor(builder: PlanBuilder, space: FreeSpace, budget: SearchBudget) {
    this.#builder = builder;
    this.#budget = budget;
    this.#space = space;
  }

  /** Returns why the node cannot be emptied, if it cannot. Then it adds no move. */
  *empty(node: NodeInfo): Steps<StuckCause | undefined> {
    const [builder, space] = [this.#builder, this.#space];
    const pods = sortedByRank(workloadPodsOn(node.name, builder.context.cluster), ({ requests }) => [
      -shareOfNode(requests, node),
    ]);
    for (const pod of pods) {
      const cause = builder.whyStays(pod, 'saving');
      if (cause) return { code: 'podStays', pod: pod.key, cause };
    }
    if (pods.length > builder.movesLeft) return { code: 'moveLimit', limit: builder.planning.maxMoves };
    const [attempt, undo] = [builder.fork(), space.checkpoint()];
    space.close(node.name);
    const cause = yield* this.#moveAll(pods, node.name, attempt);
    if (cause) undo();
    else builder.adopt(attempt);
    return cause;
  }

  *#moveAll(pods: readonly Pod[], node: string, attempt: PlanBuilder): Steps<StuckCause | undefined> {
    const goal = savingGoal({ code: 'freeNode', node });
    const [largest] = pods;
    if (!this.#space.hasHeadroom(node)) return { code: 'headroom' };
    if (largest && !this.#space.couldHoldAll)
      return { code: 'podStays', pod: largest.key, cause: { code: 'noRemainingNode' } };
    const queue = [...pods];
    for (const [index, pod] of queue.entries()) {
      this.#searchesLeft = this.#failures < PATIENCE && this.#budget.left > 0 ? SEARCHES_FOR_A_POD : 0;
      const cause = yield* this.#move(pod, goal, attempt, DEPTH);
      // kube-scheduler may choose otherwise once the other pods have moved.
      if (cause && attempt.planning.hasCordons && index < pods.length - 1 && queue.push(pod)) continue;
      if (cause) this.#failures++;
      if (cause) return { code: 'podStays', pod: pod.key, cause };
    }
    if (pods.length > 0) this.#failures = 0;
    return undefined;
  }

  readonly #isOpen = (name: string): boolean => this.#space.host(name)?.isOpen === true && !this.#taken.has(name);

  *#move(pod: Pod, goal: Goal, builder: PlanBuilder, depth: number): Steps<StuckCause | undefined> {
    const demand = this.#space.demandOf(pod);
    const found = builder.tryToMove(pod, goal, {
      isOpen: this.#isOpen,
      order: (passes) => this.#space.bestFirst(demand, passes),
    });
    yield;
    if ('to' in found) {
      this.#space.move(pod, found.to);
      return undefined;
    }
    if (
      depth === 0 ||
      this.#searchesLeft-- <= 0 ||
      builder.planning.hasCordons ||
      !asksBerth(pod, builder.planning.schedulers)
    )
      return found.cause;
    this.#budget.left--;
    const isAllowed = (name: string): boolean => name !== pod.nodeName && this.#isOpen(name);
    let tried = 0;
    for (const way of displacementsFor(demand, this.#space, isAllowed, found.isSafe ?? isAllowed, depth > 1)) {
      if (!wouldFit(pod, way, builder)) continue;
      if (yield* this.#take(way, pod, goal, builder, depth)) return undefined;
      if (++tried === DISPLACEMENTS_TRIED) break;
    }
    return found.cause;
  }

  /** The pods that make way move first, so every move is safe by itself. */
  *#take({ node, leaving }: Displacement, pod: Pod, goal: Goal, builder: PlanBuilder, depth: number): Steps<boolean> {
    const [attempt, undo] = [builder.fork(), this.#space.checkpoint()];
    const makeRoom = savingGoal({ code: 'makeRoom', pod: pod.key });
    let isClear = true;
    this.#taken.add(node);
    for (const other of leaving) isClear &&= (yield* this.#move(other, makeRoom, attempt, depth - 1)) === undefined;
    this.#taken.delete(node);
    const host = this.#space.host(node);
    isClear &&= host !== undefined && this.#space.hasRoom(host, this.#space.demandOf(pod));
    if (!isClear || 'cause' in attempt.tryToMove(pod, goal, { order: (passes) => [node].filter(passes) })) {
      undo();
      return false;
    }
    this.#space.move(pod, node);
    builder.adopt(attempt);
    return true;
  }
}

/** A first look, before any pod is moved for it. */
function wouldFit(pod: Pod, { node, leaving }: Displacement, { context, planning }: PlanBuilder): boolean {
  const cluster = context.cluster.without([pod, ...leaving]);
  const there = cluster.nodes.get(node);
  const replacement = planning.nextPods.replacing(pod, context.now).pod;
  const profile = profileOf(replacement, planning.schedulers, cluster);
  return there !== undefined && fitTest(replacement, profile, { ...context, cluster })(there);
}
