import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../cluster/model/pods/signature.ts';
import { countWhere } from '../../util/collections.ts';
import { type ConfiguredFilter, type Profile, runsInScheduler } from '../policy/policy.ts';
import { type Context, isOffered } from '../rules/rule.ts';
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

/** Why kube-scheduler's filters may judge the pod otherwise than berth's copies of them, if there is a reason to think so. */
export function whyUnsure({ unknownField }: Pod, { features }: Cluster): string | undefined {
  if (features.newerThanKnown) return 'this release of Kubernetes is newer than berth knows';
  return unknownField && `berth does not know the field ${unknownField}`;
}

/** Returns whether kube-scheduler's filters refuse a node even without berth's assumed pods. */
function refusesAnyway(pod: Pod, uses: readonly ConfiguredFilter[], context: Context): (node: NodeInfo) => boolean {
  const cluster = context.cluster.without(Array.from(context.cluster.placements.assumed(), (each) => each.pod));
  const runner = new FilterRunner(pod, uses.filter(runsInScheduler), { ...context, cluster });
  return (node) => runner.check(cluster.nodes.get(node.name) ?? node) !== undefined;
}

/**
 * kube-scheduler's verdict stands for the filters that it runs on the node named `trusted`. In a call about a pod that
 * berth is unsure of, it stands on every node, unless berth's assumed pods make the difference.
 */
export function filterNodes(
  pod: Pod,
  profile: Profile,
  nodes: readonly NodeInfo[],
  context: Context,
  trusted = '',
): Diagnosis {
  const uses = enforcedFilters(profile.filters, pod, context.now);
  const runner = new FilterRunner(pod, uses, context);
  const isUnsure = isOffered(context) && whyUnsure(pod, context.cluster) !== undefined;
  const disagrees = isUnsure ? refusesAnyway(pod, uses, context) : undefined;
  let own: FilterRunner | undefined;
  const fitting: NodeInfo[] = [];
  const refused = new Map<NodeInfo, RuleStatus>();
  for (const node of nodes) {
    let refusal = runner.check(node);
    if (refusal && runsInScheduler(refusal.use) && (node.name === trusted || disagrees?.(node))) {
      own ??= new FilterRunner(
        pod,
        uses.filter((use) => !runsInScheduler(use)),
        context,
      );
      refusal = own.check(node);
    }
    if (refusal?.status.failsPod) {
      const failure = refusal;
      return {
        fitting: [],
        refused: new Map(nodes.map((each) => [each, failure])),
        podRefusal: failure.status.reasons.join(),
      };
    }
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

/** Equal for pods that the filters judge alike, unless a status says `byName`. */
export function verdictKey(pod: Pod, { filters }: Profile, now: number): string {
  return `${enforcedFilters(filters, pod, now).length} ${signatureOf(pod)}`;
}
