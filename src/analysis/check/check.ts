// Which pods that run break a rule today. The types are the JSON of `berth check -o json`.
import { timeOf } from '../../cluster/snapshot/snapshot.ts';
import type { WorkloadObjects } from '../../cluster/workloads/workload-objects.ts';
import type { WorkloadName } from '../../cluster/workloads/workload.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { groupBy } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import { didYouMean } from '../../util/spelling.ts';
import { type Steps, finish } from '../../util/steps.ts';
import { someOf } from '../../util/text.ts';
import { type OpenedCluster, schedulersOf } from '../opening/open.ts';
import type { PodScope } from '../opening/scope.ts';
import { nextPodsIn } from '../pod-lifecycle/next-pod.ts';
import type { Enforcement } from './enforcement.ts';
import type { GroupCount } from './group.ts';
import { PATIENCE_MS, nodesWithFreshTaints } from './lasting-taints.ts';
import { type PartialGroup, partialGroupsIn } from './partial-groups.ts';
import { describePreference, unmetPreferences } from './preferences.ts';
import { scanPods } from './scan.ts';
import { violationsIn } from './violations.ts';

export interface Violation {
  readonly namespace: string;
  readonly name: string;
  readonly node: string;
  readonly rule: string;
  readonly reason: string;
}

export interface Split extends WorkloadName {
  readonly rule: string;
  readonly label: string;
  /** `share` is from 0 to 1. The value is empty for nodes without the label. */
  readonly values: readonly { readonly value: string; readonly share: number; readonly pods: number }[];
  /** How many pods must move to restore it. */
  readonly drift: number;
}

export interface CheckReport {
  /** Whether there is no violation and no deadlock: the command then exits with 0. */
  readonly ok: boolean;
  readonly policy: string;
  readonly violations: readonly Violation[];
  /** What rules in audit would count as violations. */
  readonly audit: readonly Violation[];
  /** Pods that were let onto their node because they had waited out the rule's maxWait. */
  readonly pastMaxWait: readonly Violation[];
  /** The groups that have nodes for some of their pods, and no room for the rest. */
  readonly partialGroups: readonly PartialGroup[];
  /** The furthest adrift first. */
  readonly splits: readonly Split[];
  /** The policy has rules, and none of the pods that were checked is held to them. */
  readonly appliesToNoPod?: true;
  /** Soft rules that a move could meet better, with one pod for each controller. They do not change `ok`. */
  readonly preferences?: readonly Violation[];
  /** With the option `compare`: that policy. The lists then leave out what it finds too. */
  readonly compare?: string;
}

export interface CheckOptions extends Pick<PodScope, 'allNamespaces'> {
  /** The keys of taints that are no reason to move. */
  readonly ignoreTaint?: readonly string[];
  /** The keys of labels whose change counts at once, although a controller sets them. */
  readonly settledLabel?: readonly string[];
  /** @internal */
  readonly onUnsettledLabel?: Context['onUnsettledLabel'];
}

function splitOf({ group, counts, excess }: GroupCount, workloads: WorkloadObjects): Split {
  const { topologyKey, shares = new Map<string, number>() } = group.distribution;
  return {
    ...workloads.ownerOf(group.example),
    rule: group.rule,
    label: topologyKey,
    values: Array.from(new Set([...shares.keys(), ...counts.keys()]), (value) => ({
      value,
      share: shares.get(value) ?? 0,
      pods: counts.get(value) ?? 0,
    })),
    drift: excess,
  };
}

/** @internal `namespace` is undefined for all of them. */
export function* checkInSteps(
  schedulers: Schedulers,
  namespace: string | undefined,
  context: Context,
): Steps<CheckReport> {
  const scan = yield* scanPods(schedulers, namespace, context);
  const byEnforcement = groupBy(yield* violationsIn(scan, schedulers, context), ({ enforcement }) => enforcement);
  const listOf = (enforcement: Enforcement): Violation[] =>
    (byEnforcement.get(enforcement) ?? []).map(({ pod, rule, reason }) => ({
      namespace: pod.namespace,
      name: pod.name,
      node: pod.nodeName,
      rule,
      reason,
    }));
  const splits: Split[] = [];
  for (const group of scan.groups.filter(({ filter }) => !filter)) {
    splits.push(splitOf(group.countIn(context.cluster), context.cluster.workloads));
    yield;
  }
  const partialGroups = yield* partialGroupsIn(schedulers, namespace, context);
  return {
    ok: !byEnforcement.has('enforced') && !partialGroups.some(({ deadlocked }) => deadlocked),
    partialGroups,
    policy: schedulers.policy.source,
    violations: listOf('enforced'),
    audit: listOf('audit'),
    pastMaxWait: listOf('pastMaxWait'),
    splits: splits.toSorted((a, b) => b.drift - a.drift),
    appliesToNoPod: (schedulers.policy.hasRules && scan.pods > 0 && scan.underPolicy === 0) || undefined,
  };
}

