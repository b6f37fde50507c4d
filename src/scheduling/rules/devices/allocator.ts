// Finds devices on one node for some claims as kube-scheduler does: depth first, and the first solution wins.
import { isDeepStrictEqual } from 'node:util';
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Device } from '../../../cluster/model/devices/devices.ts';
import type { Alternative, DeviceRequest, ResourceClaim } from '../../../cluster/model/devices/resource-claims.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { DeviceUse, hasCapacityFor } from './device-use.ts';
import { type Pool, devicesOn, selects, taintAgainst } from './inventory.ts';
import type { Selection } from './selectors.ts';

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

/** `unmet` is the last request that the search reached. With `caveat`, kube-scheduler may not find the choices. */
export type AllocationResult =
  | { readonly choices: readonly Choice[]; readonly caveat?: string }
  | { readonly unmet: Wanted; readonly invalidPools: boolean }
  | Failure;

/** Ends the search. */
class Abort extends Error {
  constructor(readonly failure: Failure) {
    super('the search for devices was aborted');
  }
}

function constraintsHold(choice: Choice, earlier: readonly Choice[]): boolean {
  return choice.claim.spec.constraints.every(({ requests, attribute, isDistinct }) => {
    const covers = ({ claim, request, alternative }: Choice): boolean =>
      claim === choice.claim &&
      (requests.length === 0 || requests.includes(request.name) || requests.includes(alternative.name));
    if (!covers(choice)) return true;
    const own = choice.device.attributes.get(attribute);
    const isSame = ({ device }: Choice): boolean => isDeepStrictEqual(device.attributes.get(attribute), own);
    return own !== undefined && earlier.filter(covers).every((other) => isSame(other) !== isDistinct);
  });
}

/** The claims must not be allocated yet. */
export function allocate(
  claims: readonly ResourceClaim[],
  node: NodeInfo,
  cluster: Cluster,
  features: Features,
): AllocationResult {
  const { pools, use } = devicesOn(node, cluster, features);
  const wanted = claims.flatMap((claim) => claim.spec.requests.map((request) => ({ claim, request })));
  const isBroken = ({ incomplete, invalid }: Pool): boolean => incomplete || invalid;
  const usable = pools.filter((pool) => !features.skipsBrokenPools || !isBroken(pool));
  const search = new Search(cluster, use, wanted, usable, pools.find(isBroken));
  try {
    const unmet = search.from(0) ? undefined : wanted[search.deepest];
    return unmet
      ? { unmet, invalidPools: pools.some(({ invalid }) => invalid) }
      : { choices: search.choices, caveat: search.caveat };
  } catch (error) {
    if (error instanceof Abort) return error.failure;
    throw error;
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
  readonly #cluster: Cluster;
  /** With the choices so far. */
  #use: DeviceUse;
  readonly #wanted: readonly Wanted[];
  readonly #pools: readonly Pool[];
  readonly #broken: Pool | undefined;
  /** Partitions that had their counters, and were turned down for a taint or a constraint. */
  readonly #passedOver = new Set<Device>();
  #steps = 0;

  constructor(
    cluster: Cluster,
    use: DeviceUse,
    wanted: readonly Wanted[],
    pools: readonly Pool[],
    broken: Pool | undefined,
  ) {
    this.#cluster = cluster;
    this.#use = use;
    this.#wanted = wanted;
    this.#pools = pools;
    this.#broken = broken;
  }

  /** kube-scheduler does not give back the counters of a partition that it has passed over. */
  get caveat(): string | undefined {
    const chosen = new Set(this.choices.map(({ device }) => device));
    const passedOver = [...this.#passedOver].filter((device) => !chosen.has(device));
    const mayRunShort =
      passedOver.length > 0 &&
      [...chosen].some(({ counters }) => counters.size > 0) &&
      this.#use.with(passedOver.map((device) => ({ device, share: undefined }))).isOverdrawn;
    return mayRunShort ? 'partitions that overlap one which a taint or a constraint rules out' : undefined;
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
        // kube-scheduler does not try its selectors on a device that is taken whole.
        if (!takesAll && !alternative.adminAccess && this.#use.isTakenWhole(device)) return [];
        const selected = selects(alternative, `claim ${claim.namespace}/${claim.name}`, device, this.#cluster);
        if (selected === false || (selected === true && !hasCapacityFor(device, alternative))) return [];
        // A device that All cannot have fails the request. Earlier releases leave out a shared one that is too full.
        const mayLeaveOut = !takesAll || (device.isShared && !this.#cluster.features.fullSharedDeviceFailsAll);
        if (selected === true && mayLeaveOut && !this.#isFree(device, claim, alternative)) return [];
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

  #isFree(device: Device, claim: ResourceClaim, alternative: Alternative): boolean {
    if (taintAgainst(alternative, device, this.#cluster)) return this.#passOver(device);
    if (
      !device.isShared &&
      this.choices.some((choice) => choice.device === device && (!alternative.adminAccess || choice.claim === claim))
    )
      return false;
    return alternative.adminAccess || this.#use.timesLeft(device, alternative) >= 1;
  }

  #passOver(device: Device): false {
    if (device.counters.size > 0 && this.#use.hasCountersFor(device)) this.#passedOver.add(device);
    return false;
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
        this.#passOver(device);
        if (alternative.count !== 'all') continue;
        const error = `claim ${claim.key}, request ${request.name}: cannot add device ${device.id} because a claim constraint would not be satisfied`;
        throw new Abort({ error });
      }
      const before = this.#use;
      if (!alternative.adminAccess) this.#use = before.taking(device, alternative);
      this.choices.push(choice);
      if (this.#choose(wanted, candidates.slice(index + 1), count - 1, then)) return true;
      this.choices.pop();
      this.#use = before;
    }
    return false;
  }
}
