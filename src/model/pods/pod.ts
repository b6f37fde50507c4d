import { NONE, compact } from '../../util/collections.ts';
import type { Field } from '../../util/field.ts';
import { type DeviceClaimUse, readDeviceClaimUses } from '../devices/devices.ts';
import { BERTH_MANAGER, NOMINATION_FIELD, lastWriteOf } from '../managed-fields.ts';
import { type Identity, type Owner, keyOf, readAnnotations, readController, readIdentity } from '../meta.ts';
import { nodeNamed } from '../nodes/node-selector.ts';
import { type Toleration, readToleration } from '../nodes/taints.ts';
import { DEFAULT_FEATURES } from '../release.ts';
import type { Labels } from '../selector.ts';
import { type Attachable, type ExclusiveDisk, readExclusiveDisk, readInTreeVolume } from '../storage/disks.ts';
import { type PodConstraints, readConstraints } from './affinity.ts';
import { findUnknownField } from './pod-keys.ts';
import { type PodResources, isSidecar, readPodResources } from './pod-resources.ts';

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
  /** It has activeDeadlineSeconds, which a quota's scope may ask about. */
  readonly hasDeadline: boolean;
  /** Empty if it names none. */
  readonly os: string;
  readonly fsGroup: number | undefined;
  readonly gates: readonly string[];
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

export const ANY_IP = '0.0.0.0';
/** A scheduling gate that berth removes when the policy has a place for the pod. */
export const POLICY_GATE = 'berth/policy';
export const DELETION_COST = 'controller.kubernetes.io/pod-deletion-cost';
export const PLACEMENT_ANNOTATION = 'berth/placement';
/** Kubernetes does not record when a pod's scheduling gates were removed, so berth does. */
export const WAITING_SINCE_ANNOTATION = 'berth/waiting-since';

/** Placed pods are many and are not scheduled again, so their bulky annotations are not kept. */
export const LONGEST_ANNOTATION_WHEN_PLACED = 512;

function readHostPorts(container: Field): readonly (HostPort | undefined)[] {
  return container.at('ports').list((item) => {
    const port = item.at('hostPort').integer();
    if (port <= 0) return undefined;
    const protocol = item.at('protocol').choice(['TCP', 'UDP', 'SCTP'], 'TCP') ?? item.at('protocol').text();
    return { port, protocol, ip: item.at('hostIP').text(ANY_IP), ofSidecar: isSidecar(container) };
  });
}

function readClaimUse(volume: Field, pod: Identity): ClaimUse | undefined {
  const ephemeral = volume.at('ephemeral').present;
  const name = ephemeral
    ? `${pod.name}-${volume.at('name').text()}`
    : volume.at('persistentVolumeClaim').optional((source) => source.at('claimName').required().text());
  return name === undefined ? undefined : { name, key: keyOf(pod.namespace, name), ephemeral };
}

function readNeededFeatures(spec: Field, containers: readonly Field[]): readonly string[] {
  const some = (list: string, test: (item: Field) => boolean): boolean =>
    containers.some((container) => container.at(list).items().some(test));
  return compact([
    some('restartPolicyRules', (rule) => rule.at('action').value === 'RestartAllContainers')
      ? 'RestartAllContainersOnContainerExits'
      : undefined,
    spec.at('hostNetwork').value === true && spec.at('hostUsers').value === false
      ? 'UserNamespacesHostNetworkSupport'
      : undefined,
    some('volumeMounts', (mount) => mount.at('bindMountOptions').items().length > 0)
      ? 'VolumeBindMountOptions'
      : undefined,
  ]);
}

function namesOf(volumes: readonly Field[], test: (volume: Field) => boolean): readonly string[] {
  return compact(volumes.map((volume) => (test(volume) ? volume.at('name').text() : undefined)));
}

function readRejection(status: Field): string | undefined {
  const reason = status.at('reason').text();
  const hasRun = ['initContainerStatuses', 'containerStatuses'].some((key) => status.at(key).items().length > 0);
  return hasRun || ['', 'DeadlineExceeded'].includes(reason) ? undefined : reason;
}

function readWaitingReason(status: Field): string | undefined {
  // The other containers only wait for an init container.
  return [...status.at('initContainerStatuses').items(), ...status.at('containerStatuses').items()]
    .map((container) => container.at('state').at('waiting').at('reason').text())
    .find((reason) => reason !== '' && reason !== 'PodInitializing');
}

/** The gates that are not berth's to remove. */
export function otherGates({ gates }: Pick<Pod, 'gates'>): readonly string[] {
  return gates.filter((gate) => gate !== POLICY_GATE);
}

export function isBehindPolicyGate({ gates }: Pod): boolean {
  return gates.length === 1 && gates[0] === POLICY_GATE;
}

