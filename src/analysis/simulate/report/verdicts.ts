// One sentence or two for each workload that a run touched.
import { workloadKey } from '../../../cluster/workloads/workload.ts';
import { groupBy } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { compareText, plural } from '../../../util/text.ts';
import { nodeSelectorOf } from '../../api-server/admission/namespace-defaults.ts';
import { describeFix } from '../../diagnosis/advice-text.ts';
import { fixesFor } from '../../diagnosis/explain-pod.ts';
import type { RolloutStatus } from '../controllers/workload-controller.ts';
import type { Waiting } from '../engine/simulation.ts';
import type { SimulationParts } from '../start-simulation.ts';
import type { WorkloadNote, WorkloadRecord } from './recorder.ts';
import type { WorkloadVerdict } from './report.ts';
import { describeNote, describeRollout, describeUnjudged, describeWait } from './sentences.ts';

/** Proving a fix takes several passes over the nodes. */
const MOST_FIXES = 10;

const FAILING = new Set<(WorkloadNote | RolloutStatus)['code']>([
  'backoffLimit',
  'blocksDrain',
  'evictionsStopped',
  'failurePolicy',
  'indexFailed',
  'jobOnLostNode',
  'notScaledDown',
  'refused',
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

/** Whether it means that the change goes wrong. A pod's low priority says that it may be preempted, and scratch data may always go. */
function fails(said: WorkloadNote | RolloutStatus): boolean {
  return said.code === 'noController' ? !said.isPreempted : FAILING.has(said.code);
}

/** A pod that berth lacks the objects to judge is left pending, and that is no failure. */
function isIncomplete({ cause }: Waiting): boolean {
  return cause?.code === 'notTried' && cause.note.kind === 'incomplete';
}

/** `counts` says whether a pod that waits counts against the run. Also returns what is not judged of the workloads. */
export function* verdictsOf(
  { simulation, scheduler, recorder }: SimulationParts,
  counts: (waiting: Waiting) => boolean,
): Steps<{ workloads: WorkloadVerdict[]; unjudged: string[] }> {
  const byOwner = (all: ReadonlyMap<string, Waiting>): Map<WorkloadRecord, Waiting[]> =>
    groupBy([...all.values()].filter(counts), ({ pod }) => recorder.recordOf(pod));
  const [unplaced, notCreated, notStarted] = [
    byOwner(simulation.pending),
    byOwner(simulation.notCreated),
    byOwner(simulation.notStarted),
  ];
  const workloads: WorkloadVerdict[] = [];
  const unjudged: string[] = [];
  let fixes = 0;
  for (const record of recorder.touched) {
    const { workload, before, surviving, after, rollout, manifest } = record;
    const namespace = unplaced.has(record) ? simulation.cluster.stores.Namespace.get(workload.namespace) : undefined;
    const selector = namespace && nodeSelectorOf(namespace);
    const notes = [...record.notes.values(), ...(selector ? [{ code: 'namespaceSelector', selector } as const] : [])];
    const waits = [
      ...describeWaiting(unplaced.get(record), 'stays pending', 'stay pending'),
      ...describeWaiting(notCreated.get(record), 'is not created', 'are not created'),
      ...describeWaiting(notStarted.get(record), 'does not start', 'do not start'),
    ];
    const incomplete = unplaced.get(record)?.find(isIncomplete);
    const isRefused = rollout?.code === 'refused';
    const reasons = [
      ...(isRefused ? [] : (manifest?.unjudged ?? [])).map(({ reason }) => reason),
      ...Array.from(record.unjudged.values(), describeUnjudged),
      ...(incomplete ? [describeWait(incomplete.cause)] : []),
    ];
    const failed = !incomplete && (waits.length > 0 || notes.some(fails) || (rollout !== undefined && fails(rollout)));
    const result = failed ? 'failed' : reasons.length > 0 || rollout?.code === 'notReached' ? 'unjudged' : 'ok';
    const stuck = incomplete ? undefined : unplaced.get(record)?.[0]?.pod;
    const [fix] =
      stuck && fixes++ < MOST_FIXES
        ? yield* fixesFor(stuck, scheduler.profileOf(stuck), scheduler.schedulers, simulation.context)
        : [];
    const cited = isRefused ? rollout.note : failed ? undefined : manifest?.unjudged[0];
    unjudged.push(...reasons.map((reason) => `${workloadKey(workload)}: ${reason}`));
    workloads.push({
      ...workload,
      before,
      surviving,
      after,
      ok: result === 'ok',
      result,
      verdict: [rollout ? describeRollout(rollout) : describeCounts(record), ...waits, ...notes.map(describeNote)].join(
        '; ',
      ),
      source: result === 'ok' ? undefined : (cited?.source ?? manifest?.object.locate()),
      fix: fix && describeFix(fix),
    });
  }
  const rankOf = ({ result }: WorkloadVerdict): number => ['failed', 'unjudged', 'ok'].indexOf(result);
  workloads.sort(
    (a, b) =>
      rankOf(a) - rankOf(b) ||
      Number(a.surviving > 0) - Number(b.surviving > 0) ||
      compareText(workloadKey(a), workloadKey(b)),
  );
  return { workloads, unjudged };
}
