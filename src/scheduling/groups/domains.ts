// The sets of nodes in which a part of a group is tried, the best first.
import type { Demand } from './demand.ts';
import { NodeInfo } from '../../cluster/cache/node-info.ts';
import { NONE, countWhere, groupBy, sortedByRank, sumOf } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import type { Clearing } from './demand.ts';
import type { Part } from './parts.ts';

/** The members of further demands are few, and only the filters judge them. */
const MOST_SURVEYED = 4;
const NODES_PER_STEP = 50;

export interface Domain {
  /** Such as "zone=a, rack=3". Empty for the whole cluster. */
  readonly name: string;
  readonly nodes: readonly NodeInfo[];
  /** How many of the part's members are likely to fit. */
  readonly room: number;
}

function valuesOf({ object: { labels } }: NodeInfo, keys: readonly string[]): string | undefined {
  let name = '';
  for (const key of keys) {
    const value = labels.get(key);
    if (value === undefined) return undefined;
    name += `${name && ', '}${key}=${value}`;
  }
  return name;
}

export function sharesDomain(
  node: NodeInfo,
  { anchors: [anchor], required }: Pick<Part, 'anchors' | 'required'>,
): boolean {
  const name = valuesOf(node, required);
  return name !== undefined && name === (valuesOf(anchor ?? node, required) ?? name);
}

/** The room that the nodes have for one part. */
export class Survey {
  readonly #part: Part;
  readonly #demands: readonly Demand[];
  readonly #clearing: Clearing | undefined;
  /** For each node that some member may fit: the most places for each demand, and last the likely ones for the first. */
  readonly #places = new Map<NodeInfo, readonly number[]>();
  readonly #needed: number;
  readonly #isPartial: boolean;

  constructor(part: Part, demands: readonly Demand[], clearing: Clearing | undefined) {
    this.#part = part;
    this.#demands = demands.slice(0, MOST_SURVEYED);
    this.#isPartial = demands.length > MOST_SURVEYED;
    this.#clearing = clearing;
    this.#needed = demands[0]?.members.length ?? 0;
  }

  *take(nodes: readonly NodeInfo[]): Steps<void> {
    const [first] = this.#demands;
    let seen = 0;
    for (const node of nodes) {
      const mayFit = this.#isPartial || this.#demands.some((demand) => demand.placesOn(node) > 0);
      if (mayFit && sharesDomain(node, this.#part)) {
        this.#places.set(node, [
          ...this.#demands.map((demand) => demand.placesOn(node)),
          first?.likelyPlacesOn(node) ?? 0,
        ]);
      }
      if (++seen % NODES_PER_STEP === 0) yield;
    }
    for (const domain of this.#clearing ? this.all().filter((each) => this.#mayHold(each)) : NONE) {
      for (const node of domain.nodes) {
        first?.vacancyOn(node);
        if (++seen % NODES_PER_STEP === 0) yield;
      }
    }
  }

  /** The required domains, the roomiest first. */
  all(): Domain[] {
    return sortedByRank(this.#divide([...this.#places.keys()], this.#part.required), ({ room }) => [-room]);
  }

  /** Without those that cannot hold the part. `favoured` are the nodes that members are nominated for. */
  *candidates(favoured: ReadonlySet<string>): Iterable<Domain> {
    const { required, preferred, anchors } = this.#part;
    const near = new Set([...favoured, ...anchors.map(({ name }) => name)]);
    const rankOf = (domain: Domain): number[] => [
      Number(domain.room < this.#needed),
      this.#clearing ? this.#costOf(domain, this.#clearing) : 0,
      -countWhere(domain.nodes, ({ name }) => near.has(name)),
      domain.room,
    ];
    const atDepth = (depth: number): Domain[] => {
      const keys = [...new Set([...required, ...preferred.slice(0, depth)])];
      const domains = this.#divide([...this.#places.keys()], keys).filter((each) => this.#mayHold(each));
      const isAnchored = ({ nodes: [node] }: Domain): boolean =>
        node !== undefined && sharesDomain(node, { anchors, required: keys });
      return sortedByRank(domains.filter(isAnchored), rankOf);
    };
    const depths = Array.from({ length: preferred.length + 1 }, (_, index) => preferred.length - index);
    // A closer domain is not worth one more eviction.
    if (this.#clearing) return yield* sortedByRank(depths.flatMap(atDepth), (each) => rankOf(each).slice(0, 2));
    for (const depth of depths) {
      for (const domain of atDepth(depth)) {
        const fewest = this.#cover(domain.nodes, preferred.slice(depth), this.#needed);
        if (fewest.length < domain.nodes.length) yield { ...domain, nodes: fewest };
        yield domain;
      }
    }
  }

  #sum(nodes: readonly NodeInfo[], column: number): number {
    return sumOf(nodes, (node) => this.#places.get(node)?.[column] ?? 0);
  }

  #divide(nodes: readonly NodeInfo[], keys: readonly string[]): Domain[] {
    return [...groupBy(nodes, (node) => valuesOf(node, keys))].flatMap(([name, own]) =>
      name === undefined ? [] : { name, nodes: own, room: this.#sum(own, this.#demands.length) },
    );
  }

  #mayHold({ nodes }: Domain): boolean {
    return this.#demands.every(({ members }, column) => this.#sum(nodes, column) >= members.length);
  }

  /** The nodes of the fewest subdomains that have the room: the largest whole, and then the tightest for the rest. */
  #cover(nodes: readonly NodeInfo[], [key, ...narrower]: readonly string[], needed: number): readonly NodeInfo[] {
    if (key === undefined) return nodes;
    const left = sortedByRank(this.#divide(nodes, [key]), ({ room }) => [-room]);
    const taken: (readonly NodeInfo[])[] = [];
    for (let rest = needed, domain = left.shift(); domain; rest -= domain.room, domain = left.shift()) {
      const last = [domain, ...left].findLast(({ room }) => room >= rest);
      if (last) return [...taken, this.#cover(last.nodes, narrower, rest)].flat();
      taken.push(domain.nodes);
    }
    return nodes;
  }

  /** That of its cheapest nodes, as if each further member on a node cost as much as the first. */
  #costOf({ nodes }: Domain, clearing: Clearing): number {
    const [first] = this.#demands;
    const priced = nodes.map(
      (node) => [first?.vacancyOn(node)?.cost ?? Infinity, this.#sum([node], this.#demands.length)] as const,
    );
    let [total, rest] = [0, this.#needed];
    for (const [cost, places] of priced.toSorted(([a], [b]) => a - b)) {
      if (rest <= 0 || cost === Infinity) break;
      total = clearing.isParallel ? cost : total + cost * Math.min(rest, places);
      rest -= places;
    }
    return total;
  }
}
