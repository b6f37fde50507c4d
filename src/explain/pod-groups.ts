// The stuck pods of a cluster, in one group for each owner and cause.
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

export interface PodGroup {
  readonly owner: WorkloadName;
  readonly cause: string;
  /** The oldest first. */
  readonly pods: Pod[];
}

function causeOf(given: Pod, policy: Policy, context: Context): { text: string; byName: boolean } {
  const { cluster } = context;
  const {
    rest: pod,
    gaps: [gap],
  } = gapsOf(given, cluster);
  const obstacle = blockerOf(pod, cluster)?.text ?? gap;
  if (obstacle !== undefined) return { text: obstacle, byName: false };
  const diagnosis = filterNodes(pod, profileFor(policy, pod, cluster), cluster.nodes.all(), context);
  return { text: summarize(diagnosis), byName: [...diagnosis.refused.values()].some(({ status }) => status.byName) };
}

/** The largest group first. Identical pods are judged once. */
export function* groupPods(
  pods: readonly Pod[],
  workloads: WorkloadObjects,
  policy: Policy,
  context: Context,
): Steps<PodGroup[]> {
  const causes = new Map<string, string>();
  const groups = new Map<string, PodGroup>();
  for (const pod of pods.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0))) {
    const shape = verdictKey(pod, profileFor(policy, pod, context.cluster), context.now);
    const known = causes.get(shape);
    const { text: cause, byName } =
      known === undefined ? causeOf(pod, policy, context) : { text: known, byName: false };
    if (!byName) causes.set(shape, cause);
    const owner = workloads.ownerOf(pod);
    // A claim that is named after its pod is the same cause for each.
    const key = `${workloadKey(owner)} ${cause.replaceAll(`-${pod.name}"`, '')}`;
    entryOf(groups, key, () => ({ owner, cause, pods: [] })).pods.push(pod);
    yield;
  }
  return [...groups.values()].toSorted((a, b) => b.pods.length - a.pods.length);
}
