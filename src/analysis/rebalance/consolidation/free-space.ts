// The arithmetic of packing: what is free on each node, and which pods could make way. It only proposes. The plan
// builder proves each move by the real rules.
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { type Resources, amountOf } from '../../../cluster/model/resources/resources.ts';
import { entryOf } from '../../../util/collections.ts';

/** Indexes into an `Amounts`. The resources that only some pods ask for follow these. */
const [CPU, MEMORY, PODS] = [0, 1, 2];
/** Beside keeping cpu and memory in step, how much it counts that a node has room to spare. */
const ROOMINESS = 0.1;
/** A node that would be filled in vain loses to any other. */
const PENALTY = 100;
/** On a large cluster the best node is that of so many, as in kube-scheduler. */
export const ENOUGH_NODES = 200;

type Amounts = Float64Array;

/** Pods with equal requests share one. */
export interface Demand {
  readonly amounts: Amounts;
}

interface PoolSums {
  readonly free: Amounts;
  readonly size: Amounts;
}

export interface Movable {
  readonly pod: Pod;
  readonly demand: Demand;
}

export interface NodeSpace {
  readonly name: string;
  readonly size: Amounts;
  readonly free: Amounts;
  readonly pool: PoolSums;
  /** Those that may be moved away to make room. */
  readonly movable: () => Movable[];
  /** It stays, and takes pods. */
  isOpen: boolean;
  /** From 0 for a node that is sure to stay. */
  penalty: number;
}

function add(sums: Amounts, amounts: Amounts, sign: number): void {
  for (let at = 0; at < sums.length; at++) sums[at] = (sums[at] ?? 0) + sign * (amounts[at] ?? 0);
}

export class FreeSpace {
  /** The nodes that take pods at all. */
  readonly hosts: NodeSpace[] = [];
  readonly #byName = new Map<string, NodeSpace>();
  readonly #resources: readonly string[];
  readonly #headroom: number;
  readonly #requestsOf: (pod: Pod) => Resources;
  readonly #demands = new Map<string, Demand>();
  readonly #pools = new Map<unknown, PoolSums>();
  /** What the movable pods of the closed nodes ask for. */
  readonly #displaced: Amounts;
  readonly #undo: (() => void)[] = [];
  #next = 0;

  /** `nodes` are those that will be added. `headroom` is the part of each pool that must stay free. */
  constructor(nodes: readonly NodeInfo[], headroom: number, requestsOf: (pod: Pod) => Resources) {
    this.#requestsOf = requestsOf;
    this.#resources = ['cpu', 'memory', 'pods', ...new Set(nodes.flatMap((node) => [...node.requested.other.keys()]))];
    this.#headroom = headroom;
    this.#displaced = new Float64Array(this.#resources.length);
  }

