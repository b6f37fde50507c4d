// A simulation's causes in words.
import { formatTaint } from '../../../cluster/model/nodes/taints.ts';
import { POLICY_GATE } from '../../../cluster/model/pods/pod.ts';
import { describeHooks } from '../../../cluster/snapshot/admission-hooks.ts';
import { formatDuration } from '../../../util/duration.ts';
import { plural } from '../../../util/text.ts';
import { NO_CONTROLLER } from '../../pod-lifecycle/eviction.ts';
import { describeStartCause } from '../../pod-lifecycle/start-up.ts';
import type { RolloutStatus, StallCause } from '../controllers/workload-controller.ts';
import type { DeletionReason, EvictionReason, UnjudgedCause, WaitCause } from '../engine/events.ts';
import type { WorkloadNote } from './recorder.ts';

const JOB_ADVICE = 'a podFailurePolicy that ignores DisruptionTarget would prevent that';

export function describeRemoval(reason: EvictionReason | DeletionReason): string {
  switch (reason.code) {
    case 'drained':
      return 'the node is drained';
    case 'nodeDeleted':
      return 'the node is deleted';
    case 'nodeFailed':
      return 'the node has failed';
    case 'taint':
      return `the taint ${formatTaint(reason.taint)}`;
    case 'preempted':
      return `preempted by ${reason.by}`;
    case 'changed':
      return 'a manifest changes it';
    case 'scaledDown':
      return 'a manifest scales it down';
    case 'jobFailed':
      return 'its Job has failed';
    case 'nodeRelabelled':
      return 'its DaemonSet no longer selects the node';
    case 'completed':
    case 'ended':
      return 'it has ended';
  }
}

export function describeWait(cause: WaitCause | undefined): string {
  switch (cause?.code) {
    case 'notTried':
      return cause.note.text;
    case 'unschedulable':
      return cause.summary;
    case 'gated':
      return `It stays behind the gate ${POLICY_GATE}. ${cause.summary}`;
    case 'kubelet':
      return `spec.nodeName bypasses the scheduler, and the kubelet would fail the pod: ${cause.reasons.join(', ')}.`;
    case 'refused':
      return cause.detail;
    case 'nameInUse':
      return `the old pod of that name stays Terminating on ${cause.node} until it is deleted by force`;
    case 'notStarted':
      return describeStartCause(cause.cause);
    case 'statefulSetOrder':
      return 'its StatefulSet waits until the pods before it are ready';
    case undefined:
      return '';
  }
}

export function describeNote(note: WorkloadNote): string {
  switch (note.code) {
    case 'data':
      return note.volume === 'emptyDir' ? 'its emptyDir data is lost' : 'the data of its ephemeral volume is lost';
    case 'noController':
      return NO_CONTROLLER;
    case 'failurePolicy':
      return 'its podFailurePolicy fails the Job on a disruption';
    case 'backoffLimit':
      return `the Job fails, as its backoffLimit leaves it ${note.retriesLeft} more ${note.retriesLeft === 1 ? 'retry' : 'retries'}; ${JOB_ADVICE}`;
    case 'indexFailed':
      return `its index of the Job has no retries left; ${JOB_ADVICE}`;
    case 'toleratesLostNode':
      return 'it tolerates an unreachable node for good, so it is not replaced until the Node is deleted';
    case 'evictionsStopped':
      return 'so many nodes have failed that the node controller evicts nothing, and the pod is not replaced until the Node is deleted';
    case 'skewed':
      return `the pods that are left break its spread (${note.reason}), and \`berth rebalance\` can even them out`;
    case 'jobEnded':
      return "a pod gets its node only once a Job's pods have finished";
    case 'statefulSetOnLostNode':
      return 'a StatefulSet does not replace its pod until the Node is deleted, or tainted node.kubernetes.io/out-of-service';
    case 'jobOnLostNode':
      return 'its Job replaces a pod only once that has ended, which takes until the Node is deleted, or tainted node.kubernetes.io/out-of-service';
    case 'nodeAdded':
      return `Karpenter adds a node to the NodePool ${note.pool} for it`;
    case 'poolAtLimit':
      return `the NodePool ${note.pool} would take it, but Karpenter may add no more to that`;
    case 'namespaceSelector':
      return `its namespace gives it the node selector ${note.selector}`;
    case 'blocksDrain':
      return `blocks the drain: ${note.refusal}`;
    case 'returns':
      return `a pod comes back to the drained node ${note.node}, as it tolerates the cordon or names that node`;
    case 'minRuntime':
      return 'a pod can preempt only once its victims have run for the minRuntime';
    case 'maxWait':
      return `a pod gets its node only once the maxWait of ${note.rule} is over, after ${formatDuration(note.maxWait)}`;
  }
}

