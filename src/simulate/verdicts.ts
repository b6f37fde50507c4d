// One sentence or two for each workload that a run touched.
import { describeFix } from '../explain/advice-text.ts';
import { fixesFor } from '../explain/explain.ts';
import { workloadKey } from '../model/workload.ts';
import { groupBy } from '../util/collections.ts';
import type { Steps } from '../util/steps.ts';
import { compareText, plural } from '../util/text.ts';
import type { WorkloadVerdict } from './report.ts';
import type { Run, Waiting } from './run.ts';
import type { Remark, WorkloadRecord } from './workload-tally.ts';

/** Proving a fix takes several passes over the nodes. */
const MOST_FIXES = 10;

function describeCounts({ before, surviving, after }: WorkloadRecord): string {
  if (after < before)
    return after === 0
      ? `loses ${before === 1 ? 'its pod' : `all ${before} pods`}`
      : `is left with ${after} of ${before} pods`;
  if (after > before) return `gains ${plural(after - before, 'pod')}`;
  if (surviving === before) return `keeps ${plural(before, 'pod')}`;
  return surviving === 0
    ? `is down until ${before === 1 ? 'its pod starts' : 'its pods start'} elsewhere`
    : `drops to ${surviving} of ${before} pods, and recovers`;
}

function describeWaiting(waiting: readonly Waiting[] | undefined, one: string, many: string): Remark[] {
  const [first] = waiting ?? [];
  if (!waiting || !first) return [];
  return [
    {
      text: `${plural(waiting.length, 'pod')} ${waiting.length === 1 ? one : many}: ${first.reason.replace(/\.$/, '')}`,
      fails: true,
    },
  ];
}

/** `pending` are the pending pods that count against the run. */
export function* verdictsOf(run: Run, pending: readonly Waiting[]): Steps<WorkloadVerdict[]> {
  const byOwner = (all: Iterable<Waiting>): Map<WorkloadRecord, Waiting[]> =>
    groupBy(all, ({ pod }) => run.tally.recordOf(pod));
  const [unplaced, notCreated] = [byOwner(pending), byOwner(run.notCreated.values())];
  const verdicts: WorkloadVerdict[] = [];
  let fixes = 0;
  for (const record of run.tally.touched) {
    const { workload, before, surviving, after, rollout } = record;
    const remarks = [
      rollout ?? { text: describeCounts(record), fails: false },
      ...describeWaiting(unplaced.get(record), 'stays pending', 'stay pending'),
      ...describeWaiting(notCreated.get(record), 'is not created', 'are not created'),
      ...record.remarks.values(),
    ];
    const stuck = unplaced.get(record)?.[0]?.pod;
    const [fix] = stuck && fixes++ < MOST_FIXES ? yield* fixesFor(stuck, run.cycle.profileOf(stuck), run.context) : [];
    const ok = !remarks.some(({ fails }) => fails);
    verdicts.push({
      ...workload,
      before,
      surviving,
      after,
      ok,
      verdict: remarks.map(({ text }) => text).join('; '),
      fix: fix && describeFix(fix),
    });
  }
  return verdicts.toSorted(
    (a, b) =>
      Number(a.ok) - Number(b.ok) ||
      Number(a.surviving > 0) - Number(b.surviving > 0) ||
      compareText(workloadKey(a), workloadKey(b)),
  );
}
