// The nodes that are in use once every pod has been placed anew, oldest first, as after many releases.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { forkSnapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { removePod } from '../../scheduling/cycle/bind-pod.ts';
import type { NodePools } from '../../scheduling/policy/node-pools.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import { groupBy, sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { type OpenedCluster, schedulersOf } from '../opening/open.ts';
import { nextPodsIn } from '../pod-lifecycle/next-pod.ts';
import { hasWorkload, nodesToKeep, workloadPodsOn } from '../rebalance/consolidation/kept-nodes.ts';
import { startSimulation } from '../simulate/start-simulation.ts';
import type { PolicySavings } from './report.ts';

/** Pods that find no node stay where they are, which can in turn leave others without one. */
const MOST_ROUNDS = 4;

/** `staying` are keys of pods. Returns the cluster afterwards, and the keys of the pods that found no node. */
function* placeAnew(opened: OpenedCluster, policy: Policy, staying: ReadonlySet<string>): Steps<[Cluster, string[]]> {
  const snapshot = forkSnapshot(opened.snapshot);
  const { cluster } = snapshot;
  const before = opened.snapshot.cluster;
  const nextPods = nextPodsIn(opened.snapshot);
  for (const pod of before.pendingPods) removePod(pod, cluster);
  for (const { name } of before.nodes.all()) {
    for (const pod of workloadPodsOn(name, before).filter(({ key }) => !staying.has(key))) {
      removePod(pod, cluster);
      cluster.set({ ...nextPods.replacing(pod, timeOf(snapshot)).pod, createdAt: pod.createdAt, mayPreempt: false });
    }
    yield;
  }
  // The question is what berth would do, so every pod is taken to ask it.
  const schedulers = { ...schedulersOf(opened, policy), names: [] };
  const { simulation } = yield* startSimulation(new ApiServer(snapshot, opened.warn), { schedulers });
  yield* simulation.settle();
  return [cluster, [...simulation.pending.keys()]];
}

export function* replaceEveryPod(
  opened: OpenedCluster,
  policy: Policy,
  pools: NodePools,
): Steps<PolicySavings['replaced']> {
  const staying = new Set<string>();
  // If no round places every pod, no saving is claimed.
  let { cluster } = opened.snapshot;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const [after, unplaced] = yield* placeAnew(opened, policy, staying);
    if (unplaced.length === 0) {
      cluster = after;
      break;
    }
    for (const key of unplaced) staying.add(key);
  }
  const kept = nodesToKeep({ cluster: opened.snapshot.cluster, now: timeOf(opened.snapshot) });
  const needed = pools.all.flatMap(({ nodes, min }) => {
    const byUse = groupBy(nodes, ({ name }) => kept.has(name) || hasWorkload(name, cluster));
    const inUse = byUse.get(true) ?? [];
    const spare = sortedByRank(byUse.get(false) ?? [], (node) => [pools.costOf(node)]);
    return [...inUse, ...spare.slice(0, Math.max(0, min - inUse.length))];
  });
  return { nodes: needed.length, cost: pools.totalCost(needed), unplaced: staying.size };
}
