import type { PodName } from '../../analysis/simulate/report/report.ts';
import type { Cluster } from '../../cluster/cache/cluster.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { WorkloadObjects } from '../../cluster/workloads/workload-objects.ts';
import { NotFound } from '../../util/errors.ts';
import type { PodLine, PodList } from '../view.ts';

/** Longer lists are for the commands. */
const MOST_LINES = 1000;

/** The list, or none if it would be empty. */
export function listOf<T extends PodName>(
  title: string,
  pods: readonly T[],
  lineOf: (pod: T) => Omit<PodLine, 'pod'>,
): PodList[] {
  const lines = pods.slice(0, MOST_LINES).map((each) => ({ pod: keyOf(each.namespace, each.name), ...lineOf(each) }));
  return pods.length === 0 ? [] : [{ title, count: pods.length, lines }];
}

/** Empty for a pod that is its own workload. */
export function ownerText(pod: Pod, workloads: WorkloadObjects): string {
  const { kind, name } = workloads.ownerOf(pod);
  return kind === 'Pod' ? '' : `${kind} ${name}`;
}

/** A dump without pods must not pass for a cluster in which all is well. */
export function requirePods({ kinds }: Cluster): void {
  if (!kinds.has('Pod')) throw new NotFound('berth was given no Pod objects, so it cannot tell');
}
