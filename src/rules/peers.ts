// The ways in which rules decide which placed pods belong with a pod.
import { z } from 'zod';
import type { Cluster } from '../cache/cluster.ts';
import type { Placement } from '../cache/node-info.ts';
import { keyOf } from '../model/meta.ts';
import type { Pod } from '../model/pod.ts';
import { type Requirement, type Selector, matches } from '../model/selector.ts';
import { labelKey } from './args.ts';

const REVISION_LABELS = ['pod-template-hash', 'controller-revision-hash'];

/** What the Services that select the pod select, all at once. */
export function serviceSelector(pod: Pod, cluster: Cluster): Selector {
  const selector: Requirement[] = [];
  for (const service of cluster.stores.Service.group(pod.namespace)) {
    if (matches(service.selector, pod.labels)) selector.push(...service.selector);
  }
  return selector;
}

/** The same, narrowed by the pod's controller: what kube-scheduler spreads by default. */
export function workloadSelector(pod: Pod, cluster: Cluster): Selector {
  const services = serviceSelector(pod, cluster);
  const { apiVersion, kind, name = '' } = pod.controller ?? {};
  const key = keyOf(pod.namespace, name);
  if (apiVersion === 'v1' && kind === 'ReplicationController') {
    return services.concat(cluster.stores[kind].get(key)?.selector ?? []);
  }
  if (apiVersion === 'apps/v1' && (kind === 'ReplicaSet' || kind === 'StatefulSet')) {
    return services.concat(cluster.stores[kind].get(key)?.selector ?? []);
  }
  return services;
}

/** Pods of the namespace that match and are not terminating. An empty selector counts nobody. */
export function livePeers(pod: Pod, selector: Selector, cluster: Cluster): Placement[] {
  if (selector.length === 0) return [];
  return cluster.placements.matching([pod.namespace], selector).filter((peer) => !peer.pod.terminating);
}

export const groupByArg = z
  .array(labelKey)
  .min(1)
  .optional()
  .describe('Labels whose values make a group, within a namespace. Left out: one controller and revision.');

/** The other live members of the pod's group, or undefined if it has no controller or none of the labels. */
export function groupMembers(
  pod: Pod,
  groupBy: readonly string[] | undefined,
  cluster: Cluster,
): Placement[] | undefined {
  if (groupBy) {
    if (!groupBy.some((key) => pod.labels.has(key))) return undefined;
    const selector = groupBy.map((key): Requirement => {
      const value = pod.labels.get(key);
      return value === undefined
        ? { key, operator: 'DoesNotExist', values: [] }
        : { key, operator: 'In', values: [value] };
    });
    return livePeers(pod, selector, cluster);
  }
  if (!pod.controller) return undefined;
  return cluster.placements
    .siblingsOf(pod)
    .filter(
      ({ pod: peer }) =>
        !peer.terminating && REVISION_LABELS.every((key) => peer.labels.get(key) === pod.labels.get(key)),
    );
}
