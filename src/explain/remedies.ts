// Guesses at what would lift one failure on one node. A guess is never shown before it is proved.
import type { Cluster } from '../cache/cluster.ts';
import type { NodeInfo } from '../cache/node-info.ts';
import { matchesNodeSelector } from '../model/node-selector.ts';
import type { Pod } from '../model/pod.ts';
import { amountOf, isBasicResource } from '../model/resources.ts';
import { CORDON_TAINT, keepsOut } from '../model/taints.ts';
import { AFFINITY_UNMET, AVOIDS_POD } from '../rules/upstream/inter-pod-affinity.ts';
import { portsClash } from '../rules/upstream/node-ports.ts';
import { freeOn, shortResource } from '../rules/upstream/node-resources-fit.ts';
import { type Change, requestChange } from './changes.ts';

/** Alternatives, each a set of changes. */
export type Remedies = readonly (readonly Change[])[];

function forAffinity(pod: Pod, { object, name }: NodeInfo): Remedies {
  const missing = [...pod.nodeSelector].filter(([key, value]) => object.labels.get(key) !== value);
  const affinity: Change[] = matchesNodeSelector(pod.nodeAffinity, object) ? [] : [{ type: 'dropNodeAffinity' }];
  const inPod = [...missing.map(([key]): Change => ({ type: 'dropNodeSelector', key })), ...affinity];
  // Adding a label is harmless; changing one, such as a zone, would be a lie.
  if (missing.length === 0 || missing.some(([key]) => object.labels.has(key))) return [inPod];
  return [inPod, [...missing.map(([key, value]): Change => ({ type: 'label', node: name, key, value })), ...affinity]];
}

function forShortage(pod: Pod, node: NodeInfo, reason: string, cluster: Cluster): Remedies {
  const resource = shortResource(reason);
  if (resource === undefined) return [];
  let room = freeOn(node, resource) - amountOf(pod.overhead, resource);
  for (const other of cluster.nominations.get(node.name)) {
    if (other.priority >= pod.priority && other.uid !== pod.uid) room -= amountOf(other.requests, resource);
  }
  return room <= 0 && isBasicResource(resource) ? [] : [[requestChange(resource, Math.max(0, room))]];
}

function forSpread(pod: Pod): Remedies {
  const all = pod.spread
    .filter(({ hard }) => hard)
    .map(({ topologyKey }): Change => ({ type: 'softenSpread', topologyKey }));
  return all.length > 1 ? [...all.map((change) => [change]), all] : [all];
}

function forPodAffinity(pod: Pod, reason: string): Remedies {
  if (AVOIDS_POD.reasons.includes(reason)) return [[{ type: 'dropPodAntiAffinity' }]];
  if (!AFFINITY_UNMET.reasons.includes(reason)) return [];
  // Unmet affinity hides unmet anti-affinity.
  const both: Change[] = [{ type: 'dropPodAffinity' }, { type: 'dropPodAntiAffinity' }];
  return [both.slice(0, 1), ...(pod.podTerms.some(({ kind }) => kind === 'antiAffinity') ? [both] : [])];
}

/** For an upstream rule. Volumes have none: their data is where it is. */
export function remediesFor(rule: string, reason: string, pod: Pod, node: NodeInfo, cluster: Cluster): Remedies {
  switch (rule) {
    case 'NodeUnschedulable':
      return [[{ type: 'uncordon', node: node.name }]];
    case 'NodeName':
      return [[{ type: 'dropNodeName' }]];
    case 'TaintToleration': {
      const taints = node.object.taints.filter((taint) => keepsOut(taint, pod.tolerations));
      const cordoned = node.object.unschedulable;
      return [
        taints.map((taint): Change =>
          cordoned && taint.key === CORDON_TAINT.key
            ? { type: 'uncordon', node: node.name }
            : { type: 'tolerate', taint },
        ),
      ];
    }
    case 'NodeAffinity':
      return forAffinity(pod, node);
    case 'NodePorts': {
      const used = node.portUsers.flatMap(({ hostPorts }) => hostPorts);
      const taken = pod.hostPorts.filter((wanted) => used.some((other) => portsClash(wanted, other)));
      return [taken.map(({ port }): Change => ({ type: 'dropHostPort', port }))];
    }
    case 'NodeResourcesFit':
      return forShortage(pod, node, reason, cluster);
    case 'PodTopologySpread':
      return forSpread(pod);
    case 'InterPodAffinity':
      return forPodAffinity(pod, reason);
    default:
      return [];
  }
}
