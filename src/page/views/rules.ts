// What the rules have refused, and which running pods break them.
import { checkInSteps, checkPreferences, contextOf, type Violation, warnIfUnused } from '../../analysis/check/check.ts';
import { describeCheck, describeShares, toneOfCheck } from '../../analysis/check/text.ts';
import { type OpenedCluster, schedulersOf } from '../../analysis/opening/open.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { groupBy } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { plural } from '../../util/text.ts';
import type { PageSource, ViewSetting } from '../source.ts';
import type { CheckView, CountsByRule, PlanView, PodLine, RefusalsView } from '../view.ts';
import { commandOf } from './command.ts';
import { listOf, requirePods } from './pod-lists.ts';

export async function refusalsView({ extender }: PageSource): Promise<RefusalsView> {
  if (!extender) return {};
  const { metrics } = extender;
  return {
    counts: {
      refused: [...(await metrics.read('rejections_total'))],
      audited: [...(await metrics.read('audit_rejections_total'))],
    },
  };
}

function countByRule(violations: readonly Violation[]): CountsByRule {
  return Array.from(
    groupBy(violations, ({ rule }) => rule),
    ([rule, pods]) => [rule, pods.length],
  );
}

function lineOf({ node, rule, reason }: Violation): Omit<PodLine, 'pod'> {
  return { node, text: `${rule}: ${reason}` };
}

/** `berth serve` has run the check already, for its gauge. */
export function* checkView(opened: OpenedCluster, { extender }: PageSource, now: number): Steps<CheckView> {
  requirePods(opened.snapshot.cluster);
  const { report, at } = extender?.checker.latest ?? {
    report: yield* checkInSteps(schedulersOf(opened), undefined, contextOf(opened)),
    at: now,
  };
  warnIfUnused(report, opened);
  const { violations, audit, pastMaxWait, splits } = report;
  return {
    tone: toneOfCheck(report),
    headline: describeCheck(report),
    lists: [
      ...listOf('Violations', violations, lineOf),
      ...listOf('Would break a rule in audit', audit, lineOf),
      ...listOf('Let in after maxWait', pastMaxWait, lineOf),
    ],
    ageMs: now - at,
    podCount: opened.snapshot.cluster.stores.Pod.size,
    violations: countByRule(violations),
    audit: countByRule(audit),
    splits: splits.map((split) => ({ name: workloadKey(split), shares: describeShares(split), drift: split.drift })),
  };
}

export function* softRulesView(opened: OpenedCluster, setting: ViewSetting): Steps<PlanView> {
  requirePods(opened.snapshot.cluster);
  yield;
  const unmet = checkPreferences(opened);
  return {
    tone: unmet.length === 0 ? 'good' : 'unsure',
    headline:
      unmet.length === 0
        ? 'No move would meet a soft rule better'
        : `${plural(unmet.length, 'workload')} could meet a soft rule better`,
    lists: listOf('One pod of each', unmet, lineOf),
    command: commandOf(setting, 'rebalance', '-A', '--soft'),
  };
}
