import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { increment } from '../../../util/collections.ts';
import type { StuckCause } from './causes.ts';
import { MoveSimulation, type Refused, type Search } from './move-simulation.ts';
import { type Goal, type Intent, type Move, playMove } from './move.ts';
import type { Planning } from './planning.ts';

/** A pod may have to make way again, but a plan must end. */
const MOST_MOVES_OF_A_POD = 3;

/** Some moves, and a fork of the cluster in which they are made. */
export class PlanBuilder {
  readonly moves: Move[] = [];
  readonly context: Context;
  readonly #parent: PlanBuilder | undefined;
  readonly #timesMoved = new Map<string, number>();

  constructor(
    readonly planning: Planning,
    parent?: PlanBuilder,
  ) {
    const start = parent?.context ?? planning.start;
    this.context = { ...start, cluster: start.cluster.fork() };
    this.#parent = parent;
  }

  get movesLeft(): number {
    return (this.#parent?.movesLeft ?? this.planning.maxMoves) - this.moves.length;
  }

  timesMoved(pod: Pod): number {
    return (this.#parent?.timesMoved(pod) ?? 0) + (this.#timesMoved.get(pod.uid) ?? 0);
  }

  /** For moves that count only if all of them can be made. This builder adopts them then. */
  fork(): PlanBuilder {
    return new PlanBuilder(this.planning, this);
  }

  /** Why the pod cannot move, wherever there may be room. */
  whyStays(pod: Pod, urgency: Goal['urgency'] = 'required'): StuckCause | undefined {
    if (this.timesMoved(pod) >= MOST_MOVES_OF_A_POD) return { code: 'movedTooOften' };
    return this.planning.evictions.whyStays(pod, urgency) ?? this.planning.availability.whyStays(pod);
  }

  /** Adds a move of the pod, if one can be proved. */
  tryToMove(pod: Pod, goal: Goal, search?: Search): Move | Refused {
    const found = this.#judge({ pod, goal }, (simulation) => simulation.find(search));
    if ('to' in found) this.add(found);
    return found;
  }

  /** The same proof, for a destination that is given. It adds nothing. */
  prove(intent: Intent): Move | Refused {
    return this.#judge(intent, (simulation) => simulation.prove(intent));
  }

  add(move: Move): void {
    playMove(move, this.planning.schedulers, this.context);
    this.moves.push(move);
    increment(this.#timesMoved, move.pod.uid);
  }

  /** Takes over the moves of a fork. */
  adopt({ moves }: PlanBuilder): void {
    for (const move of moves) this.add(move);
  }

  #judge(intent: Omit<Intent, 'to'>, decide: (simulation: MoveSimulation) => Move | Refused): Move | Refused {
    const cause = this.whyStays(intent.pod, intent.goal.urgency);
    if (cause) return { cause };
    if (this.movesLeft <= 0) return { cause: { code: 'moveLimit', limit: this.planning.maxMoves } };
    return decide(new MoveSimulation(intent, this.planning, this.context));
  }
}
