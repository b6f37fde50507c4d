// The order in which the workloads of one release run.
import { workloadKey } from '../../../cluster/workloads/workload.ts';
import { groupBy } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { MAIN_STEP } from '../../manifests/apply-plan.ts';
import type { Controller } from '../engine/events.ts';
import type { SimulationParts } from '../start-simulation.ts';
import type { Rollout } from './rollouts.ts';

function runsToEnd({ manifest: { podSet } }: Rollout): boolean {
  return podSet.type.like.runsToEnd ?? podSet.type.like.isBare ?? false;
}

/** Runs some until nothing more happens. With `finishes`, the pods of their Jobs and Pods then end. */
function* run(
  rollouts: readonly Rollout[],
  finishes: boolean,
  { simulation, recorder: { placed } }: SimulationParts,
  beside?: Controller,
): Steps<void> {
  const earlier = new Set(placed.keys());
  const stops = new Map(rollouts.map((each) => [each, simulation.start(each)]));
  if (beside) simulation.start(beside);
  yield* simulation.settle();
  const ending = finishes ? rollouts.filter(runsToEnd) : [];
  const keys = new Set(ending.map(({ workload }) => workloadKey(workload)));
  for (const each of ending) stops.get(each)?.();
  for (const { pod } of ending.length > 0 ? placed.values() : []) {
    const ends = !earlier.has(pod.key) && keys.has(workloadKey(simulation.cluster.workloads.ownerOf(pod)));
    if (ends && simulation.isAvailable(pod.key)) simulation.delete(pod.key, 'completed');
  }
}

/**
 * The applier's steps in turn, and then one run of each CronJob. Runs that coincide take turns. Returns the rollouts,
 * of which those after a step that sticks have not been started.
 */
export function* rollOut(rollouts: readonly Rollout[], drain: Controller, parts: SimulationParts): Steps<Rollout[]> {
  const { simulation } = parts;
  const stepOf = ({ manifest }: Rollout): number =>
    manifest.podSet.type.like.isScheduled ? Infinity : manifest.step.index;
  const sticks = (rollout: Rollout): boolean =>
    rollout.manifest.step.isAwaited &&
    (['refused', 'stalled'].includes(rollout.status().code) || simulation.hasWaitingPods(rollout.workload));
  const steps = groupBy(rollouts, stepOf);
  const indexes = [...new Set([MAIN_STEP.index, ...steps.keys()])].toSorted((a, b) => a - b);
  const notReached = new Set<Rollout>();
  let isStuck = false;
  for (const index of indexes) {
    const own = steps.get(index) ?? [];
    const reached: Rollout[] = isStuck ? [] : own;
    if (isStuck) for (const each of own) notReached.add(each);
    if (index === Infinity) {
      for (const each of reached) yield* run([each], true, parts);
      break;
    }
    const finishes = index !== indexes.at(-1) && own.some(({ manifest }) => manifest.step.isAwaited);
    yield* run(reached, finishes, parts, index === MAIN_STEP.index ? drain : undefined);
    isStuck ||= reached.some(sticks);
  }
  return rollouts.map((each) => (notReached.has(each) ? { ...each, status: () => ({ code: 'notReached' }) } : each));
}
