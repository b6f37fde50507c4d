import { policyGateNote, schedulerNote } from '../../analysis/diagnosis/notes.ts';
import { type StuckPods, groupStuckPods, stuckPodsOf } from '../../analysis/diagnosis/stuck-pods.ts';
import { describeMissing, findMissingPods } from '../../analysis/explain/missing-pods.ts';
import { missingKindsFor } from '../../analysis/opening/missing-kinds.ts';
import { type OpenedCluster, schedulersOf } from '../../analysis/opening/open.ts';
import { type Pod, isBehindPolicyGate } from '../../cluster/model/pods/pod.ts';
import { timeOf } from '../../cluster/snapshot/snapshot.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { compact } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import type { Steps } from '../../util/steps.ts';
import type { PendingGroup, PendingView } from '../view.ts';
import { requirePods } from './pod-lists.ts';

/** Why a pod that fits is pending all the same. */
function waitOf(pod: Pod, schedulerNames: readonly string[]): string | undefined {
  if (isBehindPolicyGate(pod)) return policyGateNote(pod, schedulerNames).text;
  return pod.unschedulable && `It fits for berth, but kube-scheduler said: ${pod.unschedulable.message}`;
}

function groupView({ owner, cause, pods }: StuckPods, { snapshot, schedulerNames }: OpenedCluster): PendingGroup {
  const [oldest] = pods;
  const wait =
    oldest?.nodeName === '' &&
    (schedulerNote(oldest, schedulerNames) ?? (cause.fits ? waitOf(oldest, schedulerNames) : undefined));
  const isUnjudged = oldest && missingKindsFor(oldest, snapshot.cluster).missingKinds.includes(cause.text);
  const said = oldest?.unschedulable && `kube-scheduler said: ${oldest.unschedulable.message}`;
  return {
    owner: workloadKey(owner),
    namespace: owner.namespace,
    tone: cause.fits ? 'unsure' : 'bad',
    cause: compact([cause.text, isUnjudged ? said : wait || undefined]).join(' '),
    rules: cause.rules,
    auditRules: cause.auditRules ?? [],
    details: cause.details ?? [],
    pods: pods.map(({ name }) => name),
    waited: oldest?.createdAt === undefined ? undefined : formatDuration(timeOf(snapshot) - oldest.createdAt),
  };
}

function missingGroups({ snapshot, warn }: OpenedCluster): PendingGroup[] {
  return findMissingPods(snapshot, () => true, warn).map((missing) => ({
    owner: workloadKey(snapshot.cluster.workloads.topOf(missing.podSet)),
    namespace: missing.podSet.namespace,
    tone: 'bad',
    cause: describeMissing(missing),
    rules: [],
    auditRules: [],
    details: [],
    pods: [],
    notCreated: missing.count,
  }));
}

export function* pendingView(opened: OpenedCluster): Steps<PendingView> {
  const { snapshot } = opened;
  requirePods(snapshot.cluster);
  const groups = yield* groupStuckPods(stuckPodsOf(snapshot), snapshot, schedulersOf(opened));
  return { groups: [...groups.map((group) => groupView(group, opened)), ...missingGroups(opened)] };
}
