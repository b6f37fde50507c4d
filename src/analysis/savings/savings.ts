// What a cluster could save, in nodes and cost.
import { timeOf } from '../../cluster/snapshot/snapshot.ts';
import { NodePools } from '../../scheduling/policy/node-pools.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import { type Steps, finish } from '../../util/steps.ts';
import type { OpenedCluster } from '../opening/open.ts';
import { savingsOfWaivers } from '../rebalance/consolidation/waiver-savings.ts';
import { type Plan, type RebalanceOptions, nodesToRemove, planInSteps } from '../rebalance/plan.ts';
import { type Waivers, waiversIn, withWaivers } from '../rebalance/waivers.ts';
import { findBlockers } from './blockers.ts';
import { boundOf } from './bound.ts';
import { packingPolicy } from './packing-policy.ts';
import { usesOf } from './pool-use.ts';
import { replaceEveryPod } from './replaced.ts';
import type { PolicySavings, SavingsReport } from './report.ts';

export interface SavingsOptions extends Pick<RebalanceOptions, 'headroom' | 'deleteEmptydirData'>, Waivers {
  /** A second policy, for the same pools and prices. */
  readonly compare?: Policy;
  /** Hears what is being worked out. */
  readonly onStage?: (stage: string) => void;
}

/** @internal */
export function* savingsInSteps(opened: OpenedCluster, options: SavingsOptions): Steps<SavingsReport> {
  const { headroom, deleteEmptydirData, compare, onStage } = options;
  const { cluster } = opened.snapshot;
  const { nodePools } = opened.policy;
  const pools = new NodePools(nodePools, cluster);
  const nodes = cluster.nodes.all().map(({ object }) => object);
  const limits = {
    freeNodes: true,
    allNamespaces: true,
    headroom,
    deleteEmptydirData,
    ...withWaivers(waiversIn(options)),
  };

  function* under(policy: Policy, placing: Policy): Steps<[PolicySavings, Plan]> {
    onStage?.('Planning moves');
    const plan = yield* planInSteps({ ...opened, policy: { ...policy, nodePools } }, limits);
    const gone = new Set(nodesToRemove(plan).map(({ name }) => name));
    const left = nodes.filter(({ name }) => !gone.has(name));
    const rebalanced = { nodes: left.length, cost: pools.totalCost(left), moves: plan.moves.length };
    onStage?.('Placing every pod anew');
    return [
      { policy: placing.source, rebalanced, replaced: yield* replaceEveryPod(plan.opened, placing, pools) },
      plan,
    ];
  }

  const triedPacking = !opened.policy.hasRules;
  const [own, plan] = yield* under(opened.policy, triedPacking ? packingPolicy(cluster) : opened.policy);
  const [compared] = compare ? yield* under(compare, compare) : [];
  const awaited = plan.opened.snapshot;
  onStage?.('Planning with each waiver');
  const savedByWaivers = yield* savingsOfWaivers(opened, limits, plan);
  onStage?.('Looking for what keeps nodes in use');
  return {
    ...own,
    triedPacking,
    hasPrices: pools.hasPrices,
    now: { nodes: nodes.length, cost: pools.totalCost(nodes) },
    bound: yield* boundOf({ cluster: awaited.cluster, now: timeOf(awaited) }, pools),
    pools: yield* usesOf(awaited.cluster, pools),
    blockers: yield* findBlockers(limits, plan),
    waivers: waiversIn(options),
    withWaivers: savedByWaivers,
    compared,
  };
}

/** It changes nothing. */
export function savings(opened: OpenedCluster, options: SavingsOptions = {}): SavingsReport {
  return finish(savingsInSteps(opened, options));
}
