import type { NodeInfo } from '../../cache/node-info.ts';
import type { Pod } from '../../model/pod.ts';
import type { Profile } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { type Diagnosis, filterNodes } from '../../scheduler/filter.ts';
import type { Handle } from '../handle.ts';
import { nodesNamed } from './offered.ts';

/**
 * Runs the filters for a call. A steered pod may never arrive, so, like a nominated pod in kube-scheduler, it must not be
 * what lets another pod in. kube-scheduler sees to that for the filters that it runs, and berth for the delegated ones.
 */
export function judge(
  { assumed, binder }: Pick<Handle, 'assumed' | 'binder'>,
  pod: Pod,
  profile: Profile,
  nodes: readonly NodeInfo[],
  context: Context,
): Diagnosis {
  const diagnosis = filterNodes(pod, profile, nodes, context, binder?.trustedNodeOf(pod) ?? pod.nominatedNodeName);
  const filters = profile.filters.filter(({ delegated }) => delegated);
  const cluster = filters.length > 0 ? context.cluster.without(assumed?.steeredPods() ?? []) : context.cluster;
  if (cluster === context.cluster) return diagnosis;
  const unsteered = { ...context, cluster };
  const again = filterNodes(
    pod,
    { ...profile, filters },
    nodesNamed(
      diagnosis.fitting.map(({ name }) => name),
      unsteered,
    ),
    unsteered,
  );
  return { ...again, refused: new Map([...diagnosis.refused, ...again.refused]) };
}
