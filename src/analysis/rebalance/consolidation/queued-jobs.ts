// Jobs that Kueue has not admitted have no pods yet, but they wait for the very nodes that look unused.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { queueOf, workloadKey } from '../../../cluster/workloads/workload.ts';
import { plural, someOf } from '../../../util/text.ts';

export function queuedJobsOf({ workloads }: Cluster): string[] {
  return [...workloads.values()].filter(({ podSets }) => podSets.some(queueOf)).map(workloadKey);
}

export function describeQueued(queued: readonly string[]): string {
  return `${plural(queued.length, 'job')} in Kueue's queues may need the nodes that look unused: ${someOf(queued)}`;
}
