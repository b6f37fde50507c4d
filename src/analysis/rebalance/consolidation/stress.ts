// What the room that a plan gives up was good for: the loss of a zone, and the autoscalers' peak.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { zoneOf } from '../../../cluster/model/nodes/node.ts';
import { workloadKey } from '../../../cluster/workloads/workload.ts';
import { removePod } from '../../../scheduling/cycle/bind-pod.ts';
import { sizeOf } from '../../../scheduling/policy/node-pools.ts';
import { groupBy, sortedByRank, sumOf } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import type { NodeChange } from '../../changes/node-changes.ts';
import type { OpenedCluster } from '../../opening/open.ts';
import { simulateInSteps } from '../../simulate/simulate.ts';
import { type Plan, afterMoves, nodesToRemove } from '../plan.ts';
import type { RebalanceReport, StressResult } from '../report.ts';

/** The largest first. */
function zonesOf({ nodes }: Cluster): [zone: string, nodes: NodeInfo[]][] {
  const zones = [...groupBy(nodes.all(), ({ object }) => zoneOf(object))].filter(([zone]) => zone !== '');
  return sortedByRank(zones, ([, members]) => [-sumOf(members, ({ allocatable }) => sizeOf(allocatable))]);
}

/** Pods that were pending before do not count. */
function* pendingAfter(
  opened: OpenedCluster,
  changes: readonly NodeChange[],
  peak: boolean,
): Steps<Omit<StressResult, 'zone'>> {
  const { simulation } = (yield* simulateInSteps({ ...opened, warn: () => undefined }, changes, {
    peak,
    grows: () => false,
  })).parts;
  const pods = [...simulation.pending.values()].filter(({ preexisting }) => !preexisting);
  const workloads = new Set(pods.map(({ pod }) => workloadKey(simulation.cluster.workloads.ownerOf(pod))));
  return { pending: pods.length, workloads: [...workloads] };
}

function* onZoneLoss(opened: OpenedCluster): Steps<StressResult> {
  const [[zone, nodes] = ['', []]] = zonesOf(opened.snapshot.cluster);
  return { zone, ...(yield* pendingAfter(opened, [{ type: 'lose', nodes: nodes.map(({ name }) => name) }], false)) };
}

function* afterRemoval(plan: Plan): Steps<OpenedCluster> {
  const after = yield* afterMoves(plan);
  const { cluster } = after.snapshot;
  // The simulations place the pending pods themselves.
  for (const { pod } of cluster.placements.assumed()) cluster.placements.remove(pod.uid);
  for (const { name } of nodesToRemove(plan)) {
    for (const pod of cluster.podsOn([name])) removePod(pod, cluster);
    cluster.delete('Node', name);
  }
  return after;
}

/** Undefined if the plan leaves every node in place. */
export function* pendingUnderStress(before: OpenedCluster, plan: Plan): Steps<RebalanceReport['pendingIf']> {
  if (nodesToRemove(plan).length === 0) return undefined;
  const after = yield* afterRemoval(plan);
  // A cluster in one zone loses everything with it, before the plan and after.
  const hasZones = zonesOf(before.snapshot.cluster).length > 1;
  return {
    zoneLost: hasZones ? { before: yield* onZoneLoss(before), after: yield* onZoneLoss(after) } : undefined,
    peak: before.snapshot.cluster.workloads.hasAutoscalers
      ? { before: yield* pendingAfter(before, [], true), after: yield* pendingAfter(after, [], true) }
      : undefined,
  };
}
