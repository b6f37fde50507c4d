import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { Features } from '../../cluster/model/release.ts';
import { type Selector, matches } from '../../cluster/model/selector.ts';
import type { LoadSettings } from '../../cluster/node-load/load-settings.ts';
import type { KindEntry } from '../../cluster/workloads/kind-entry.ts';
import type { JsonObject } from '../../util/field.ts';
import type { Distribute } from '../rules/distribution.ts';
import type { Context, Filter, Rule, Score } from '../rules/rule.ts';
import type { PoolSettings, Price } from './pool-settings.ts';

export interface ConfiguredFilter {
  readonly name: string;
  readonly rule: Rule;
  /** As the policy gives them, for people. */
  readonly args?: JsonObject;
  readonly prepare: Filter;
  readonly distribute?: Distribute;
  /** It is one of kube-scheduler's own filters. */
  readonly upstream: boolean;
  /** kube-scheduler's configuration switches it off, so only berth checks it. */
  readonly delegated?: boolean;
  readonly audit: boolean;
  readonly maxWait: number | undefined;
}

export interface ConfiguredScore {
  readonly name: string;
  readonly rule: Rule;
  readonly args?: JsonObject;
  readonly prepare: Score;
  readonly distribute?: Distribute;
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
  readonly filters: readonly ConfiguredFilter[];
  readonly scores: readonly ConfiguredScore[];
  readonly preemption: PreemptionSettings;
  /** How many pods of groups would be of no use without these victims. Unset where the policy knows no groups. */
  readonly brokenBy?: (victims: readonly Pod[]) => number;
  /** Why nobody may be evicted for this pod alone, whatever the candidate. */
  readonly vetoesAll?: (context: Context) => { readonly cause: string; readonly detail: string } | undefined;
  /** It is for the pods that no profile matches, and the policy has no filter or score for those. */
  readonly isStock?: boolean;
  /** Each Binding carries a deletion cost. */
  readonly deletionCost?: boolean;
  /** kube-scheduler scores nothing and calls no other extender, so berth's best node is the winner. */
  readonly decidesAlone?: boolean;
  /** As kube-scheduler's configuration gives it, or 0. */
  readonly percentageOfNodesToScore?: number;
  /** The arguments of kube-scheduler's DefaultPreemption. Undefined if that plugin is off. */
  readonly dryRun:
    { readonly minCandidateNodesPercentage: number; readonly minCandidateNodesAbsolute: number } | undefined;
}

/** One side of a plugin, with its arguments as a policy would write them. */
export interface BaseRule {
  readonly rule: Rule;
  readonly args: JsonObject;
  readonly weight?: number;
  /** kube-scheduler leaves this filter to berth. */
  readonly delegated?: boolean;
}

/** One profile of kube-scheduler's. */
export interface BaseProfile extends Pick<Profile, 'decidesAlone' | 'percentageOfNodesToScore' | 'dryRun'> {
  readonly filters: readonly BaseRule[];
  readonly scores: readonly BaseRule[];
  /** The Lease of its leader election, as `namespace/name`. */
  readonly leaseKey?: string;
  /** The shortest `httpTimeout` of the configuration's extenders, or that of the one that binds. */
  readonly httpTimeoutMs?: number;
}

export interface Profiles {
  readonly profiles: readonly Profile[];
  readonly fallback: Profile;
}

/** What the policy vouches for, by name. */
export interface Trust {
  readonly webhooks: readonly string[];
  readonly kinds: readonly string[];
}

/** Never changed once made: a reload makes a new one. */
export interface Policy {
  /** Where it came from, for people. */
  readonly source: string;
  readonly hash: string;
  /** @internal Set if it was read from a file. */
  readonly file?: { readonly text: string; readonly warnings: readonly string[] };
  /** @internal */
  readonly profiles: readonly Profile[];
  /** @internal For the pods that no profile matches. */
  readonly fallback: Profile;
  /** @internal Whether it has a rule or a profile of its own. */
  readonly hasRules: boolean;
  /** @internal Whether some rule goes by groups of pods, or by the pods that wait. */
  readonly readsQueue: boolean;
  /** @internal */
  readonly nodePools: readonly PoolSettings[];
  /** @internal */
  readonly prices: readonly Price[];
  /** @internal */
  readonly workloadKinds: readonly KindEntry[];
  /** @internal */
  readonly trust: Trust;
  /** @internal Set if some profile uses NodeLoad. */
  readonly load: LoadSettings | undefined;
  /** @internal The policy as it applies under each profile of kube-scheduler's configuration, if that is known. */
  readonly bySchedulerName?: ReadonlyMap<string, Profiles>;
  /** @internal Compiles the policy over one profile of kube-scheduler's. */
  readonly over: (base: BaseProfile, features: Features) => Profiles;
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

export function matchingProfile(policy: Policy, pod: Pod, cluster: Cluster): Profile {
  const { profiles, fallback } = policy.bySchedulerName?.get(pod.schedulerName) ?? policy;
  return profiles.find(({ match }) => isMatch(match, pod, cluster)) ?? fallback;
}

export function runsInScheduler({ upstream, delegated }: ConfiguredFilter): boolean {
  return upstream && !delegated;
}

/** Without the filters whose refusals end by themselves, such as a throttle. */
export function withoutPassingFilters(profile: Profile): Profile {
  return { ...profile, filters: profile.filters.filter(({ rule }) => !rule.filter?.endsByItself) };
}

/** The policy as it would be if no filter were in audit. */
export function asIfEnforced(policy: Policy): Policy {
  const enforce = (profile: Profile): Profile => ({
    ...profile,
    filters: profile.filters.map((use) => (use.audit ? { ...use, audit: false } : use)),
  });
  const enforceAll = ({ profiles, fallback }: Profiles): Profiles => ({
    profiles: profiles.map(enforce),
    fallback: enforce(fallback),
  });
  const over: Policy['over'] = (base, features) => enforceAll(policy.over(base, features));
  return { ...policy, ...enforceAll(policy), bySchedulerName: undefined, over };
}

export function withFilters(profile: Profile, more: readonly ConfiguredFilter[]): Profile {
  return more.length === 0 ? profile : { ...profile, filters: [...profile.filters, ...more] };
}
