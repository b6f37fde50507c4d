import type { NodeInfo } from '../../cache/node-info.ts';
import type { Pod } from '../../model/pods/pod.ts';
import type { ConfiguredFilter } from '../../policy/policy.ts';
import { type Filter, type Status, withoutArgs } from '../../rules/rule.ts';

/** A filter that no cluster has, for `SchedulerOptions.filters`. */
export function scenarioFilter(
  name: string,
  check: (pod: Pod, node: NodeInfo) => Status | undefined,
): ConfiguredFilter {
  const prepare: Filter = (pod) => ({ check: (node) => check(pod, node), detail: () => '' });
  const rule = { name, description: '', filter: { ...withoutArgs(prepare), phases: [], local: true } };
  return { name, rule, prepare, upstream: true, audit: false, maxWait: undefined };
}
