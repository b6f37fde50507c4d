// What a pod's controller does after an eviction. The replacement takes the pod's name, so the other controllers of the
// simulation need not hear of it.
import { ownerKey } from '../../../cluster/cache/placements.ts';
import { type Pod, belongsToNode } from '../../../cluster/model/pods/pod.ts';
import type { PodSet } from '../../../cluster/workloads/workload.ts';
import { increment } from '../../../util/collections.ts';
import { evictionCosts } from '../../pod-lifecycle/eviction.ts';
import { NextPods } from '../../pod-lifecycle/next-pod.ts';
import type { Loss } from '../engine/events.ts';
import { Simulation } from '../engine/simulation.ts';

/** To a Job, an evicted pod is a failed one. `failures` counts them by Job. */
function jobLoss(pod: Pod, { snapshot, api }: Simulation, failures: Map<PodSet, number>): Loss | undefined {
  const podSet = snapshot.cluster.workloads.podSetOf(pod);
  if (!podSet?.job) {
    api.warn('berth was not given the Job of an evicted pod, so it takes that Job to have retries left');
    return undefined;
  }
  const { onDisruption, retriesLeft, backoffLimitPerIndex = Infinity } = podSet.job;
  if (onDisruption === 'Ignore') return undefined;
  if (onDisruption === 'FailJob') return { code: 'failurePolicy' };
  increment(failures, podSet);
  if ((failures.get(podSet) ?? 0) > retriesLeft) return { code: 'backoffLimit', retriesLeft };
  const earlier = Number(pod.annotations.get('batch.kubernetes.io/job-index-failure-count') ?? 0);
  return onDisruption === 'FailIndex' || earlier >= backoffLimitPerIndex ? { code: 'indexFailed' } : undefined;
}

/** A Job that has failed deletes its other pods. */
function endJob(failed: Pod, simulation: Simulation): void {
  const { cluster, pending, notCreated } = simulation;
  const owner = ownerKey(failed);
  for (const { pod } of [...cluster.placements.siblingsOf(failed), ...pending.values(), ...notCreated.values()])
    if (ownerKey(pod) === owner) simulation.delete(pod.key, 'jobFailed');
}

export function replaceEvictedPods(simulation: Simulation, nextPods: NextPods): void {
  const failures = new Map<PodSet, number>();
  simulation.listen((event) => {
    if (event.type !== 'evicted' || event.was === 'terminating') return;
    const { pod, reason } = event;
    const lose = (loss: Loss): void => simulation.emit({ type: 'lost', pod, loss });
    const costs = evictionCosts(pod, simulation.cluster, simulation.clock.now);
    for (const cost of costs)
      if (cost.code === 'localData' && cost.volume !== 'hostPath') lose({ code: 'data', volume: cost.volume });

    // A DaemonSet makes no pod for a node whose taint it does not tolerate.
    if (reason.code === 'taint' && belongsToNode(pod)) return;
    if (costs.some(({ code }) => code === 'noController' || code === 'staticPod'))
      return lose({ code: 'noController', isPreempted: reason.code === 'preempted' });
    if (simulation.neverEnding.has(pod.key) && pod.controller?.like?.keepsNames)
      return lose({ code: 'statefulSetOnLostNode' });
    if (simulation.neverEnding.has(pod.key) && simulation.cluster.workloads.podSetOf(pod)?.job?.awaitsEnd)
      return lose({ code: 'jobOnLostNode' });
    const unknown = reason.code === 'preempted' ? undefined : costs.find((cost) => cost.code === 'unknownController');
    if (unknown && pod.controller && !simulation.api.trust.trustsKind(pod.controller))
      simulation.emit({ type: 'unjudged', pod, cause: { code: 'unknownController' } });
    const loss = pod.controller?.like?.runsToEnd ? jobLoss(pod, simulation, failures) : undefined;
    if (!loss) return simulation.create(nextPods.replacing(pod, simulation.clock.now));
    lose(loss);
    if (loss.code !== 'indexFailed') endJob(pod, simulation);
  });
}
