// Makes one move in the live cluster: prove it again, reserve, evict, and wait for the replacement.
import type { Cluster } from '../../cache/cluster.ts';
import { whyImmovable, whyVolumesStay } from '../../check/immovable.ts';
import { asksBerth } from '../../check/schedulers.ts';
import type { ApiClient } from '../../kube/api-client.ts';
import { ApiError, accessError, hasStatus } from '../../kube/api-error.ts';
import { PODS, pathOf } from '../../model/kinds.ts';
import type { Pod } from '../../model/pod.ts';
import { countHeld } from '../../rules/reservation.ts';
import type { Clock } from '../../telemetry/runtime.ts';
import { formatDuration } from '../../util/duration.ts';
import { messageOf } from '../../util/errors.ts';
import type { Constraints, Move } from '../move.ts';
import { Trial } from '../trial.ts';
import type { Lease } from './lease.ts';
import type { Reservations, Terms } from './reservations.ts';
import { Surprise } from './surprise.ts';

const LOOK_EVERY_MS = 100;
const ASK_BUDGET_EVERY_MS = 1000;
/** The time that a running berth gets to see a reservation, before the replacement can exist. */
const WATCH_LAG_MS = 500;
/** A pod that is held to one node and has not got it by then is better off with any other. */
const PLACING_MS = 30_000;

export interface Live extends Clock {
  readonly api: Pick<ApiClient, 'write'>;
  /** Kept current by watches. */
  readonly cluster: Cluster;
  /** Why the cluster may be out of date, if it may. */
  readonly problem: () => string | undefined;
  readonly lease: Pick<Lease, 'renew'>;
  readonly reservations: Pick<Reservations, 'set'>;
  /** How long any one thing is waited for. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

/** Resolves with the first value that `look` has. `what` is the thing that did not happen, if it does not. */
export async function waitFor<T>(
  live: Live,
  what: string,
  look: () => T | undefined,
  patienceMs = live.timeoutMs,
): Promise<T> {
  const { now, pause, signal } = live;
  for (const deadline = now() + patienceMs; ; await pause(LOOK_EVERY_MS, signal)) {
    signal.throwIfAborted();
    const problem = live.problem();
    const found = problem === undefined ? look() : undefined;
    if (found !== undefined) return found;
    if (now() > deadline) throw new Surprise(`${problem ?? what} after ${formatDuration(patienceMs)}`);
  }
}

export class Mover {
  readonly #live: Live;
  readonly #constraints: Constraints;
  /** A planned pod's UID to the pod that has replaced it. */
  readonly #replaced = new Map<string, Pod>();

  constructor(live: Live, constraints: Constraints) {
    this.#live = live;
    this.#constraints = constraints;
  }

  /** `standing` are the reservations that last beyond this move. Resolves with the replacement. */
  async carryOut(move: Move, standing: ReadonlyMap<string, Terms>, onEvicted: () => void): Promise<Pod> {
    const { cluster, reservations, now, pause, signal, timeoutMs } = this.#live;
    const prove = (): Promise<Pod> => waitFor(this.#live, '', () => this.#prove(move));
    for (const deadline = now() + timeoutMs; ; await pause(ASK_BUDGET_EVERY_MS, signal)) {
      await reservations.set(standing);
      const pod = await prove();
      // No node is kept for a pod that a budget holds up.
      let refusal = await this.#evict(pod, true);
      if (refusal === undefined) {
        const siblings = await this.#reserve(pod, move.to, standing);
        await prove();
        refusal = this.#newcomer(pod, siblings, move.to)
          ? 'its controller keeps making pods'
          : await this.#evict(pod, false);
        if (refusal === undefined) {
          onEvicted();
          const replacement = await this.#awaitPlacing(pod, siblings, move.to).finally(() =>
            reservations.set(standing),
          );
          this.#replaced.set(move.pod.uid, replacement);
          await this.#awaitEnd(pod, replacement, cluster);
          return replacement;
        }
      }
      if (now() > deadline) throw new Surprise(`${pod.key} cannot be evicted: ${refusal}`);
    }
  }

