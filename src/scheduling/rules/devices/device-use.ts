// What is taken of some devices. A whole device, a share of one and a partition are all the same thing here: amounts
// that are drawn from something limited.
import { consumedOf } from '../../../cluster/model/devices/capacity.ts';
import type { Device } from '../../../cluster/model/devices/devices.ts';
import type { Alternative } from '../../../cluster/model/devices/resource-claims.ts';
import type { MilliList } from '../../../cluster/model/resources/resources.ts';
import { NO_ENTRIES, entryOf, increment, largest } from '../../../util/collections.ts';

interface Draw {
  readonly key: string;
  readonly amount: number;
  readonly limit: number;
}

/** The draws of one allocation. Undefined if the device lacks the capacity that is asked for. */
type Draws = readonly Draw[] | undefined;

/** A device changes only with its slice, and an alternative only with its claim. */
const knownDraws = new WeakMap<Alternative, WeakMap<Device, { readonly draws: Draws }>>();

function computeDraws(device: Device, { capacity }: Alternative): Draws {
  if ([...capacity.keys()].some((name) => !device.capacities.has(name))) return undefined;
  const shares = Array.from(device.capacities, ([name, each]) => ({
    key: `${device.id} ${name}`,
    amount: consumedOf(each, capacity.get(name)),
    limit: each.value,
  }));
  if (shares.some(({ amount, limit }) => amount > limit)) return undefined;
  return device.isShared ? shares : [{ key: device.id, amount: 1, limit: 1 }];
}

function drawsOf(device: Device, alternative: Alternative): Draws {
  const byDevice = entryOf(knownDraws, alternative, () => new WeakMap());
  return entryOf(byDevice, device, () => ({ draws: computeDraws(device, alternative) })).draws;
}

export function hasCapacityFor(device: Device, alternative: Alternative): boolean {
  return drawsOf(device, alternative) !== undefined;
}

/** As an allocation records it. Undefined for a device that is not shared. */
export function shareOf(device: Device, { capacity }: Alternative): MilliList | undefined {
  return device.isShared
    ? new Map(Array.from(device.capacities, ([name, each]) => [name, consumedOf(each, capacity.get(name))]))
    : undefined;
}

/** It never changes: taking a device gives another. */
export class DeviceUse {
  readonly #used: ReadonlyMap<string, number>;
  /** The devices that some claim has, whole or in part. */
  readonly #taken: ReadonlySet<string>;
  /** The limits of the shared counters. */
  readonly #counters: MilliList;

  constructor(
    counters: MilliList,
    used: ReadonlyMap<string, number> = NO_ENTRIES,
    taken: ReadonlySet<string> = new Set(),
  ) {
    this.#counters = counters;
    this.#used = used;
    this.#taken = taken;
  }

  /** `share` is undefined for a device that is taken whole. */
  with(allocations: readonly { readonly device: Device; readonly share: MilliList | undefined }[]): DeviceUse {
    const [used, taken] = [new Map(this.#used), new Set(this.#taken)];
    for (const { device, share } of allocations) {
      // A device draws on its counters once, however many share it.
      for (const [key, amount] of taken.has(device.id) ? [] : device.counters) increment(used, key, amount);
      taken.add(device.id);
      if (!share) used.set(device.id, 1);
      for (const [name, amount] of share ?? []) increment(used, `${device.id} ${name}`, amount);
    }
    return new DeviceUse(this.#counters, used, taken);
  }

  taking(device: Device, alternative: Alternative): DeviceUse {
    return this.with([{ device, share: shareOf(device, alternative) }]);
  }

  /** How many more times the device could be allocated like this. It has a fraction, so below 1 means not at all. */
  timesLeft(device: Device, alternative: Alternative): number {
    const draws = drawsOf(device, alternative);
    if (!draws || this.isTakenWhole(device) || !this.hasCountersFor(device)) return 0;
    let times = Infinity;
    for (const { key, amount, limit } of draws)
      if (amount > 0) times = Math.min(times, (limit - (this.#used.get(key) ?? 0)) / amount);
    return times;
  }

  get isOverdrawn(): boolean {
    return [...this.#counters].some(([key, limit]) => (this.#used.get(key) ?? 0) > limit);
  }

  isTakenWhole({ id }: Device): boolean {
    return this.#used.has(id);
  }

  hasCountersFor({ id, counters }: Device): boolean {
    if (counters.size === 0 || this.#taken.has(id)) return true;
    return [...counters].every(
      ([key, amount]) => (this.#used.get(key) ?? 0) + amount <= (this.#counters.get(key) ?? 0),
    );
  }

  /** Equal for two devices, of any nodes, that have the same left. */
  stateOf(device: Device): string {
    const { id, pool, isShared, capacities, counters } = device;
    const shares = Array.from(capacities, ([name, capacity]) => [name, capacity, this.#used.get(`${id} ${name}`)]);
    const draws = Array.from(counters, ([key, amount]) => [
      key.slice(pool.length),
      amount,
      this.#counters.get(key),
      this.#used.get(key),
    ]);
    return JSON.stringify([isShared, this.#taken.has(id), this.isTakenWhole(device), shares, draws]);
  }

  /** From 0 to 1. A partition that overlaps one in use counts as full. */
  fullnessOf(device: Device): number {
    if (this.isTakenWhole(device) || !this.hasCountersFor(device)) return 1;
    return largest(
      Array.from(
        device.capacities,
        ([name, { value }]) => (this.#used.get(`${device.id} ${name}`) ?? 0) / (value || 1),
      ),
    );
  }
}
