// What is left of a node's devices, for scores. They go by each request's first choice, and leave constraints out.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Device, DeviceClass } from '../../../cluster/model/devices/devices.ts';
import type { Alternative, ResourceClaim } from '../../../cluster/model/devices/resource-claims.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { NONE, entryOf } from '../../../util/collections.ts';
import type { Context } from '../rule.ts';
import { backingClass, claimsOf, extendedClaim } from './claims.ts';
import { DeviceUse } from './device-use.ts';
import { devicesOn, selects, taintAgainst } from './inventory.ts';
import { select } from './selectors.ts';

/** A shared device without capacities could be given out for ever. */
const MOST_SHARES = 1000;

export interface DeviceUsage {
  readonly total: number;
  /** A device that is shared counts in part. */
  readonly used: number;
}

/** What the pod has yet to be given. With a node, also the devices that would stand for its extended resources there. */
export function deviceRequestsOf(pod: Pod, cluster: Cluster, node?: NodeInfo): readonly Alternative[] {
  const named = claimsOf(pod, cluster);
  const extended = node && extendedClaim(pod, cluster.features, cluster)?.(node);
  const claims = [...('refusal' in named ? [] : named), ...(extended ? [extended] : [])];
  return firstChoicesOf(claims.filter(({ allocation }) => !allocation));
}

export function firstChoicesOf(claims: readonly ResourceClaim[]): readonly Alternative[] {
  return claims
    .flatMap(({ spec }) => spec.requests)
    .flatMap(({ alternatives: [first] }) => (first && !first.adminAccess ? first : []));
}

/** How many times over a request could be granted: exactly, and if the devices that it can use had no remainders. */
export interface Grants {
  readonly whole: number;
  readonly pooled: number;
}

/** It never changes. */
export class FreeDevices {
  readonly #devices: readonly Device[];
  readonly #use: DeviceUse;
  readonly #cluster: Cluster;
  /** The devices that each request may have. It is the same for all that is derived from one node. */
  readonly #suited: Map<Alternative, readonly Device[]>;

  private constructor(
    devices: readonly Device[],
    use: DeviceUse,
    cluster: Cluster,
    suited: Map<Alternative, readonly Device[]>,
  ) {
    this.#devices = devices;
    this.#use = use;
    this.#cluster = cluster;
    this.#suited = suited;
  }

  /** It counts the pods whose claims the watch has not shown as allocated yet, so that it holds in a burst. */
  static on(node: NodeInfo, cluster: Cluster): FreeDevices {
    const { pools, use } = devicesOn(node, cluster, cluster.features);
    const free = new FreeDevices(
      pools.flatMap((pool) => pool.devices),
      use,
      cluster,
      new Map(),
    );
    const unsettled =
      pools.length === 0
        ? []
        : [...node.placements].filter(({ pod, assumed }) => assumed || pod.deviceClaims.length > 0);
    return free.after(
      unsettled.flatMap(({ pod, assumed }) => deviceRequestsOf(pod, cluster, assumed ? node : undefined)),
    );
  }

  /** kube-scheduler gives a request the first devices that will do. */
  after(deviceRequests: readonly Alternative[]): FreeDevices {
    let use = this.#use;
    for (const request of deviceRequests) {
      let left = request.count === 'all' ? Infinity : request.count;
      for (const device of this.#suiting(request))
        if (left > 0 && use.timesLeft(device, request) >= 1) [use, left] = [use.taking(device, request), left - 1];
    }
    return use === this.#use ? this : new FreeDevices(this.#devices, use, this.#cluster, this.#suited);
  }

  grantsOf(request: Alternative): Grants {
    const devices = this.#suiting(request);
    const count = request.count === 'all' ? devices.length : request.count;
    let [use, usable, whole, pooled] = [this.#use, 0, 0, 0];
    for (const device of devices) {
      const times = Math.min(MOST_SHARES, use.timesLeft(device, request));
      if (times < 1) continue;
      [usable, whole, pooled] = [usable + 1, whole + Math.floor(times), pooled + times];
      // Partitions that overlap must not both count.
      if (device.counters.size > 0) use = use.taking(device, request);
    }
    return usable < Math.max(1, count)
      ? { whole: 0, pooled: 0 }
      : { whole: Math.floor(whole / count), pooled: pooled / count };
  }

  /** Equal for two nodes whose devices have the same left. */
  get state(): string {
    return this.#devices.map((device) => this.#use.stateOf(device)).join();
  }

  /** Equal for two nodes on which the device requests may have the same devices, by their position. */
  suitability(deviceRequests: readonly Alternative[]): string {
    const all = this.#devices;
    const positions = (suited: readonly Device[]): unknown =>
      suited.length === all.length || suited.map((device) => all.indexOf(device)).join(' ');
    return deviceRequests.map((request) => positions(this.#suiting(request))).join();
  }

  usageOf({ name, selectors }: DeviceClass): DeviceUsage {
    const devices = this.#devices.filter((device) => select(selectors, name, device) === true);
    return { total: devices.length, used: devices.reduce((sum, device) => sum + this.#use.fullnessOf(device), 0) };
  }

  #suiting(request: Alternative): readonly Device[] {
    const cluster = this.#cluster;
    if (this.#devices.length === 0) return NONE;
    return entryOf(this.#suited, request, () =>
      this.#devices.filter(
        (device) => selects(request, 'a claim', device, cluster) === true && !taintAgainst(request, device, cluster),
      ),
    );
  }
}

/** For an extended resource that a class backs: the usage of its devices, on a node that has none of the resource itself. */
export function backedUsage(
  resource: string,
  features: Features,
  { cluster }: Context,
): ((node: NodeInfo) => DeviceUsage | undefined) | undefined {
  const deviceClass =
    features.scoresDeviceResources && resource.includes('/') ? backingClass(resource, features, cluster) : undefined;
  if (!deviceClass) return undefined;
  return (node) => (node.allocatableOf(resource) > 0 ? undefined : FreeDevices.on(node, cluster).usageOf(deviceClass));
}
