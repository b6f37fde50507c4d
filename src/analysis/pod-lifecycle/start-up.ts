// Why a pod that has a node does not start there.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { OS_LABEL } from '../../cluster/model/meta.ts';
import { type Node, isDown } from '../../cluster/model/nodes/node.ts';
import { type Taint, formatTaint, isTolerated } from '../../cluster/model/nodes/taints.ts';
import { type Pod, isCritical } from '../../cluster/model/pods/pod.ts';
import type { PersistentVolumeClaim } from '../../cluster/model/storage/storage.ts';

export type StartCause =
  | { readonly code: 'nodeDown'; readonly node: string }
  | { readonly code: 'ownSpec'; readonly detail: string }
  | { readonly code: 'diskInUse'; readonly claim: string; readonly holder: Pod }
  /** The kubelet fails the pod, and its controller makes another that fares no better. */
  | { readonly code: 'otherOs'; readonly os: string; readonly node: string }
  | { readonly code: 'nodePressure'; readonly condition: string; readonly node: string }
  | { readonly code: 'noExecute'; readonly taint: Taint; readonly node: string };

const MEMORY_PRESSURE: Taint = { key: 'node.kubernetes.io/memory-pressure', value: '', effect: 'NoSchedule' };

/** A volume that is yet to be made attaches only if its driver is known to say so. */
function attachesToOneNode(claim: PersistentVolumeClaim, { stores }: Cluster): boolean {
  const volume = stores.PersistentVolume.get(claim.volumeName);
  if ((volume ?? claim).accessModes.some((mode) => mode.endsWith('Many'))) return false;
  if (volume)
    return volume.attachable !== undefined && (stores.CSIDriver.get(volume.attachable.driver)?.attaches ?? true);
  return stores.CSIDriver.get(stores.StorageClass.get(claim.className)?.provisioner ?? '')?.attaches ?? false;
}

function diskInUse(pod: Pod, cluster: Cluster): StartCause | undefined {
  for (const { key, name } of pod.claims) {
    const claim = cluster.stores.PersistentVolumeClaim.get(key);
    const others = claim && attachesToOneNode(claim, cluster) ? cluster.placements.usingClaim(key) : [];
    const holder = others.find((other) => other.nodeName !== pod.nodeName && other.pod.started)?.pod;
    if (holder) return { code: 'diskInUse', claim: name, holder };
  }
  return undefined;
}

/** The scheduler keeps most pods off such a node by its taints, but not one that tolerates those or names the node. */
function pressureOn({ conditions }: Node, pod: Pod): string | undefined {
  const mindsMemory = pod.bestEffort && !isTolerated(MEMORY_PRESSURE, pod.tolerations);
  const refusing = isCritical(pod) ? [] : ['DiskPressure', 'PIDPressure', ...(mindsMemory ? ['MemoryPressure'] : [])];
  return refusing.find((condition) => conditions.get(condition) === 'True');
}

export function whyNotStarted(pod: Pod, cluster: Cluster): StartCause | undefined {
  const object = cluster.nodes.get(pod.nodeName)?.object;
  if (!object) return undefined;
  const node = object.name;
  if (isDown(object)) return { code: 'nodeDown', node };
  if (pod.os !== '' && (object.labels.get(OS_LABEL) ?? pod.os) !== pod.os) return { code: 'otherOs', os: pod.os, node };
  const condition = pressureOn(object, pod);
  if (condition !== undefined) return { code: 'nodePressure', condition, node };
  const taint = object.taints.find((each) => each.effect === 'NoExecute' && !isTolerated(each, pod.tolerations));
  return taint ? { code: 'noExecute', taint, node } : diskInUse(pod, cluster);
}

export function describeStartCause(cause: StartCause): string {
  switch (cause.code) {
    case 'nodeDown':
      return `the kubelet of ${cause.node} has gone silent`;
    case 'ownSpec':
      return cause.detail;
    case 'diskInUse':
      return `the ReadWriteOnce disk of claim ${cause.claim} attaches to one node at a time, and ${cause.holder.name} holds it on ${cause.holder.nodeName}`;
    case 'otherOs':
      return `the kubelet of ${cause.node} refuses a pod for ${cause.os}; add a nodeSelector for kubernetes.io/os`;
    case 'nodePressure':
      return `the kubelet of ${cause.node} refuses it, as the node has ${cause.condition}`;
    case 'noExecute':
      return `the kubelet of ${cause.node} refuses it, as it does not tolerate ${formatTaint(cause.taint)}`;
  }
}
