// Changes that might let a pod have its volumes.
import { type Cluster, freeVolumesOf } from '../../../cluster/cache/cluster.ts';
import { copyNode } from '../../../cluster/cache/copy-node.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { HOSTNAME_LABEL } from '../../../cluster/model/meta.ts';
import type { NodeSelector } from '../../../cluster/model/nodes/node-selector.ts';
import { formatAmount, parseMilli } from '../../../cluster/model/resources/quantity.ts';
import { type Requirement, holds, matches } from '../../../cluster/model/selector.ts';
import { type PersistentVolumeClaim, SELECTED_NODE } from '../../../cluster/model/storage/storage.ts';
import { largest } from '../../../util/collections.ts';
import type { Context } from '../rule.ts';
import type { Change, Suggestions } from '../suggestion.ts';
import { type UnmetClaim, reachesVolume } from './volume-plan.ts';

/** A new node like this one, in a place that the selector accepts. A selector that names a node accepts no new one. */
export function addNodeIn(selector: NodeSelector, { name, object }: NodeInfo, { now, cluster }: Context): Suggestions {
  const [term] = selector;
  const unmet = term?.labels.filter((each) => !holds(each, object.labels.get(each.key))) ?? [];
  const namesNode = ({ key, values }: Requirement): boolean =>
    key === HOSTNAME_LABEL || values.some((value) => cluster.nodes.get(value));
  if (unmet.length === 0 || unmet.some((each) => each.operator !== 'In' || namesNode(each))) return [];
  const labels = new Map(unmet.map(({ key, values }) => [key, values[0] ?? '']));
  // Kubernetes and CSI drivers each have a label for the zone, and a real node has the same value in all of them.
  for (const [key, value] of object.labels) {
    const twin = unmet.find((each) => /(?:zone|region)$/.test(key) && object.labels.get(each.key) === value);
    if (twin) labels.set(key, twin.values[0] ?? '');
  }
  const place = unmet.map(({ key }) => `${key}=${labels.get(key)}`).join(', ');
  const toCluster = (fork: Cluster): void => {
    const model = fork.nodes.get(name)?.object ?? object;
    copyNode({ ...model, labels: new Map([...model.labels, ...labels]) }, fork, now);
  };
  const json = { type: 'addNode', like: name, labels: Object.fromEntries(labels) };
  return [
    [{ json, description: `add a node like ${name} with ${place}`, topic: `add a node with ${place}`, toCluster }],
  ];
}

function shrink(claim: PersistentVolumeClaim, room: number): Suggestions {
  const quantity = formatAmount('storage', room);
  const bytes = (parseMilli(quantity) ?? 0) / 1000;
  if (bytes <= 0 || bytes >= claim.bytes) return [];
  const change: Change = {
    json: { type: 'claimSize', claim: claim.name, quantity },
    description: `make claim ${claim.name} anew with at most ${quantity}`,
    topic: `size of ${claim.name}`,
    keeps: bytes / claim.bytes,
    toCluster: (fork) => fork.set({ ...claim, bytes }),
  };
  return [[change]];
}

export function suggestForClaim({ kind, claim }: UnmetClaim, node: NodeInfo, context: Context): Suggestions {
  const { stores, nodes } = context.cluster;
  const { labels } = node.object;
  if (claim.selectedNode !== undefined) {
    const change: Change = {
      json: { type: 'dropSelectedNode', claim: claim.name },
      description: `remove the annotation ${SELECTED_NODE} from claim ${claim.name}`,
      toCluster: (fork) => fork.set({ ...claim, selectedNode: undefined }),
    };
    return nodes.get(claim.selectedNode) ? [] : [[change]];
  }
  const sizes =
    kind === 'no space'
      ? [...stores.CSIStorageCapacity.group(claim.className)]
          .filter(({ topology }) => matches(topology, labels))
          .map(({ largestVolume }) => largestVolume ?? 0)
      : [...stores.PersistentVolume.group(freeVolumesOf(claim.className))]
          .filter((volume) => reachesVolume(labels, volume))
          .map(({ bytes }) => bytes);
  return [
    ...shrink(claim, largest(sizes)),
    ...addNodeIn(stores.StorageClass.get(claim.className)?.allowedTopologies ?? [], node, context),
  ];
}
