// The order in which the workloads of one release run.
import { workloadKey } from '../../../cluster/workloads/workload.ts';
import { groupBy } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import type { Controller } from '../engine/events.ts';
import { Simulation } from '../engine/simulation.ts';
import { Recorder } from '../report/recorder.ts';
import type { SimulationParts } from '../start-simulation.ts';
import type { Rollout } from './rollouts.ts';

/** Runs some by themselves, and lets the pods of their Jobs and Pods finish. */
function* runToEnd(rollouts: readonly Rollout[], simulation: Simulation, { placed }: Recorder): Steps<void> {
  if (rollouts.length === 0) return;
  const earlier = new Set(placed.keys());
  const ending = new Set(
    rollouts.flatMap(({ manifest: { podSet } }) =>
      (podSet.type.like.runsToEnd ?? podSet.type.like.isBare) ? workloadKey(podSet) : [],
    ),
  );
  const stops = rollouts.map((each) => simulation.start(each));
  yield* simulation.settle();
  for (const stop of stops) stop();
  for (const { pod } of placed.values()) {
    const ends = !earlier.has(pod.key) && ending.has(workloadKey(simulation.cluster.workloads.ownerOf(pod)));
    if (ends && simulation.isAvailable(pod.key)) simulation.delete(pod.key, 'completed');
  }
}

/** Helm's first hooks, the rest, Helm's last hooks, and then one run of each CronJob. Runs that coincide take turns. */
export function* rollOut(
  rollouts: readonly Rollout[],
  drain: Controller,
  { simulation, recorder }: SimulationParts,
): Steps<void> {
  const stageOf = ({ manifest }: Rollout): string =>
    manifest.podSet.type.like.isScheduled ? 'scheduled' : manifest.phase;
  const { before = [], main = [], after = [], scheduled = [] } = Object.fromEntries(groupBy(rollouts, stageOf));
  yield* runToEnd(before, simulation, recorder);
  for (const each of [...main, drain]) simulation.start(each);
  yield* simulation.settle();
  for (const each of after) simulation.start(each);
  if (after.length > 0) yield* simulation.settle();
  for (const each of scheduled) yield* runToEnd([each], simulation, recorder);
}
