// berth's own nominations. The API server records who wrote each, so they are known after a restart too.
import { STEERING_MS } from '../../cluster/cache/assumed-pods.ts';
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { isMakingRoom } from '../../scheduling/cycle/preemption/default-preemption.ts';
import { type State, hasJustEvicted } from './state.ts';

/** No replica steers a pod to one node for this long. */
const ABANDONED_MS = 2 * STEERING_MS;

/** If kube-scheduler preempts on the node that berth nominated, it writes nothing, but the nomination becomes its own. */
export function isOwnNomination(pod: Pod, state: State | undefined, cluster: Cluster, now: number): boolean {
  if (pod.nominatedNodeName === state?.nominated) return true;
  const cached = cluster.stores.Pod.get(pod.key);
  return (
    cached?.nominatedByBerthAt !== undefined &&
    cached.uid === pod.uid &&
    cached.nominatedNodeName === pod.nominatedNodeName &&
    !(state && hasJustEvicted(state, now)) &&
    !isMakingRoom(pod, cluster)
  );
}

/** Those that a replica left behind when it stopped, on pods that kube-scheduler has not asked this one about. */
export function abandonedNominations(cluster: Cluster, now: number): Pod[] {
  return [...cluster.nominations.values()].filter(
    (pod) =>
      now - (pod.nominatedByBerthAt ?? now) > ABANDONED_MS &&
      !cluster.placements.of(pod.uid) &&
      isOwnNomination(pod, undefined, cluster, now),
  );
}
