// The nodes that berth keeps for the members of one group, from the search until the last of them is bound.
import { AssumedPods, STEERING_MS } from '../../cluster/cache/assumed-pods.ts';
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../cluster/model/pods/signature.ts';
import { runnerFor } from '../../scheduling/cycle/filter.ts';
import type { Gang } from '../../scheduling/groups/gang-request.ts';
import type { Member } from '../../scheduling/groups/parts.ts';
import { type GroupPlacement, removedBy } from '../../scheduling/groups/search.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import { groupBy } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { isRuledOut } from '../requeue/state.ts';
import { UnschedulablePods } from '../requeue/unschedulable-pods.ts';

/** The watch may lag this far behind kube-scheduler's call about a new pod. */
const WATCH_LAG_MS = 5000;
/** A victim may have a long grace period. */
const WITH_VICTIMS_MS = 600_000;
/** No quota covers a pod that does not exist, so its room is not kept for long. */
const STAND_INS_MS = 120_000;

type Place = GroupPlacement['places'][number];

export interface PlanHandle {
  readonly cluster: Cluster;
  readonly assumed: AssumedPods;
  readonly unschedulable: UnschedulablePods;
}

/** `missed` has the nodes that kube-scheduler has not taken. */
export type PlanStatus = 'open' | 'done' | 'invalid' | { readonly missed: readonly string[] };

export class GroupPlan {
  /** Until then, a change that came during the search may have spoilt it. */
  isProved = false;
  /** kube-scheduler has asked this replica about a member. */
  wasCalled = false;
  hasStarted: boolean;
  readonly needsVictims: boolean;
  readonly #handle: PlanHandle;
  /** By UID, without the members that are bound. */
  readonly #places: Map<string, Place>;
  readonly #standIns: Set<string>;
  readonly #victims: ReadonlyMap<string, readonly Pod[]>;
  /** By UID, the version of the node on which each member was last seen to fit. */
  readonly #provedOn = new Map<string, object>();
  #progressAt: number;

  constructor(
    readonly gang: Gang,
    placement: GroupPlacement,
    readonly policy: Policy,
    readonly madeAt: number,
    handle: PlanHandle,
  ) {
    const { places } = placement;
    this.#handle = handle;
    this.#places = new Map(places.map((place) => [place.pod.uid, place]));
    this.#standIns = new Set(gang.standIns);
    this.#victims = new Map(
      Array.from(
        groupBy(places, ({ node }) => node),
        ([node, own]) => [node, own.flatMap(({ removed }) => removed)],
      ),
    );
    this.#progressAt = madeAt;
    this.hasStarted = gang.placed.length > 0;
    this.needsVictims = removedBy(placement).length > 0;
    for (const { pod, node } of places)
      handle.assumed.plan(pod, node, madeAt, this.needsVictims || this.#standIns.has(pod.uid));
  }

  /** Those that no attempt of kube-scheduler's has a node for. */
  get idlePlaces(): Place[] {
    return [...this.#places.values()].filter(({ pod }) => this.#handle.assumed.isOnlyPlanned(pod.uid));
  }

  /** Some of its victims are still there. */
  get isUnderWay(): boolean {
    return [...this.#victims.values()].flat().some(({ uid }) => this.#handle.cluster.placements.of(uid));
  }

  get hasStandIns(): boolean {
    return this.#standIns.size > 0;
  }

  nodeOf(uid: string): string | undefined {
    return this.#places.get(uid)?.node;
  }

  /** Whether some victim on that node, or on any, has not been told to go. */
  awaitsEviction(nodeName?: string): boolean {
    const victims = nodeName === undefined ? [...this.#victims.values()].flat() : (this.#victims.get(nodeName) ?? []);
    return victims.some(({ uid }) => this.#handle.cluster.placements.of(uid)?.pod.terminating === false);
  }

  /** A member that has been made takes over from a pod that stood in for it. */
  replaceStandIn(member: Member, now: number): boolean {
    const size = signatureOf(member.pod, 'size');
    const places = [...this.#standIns].flatMap((uid) => this.#places.get(uid) ?? []);
    const place = places.find(({ pod }) => signatureOf(pod, 'size') === size) ?? places[0];
    if (!place) return false;
    this.#drop(place.pod.uid);
    this.#places.set(member.pod.uid, { ...place, ...member });
    this.#handle.assumed.plan(member.pod, place.node, now, this.needsVictims);
    [this.#progressAt, this.isProved] = [now, false];
    return true;
  }

  release(): void {
    for (const uid of Array.from(this.#places.keys())) this.#drop(uid);
  }

  *check(now: number): Steps<PlanStatus> {
    const { cluster, unschedulable } = this.#handle;
    for (const place of Array.from(this.#places.values())) {
      const { pod, node } = place;
      if (this.#places.get(pod.uid) !== place) continue;
      const current = this.#standIns.has(pod.uid) ? pod : cluster.stores.Pod.get(pod.key);
      const isUnseen = !current && now - this.madeAt < WATCH_LAG_MS && cluster.placements.of(pod.uid);
      if (!isUnseen && (current?.uid !== pod.uid || current.terminating || ![node, ''].includes(current.nodeName)))
        return 'invalid';
      if (current?.nodeName) {
        this.#drop(pod.uid);
        [this.#progressAt, this.hasStarted] = [now, true];
        continue;
      }
      const state = unschedulable.get(pod.uid)?.state;
      if (state && !this.needsVictims && isRuledOut(state, node, now)) return { missed: [node] };
      if (!this.#stillFits(place, now)) return 'invalid';
      yield;
    }
    return this.#statusAt(now);
  }

  #statusAt(now: number): PlanStatus {
    const { cluster } = this.#handle;
    const real = [...this.#places.keys()].filter((uid) => !this.#standIns.has(uid));
    const isLeaderGone = !this.gang.members.some(({ pod }) => cluster.stores.Pod.get(pod.key)?.uid === pod.uid);
    if (real.length === 0)
      return this.#standIns.size === 0 || isLeaderGone || now - this.#progressAt > STAND_INS_MS ? 'done' : 'open';
    const isEnding = [...this.#victims.values()].flat().some(({ uid }) => cluster.placements.of(uid)?.pod.terminating);
    const lifeMs = isEnding ? WITH_VICTIMS_MS : STEERING_MS;
    const missed = this.idlePlaces.map(({ node }) => node);
    return now - this.#progressAt > lifeMs && missed.length > 0 ? { missed } : 'open';
  }

  /** Another scheduler may have taken the room, or the node may have changed. */
  #stillFits({ pod, profile, node: name }: Place, now: number): boolean {
    const { cluster: all, assumed } = this.#handle;
    const version = all.nodes.get(name)?.version;
    if (!version || this.#provedOn.get(pod.uid) === version || !assumed.isOnlyPlanned(pod.uid))
      return version !== undefined;
    const cluster = all.without([pod, ...(this.#victims.get(name) ?? [])]);
    const node = cluster.nodes.get(name);
    this.#provedOn.set(pod.uid, version);
    return node !== undefined && runnerFor(pod, profile, { cluster, now, phase: 'bind' }).passes(node);
  }

  #drop(uid: string): void {
    this.#handle.assumed.unplan(uid);
    this.#places.delete(uid);
    this.#standIns.delete(uid);
  }
}
