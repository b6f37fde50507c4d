// From what was recorded of a simulation to its report.
import type { Steps } from '../../util/steps.ts';
import type { DrainResult } from '../controllers/drain.ts';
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
  readonly unjudged: readonly string[];
  /** Whether the pods that were pending before count against it. */
  readonly countsEarlierPods: boolean;
}

export function* outcomeOf(parts: SimulationParts, result: ScenarioResult): Steps<SimulationOutcome> {
  const { simulation, recorder } = parts;
  const { policy, rollouts, drain, roll, addedNodes, unjudged, countsEarlierPods } = result;
  const drains = [drain, ...(roll?.drains ?? [])];
  for (const rollout of rollouts) recorder.recordOf(rollout.workload).rollout = rollout.status();
  for (const { returned, blocked } of drains) {
    for (const pod of returned) recorder.note(pod, { code: 'returns', node: pod.nodeName });
    for (const { pod, refusal } of blocked) recorder.note(pod, { code: 'blocksDrain', refusal });
  }
  const pending = [...simulation.pending.values()];
  const workloads = yield* verdictsOf(
    parts,
    pending.filter(({ preexisting }) => countsEarlierPods || !preexisting),
  );
  return {
    ok: workloads.every(({ ok }) => ok) && unjudged.length === 0,
    policy,
    placed: Array.from(recorder.placed.values(), ({ pod, afterMs }) => ({
      ...about(pod),
      afterSeconds: Math.round(afterMs / 1000) || undefined,
    })),
    pending: pending.map(({ pod: { namespace, name }, cause, preexisting }) => ({
      namespace,
      name,
      summary: describeWait(cause),
      preexisting,
    })),
    notCreated: Array.from(simulation.notCreated.values(), ({ pod: { namespace, name }, cause }) => ({
      namespace,
      name,
      reason: describeWait(cause),
    })),
    evicted: recorder.removed.map(({ pod, reason, afterMs }) => ({
      ...about(pod),
      reason: describeRemoval(reason),
      afterSeconds: Math.round(afterMs / 1000),
    })),
    blocked: drains.flatMap(({ blocked }) => blocked.map(({ pod, refusal }) => ({ ...about(pod), reason: refusal }))),
    lost: recorder.lost.map(({ pod, loss }) => ({ ...about(pod), reason: describeNote(loss) })),
    addedNodes: [...addedNodes, ...(roll?.addedNodes ?? [])],
    roll: roll && { replaced: roll.replaced, stuckOn: roll.stuckOn },
    workloads,
    unjudged,
  };
}
