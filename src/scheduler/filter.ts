import type { NodeInfo } from '../cache/node-info.ts';
import type { Pod } from '../model/pod.ts';
import type { Profile } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { countWhere } from '../util/collections.ts';
import { type Refused, Sieve, enforcedFilters, isEnforced } from './filter-runner.ts';

export interface Filtered {
  readonly fitting: readonly NodeInfo[];
  readonly refused: ReadonlyMap<NodeInfo, Refused>;
  readonly podRefusal: string | undefined;
}

export function sieveFor(pod: Pod, profile: Profile, context: Context): Sieve {
  return new Sieve(pod, enforcedFilters(profile.filters, pod, context.now), context);
}

/** On the node named `trusted`, kube-scheduler's verdict stands for the upstream rules. */
export function filterNodes(
  pod: Pod,
  profile: Profile,
  nodes: readonly NodeInfo[],
  context: Context,
  trusted = '',
): Filtered {
  const uses = enforcedFilters(profile.filters, pod, context.now).filter(
    ({ rule }) => !context.binding || rule.filter?.atBind,
  );
  const sieve = new Sieve(pod, uses, context);
  const trustedNode = context.cluster.nodes.get(trusted);
  const fitting: NodeInfo[] = [];
  const refused = new Map<NodeInfo, Refused>();
  for (const node of nodes) {
    const judge =
      node === trustedNode
        ? new Sieve(
            pod,
            uses.filter(({ upstream }) => !upstream),
            context,
          )
        : sieve;
    const refusal = judge.check(node);
    if (refusal) refused.set(node, refusal);
    else fitting.push(node);
  }
  return { fitting, refused, podRefusal: sieve.podRefusal };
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
    const sieve = new Sieve(pod, [use], context);
    const count = countWhere(nodes, (node) => sieve.check(node) !== undefined);
    if (count > 0) counts.set(use.name, count);
  }
  return counts;
}
