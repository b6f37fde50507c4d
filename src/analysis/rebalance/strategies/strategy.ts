// A strategy chooses the pods that should move. The plan builder proves each move, and finds its node.
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { GroupPlacement } from '../../../scheduling/groups/search.ts';
import { NodePools } from '../../../scheduling/policy/node-pools.ts';
import type { Steps } from '../../../util/steps.ts';
import type { PodWithReason } from '../../simulate/report/report.ts';
import type { MoveReason, StuckCause } from '../planner/causes.ts';
import type { Move } from '../planner/move.ts';
import type { Planning } from '../planner/planning.ts';

export interface StuckPod {
  readonly pod: Pod;
  /** Undefined for the pending pod that room was to be made for. */
  readonly reason: MoveReason | undefined;
  readonly cause: StuckCause;
}

export interface StrategyResult {
  readonly moves: readonly Move[];
  /** The moves of a given plan that there is no call for any more. */
  readonly skipped?: readonly PodWithReason[];
  readonly stuck?: readonly StuckPod[];
  /** The moves hold only if every node to free, and every empty one, is cordoned before the first. */
  readonly cordonsFirst?: boolean;
  /** The pending pod that room is made for, and where. */
  readonly room?: {
    readonly pod: Pod;
    readonly node: string;
    /** Given if it is for all of the pod's group. */
    readonly group?: { readonly title: string; readonly places: GroupPlacement['places'] };
  };
  readonly nodes?: {
    readonly freed: readonly string[];
    /** Those that hold nothing as it is. */
    readonly empty: readonly string[];
    readonly kept: ReadonlyMap<string, StuckCause>;
    readonly pools: NodePools;
  };
}

export type PlanStrategy = (planning: Planning) => Steps<StrategyResult>;
