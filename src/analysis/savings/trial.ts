// A cluster on which advice has been followed, to see which nodes a plan frees then.
import { forkSnapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import type { Change } from '../../scheduling/rules/change.ts';
import type { Steps } from '../../util/steps.ts';
import { changeCluster, changeReplicas, changedPolicy } from '../changes/apply-changes.ts';
import type { OpenedCluster } from '../opening/open.ts';
import { type RebalanceOptions, consolidationOptionsOf } from '../rebalance/plan.ts';
import { startPlanning } from '../rebalance/planner/planning.ts';
import { consolidationStrategy } from '../rebalance/strategies/consolidation.ts';
import type { StrategyResult } from '../rebalance/strategies/strategy.ts';
import { WAIVERS, WAIVER_FLAGS, withWaivers } from '../rebalance/waivers.ts';

/** Some changes, and the key of the pod whose workload they are for, if they are for one. */
export interface Advice {
  readonly pod: string | undefined;
  readonly changes: readonly Change[];
}

export interface Trial {
  readonly opened: OpenedCluster;
  readonly options: RebalanceOptions;
}

export function following(advice: readonly Advice[], { opened, options }: Trial): Trial {
  const snapshot = forkSnapshot(opened.snapshot);
  const { cluster } = snapshot;
  let { policy } = opened;
  for (const { pod: key = '', changes } of advice) {
    const pod = cluster.stores.Pod.get(key);
    changeCluster(changes, pod?.namespace ?? '', { cluster, now: timeOf(snapshot) });
    if (pod) changeReplicas(changes, pod, cluster);
    policy = changedPolicy(policy, changes, pod);
  }
  const flags = advice
    .flatMap(({ changes }) => changes)
    .flatMap((change) => (change.type === 'waive' ? change.flag : []));
  return {
    opened: { ...opened, snapshot, policy, warn: () => undefined },
    options: { ...options, ...withWaivers(WAIVERS.filter((waiver) => flags.includes(WAIVER_FLAGS[waiver]))) },
  };
}

/** Plans moves off these nodes only. */
export function* tryToFree(names: ReadonlySet<string>, { opened, options }: Trial): Steps<StrategyResult['nodes']> {
  const planning = yield* startPlanning(opened, options, undefined);
  const { headroom, cordon } = consolidationOptionsOf(options, opened);
  return (yield* consolidationStrategy({ headroom, cordon, isQuick: true, isOffered: ({ name }) => names.has(name) })(
    planning,
  )).nodes;
}
