import { type Supposed, suppose } from '../../cache/suppose.ts';
import { accessError, hasStatus } from '../../kube/api-error.ts';
import { PODS } from '../../model/kinds.ts';
import { profileFor } from '../../policy/policy.ts';
import { messageOf } from '../../util/errors.ts';
import { type Steps, pace } from '../../util/steps.ts';
import { pause } from '../../util/timers.ts';
import { fetchPod } from '../binding/binder.ts';
import type { Handle } from '../handle.ts';
import { PLACEHOLDER_NODE, wakeRefused, wakeVetoed } from './patches.ts';
import { allOpenings, budgetVersions, findOpening, reviewProposal } from './prospects.ts';
import type { Waiter } from './unschedulable-pods.ts';

const ROUND_MS = 400;
/** Rounds take at most about a tenth of berth's time. */
const REST_PER_BUSY_MS = 10;
const WAKES_PER_ROUND = 40;
/** How long a woken pod counts on its node, so that one free place wakes one pod. */
const CLAIM_MS = 3000;
/** How often berth asks after a waiting pod that the watch has not shown. */
const LOOK_MS = 5000;

/** kube-scheduler cannot know when berth would change its mind, so berth touches the pod, which has it retried. */
export class Requeuer {
  readonly #handle: Handle;
  readonly #live: Required<Pick<Handle, 'api' | 'unschedulable' | 'evictions'>>;
  /** Waiters whose pod the watch has shown. */
  readonly #seen = new WeakSet<Waiter>();
  readonly #lookedAt = new WeakMap<Waiter, number>();

  constructor(handle: Handle, live: Required<Pick<Handle, 'api' | 'unschedulable' | 'evictions'>>) {
    this.#handle = handle;
    this.#live = live;
  }

  async run(signal: AbortSignal): Promise<void> {
    this.#adoptPending();
    while (!signal.aborted) {
      const { busyMs } = this.#handle.informers?.problem() === undefined ? await pace(this.#round()) : { busyMs: 0 };
      await pause(Math.max(ROUND_MS, busyMs * REST_PER_BUSY_MS), signal);
    }
  }

  /** berth stores nothing, so after a restart any pending pod may be waiting for it. */
  #adoptPending(): void {
    const { cluster, schedulerNames, now } = this.#handle;
    let lowest = Infinity;
    for (const pod of cluster.stores.Pod.values()) if (pod.nodeName !== '') lowest = Math.min(lowest, pod.priority);
    for (const pod of cluster.pendingPods) {
      const ours = schedulerNames.length === 0 || schedulerNames.includes(pod.schedulerName);
      if (!ours || this.#live.unschedulable.get(pod.uid)) continue;
      const waiter = this.#live.unschedulable.enter(pod, now());
      waiter.adopt();
      waiter.owedPreemption = pod.mayPreempt && pod.priority > lowest;
    }
  }

  #isGone(waiter: Waiter, now: number): boolean {
    const current = this.#handle.cluster.stores.Pod.get(waiter.pod.key);
    if (current?.uid !== waiter.pod.uid) {
      if (this.#seen.has(waiter)) return true;
      this.#askAfter(waiter, now);
      return false;
    }
    this.#seen.add(waiter);
    if (waiter.adopted) waiter.pod = current;
    return current.nodeName !== '' || current.terminating;
  }

