// The kinds of node that a simulation may add.
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import { type Node, isControlPlane, zoneOf } from '../../../cluster/model/nodes/node.ts';
import { isPassing } from '../../../cluster/model/nodes/taints.ts';
import { amountsOf } from '../../../cluster/model/resources/resources.ts';
import { type NodePools, roundCost } from '../../../scheduling/policy/node-pools.ts';
import { countWhere, groupBy, sumOf } from '../../../util/collections.ts';
import { MOST_COPIES } from '../../changes/node-changes.ts';

/** What limits some groups together. */
export interface GroupLimit {
  readonly pool: string;
  /** How many nodes they may add. */
  readonly room: number;
}

/** Nodes of one size in one zone. */
export interface NodeGroup {
  readonly model: Node;
  readonly cost: number;
  readonly limit: GroupLimit;
}

/** How many nodes each group adds. */
export type ScaleUp = ReadonlyMap<NodeGroup, number>;

export function kindOf({ allocatable, maxPods, taints }: Node): string {
  const amounts = amountsOf(allocatable).map(([name, amount]) => [name, amount.toPrecision(2)]);
  return JSON.stringify([amounts, maxPods, taints.filter((taint) => !isPassing(taint))]);
}

export function firstOfEach(nodes: readonly Node[], keyOf: (node: Node) => string): Node[] {
  return [...groupBy(nodes, keyOf).values()].flatMap((alike) => alike.slice(0, 1));
}

export function hasRoom({ limit }: NodeGroup, scaleUp: ScaleUp): boolean {
  return sumOf(scaleUp, ([group, count]) => (group.limit === limit ? count : 0)) < limit.room;
}

/** The labels by which drivers name a node's zone: those that have its value on every node, or that only volumes show. */
function zoneLabelsIn({ nodes, stores }: Cluster): string[] {
  const hasZone = new Map<string, boolean>();
  for (const { object } of nodes.all())
    for (const [key, value] of object.labels) hasZone.set(key, (hasZone.get(key) ?? true) && value === zoneOf(object));
  const ofVolumes = [...stores.PersistentVolume.values()].flatMap(({ nodeAffinity = [] }) =>
    nodeAffinity.flatMap(({ labels }) => labels),
  );
  for (const { key } of ofVolumes) if (!hasZone.has(key)) hasZone.set(key, true);
  return [...hasZone].flatMap(([key, isSame]) => (isSame && key.endsWith('zone') ? key : []));
}

function withZoneLabels(template: Node, keys: readonly string[]): Node {
  const zone = zoneOf(template);
  return zone === ''
    ? template
    : { ...template, labels: new Map([...keys.map((key) => [key, zone] as const), ...template.labels]) };
}

/** `leaving` are the nodes that the scenario takes away. A zone that loses all of its nodes gets no new ones. */
export function groupsOfPools(pools: NodePools, leaving: ReadonlySet<string>, cluster: Cluster): NodeGroup[] {
  const byZone = groupBy(cluster.nodes.all(), ({ object }) => zoneOf(object));
  const isLost = (zone: string): boolean =>
    byZone.size > 1 && zone !== '' && byZone.get(zone)?.every(({ name }) => leaving.has(name)) === true;
  const zoneKeys = zoneLabelsIn(cluster);
  return pools.all.flatMap(({ name: pool, nodes, templates, max = Infinity }) => {
    const workers = nodes.filter((node) => !isControlPlane(node));
    const zones = new Set(workers.map(zoneOf));
    // A real node tells more than a template does.
    const models = [
      ...firstOfEach(workers, (node) => `${zoneOf(node)} ${kindOf(node)}`),
      ...templates
        .filter((node) => (zoneOf(node) === '' ? workers.length === 0 : !zones.has(zoneOf(node))))
        .map((node) => withZoneLabels(node, zoneKeys)),
    ];
    const limit = { pool, room: Math.min(MOST_COPIES, max - countWhere(nodes, ({ name }) => !leaving.has(name))) };
    return models
      .filter((model) => !isLost(zoneOf(model)))
      .map((model) => ({ model, cost: pools.costOf(model), limit }));
  });
}

export function costOf(scaleUp: ScaleUp): number {
  return roundCost(sumOf(scaleUp, ([{ cost }, count]) => cost * count));
}
