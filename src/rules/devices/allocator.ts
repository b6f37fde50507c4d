// Finds devices on one node for some claims as kube-scheduler does: depth first, and the first solution wins.
import type { Cluster } from '../../cache/cluster.ts';
import type { NodeInfo } from '../../cache/node-info.ts';
import type { Alternative, Device, DeviceRequest, ResourceClaim } from '../../model/devices/devices.ts';
import type { Features } from '../../model/release.ts';
import { Inventory, type Pool } from './inventory.ts';
import { type Selection, select } from './selectors.ts';

const MOST_DEVICES_PER_CLAIM = 32;
/** The search is exponential. It gives up on a node after trying this many devices. */
const MOST_STEPS = 10_000;

export interface Wanted {
  readonly claim: ResourceClaim;
  readonly request: DeviceRequest;
}

export interface Choice extends Wanted {
  readonly alternative: Alternative;
  readonly device: Device;
}

type Failure = Exclude<Selection, boolean>;

/** `unmet` is the last request that the search reached. */
export type AllocationResult =
  { readonly choices: readonly Choice[] } | { readonly unmet: Wanted; readonly invalidPools: boolean } | Failure;

/** Ends the search. */
class Abort extends Error {
  constructor(readonly failure: Failure) {
    super('the search for devices was aborted');
  }
}

function constraintsHold(choice: Choice, earlier: readonly Choice[]): boolean {
  return choice.claim.spec.constraints.every(({ requests, attribute }) => {
    const covers = ({ claim, request, alternative }: Choice): boolean =>
      claim === choice.claim &&
      (requests.length === 0 || requests.includes(request.name) || requests.includes(alternative.name));
    if (!covers(choice)) return true;
    const own = choice.device.attributes.get(attribute);
    const other = earlier.find(covers)?.device.attributes.get(attribute) ?? own;
    return own !== undefined && own.type === other?.type && own.value === other.value;
  });
}

/** It is good until the cluster changes. */
export class Allocator {
  readonly inventory: Inventory;
  readonly #cluster: Cluster;
  readonly #features: Features;

  constructor(cluster: Cluster, features: Features) {
    this.inventory = new Inventory(cluster, features);
    this.#cluster = cluster;
    this.#features = features;
  }

  /** Whether the device is of the alternative's class, and passes its selectors. */
  selects({ className, selectors }: Alternative, claim: ResourceClaim, device: Device): Selection {
    const ofClass = select(
      this.#cluster.stores.DeviceClass.get(className)?.selectors ?? [],
      `class ${className}`,
      device,
    );
    const selected = ofClass === true ? select(selectors, `claim ${claim.namespace}/${claim.name}`, device) : ofClass;
    return selected === true && device.unjudged !== undefined
      ? { unjudged: `devices with ${device.unjudged}` }
      : selected;
  }

  /** The claims must not be allocated yet. */
  allocate(claims: readonly ResourceClaim[], node: NodeInfo): AllocationResult {
    const all = this.inventory.poolsOn(node);
    const wanted = claims.flatMap((claim) => claim.spec.requests.map((request) => ({ claim, request })));
    const usable = all.filter(
      ({ incomplete, invalid }) => !this.#features.skipsBrokenPools || !(incomplete || invalid),
    );
    const search = new Search(
      this,
      wanted,
      usable,
      all.find(({ incomplete, invalid }) => incomplete || invalid),
    );
    try {
      const unmet = search.from(0) ? undefined : wanted[search.deepest];
      return unmet ? { unmet, invalidPools: all.some(({ invalid }) => invalid) } : { choices: search.choices };
    } catch (error) {
      if (error instanceof Abort) return error.failure;
      throw error;
    }
  }
}

interface Candidate {
  readonly device: Device;
  /** What ends the search if it gets as far as this device. */
  readonly failure?: Failure;
}

class Search {
  readonly choices: Choice[] = [];
  deepest = 0;
  readonly #allocator: Allocator;
  readonly #wanted: readonly Wanted[];
  readonly #pools: readonly Pool[];
  readonly #broken: Pool | undefined;
  #steps = 0;