  addNode(node: NodeInfo, inPool: unknown, isMovable: (pod: Pod) => boolean): void {
    const zeros = (): Amounts => new Float64Array(this.#resources.length);
    const size = this.#amountsOf(node.allocatable, node.maxPods);
    const free = size.slice();
    add(free, this.#amountsOf(node.requested, node.podCount), -1);
    const pool = entryOf(this.#pools, inPool, () => ({ free: zeros(), size: zeros() }));
    const placements = [...node.placements];
    let known: Movable[] | undefined;
    // It is dear to tell, and a plan for a few nodes never asks about the others.
    const movable = (): Movable[] =>
      (known ??= placements
        .filter(({ pod }) => isMovable(pod))
        .map(({ pod }) => ({ pod, demand: this.demandOf(pod) })));
    const host = { name: node.name, size, free, pool, movable, isOpen: false, penalty: 0 };
    this.hosts.push(host);
    this.#byName.set(node.name, host);
    this.#setOpen(host, true);
  }

  host(name: string): NodeSpace | undefined {
    return this.#byName.get(name);
  }

  demandOf(pod: Pod): Demand {
    const requests = this.#requestsOf(pod);
    const key = `${requests.cpu} ${requests.memory} ${[...requests.other].join()}`;
    return entryOf(this.#demands, key, () => ({ amounts: this.#amountsOf(requests, 1) }));
  }

  /** Returns a way to take back all that is changed from now on. */
  checkpoint(): () => void {
    const { length } = this.#undo;
    return () => {
      for (const undo of this.#undo.splice(length).toReversed()) undo();
    };
  }

  close(name: string): void {
    const host = this.host(name);
    if (!host?.isOpen) return;
    const shift = (sign: number): void => {
      this.#setOpen(host, sign < 0);
      for (const { demand } of host.movable()) add(this.#displaced, demand.amounts, sign);
    };
    shift(1);
    this.#undo.push(() => shift(-1));
  }

  /** A pod that has moved is not offered again. */
  move(pod: Pod, to: string): void {
    const [from, demand] = [this.host(pod.nodeName), this.demandOf(pod)];
    const shift = (sign: number): void => {
      if (from && !from.isOpen) add(this.#displaced, demand.amounts, -sign);
      this.#free(from, demand, sign);
      this.#free(this.host(to), demand, -sign);
    };
    shift(1);
    const at = from?.movable().findIndex((each) => each.pod.uid === pod.uid) ?? -1;
    const taken = at < 0 ? [] : (from?.movable().splice(at, 1) ?? []);
    this.#undo.push(() => {
      shift(-1);
      from?.movable().splice(at, 0, ...taken);
    });
  }

  /** Whether the node's pool has its headroom. */
  hasHeadroom(name: string): boolean {
    const { free, size } = this.host(name)?.pool ?? {};
    return (
      this.#headroom === 0 ||
      (free?.every((left, at) => at === PODS || left >= this.#headroom * (size?.[at] ?? 0)) ?? true)
    );
  }

  /** Whether the open nodes together have as much free as the closed ones hold, that could move. */
  get couldHoldAll(): boolean {
    const left = new Float64Array(this.#resources.length);
    for (const pool of this.#pools.values()) add(left, pool.free, 1);
    return this.#displaced.every((amount, at) => amount <= 0 || amount <= (left[at] ?? 0));
  }

  hasRoom({ free, size, pool, isOpen }: NodeSpace, { amounts }: Demand): boolean {
    if (!isOpen) return false;
    for (let at = 0; at < amounts.length; at++) {
      const amount = amounts[at] ?? 0;
      if (amount > 0 && (amount > (free[at] ?? 0) || !size[at])) return false;
    }
    return (
      this.#headroom === 0 ||
      amounts.every(
        (amount, at) =>
          at === PODS || amount === 0 || (pool.free[at] ?? 0) - amount >= this.#headroom * (pool.size[at] ?? 0),
      )
    );
  }

  /** Calls `goOn` for each open host until it returns false. The next visit starts there, so that all get their turn. */
  visit(goOn: (host: NodeSpace) => boolean): void {
    const { hosts } = this;
    for (let count = 0, index = this.#next; count < hosts.length; count++) {
      const host = hosts[index];
      index = index + 1 === hosts.length ? 0 : index + 1;
      if (!host?.isOpen || goOn(host)) continue;
      this.#next = index;
      return;
    }
  }

  /** The names of the nodes with room, best first. Most callers stop at the first, so the rest is sorted only then. */
  *bestFirst(demand: Demand, passes: (name: string) => boolean): Iterable<string> {
    let best: NodeSpace | undefined;
    let [least, sure] = [Infinity, 0];
    this.visit((host) => {
      if (!this.hasRoom(host, demand)) return true;
      const waste = wasteOn(host, demand);
      if (waste < least && passes(host.name)) [best, least] = [host, waste];
      return !best || host.penalty > 0 || ++sure < ENOUGH_NODES;
    });
    if (!best) return;
    yield best.name;
    const others = this.hosts.filter((host) => host !== best && this.hasRoom(host, demand) && passes(host.name));
    const ranked = others.map((host) => ({ host, waste: wasteOn(host, demand) }));
    for (const { host } of ranked.toSorted((a, b) => a.waste - b.waste)) yield host.name;
  }

  #amountsOf(resources: Resources, pods: number): Amounts {
    return Float64Array.from(this.#resources, (name, at) => (at === PODS ? pods : amountOf(resources, name)));
  }

  #free(host: NodeSpace | undefined, { amounts }: Demand, sign: number): void {
    if (host) add(host.free, amounts, sign);
    if (host?.isOpen) add(host.pool.free, amounts, sign);
  }

  #setOpen(host: NodeSpace, isOpen: boolean): void {
    host.isOpen = isOpen;
    add(host.pool.free, host.free, isOpen ? 1 : -1);
    add(host.pool.size, host.size, isOpen ? 1 : -1);
  }
}

/**
 * Lower is better. Room is of use only while cpu and memory are left in step. Filling all nodes evenly leaves each the
 * room to get back into step, which packs better than filling one after the other.
 */
function wasteOn({ free, size, penalty }: NodeSpace, { amounts }: Demand): number {
  const [cpus, bytes] = [size[CPU] || 1, size[MEMORY] || 1];
  const before = (free[CPU] ?? 0) / cpus - (free[MEMORY] ?? 0) / bytes;
  const cpu = ((free[CPU] ?? 0) - (amounts[CPU] ?? 0)) / cpus;
  const memory = ((free[MEMORY] ?? 0) - (amounts[MEMORY] ?? 0)) / bytes;
  return (cpu - memory) ** 2 - before ** 2 - ROOMINESS * Math.min(cpu, memory) + PENALTY * penalty;
}
