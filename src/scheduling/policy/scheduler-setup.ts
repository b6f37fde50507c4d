// What berth knows of the kube-scheduler that calls it. A policy is laid over that.
import type { Features } from '../../cluster/model/release.ts';
import { RULES } from '../rules/registry.ts';
import type { BaseProfile, Policy } from './policy.ts';

/** The profiles of a KubeSchedulerConfiguration, by scheduler name. */
export type SchedulerSetup = ReadonlyMap<string, BaseProfile>;

export const DEFAULT_BASE = {
  filters: RULES.upstream.filter(({ filter }) => filter).map((rule) => ({ rule, args: {} })),
  scores: RULES.upstream.filter(({ score }) => score).map((rule) => ({ rule, args: {} })),
  dryRun: { minCandidateNodesPercentage: 10, minCandidateNodesAbsolute: 100 },
} as const satisfies BaseProfile;

/** A pod of a scheduler that `setup` lacks is judged by kube-scheduler's defaults. */
export function withScheduler(policy: Policy, setup: SchedulerSetup | undefined, features: Features): Policy {
  const bySchedulerName = new Map(Array.from(setup ?? [], ([name, base]) => [name, policy.over(base, features)]));
  return { ...policy, ...policy.over(DEFAULT_BASE, features), bySchedulerName };
}
