import type { Pod } from '../model/pod.ts';
import type { Context } from '../rules/rule.ts';
import type { NodeSample } from '../simulate/node-sample.ts';
import { increment } from '../util/collections.ts';
import { plural } from '../util/text.ts';
import type { EvictionCheck } from './evictable.ts';
import { type Constraints, type Goal, type Move, playMove } from './move.ts';
import { type Destination, type Search, Trial } from './trial.ts';

/** A pod may have to make way again, but a plan must end. */
const MOST_MOVES_OF_A_POD = 3;

/** What every draft of one plan shares. */
export interface Planning extends Constraints {
  readonly evictions: EvictionCheck;
  readonly maxMoves: number;
  readonly sample: NodeSample;
}

/** Some moves, and a fork of the cluster in which they are made. */
export class Draft {
  readonly moves: Move[] = [];
  readonly context: Context;
  readonly #parent: Draft | undefined;
  readonly #timesMoved = new Map<string, number>();

  constructor(
    readonly planning: Planning,
    start: Context,
    parent?: Draft,
  ) {
    this.context = { ...start, cluster: start.cluster.fork() };
    this.#parent = parent;
  }

  get movesLeft(): number {
    return (this.#parent?.movesLeft ?? this.planning.maxMoves) - this.moves.length;
  }

  timesMoved(pod: Pod): number {
    return (this.#parent?.timesMoved(pod) ?? 0) + (this.#timesMoved.get(pod.uid) ?? 0);
  }

  /** For moves that count only if all of them can be made. Add them to this draft then. */
  fork(): Draft {
    return new Draft(this.planning, this.context, this);
  }

  /** Why the pod cannot move, wherever there may be room. */
  obstacleTo(pod: Pod): string | undefined {
    if (this.timesMoved(pod) >= MOST_MOVES_OF_A_POD) return 'this plan has moved it often enough';
    return this.planning.evictions.obstacleTo(pod);
  }

  /** Adds a move of the pod, if one can be proved. */
  tryToMove(pod: Pod, goal: Goal, search?: Search): Destination {
    const obstacle = this.obstacleTo(pod) ?? (this.movesLeft > 0 ? undefined : this.limitText);
    const found =
      obstacle === undefined
        ? new Trial(pod, goal, this.planning, this.context).find(this.planning.sample, search)
        : { obstacle };
    if ('to' in found) this.add({ pod, to: found.to, goal });
    return found;
  }

  get limitText(): string {
    return `the limit of ${plural(this.planning.maxMoves, 'move')} is reached`;
  }

  add(move: Move): void {
    playMove(move, this.planning.schedulers, this.context);
    this.moves.push(move);
    increment(this.#timesMoved, move.pod.uid);
  }
}