/** @internal Its errors become warnings, as does what makes its answers less sure. */
export function contextOf(
  { snapshot, schedulerNames, warn }: OpenedCluster,
  { ignoreTaint, settledLabel, onUnsettledLabel }: CheckOptions = {},
): Context {
  const { cluster } = snapshot;
  const seen = new Set(
    schedulerNames.length > 0 ? [] : Array.from(cluster.stores.Pod.values(), (pod) => pod.schedulerName),
  );
  if (seen.size > 1)
    warn(`the policy is applied to the pods of ${someOf([...seen])}; name those that ask berth with --scheduler-name`);
  const unsettled = new Set<string>();
  const context: Context = {
    cluster,
    now: timeOf(snapshot),
    ignoredTaints: ignoreTaint,
    settledLabels: settledLabel,
    onUnsettledLabel(node, key) {
      onUnsettledLabel?.(node, key);
      if (unsettled.has(key)) return;
      unsettled.add(key);
      warn(
        `a controller may have changed the label ${key} of nodes such as ${node.name} only for a moment, so it counts once rebalance --apply has seen that for ${formatDuration(PATIENCE_MS)}, or with --settled-label ${key}`,
      );
    },
    onError: (rule, problem) => warn(`${rule} could not be evaluated: ${problem}`),
  };
  const fresh = nodesWithFreshTaints(context).map(({ name }) => name);
  if (fresh.length > 0)
    warn(
      `a controller has just changed the taints of ${someOf(fresh)}, so they count only after ${formatDuration(PATIENCE_MS)}`,
    );
  return context;
}

/** @internal A mistyped namespace must not pass for one in which all is well. */
export function warnOfEmpty(namespace: string | undefined, { snapshot, warn }: OpenedCluster): void {
  const used = snapshot.cluster.placements.namespaces();
  if (namespace !== undefined && used.length > 0 && !used.includes(namespace))
    warn(`no pod runs in the namespace ${namespace}${didYouMean(namespace, used) || '; -A takes all'}`);
}

/** @internal */
export function warnIfUnused(
  { appliesToNoPod }: CheckReport,
  { schedulerNames, warn }: OpenedCluster,
  scope = '',
): void {
  const ofScheduler = schedulerNames.length > 0 ? ` with the schedulerName ${schedulerNames.join(' or ')}` : '';
  if (appliesToNoPod) warn(`the policy applies to no running pod${scope}: no profile matches a pod${ofScheduler}`);
}

/** @internal The soft rules that some other node meets better. `namespace` is undefined for all of them. */
export function checkPreferences(opened: OpenedCluster, namespace?: string, options?: CheckOptions): Violation[] {
  const unmet = unmetPreferences(
    nextPodsIn(opened.snapshot),
    schedulersOf(opened),
    namespace,
    contextOf(opened, options),
  );
  return unmet.map(({ pod, preference, betterOn }) => ({
    namespace: pod.namespace,
    name: pod.name,
    node: pod.nodeName,
    rule: describePreference(preference),
    reason: `${betterOn} has room for it, and meets that better`,
  }));
}

/** With `compare`, it lists only what the cluster's policy finds and that one does not. */
export function check(opened: OpenedCluster, options: CheckOptions & { readonly compare?: Policy } = {}): CheckReport {
  const namespace = options.allNamespaces ? undefined : opened.namespace;
  warnOfEmpty(namespace, opened);
  const under = (policy: Policy): CheckReport =>
    finish(checkInSteps(schedulersOf(opened, policy), namespace, contextOf(opened, options)));
  const report = under(opened.policy);
  warnIfUnused(report, opened, namespace && ` in the namespace ${namespace}`);
  if (!options.compare) return { ...report, preferences: checkPreferences(opened, namespace, options) };

  const old = under(options.compare);
  const idOf = ({ namespace: own, name, rule }: Violation | Split): string => `${own}/${name} ${rule}`;
  const brought = <T extends Violation | Split>(now: readonly T[], before: readonly T[]): T[] => {
    const known = new Set(before.map(idOf));
    return now.filter((each) => !known.has(idOf(each)));
  };
  const partialGroups = report.partialGroups.filter(
    ({ name }) => !old.partialGroups.some((each) => each.name === name),
  );
  const violations = brought(report.violations, old.violations);
  return {
    ...report,
    ok: violations.length === 0 && !partialGroups.some(({ deadlocked }) => deadlocked),
    partialGroups,
    violations,
    audit: brought(report.audit, old.audit),
    pastMaxWait: brought(report.pastMaxWait, old.pastMaxWait),
    splits: brought(report.splits, old.splits),
    compare: old.policy,
  };
}
