import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { ConfiguredFilter } from '../policy/policy.ts';
import { type Filter, type Status, withoutArgs } from '../rules/rule.ts';

/** A filter that no policy has. `check` may depend only on the node and on `reads`. */
export function localFilter<T>(
  name: string,
  readsOf: (pod: Pod) => T,
  check: (reads: T, node: NodeInfo) => Status | undefined,
): ConfiguredFilter {
  const prepare: Filter = (pod) => {
    const reads = readsOf(pod);
    return { reads, check: (node) => check(reads, node), detail: () => '' };
  };
  const rule = { name, description: '', filter: { ...withoutArgs(prepare), phases: [] } };
  return { name, rule, prepare, upstream: true, audit: false, maxWait: undefined };
}
