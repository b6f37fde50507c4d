// What berth knows of the kube-scheduler that calls it, and how that changes a policy.
import type { Policy, Profile } from './policy.ts';

export interface SchedulerProfile {
  readonly schedulerName: string;
  /** Whether kube-scheduler runs the filter of this plugin. */
  readonly filters: (plugin: string) => boolean;
  readonly scoresNodes: boolean;
}

export interface SchedulerSetup {
  readonly profiles: readonly SchedulerProfile[];
  readonly extenderCount: number;
}

export function withScheduler(policy: Policy, setup: SchedulerSetup | undefined): Policy {
  if (!setup) return policy;
  const under = ({ schedulerName, filters, scoresNodes }: SchedulerProfile): [string, Policy] => {
    const adapt = (profile: Profile): Profile => ({
      ...profile,
      filters: profile.filters.map((use) => ({ ...use, delegated: use.upstream && !filters(use.name) })),
      decidesAlone: !scoresNodes && setup.extenderCount === 1,
    });
    return [schedulerName, { ...policy, profiles: policy.profiles.map(adapt), fallback: adapt(policy.fallback) }];
  };
  return { ...policy, bySchedulerName: new Map(setup.profiles.map(under)) };
}
