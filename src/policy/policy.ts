import type { Cluster } from '../cache/cluster.ts';
import type { Pod } from '../model/pod.ts';
import { type Selector, matches } from '../model/selector.ts';
import type { Filter, Rule, Score } from '../rules/rule.ts';
import type { LoadSettings } from './load-settings.ts';

export interface FilterUse {
  readonly name: string;
  readonly rule: Rule;
  readonly prepare: Filter;
  /** It is one of kube-scheduler's own filters. */
  readonly upstream: boolean;
  /** kube-scheduler's configuration switches it off, so only berth checks it. */
  readonly delegated?: boolean;
  readonly audit: boolean;
  readonly maxWait: number | undefined;
}

export interface ScoreUse {
  readonly name: string;
  readonly rule: Rule;
  readonly prepare: Score;
  readonly weight: number;
}

export interface PreemptionSettings {
  readonly respectDisruptionBudgets?: boolean;
  readonly minRuntime?: number;
  readonly protect?: Selector;
  readonly audit: boolean;
}

export interface Match {
  readonly namespaces?: readonly string[];
  readonly namespaceSelector?: Selector;
  readonly podSelector?: Selector;
  readonly schedulerNames?: readonly string[];
  readonly priorityClassNames?: readonly string[];
}

export interface Profile {
  readonly name: string;
  readonly match: Match;
  readonly filters: readonly FilterUse[];
  readonly scores: readonly ScoreUse[];
  readonly preemption: PreemptionSettings;
}

/** Never changed once made: a reload makes a new one. */
export interface Policy {
  /** Where it came from, for people. */
  readonly source: string;
  readonly hash: string;
  readonly profiles: readonly Profile[];
  /** For the pods that no profile matches. */
  readonly fallback: Profile;
  /** Set if some profile uses NodeLoad. */
  readonly load: LoadSettings | undefined;
}

function isMatch(match: Match, pod: Pod, cluster: Cluster): boolean {
  return (
    (match.namespaces?.includes(pod.namespace) ?? true) &&
    (match.schedulerNames?.includes(pod.schedulerName) ?? true) &&
    (match.priorityClassNames?.includes(pod.priorityClassName) ?? true) &&
    (!match.podSelector || matches(match.podSelector, pod.labels)) &&
    (!match.namespaceSelector || matches(match.namespaceSelector, cluster.namespaceLabels(pod.namespace)))
  );
}

export function profileFor(policy: Policy, pod: Pod, cluster: Cluster): Profile {
  return policy.profiles.find(({ match }) => isMatch(match, pod, cluster)) ?? policy.fallback;
}

export function runsInScheduler({ upstream, delegated }: FilterUse): boolean {
  return upstream && !delegated;
}

/** Whether berth may refuse nodes that kube-scheduler passes. */
export function hasOwnFilters(policy: Policy): boolean {
  return policy.profiles.some(({ filters }) => filters.some(({ upstream }) => !upstream));
}
