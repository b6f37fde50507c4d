// From a scan to the fewest pods that must go.
import { NodeInfo, type Placement } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { countWhere, groupBy, sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { rulesBrokenBy } from './broken-rules.ts';
import { type Enforcement, enforcementOf, filtersWithEnforcement } from './enforcement.ts';
import type { GroupCount } from './group.ts';
import { isUnsettled, passesIfLabelsReturn } from './lasting-labels.ts';
import { withLastingTaints } from './lasting-taints.ts';
import { type Scan, leavingRank } from './scan.ts';

export interface PodViolation {
  readonly pod: Pod;
  readonly rule: string;
  readonly reason: string;
  /** A split is not a hard rule, so its surplus is drift. */
  readonly enforcement: Enforcement | 'drift';
}

const ENFORCEMENTS: readonly Enforcement[] = ['enforced', 'audit', 'pastMaxWait'];

/** A pod that breaks a rule is taken away before the next is judged, so of two that clash only one is named. */
function* podsThatBreakRules(
  suspects: readonly string[],
  enforcement: Enforcement,
  schedulers: Schedulers,
  context: Context,
): Steps<PodViolation[]> {
  const cluster = context.cluster.fork();
  const violations: PodViolation[] = [];
  for (const uid of suspects) {
    const placement = cluster.placements.of(uid);
    if (!placement) continue;
    const { pod, nodeName, since } = placement;
    const uses = filtersWithEnforcement(enforcement, placement, schedulers, cluster);
    if (uses.length === 0) continue;
    cluster.placements.remove(uid);
    const broken = rulesBrokenBy(placement, uses, { ...context, cluster });
    if (broken.length === 0) cluster.placements.place(pod, nodeName, since, false);
    for (const { use, reason } of broken) violations.push({ pod, rule: use.name, reason, enforcement });
    yield;
  }
  return violations;
}

/** To a hard rule, domains that are equally full are alike. Those that pods must leave anyway take their surplus. */
function surplusWhere(
  { group, counts, surplus }: GroupCount,
  leavingFrom: (domain: string) => number,
): [string, number][] {
  if (!group.filter) return [...surplus];
  const over = (domain: string): number => surplus.get(domain) ?? 0;
  return [...groupBy(counts.keys(), (domain) => counts.get(domain)).values()].flatMap((alike) => {
    const amounts = alike.map(over).toSorted((a, b) => b - a);
    return sortedByRank(alike, (domain) => [-leavingFrom(domain), -over(domain)]).map(
      (domain, index): [string, number] => [domain, amounts[index] ?? 0],
    );
  });
}

/** The members on a node are counted elsewhere, or not at all, while it has a passing taint or has lost a label. */
export function hasLastingExcess({ group, excess, nodes }: GroupCount, context: Context): boolean {
  const { distribution } = group;
  const isCountedAmiss = (node: NodeInfo): boolean => {
    const lasting = withLastingTaints(node, context);
    const hasDomain = (each: NodeInfo): boolean => distribution.domainOf(each) !== undefined;
    if (isUnsettled(node, distribution.topologyKey, context)) return true;
    return !hasDomain(node) && (hasDomain(lasting) || passesIfLabelsReturn(lasting, hasDomain, context));
  };
  return excess > 0 && !nodes.some(isCountedAmiss);
}

/** `named` are the UIDs of the pods that must go anyway. They are named first, after any that maxWait let in. */
export function surplusPods(
  count: GroupCount,
  policy: Policy,
  named: ReadonlySet<string>,
  context: Context,
): PodViolation[] {
  if (!hasLastingExcess(count, context)) return [];
  const { rule, filter } = count.group;
  const subjects = count.subjects();
  const enforcementIn = (placement: Placement): PodViolation['enforcement'] =>
    filter ? enforcementOf(filter, placement) : 'drift';
  const rankOf = (placement: Placement): number[] => [
    Number(enforcementIn(placement) !== 'pastMaxWait'),
    Number(!named.has(placement.pod.uid)),
    ...leavingRank(placement.pod, policy, context),
  ];
  const leavingFrom = (domain: string): number =>
    countWhere(subjects.get(domain) ?? [], ({ pod }) => named.has(pod.uid));
  return surplusWhere(count, leavingFrom).flatMap(([domain, surplus]) =>
    sortedByRank(subjects.get(domain) ?? [], rankOf)
      .slice(0, surplus)
      .map((placement) => ({
        pod: placement.pod,
        rule,
        reason: count.describe(domain),
        enforcement: enforcementIn(placement),
      })),
  );
}

/** The cluster may be a fork of the scanned one, in which some of its pods have moved. */
export function* violationsIn(
  { suspects, groups }: Pick<Scan, 'suspects' | 'groups'>,
  schedulers: Schedulers,
  context: Context,
): Steps<PodViolation[]> {
  const lists: PodViolation[][] = [];
  const named = new Set<string>();
  const add = (violations: PodViolation[]): void => {
    lists.push(violations);
    for (const { pod, enforcement } of violations) if (enforcement === 'enforced') named.add(pod.uid);
  };
  for (const enforcement of ENFORCEMENTS) add(yield* podsThatBreakRules(suspects, enforcement, schedulers, context));
  for (const group of groups) {
    add(surplusPods(group.countIn(context.cluster), schedulers.policy, named, context));
    yield;
  }
  return lists.flat();
}
