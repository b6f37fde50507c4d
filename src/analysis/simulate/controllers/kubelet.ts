// Kubelets start the pods that they accept, and end those that were terminating when the simulation began.
import type { Policy } from '../../../scheduling/policy/policy.ts';
import { Simulation } from '../engine/simulation.ts';

const START_UP_MS = 1000;
/** A pod that is terminating for this long after its grace period hangs, as on a finalizer. */
const HANGS_AFTER_MS = 600_000;

function endTerminatingPods(simulation: Simulation): void {
  const { cluster, clock } = simulation;
  for (const pod of cluster.terminatingPods) {
    const left = (pod.endsAt ?? clock.now) - clock.now;
    if (left < -HANGS_AFTER_MS || !simulation.endsPodsOn(pod.nodeName)) simulation.neverEnding.set(pod.key, pod);
    else
      clock.after(Math.max(left, START_UP_MS), () => {
        if (cluster.stores.Pod.get(pod.key) === pod) simulation.delete(pod.key, 'ended');
      });
  }
}

/** A pod counts as available once it has started. Only a throttle asks when it gets ready, so without one that is left out. */
export function runKubelets(simulation: Simulation, { profiles, fallback }: Policy): void {
  endTerminatingPods(simulation);
  if (![...profiles, fallback].some(({ filters }) => filters.some(({ rule }) => rule.filter?.endsByItself))) return;
  const { cluster, clock } = simulation;
  simulation.listen((event) => {
    if (event.type !== 'started') return;
    clock.after(START_UP_MS, () => {
      if (cluster.stores.Pod.get(event.pod.key) !== event.pod) return;
      const pod = { ...event.pod, ready: true };
      cluster.set(pod);
      simulation.emit({ type: 'ready', pod });
    });
  });
}
