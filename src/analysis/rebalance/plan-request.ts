// What a plan is asked for. Its report repeats this, so that `--plan` can prove the same moves again.
import type { PodName } from '../simulate/report/report.ts';
import type { Waiver } from './waivers.ts';

export interface PlanGoal {
  /** What to make room for: a pending pod as `name` or `namespace/name`, or a workload as `kind/name`. */
  readonly for?: string;
  /** Also meet soft rules better, and bring back the pods that a maxWait let in. */
  readonly soft?: boolean;
  readonly freeNodes?: boolean;
  /** With `freeNodes`: the nodes will be cordoned, so the pods of schedulers that do not ask berth can leave them too. */
  readonly cordon?: boolean;
  /** No scheduler asks berth, so kube-scheduler's own rules place every pod. */
  readonly withoutBerth?: boolean;
}

export interface PlanRequest extends PlanGoal {
  /** The only one whose pods may move, if there is one. */
  readonly namespace?: string;
  readonly deleteEmptydirData?: boolean;
}

interface GivenMove extends PodName {
  readonly from: string;
  readonly to: string;
  readonly waivers: readonly Waiver[];
}

export interface PlanFile {
  readonly request: PlanRequest;
  readonly moves: readonly GivenMove[];
  /** The nodes that it frees, and those that were empty already. */
  readonly nodes: readonly string[];
}
