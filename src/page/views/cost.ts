// What `berth savings` says.
import type { OpenedCluster } from '../../analysis/opening/open.ts';
import { describeWaiverSaving } from '../../analysis/rebalance/report.ts';
import { type Waivers, flagsOf, waiversIn } from '../../analysis/rebalance/waivers.ts';
import { savingsInSteps } from '../../analysis/savings/savings.ts';
import { nextWords, savingsSteps, todayOf } from '../../analysis/savings/steps.ts';
import {
  blockerNotes,
  describeAdvice,
  describeAmounts,
  describeFootprint,
  namespaceRows,
  rightsizedRows,
  savingsHeadline,
  savingsNotes,
  savingsRows,
  stepRows,
} from '../../analysis/savings/text.ts';
import { sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import type { ViewSetting } from '../source.ts';
import type { CostView } from '../view.ts';
import { commandOf } from './command.ts';
import { requirePods } from './pod-lists.ts';
import { warnOfWorkloads } from './what-if.ts';

function effectOf(words: readonly string[]): string {
  if (words.includes('--patches')) return 'prints the changes under "In the way" as patches.';
  return words.includes('--print-policy')
    ? 'prints a policy that packs pods as they are replaced.'
    : 'prints the moves, and on a live cluster --apply makes them.';
}

export function* costView(opened: OpenedCluster, source: ViewSetting, waivers: Waivers): Steps<CostView> {
  const { cluster } = opened.snapshot;
  requirePods(cluster);
  warnOfWorkloads(source, opened.warn);
  const report = yield* savingsInSteps(opened, waivers);
  const next = nextWords(report, flagsOf(waiversIn(waivers)));
  const isUseful = savingsSteps(report).length > 0 || todayOf(report).nodes < report.now.nodes || next[0] === 'savings';
  return {
    headline: savingsHeadline(report),
    policy: report.policy,
    rows: savingsRows(report).map(({ name, values: [value = ''], meaning }) => ({ name, value, meaning })),
    steps: stepRows(report),
    namespaces: namespaceRows(report),
    rightsized: rightsizedRows(report),
    notes: savingsNotes(report),
    waivers: report.withWaivers.map((each) => ({
      flags: flagsOf(each.waivers).join(' '),
      saving: describeWaiverSaving(each),
    })),
    pools: sortedByRank(report.pools, ({ cost }) => [-cost]).map((pool) => ({
      name: pool.name,
      size: describeFootprint(pool, report),
      free: describeAmounts(pool.free),
      stranded: describeAmounts(pool.stranded),
      largestFree: describeAmounts(pool.largestFree),
    })),
    blockers: report.blockers.map((blocker) => ({ ...blocker, release: describeAdvice(blocker, report) })),
    blockerNotes: blockerNotes(report),
    next: isUseful ? { ...commandOf(source, ...next), effect: effectOf(next) } : undefined,
  };
}