export function readPod(object: Field, features = DEFAULT_FEATURES): Pod {
  const metadata = object.at('metadata');
  const spec = object.at('spec');
  const status = object.at('status');
  const identity = readIdentity(object, true);
  const labels = metadata.at('labels').textMap();
  const constraints = readConstraints(spec, identity.namespace, labels);
  const resources = readPodResources(spec, status, features);
  const containers = spec.at('containers').items();
  const initContainers = spec.at('initContainers').items();
  const volumes = spec.at('volumes').items();
  const nodeName = spec.at('nodeName').text();
  const phase = status.at('phase').text();
  const conditions = status.at('conditions').items();
  const condition = (type: string): Field | undefined => conditions.find((item) => item.at('type').value === type);
  const scheduled = condition('PodScheduled');
  const ready = condition('Ready');
  const createdAt = metadata.at('creationTimestamp').time();
  const gates = spec.at('schedulingGates').list((gate) => gate.at('name').text());
  const recorded = Date.parse(metadata.at('annotations').at(WAITING_SINCE_ANNOTATION).text());
  // The API server sets this reason, and it stays until a scheduler has tried the pod.
  const isJustUngated = gates.length === 0 && scheduled?.at('reason').value === 'SchedulingGated';
  const waitingSince = recorded >= (createdAt ?? 0) ? recorded : isJustUngated ? undefined : createdAt;

  const nominatedNodeName = status.at('nominatedNodeName').text();
  const nomination = nominatedNodeName && !nodeName ? lastWriteOf(NOMINATION_FIELD, metadata) : undefined;
  // Spelled out, not spread: V8 then gives every pod the same compact layout.
  return {
    kind: 'Pod',
    key: identity.key,
    name: identity.name,
    namespace: identity.namespace,
    uid: identity.uid,
    resourceVersion: identity.resourceVersion,
    terminating: metadata.at('deletionTimestamp').present,
    endsAt: metadata.at('deletionTimestamp').time(),
    labels,
    annotations: readAnnotations(metadata, nodeName === '' ? Infinity : LONGEST_ANNOTATION_WHEN_PLACED),
    controller: readController(metadata),
    createdAt,
    waitingSince: otherGates({ gates }).length > 0 ? undefined : waitingSince,

    nodeSelector: constraints.nodeSelector,
    nodeAffinity: constraints.nodeAffinity,
    nodePreferences: constraints.nodePreferences,
    podTerms: constraints.podTerms,
    spread: constraints.spread,
    requests: resources.requests,
    limits: resources.limits,
    overhead: resources.overhead,
    scoredWhenPlaced: resources.scoredWhenPlaced,
    scoredWhenIncoming: resources.scoredWhenIncoming,
    bestEffort: resources.bestEffort,

    nodeName,
    schedulerName: spec.at('schedulerName').text('default-scheduler'),
    priority: spec.at('priority').integer(),
    priorityClassName: spec.at('priorityClassName').text(),
    mayPreempt: spec.at('preemptionPolicy').choice(['PreemptLowerPriority', 'Never'], '') !== 'Never',
    tolerations: compact(spec.at('tolerations').list(readToleration)),
    hostPorts: compact([...initContainers.filter(isSidecar), ...containers].flatMap(readHostPorts)),
    images: initContainers.concat(containers).map((container) => container.at('image').text()),
    imageVolumes: compact(
      volumes.map((volume) => volume.at('image').optional((image) => image.at('reference').text())),
    ),
    claims: compact(volumes.map((volume) => readClaimUse(volume, identity))),
    exclusiveDisks: compact(volumes.map(readExclusiveDisk)),
    inlineVolumes: compact(volumes.map(readInTreeVolume)),
    emptyDirs: namesOf(
      volumes,
      (volume) => volume.at('emptyDir').present && volume.at('emptyDir').at('medium').text() === '',
    ),
    hostPaths: namesOf(volumes, (volume) => volume.at('hostPath').present),
    hasDeadline: spec.at('activeDeadlineSeconds').present,
    os: spec.at('os').at('name').text(),
    fsGroup: spec
      .at('securityContext')
      .at('fsGroup')
      .optional((group) => group.integer()),
    gates,
    deviceClaims: readDeviceClaimUses(spec, status),
    neededFeatures: readNeededFeatures(spec, initContainers.concat(containers)),
    unknownField: nodeName === '' ? findUnknownField(spec.value) : undefined,

    started: phase !== 'Pending',
    waitingReason: phase === 'Pending' ? readWaitingReason(status) : undefined,
    finished: phase === 'Succeeded' || phase === 'Failed',
    rejection: phase === 'Failed' ? readRejection(status) : undefined,
    ready: ready && ready.at('status').value === 'True',
    unschedulable:
      scheduled?.at('reason').value === 'Unschedulable'
        ? { message: scheduled.at('message').text(), since: scheduled.at('lastTransitionTime').time() }
        : undefined,
    nominatedNodeName,
    nominatedByBerthAt: nomination?.manager === BERTH_MANAGER ? nomination.at : undefined,
    scheduledAt: nodeName === '' ? undefined : scheduled?.at('lastTransitionTime').time(),
    startedAt: status.at('startTime').time(),
  };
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

/** DaemonSet and static pods are part of their node: they are not moved, and do not make it "in use". */
export function belongsToNode(pod: Pod): boolean {
  return pod.controller?.kind === 'DaemonSet' || isStatic(pod);
}

/** As the DaemonSet controller ties a pod to its node. */
export function pinnedTo(pod: Pod, nodeName: string): Pod {
  return { ...pod, nodeAffinity: nodeNamed(nodeName) };
}

/** The node that a DaemonSet's pod is on, or waits for. */
export function targetNodeOf({ nodeName, nodeAffinity }: Pod): string {
  return nodeName || (nodeAffinity?.[0]?.fields[0]?.values[0] ?? '');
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
