// Whose rules a pod that runs is held to.
import type { Cluster } from '../cache/cluster.ts';
import type { Placement } from '../cache/node-info.ts';
import type { Pod } from '../model/pod.ts';
import { defaultPolicy } from '../policy/compile.ts';
import { type FilterUse, type Policy, type Profile, matchingProfile } from '../policy/policy.ts';
import { isEnforced } from '../scheduler/filter-runner.ts';
import { type OpenedCluster, inForce } from '../snapshot/open.ts';

/** kube-scheduler's filters whose verdict on a node is meant to last. The others only ask whether there is room. */
const LASTING = new Set(['NodeAffinity', 'TaintToleration', 'PodTopologySpread', 'InterPodAffinity']);

export interface Schedulers {
  readonly policy: Policy;
  /** kube-scheduler's rules without the policy. */
  readonly stock: Policy;
  /** The schedulers that ask berth. Empty if that is not known, and then all are taken to. */
  readonly names: readonly string[];
}

/** A violation, or the reason why it is none: the rule is in audit, or the pod had waited out its maxWait. */
export type Standing = 'violations' | 'audit' | 'pastMaxWait';

export function schedulersOf(opened: OpenedCluster): Schedulers {
  return { policy: inForce(opened), stock: inForce(opened, defaultPolicy()), names: opened.schedulerNames };
}

export function asksBerth({ schedulerName }: Pod, { names }: Schedulers): boolean {
  return names.length === 0 || names.includes(schedulerName);
}

export function profileOf(pod: Pod, schedulers: Schedulers, cluster: Cluster): Profile {
  return matchingProfile(asksBerth(pod, schedulers) ? schedulers.policy : schedulers.stock, pod, cluster);
}

export function lastingFilters({ filters }: Profile): FilterUse[] {
  return filters.filter(({ name, rule, upstream }) => (upstream ? LASTING.has(name) : !rule.filter?.momentary));
}

export function standingOf(use: FilterUse, { pod, since }: Placement): Standing {
  return use.audit ? 'audit' : isEnforced(use, pod, since) ? 'violations' : 'pastMaxWait';
}

export function filtersWithStanding(
  standing: Standing,
  placement: Placement,
  schedulers: Schedulers,
  cluster: Cluster,
): FilterUse[] {
  const uses = lastingFilters(profileOf(placement.pod, schedulers, cluster));
  return uses.filter((use) => standingOf(use, placement) === standing);
}
