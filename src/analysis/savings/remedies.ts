// What might let a kept node go. Each is a guess until a trial proves it.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { hasChartLabel } from '../../cluster/model/meta.ts';
import { isControlPlane, isDown, isVirtual } from '../../cluster/model/nodes/node.ts';
import { isPassing } from '../../cluster/model/nodes/taints.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { matches } from '../../cluster/model/selector.ts';
import { runnerFor } from '../../scheduling/cycle/filter.ts';
import { profileOf } from '../../scheduling/groups/profile-of.ts';
import type { Change } from '../../scheduling/rules/change.ts';
import { nodeResourcesFit } from '../../scheduling/rules/upstream/node-resources-fit.ts';
import { NONE, sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { contextOf } from '../check/check.ts';
import type { Preference } from '../check/preferences.ts';
import { proveChanges } from '../diagnosis/fixes.ts';
import { type OpenedCluster, schedulersOf } from '../opening/open.ts';
import { SAFE_TO_EVICT } from '../pod-lifecycle/eviction.ts';
import { nextPodsIn } from '../pod-lifecycle/next-pod.ts';
import type { StuckCause } from '../rebalance/planner/causes.ts';
import { WAIVER_FLAGS } from '../rebalance/waivers.ts';

export interface Remedy {
  /** Empty if berth knows of none. */
  readonly changes: readonly Change[];
  /** For a pod that fits no node that stays: what refuses it where there is room. Unset if there is none. */
  readonly refusal?: string;
}

const NO_REMEDY: Remedy = { changes: NONE };

function dropPreference(preference: Preference): Change {
  if (preference.code === 'spread') return { type: 'dropSoftSpread', topologyKey: preference.topologyKey };
  return { type: preference.code === 'nodeAffinity' ? 'dropPreferredNodeAffinity' : 'dropPreferredPodAffinity' };
}

/** To save money, nobody should add or relabel a node, or tolerate a taint that guards the cluster itself. */
function isFitForSaving(change: Change): boolean {
  if (change.type === 'tolerate') return !isPassing(change.taint) && change.taint.key !== 'CriticalAddonsOnly';
  return !['addNode', 'label', 'uncordon', 'claimSize', 'dropSelectedNode'].includes(change.type);
}

/** One of explain's fixes. Only nodes with room count, as lack of room is nobody's fault. */
function* fixFor(pod: Pod, opened: OpenedCluster): Steps<Remedy> {
  const cluster = opened.snapshot.cluster.without([pod]);
  const context = { ...contextOf(opened), cluster };
  const replacement = nextPodsIn(opened.snapshot).replacing(pod, context.now).pod;
  const profile = profileOf(replacement, schedulersOf(opened), cluster);
  const runner = runnerFor(replacement, profile, context);
  const failures = cluster.nodes
    .all()
    .filter(({ name, object }) => name !== pod.nodeName && !object.unschedulable && !isDown(object))
    .filter(({ object }) => !isControlPlane(object) && !isVirtual(object))
    .map((node) => [node, runner.details(node)] as const)
    .filter(([, statuses]) => statuses.length > 0 && statuses.every(({ rule }) => rule !== nodeResourcesFit.name));
  const first = failures[0]?.[1][0];
  const found = yield* proveChanges(replacement, profile, new Map(failures), context);
  const { changes } = found.find((each) => each.changes.every(isFitForSaving)) ?? {};
  const isHeldByVolumes = failures.some(([, statuses]) => statuses.every(({ rule }) => rule.startsWith('Volume')));
  const moves = pod.claims.map(({ name }): Change => ({ type: 'moveVolume', namespace: pod.namespace, claim: name }));
  return {
    changes: changes ?? (isHeldByVolumes ? moves : NONE),
    refusal: first && `${first.reason} (${first.detail})`,
  };
}

function changesForBudgets(pod: Pod, { stores }: Cluster): Change[] {
  const own = [...stores.PodDisruptionBudget.group(pod.namespace)].filter(({ selector }) =>
    matches(selector, pod.labels),
  );
  // The Eviction API refuses a pod that several budgets select, whatever they allow. The strictest stays.
  const [strictest, ...others] = sortedByRank(own, ({ disruptionsAllowed }) => [disruptionsAllowed]);
  if (others.length > 0) return others.map(({ name }) => ({ type: 'deleteBudget', budget: name }));
  return strictest ? [{ type: 'allowDisruption', budget: strictest.name }] : [];
}

function changesFor(pod: Pod, cause: StuckCause, { snapshot, schedulerNames }: OpenedCluster): Change[] {
  switch (cause.code) {
    case 'localData':
      return [{ type: 'annotate', key: SAFE_TO_EVICT, value: 'true' }];
    case 'doNotEvict':
      return [{ type: 'annotate', key: cause.annotation }];
    case 'noController':
      return [{ type: 'addController' }];
    case 'notAReplica':
    case 'jobRetries':
      return [{ type: 'awaitEnd' }];
    case 'budget':
      return changesForBudgets(pod, snapshot.cluster);
    case 'protected':
      return [{ type: 'unprotect' }];
    case 'losesPreference':
      return [dropPreference(cause.preference)];
    case 'notSteered':
      // berth must never wait for itself, or for what it runs on.
      return hasChartLabel(pod.labels) || pod.namespace === 'kube-system'
        ? []
        : schedulerNames.slice(0, 1).map((schedulerName) => ({ type: 'setScheduler', schedulerName }));
    case 'downtime':
    case 'lessSpread':
    case 'toSpot':
      return [{ type: 'waive', flag: WAIVER_FLAGS[cause.code] }];
    default:
      return [];
  }
}

/** Unless a rule refuses a node that has room, these mean that the nodes which stay are full. */
export function mayBeLackOfRoom({ code }: StuckCause): boolean {
  return ['noRemainingNode', 'fitsNowhere', 'movedTooOften'].includes(code);
}

export function* remedyFor(node: string, cause: StuckCause, opened: OpenedCluster): Steps<Remedy> {
  if (cause.code === 'keepAnnotation')
    return { changes: [{ type: 'dropNodeAnnotation', node, key: cause.annotation }] };
  if (cause.code === 'poolMinimum') return { changes: [{ type: 'dropPoolMinimum', pool: cause.pool }] };
  const pod = cause.code === 'podStays' ? opened.snapshot.cluster.stores.Pod.get(cause.pod) : undefined;
  if (!pod || cause.code !== 'podStays') return NO_REMEDY;
  return mayBeLackOfRoom(cause.cause) ? yield* fixFor(pod, opened) : { changes: changesFor(pod, cause.cause, opened) };
}
