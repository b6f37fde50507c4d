// What the free room of each node is worth to a mix of pods, and how much of that a pod would take.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Alternative } from '../../../cluster/model/devices/resource-claims.ts';
import { belongsToNode } from '../../../cluster/model/pods/pod.ts';
import { type Resources, amountsOf, isExtendedResource } from '../../../cluster/model/resources/resources.ts';
import { entryOf, increment } from '../../../util/collections.ts';
import type { Context } from '../rule.ts';
import type { MixEntry } from './pod-mix.ts';
import type { PodNeeds } from './pod-needs.ts';
import { NodeRoom } from './room.ts';

/** It is out of date once this part of the pods has changed, and at the latest after so many changes or so long. */
const STALE = { share: 1 / 8, changes: 300, ms: 60_000 };
/** Added to the places for each sort of pod, so that the last few are dear but not priceless. */
const SPARE_PLACES = 5;
/** A node that is not in use yet counts as losing so much more, for the sake of large sorts that have not come yet. */
const OF_UNUSED_NODE = 0.2;
/** Of two nodes that lose the same, the fuller wins. */
const TIE_BREAK = 0.001;

interface Sort {
  readonly entry: MixEntry;
  /** What one place for it is worth: its pods, over the places that the cluster has left for it. */
  price: number;
}

interface Places {
  readonly sort: Sort;
  readonly count: number;
}

function lossOf({ sort, count }: Places, after: NodeRoom): number {
  return sort.price * (count - after.usable(sort.entry.needs));
}

/** Nodes in the same state share one, and most nodes of a packed cluster are in a few. */
interface State {
  /** The sorts that fit, each with its places. */
  readonly places: readonly Places[];
  /** By a pod's needs. */
  readonly losses: Map<string, number>;
}

interface Valued {
  readonly room: NodeRoom;
  readonly state: State;
  readonly surcharge: number;
}

/** A node with accelerators is in use once one of those is. */
export function isInUse({ name, allocatable, placements }: NodeInfo, { stores }: Cluster): boolean {
  const isAccelerated = (resources: Resources): boolean =>
    amountsOf(resources).some(([each]) => isExtendedResource(each));
  const isPlain = !isAccelerated(allocatable) && stores.ResourceSlice.group(name).size === 0;
  for (const { pod } of placements)
    if (!belongsToNode(pod) && (isPlain || pod.deviceClaims.length > 0 || isAccelerated(pod.requests))) return true;
  return false;
}

export class Valuation {
  readonly #sorts: readonly Sort[];
  readonly #deviceRequests: readonly Alternative[];
  readonly #reaches: readonly MixEntry['reaches'][];
  readonly #states = new Map<string, State>();
  readonly #byVersion = new WeakMap<object, Valued>();
  readonly #isPlain: boolean;
  readonly #changes: number;
  readonly #madeAt: number;
  readonly #lifetime: number;

  constructor(mix: readonly MixEntry[], { cluster, now }: Context) {
    this.#sorts = mix.map((entry) => ({ entry, price: 0 }));
    this.#deviceRequests = [...new Set(mix.flatMap(({ needs }) => needs.deviceRequests))];
    this.#isPlain = mix.every(({ needs }) => !needs.isAccelerated);
    this.#reaches = [...new Set(mix.map(({ reaches }) => reaches))];
    const [nodesIn, places] = [new Map<State, number>(), new Map<Sort, number>()];
    for (const node of cluster.nodes.all()) increment(nodesIn, this.#valued(node, cluster).state);
    for (const [state, nodes] of nodesIn)
      for (const { sort, count } of state.places) increment(places, sort, nodes * count);
    for (const sort of this.#sorts) sort.price = sort.entry.pods / (SPARE_PLACES + (places.get(sort) ?? 0));
    this.#changes = cluster.placements.changes;
    this.#madeAt = now;
    const pods = mix.reduce((sum, entry) => sum + entry.pods, 0);
    // It takes a pass over the nodes, which a large cluster should not pay for as often.
    this.#lifetime = Math.min(STALE.share * pods, Math.max(STALE.changes, cluster.nodes.size / 4, pods / 20));
  }

  isCurrent({ cluster, now }: Context): boolean {
    return Math.abs(cluster.placements.changes - this.#changes) <= this.#lifetime && now - this.#madeAt < STALE.ms;
  }

  /** `key` is equal for sorts that need the same. */
  lossOn(node: NodeInfo, needs: PodNeeds, key: string, cluster: Cluster): number {
    const { room, state, surcharge } = this.#valued(node, cluster);
    // With only cpu and memory, working it out costs less than remembering it.
    const isPlain = needs.others.length + needs.deviceRequests.length === 0 && this.#isPlain;
    const suited = isPlain ? undefined : key + room.suitability(needs.deviceRequests);
    let loss = suited === undefined ? undefined : state.losses.get(suited);
    if (loss === undefined) {
      const after = room.with(needs);
      loss = Number.EPSILON;
      for (const each of state.places) loss += lossOf(each, after);
      if (suited !== undefined) state.losses.set(suited, loss);
    }
    return loss * (1 + surcharge);
  }

  lossesByNeeds(node: NodeInfo, needs: PodNeeds, cluster: Cluster): [MixEntry, number][] {
    const { room, state } = this.#valued(node, cluster);
    const after = room.with(needs);
    return state.places.map((each) => [each.sort.entry, lossOf(each, after)]);
  }

  #valued(node: NodeInfo, cluster: Cluster): Valued {
    return entryOf(this.#byVersion, node.version, () => {
      const room = new NodeRoom(node, cluster);
      const key = `${this.#reaches.map((reaches) => Number(reaches(node.object))).join('')} ${room.stateFor(this.#deviceRequests)}`;
      const state = entryOf(this.#states, key, () => {
        const places = this.#sorts
          .filter(({ entry }) => entry.reaches(node.object))
          .map((sort) => ({ sort, count: room.usable(sort.entry.needs) }));
        return { places: places.filter(({ count }) => count > 0), losses: new Map() };
      });
      const free = 1 - node.requested.cpu / (node.allocatable.cpu || 1);
      return { room, state, surcharge: TIE_BREAK * free + (isInUse(node, cluster) ? 0 : OF_UNUSED_NODE) };
    });
  }
}