function describeStall(cause: StallCause): string {
  switch (cause.code) {
    case 'oldPodsGone':
      return 'the old pods are gone and new ones cannot start';
    case 'ownerRefused':
      return cause.detail;
    case 'neverEnds':
      return `${cause.pod.name} stays Terminating on ${cause.pod.nodeName} until it is deleted by force`;
    case 'oldPodsStay':
      return `maxUnavailable is ${cause.maxUnavailable}, so ${cause.count} old ${cause.count === 1 ? 'pod stays' : 'pods stay'} until a new one runs`;
    case 'daemonLimit':
      return `${cause.setting} is ${cause.value} and a new pod does not start`;
    case 'awaitsPod':
      return `it waits for ${cause.pod} to be ready${cause.isOutdated ? ', and does not replace it; delete that pod' : ''}`;
  }
}

export function describeRollout(status: RolloutStatus): string {
  switch (status.code) {
    case 'unchanged':
    case 'created':
    case 'suspended':
      return `is ${status.code}`;
    case 'changedInPlace':
      return 'is changed in place';
    case 'notReached':
      return 'is not applied, as an earlier hook or wave sticks';
    case 'held':
      return 'is not rolled out, as it is paused or OnDelete';
    case 'refused':
      return `cannot be applied: ${status.note.reason}`;
    case 'started':
      return `starts ${plural(status.count, 'pod')}`;
    case 'rolledOut':
      return `rolls out to ${plural(status.count, 'pod')}`;
    case 'scaled':
      return status.from === status.to ? 'keeps its pods' : `scales from ${status.from} to ${status.to}`;
    case 'daemons':
      return `starts ${plural(status.started, 'pod')}${status.removed > 0 ? ` and removes ${status.removed}` : ''}`;
    case 'stalled':
      return `its rollout sticks with ${status.updated} of ${status.wanted} updated, as ${describeStall(status.cause)}`;
    case 'notScaledDown':
      return `does not scale down, as ${describeStall(status.cause)}`;
  }
}

export function describeUnjudged(cause: UnjudgedCause): string {
  switch (cause.code) {
    case 'hooks':
      return describeHooks(cause.hooks, 'its pods');
    case 'evictionHooks':
      return describeHooks(cause.hooks, 'the eviction of its pods');
    case 'instanceTypes':
      return `berth cannot tell whether the NodePool ${cause.pool} has an instance type that holds its pods`;
    case 'otherScheduler':
      return `its pods are for the scheduler ${cause.name}, whose rules berth does not know`;
    case 'noScheduler':
      return `its pods are for the scheduler ${cause.name}, which has placed no pod; they stay pending unless it runs`;
    case 'policyGate':
      return `its pods have the gate ${POLICY_GATE}, and berth finds no installed berth that would remove it`;
    case 'rule':
      return `berth cannot judge ${cause.what}`;
    case 'unknownController':
      return 'berth cannot tell whether it makes an evicted pod again; workloadKinds in the policy can say';
    case 'waves':
      return 'its pods have room only in waves, and berth cannot tell whether they wait for each other or miss a deadline';
  }
}
