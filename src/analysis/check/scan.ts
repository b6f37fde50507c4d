// One pass over the pods that run, to find those worth a closer look and the groups that they form.
import type { Placement } from '../../cluster/cache/node-info.ts';
import { type Pod, deletionCostOf, isStatic } from '../../cluster/model/pods/pod.ts';
import type { ConfiguredFilter, ConfiguredScore, Policy } from '../../scheduling/policy/policy.ts';
import { type Schedulers, profileOfRunning } from '../../scheduling/policy/schedulers.ts';
import type { Distribution } from '../../scheduling/rules/distribution.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { clashesOf } from '../../scheduling/rules/upstream/inter-pod-affinity.ts';
import { NONE, entryOf, sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { whyPinned } from '../pod-lifecycle/eviction.ts';
import { passesInPlace } from './broken-rules.ts';
import { lastingFilters } from './enforcement.ts';
import { Group } from './group.ts';

export interface Scan {
  /** The UIDs of the pods that may break a rule, those that had best go first. */
  readonly suspects: readonly string[];
  /** Those of hard rules come before splits. */
  readonly groups: readonly Group[];
  /** How many pods were looked at, and how many of those have a profile or a rule of the policy's. */
  readonly pods: number;
  readonly underPolicy: number;
}

/** Lowest first: pods that can move, then the largest, since fewer of those must go, and then the newest. */
export function leavingRank(pod: Pod, policy: Policy, context: Context): number[] {
  return [
    Number(whyPinned(pod, policy, context) !== undefined),
    -pod.limits.memory,
    -pod.limits.cpu,
    -pod.requests.cpu,
    deletionCostOf(pod) ?? 0,
    -(pod.createdAt ?? 0),
  ];
}

interface ScanOptions {
  readonly isWanted?: (pod: Pod) => boolean;
  /** No pod is judged, so there are no suspects. */
  readonly onlyGroups?: boolean;
}

/** `namespace` is undefined for all of them. */
export function* scanPods(
  schedulers: Schedulers,
  namespace: string | undefined,
  context: Context,
  { isWanted, onlyGroups }: ScanOptions = {},
): Steps<Scan> {
  const { cluster } = context;
  const suspects: Placement[] = [];
  const groups = new Map<string, Group>();
  let [pods, underPolicy] = [0, 0];

  function join(
    pod: Pod,
    { name, distribute }: ConfiguredFilter | ConfiguredScore,
    filter?: ConfiguredFilter,
  ): readonly Distribution[] {
    const distributions = distribute?.(pod, cluster) ?? NONE;
    for (const distribution of distributions) {
      const key = `${pod.namespace} ${name} ${filter?.audit} ${distribution.key}`;
      entryOf(groups, key, () => new Group(name, filter, distribution, pod, cluster)).subjects.add(pod.uid);
    }
    return distributions;
  }

  for (const node of cluster.nodes.all()) {
    for (const placement of node.placements) {
      const { pod, assumed } = placement;
      if (assumed || pod.terminating || isStatic(pod) || pod.namespace !== (namespace ?? pod.namespace)) continue;
      if (isWanted?.(pod) === false) continue;
      const profile = profileOfRunning(pod, schedulers, cluster);
      const uses = lastingFilters(profile);
      pods++;
      if (!profile.isStock) underPolicy++;
      for (const use of profile.scores) join(pod, use);
      const hard = uses.flatMap((use) => join(pod, use, use));
      if (onlyGroups) continue;
      const hasLabels = hard.every(({ topologyKey }) => node.object.labels.has(topologyKey));
      if (!hasLabels || !passesInPlace(placement, uses, context)) suspects.push(placement);
    }
    yield;
  }
  const ranks = new Map<Placement, number[]>();
  for (const placement of suspects) {
    // Moving one pod that clashes with many spares them all.
    ranks.set(
      placement,
      leavingRank(placement.pod, schedulers.policy, context).toSpliced(1, 0, -clashesOf(placement, cluster).length),
    );
    yield;
  }
  return {
    pods,
    underPolicy,
    suspects: sortedByRank(suspects, (each) => ranks.get(each) ?? NONE).map(({ pod }) => pod.uid),
    groups: sortedByRank([...groups.values()], ({ filter }) => [Number(!filter)]),
  };
}
