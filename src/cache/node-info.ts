import type { Node } from '../model/node.ts';
import { type Pod, usesVolumes } from '../model/pod.ts';
import { NO_RESOURCES, type Resources, amountOf } from '../model/resources.ts';
import { NONE, NO_ENTRIES } from '../util/collections.ts';
import { hashText } from '../util/hash.ts';
import { Figure, type Row } from './figures.ts';

/** A pod on a node: seen there, or held there by berth. */
export interface Placement {
  readonly pod: Pod;
  readonly node: NodeInfo;
  readonly since: number;
  readonly assumed: boolean;
}

class Sum implements Resources {
  cpu = 0;
  memory = 0;
  other: ReadonlyMap<string, number> = NO_ENTRIES;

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
  };
}

/** A node with the pods on it and their sums. Pods can arrive before their node and outlast it. */
export class NodeInfo {
  /** False while only pods name this node. */
  exists = false;
  readonly #page: Float64Array;
  readonly #start: number;
  /** These two are copied from `object`, which spares a decision the visit. */
  unschedulable = false;
  taints: Node['taints'] = NONE;
  object: Node;
  readonly hash: number;
  readonly placements = new Set<Placement>();
  portUsers: readonly Pod[] = NONE;
  volumeUsers: readonly Pod[] = NONE;
  requested = new Sum();
  /** Requests as scores count them. */
  scored = new Sum();
  limits = new Sum();
  #exact = true;

  /** `slot` is a small number, unique among the nodes of a cluster, for tables by node. */
  constructor(
    readonly name: string,
    readonly slot: number,
    { page, start }: Row,
  ) {
    this.#page = page;
    this.#start = start;
    this.object = absentNode(name);
    this.hash = hashText(name);
  }

  get podCount(): number {
    return this.#figure(Figure.pods);
  }

  get maxPods(): number {
    return this.#figure(Figure.maxPods);
  }

  get allocatable(): Resources {
    return this.object.allocatable;
  }

  allocatableOf(resource: string): number {
    return this.#amount(Figure.allocatable, resource) ?? amountOf(this.allocatable, resource);
  }

  requestedOf(resource: string): number {
    return this.#amount(Figure.requested, resource) ?? amountOf(this.requested, resource);
  }

  scoredOf(resource: string): number {
    return this.#amount(Figure.scored, resource) ?? amountOf(this.scored, resource);
  }

  setObject(object: Node | undefined): void {
    this.exists = object !== undefined;
    this.object = object ?? absentNode(this.name);
    this.unschedulable = this.object.unschedulable;
    this.taints = this.object.taints;
    this.#publish();
  }

  add(placement: Placement): void {
    const { pod } = placement;
    this.placements.add(placement);
    if (pod.hostPorts.length > 0) this.portUsers = [...this.portUsers, pod];
    if (usesVolumes(pod)) this.volumeUsers = [...this.volumeUsers, pod];
    this.#count(pod, 1);
    this.#publish();
  }

  remove(placement: Placement): void {
    const { pod } = placement;
    this.placements.delete(placement);
    if (pod.hostPorts.length > 0) this.portUsers = this.portUsers.filter((user) => user !== pod);
    if (usesVolumes(pod)) this.volumeUsers = this.volumeUsers.filter((user) => user !== pod);
    if (this.#exact) this.#count(pod, -1);
    else this.#recount();
    this.#publish();
  }

  #figure(figure: number): number {
    return this.#page[this.#start + figure] ?? 0;
  }

  #amount(kind: number, resource: string): number | undefined {
    if (resource === 'cpu') return this.#figure(kind + Figure.cpu);
    return resource === 'memory' ? this.#figure(kind + Figure.memory) : undefined;
  }

  #publish(): void {
    const page = this.#page;
    const start = this.#start;
    const write = (kind: number, { cpu, memory }: Resources): void => {
      page[start + kind + Figure.cpu] = cpu;
      page[start + kind + Figure.memory] = memory;
    };
    write(Figure.allocatable, this.allocatable);
    write(Figure.requested, this.requested);
    write(Figure.scored, this.scored);
    page[start + Figure.pods] = this.placements.size;
    page[start + Figure.maxPods] = this.object.maxPods;
  }

  #count(pod: Pod, sign: 1 | -1): void {
    if (!this.requested.add(pod.requests, sign)) this.#exact = false;
    if (!this.scored.add(pod.scoredWhenPlaced, sign)) this.#exact = false;
    if (!this.limits.add(pod.limits, sign)) this.#exact = false;
  }

  /** A pod that asked for exabytes has swallowed the low digits of a sum. */
  #recount(): void {
    [this.requested, this.scored, this.limits, this.#exact] = [new Sum(), new Sum(), new Sum(), true];
    for (const { pod } of this.placements) this.#count(pod, 1);
  }
}
