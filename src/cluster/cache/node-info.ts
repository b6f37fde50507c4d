import { NONE, NO_ENTRIES } from '../../util/collections.ts';
import { hashText } from '../../util/hash.ts';
import type { Node } from '../model/nodes/node.ts';
import { type Pod, usesVolumes } from '../model/pods/pod.ts';
import { NO_RESOURCES, type Resources, amountOf } from '../model/resources/resources.ts';

/** A pod on a node. */
export interface Placement {
  readonly pod: Pod;
  readonly nodeName: string;
  readonly since: number;
  /** berth counts it there, but the watch has not shown it there. */
  readonly assumed: boolean;
}

class Sum implements Resources {
  cpu: number;
  memory: number;
  other: ReadonlyMap<string, number>;

  constructor({ cpu, memory, other }: Resources = NO_RESOURCES) {
    this.cpu = cpu;
    this.memory = memory;
    this.other = other;
  }

  /** Returns false once a total is too large for subtraction to be exact. */
  add({ cpu, memory, other }: Resources, sign: 1 | -1): boolean {
    this.cpu += sign * cpu;
    this.memory += sign * memory;
    let largest = Math.max(this.cpu, this.memory);
    if (other.size > 0) {
      const totals = new Map(this.other);
      for (const [name, amount] of other) {
        const total = (totals.get(name) ?? 0) + sign * amount;
        if (total === 0) totals.delete(name);
        else totals.set(name, total);
        largest = Math.max(largest, total);
      }
      this.other = totals;
    }
    return largest <= Number.MAX_SAFE_INTEGER;
  }
}

function absentNode(name: string): Node {
  return {
    kind: 'Node',
    key: name,
    name,
    namespace: '',
    uid: '',
    resourceVersion: '',
    labels: NO_ENTRIES,
    annotations: NO_ENTRIES,
    createdAt: undefined,
    unschedulable: false,
    taints: NONE,
    allocatable: NO_RESOURCES,
    maxPods: 0,
    conditions: NO_ENTRIES,
    images: NO_ENTRIES,
    addresses: NONE,
    declaredFeatures: NONE,
  };
}

/** A node with the pods on it and their sums. Pods can arrive before their node and outlast it. */
export class NodeInfo {
  /** False while only pods name this node. */
  exists: boolean;
  object: Node;
  readonly hash: number;
  /** Its index in arrays that remember something of each node. A fork's new node may share it with another. */
  readonly slot: number;
  /** Another object after each change to the node, its pods or its devices. What is worked out can be kept under it. */
  version: object;
  readonly placements: Set<Placement>;
  portUsers: readonly Pod[];
  volumeUsers: readonly Pod[];
  requested: Sum;
  /** Requests as scores count them. */
  scored: Sum;
  limits: Sum;
  #exact: boolean;

  /** It starts as a copy of `original`, if that is given. */
  constructor(
    readonly name: string,
    original?: NodeInfo,
    slot = 0,
  ) {
    this.slot = original?.slot ?? slot;
    this.exists = original?.exists ?? false;
    this.object = original?.object ?? absentNode(name);
    this.hash = original?.hash ?? hashText(name);
    this.version = original?.version ?? {};
    this.placements = new Set(original?.placements);
    this.portUsers = original?.portUsers ?? NONE;
    this.volumeUsers = original?.volumeUsers ?? NONE;
    this.requested = new Sum(original?.requested);
    this.scored = new Sum(original?.scored);
    this.limits = new Sum(original?.limits);
    this.#exact = !original || original.#exact;
  }

  get podCount(): number {
    return this.placements.size;
  }

  get maxPods(): number {
    return this.object.maxPods;
  }

  get taints(): Node['taints'] {
    return this.object.taints;
  }

  get allocatable(): Resources {
    return this.object.allocatable;
  }

  allocatableOf(resource: string): number {
    return amountOf(this.allocatable, resource);
  }

  requestedOf(resource: string): number {
    return amountOf(this.requested, resource);
  }

  setObject(object: Node | undefined): void {
    this.version = {};
    this.exists = object !== undefined;
    this.object = object ?? absentNode(this.name);
  }

  add(placement: Placement): void {
    const { pod } = placement;
    this.placements.add(placement);
    if (pod.hostPorts.length > 0) this.portUsers = [...this.portUsers, pod];
    if (usesVolumes(pod)) this.volumeUsers = [...this.volumeUsers, pod];
    this.#count(pod, 1);
  }

  remove(placement: Placement): void {
    const { pod } = placement;
    if (!this.placements.delete(placement)) return;
    if (pod.hostPorts.length > 0) this.portUsers = this.portUsers.filter((user) => user !== pod);
    if (usesVolumes(pod)) this.volumeUsers = this.volumeUsers.filter((user) => user !== pod);
    if (this.#exact) this.#count(pod, -1);
    else this.#recount();
  }

  #count(pod: Pod, sign: 1 | -1): void {
    this.version = {};
    if (!this.requested.add(pod.requests, sign)) this.#exact = false;
    if (!this.scored.add(pod.scoredWhenPlaced, sign)) this.#exact = false;
    if (!this.limits.add(pod.limits, sign)) this.#exact = false;
  }

  /** A pod that asked for exabytes made a sum too large for floating point, so subtracting it would leave an error. */
  #recount(): void {
    this.version = {};
    [this.requested, this.scored, this.limits, this.#exact] = [new Sum(), new Sum(), new Sum(), true];
    for (const { pod } of this.placements) this.#count(pod, 1);
  }
}
