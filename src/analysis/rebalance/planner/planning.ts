// What all moves of a plan are judged by. --apply sets it up again before each eviction, on the cluster as it is then.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { sameLabels } from '../../../cluster/model/selector.ts';
import { NodeSample } from '../../../scheduling/cycle/node-sample.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { MultiMap } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { type CheckOptions, contextOf } from '../../check/check.ts';
import { Group } from '../../check/group.ts';
import { type Scan, scanPods } from '../../check/scan.ts';
import { type OpenedCluster, schedulersOf } from '../../opening/open.ts';
import { NextPods, nextPodsIn } from '../../pod-lifecycle/next-pod.ts';
import type { PlanGoal } from '../plan-request.ts';
import type { Waivers } from '../waivers.ts';
import { Availability } from './availability.ts';
import { CompetingPods } from './competing-pods.ts';
import { EvictionCheck } from './eviction-check.ts';

export interface PlanLimits extends CheckOptions, Waivers {
  /** By default there is no limit. */
  readonly maxMoves?: number;
  /** As in `kubectl drain`: an emptyDir keeps no pod in place. */
  readonly deleteEmptydirData?: boolean;
}

export interface Planning {
  /** The cluster before any move. */
  readonly start: Context;
  readonly scan: Scan;
  readonly schedulers: Schedulers;
  readonly competingPods: CompetingPods;
  readonly evictions: EvictionCheck;
  readonly availability: Availability;
  readonly nextPods: NextPods;
  readonly maxMoves: number;
  readonly sample: NodeSample;
  /** For a first guess: every pod is taken to go where the plan sends it, whatever its scheduler. */
  readonly steersAll?: boolean;
  /** The nodes to free are cordoned, so a pod that berth cannot steer may go to any other. */
  readonly hasCordons?: boolean;
  /** The groups that the pod counts in, without those of rules in audit. */
  groupsOf(pod: Pod): readonly Group[];
}

function groupFinder(groups: readonly Group[], cluster: Cluster): Planning['groupsOf'] {
  const enforced = groups.filter(({ filter }) => !filter?.audit);
  const isMember = (pod: Pod, group: Group): boolean =>
    group.example.namespace === pod.namespace && group.includes(pod);
  let byUid: MultiMap<string, Group> | undefined;
  // Asking every group about every pod would be quadratic.
  const index = (): MultiMap<string, Group> => {
    const members = new MultiMap<string, Group>();
    for (const group of enforced)
      for (const { pod } of group.distribution.members(cluster)?.find() ?? []) members.add(pod.uid, group);
    return members;
  };
  return (pod) => {
    const known = cluster.placements.of(pod.uid)?.pod;
    const isAsItWas = known && known.terminating === pod.terminating && sameLabels(known.labels, pod.labels);
    return (isAsItWas ? [...(byUid ??= index()).get(pod.uid)] : enforced).filter((group) => isMember(pod, group));
  };
}

/** Runs take turns, so any reservation is this run's own, or a killed one's. */
export function withoutReservations(context: Context): Context {
  if (context.cluster.reservedNodes.size === 0) return context;
  const cluster = context.cluster.fork();
  for (const node of context.cluster.reservedNodes) cluster.set({ ...node, reservation: undefined });
  return { ...context, cluster };
}

/** `namespace` is the only one whose pods may move, if there is one. */
export function* startPlanning(
  opened: OpenedCluster,
  limits: PlanLimits & Pick<PlanGoal, 'freeNodes'>,
  namespace: string | undefined,
): Steps<Planning> {
  const { snapshot } = opened;
  const schedulers = schedulersOf(opened);
  const nextPods = nextPodsIn(snapshot);
  const start = withoutReservations(contextOf(opened, limits));
  const scan = yield* scanPods(schedulers, namespace, start, { onlyGroups: limits.freeNodes });
  const podsByOwner = yield* snapshot.cluster.workloads.podsByOwner(snapshot.cluster.stores.Pod.values());
  const scope = {
    policy: schedulers.policy,
    namespace,
    deletesEmptyDirs: limits.deleteEmptydirData ?? false,
    now: start.now,
  };
  return {
    start,
    scan,
    schedulers,
    competingPods: new CompetingPods(schedulers, start),
    evictions: new EvictionCheck(snapshot, podsByOwner, nextPods, scope),
    availability: new Availability(snapshot, podsByOwner, limits),
    nextPods,
    maxMoves: limits.maxMoves ?? Infinity,
    sample: new NodeSample(),
    groupsOf: groupFinder(scan.groups, start.cluster),
  };
}
