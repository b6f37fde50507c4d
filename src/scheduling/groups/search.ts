// Finds a node for every member of a group, or for none. Every verb and command asks here.
import type { Choice, Mode } from './node-choice.ts';
import type { Demand } from './demand.ts';
import type { Placement } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { sortedByRank, sumOf } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { bindPod, removePod } from '../cycle/bind-pod.ts';
import type { GangSettings } from '../rules/extra/gang.ts';
import type { Context } from '../rules/rule.ts';
import { termSelects } from '../rules/upstream/inter-pod-affinity.ts';
import { type Clearing, demandsOf } from './demand.ts';
import { type Domain, Survey } from './domains.ts';
import { NodeChoice } from './node-choice.ts';
import { type Member, type Part, partsOf } from './parts.ts';

/** Up to this many members, every arrangement is tried before the search gives up. */
const MOST_FOR_EXHAUSTIVE = 12;
/** One pass tries this many places for a member, and ten more for each member. */
const MOST_TRIES = 2000;

export interface GroupRequest {
  readonly members: readonly Member[];
  /** The members that have a node already. */
  readonly placed: readonly Placement[];
  readonly settings: GangSettings;
}

export interface GroupPlacement {
  /** In the order in which they can be bound. */
  readonly places: readonly (Member & Choice)[];
  /** That of its first part. */
  readonly domain: string;
}

/** Where a group that has no place comes closest. */
export interface Shortfall {
  /** The labels that its pods must share. */
  readonly required: readonly string[];
  readonly domain: Domain | undefined;
  /** How many members fit. */
  readonly fitting: number;
  /** The one that then finds no node. */
  readonly stuck: Member | undefined;
  /** The search ended at its bound, so there may be a placement. */
  readonly isCutShort?: boolean;
}

type Place = Member & Choice;
type Queued = readonly [Member, Demand];

/** What follows once a part has failed in a domain, or is whole. */
interface Continuation {
  onStuck(fitting: number, member: Member): void;
  onWhole(places: readonly Place[], context: Context): Steps<readonly Place[] | undefined>;
}

/** Those that follow another member cannot be placed before it, and those with a nomination should keep it. */
function inOrder(demands: readonly Demand[], { cluster }: Context): Queued[] {
  const follows = (pod: Pod): boolean =>
    pod.podTerms.some((term) => term.kind === 'affinity' && !termSelects(term, pod, cluster));
  const all = demands.flatMap((demand) => demand.members.map((member) => [member, demand] as const));
  return sortedByRank(all, ([{ pod }]) => [Number(follows(pod)), Number(pod.nominatedNodeName === '')]);
}

export function takePlace({ pod, profile, node, removed }: Place, context: Context, clearing?: Clearing): void {
  const { cluster } = context;
  for (const other of removed) {
    if (clearing?.freesDevices) removePod(other, cluster);
    else cluster.placements.remove(other.uid);
  }
  const target = cluster.nodes.get(node);
  if (target) bindPod(pod, target, profile, context);
}

function forked(context: Context): Context {
  return { ...context, cluster: context.cluster.fork() };
}

/** One pass over the parts, in one mode. */
class Pass {
  closest: Shortfall | undefined;
  /** Another way to choose nodes could find what this one has not. */
  mayHaveMissed = false;
  domain = '';
  triesLeft: number;
  readonly #parts: readonly Part[];
  readonly #mode: Mode;
  readonly #clearing: Clearing | undefined;

  constructor(parts: readonly Part[], mode: Mode, clearing: Clearing | undefined) {
    this.#parts = parts;
    this.#mode = mode;
    this.#clearing = clearing;
    this.triesLeft = MOST_TRIES + 10 * sumOf(parts, ({ members }) => members.length);
  }

