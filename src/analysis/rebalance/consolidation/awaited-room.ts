// Room that a pending pod will get is no saving.
import { renamedPod, unplaced } from '../../../cluster/model/pods/pod.ts';
import { forkSnapshot, timeOf } from '../../../cluster/snapshot/snapshot.ts';
import type { Steps } from '../../../util/steps.ts';
import { ApiServer } from '../../api-server/api-server.ts';
import { waitingPodsOf } from '../../diagnosis/stuck-pods.ts';
import { type OpenedCluster, schedulersOf } from '../../opening/open.ts';
import { startSimulation } from '../../simulate/start-simulation.ts';

/** A fork in which each pod that the scheduler would now place counts on its node, as an assumed pod. */
export function* withPendingPlaced(opened: OpenedCluster): Steps<OpenedCluster> {
  if (waitingPodsOf(opened.snapshot.cluster).length === 0) return opened;
  const api = new ApiServer(forkSnapshot(opened.snapshot), () => undefined);
  const { simulation, recorder } = yield* startSimulation(api, { schedulers: schedulersOf(opened) });
  yield* simulation.settle();
  const snapshot = forkSnapshot(opened.snapshot);
  const { placements, stores } = snapshot.cluster;
  for (const { pod } of recorder.placed.values()) {
    const known = stores.Pod.get(pod.key);
    // A victim of preemption is still on its node, and its replacement has the same name.
    const waiting = known?.nodeName === '' ? known : renamedPod(unplaced(pod), `${pod.name} (replacement)`);
    placements.place(waiting, pod.nodeName, timeOf(snapshot), true);
  }
  return { ...opened, snapshot };
}
