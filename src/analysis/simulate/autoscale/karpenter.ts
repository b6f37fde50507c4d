// Karpenter adds nodes for the pods that fit nowhere, as far as a NodePool admits them within its limits.
import { KARPENTER_POOL_LABEL, type KarpenterPool } from '../../../cluster/model/nodes/karpenter.ts';
import { type Node, zoneOf } from '../../../cluster/model/nodes/node.ts';
import { belongsToNode, type Pod } from '../../../cluster/model/pods/pod.ts';
import { NO_RESOURCES } from '../../../cluster/model/resources/resources.ts';
import { holds } from '../../../cluster/model/selector.ts';
import { fitTest } from '../../../scheduling/cycle/schedule-pod.ts';
import { sizeOf } from '../../../scheduling/policy/node-pools.ts';
import { groupBy, increment, NO_ENTRIES, sortedByRank, sumOf } from '../../../util/collections.ts';
import { daemonSetsOf } from '../controllers/node-daemons.ts';
import type { SimulationParts } from '../start-simulation.ts';
import { addNode, estimate, type Queues, queuesOf } from './estimate.ts';
import { supposeNode } from './karpenter-nodes.ts';
import { firstOfEach, kindOf, lostZones, type NodeGroup, roomIn, withZoneLabels, zoneLabelsIn } from './node-groups.ts';

/** Each round supposes nodes for so many workloads. The next round takes the rest. */
const MOST_SUPPOSED = 10;
/** A pod that so many rounds of new nodes have not helped is held by something else. */
const MOST_TRIES = 20;
/** A node like one that exists is more certain than one that berth supposes, so it is taken first. */
const SUPPOSED_FACTOR = 1000;

interface PoolGroup extends NodeGroup {
  readonly isUnsure: boolean;
}

export class Karpenter {
  /** From the name of each node that it has added to that node's group. */
  readonly added = new Map<string, PoolGroup>();
  readonly #parts: SimulationParts;
  readonly #pools: readonly KarpenterPool[];
  readonly #lostZones: ReadonlySet<string>;
  readonly #tries = new Map<string, number>();

  /** `leaving` are the nodes that the scenario takes away. */
  constructor(pools: readonly KarpenterPool[], leaving: ReadonlySet<string>, parts: SimulationParts) {
    const { simulation, recorder } = parts;
    this.#parts = parts;
    this.#pools = sortedByRank(pools, ({ weight }) => [-weight]);
    this.#lostZones = lostZones(leaving, simulation.cluster);
    simulation.addNodes = () => this.#provision();
    simulation.listen((event) => {
      const group =
        event.type === 'bound' && !belongsToNode(event.pod) ? this.added.get(event.pod.nodeName) : undefined;
      if (!group || !('pod' in event)) return;
      const [{ pod }, { pool }] = [event, group.limit];
      recorder.note(pod, { code: 'nodeAdded', pool });
      if (group.isUnsure) simulation.emit({ type: 'unjudged', pod, cause: { code: 'instanceTypes', pool } });
    });
  }

  /** Call it at the end. It says of each workload that is left pending whether a limit is in its way. */
  noteLimits(): void {
    const pending = this.#pendingPods();
    for (const [pod] of queuesOf(pending).slice(0, MOST_SUPPOSED)) {
      const pool = pod && this.#pools.find((each) => this.#estimate([each], [[pod]], false).size > 0);
      if (pod && pool) this.#parts.recorder.note(pod, { code: 'poolAtLimit', pool: pool.name });
    }
  }