  constructor(allocator: Allocator, wanted: readonly Wanted[], pools: readonly Pool[], broken: Pool | undefined) {
    this.#allocator = allocator;
    this.#wanted = wanted;
    this.#pools = pools;
    this.#broken = broken;
  }

  /** Whether the requests from this index on can be met. */
  from(index: number): boolean {
    const wanted = this.#wanted[index];
    if (!wanted) return true;
    this.deepest = Math.max(index, this.deepest);
    return wanted.request.alternatives.some((alternative, rank) => {
      // kube-scheduler 1.34 refuses some of these although they can be met.
      if (alternative.count === 'all' && rank > 0)
        throw new Abort({ unjudged: 'allocationMode All in an alternative other than the first' });
      const candidates = this.#candidates(wanted, alternative);
      const count = alternative.count === 'all' ? candidates.length : alternative.count;
      const total = count + this.choices.filter(({ claim }) => claim === wanted.claim).length;
      if (total > MOST_DEVICES_PER_CLAIM && wanted.request.alternatives.length === 1) {
        const error = `claim ${wanted.claim.key}: number of requested devices ${total} exceeds the claim limit of ${MOST_DEVICES_PER_CLAIM}`;
        throw new Abort({ error });
      }
      if (count === 0 || total > MOST_DEVICES_PER_CLAIM) return false;
      const then = (): boolean => this.from(index + 1);
      return this.#choose({ ...wanted, alternative }, candidates, count, then);
    });
  }

  #step(steps: number): void {
    if ((this.#steps += steps) > MOST_STEPS)
      throw new Abort({ unjudged: 'claims that can be met in too many ways to try' });
  }

  /** For a count, the free devices that may match. For All, every one that does. */
  #candidates({ claim, request }: Wanted, alternative: Alternative): Candidate[] {
    const takesAll = alternative.count === 'all';
    if (takesAll && this.#broken) {
      const { id, incomplete } = this.#broken;
      const state = incomplete ? 'currently being updated' : 'currently invalid';
      throw new Abort({
        error: `claim ${claim.key}, request ${request.name}: asks for all devices, but resource pool ${id} is ${state}`,
      });
    }
    const candidates = this.#pools.flatMap(({ id, devices, invalid }) =>
      devices.flatMap((device): Candidate[] => {
        // A device that berth cannot judge may be one that several claims share.
        if (!takesAll && device.unjudged === undefined && !this.#isFree(device, claim, alternative)) return [];
        const selected = this.#allocator.selects(alternative, claim, device);
        if (selected === false) return [];
        if (selected !== true) return [{ device, failure: selected }];
        return [{ device, failure: invalid ? { error: `pool ${id} is invalid` } : undefined }];
      }),
    );
    this.#step(candidates.length);
    const { failure } = candidates.find((each) => each.failure) ?? {};
    // With too few devices, or with All, kube-scheduler looks at each.
    if (failure && (alternative.count === 'all' || candidates.length < alternative.count)) throw new Abort(failure);
    return candidates;
  }

  #isFree(device: Device, claim: ResourceClaim, { adminAccess }: Alternative): boolean {
    if (this.choices.some((choice) => choice.device === device && (!adminAccess || choice.claim === claim)))
      return false;
    return adminAccess || !this.#allocator.inventory.holderOf(device);
  }

  /** Chooses `count` of the candidates in such a way that `then` succeeds. */
  #choose(
    wanted: Omit<Choice, 'device'>,
    candidates: readonly Candidate[],
    count: number,
    then: () => boolean,
  ): boolean {
    if (count === 0) return then();
    for (const [index, { device, failure }] of candidates.entries()) {
      if (failure) throw new Abort(failure);
      if (candidates.length - index < count) continue;
      this.#step(1);
      const { claim, request, alternative } = wanted;
      const choice = { ...wanted, device };
      if (!this.#isFree(device, claim, alternative)) continue;
      if (!constraintsHold(choice, this.choices)) {
        if (alternative.count !== 'all') continue;
        const error = `claim ${claim.key}, request ${request.name}: cannot add device ${device.id} because a claim constraint would not be satisfied`;
        throw new Abort({ error });
      }
      this.choices.push(choice);
      if (this.#choose(wanted, candidates.slice(index + 1), count - 1, then)) return true;
      this.choices.pop();
    }
    return false;
  }
}
