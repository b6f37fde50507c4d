// The nodes of one domain that a member of a group may take, the best first.
import { NodeInfo } from '../../cluster/cache/node-info.ts';
import { shareOfNode } from '../../cluster/cache/share-of-node.ts';
import { type Pod, usesVolumes } from '../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../cluster/model/pods/signature.ts';
import { NONE, entryOf, sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { removePod } from '../cycle/bind-pod.ts';
import { enforcedFilters } from '../cycle/filter-runner.ts';
import { runnerFor } from '../cycle/filter.ts';
import { DryRun } from '../cycle/preemption/dry-run.ts';
import { Ranking } from '../cycle/rank.ts';
import type { Context } from '../rules/rule.ts';
import type { Clearing, Demand } from './demand.ts';
import type { Domain } from './domains.ts';
import type { Member } from './parts.ts';

/** Each member is scored on this many nodes that fit. In a larger domain they are those that were best for the first. */
const WINDOW = 32;
const NODES_PER_STEP = 1000;

export interface Choice {
  readonly node: string;
  readonly removed: readonly Pod[];
}

/** `scores` follows the profile, `packing` fills nodes up, and `exhaustive` offers every node. */
export type Mode = 'scores' | 'packing' | 'exhaustive';

export class NodeChoice {
  readonly #domain: Domain;
  readonly #mode: Mode;
  readonly #clearing: Clearing | undefined;
  readonly #shortlists = new Map<Demand, Set<string>>();
  readonly #tried = new Set<string>();
  readonly #sorts = new Map<string, number>();
  readonly #sortsByPod = new Map<Pod, number>();

  constructor(domain: Domain, mode: Mode, clearing: Clearing | undefined) {
    this.#domain = domain;
    this.#mode = mode;
    this.#clearing = clearing;
  }

  /** Whether these places have not been tried yet, in this order or with alike members swapped. */
  isNew(places: readonly (Member & Choice)[]): boolean {
    const sortOf = (pod: Pod): number =>
      entryOf(this.#sortsByPod, pod, () => {
        const key = signatureOf(pod, 'size', 'nodes', 'company') + (usesVolumes(pod) ? pod.uid : '');
        return entryOf(this.#sorts, key, () => this.#sorts.size);
      });
    const key = places
      .map(({ pod, node }) => `${sortOf(pod)} ${node}`)
      .toSorted()
      .join();
    return this.#tried.size < this.#tried.add(key).size;
  }

  *choicesFor(member: Member, demand: Demand, context: Context): Steps<Choice[]> {
    const { pod, profile } = member;
    const { nodes } = context.cluster;
    const names = this.#shortlists.get(demand) ?? (yield* this.#shortlist(member, demand, context));
    const runner = runnerFor(pod, profile, context);
    const fitting: NodeInfo[] = [];
    const nominated = names.has(pod.nominatedNodeName) ? nodes.get(pod.nominatedNodeName) : undefined;
    if (nominated && runner.passes(nominated)) fitting.push(nominated);
    for (const name of fitting.length > 0 && this.#mode !== 'exhaustive' ? NONE : names) {
      const node = nodes.get(name);
      if (node && node !== nominated && runner.passes(node)) fitting.push(node);
      else if (this.#mode !== 'exhaustive' && !this.#clearing && !(node && runner.mayPass(node))) names.delete(name);
      if (fitting.length >= WINDOW) break;
    }
    if (fitting.length === 0)
      return this.#clearing ? yield* this.#vacate(member, demand, names, this.#clearing, context) : [];
    const ranking =
      fitting.length > 1 && this.#mode !== 'packing' ? new Ranking(pod, profile, fitting, context) : undefined;
    const ordered =
      ranking?.order().flatMap((index) => fitting[index] ?? []) ??
      sortedByRank(fitting, (node) => [-shareOfNode(node.requested, node)]);
    return ordered
      .slice(0, this.#mode === 'exhaustive' ? WINDOW : 1)
      .map(({ name }) => ({ node: name, removed: NONE }));
  }

  *#shortlist({ pod, profile }: Member, demand: Demand, context: Context): Steps<Set<string>> {
    let nodes = this.#domain.nodes.filter((node) => demand.placesOn(node) > 0);
    if (nodes.length > WINDOW && !this.#clearing) {
      // Most scores are remembered, so this spreads the work of the whole ranking over several steps.
      for (let start = 0; start < nodes.length; start += NODES_PER_STEP) {
        new Ranking(pod, profile, nodes.slice(start, start + NODES_PER_STEP), context).topTwo();
        yield;
      }
      const ranking = new Ranking(pod, profile, nodes, context);
      yield;
      nodes = ranking.order().flatMap((index) => ranking.nodes[index] ?? []);
      yield;
    }
    return entryOf(this.#shortlists, demand, () => new Set(nodes.map(({ name }) => name)));
  }

  /** The cheapest node that would take the member once some pods have left it. */
  *#vacate(
    { pod, profile }: Member,
    demand: Demand,
    names: Set<string>,
    clearing: Clearing,
    context: Context,
  ): Steps<Choice[]> {
    for (;;) {
      let cheapest: { readonly node: NodeInfo; readonly cost: number } | undefined;
      for (const name of names) {
        const node = context.cluster.nodes.get(name);
        const vacancy = node && demand.vacancyOn(node);
        const cost = name === pod.nominatedNodeName && vacancy ? -1 : vacancy?.cost;
        if (node && cost !== undefined && cost < (cheapest?.cost ?? Infinity)) cheapest = { node, cost };
      }
      if (!cheapest) return [];
      const { node } = cheapest;
      const removable = clearing.removable(node);
      const deviceUsers = demand.deviceUsersAmong(removable, node, context);
      const cluster = context.cluster.fork();
      for (const user of deviceUsers) removePod(user, cluster);
      const dryRun = new DryRun(pod, enforcedFilters(profile.filters, pod, context.now), { ...context, cluster });
      const removed = dryRun.victimsAmong(
        cluster.nodes.get(node.name) ?? node,
        removable.filter((each) => !deviceUsers.includes(each.pod)),
      );
      if (removed) return [{ node: node.name, removed: [...deviceUsers, ...removed] }];
      names.delete(node.name);
      yield;
    }
  }
}
