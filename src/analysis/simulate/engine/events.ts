// What happens in a simulation. Controllers react to these, and the report only observes them.
import type { Taint } from '../../../cluster/model/nodes/taints.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { AdmissionHook } from '../../../cluster/snapshot/admission-hooks.ts';
import type { WorkloadName } from '../../../cluster/workloads/workload.ts';
import type { NewPod } from '../../api-server/api-server.ts';
import type { Note } from '../../diagnosis/notes.ts';
import type { StartCause } from '../../pod-lifecycle/start-up.ts';

/** Somebody other than its controller removes the pod, so the controller makes another. */
export type EvictionReason =
  | { readonly code: 'drained' | 'nodeDeleted' | 'nodeFailed' }
  | { readonly code: 'taint'; readonly taint: Taint }
  | { readonly code: 'preempted'; readonly by: string };

/** `ended` is a pod that was on its way out already. */
export interface DeletionReason {
  readonly code: 'changed' | 'scaledDown' | 'nodeRelabelled' | 'jobFailed' | 'completed' | 'ended';
}

/** Why a pod has not been created, has no node, or has not started. */
export type WaitCause =
  | { readonly code: 'notTried'; readonly note: Note }
  | { readonly code: 'unschedulable' | 'gated'; readonly summary: string }
  | { readonly code: 'kubelet'; readonly reasons: readonly string[] }
  | { readonly code: 'refused'; readonly detail: string }
  | { readonly code: 'nameInUse'; readonly node: string }
  | { readonly code: 'notStarted'; readonly cause: StartCause }
  | { readonly code: 'statefulSetOrder' };

/** What does not come back after an eviction. */
export type Loss =
  | { readonly code: 'data'; readonly volume: 'emptyDir' | 'ephemeral' }
  | { readonly code: 'noController'; readonly isPreempted: boolean }
  | {
      readonly code:
        | 'failurePolicy'
        | 'indexFailed'
        | 'toleratesLostNode'
        | 'evictionsStopped'
        | 'statefulSetOnLostNode'
        | 'jobOnLostNode';
    }
  | { readonly code: 'backoffLimit'; readonly retriesLeft: number };

/** What a pod had to wait out before it got a node. */
export type Wait =
  | { readonly code: 'maxWait'; readonly rule: string; readonly maxWait: number }
  | { readonly code: 'minRuntime' | 'jobEnded' };

/** What berth cannot judge of a pod. */
export type UnjudgedCause =
  | { readonly code: 'hooks' | 'evictionHooks'; readonly hooks: readonly AdmissionHook[] }
  | { readonly code: 'otherScheduler' | 'noScheduler'; readonly name: string }
  | { readonly code: 'rule'; readonly what: string }
  | { readonly code: 'instanceTypes'; readonly pool: string }
  | { readonly code: 'policyGate' | 'waves' | 'unknownController' };

/** `down` is a pod on a node that has failed. */
export type PodState = 'wanted' | 'pending' | 'notStarted' | 'running' | 'down' | 'terminating';

export type PodEvent = { readonly pod: Pod } & (
  | { readonly type: 'wanted'; readonly hooks?: NewPod['hooks'] }
  | { readonly type: 'created' | 'started' | 'ready' | 'down' }
  | { readonly type: 'unjudged'; readonly cause: UnjudgedCause }
  | { readonly type: 'bound'; readonly waitedOut?: Wait }
  | { readonly type: 'deleted'; readonly was: PodState; readonly reason: DeletionReason }
  | { readonly type: 'evicted'; readonly was: PodState; readonly reason: EvictionReason }
  | { readonly type: 'lost'; readonly loss: Loss }
);

export type SimulationEvent = PodEvent | { readonly type: 'nodesChanged' | 'timePassed' };

/** It hears of each event as it happens, and may cause more. */
export type Listener = (event: SimulationEvent) => void;

/** It is synced when it is added, and again after an event that concerns it, as by a work queue. */
export interface Controller {
  /** The workload whose pods concern it. Without one, every event does. */
  readonly workload?: WorkloadName;
  /** Acts once on what it sees. If it returns true, it has done something and is synced again. */
  sync(): boolean;
  /** For one whose pods run to an end: lets those that run finish, and returns whether there were any. */
  finishPods?(): boolean;
}
