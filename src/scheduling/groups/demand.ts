// What alike members need of a node. It narrows and orders the search, and the profile's filters still prove each place.
import { NodeInfo, type Placement } from '../../cluster/cache/node-info.ts';
import { HOSTNAME_LABEL } from '../../cluster/model/meta.ts';
import type { PodTerm } from '../../cluster/model/pods/affinity.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { NONE, entryOf, sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { removePod } from '../cycle/bind-pod.ts';
import { FilterRunner } from '../cycle/filter-runner.ts';
import { runnerFor } from '../cycle/filter.ts';
import { DryRun } from '../cycle/preemption/dry-run.ts';
import { sizeOf } from '../policy/node-pools.ts';
import { deviceRequestsOf } from '../rules/devices/usage.ts';
import { needsOfPod } from '../rules/room/pod-needs.ts';
import { NodeRoom } from '../rules/room/room.ts';
import type { Context } from '../rules/rule.ts';
import { dynamicResources } from '../rules/upstream/dynamic-resources.ts';
import { termSelects } from '../rules/upstream/inter-pod-affinity.ts';
import { MOST_MEMBERS } from './group.ts';
import type { Member } from './parts.ts';

/** The pods that a search may take off their nodes, and what that costs. */
export interface Clearing {
  /** Those that should be spared come first. */
  removable(node: NodeInfo): readonly Placement[];
  costOf(removed: readonly Pod[]): number;
  /** The nodes clear at the same time, so the dearest counts and not their sum. */
  readonly isParallel?: boolean;
  /** A pod that goes frees its devices. kube-scheduler's preemption does not count on that. */
  readonly freesDevices?: boolean;
  /** All that `removable` depends on besides the node, as JSON can write it. Without it, nothing is remembered. */
  readonly reads?: unknown;
}

export interface Vacancy {
  readonly removed: readonly Pod[];
  readonly cost: number;
}

/** Members to which the filters that read only the node say the same. */
export class Demand {
  readonly members: Member[] = [];
  readonly #first: Member;
  readonly #runner: FilterRunner;
  readonly #context: Context;
  readonly #clearing: Clearing | undefined;
  readonly #vacancies = new WeakMap<object, Vacancy | false>();
  readonly #leaversOn: (node: NodeInfo) => readonly Pod[] | undefined;
  readonly #placesOn: (node: NodeInfo) => number | undefined;
  #dryRun: DryRun | undefined;

  /** `runner` has the first member's filters. */
  constructor(first: Member, runner: FilterRunner, context: Context, clearing: Clearing | undefined) {
    const { uses, reads } = runner.local;
    const usesDevices = clearing?.freesDevices && first.pod.deviceClaims.length > 0;
    this.#first = first;
    this.#runner = usesDevices
      ? new FilterRunner(
          first.pod,
          uses.filter(({ rule }) => rule !== dynamicResources),
          context,
        )
      : runner;
    this.#context = context;
    this.#clearing = clearing;
    const remember = <T>(question: string, compute: (node: NodeInfo) => T): ((node: NodeInfo) => T | undefined) =>
      clearing && clearing.reads === undefined
        ? compute
        : context.cluster.nodes
            .memo<T>(
              uses.map(({ rule }) => rule),
              [question, uses.map(({ args }) => args), reads, clearing?.reads],
            )
            .around(compute);
    this.#placesOn = remember('places', (node) => this.#count(node));
    this.#leaversOn = clearing ? remember('leavers', (node) => this.#leavers(node, clearing)) : () => NONE;
  }

  get isLocal(): boolean {
    return this.#runner.isLocal;
  }

  /** No more of its members than this fit the node. */
  placesOn(node: NodeInfo): number {
    return this.#placesOn(node) ?? 0;
  }

  /** How many are likely to fit, which for pods with device claims is fewer. */
  likelyPlacesOn(node: NodeInfo): number {
    const [{ pod }, { cluster }, most] = [this.#first, this.#context, this.placesOn(node)];
    if (most === 0) return 0;
    const isAlone = (term: PodTerm): boolean =>
      term.kind === 'antiAffinity' && term.topologyKey === HOSTNAME_LABEL && termSelects(term, pod, cluster);
    if (pod.hostPorts.length > 0 || pod.podTerms.some(isAlone)) return 1;
    if (pod.deviceClaims.length === 0) return most;
    const needs = needsOfPod(pod, cluster, deviceRequestsOf(pod, cluster));
    return Math.max(1, Math.min(most, new NodeRoom(node, cluster).count(needs)));
  }

  /** Who would have to leave the node for one more member, as far as the node alone tells. */
  vacancyOn(node: NodeInfo): Vacancy | undefined {
    const vacate = (): Vacancy | false => {
      const removed = this.#leaversOn(node);
      return removed ? { removed, cost: this.#clearing?.costOf(removed) ?? 0 } : false;
    };
    return entryOf(this.#vacancies, node.version, vacate) || undefined;
  }

  /** Those whose devices a member needs. */
  deviceUsersAmong(removable: readonly Placement[], node: NodeInfo, context: Context): Pod[] {
    const { pod, profile } = this.#first;
    if (!this.#clearing?.freesDevices || pod.deviceClaims.length === 0) return [];
    const uses = profile.filters.filter(({ rule }) => rule === dynamicResources);
    const users = removable.map((each) => each.pod).filter(({ deviceClaims }) => deviceClaims.length > 0);
    const cluster = context.cluster.fork();
    const fits = (): boolean =>
      new FilterRunner(pod, uses, { ...context, cluster }).passes(cluster.nodes.get(node.name) ?? node);
    const removed: Pod[] = [];
    for (const user of users.toReversed()) {
      if (fits()) break;
      removePod(user, cluster);
      removed.push(user);
    }
    return removed;
  }

  #leavers(node: NodeInfo, clearing: Clearing): Pod[] | undefined {
    const context = this.#context;
    this.#dryRun ??= new DryRun(this.#first.pod, this.#runner.local.uses, context);
    const removable = clearing.removable(node);
    const removed = this.#dryRun.victimsOnCopy(node, removable);
    return removed && [...new Set([...removed, ...this.deviceUsersAmong(removable, node, context)])];
  }

  #count(given: NodeInfo): number {
    const removable = this.#clearing?.removable(given) ?? NONE;
    const node = removable.length === 0 ? given : new NodeInfo(given.name, given);
    for (const placement of removable) node.remove(placement);
    if (!this.#runner.mayPass(node)) return 0;
    let places = node.maxPods - node.podCount;
    for (const [resource, amount] of this.#runner.counted ?? NONE)
      if (amount > 0)
        places = Math.min(places, Math.floor((node.allocatableOf(resource) - node.requestedOf(resource)) / amount));
    return this.#runner.counted ? Math.max(1, places) : MOST_MEMBERS;
  }
}

/** The largest pods first. A member that no node can take is returned instead. */
export function* demandsOf(
  members: readonly Member[],
  context: Context,
  clearing: Clearing | undefined,
): Steps<Demand[] | Member> {
  const demands = new Map<string, Demand>();
  for (const member of members) {
    const runner = runnerFor(member.pod, member.profile, context);
    if (runner.podRefusal !== undefined) return member;
    const key = JSON.stringify([member.profile.name, runner.local.reads]);
    entryOf(demands, key, () => new Demand(member, runner, context, clearing)).members.push(member);
    yield;
  }
  return sortedByRank([...demands.values()], ({ members: [first] }) => [first ? -sizeOf(first.pod.requests) : 0]);
}
