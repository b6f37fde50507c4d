// The changes that an explanation can suggest, as data that can be shown, applied and tested.
import type { Node } from '../model/node.ts';
import type { Pod } from '../model/pod.ts';
import { formatAmount, parseMilli } from '../model/quantity.ts';
import { amountOf, withAmount } from '../model/resources.ts';
import { CORDON_TAINT, type Taint, formatTaint } from '../model/taints.ts';
import type { Profile } from '../policy/policy.ts';

export type PodChange =
  | { readonly type: 'tolerate'; readonly taint: Taint }
  | { readonly type: 'request'; readonly resource: string; readonly quantity: string }
  | { readonly type: 'dropNodeSelector'; readonly key: string }
  | { readonly type: 'dropHostPort'; readonly port: number }
  | { readonly type: 'softenSpread'; readonly topologyKey: string }
  | { readonly type: 'dropNodeAffinity' | 'dropPodAffinity' | 'dropPodAntiAffinity' | 'dropNodeName' };

export type NodeChange =
  | { readonly type: 'uncordon'; readonly node: string }
  | { readonly type: 'label'; readonly node: string; readonly key: string; readonly value: string };

export type Change = PodChange | NodeChange | { readonly type: 'auditRule'; readonly rule: string };

export function describeChange(change: Change): string {
  switch (change.type) {
    case 'tolerate':
      return `tolerate the taint ${formatTaint(change.taint)}`;
    case 'request':
      return change.quantity === '0'
        ? `request no ${change.resource}`
        : `request at most ${change.quantity} ${change.resource}`;
    case 'dropNodeSelector':
      return `remove ${change.key} from nodeSelector`;
    case 'dropHostPort':
      return `give up host port ${change.port}`;
    case 'softenSpread':
      return `set ScheduleAnyway on the spread over ${change.topologyKey}`;
    case 'dropNodeAffinity':
      return 'drop the required node affinity';
    case 'dropPodAffinity':
      return 'drop the required pod affinity';
    case 'dropPodAntiAffinity':
      return 'drop the required pod anti-affinity';
    case 'dropNodeName':
      return 'remove nodeName';
    case 'uncordon':
      return `uncordon ${change.node}`;
    case 'label':
      return `label ${change.node} ${change.key}=${change.value}`;
    case 'auditRule':
      return `set audit: true on the policy's rule ${change.rule}`;
  }
}

export function requestChange(resource: string, amount: number): Change {
  return { type: 'request', resource, quantity: formatAmount(resource, amount) };
}

export function requestedAmount({ resource, quantity }: { resource: string; quantity: string }): number {
  return (parseMilli(quantity) ?? 0) / (resource === 'cpu' ? 1 : 1000);
}

export function changePod(pod: Pod, change: Change): Pod {
  switch (change.type) {
    case 'tolerate':
      return { ...pod, tolerations: [...pod.tolerations, { ...change.taint, seconds: undefined }] };
    case 'request': {
      const amount = requestedAmount(change) + amountOf(pod.overhead, change.resource);
      return { ...pod, requests: withAmount(pod.requests, change.resource, amount) };
    }
    case 'dropNodeSelector':
      return { ...pod, nodeSelector: new Map([...pod.nodeSelector].filter(([key]) => key !== change.key)) };
    case 'dropHostPort':
      return { ...pod, hostPorts: pod.hostPorts.filter(({ port }) => port !== change.port) };
    case 'softenSpread':
      return {
        ...pod,
        spread: pod.spread.map((each) => (each.topologyKey === change.topologyKey ? { ...each, hard: false } : each)),
      };
    case 'dropNodeAffinity':
      return { ...pod, nodeAffinity: undefined };
    case 'dropPodAffinity':
      return { ...pod, podTerms: pod.podTerms.filter(({ kind }) => kind !== 'affinity') };
    case 'dropPodAntiAffinity':
      return { ...pod, podTerms: pod.podTerms.filter(({ kind }) => kind !== 'antiAffinity') };
    case 'dropNodeName':
      return { ...pod, nodeName: '' };
    default:
      return pod;
  }
}

/** Kubernetes keeps a taint in step with the cordon. */
export function withCordon(node: Node, unschedulable: boolean): Node {
  return { ...node, unschedulable, taints: node.taints.filter(({ key }) => unschedulable || key !== CORDON_TAINT.key) };
}

export function changeNode(node: Node, change: Change): Node {
  if (change.type === 'uncordon') return withCordon(node, false);
  return change.type === 'label' ? { ...node, labels: new Map(node.labels).set(change.key, change.value) } : node;
}

export function changeProfile(profile: Profile, change: Change): Profile {
  if (change.type !== 'auditRule') return profile;
  return { ...profile, filters: profile.filters.filter(({ name }) => name !== change.rule) };
}
