// From what was recorded of a simulation to its report.
import { workloadKey } from '../../../cluster/workloads/workload.ts';
import { groupBy } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import type { ManifestNote } from '../../api-server/manifest-note.ts';
import type { DrainResult } from '../controllers/drain.ts';
import { combinedStatus } from '../controllers/workload-controller.ts';
import type { Waiting } from '../engine/simulation.ts';
import type { Rolled } from '../scenarios/roll.ts';
import type { Rollout } from '../scenarios/rollouts.ts';
import type { SimulationParts } from '../start-simulation.ts';
import { type SimulationOutcome, about } from './report.ts';
import { describeNote, describeRemoval, describeWait } from './sentences.ts';
import { verdictsOf } from './verdicts.ts';

export interface ScenarioResult {
  readonly policy: string;
  readonly rollouts: readonly Rollout[];
  readonly drain: DrainResult;
  readonly roll: Rolled | undefined;
  readonly addedNodes: readonly string[];
  /** These two are about all but the workloads. */
  readonly refused: readonly ManifestNote[];
  readonly unjudged: readonly string[];
  readonly allowUnjudged: boolean;
  /** Whether the pods that were pending before count against it. */
  readonly countsEarlierPods: boolean;
}

export function* outcomeOf(parts: SimulationParts, result: ScenarioResult): Steps<SimulationOutcome> {
  const { simulation, recorder } = parts;
  const { policy, rollouts, drain, roll, addedNodes, allowUnjudged, countsEarlierPods } = result;
  const drains = [drain, ...(roll?.drains ?? [])];
  const statuses = Array.from(
    groupBy(rollouts, ({ workload }) => recorder.recordOf(workload)),
    ([record, own]) => {
      const status = own.map((rollout) => rollout.status()).reduce(combinedStatus);
      const manifests = own.map(({ manifest }) => manifest);
      const unjudged = [
        ...new Map(manifests.flatMap((each) => each.unjudged).map((note) => [note.reason, note])).values(),
      ];
      Object.assign(record, { rollout: status, manifest: { ...manifests[0], unjudged } });
      return status;
    },
  );
  for (const { returned, blocked } of drains) {
    for (const pod of returned) recorder.note(pod, { code: 'returns', node: pod.nodeName });
    for (const { pod, refusal } of blocked) recorder.note(pod, { code: 'blocksDrain', refusal });
  }
  const applied = new Set(rollouts.map(({ workload }) => workloadKey(workload)));
  const standIns = simulation.standIns();
  const isUntouched = (waiting: Waiting): boolean =>
    (waiting.preexisting ?? standIns.has(waiting)) &&
    !applied.has(workloadKey(simulation.cluster.workloads.ownerOf(waiting.pod)));
  const counts = (waiting: Waiting): boolean =>
    !isUntouched(waiting) || (countsEarlierPods && waiting.pod.nodeName === '');
  const verdicts = yield* verdictsOf(parts, counts);
  const { workloads } = verdicts;
  const unjudged = [...result.unjudged, ...verdicts.unjudged];
  const refused = [...result.refused, ...statuses.flatMap((status) => (status.code === 'refused' ? status.note : []))];
  const failed = refused.length > 0 || workloads.some((each) => each.result === 'failed');
  return {
    ok: !failed && (allowUnjudged || unjudged.length === 0),
    result: failed ? 'failed' : unjudged.length > 0 ? 'unjudged' : 'ok',
    policy,
    placed: Array.from(recorder.placed.values(), ({ pod, afterMs }) => ({
      ...about(pod),
      afterSeconds: Math.round(afterMs / 1000) || undefined,
    })),
    pending: Array.from(simulation.pending.values(), (waiting) => ({
      namespace: waiting.pod.namespace,
      name: waiting.pod.name,
      summary: describeWait(waiting.cause),
      preexisting: isUntouched(waiting) || undefined,
    })),
    notStarted: [...simulation.notStarted.values()]
      .filter(counts)
      .map(({ pod, cause }) => ({ ...about(pod), reason: describeWait(cause) })),
    refused,
    notCreated: Array.from(simulation.notCreated.values(), ({ pod: { namespace, name }, cause }) => ({
      namespace,
      name,
      reason: describeWait(cause),
    })),
    evicted: recorder.removed.map(({ pod, reason, afterMs }) => ({
      ...about(pod),
      reason: describeRemoval(reason),
      afterSeconds: Math.round(afterMs / 1000),
      byController: reason.code === 'changed' || reason.code === 'scaledDown' || undefined,
      preemptedBy: reason.code === 'preempted' ? reason.by : undefined,
    })),
    blocked: drains.flatMap(({ blocked }) => blocked.map(({ pod, refusal }) => ({ ...about(pod), reason: refusal }))),
    lost: recorder.lost.map(({ pod, loss }) => ({ ...about(pod), reason: describeNote(loss) })),
    addedNodes: [...addedNodes, ...(roll?.addedNodes ?? [])],
    roll: roll && { replaced: roll.replaced, stuckOn: roll.stuckOn },
    workloads,
    unjudged,
    trust: unjudged.length > 0 ? simulation.api.trust.needed : undefined,
  };
}
