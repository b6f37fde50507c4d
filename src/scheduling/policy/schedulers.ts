// Which schedulers ask berth, and which profile each gives a pod.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { DEFAULT_SCHEDULER, type Pod, belongsToNode } from '../../cluster/model/pods/pod.ts';
import { reservation, reservationFilter } from '../rules/reservation.ts';
import { type ConfiguredFilter, type Policy, type Profile, matchingProfile } from './policy.ts';

export interface Schedulers {
  readonly policy: Policy;
  /** kube-scheduler's rules without the policy. */
  readonly stock: Policy;
  /** The schedulers that ask berth. Empty if that is not known, and then all are taken to. */
  readonly names: readonly string[];
  /** The scheduler that berth's webhook gives a new pod like this one, if it sees that pod. */
  readonly assignedTo?: (pod: Pod) => string | undefined;
}

const RESERVATION: ConfiguredFilter = {
  name: reservation.name,
  rule: reservation,
  prepare: reservationFilter,
  upstream: false,
  audit: false,
  maxWait: undefined,
};

export function asksBerth(
  { schedulerName }: Pick<Pod, 'schedulerName'>,
  { names }: Pick<Schedulers, 'names'>,
): boolean {
  return names.length === 0 || names.includes(schedulerName);
}

/** While a rebalance has reserved a node, there is one more filter. */
export function policyProfileOf(pod: Pod, { policy }: Schedulers, cluster: Cluster): Profile {
  const profile = matchingProfile(policy, pod, cluster);
  return cluster.reservedNodes.size === 0 ? profile : { ...profile, filters: [RESERVATION, ...profile.filters] };
}

/** Its rules judge the pod by itself. `profileOf` adds what follows from its group and from the queue. */
export function profileOfLonePod(pod: Pod, schedulers: Schedulers, cluster: Cluster): Profile {
  return asksBerth(pod, schedulers)
    ? policyProfileOf(pod, schedulers, cluster)
    : matchingProfile(schedulers.stock, pod, cluster);
}

/** A pod that missed the webhook, as while berth was down, is held to the policy all the same. */
export function profileOfRunning(pod: Pod, schedulers: Schedulers, cluster: Cluster): Profile {
  const mayHaveMissed = pod.schedulerName === DEFAULT_SCHEDULER && !belongsToNode(pod);
  const schedulerName = mayHaveMissed ? schedulers.assignedTo?.(pod) : undefined;
  return profileOfLonePod(schedulerName === undefined ? pod : { ...pod, schedulerName }, schedulers, cluster);
}
