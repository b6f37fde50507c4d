// What a cluster could save, in nodes and cost.
import { isVirtual } from '../../cluster/model/nodes/node.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { Resources } from '../../cluster/model/resources/resources.ts';
import { forkSnapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { removePod } from '../../scheduling/cycle/bind-pod.ts';
import { countedRequests } from '../../scheduling/cycle/counted-requests.ts';
import { profileOf } from '../../scheduling/groups/profile-of.ts';
import { NodePools } from '../../scheduling/policy/node-pools.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import { type Steps, finish } from '../../util/steps.ts';
import type { OpenedCluster } from '../opening/open.ts';
import { queuedJobsOf } from '../rebalance/consolidation/queued-jobs.ts';
import { savingsOfWaivers } from '../rebalance/consolidation/waiver-savings.ts';
import { type Plan, type RebalanceOptions, planInSteps } from '../rebalance/plan.ts';
import { type Waivers, waiversIn, withWaivers } from '../rebalance/waivers.ts';
import { findBlockers } from './blockers.ts';
import { boundOf } from './bound.ts';
import { costsByNamespace, footprintAfter } from './costs.ts';
import { packingPolicy } from './packing-policy.ts';
import { usesOf } from './pool-use.ts';
import { replaceEveryPod } from './replaced.ts';
import type { PolicySavings, SavingsReport } from './report.ts';
import { rightsize } from './rightsized.ts';

export interface SavingsOptions extends Pick<RebalanceOptions, 'headroom' | 'deleteEmptydirData'>, Waivers {
  /** A second policy, for the same pools and prices. */
  readonly compare?: Policy;
  /** Hears what is being worked out. */
  readonly onStage?: (stage: string) => void;
}

/** A virtual node is no machine, so neither its room nor its pods count in an estimate. */
function withoutVirtualNodes(opened: OpenedCluster): OpenedCluster {
  const snapshot = forkSnapshot(opened.snapshot);
  const { cluster } = snapshot;
  const names = cluster.nodes.all().flatMap(({ name, object }) => (isVirtual(object) ? name : []));
  for (const pod of cluster.podsOn(names)) removePod(pod, cluster);
  for (const name of names) cluster.delete('Node', name);
  return names.length === 0 ? opened : { ...opened, snapshot };
}

/** @internal */
export function* savingsInSteps(opened: OpenedCluster, options: SavingsOptions): Steps<SavingsReport> {
  const { headroom, deleteEmptydirData, compare, onStage } = options;
  const { cluster } = opened.snapshot;
  const { nodePools, prices } = opened.policy;
  const pools = new NodePools(opened.policy, cluster);
  const nodes = pools.all.flatMap((pool) => pool.nodes);
  const limits = {
    freeNodes: true,
    cordon: true,
    allNamespaces: true,
    headroom,
    deleteEmptydirData,
    ...withWaivers(waiversIn(options)),
  };

  function* under(policy: Policy, placing: Policy): Steps<[PolicySavings, Plan]> {
    onStage?.('Planning moves');
    const plan = yield* planInSteps({ ...opened, policy: { ...policy, nodePools, prices } }, limits);
    const rebalanced = footprintAfter(plan, pools);
    onStage?.('Placing every pod anew');
    return [
      {
        policy: placing.source,
        rebalanced,
        replaced: yield* replaceEveryPod(withoutVirtualNodes(plan.opened), placing, pools),
      },
      plan,
    ];
  }

  const triedPacking = !opened.policy.hasRules;
  const [own, plan] = yield* under(opened.policy, triedPacking ? packingPolicy(cluster) : opened.policy);
  const [compared] = compare ? yield* under(compare, compare) : [];
  const awaited = withoutVirtualNodes(plan.opened).snapshot;
  const context = { cluster: awaited.cluster, now: timeOf(awaited) };
  const requestsOf = (pod: Pod): Resources =>
    countedRequests(pod, profileOf(pod, plan.schedulers, context.cluster), context);
  onStage?.('Planning with each waiver');
  const savedByWaivers = yield* savingsOfWaivers(opened, limits, plan);
  onStage?.('Planning without berth');
  const isInstalled = opened.schedulerNames.length > 0 || opened.policy.hasRules;
  const unsteered = isInstalled
    ? undefined
    : yield* planInSteps({ ...opened, warn: () => undefined }, { ...limits, withoutBerth: true });
  onStage?.('Planning with the recommended requests');
  const rightsized = yield* rightsize(opened, limits, pools);
  onStage?.('Looking for what keeps nodes in use');
  return {
    ...own,
    triedPacking,
    hasPrices: pools.hasPrices,
    now: { nodes: nodes.length, cost: pools.totalCost(nodes) },
    withoutBerth: unsteered && footprintAfter(unsteered, pools),
    rightsized,
    namespaces: costsByNamespace(cluster, pools),
    bound: yield* boundOf(context, pools, requestsOf),
    pools: yield* usesOf(awaited.cluster, pools, requestsOf),
    ...(yield* findBlockers({ opened, options: limits }, plan)),
    waivers: waiversIn(options),
    withWaivers: savedByWaivers,
    queued: queuedJobsOf(cluster),
    compared,
  };
}

/** It changes nothing. */
export function savings(opened: OpenedCluster, options: SavingsOptions = {}): SavingsReport {
  return finish(savingsInSteps(opened, options));
}
