// One sentence or two for each workload that a run touched.
import { describeFix } from '../../explain/advice-text.ts';
import { fixesFor } from '../../explain/explain.ts';
import { workloadKey } from '../../model/workloads/workload.ts';
import { groupBy } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { compareText, plural } from '../../util/text.ts';
import type { RolloutStatus } from '../controllers/workload-controller.ts';
import type { Waiting } from '../engine/simulation.ts';
import type { SimulationParts } from '../start-simulation.ts';
import type { WorkloadNote, WorkloadRecord } from './recorder.ts';
import type { WorkloadVerdict } from './report.ts';
import { describeNote, describeRollout, describeWait } from './sentences.ts';

/** Proving a fix takes several passes over the nodes. */
const MOST_FIXES = 10;

const FAILING = new Set<(WorkloadNote | RolloutStatus)['code']>([
  'backoffLimit',
  'blocksDrain',
  'failurePolicy',
  'immutableJob',
  'indexFailed',
  'notScaledDown',
  'stalled',
  'statefulSetOnLostNode',
  'toleratesLostNode',
]);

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

function describeWaiting(waiting: readonly Waiting[] = [], one: string, many: string): string[] {
  const cause = describeWait(waiting[0]?.cause).replace(/\.$/, '');
  return waiting.length === 0
    ? []
    : [`${plural(waiting.length, 'pod')} ${waiting.length === 1 ? one : many}: ${cause}`];
}

/** Whether it means that the change goes wrong. Whoever drains a node accepts the loss of its bare pods and scratch data. */
function fails(said: WorkloadNote | RolloutStatus): boolean {
  return said.code === 'noController' ? said.isNodeLost : FAILING.has(said.code);
}

/** `pending` are the pending pods that count against the run. */
export function* verdictsOf(
  { simulation, scheduler, recorder }: SimulationParts,
  pending: readonly Waiting[],
): Steps<WorkloadVerdict[]> {
  const byOwner = (all: Iterable<Waiting>): Map<WorkloadRecord, Waiting[]> =>
    groupBy(all, ({ pod }) => recorder.recordOf(pod));
  const [unplaced, notCreated] = [byOwner(pending), byOwner(simulation.notCreated.values())];
  const verdicts: WorkloadVerdict[] = [];
  let fixes = 0;
  for (const record of recorder.touched) {
    const { workload, before, surviving, after, rollout } = record;
    const notes = [...record.notes.values()];
    const waits = [
      ...describeWaiting(unplaced.get(record), 'stays pending', 'stay pending'),
      ...describeWaiting(notCreated.get(record), 'is not created', 'are not created'),
    ];
    const stuck = unplaced.get(record)?.[0]?.pod;
    const [fix] =
      stuck && fixes++ < MOST_FIXES ? yield* fixesFor(stuck, scheduler.profileOf(stuck), simulation.context) : [];
    const ok = waits.length === 0 && !notes.some(fails) && !(rollout && fails(rollout));
    verdicts.push({
      ...workload,
      before,
      surviving,
      after,
      ok,
      verdict: [rollout ? describeRollout(rollout) : describeCounts(record), ...waits, ...notes.map(describeNote)].join(
        '; ',
      ),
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
