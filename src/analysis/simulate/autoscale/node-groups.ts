// The kinds of node that a simulation may add.
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { KarpenterPool } from '../../../cluster/model/nodes/karpenter.ts';
import { type Node, isControlPlane, zoneOf } from '../../../cluster/model/nodes/node.ts';
import { isPassing } from '../../../cluster/model/nodes/taints.ts';
import { amountOf, amountsOf } from '../../../cluster/model/resources/resources.ts';
import { type NodePools, roundCost } from '../../../scheduling/policy/node-pools.ts';
import { groupBy, sumOf } from '../../../util/collections.ts';
import { MOST_COPIES } from '../../changes/node-changes.ts';

/** What limits some groups together. */
export interface GroupLimit {
  readonly pool: string;
  /** How much of each resource they may add. The name `nodes` stands for their number. */
  readonly room: ReadonlyMap<string, number>;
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

/** Limits are on capacity, and a cloud's machines have whole cpus. */
function countedOf({ allocatable }: Node, name: string): number {
  const amount = amountOf(allocatable, name);
  return name === 'nodes' ? 1 : name === 'cpu' ? 1000 * Math.ceil(amount / 1000) : amount;
}

export function hasRoom({ limit, model }: NodeGroup, scaleUp: ScaleUp): boolean {
  return [...limit.room].every(([name, room]) => {
    const used = sumOf(scaleUp, ([group, count]) => (group.limit === limit ? count * countedOf(group.model, name) : 0));
    return countedOf(model, name) === 0 || used + countedOf(model, name) <= room;
  });
}

/** What the limits of a NodePool of Karpenter's leave, beside its nodes. */
export function roomIn(pool: KarpenterPool, nodes: readonly Node[]): Map<string, number> {
  if (pool.isStatic || !pool.isReady) return new Map([['nodes', 0]]);
  return new Map(
    pool.limited.map((name) => [name, amountOf(pool.limits, name) - sumOf(nodes, (node) => countedOf(node, name))]),
  );
}

/** The labels by which drivers name a node's zone: those that have its value on every node, or that only volumes show. */
export function zoneLabelsIn({ nodes, stores }: Cluster): string[] {
  const hasZone = new Map<string, boolean>();
  for (const { object } of nodes.all())
    for (const [key, value] of object.labels) hasZone.set(key, (hasZone.get(key) ?? true) && value === zoneOf(object));
  const ofVolumes = [...stores.PersistentVolume.values()].flatMap(({ nodeAffinity = [] }) =>
    nodeAffinity.flatMap(({ labels }) => labels),
  );
  for (const { key } of ofVolumes) if (!hasZone.has(key)) hasZone.set(key, true);
  return [...hasZone].flatMap(([key, isSame]) => (isSame && key.endsWith('zone') ? key : []));
}

export function withZoneLabels(template: Node, keys: readonly string[]): Node {
  const zone = zoneOf(template);
  return zone === ''
    ? template
    : { ...template, labels: new Map([...keys.map((key) => [key, zone] as const), ...template.labels]) };
}

/** The zones that lose all of their nodes, and so get no new ones. */
export function lostZones(leaving: ReadonlySet<string>, cluster: Cluster): Set<string> {
  const byZone = [...groupBy(cluster.nodes.all(), ({ object }) => zoneOf(object))];
  const lost = byZone.filter(
    ([zone, nodes]) => byZone.length > 1 && zone !== '' && nodes.every(({ name }) => leaving.has(name)),
  );
  return new Set(lost.map(([zone]) => zone));
}

/** `leaving` are the nodes that the scenario takes away. */
export function groupsOfPools(pools: NodePools, leaving: ReadonlySet<string>, cluster: Cluster): NodeGroup[] {
  const lost = lostZones(leaving, cluster);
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
    const staying = nodes.filter(({ name }) => !leaving.has(name));
    const ofKarpenter = cluster.karpenterPools.get(pool);
    const room = ofKarpenter ? roomIn(ofKarpenter, staying) : new Map<string, number>();
    const limit = {
      pool,
      room: room.set('nodes', Math.min(MOST_COPIES, max - staying.length, room.get('nodes') ?? Infinity)),
    };
    return models
      .filter((model) => !lost.has(zoneOf(model)))
      .map((model) => ({ model, cost: pools.costOf(model), limit }));
  });
}

export function costOf(scaleUp: ScaleUp): number {
  return roundCost(sumOf(scaleUp, ([{ cost }, count]) => cost * count));
}