  /** Returns the pod as it is now. */
  #prove({ pod: planned, to, goal }: Move): Pod {
    const { cluster, now } = this.#live;
    const { uid, key, nodeName } = this.#replaced.get(planned.uid) ?? planned;
    const { pod } = cluster.placements.of(uid) ?? {};
    if (!pod || pod.terminating) throw new Surprise(`${key} is not on ${nodeName} any more`);
    const objection =
      whyImmovable(pod, this.#constraints.schedulers.policy) ??
      whyVolumesStay(pod, cluster) ??
      new Trial(pod, goal, this.#constraints, { cluster, now: now() }).objectionTo(to);
    if (objection !== undefined) throw new Surprise(`${key} cannot move as planned: ${objection}`);
    return pod;
  }

  /** Resolves with the UIDs of the controller's pods that had a node before. */
  async #reserve(pod: Pod, to: string, standing: ReadonlyMap<string, Terms>): Promise<Set<string>> {
    const { cluster, reservations, pause, signal } = this.#live;
    const siblings = new Set(cluster.placements.siblingsOf(pod).map((each) => each.pod.uid));
    const owner = { namespace: pod.namespace, uid: pod.controller?.uid ?? '' };
    const holder = { ...owner, pods: countHeld(owner, to, cluster) + 1 };
    await reservations.set(new Map([...standing, [to, { priority: pod.priority, holder }]]));
    await pause(WATCH_LAG_MS, signal);
    return siblings;
  }

  /** Resolves with the API server's refusal, if that may pass. */
  async #evict({ namespace, name, uid, key }: Pod, isDryRun: boolean): Promise<string | undefined> {
    const { api, lease, signal } = this.#live;
    // A run that was stalled may have lost its turn.
    await lease.renew();
    signal.throwIfAborted();
    const deleteOptions = { preconditions: { uid }, dryRun: isDryRun ? ['All'] : undefined };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
    try {
      await api.write({ method: 'POST', path: `${pathOf(PODS, namespace, name)}/eviction`, body });
      return undefined;
    } catch (error) {
      if (hasStatus(error, 429)) return error.message;
      const denied = accessError(error, 'create', { plural: 'pods/eviction' });
      if (denied) throw denied;
      const outcome = isDryRun || error instanceof ApiError ? 'failed' : 'got no answer, and may have taken effect';
      throw new Surprise(`the eviction of ${key} ${outcome}: ${messageOf(error)}`);
    }
  }

  #newcomer(pod: Pod, siblings: ReadonlySet<string>, to: string): Pod | undefined {
    const newcomers = this.#live.cluster.placements.siblingsOf(pod).filter((each) => !siblings.has(each.pod.uid));
    return (newcomers.find(({ nodeName }) => nodeName === to) ?? newcomers[0])?.pod;
  }

  async #awaitPlacing(pod: Pod, siblings: ReadonlySet<string>, to: string): Promise<Pod> {
    const live = this.#live;
    const newcomer = (): Pod | undefined => this.#newcomer(pod, siblings, to);
    // A StatefulSet makes the pod again only when the old one has ended, and some rules wait for that too.
    await waitFor(
      live,
      `${pod.key} has not ended`,
      () => newcomer() ?? (live.cluster.placements.of(pod.uid) ? undefined : true),
    );
    const patienceMs = pod.claims.length > 0 ? live.timeoutMs : Math.min(PLACING_MS, live.timeoutMs);
    const replacement = await waitFor(live, `the replacement of ${pod.key} has no node`, newcomer, patienceMs);
    const isSteered = asksBerth(pod, this.#constraints.schedulers);
    if (isSteered ? replacement.nodeName !== to : replacement.nodeName === pod.nodeName)
      throw new Surprise(
        `the replacement of ${pod.key} went to ${replacement.nodeName}, not ${to}; check that its scheduler asks a berth that has reservations`,
      );
    return replacement;
  }

  async #awaitEnd(pod: Pod, { uid, key }: Pod, { placements }: Cluster): Promise<void> {
    await waitFor(this.#live, `the replacement ${key} is not ready`, () => {
      const { pod: current } = placements.of(uid) ?? {};
      if (!current || current.terminating) throw new Surprise(`the replacement ${key} has ended`);
      // A pod that was not ready owes its budget nothing.
      return current.ready || !pod.ready || undefined;
    });
    await waitFor(this.#live, `${pod.key} has not ended`, () => (placements.of(pod.uid) ? undefined : true));
  }
}
