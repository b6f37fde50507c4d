// The stuck pods of a cluster, in one group for each owner and cause.
import type { Cluster } from '../cache/cluster.ts';
import type { Pod } from '../model/pod.ts';
import { type WorkloadName, workloadKey } from '../model/workload.ts';
import { type Policy, profileFor } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { filterNodes, verdictKey } from '../scheduler/filter.ts';
import { summarize } from '../scheduler/summary.ts';
import { gapsOf } from '../snapshot/gaps.ts';
import type { WorkloadObjects } from '../snapshot/workload-objects.ts';
import { entryOf } from '../util/collections.ts';
import type { Steps } from '../util/steps.ts';
import { blockerOf } from './notes.ts';

export interface GroupCause {
  readonly text: string;
  readonly fits: boolean;
  /** The rules that are the first to refuse some node. */
  readonly rules: readonly string[];
  /** It may not hold for a pod that differs only in its name. */
  readonly byName?: boolean;
}

export interface PodGroup {
  readonly owner: WorkloadName;
  readonly cause: GroupCause;
  /** The oldest first. */
  readonly pods: Pod[];
}

/** The pods that want a node. */
export function waitingPodsOf({ pendingPods }: Cluster): Pod[] {
  return [...pendingPods].filter(({ terminating }) => !terminating);
}

function causeOf(given: Pod, policy: Policy, context: Context): GroupCause {
  const { cluster } = context;
  const {
    rest: pod,
    gaps: [gap],
  } = gapsOf(given, cluster);
  const obstacle = blockerOf(pod, cluster)?.text ?? gap;
  if (obstacle !== undefined) return { text: obstacle, fits: false, rules: [] };
  const diagnosis = filterNodes(pod, profileFor(policy, pod, cluster), cluster.nodes.all(), context);
  const refusals = [...diagnosis.refused.values()];
  return {
    text: summarize(diagnosis),
    fits: diagnosis.fitting.length > 0,
    rules: [...new Set(refusals.map(({ use }) => use.name))],
    byName: refusals.some(({ status }) => status.byName),
  };
}

/** The largest group first. Identical pods are judged once. */
export function* groupPods(
  pods: readonly Pod[],
  workloads: WorkloadObjects,
  policy: Policy,
  context: Context,
): Steps<PodGroup[]> {
  const causes = new Map<string, GroupCause>();
  const groups = new Map<string, PodGroup>();
  for (const pod of pods.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0))) {
    const shape = verdictKey(pod, profileFor(policy, pod, context.cluster), context.now);
    const cause = causes.get(shape) ?? causeOf(pod, policy, context);
    if (!cause.byName) causes.set(shape, cause);
    const owner = workloads.ownerOf(pod);
    // A claim that is named after its pod is the same cause for each.
    const key = `${workloadKey(owner)} ${cause.text.replaceAll(`-${pod.name}"`, '')}`;
    entryOf(groups, key, () => ({ owner, cause, pods: [] })).pods.push(pod);
    yield;
  }
  return [...groups.values()].toSorted((a, b) => b.pods.length - a.pods.length);
}
