// Which pods would have to leave a node so that another fits there.
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { entryOf, sortedByRank } from '../../../util/collections.ts';
import { type Demand, ENOUGH_NODES, type FreeSpace, type Movable, type NodeSpace } from './free-space.ts';

const MOST_LEAVING = 3;
/** How many nodes of a large cluster are looked at, if there is no way on the first of them. */
const MOST_NODES = 1000;

export interface Displacement {
  readonly node: string;
  readonly leaving: readonly Pod[];
}

interface RankedDisplacement extends Displacement {
  /** The size of the pods for which room would have to be made in turn, as a part of the node. */
  readonly unplaced: number;
  readonly slack: number;
}

/** Pods that have room elsewhere go first. Of the others, only one that is smaller in some way is worth a try. */
function displacementOn(
  host: NodeSpace,
  wanted: Demand,
  hasPlace: (demand: Demand) => boolean,
  mayNest: boolean,
): RankedDisplacement | undefined {
  const lack = wanted.amounts.map((amount, at) => (amount > 0 ? amount - (host.free[at] ?? 0) : 0));
  const shareOf = (amounts: Float64Array, limits?: Float64Array): number => {
    let sum = 0;
    for (let at = 0; at < amounts.length; at++)
      sum += Math.max(0, Math.min(amounts[at] ?? 0, limits?.[at] ?? Infinity)) / (host.size[at] || 1);
    return sum;
  };
  const leaving: Pod[] = [];
  let unplaced = 0;
  for (let missing = shareOf(lack); missing > 0; missing = shareOf(lack)) {
    if (leaving.length === MOST_LEAVING) return undefined;
    let [best, most]: [Movable | undefined, number] = [undefined, -Infinity];
    for (const each of host.movable()) {
      const { amounts } = each.demand;
      const gain = shareOf(amounts, lack) / missing;
      if (gain * (MOST_LEAVING - leaving.length) < 1 || leaving.includes(each.pod)) continue;
      const isPlaced = hasPlace(each.demand);
      if (!isPlaced && (!mayNest || amounts.every((amount, at) => amount >= (wanted.amounts[at] ?? 0)))) continue;
      const worth = 2 * Number(isPlaced) + gain - 0.1 * shareOf(amounts);
      if (worth > most) [best, most] = [each, worth];
    }
    if (!best) return undefined;
    const { pod, demand } = best;
    leaving.push(pod);
    if (!hasPlace(demand)) unplaced += shareOf(demand.amounts);
    demand.amounts.forEach((amount, at) => (lack[at] = (lack[at] ?? 0) - amount));
  }
  const slack = shareOf(lack.subarray(0, 2).map((amount) => -amount));
  return leaving.length === 0 ? undefined : { node: host.name, leaving, unplaced, slack };
}

/** The most promising first. `isAllowed` holds for every pod that moves. With `mayNest`, a pod may leave that needs room made for it in turn. */
export function displacementsFor(
  wanted: Demand,
  space: FreeSpace,
  isAllowed: (node: string) => boolean,
  suitsPod: (node: string) => boolean,
  mayNest: boolean,
): Displacement[] {
  const places = new Map<Demand, NodeSpace[]>();
  const ways: RankedDisplacement[] = [];
  const twoPlacesFor = (demand: Demand): NodeSpace[] => {
    const found: NodeSpace[] = [];
    for (const host of space.hosts)
      if (space.hasRoom(host, demand) && isAllowed(host.name) && found.push(host) === 2) break;
    return found;
  };
  let seen = 0;
  space.visit((host) => {
    const hasPlace = (demand: Demand): boolean =>
      entryOf(places, demand, () => twoPlacesFor(demand)).some((each) => each !== host);
    const way = isAllowed(host.name) && suitsPod(host.name) && displacementOn(host, wanted, hasPlace, mayNest);
    if (way) ways.push(way);
    return ++seen < ENOUGH_NODES || (ways.length === 0 && seen < MOST_NODES);
  });
  return sortedByRank(ways, ({ unplaced, leaving, slack }) => [unplaced, leaving.length, slack]);
}
