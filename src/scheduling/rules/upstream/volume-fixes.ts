// Changes that might let a pod have its volumes.
import { freeVolumesOf } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { HOSTNAME_LABEL } from '../../../cluster/model/meta.ts';
import type { NodeSelector } from '../../../cluster/model/nodes/node-selector.ts';
import { formatAmount, parseMilli } from '../../../cluster/model/resources/quantity.ts';
import { type Requirement, holds, matches } from '../../../cluster/model/selector.ts';
import type { PersistentVolumeClaim } from '../../../cluster/model/storage/storage.ts';
import { largest } from '../../../util/collections.ts';
import type { Suggestions } from '../change.ts';
import type { Context } from '../rule.ts';
import { type UnmetClaim, reachesVolume } from './volume-plan.ts';

/** A new node like this one, in a place that the selector accepts. A selector that names a node accepts no new one. */
export function addNodeIn(selector: NodeSelector, { name, object }: NodeInfo, { cluster }: Context): Suggestions {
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
  return [[{ type: 'addNode', like: name, labels: Object.fromEntries(labels) }]];
}

function shrink(claim: PersistentVolumeClaim, room: number): Suggestions {
  const quantity = formatAmount('storage', room);
  const bytes = (parseMilli(quantity) ?? 0) / 1000;
  if (bytes <= 0 || bytes >= claim.bytes) return [];
  return [[{ type: 'claimSize', claim: claim.name, quantity, keeps: bytes / claim.bytes }]];
}

export function suggestForClaim({ kind, claim }: UnmetClaim, node: NodeInfo, context: Context): Suggestions {
  const { stores, nodes } = context.cluster;
  const { labels } = node.object;
  if (claim.selectedNode !== undefined)
    return nodes.get(claim.selectedNode) ? [] : [[{ type: 'dropSelectedNode', claim: claim.name }]];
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