  /** Places the parts from this one on. */
  *run(index: number, before: readonly Place[], context: Context): Steps<readonly Place[] | undefined> {
    const part = this.#parts[index];
    if (!part) return before;
    const note = (domain: Domain | undefined, fitting: number, stuck: Member | undefined): void => {
      if (fitting > (this.closest?.fitting ?? -1)) this.closest = { required: part.required, domain, fitting, stuck };
    };
    const demands = yield* demandsOf(part.members, context, this.#clearing);
    if ('pod' in demands) {
      note(undefined, before.length, demands);
      return undefined;
    }
    const survey = new Survey(part, demands, this.#clearing);
    yield* survey.take(context.cluster.nodes.all());
    const queue = inOrder(demands, context);
    const isExact = this.#parts.length === 1 && demands.length === 1 && demands.every(({ isLocal }) => isLocal);
    let hasTried = false;
    for (const domain of survey.candidates(new Set(part.members.map(({ pod }) => pod.nominatedNodeName)))) {
      if (this.triesLeft <= 0) break;
      yield;
      [hasTried, this.mayHaveMissed] = [true, this.mayHaveMissed || !isExact];
      const found = yield* this.#fill(
        queue,
        before,
        new NodeChoice(domain, this.#mode, this.#clearing),
        forked(context),
        {
          onStuck: (fitting, stuck) => note(domain, fitting, stuck),
          onWhole: (places, after) => this.run(index + 1, places, after),
        },
      );
      if (found && index === 0) this.domain = domain.name;
      if (found) return found;
    }
    const [roomiest] = hasTried ? [] : survey.all();
    const fitting = Math.min(roomiest?.room ?? 0, part.members.length - 1);
    if (!hasTried) note(roomiest, before.length + fitting, queue[fitting]?.[0]);
    return undefined;
  }

  /** It changes `context`. */
  *#fill(
    queue: readonly Queued[],
    before: readonly Place[],
    nodes: NodeChoice,
    context: Context,
    next: Continuation,
  ): Steps<readonly Place[] | undefined> {
    const places = [...before];
    if (this.#mode === 'exhaustive' && queue.length > 0)
      return yield* this.#branch(queue, before, nodes, context, next);
    for (const [member, demand] of queue) {
      const [choice] = --this.triesLeft < 0 ? [] : yield* nodes.choicesFor(member, demand, context);
      if (!choice) {
        next.onStuck(places.length, member);
        return undefined;
      }
      const place = { ...member, ...choice };
      takePlace(place, context, this.#clearing);
      places.push(place);
      yield;
    }
    return yield* next.onWhole(places, context);
  }

  /** Tries every node for the next member. A spread depends on the order, so then any member may be the next. */
  *#branch(
    queue: readonly Queued[],
    before: readonly Place[],
    nodes: NodeChoice,
    context: Context,
    next: Continuation,
  ): Steps<readonly Place[] | undefined> {
    const isOrdered = queue.some(([{ pod }]) => pod.spread.length > 0);
    for (const [index, [member, demand]] of queue.slice(0, isOrdered ? undefined : 1).entries()) {
      if (--this.triesLeft < 0) return undefined;
      const choices = yield* nodes.choicesFor(member, demand, context);
      if (choices.length === 0) next.onStuck(before.length, member);
      for (const choice of choices) {
        const [place, trial] = [{ ...member, ...choice }, forked(context)];
        const places = [...before, place];
        if (!nodes.isNew(places)) continue;
        takePlace(place, trial, this.#clearing);
        const found = yield* this.#fill(queue.toSpliced(index, 1), places, nodes, trial, next);
        if (found) return found;
        yield;
      }
    }
    return undefined;
  }
}

/** It changes nothing. With `clearing`, the placement may need other pods to leave, as few or as cheap as berth finds. */
export function* placeGroup(
  { members, placed, settings }: GroupRequest,
  given: Context,
  clearing?: Clearing,
): Steps<GroupPlacement | Shortfall> {
  const context = { ...forked(given), phase: undefined };
  for (const { pod } of members) {
    context.cluster.placements.remove(pod.uid);
    // The members must not keep each other off the nodes that they are nominated for.
    if (context.cluster.nominations.get(pod.key)) context.cluster.nominations.delete(pod.key);
  }
  const parts = partsOf(members, placed, settings, context.cluster);
  let shortfall: Shortfall = { required: [], domain: undefined, fitting: 0, stuck: undefined };
  for (const mode of ['scores', members.length <= MOST_FOR_EXHAUSTIVE ? 'exhaustive' : 'packing'] as const) {
    const pass = new Pass(parts, mode, clearing);
    const places = yield* pass.run(0, [], context);
    if (places) return { places, domain: pass.domain };
    if (pass.closest && pass.closest.fitting >= shortfall.fitting) shortfall = pass.closest;
    if (pass.triesLeft <= 0) shortfall = { ...shortfall, isCutShort: true };
    if (!pass.mayHaveMissed) break;
  }
  return shortfall;
}

export function removedBy({ places }: GroupPlacement): Pod[] {
  return places.flatMap(({ removed }) => removed);
}
