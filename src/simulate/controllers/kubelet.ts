import type { Policy } from '../../policy/policy.ts';
import { Simulation } from '../engine/simulation.ts';

const START_UP_MS = 1000;

/** A pod counts as available once it is bound. Only a throttle asks when it gets ready, so without one that is left out. */
export function runKubelets(simulation: Simulation, { profiles }: Policy): void {
  if (!profiles.some(({ filters }) => filters.some(({ rule }) => rule.filter?.endsByItself))) return;
  const { cluster, clock } = simulation;
  simulation.listen((event) => {
    if (event.type !== 'bound') return;
    clock.after(START_UP_MS, () => {
      if (cluster.stores.Pod.get(event.pod.key) !== event.pod) return;
      const pod = { ...event.pod, ready: true };
      cluster.set(pod);
      simulation.emit({ type: 'ready', pod });
    });
  });
}
