import type { Cluster } from '../../cluster/cache/cluster.ts';
import { readPlacementRecord } from '../../cluster/model/pods/placement-record.ts';
import { POLICY_GATE, type Pod, isBehindPolicyGate, otherGates } from '../../cluster/model/pods/pod.ts';
import { isExtendedResource } from '../../cluster/model/resources/resources.ts';
import { claimsOf } from '../../scheduling/rules/devices/claims.ts';
import { unboundClaims } from '../../scheduling/rules/upstream/volume-plan.ts';
import { missingKindsFor } from '../opening/missing-kinds.ts';
import { describePlacement } from './placement-text.ts';

/** What decides where a pod goes apart from the rules, or lies beyond what berth can judge. */
export interface Note {
  readonly kind:
    | 'placed'
    | 'admission'
    | 'resource'
    | 'nodeName'
    | 'gates'
    | 'scheduler'
    | 'terminating'
    | 'nominated'
    | 'notStarted'
    | 'outdated'
    | 'schedulerDown'
    | 'moves'
    | 'group'
    | 'start'
    | 'maxWait'
    | 'score'
    | 'unjudged'
    | 'ruleError'
    | 'incomplete';
  readonly text: string;
  /** The pod stays pending for this reason, whatever the rules say. */
  readonly blocks: boolean;
}

/** A claim that is only ever bound or allocated when the scheduler places a pod that uses it. */
function claimLeftToScheduler(pod: Pod, cluster: Cluster): string | undefined {
  if (pod.ready) return undefined;
  const volume = unboundClaims(pod, cluster).find(
    ({ className, selectedNode, volumeName }) =>
      cluster.stores.StorageClass.get(className)?.waitsForConsumer && selectedNode === undefined && volumeName === '',
  );
  const devices = claimsOf(pod, cluster);
  return (volume ?? ('refusal' in devices ? undefined : devices.find(({ allocation }) => !allocation)))?.name;
}

/** What keeps a pod from ever reaching a scheduler. */
function blockingNote(pod: Pod, cluster: Cluster): Note | undefined {
  if (pod.nodeName !== '' && !cluster.nodes.get(pod.nodeName)) {
    const text = `spec.nodeName is ${pod.nodeName}, but there is no such node, so the pod cannot start.`;
    return { kind: 'nodeName', text, blocks: true };
  }
  const waiting = pod.nodeName === '' ? undefined : claimLeftToScheduler(pod, cluster);
  if (waiting !== undefined) {
    const text = `spec.nodeName bypasses the scheduler, but claim ${waiting} waits for the scheduler. Use a nodeSelector instead.`;
    return { kind: 'nodeName', text, blocks: true };
  }
  if (otherGates(pod).length > 0) {
    const text = `No scheduler tries it until its scheduling gates are removed: ${pod.gates.join(', ')}.`;
    return { kind: 'gates', text, blocks: true };
  }
  return undefined;
}

/** Why the rules cannot say where the pod goes: no scheduler would try it, or berth lacks a kind that it needs. */
export function whyNotTried(pod: Pod, cluster: Cluster): Note | undefined {
  const { missingKinds, rest } = missingKindsFor(pod, cluster);
  const [text] = missingKinds;
  return blockingNote(rest, cluster) ?? (text === undefined ? undefined : { kind: 'incomplete', text, blocks: false });
}

export function schedulerNote({ schedulerName, unschedulable }: Pod, known: readonly string[]): string | undefined {
  if (known.includes(schedulerName)) return undefined;
  if (known.length > 0) {
    return `Its schedulerName is ${schedulerName}, not ${known.join(' or ')}: that scheduler decides, and the policy does not apply.`;
  }
  if (schedulerName === 'default-scheduler' || schedulerName === 'berth' || unschedulable) return undefined;
  return `Its schedulerName is ${schedulerName}: it stays pending unless a scheduler of that name runs.`;
}

export function policyGateNote({ schedulerName }: Pod, known: readonly string[]): Note {
  const blocks = known.length > 0 && !known.includes(schedulerName);
  const text = blocks
    ? `It has the gate ${POLICY_GATE}, which berth removes only from the pods of its own scheduler.`
    : `It has the gate ${POLICY_GATE}. berth removes that when the policy has a place for it, if berth runs and may patch pods.`;
  return { kind: 'gates', text, blocks };
}

/** kube-scheduler would have placed none of them, unless it is set to ignore the resource. */
function ignoredResourceNote({ requests }: Pod, { nodes }: Cluster): string | undefined {
  const isIgnored = (resource: string): boolean =>
    nodes.all().every((node) => node.allocatableOf(resource) === 0) &&
    nodes.all().some((node) => node.requestedOf(resource) > 0);
  const resource = [...requests.other.keys()].filter(isExtendedResource).find(isIgnored);
  return (
    resource &&
    `No node has ${resource}, yet placed pods request it. If kube-scheduler ignores it (ignoredResources, or an extender's ignoredByScheduler), pass --scheduler-config.`
  );
}

export function notesOn(pod: Pod, isPlaced: boolean, cluster: Cluster, schedulerNames: readonly string[]): Note[] {
  const blocking = blockingNote(pod, cluster);
  const notes = blocking ? [blocking] : [];
  const note = (kind: Note['kind'], text: string | undefined | false): void => {
    if (text) notes.push({ kind, text, blocks: false });
  };
  if (pod.nodeName === '') {
    note('scheduler', schedulerNote(pod, schedulerNames));
    if (isBehindPolicyGate(pod)) notes.push(policyGateNote(pod, schedulerNames));
    note(
      'nominated',
      pod.nominatedNodeName && `It is nominated for ${pod.nominatedNodeName}, where room is kept for it.`,
    );
  } else if (!blocking) {
    const record = readPlacementRecord(pod);
    const by = record ? ` ${describePlacement(record).join(' ')}` : '';
    if (isPlaced) note('placed', `It is on ${pod.nodeName}, and is judged as if it were not there.${by}`);
    else
      note(
        'nodeName',
        `spec.nodeName bypasses the scheduler: the kubelet of ${pod.nodeName} runs the pod or fails it.`,
      );
  }
  note('resource', ignoredResourceNote(pod, cluster));
  note('terminating', pod.terminating && 'It is being deleted.');
  note(
    'unjudged',
    pod.unknownField && `berth does not know its field ${pod.unknownField}, which may change where it fits.`,
  );
  return notes;
}
