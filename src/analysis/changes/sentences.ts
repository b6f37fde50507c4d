import { keyOf } from '../../cluster/model/meta.ts';
import { formatTaint } from '../../cluster/model/nodes/taints.ts';
import { SELECTED_NODE } from '../../cluster/model/storage/storage.ts';
import type { Change } from '../../scheduling/rules/change.ts';

function describeLabels(labels: Readonly<Record<string, string>> = {}): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return pairs.length === 0 ? '' : ` with ${pairs.join(', ')}`;
}

function describeChange(change: Change): string {
  switch (change.type) {
    case 'dropNodeName':
      return 'remove nodeName';
    case 'dropNodeAffinity':
      return 'drop the required node affinity';
    case 'dropPodAffinity':
      return 'drop the required pod affinity';
    case 'dropPodAntiAffinity':
      return 'drop the required pod anti-affinity';
    case 'dropPreferredNodeAffinity':
      return 'drop the preferred node affinity';
    case 'dropPreferredPodAffinity':
      return 'drop the preferred pod affinity and anti-affinity';
    case 'addController':
      return 'run it from a Deployment';
    case 'tolerate':
      return `tolerate the taint ${formatTaint(change.taint)}`;
    case 'request':
      return change.quantity === '0'
        ? `request no ${change.resource}`
        : `request at most ${change.quantity} ${change.resource}`;
    case 'dropHostPort':
      return `give up host port ${change.port}`;
    case 'dropNodeSelector':
      return `remove ${change.key} from nodeSelector`;
    case 'respellLabel':
      return `change ${change.requirement} (did you mean ${change.key}=${change.value}?)`;
    case 'honorTaints':
      return `set nodeTaintsPolicy: Honor on the spread over ${change.topologyKey}`;
    case 'softenSpread':
      return `set ScheduleAnyway on the spread over ${change.topologyKey}`;
    case 'dropSoftSpread':
      return `drop the ScheduleAnyway spread over ${change.topologyKey}`;
    case 'raiseMaxSkew':
      return `raise maxSkew to ${change.maxSkew} on the spread over ${change.topologyKey}`;
    case 'annotate':
      return change.value === undefined
        ? `remove the annotation ${change.key} from its pods`
        : `annotate its pods with ${change.key}=${change.value}`;
    case 'setScheduler':
      return `set schedulerName: ${change.schedulerName}`;
    case 'createClaim':
      return `create the claim ${keyOf(change.namespace, change.claim)}`;
    case 'moveVolume':
      return `move the data of claim ${change.claim} to a volume that other nodes reach`;
    case 'uncordon':
      return `uncordon ${change.node}`;
    case 'label':
      return `label ${change.node} ${change.key}=${change.value}`;
    case 'dropNodeAnnotation':
      return `remove the annotation ${change.key} from the node ${change.node}`;
    case 'addNode':
      return `add ${(change.count ?? 1) === 1 ? 'a node' : `${change.count} nodes`} like ${change.like}${describeLabels(change.labels)}`;
    case 'claimSize':
      return `make claim ${change.claim} anew with at most ${change.quantity}`;
    case 'dropSelectedNode':
      return `remove the annotation ${SELECTED_NODE} from claim ${change.claim}`;
    case 'allowDisruption':
      return `let the budget ${change.budget} allow one disruption, with maxUnavailable: 1`;
    case 'deleteBudget':
      return `delete the budget ${change.budget}, as another selects the same pods`;
    case 'awaitEnd':
      return 'wait until it has finished';
    case 'auditRule':
      return `set audit: true on the policy's rule ${change.rule}`;
    case 'raiseCap':
      return `raise max of the policy's rule ${change.rule} to ${change.max}`;
    case 'raiseRatio':
      return `raise the ${change.resource} ratio of the policy's rule ${change.rule} to ${change.ratio}`;
    case 'unprotect':
      return "take it out of the policy's preemption.protect";
    case 'dropPoolMinimum':
      return `lower the min of the pool ${change.pool} to 0`;
    case 'waive':
      return `give ${change.flag}`;
  }
}

export function describeChanges(changes: readonly Change[]): string {
  return changes.map(describeChange).join(', and ');
}

/** The fields that say how much, or on which node. */
const PARTICULARS = new Set(['keeps', 'node', 'like', 'count', 'quantity', 'max', 'maxSkew', 'ratio']);

/** Equal for changes to the same setting, of which only one is made. */
export function topicOf(change: Change): string {
  if (change.type === 'annotate') return `${change.type} ${change.key}`;
  if (change.type === 'respellLabel') return `${change.type} ${change.was}`;
  return JSON.stringify(Object.entries(change).filter(([key]) => !PARTICULARS.has(key)));
}