  /** The pod may have come and gone between two rounds, or the watch may lag: only the API server can tell. */
  #askAfter(waiter: Waiter, now: number): void {
    if (now - (this.#lookedAt.get(waiter) ?? waiter.since) < LOOK_MS) return;
    const { namespace, name, uid } = waiter.pod;
    this.#lookedAt.set(waiter, Infinity);
    void fetchPod(this.#live.api, namespace, name)
      .then(
        (current) =>
          current?.uid === uid && current.nodeName === '' ? undefined : this.#live.unschedulable.leave(uid),
        () => undefined,
      )
      .finally(() => this.#lookedAt.set(waiter, this.#handle.now()));
  }

  *#round(): Steps<void> {
    const { unschedulable: waiting } = this.#live;
    const { now } = this.#handle;
    const waiters = waiting.all().toSorted((a, b) => b.pod.priority - a.pod.priority || a.since - b.since);
    const claims: Supposed[] = [];
    const claim = ({ pod, woken }: Waiter): void => {
      if (woken?.nodeName !== undefined && now() - woken.at < CLAIM_MS)
        claims.push({ pod, nodeName: woken.nodeName, since: woken.at });
    };
    for (const waiter of waiters) {
      if (this.#isGone(waiter, now())) waiting.leave(waiter.pod.uid);
      else claim(waiter);
    }
    let wakes = 0;
    for (const waiter of waiters) {
      if (waiting.get(waiter.pod.uid) !== waiter || !waiter.isDue(now())) continue;
      // kube-scheduler's note that it found no node can trail the restart.
      if (waiter.adopted && !waiter.pod.unschedulable) continue;
      if (yield* this.#consider(waiter, claims)) {
        claim(waiter);
        if (++wakes >= WAKES_PER_ROUND) return;
      }
      yield;
    }
  }

  /** Wakes the pod if another attempt would get further, and says whether it did. */
  *#consider(waiter: Waiter, claims: readonly Supposed[]): Steps<boolean> {
    const { cluster, policy, now } = this.#handle;
    const profile = profileFor(policy(), waiter.pod, cluster);
    const placed = claims.filter(({ pod }) => !cluster.placements.of(pod.uid));
    const opening = suppose(cluster, { placed }, () => {
      const context = { cluster, now: now() };
      const found = findOpening(waiter, profile, context);
      if (found && !waiter.isSearching) {
        const open = allOpenings(waiter, profile, context).map(({ name }) => name);
        waiter.beginSearch(open, cluster.nodes.all().length);
      }
      return found;
    });
    if (opening) return this.#wake(waiter, opening.name, `it would now fit ${opening.name}`);
    if (waiter.isPatient(now()) || waiter.isEvicting(now())) return false;
    // A pod that is waiting for its victims to end must keep its nomination.
    const isNominated = waiter.adopted && !['', PLACEHOLDER_NODE].includes(waiter.pod.nominatedNodeName);
    if (waiter.owedPreemption && !isNominated) {
      return this.#wake(waiter, undefined, 'berth may have been in the way of its preemption');
    }

    for (const { proposal, budgets } of waiter.vetoed) {
      const violations = budgets === budgetVersions(proposal, cluster) ? proposal.violations : 0;
      const context = { cluster, now: now() };
      const { veto } = reviewProposal(waiter.pod, profile, { ...proposal, violations }, context, this.#live.evictions);
      if (!veto) return this.#wake(waiter, undefined, `it may now preempt on ${proposal.nodeName}`);
      yield;
    }
    return false;
  }

  /** Without a node, the pod is woken to preempt. */
  #wake(waiter: Waiter, nodeName: string | undefined, why: string): true {
    const { cluster, log, metrics, decisions, now } = this.#handle;
    const { uid, key } = waiter.pod;
    const current = cluster.stores.Pod.get(key);
    const at = now();
    const send = nodeName === undefined && !waiter.vetoFollowedRefusal ? wakeVetoed : wakeRefused;
    const wasOwed = waiter.owedPreemption;
    if (nodeName === undefined) waiter.owedPreemption = false;
    waiter.noteWake(nodeName, at);
    send(this.#live.api, current?.uid === uid ? current : waiter.pod, new Date(at).toISOString()).then(
      () => {
        metrics.count('wakeups_total', 'sent');
        decisions.add({ at, pod: key, outcome: 'woken', text: why });
        log.info({ pod: key }, `woke a waiting pod: ${why}`);
      },
      (error: unknown) => {
        if (hasStatus(error, 404)) return this.#live.unschedulable.leave(uid);
        // If kube-scheduler has called since, that call has the last word.
        if (waiter.woken?.at === at) {
          waiter.owedPreemption = wasOwed;
          waiter.postpone(now());
        }
        metrics.count('wakeups_total', 'failed');
        const denied = accessError(error, 'patch', { ...PODS, plural: 'pods/status' });
        log.warn({ pod: key }, `cannot wake a pod: ${messageOf(denied ?? error)}`);
      },
    );
    return true;
  }
}
