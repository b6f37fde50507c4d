import { NONE } from '../../../util/collections.ts';
import { BEHAVIOURS } from '../../workloads/behaviours.ts';
import { groupOf } from '../collection.ts';
import type { DeviceClaimUse } from '../devices/resource-claims.ts';
import { type Identity, type Owner, keyOf } from '../meta.ts';
import { nodeNamed } from '../nodes/node-selector.ts';
import type { Toleration } from '../nodes/taints.ts';
import type { Labels } from '../selector.ts';
import type { Attachable, ExclusiveDisk } from '../storage/disks.ts';
import type { PodConstraints } from './affinity.ts';
import type { PodResources } from './pod-resources.ts';

export interface HostPort {
  readonly port: number;
  readonly protocol: string;
  readonly ip: string;
  readonly ofSidecar: boolean;
}

export interface ClaimUse {
  readonly name: string;
  readonly key: string;
  readonly ephemeral: boolean;
}

export interface Pod extends Identity, PodConstraints, PodResources {
  readonly kind: 'Pod';
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly controller: Owner | undefined;
  readonly createdAt: number | undefined;
  /** Since when it could be scheduled, which is where maxWait starts. Undefined stands for now. */
  readonly waitingSince: number | undefined;
  readonly terminating: boolean;
  /** When the grace period of a terminating pod is over. */
  readonly endsAt: number | undefined;

  readonly nodeName: string;
  readonly schedulerName: string;
  readonly priority: number;
  readonly priorityClassName: string;
  readonly mayPreempt: boolean;
  readonly tolerations: readonly Toleration[];
  readonly hostPorts: readonly HostPort[];
  /** One for each container, init containers included. */
  readonly images: readonly string[];
  readonly imageVolumes: readonly string[];
  readonly claims: readonly ClaimUse[];
  readonly exclusiveDisks: readonly ExclusiveDisk[];
  readonly inlineVolumes: readonly Attachable[];
  /** The names of its volumes of these two types. A tmpfs is left out, as it holds no more than memory does. */
  readonly emptyDirs: readonly string[];
  readonly hostPaths: readonly string[];
  readonly activeDeadlineSeconds: number | undefined;
  /** Empty if it names none. */
  readonly os: string;
  readonly fsGroup: number | undefined;
  /** It sets all that the Pod Security level `restricted` wants to be set. */
  readonly setsRestrictions: boolean;
  readonly gates: readonly string[];
  /** The PodGroup of Kubernetes' own that it belongs to. Empty if it names none. */
  readonly podGroupName: string;
  readonly deviceClaims: readonly DeviceClaimUse[];
  /** What a node must list in `status.declaredFeatures`. */
  readonly neededFeatures: readonly string[];
  /** For a pod that waits: the path of a field in its spec that berth does not know. */
  readonly unknownField: string | undefined;

  /** Its phase is past Pending, or is not given. */
  readonly started: boolean;
  /** For a pod that has not started: why the kubelet says that a container waits, such as ImagePullBackOff. */
  readonly waitingReason: string | undefined;
  readonly finished: boolean;
  /** For a pod that failed before any container ran: the kubelet's reason, such as UnexpectedAdmissionError. */
  readonly rejection: string | undefined;
  /** Undefined until a kubelet has said. */
  readonly ready: boolean | undefined;
  /** Set if a scheduler has tried it and found no node. */
  readonly unschedulable: { readonly message: string; readonly since: number | undefined } | undefined;
  readonly nominatedNodeName: string;
  /** Set if it was berth that wrote the nomination of a pod that waits. kube-scheduler's calls do not show that. */
  readonly nominatedByBerthAt: number | undefined;
  readonly scheduledAt: number | undefined;
  readonly startedAt: number | undefined;
}

