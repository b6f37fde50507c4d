// Which filters a running pod is held to, and how strictly.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { Placement } from '../../cluster/cache/node-info.ts';
import { appliesIn, isEnforced } from '../../scheduling/cycle/filter-runner.ts';
import type { ConfiguredFilter, Profile } from '../../scheduling/policy/policy.ts';
import { type Schedulers, profileOfRunning } from '../../scheduling/policy/schedulers.ts';

/** A violation, or the reason why it is none: the rule is in audit, or the pod had waited out its maxWait. */
export type Enforcement = 'enforced' | 'audit' | 'pastMaxWait';

export function lastingFilters({ filters }: Profile): ConfiguredFilter[] {
  return filters.filter((use) => appliesIn('running', use));
}

export function enforcementOf(use: ConfiguredFilter, { pod, since }: Placement): Enforcement {
  if (!isEnforced({ ...use, audit: false }, pod, since)) return 'pastMaxWait';
  return use.audit ? 'audit' : 'enforced';
}

export function filtersWithEnforcement(
  enforcement: Enforcement,
  placement: Placement,
  schedulers: Schedulers,
  cluster: Cluster,
): ConfiguredFilter[] {
  const uses = lastingFilters(profileOfRunning(placement.pod, schedulers, cluster));
  return uses.filter((use) => enforcementOf(use, placement) === enforcement);
}
