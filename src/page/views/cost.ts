// What `berth savings` says.
import { getHeapStatistics } from 'node:v8';
import type { OpenedCluster } from '../../analysis/opening/open.ts';
import { describeWaiverSaving } from '../../analysis/rebalance/report.ts';
import { type Waivers, flagsOf, waiversIn } from '../../analysis/rebalance/waivers.ts';
import { savingsInSteps } from '../../analysis/savings/savings.ts';
import {
  blockerNotes,
  describeAdvice,
  describeAmounts,
  describeFootprint,
  savingsHeadline,
  savingsNotes,
  savingsRows,
} from '../../analysis/savings/text.ts';
import { poolLabelOf } from '../../cluster/model/nodes/node-pool.ts';
import { sortedByRank } from '../../util/collections.ts';
import { NotFound } from '../../util/errors.ts';
import type { Steps } from '../../util/steps.ts';
import type { PageSource } from '../source.ts';
import type { CostView } from '../view.ts';
import { commandOf } from './command.ts';
import { requirePods } from './pod-lists.ts';
import { warnOfWorkloads } from './what-if.ts';

/** As a multiple of the heap in use. Plans, and placing every pod anew, work on copies of the pods. */
const MEMORY_NEEDED = 4;

/** A page must not be what ends the extender. */
function requireMemory(): void {
  const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
  if (MEMORY_NEEDED * used > limit)
    throw new NotFound('this berth has too little memory to spare for the savings; use berth savings or berth ui');
}

export function* costView(opened: OpenedCluster, source: PageSource, waivers: Waivers): Steps<CostView> {
  const { cluster } = opened.snapshot;
  requirePods(cluster);
  if (source.extender) requireMemory();
  warnOfWorkloads(source, opened.warn);
  const report = yield* savingsInSteps(opened, waivers);
  const labels = new Set(cluster.nodes.all().map(({ object }) => poolLabelOf(object)));
  const canFree = report.rebalanced.nodes < report.now.nodes;
  return {
    headline: savingsHeadline(report),
    policy: report.policy,
    rows: savingsRows(report).map(({ name, values: [value = ''], meaning }) => ({ name, value, meaning })),
    notes: savingsNotes(report),
    waivers: report.withWaivers.map((each) => ({
      flags: flagsOf(each.waivers).join(' '),
      saving: describeWaiverSaving(each),
    })),
    pools: sortedByRank(report.pools, ({ cost }) => [-cost]).map((pool) => ({
      name: pool.name,
      isLabel: labels.has(pool.name),
      size: describeFootprint(pool, report),
      free: describeAmounts(pool.free),
      stranded: describeAmounts(pool.stranded),
      largestFree: describeAmounts(pool.largestFree),
    })),
    blockers: report.blockers.map((blocker) => ({ ...blocker, release: describeAdvice(blocker, report) })),
    blockerNotes: blockerNotes(report),
    command: commandOf(
      source,
      ...(canFree ? ['rebalance', '-A', '--free-nodes'] : ['savings']),
      ...flagsOf(waiversIn(waivers)),
    ),
  };
}
