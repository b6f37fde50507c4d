// Why a pod waits although the rules have nothing against it, or why waiting will not help.
import { keyOf } from '../../cluster/model/meta.ts';
import { DEFAULT_SCHEDULER, type Pod, isHealthy } from '../../cluster/model/pods/pod.ts';
import { type Snapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { compact } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import { hasRevision } from '../manifests/diff.ts';
import type { OpenedCluster } from '../opening/open.ts';
import { describeStartCause, whyNotStarted } from '../pod-lifecycle/start-up.ts';
import type { Note } from './notes.ts';

/** A scheduler gets this long to try a pod, and a kubelet to start one, before that is worth a word. */
const PATIENCE_MS = 60_000;
/** With these the kubelet is at work, and nothing has gone wrong yet. */
const AT_WORK = new Set([undefined, 'ContainerCreating']);

function waited(since: number | undefined, snapshot: Snapshot): number {
  return timeOf(snapshot) - (since ?? Infinity);
}

/** For a pod that has a node and is still Pending, unless it has only just got there. */
export function notStartedNote(pod: Pod, snapshot: Snapshot): Note | undefined {
  if (pod.started || pod.nodeName === '' || pod.terminating) return undefined;
  const { cluster } = snapshot;
  const note = (text: string, blocks = true): Note => ({
    kind: 'notStarted',
    text: `It has the node ${pod.nodeName}, and has not started: ${text}.`,
    blocks,
  });
  const cause = whyNotStarted(pod, cluster);
  if (!cluster.nodes.get(pod.nodeName)) return cluster.kinds.has('Node') ? note('there is no such node') : undefined;
  if (cause) return note(describeStartCause(cause));
  if (!AT_WORK.has(pod.waitingReason))
    return note(`the kubelet reports ${pod.waitingReason}; the pod's events have the details`);
  const time = waited(pod.scheduledAt ?? pod.createdAt, snapshot);
  return time > PATIENCE_MS
    ? note(
        `after ${formatDuration(time)}, berth sees no cause; the pod's events tell of images, mounts and init containers`,
        false,
      )
    : undefined;
}

/** An ordered StatefulSet waits for a pod to be ready before it replaces it. */
function outdatedNote(pod: Pod, { cluster: { workloads } }: Snapshot): Note | undefined {
  const set = workloads.podSetOf(pod);
  if (!set?.ordered || isHealthy(pod) || hasRevision(pod, set)) return undefined;
  const text = `Its StatefulSet has a newer template, and does not replace a pod that is not ready. Delete the pod to get the new revision.`;
  return { kind: 'outdated', text, blocks: false };
}

function leaseNote(pod: Pod, { snapshot, scheduler }: OpenedCluster): Note | undefined {
  if (pod.nodeName !== '' || pod.gates.length > 0 || pod.terminating || pod.createdAt === undefined) return undefined;
  const { schedulerName: name } = pod;
  const key =
    scheduler?.get(name)?.leaseKey ?? keyOf('kube-system', name === DEFAULT_SCHEDULER ? 'kube-scheduler' : name);
  const lease = snapshot.leases.get(key);
  const age = waited(lease?.renewedAt, snapshot);
  // The parts of a dump are not taken at one moment.
  if (lease && (!lease.isHeld || age > 2 * lease.durationMs)) {
    const text = `The scheduler ${name} is not running: its Lease ${key} was last renewed ${formatDuration(Math.max(0, age))} ago.`;
    return { kind: 'schedulerDown', text, blocks: true };
  }
  const time = waited(pod.waitingSince, snapshot);
  if (lease || pod.unschedulable || time <= PATIENCE_MS) return undefined;
  const text = `No scheduler has marked it in ${formatDuration(time)}, and berth finds no Lease ${key}. Check that the scheduler ${name} runs.`;
  return { kind: 'schedulerDown', text, blocks: false };
}

export function waitingNotes(pod: Pod, opened: OpenedCluster): readonly Note[] {
  return compact([notStartedNote(pod, opened.snapshot), outdatedNote(pod, opened.snapshot), leaseNote(pod, opened)]);
}
