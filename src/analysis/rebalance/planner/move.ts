import type { Placement } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { bindPod, removePod } from '../../../scheduling/cycle/bind-pod.ts';
import { profileOf } from '../../../scheduling/groups/profile-of.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import type { Preference } from '../../check/preferences.ts';
import type { Waiver } from '../waivers.ts';
import type { MoveReason } from './causes.ts';

/** What a move is for. */
export interface Goal {
  readonly reason: MoveReason;
  /**
   * - `required`: a hard rule or a pending pod, which is worth letting a split drift.
   * - `preferred`: a split.
   * - `soft`: a soft rule, which is not worth a critical pod's restart or another soft rule.
   * - `saving`: money, which is not worth those either, nor a workload that is easier to lose.
   */
  readonly urgency: 'required' | 'preferred' | 'soft' | 'saving';
  /** Which nodes would serve it, as the cluster is before the move. Undefined if there is no need to move any more. */
  servedBy(placement: Placement, context: Context): ((nodeName: string) => boolean) | undefined;
}

export function isOptional(urgency: Goal['urgency']): boolean {
  return urgency === 'soft' || urgency === 'saving';
}

/** How some pods lie on the nodes. */
export interface Spread {
  readonly pods: number;
  readonly zones: number;
  readonly mostOnANode: number;
  readonly mostInAZone: number;
  readonly notOnSpot: number;
}

/** That of a workload's ready pods is kept too, as a pod that is not ready holds no zone. */
export type Baseline = readonly [all: Spread, ready: Spread];

export interface Intent {
  /** As it is before the move. A replacement keeps its pod's name and UID, so that a plan can follow it. */
  readonly pod: Pod;
  readonly to: string;
  readonly goal: Goal;
  /** For a pod that berth cannot steer: the nodes that the plan allows it, if not all. */
  readonly allowed?: readonly string[];
  /** For a saving: how its workload lay when the plan began. */
  readonly baseline?: Baseline;
}

/** An intent that has been proved. */
export interface Move extends Intent {
  readonly replacement: Pod;
  /** For a pod that berth cannot steer, after a proof of its intent: whether a node would do. */
  readonly mayLandOn?: (nodeName: string) => boolean;
  /** Those without which it would be refused. */
  readonly waivers: readonly Waiver[];
  /** Those that the new node meets less well than the old. */
  readonly unmetPreferences: readonly Preference[];
}

/** Changes the cluster to what it is once the replacement has started. */
export function playMove(
  { pod, replacement, to }: Pick<Move, 'pod' | 'replacement' | 'to'>,
  schedulers: Schedulers,
  context: Context,
): void {
  const { cluster } = context;
  removePod(pod, cluster);
  const node = cluster.nodes.get(to);
  const placed = node && bindPod(replacement, node, profileOf(replacement, schedulers, cluster), context);
  if (placed) cluster.set({ ...placed, started: pod.started, ready: pod.ready ?? true });
}
