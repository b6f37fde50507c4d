import type { NodeInfo } from '../cache/node-info.ts';
import type { Pod } from '../model/pod.ts';
import { type Profile, runsInScheduler } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { countWhere } from '../util/collections.ts';
import { FilterRunner, type RuleStatus, enforcedFilters, isEnforced } from './filter-runner.ts';

/** What the filters made of some nodes for one pod. */
export interface Diagnosis {
  readonly fitting: readonly NodeInfo[];
  readonly refused: ReadonlyMap<NodeInfo, RuleStatus>;
  readonly podRefusal: string | undefined;
}

export function runnerFor(pod: Pod, profile: Profile, context: Context): FilterRunner {
  return new FilterRunner(pod, enforcedFilters(profile.filters, pod, context.now), context);
}

/** On the node named `trusted`, kube-scheduler's verdict stands for the filters that it runs. */
export function filterNodes(
  pod: Pod,
  profile: Profile,
  nodes: readonly NodeInfo[],
  context: Context,
  trusted = '',
): Diagnosis {
  const uses = enforcedFilters(profile.filters, pod, context.now).filter(
    ({ rule }) => !context.binding || rule.filter?.atBind,
  );
  const runner = new FilterRunner(pod, uses, context);
  const trustedNode = context.cluster.nodes.get(trusted);
  const fitting: NodeInfo[] = [];
  const refused = new Map<NodeInfo, RuleStatus>();
  for (const node of nodes) {
    const judge =
      node === trustedNode
        ? new FilterRunner(
            pod,
            uses.filter((use) => !runsInScheduler(use)),
            context,
          )
        : runner;
    const refusal = judge.check(node);
    if (refusal) refused.set(node, refusal);
    else fitting.push(node);
  }
  return { fitting, refused, podRefusal: runner.podRefusal };
}

/** How many of the nodes each filter in audit would have refused. */
export function auditNodes(
  pod: Pod,
  profile: Profile,
  nodes: readonly NodeInfo[],
  context: Context,
): Map<string, number> {
  const counts = new Map<string, number>();
  for (const use of profile.filters) {
    if (!use.audit || !isEnforced({ ...use, audit: false }, pod, context.now)) continue;
    const runner = new FilterRunner(pod, [use], context);
    const count = countWhere(nodes, (node) => runner.check(node) !== undefined);
    if (count > 0) counts.set(use.name, count);
  }
  return counts;
}
