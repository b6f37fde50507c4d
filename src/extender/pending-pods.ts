import { Cluster } from '../cluster/cache/cluster.ts';
import type { Pod } from '../cluster/model/pods/pod.ts';
import { type Schedulers, asksBerth } from '../scheduling/policy/schedulers.ts';

/** The pending pods of the schedulers that call berth. */
export function pendingPodsOf({
  cluster,
  schedulers,
}: {
  readonly cluster: Cluster;
  readonly schedulers: () => Schedulers;
}): Pod[] {
  const known = schedulers();
  return [...cluster.pendingPods].filter((pod) => !pod.terminating && asksBerth(pod, known));
}
