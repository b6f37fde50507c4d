import { type OpenedCluster, schedulersOf } from '../../analysis/opening/open.ts';
import { formatSelector } from '../../cluster/model/selector.ts';
import type { ConfiguredFilter, ConfiguredScore, Match, Profile } from '../../scheduling/policy/policy.ts';
import { RULES } from '../../scheduling/rules/registry.ts';
import type { Rule } from '../../scheduling/rules/rule.ts';
import { compact } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import type { Steps } from '../../util/steps.ts';
import type { ProfileView, ProfilesView, RuleView } from '../view.ts';

function describeMatch({
  namespaces,
  namespaceSelector,
  podSelector,
  schedulerNames,
  priorityClassNames,
}: Match): readonly string[] {
  return compact([
    namespaces && `namespaces: ${namespaces.join(', ')}`,
    namespaceSelector && `namespaceSelector: ${formatSelector(namespaceSelector)}`,
    podSelector && `podSelector: ${formatSelector(podSelector)}`,
    schedulerNames && `schedulerNames: ${schedulerNames.join(', ')}`,
    priorityClassNames && `priorityClassNames: ${priorityClassNames.join(', ')}`,
  ]);
}

function ruleView(
  { name, rule, args = {} }: ConfiguredFilter | ConfiguredScore,
  tags: readonly string[],
  isRelaxed = false,
): RuleView {
  const lines = Object.entries(args).map(
    ([key, value]) => `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`,
  );
  return {
    name,
    tags: name === rule.name ? tags : [rule.name, ...tags],
    args: lines,
    isStock: RULES.upstream.includes(rule) && lines.length === 0 && !isRelaxed,
  };
}

function filterView(use: ConfiguredFilter): RuleView {
  const tags = compact([
    use.audit ? 'audit' : undefined,
    use.maxWait === undefined ? undefined : `maxWait ${formatDuration(use.maxWait)}`,
  ]);
  return ruleView(use, tags, tags.length > 0);
}

function missingFrom(own: readonly { readonly rule: Rule }[], stock: readonly { readonly rule: Rule }[]): string[] {
  return stock.filter(({ rule }) => !own.some((use) => use.rule === rule)).map(({ rule }) => rule.name);
}

function profileView({ name, match, filters, scores, preemption, deletionCost }: Profile, stock: Profile): ProfileView {
  const { respectDisruptionBudgets, minRuntime, protect } = preemption;
  const protections = compact([
    respectDisruptionBudgets ? 'preemption.respectDisruptionBudgets: true' : undefined,
    minRuntime === undefined ? undefined : `preemption.minRuntime: ${formatDuration(minRuntime)}`,
    protect && `preemption.protect: ${formatSelector(protect)}`,
  ]);
  return {
    name,
    match: describeMatch(match),
    filters: filters.map(filterView),
    scores: scores.map((use) => ruleView(use, [`weight ${use.weight}`])),
    off: [
      ...missingFrom(filters, stock.filters).map((rule) => `${rule} (filter)`),
      ...missingFrom(scores, stock.scores).map((rule) => `${rule} (score)`),
    ],
    settings: [
      ...(deletionCost ? ['deletionCost: true'] : []),
      ...protections.map((line) => (preemption.audit ? `${line} (audit: counted, not enforced)` : line)),
    ],
  };
}

export function* profilesView(opened: OpenedCluster): Steps<ProfilesView> {
  const { policy, stock } = schedulersOf(opened);
  yield;
  const bySchedulerName = policy.bySchedulerName?.size ? policy.bySchedulerName : new Map([['', policy]]);
  const schedulers = [...bySchedulerName].map(([name, { profiles, fallback }]) => {
    const base = (stock.bySchedulerName?.get(name) ?? stock).fallback;
    const isCovered = profiles.some(({ match }) => describeMatch(match).length === 0);
    return {
      name,
      profiles: (isCovered ? profiles : [...profiles, fallback]).map((profile) => profileView(profile, base)),
    };
  });
  return { schedulers, policyWarnings: policy.file?.warnings ?? [] };
}