export const DEFAULT_SCHEDULER = 'default-scheduler';
export const ANY_IP = '0.0.0.0';
/** A scheduling gate that berth removes when the policy has a place for the pod. */
export const POLICY_GATE = 'berth/policy';
/** Names the scheduler whose berth is to remove that gate, for a cluster that runs several. */
export const GATED_FOR_ANNOTATION = 'berth/gated-for';
export const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';
export const PLACEMENT_ANNOTATION = 'berth/placement';
/** Kubernetes does not record when a pod's scheduling gates were removed, so berth does. */
export const WAITING_SINCE_ANNOTATION = 'berth/waiting-since';

/** Placed pods are many and are not scheduled again, so their bulky annotations are not kept. */
export const LONGEST_ANNOTATION_WHEN_PLACED = 512;

/** The gates that are not berth's to remove. */
export function otherGates({ gates }: Pick<Pod, 'gates'>): readonly string[] {
  return gates.filter((gate) => gate !== POLICY_GATE);
}

export function isBehindPolicyGate({ gates }: Pod): boolean {
  return gates.length === 1 && gates[0] === POLICY_GATE;
}

/** Settles `waitingSince` for a pod that is seen at `now`, given what was known of a pod of its name before. */
export function withWaitingSince(pod: Pod, known: Pod | undefined, now: number): Pod {
  if (pod.nodeName !== '' || otherGates(pod).length > 0) return pod;
  const before = known?.uid === pod.uid ? (known.waitingSince ?? now) : undefined;
  const waitingSince = Math.max(pod.waitingSince ?? before ?? now, before ?? 0);
  return waitingSince === pod.waitingSince ? pod : { ...pod, waitingSince };
}

/** As controllers and disruption budgets count it. Where no kubelet has spoken, a placed pod is taken to be ready. */
export function isHealthy({ nodeName, started, ready, terminating }: Pod): boolean {
  return nodeName !== '' && started && ready !== false && !terminating;
}

const CRITICAL_CLASSES = new Set(['system-cluster-critical', 'system-node-critical']);

export function isCritical({ priorityClassName }: Pod): boolean {
  return CRITICAL_CLASSES.has(priorityClassName);
}

export function deletionCostOf({ annotations }: Pod): number | undefined {
  return annotations.has(DELETION_COST) ? Number(annotations.get(DELETION_COST)) || 0 : undefined;
}

export function usesVolumes(pod: Pod): boolean {
  return pod.claims.length + pod.exclusiveDisks.length + pod.inlineVolumes.length > 0;
}

export function isStatic(pod: Pod): boolean {
  return pod.controller?.kind === 'Node' || pod.annotations.has('kubernetes.io/config.mirror');
}

/** Or in a ReplicationController, which is the same controller. */
export function isInReplicaSet({ controller }: Pick<Pod, 'controller'>): boolean {
  return controller?.like === BEHAVIOURS.ReplicaSet && !groupOf(controller.apiVersion).includes('.');
}

/** DaemonSet and static pods are part of their node: they are not moved, and do not make it "in use". */
export function belongsToNode(pod: Pod): boolean {
  return pod.controller?.like?.isPerNode ?? isStatic(pod);
}

/** As the DaemonSet controller ties a pod to its node. */
export function pinnedTo(pod: Pod, nodeName: string): Pod {
  return { ...pod, nodeAffinity: nodeNamed(nodeName) };
}

/** The node that a DaemonSet's pod is on, or waits for. */
export function targetNodeOf({ nodeName, nodeAffinity }: Pod): string {
  return nodeName || (nodeAffinity?.[0]?.fields[0]?.values[0] ?? '');
}

export function renamedPod(pod: Pod, name: string): Pod {
  const key = keyOf(pod.namespace, name);
  return { ...pod, name, key, uid: key };
}

/** The pod as it was before it had a node. */
export function unplaced(pod: Pod): Pod {
  return {
    ...pod,
    nodeName: '',
    nominatedNodeName: '',
    unschedulable: undefined,
    gates: pod.nodeName === '' ? pod.gates : NONE,
  };
}
