// The ways in which rules decide which placed pods belong with a pod.
import { z } from 'zod';
import type { Cluster } from '../../cluster/cache/cluster.ts';
import { ownerKey } from '../../cluster/cache/placements.ts';
import type { PodQuery } from '../../cluster/cache/pod-counts.ts';
import { selectorOwnerKindOf } from '../../cluster/model/groupings.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { labelKey } from '../../cluster/model/schemas.ts';
import { type Requirement, type Selector, matches } from '../../cluster/model/selector.ts';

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
  const { controller, namespace } = pod;
  const kind = controller?.like?.hasScale && selectorOwnerKindOf(controller);
  const owner = kind && cluster.stores[kind].get(keyOf(namespace, controller.name));
  return owner ? services.concat(owner.selector) : services;
}

/** Pods of the namespace that match and are not terminating. An empty selector counts nobody. */
export function livePeers({ namespace }: Pod, selector: Selector, { placements }: Cluster): PodQuery {
  const isEmpty = selector.length === 0;
  return {
    key: JSON.stringify([namespace, selector]),
    weigh: (pod) =>
      Number(!isEmpty && pod.namespace === namespace && !pod.terminating && matches(selector, pod.labels)),
    find: () => (isEmpty ? [] : placements.matching([namespace], selector).filter(({ pod }) => !pod.terminating)),
  };
}

export const groupByArg = z
  .array(labelKey)
  .min(1)
  .optional()
  .describe('Labels whose values make a group, within a namespace. Left out: one controller and revision.');

/** The live members of the pod's group, or undefined if it has no controller or none of the labels. */
export function groupMembers(pod: Pod, groupBy: readonly string[] | undefined, cluster: Cluster): PodQuery | undefined {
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
  const owner = ownerKey(pod);
  if (owner === undefined) return undefined;
  const isMember = (peer: Pod): boolean =>
    !peer.terminating && REVISION_LABELS.every((key) => peer.labels.get(key) === pod.labels.get(key));
  return {
    key: JSON.stringify([owner, ...REVISION_LABELS.map((key) => pod.labels.get(key))]),
    weigh: (peer) => Number(isMember(peer) && ownerKey(peer) === owner),
    find: () => cluster.placements.siblingsOf(pod).filter((peer) => isMember(peer.pod)),
  };
}
