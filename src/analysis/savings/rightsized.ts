// What the cluster would need if every workload asked for what its VerticalPodAutoscaler recommends.
import { isDeepStrictEqual } from 'node:util';
import { Cluster } from '../../cluster/cache/cluster.ts';
import { type Pod, unplaced } from '../../cluster/model/pods/pod.ts';
import { amountOf, amountsOf, largerOf } from '../../cluster/model/resources/resources.ts';
import { forkSnapshot } from '../../cluster/snapshot/snapshot.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { schedulePod } from '../../scheduling/cycle/schedule-pod.ts';
import { profileOf } from '../../scheduling/groups/profile-of.ts';
import { NodePools, roundCost } from '../../scheduling/policy/node-pools.ts';
import { countWhere, groupBy, sortedByRank, sumOf } from '../../util/collections.ts';
import { forEachInSteps, type Steps } from '../../util/steps.ts';
import { contextOf } from '../check/check.ts';
import { type OpenedCluster, schedulersOf } from '../opening/open.ts';
import { sizesAfterResize } from '../pod-lifecycle/admitted.ts';
import { nextPodsIn } from '../pod-lifecycle/next-pod.ts';
import { planInSteps, type RebalanceOptions } from '../rebalance/plan.ts';
import { footprintAfter, shareOfCost } from './costs.ts';
import type { Amounts, Rightsized } from './report.ts';

const MOST_WORKLOADS = 10;

interface Resized {
  readonly before: Pod;
  readonly after: Pod;
}

/** A pod that no longer fits its node goes to another. Returns how many find none, and those keep their size. */
function resizeAll(changes: readonly Resized[], opened: OpenedCluster): number {
  const context = contextOf(opened);
  const { cluster } = context;
  const schedulers = schedulersOf(opened);
  const grows = ({ before, after }: Resized): boolean =>
    !isDeepStrictEqual(largerOf(before.requests, after.requests), before.requests);
  return countWhere(
    sortedByRank(changes, (each) => [Number(grows(each))]),
    (change) => {
      const { before, after } = change;
      const fitsInPlace = (): boolean => {
        const node = cluster.nodes.get(before.nodeName);
        return amountsOf(after.requests).every(
          ([name, amount]) =>
            node && node.requestedOf(name) - amountOf(before.requests, name) + amount <= node.allocatableOf(name),
        );
      };
      if (!grows(change) || fitsInPlace()) return (cluster.set(after), false);
      const [pending, without] = [unplaced(after), { ...context, cluster: cluster.without([before]) }];
      const { best } = schedulePod(pending, profileOf(pending, schedulers, cluster), without);
      if (best) cluster.set({ ...after, nodeName: best.name });
      return !best;
    },
  );
}

function describeWorkloads(
  changes: readonly Resized[],
  { nodes, workloads }: Cluster,
  pools: NodePools,
): Rightsized['workloads'] {
  const costOf = ({ nodeName, requests }: Pod): number => shareOfCost(requests, nodes.get(nodeName)?.object, pools);
  const all = [...groupBy(changes, ({ before }) => workloadKey(workloads.ownerOf(before))).values()].flatMap((own) => {
    const amounts = (side: keyof Resized): Amounts => ({
      cpu: sumOf(own, (each) => each[side].requests.cpu),
      memory: sumOf(own, (each) => each[side].requests.memory),
    });
    const cost = roundCost(sumOf(own, ({ before, after }) => costOf(before) - costOf(after)));
    return own[0]
      ? {
          ...workloads.ownerOf(own[0].before),
          pods: own.length,
          requested: amounts('before'),
          recommended: amounts('after'),
          cost,
        }
      : [];
  });
  return sortedByRank(all, ({ cost }) => [-Math.abs(cost)]).slice(0, MOST_WORKLOADS);
}

/** Undefined if no recommendation would change a pod. */
export function* rightsize(
  opened: OpenedCluster,
  options: RebalanceOptions,
  pools: NodePools,
): Steps<Rightsized | undefined> {
  const { cluster } = opened.snapshot;
  if (!cluster.workloads.hasVerticalAutoscalers) return undefined;
  const snapshot = forkSnapshot(opened.snapshot);
  snapshot.cluster.workloads.activateVerticalAutoscalers();
  const [today, recommended] = [nextPodsIn(opened.snapshot), nextPodsIn(snapshot)];
  const changes: Resized[] = [];
  yield* forEachInSteps(cluster.stores.Pod.values(), (before) => {
    const made = before.nodeName === '' || before.terminating ? undefined : recommended.templatePodOf(before);
    const base = made?.isResized ? today.templatePodOf(before) : undefined;
    const after = made && base && { ...before, ...sizesAfterResize(made.pod, before, base.pod) };
    if (after && !isDeepStrictEqual(after.requests, before.requests)) changes.push({ before, after });
  });
  if (changes.length === 0) return undefined;
  const resized = { ...opened, snapshot, warn: () => undefined };
  const tooLarge = resizeAll(changes, resized);
  const plan = yield* planInSteps(resized, options);
  return { ...footprintAfter(plan, pools), unplaced: tooLarge, workloads: describeWorkloads(changes, cluster, pools) };
}
