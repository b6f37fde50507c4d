import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { type Diagnosis, filterNodes } from '../../scheduling/cycle/filter.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import type { Handle } from '../handle.ts';
import { nodesNamed } from './offered.ts';

/**
 * Runs the filters for a call. A steered pod may never arrive, so it must not be what satisfies another pod's affinity or
 * spread. kube-scheduler's own filters ensure that. The delegated ones run a second time here, without steered pods.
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