  /** Karpenter has seen the pods that were pending before, and it does not know the policy's rules. */
  #pendingPods(): Pod[] {
    const { simulation, scheduler } = this.#parts;
    const { policy, stock } = scheduler.schedulers;
    const pods = [...simulation.pending.values()].flatMap(({ pod, cause, preexisting }) =>
      cause?.code === 'unschedulable' && !preexisting ? pod : [],
    );
    const seesNoRoom = ([pod]: readonly Pod[]): boolean =>
      !pod ||
      !policy.hasRules ||
      !simulation.cluster.nodes.all().some(fitTest(pod, stock.fallback, simulation.context));
    return queuesOf(pods).filter(seesNoRoom).flat();
  }

  #provision(): boolean {
    const { simulation } = this.#parts;
    const waiting = this.#pendingPods().filter(({ key }) => (this.#tries.get(key) ?? 0) < MOST_TRIES);
    const queues = queuesOf(waiting);
    if (queues.length === 0) return false;
    const daemons = daemonSetsOf(this.#parts);
    for (const pools of groupBy(this.#pools, ({ weight }) => weight).values()) {
      const scaleUp = this.#estimate(pools, queues, true);
      for (const [group, count] of scaleUp)
        for (let made = 0; made < count; made++)
          this.added.set(addNode(group.model, daemons, this.#parts, simulation.context), group);
      if (scaleUp.size === 0) continue;
      for (const { key } of waiting) increment(this.#tries, key);
      simulation.emit({ type: 'nodesChanged' });
      return true;
    }
    for (const { key } of queues.slice(0, MOST_SUPPOSED).flat()) this.#tries.set(key, MOST_TRIES);
    return queues.length > MOST_SUPPOSED;
  }

  #estimate(pools: readonly KarpenterPool[], queues: Queues, isLimited: boolean): Map<PoolGroup, number> {
    const groups = pools.flatMap((pool) => this.#groupsOf(pool, queues, isLimited));
    const scaleUp = estimate(groups, new Map(), this.#parts, queues);
    return new Map(groups.flatMap((group) => (scaleUp.get(group) ? [[group, scaleUp.get(group) ?? 0] as const] : [])));
  }

  #groupsOf(pool: KarpenterPool, queues: Queues, isLimited: boolean): PoolGroup[] {
    const { cluster } = this.#parts.simulation;
    const all = cluster.nodes.all().map(({ object }) => object);
    const own = all.filter(({ labels }) => labels.get(KARPENTER_POOL_LABEL) === pool.name);
    const limit = { pool: pool.name, room: isLimited ? roomIn(pool, own) : NO_ENTRIES };
    const isUsable = (node: Node): boolean =>
      !this.added.has(node.name) &&
      !this.#lostZones.has(zoneOf(node)) &&
      pool.requirements.every((each) => !node.labels.has(each.key) || holds(each, node.labels.get(each.key)));
    // The manifests may have changed the pool's template.
    const models = firstOfEach(own.filter(isUsable), (node) => `${zoneOf(node)} ${kindOf(node)}`).map((node) => ({
      ...node,
      labels: new Map([...node.labels, ...pool.labels]),
      taints: pool.taints,
    }));
    const daemons = daemonSetsOf(this.#parts).map(({ sample }) => sample.requests);
    const overhead = {
      ...NO_RESOURCES,
      cpu: sumOf(daemons, ({ cpu }) => cpu),
      memory: sumOf(daemons, ({ memory }) => memory),
    };
    const named = new Set(all.map(zoneOf).filter((zone) => zone !== ''));
    const zones = named.size > 0 ? [...named].filter((zone) => !this.#lostZones.has(zone)) : [''];
    const supposed = queues
      .slice(0, MOST_SUPPOSED)
      .flatMap(([pod]) => zones.flatMap((zone) => (pod && supposeNode(pool, pod, overhead, zone)) ?? []));
    const zoneKeys = zoneLabelsIn(cluster);
    return [
      ...models.map((model) => ({ model, limit, cost: sizeOf(model.allocatable), isUnsure: false })),
      ...Array.from(new Map(supposed.map((each) => [each.node.name, each])).values(), ({ node, isUnsure }) => ({
        model: withZoneLabels(node, zoneKeys),
        limit,
        cost: SUPPOSED_FACTOR * (isUnsure ? SUPPOSED_FACTOR : 1) * sizeOf(node.allocatable),
        isUnsure,
      })),
    ];
  }
}
