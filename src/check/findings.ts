// From a survey to the fewest pods that must go.
import type { Placement } from '../cache/node-info.ts';
import type { Pod } from '../model/pod.ts';
import type { Policy } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { countWhere, groupBy, sortedByRank } from '../util/collections.ts';
import type { Steps } from '../util/steps.ts';
import { faultsOf } from './faults.ts';
import type { GroupCount } from './group.ts';
import { type Schedulers, type Standing, filtersWithStanding, standingOf } from './schedulers.ts';
import { type Survey, leavingRank } from './survey.ts';

export interface Finding {
  readonly pod: Pod;
  readonly rule: string;
  readonly reason: string;
  /** A split is not a hard rule, so its surplus is drift. */
  readonly standing: Standing | 'drift';
}

const STANDINGS: readonly Standing[] = ['violations', 'audit', 'pastMaxWait'];

/** A pod that has a fault is taken away before the next is judged, so of two that clash only one is named. */
function* faultyPods(
  suspects: readonly string[],
  standing: Standing,
  schedulers: Schedulers,
  context: Context,
): Steps<Finding[]> {
  const cluster = context.cluster.fork();
  const findings: Finding[] = [];
  for (const uid of suspects) {
    const placement = cluster.placements.of(uid);
    if (!placement) continue;
    const { pod, nodeName, since } = placement;
    const uses = filtersWithStanding(standing, placement, schedulers, cluster);
    if (uses.length === 0) continue;
    cluster.placements.remove(uid);
    const faults = faultsOf(placement, uses, { ...context, cluster });
    if (faults.length === 0) cluster.placements.place(pod, nodeName, since, false);
    for (const { use, reason } of faults) findings.push({ pod, rule: use.name, reason, standing });
    yield;
  }
  return findings;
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

/** `named` are the UIDs of the pods that must go anyway. They are named first, after any that maxWait let in. */
export function surplusPods(count: GroupCount, policy: Policy, named: ReadonlySet<string>): Finding[] {
  if (count.excess === 0) return [];
  const { rule, filter } = count.group;
  const subjects = count.subjects();
  const standingIn = (placement: Placement): Finding['standing'] => (filter ? standingOf(filter, placement) : 'drift');
  const rankOf = (placement: Placement): number[] => [
    Number(standingIn(placement) !== 'pastMaxWait'),
    Number(!named.has(placement.pod.uid)),
    ...leavingRank(placement.pod, policy),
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
        standing: standingIn(placement),
      })),
  );
}

/** The cluster may be a fork of the surveyed one, in which some of its pods have moved. */
export function* findingsOf({ suspects, groups }: Survey, schedulers: Schedulers, context: Context): Steps<Finding[]> {
  const lists: Finding[][] = [];
  const named = new Set<string>();
  const add = (findings: Finding[]): void => {
    lists.push(findings);
    for (const { pod, standing } of findings) if (standing === 'violations') named.add(pod.uid);
  };
  for (const standing of STANDINGS) add(yield* faultyPods(suspects, standing, schedulers, context));
  for (const group of groups) {
    add(surplusPods(group.countIn(context.cluster), schedulers.policy, named));
    yield;
  }
  return lists.flat();
}
