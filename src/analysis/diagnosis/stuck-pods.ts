// The stuck pods of a cluster, in one group for each owner and cause.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { type Snapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { podGroupOf } from '../../cluster/workloads/pod-group.ts';
import { type WorkloadName, workloadKey } from '../../cluster/workloads/workload.ts';
import { type Diagnosis, auditNodes, runnerFor, verdictKey } from '../../scheduling/cycle/filter.ts';
import { schedulePod } from '../../scheduling/cycle/schedule-pod.ts';
import { causeKey, summarize } from '../../scheduling/cycle/summary.ts';
import { profileOf } from '../../scheduling/groups/profile-of.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { entryOf, groupBy } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { whyNotStarted } from '../pod-lifecycle/start-up.ts';
import { whyNotTried } from './notes.ts';
import { notStartedNote } from './waiting-notes.ts';

const NODES_WITH_DETAILS = 10;

export interface GroupCause {
  /** Equal for the same cause. */
  readonly key: string;
  readonly text: string;
  readonly fits: boolean;
  /** The rules that are the first to refuse some node. */
  readonly rules: readonly string[];
  /** The rules in audit that would refuse some node. */
  readonly auditRules?: readonly string[];
  /** What some of the nodes lack. */
  readonly details?: readonly string[];
  /** It may not hold for a pod that differs only in its name. */
  readonly byName?: boolean;
}

export interface StuckPods {
  readonly owner: WorkloadName;
  readonly cause: GroupCause;
  /** The oldest first. */
  readonly pods: Pod[];
}

/** The pods that want a node. */
export function waitingPodsOf({ pendingPods }: Cluster): Pod[] {
  return [...pendingPods].filter(({ terminating }) => !terminating);
}

export function isStuck(pod: Pod, snapshot: Snapshot): boolean {
  return pod.nodeName === '' ? !pod.terminating : notStartedNote(pod, snapshot) !== undefined;
}

/** Those that want a node, and those that have one and do not start. */
export function stuckPodsOf(snapshot: Snapshot): Pod[] {
  return [...snapshot.cluster.pendingPods, ...snapshot.cluster.unstartedPods].filter((pod) => isStuck(pod, snapshot));
}

function notStartedCause(pod: Pod, snapshot: Snapshot): GroupCause {
  const key = JSON.stringify([
    'notStarted',
    whyNotStarted(pod, snapshot.cluster)?.code,
    pod.waitingReason,
    !snapshot.cluster.nodes.get(pod.nodeName),
  ]);
  return { key, text: notStartedNote(pod, snapshot)?.text ?? '', fits: false, rules: [] };
}

/** Those of the first few nodes that each rule refuses. */
function someDetails(pod: Pod, profile: Profile, { refused }: Diagnosis, context: Context): string[] {
  const runner = runnerFor(pod, profile, context);
  const byRule = groupBy(refused, ([, { use }]) => use);
  const nodes = [...byRule.values()].flatMap((refusals) => refusals.slice(0, NODES_WITH_DETAILS));
  return [...new Set(nodes.flatMap(([node]) => runner.details(node).map(({ detail }) => detail)))];
}

function causeOf(pod: Pod, profile: Profile, context: Context): GroupCause {
  const note = whyNotTried(pod, context.cluster);
  if (note) return { key: JSON.stringify([note.kind, pod.gates]), text: note.text, fits: false, rules: [] };
  const { diagnosis } = schedulePod(pod, profile, context);
  const refusals = [...diagnosis.refused.values()];
  return {
    key: causeKey(diagnosis),
    text: summarize(diagnosis),
    fits: diagnosis.fitting.length > 0,
    rules: [...new Set(refusals.map(({ use }) => use.name))],
    auditRules: [...auditNodes(pod, profile, context.cluster.nodes.all(), context).keys()],
    details: someDetails(pod, profile, diagnosis, context),
    byName: refusals.some(({ status }) => status.byName),
  };
}

/** The largest group first. Identical pods are judged once. */
export function* groupStuckPods(pods: readonly Pod[], snapshot: Snapshot, schedulers: Schedulers): Steps<StuckPods[]> {
  const { cluster } = snapshot;
  const { workloads } = cluster;
  const context = { cluster, now: timeOf(snapshot) };
  const causes = new Map<string, GroupCause>();
  const groups = new Map<string, StuckPods>();
  function pendingCause(pod: Pod): GroupCause {
    const profile = profileOf(pod, schedulers, cluster);
    const key = verdictKey(pod, profile, context.now);
    const cause = causes.get(key) ?? causeOf(pod, profile, context);
    if (!cause.byName) causes.set(key, cause);
    return cause;
  }

  for (const pod of pods.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0))) {
    const cause = pod.nodeName === '' ? pendingCause(pod) : notStartedCause(pod, snapshot);
    const declared = pod.controller ? undefined : podGroupOf(pod);
    const owner = declared
      ? { namespace: pod.namespace, kind: 'PodGroup', name: declared.name }
      : workloads.ownerOf(pod);
    entryOf(groups, `${workloadKey(owner)} ${cause.key}`, () => ({ owner, cause, pods: [] })).pods.push(pod);
    yield;
  }
  return [...groups.values()].toSorted((a, b) => b.pods.length - a.pods.length);
}
