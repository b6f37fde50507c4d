// Pods that are made alike.
import { keyOf } from '../meta.ts';
import { annotationsBeforeBinding } from './placement-record.ts';
import { type Pod, belongsToNode, pinnedTo, unplaced } from './pod.ts';

/** The pod that its controller would make in place of this one. It keeps the name, so that a report can follow it. */
export function replacementOf(pod: Pod, now: number): Pod {
  return {
    ...(belongsToNode(pod) && pod.nodeName !== '' ? pinnedTo(unplaced(pod), pod.nodeName) : unplaced(pod)),
    annotations: annotationsBeforeBinding(pod),
    createdAt: now,
    waitingSince: now,
    startedAt: undefined,
    scheduledAt: undefined,
    started: true,
    ready: undefined,
    terminating: false,
    endsAt: undefined,
    waitingReason: undefined,
    deviceClaims: pod.deviceClaims.map((use) => (use.templateName === '' ? use : { ...use, claimName: '' })),
  };
}

export function renamedPod(pod: Pod, name: string): Pod {
  const key = keyOf(pod.namespace, name);
  return { ...pod, name, key, uid: key };
}
