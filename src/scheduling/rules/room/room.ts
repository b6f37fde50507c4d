// What is free on a node, and how many pods of a sort that would hold.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Alternative } from '../../../cluster/model/devices/resource-claims.ts';
import { NO_RESOURCES, isExtendedResource } from '../../../cluster/model/resources/resources.ts';
import { NONE, entryOf } from '../../../util/collections.ts';
import { FreeDevices, type Grants } from '../devices/usage.ts';
import type { PodNeeds } from './pod-needs.ts';

/** It never changes. */
export class NodeRoom {
  readonly #node: NodeInfo;
  readonly #cluster: Cluster;
  /** A pod that is taken to be there too. */
  readonly #added: PodNeeds | undefined;
  readonly #before: NodeRoom | undefined;
  readonly #cpu: number;
  readonly #memory: number;
  readonly #pods: number;
  #devices: FreeDevices | undefined;
  #grants: Map<Alternative, Grants> | undefined;

  /** It is good until the node changes. */
  constructor(node: NodeInfo, cluster: Cluster, added?: PodNeeds, before?: NodeRoom) {
    const { cpu, memory } = added?.pod.requests ?? NO_RESOURCES;
    this.#node = node;
    this.#cluster = cluster;
    this.#added = added;
    this.#before = before;
    this.#cpu = node.allocatable.cpu - node.requested.cpu - cpu;
    this.#memory = node.allocatable.memory - node.requested.memory - memory;
    this.#pods = node.maxPods - node.podCount - Number(added !== undefined);
  }

  with(needs: PodNeeds): NodeRoom {
    return new NodeRoom(this.#node, this.#cluster, needs, this);
  }

  /** Equal for two nodes that have the same free, to pods with no other device requests than these. */
  stateFor(deviceRequests: readonly Alternative[]): string {
    const others = Array.from(this.#node.allocatable.other.keys(), (name) => `${name} ${this.#freeOf(name)}`);
    return [
      this.#cpu,
      this.#memory,
      this.#pods,
      ...others,
      this.#freeDevices().state,
      this.suitability(deviceRequests),
    ].join();
  }

  suitability(deviceRequests: readonly Alternative[]): string {
    return deviceRequests.length === 0 ? '' : this.#freeDevices().suitability(deviceRequests);
  }

  /** How many pods with these needs fit. */
  count(needs: PodNeeds): number {
    return this.#measure(needs, 0);
  }

  /**
   * Halfway between that and the count by accelerators alone, provided that one pod fits. The first foresees a node that
   * fills with this sort, and the second one that fills with a mix.
   */
  usable(needs: PodNeeds): number {
    return this.#measure(needs, 0.5);
  }

  /** It is called for every sort on every node, so the rarer needs have a function of their own. */
  #measure(needs: PodNeeds, pooling: number): number {
    const { cpu, memory } = needs.pod.requests;
    if (cpu > this.#cpu || memory > this.#memory) return 0;
    const whole = Math.min(this.#pods, this.#cpu / cpu || Infinity, this.#memory / memory || Infinity);
    const isPlain = needs.others.length + needs.deviceRequests.length === 0;
    return isPlain ? Math.max(0, Math.floor(whole)) : this.#measureOthers(needs, whole, pooling);
  }

  #measureOthers({ others, deviceRequests }: PodNeeds, most: number, pooling: number): number {
    let whole = most;
    let pooled = Infinity;
    for (const [name, amount] of others) {
      const times = this.#freeOf(name) / amount;
      whole = Math.min(whole, times);
      if (isExtendedResource(name)) pooled = Math.min(pooled, times);
    }
    for (const request of whole < 1 ? NONE : deviceRequests) {
      const grants = entryOf((this.#grants ??= new Map<Alternative, Grants>()), request, () =>
        this.#freeDevices().grantsOf(request),
      );
      [whole, pooled] = [Math.min(whole, grants.whole), Math.min(pooled, grants.pooled)];
    }
    if (whole < 1) return 0;
    return pooled === Infinity ? Math.floor(whole) : (1 - pooling) * Math.floor(whole) + pooling * pooled;
  }

  #freeOf(name: string): number {
    return (
      this.#node.allocatableOf(name) - this.#node.requestedOf(name) - (this.#added?.pod.requests.other.get(name) ?? 0)
    );
  }

  #freeDevices(): FreeDevices {
    return (this.#devices ??= this.#before
      ? this.#before.#freeDevices().after(this.#added?.deviceRequests ?? NONE)
      : FreeDevices.on(this.#node, this.#cluster));
  }
}
