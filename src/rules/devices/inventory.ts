// Which devices reach a node, and which claims hold them.
import type { Cluster } from '../../cache/cluster.ts';
import type { NodeInfo } from '../../cache/node-info.ts';
import type { Device, ResourceClaim, ResourceSlice } from '../../model/devices/devices.ts';
import { matchesNodeSelector } from '../../model/nodes/node-selector.ts';
import type { Features } from '../../model/release.ts';
import { groupBy } from '../../util/collections.ts';
import { compareText } from '../../util/text.ts';

export interface Pool {
  readonly id: string;
  /** Those of its newest generation that reach the node. */
  readonly slices: readonly ResourceSlice[];
  readonly devices: readonly Device[];
  /** Some of its slices are missing. */
  readonly incomplete: boolean;
  /** Two of its devices have one name. */
  readonly invalid: boolean;
}

function newest(slices: readonly ResourceSlice[]): ResourceSlice[] {
  const generation = slices.reduce((highest, slice) => Math.max(highest, slice.generation), -Infinity);
  return slices.filter((slice) => slice.generation === generation);
}

/** It is good until the cluster changes. */
export class Inventory {
  readonly #cluster: Cluster;
  readonly #features: Features;
  #holders: Map<string, ResourceClaim> | undefined;
  #slicesByPool: Map<string, ResourceSlice[]> | undefined;

  constructor(cluster: Cluster, features: Features) {
    this.#cluster = cluster;
    this.#features = features;
  }

  holderOf({ id }: Device): ResourceClaim | undefined {
    this.#holders ??= new Map(
      [...this.#cluster.stores.ResourceClaim.values()].flatMap((claim) =>
        (claim.allocation?.devices ?? [])
          .filter(({ adminAccess }) => !adminAccess)
          .map((device) => [device.id, claim] as const),
      ),
    );
    return this.#holders.get(id);
  }

  /** In the order in which kube-scheduler searches them from 1.36. Before that its order is arbitrary. */
  poolsOn({ name, object }: NodeInfo): Pool[] {
    const store = this.#cluster.stores.ResourceSlice;
    const shared = [...store.group('')].filter(({ nodeSelector }) => matchesNodeSelector(nodeSelector, object));
    const reaching = [...store.group(name), ...shared].toSorted(
      (a, b) => compareText(a.pool, b.pool) || compareText(a.name, b.name),
    );
    return Array.from(
      groupBy(reaching, ({ pool }) => pool),
      ([id, all]) => {
        const slices = newest(all);
        const devices = slices.flatMap((slice) => slice.devices);
        const invalid = new Set(devices.map((device) => device.id)).size < devices.length;
        return { id, slices, devices, invalid, incomplete: !this.#isComplete(slices) };
      },
    );
  }

  #isComplete(reaching: readonly ResourceSlice[]): boolean {
    const { pool = '', generation, sliceCount } = reaching[0] ?? {};
    if (reaching.length === sliceCount || !this.#features.skipsBrokenPools) return reaching.length === sliceCount;
    this.#slicesByPool ??= groupBy(this.#cluster.stores.ResourceSlice.values(), (slice) => slice.pool);
    const everywhere = newest(this.#slicesByPool.get(pool) ?? []);
    return everywhere.length === sliceCount && everywhere[0]?.generation === generation;
  }
}
