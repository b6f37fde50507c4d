// A ReplicaSet removes pods without regard to a spread, and nothing evens them out afterwards.
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { workloadKey } from '../../../cluster/workloads/workload.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import { groupBy } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { scanPods } from '../../check/scan.ts';
import { violationsIn } from '../../check/violations.ts';
import type { Rollout } from '../scenarios/rollouts.ts';
import type { SimulationParts } from '../start-simulation.ts';

/** Notes the hard spreads that a rollout or a scale-down has left broken. */
export function* noteBrokenSpreads(
  rollouts: readonly Rollout[],
  schedulers: Schedulers,
  { simulation, recorder }: SimulationParts,
): Steps<void> {
  const { workloads } = simulation.snapshot.cluster;
  const shrunk = new Set(
    recorder.removed.flatMap(({ pod }) => (pod.spread.length > 0 ? workloadKey(workloads.ownerOf(pod)) : [])),
  );
  const subjects = rollouts.filter(({ workload }) => shrunk.has(workloadKey(workload))).map(({ workload }) => workload);
  for (const [namespace, here] of groupBy(subjects, (workload) => workload.namespace)) {
    const keys = new Set(here.map(workloadKey));
    const isWanted = (pod: Pod): boolean => pod.spread.length > 0 && keys.has(workloadKey(workloads.ownerOf(pod)));
    const { groups } = yield* scanPods(schedulers, namespace, simulation.context, { isWanted, onlyGroups: true });
    for (const { pod, rule, reason } of yield* violationsIn({ suspects: [], groups }, schedulers, simulation.context))
      if (rule === 'PodTopologySpread' && keys.has(workloadKey(workloads.ownerOf(pod))))
        recorder.note(pod, { code: 'skewed', reason });
  }
}
