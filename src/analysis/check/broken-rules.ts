// The rules that one pod breaks by being on its node. Caps and skews are about a group: see group.ts.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { NodeInfo, Placement } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { FilterRunner } from '../../scheduling/cycle/filter-runner.ts';
import type { ConfiguredFilter } from '../../scheduling/policy/policy.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { missingKindsFor } from '../opening/missing-kinds.ts';
import { isUnsettled, passesIfLabelsReturn } from './lasting-labels.ts';
import { withLastingTaints } from './lasting-taints.ts';

export interface BrokenRule {
  readonly use: ConfiguredFilter;
  readonly reason: string;
}

function missingLabel(pod: Pod, use: ConfiguredFilter, node: NodeInfo, cluster: Cluster): string | undefined {
  return use.distribute?.(pod, cluster).find(({ topologyKey }) => !node.object.labels.has(topologyKey))?.topologyKey;
}

/** A quick test with the pod in its place. As the pod counts against itself there, it may fail and break no rule. */
export function passesInPlace(
  { pod, nodeName }: Placement,
  uses: readonly ConfiguredFilter[],
  context: Context,
): boolean {
  const node = context.cluster.nodes.get(nodeName);
  const own = uses.filter(({ distribute }) => !distribute);
  return !node || new FilterRunner(pod, own, { ...context, phase: 'running' }).passes(withLastingTaints(node, context));
}

function reasonOf(pod: Pod, use: ConfiguredFilter, node: NodeInfo, context: Context): string | undefined {
  if (use.distribute) {
    const label = missingLabel(pod, use, node, context.cluster);
    return label === undefined || isUnsettled(node, label, context) ? undefined : `the node has no label ${label}`;
  }
  let hasFailed = false;
  const onError = (rule: string, problem: string): void => {
    hasFailed = true;
    context.onError?.(rule, problem);
  };
  const lasting = withLastingTaints(node, context);
  const [first] = new FilterRunner(pod, [use], { ...context, onError, phase: 'running' }).details(lasting);
  // A rule that cannot be evaluated is no ground to evict a pod.
  if (!first || hasFailed) return undefined;
  const quiet = new FilterRunner(pod, [use], { ...context, onError: undefined, phase: 'running' });
  return passesIfLabelsReturn(lasting, (each) => quiet.passes(each), context)
    ? undefined
    : `${first.reason} (${first.detail})`;
}

/** One for each of the rules that would refuse the pod its own node. */
export function rulesBrokenBy(
  { pod, nodeName }: Placement,
  uses: readonly ConfiguredFilter[],
  context: Context,
): BrokenRule[] {
  const cluster = context.cluster.without([pod]);
  const node = cluster.nodes.get(nodeName);
  const { rest } = missingKindsFor(pod, cluster);
  return uses.flatMap((use) => {
    const reason = node && reasonOf(rest, use, node, { ...context, cluster });
    return reason === undefined ? [] : [{ use, reason }];
  });
}
