import { compact } from '../../../util/collections.ts';
import type { Field } from '../../../util/field.ts';
import { readDeviceClaimUses } from '../devices/resource-claims.ts';
import { BERTH_MANAGER, NOMINATION_FIELD, lastWriteOf } from '../managed-fields.ts';
import { type Identity, keyOf, readAnnotations, readController, readIdentity } from '../meta.ts';
import { readToleration } from '../nodes/taints.ts';
import { DEFAULT_FEATURES } from '../release.ts';
import { readExclusiveDisk, readInTreeVolume } from '../storage/disks.ts';
import { readConstraints } from './affinity.ts';
import { findUnknownField } from './pod-keys.ts';
import { isSidecar, readPodResources } from './pod-resources.ts';
import {
  ANY_IP,
  type ClaimUse,
  DEFAULT_SCHEDULER,
  type HostPort,
  LONGEST_ANNOTATION_WHEN_PLACED,
  type Pod,
  WAITING_SINCE_ANNOTATION,
  otherGates,
} from './pod.ts';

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

function setsRestrictions(container: Field, spec: Field): boolean {
  const [own, ofPod] = [container.at('securityContext'), spec.at('securityContext')];
  return (
    own.at('allowPrivilegeEscalation').value === false &&
    own.at('capabilities').at('drop').texts().includes('ALL') &&
    (own.at('runAsNonRoot').value ?? ofPod.at('runAsNonRoot').value) === true &&
    (own.at('seccompProfile').present || ofPod.at('seccompProfile').present)
  );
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

/** 1.35 names the group through a Workload. */
function readPodGroupName(spec: Field): string {
  const inWorkload = (reference: Field): string =>
    ['name', 'podGroup', 'podGroupReplicaKey']
      .map((key) => reference.at(key).text())
      .filter(Boolean)
      .join('-');
  return spec.at('workloadRef').optional(inWorkload) ?? spec.at('schedulingGroup').at('podGroupName').text();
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
    schedulerName: spec.at('schedulerName').text(DEFAULT_SCHEDULER),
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
    activeDeadlineSeconds: spec.at('activeDeadlineSeconds').optional((seconds) => seconds.integer()),
    os: spec.at('os').at('name').text(),
    fsGroup: spec
      .at('securityContext')
      .at('fsGroup')
      .optional((group) => group.integer()),
    setsRestrictions: initContainers.concat(containers).every((container) => setsRestrictions(container, spec)),
    gates,
    podGroupName: readPodGroupName(spec),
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
