// kube-scheduler cannot know when berth would change its answer, or which node outside its sample berth would accept.
// So berth looks at the pods that it turned away, and patches one when another attempt would get further.
import { STEERING_MS } from '../../cluster/cache/assumed-pods.ts';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { accessError, hasStatus } from '../../cluster/kube/api-error.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { isMakingRoom } from '../../scheduling/cycle/preemption/default-preemption.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { messageOf } from '../../util/errors.ts';
import type { Field } from '../../util/field.ts';
import { type Steps, pace, restAfter } from '../../util/steps.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { fetchPod } from '../binding/binder.ts';
import { choiceAmong } from '../binding/record.ts';
import { type Handle, clusterFor, profileInCall } from '../handle.ts';
import { pendingPodsOf } from '../pending-pods.ts';
import { budgetVersions, reviewProposal } from '../proposals.ts';
import { nodesToSteerTo, podsToSteerAhead } from './candidates.ts';
import { abandonedNominations, isOwnNomination } from './nominations.ts';
import { PLACEHOLDER_NODE, clearNomination, nominate, touch, wakeVetoed } from './patches.ts';
import { type Event, type RequeuePhase, type State, hasJustEvicted, isInGrace } from './state.ts';
import type { UnschedulablePod } from './unschedulable-pods.ts';

const TICK_MS = 50;
/** The least time between two looks at a pod for which nothing could be done. */
const LOOK_EVERY_MS = 400;
const MOST_PATCHES_IN_FLIGHT = 32;
/** How long kube-scheduler gets to record a failed attempt, which would clear a nomination written before it. */
const RECORDING_MS = 1000;
/** Longer than kube-scheduler's longest back-off. */
const RETRY_EXPECTED_MS = 12_000;
/** How often berth asks the API server about a pod that the watch has not shown. */
const ASK_EVERY_MS = 5000;
const SWEEP_EVERY_MS = 10_000;
/** A pod that fits a greater part of the nodes is likely to find one in its sample. */
const RARE_SHARE = 0.25;

export type RequeuerHandle = Runtime &
  Pick<Handle, 'cluster' | 'schedulers' | 'decisions' | 'informers' | 'groups'> &
  Required<Pick<Handle, 'api' | 'assumed' | 'unschedulable' | 'evictions'>>;

export class Requeuer {
  readonly #handle: RequeuerHandle;
  readonly #askedAt = new WeakMap<UnschedulablePod, number>();
  #inFlight = 0;

  constructor(handle: RequeuerHandle) {
    this.#handle = handle;
  }

  /** berth stores nothing, so after a start any pending pod may be waiting for it. */
  adoptPendingPods(): void {
    const { cluster, unschedulable, now } = this.#handle;
    const lowest = cluster.placements.lowestPriority;
    for (const pod of pendingPodsOf(this.#handle).filter(({ gates }) => gates.length === 0)) {
      unschedulable.add(pod, now(), { kind: 'adopted', mayPreempt: pod.mayPreempt && pod.priority > lowest });
    }
  }

  async run(signal: AbortSignal): Promise<void> {
    const { informers, unschedulable, now, pause } = this.#handle;
    for (; !signal.aborted; await pause(TICK_MS, signal)) {
      if (informers?.problem() !== undefined) continue;
      const start = now();
      const due = unschedulable.all().filter(({ lookAt }) => lookAt <= start);
      due.sort((a, b) => b.pod.priority - a.pod.priority || a.since - b.since);
      const { value: idle, busyMs } = await pace(this.#round(due), pause);
      const restUntil = now() + restAfter(busyMs, LOOK_EVERY_MS);
      for (const [entry, { phase }] of idle) if (entry.state.phase.kind === phase.kind) entry.lookAt = restUntil;
      await pace(this.#steerAhead(), pause);
    }
  }

  async clearAbandonedNominations(signal: AbortSignal): Promise<void> {
    const { api, cluster, informers, unschedulable, log, now, pause } = this.#handle;
    for (; !signal.aborted; await pause(SWEEP_EVERY_MS, signal)) {
      for (const pod of informers?.problem() === undefined ? abandonedNominations(cluster, now()) : []) {
        if (unschedulable.get(pod.uid)) continue;
        await clearNomination(api, pod).catch((error: unknown) =>
          log.warn({ pod: pod.key }, `cannot clear an abandoned nomination: ${messageOf(error)}`),
        );
      }
    }
  }

  /** Returns the pods that need not be looked at again at once, each with the state in which it was seen. */
  *#round(due: readonly UnschedulablePod[]): Steps<Map<UnschedulablePod, State>> {
    const { unschedulable, now, log } = this.#handle;
    const idle = new Map<UnschedulablePod, State>();
    for (const entry of due) {
      if (this.#inFlight >= MOST_PATCHES_IN_FLIGHT) break;
      try {
        const current = unschedulable.get(entry.pod.uid) === entry ? this.#currentPod(entry) : undefined;
        if (current) this.#checkLastPatch(entry, current);
        if (!current || this.#isTooEarly(entry, current, now())) continue;
        if (!['woken', 'steered', 'passed'].includes(entry.state.phase.kind)) yield* this.#consider(entry, current);
      } catch (error) {
        log.error({ pod: entry.pod.key, err: error }, 'internal error in the requeuer');
      }
      idle.set(entry, entry.state);
      yield;
    }
    return idle;
  }

  /** One patch now saves a failed attempt, its event and its back-off. */
  *#steerAhead(): Steps<void> {
    const { cluster, unschedulable, now } = this.#handle;
    const narrow = unschedulable.samples.profiles(now());
    if (narrow.length === 0) return;
    for (const pod of podsToSteerAhead(this.#handle)) {
      if (this.#inFlight >= MOST_PATCHES_IN_FLIGHT) break;
      // Calls and watch events come between the steps.
      const isUnchanged = cluster.stores.Pod.get(pod.key) === pod && !cluster.placements.of(pod.uid);
      if (!isUnchanged || unschedulable.get(pod.uid)) continue;
      const profile = profileInCall(pod, this.#handle);
      if (!narrow.includes(profile.name)) continue;
      const entry = unschedulable.add(pod, now(), { kind: 'queued' });
      const context = { cluster: clusterFor(pod, this.#handle), now: now() };
      const nodes = nodesToSteerTo(pod, entry.state, profile, context);
      const isRare = nodes.length < RARE_SHARE * cluster.nodes.size;
      entry.choice = isRare ? choiceAmong(pod, profile, nodes, context) : undefined;
      const best = entry.choice?.node;
      if (best !== undefined) this.#steer(pod, best, nodes, `few nodes fit it, such as ${best}`);
      yield;
    }
  }

  /** The newest version of the pod. Drops the entry of one that no longer waits. */
  #currentPod(entry: UnschedulablePod): Pod | undefined {
    const { cluster, unschedulable } = this.#handle;
    const cached = cluster.stores.Pod.get(entry.pod.key);
    if (cached?.uid !== entry.pod.uid && !entry.wasCached) {
      this.#askAbout(entry);
      return entry.pod;
    }
    entry.wasCached = true;
    if (cached?.uid !== entry.pod.uid || cached.nodeName !== '' || cached.terminating) {
      unschedulable.delete(entry.pod.uid);
      return undefined;
    }
    return Number(cached.resourceVersion) < Number(entry.pod.resourceVersion) ? entry.pod : cached;
  }

  /** The pod may have come and gone between two looks, or the watch may lag. Only the API server can tell. */
  #askAbout(entry: UnschedulablePod): void {
    const { api, unschedulable, now } = this.#handle;
    const { namespace, name, uid } = entry.pod;
    if (now() - (this.#askedAt.get(entry) ?? entry.since) < ASK_EVERY_MS) return;
    this.#askedAt.set(entry, now());
    fetchPod(api, namespace, name, this.#handle.timing).then(
      (current) => (current?.uid === uid && current.nodeName === '' ? undefined : unschedulable.delete(uid)),
      () => undefined,
    );
  }

  #checkLastPatch({ state: { phase } }: UnschedulablePod, pod: Pod): void {
    const { unschedulable, now } = this.#handle;
    if (!('before' in phase)) return;
    const isSteered = phase.kind === 'steered';
    if (
      isSteered &&
      Number(pod.resourceVersion) > (phase.version ?? Infinity) &&
      pod.nominatedNodeName !== phase.node
    ) {
      unschedulable.apply(pod, { type: 'nominationCleared' }, now());
    } else if (now() - phase.at > (isSteered ? STEERING_MS : RETRY_EXPECTED_MS)) {
      unschedulable.apply(pod, { type: 'unanswered' }, now());
    }
  }

  #isTooEarly(entry: UnschedulablePod, pod: Pod, now: number): boolean {
    const { phase, backoff, refusedAt = -Infinity } = entry.state;
    if ('before' in phase || phase.kind === 'passed') return false;
    const isRecorded =
      (pod.unschedulable !== undefined && pod.nominatedNodeName === '') || now - refusedAt > RECORDING_MS;
    entry.lookAt = backoff.until;
    return now < backoff.until || !isRecorded;
  }

  *#consider(entry: UnschedulablePod, pod: Pod): Steps<void> {
    const { api, cluster, unschedulable, now } = this.#handle;
    const { state } = entry;
    const { phase } = state;
    // kube-scheduler's note that it found no node can come after berth's start.
    if (phase.kind === 'adopted' && !pod.unschedulable) return;
    const profile = profileInCall(pod, this.#handle);
    const [best, candidates] = this.#chooseNode(entry, pod, profile);
    if (best !== undefined) {
      const why = `it would now fit ${best}`;
      // A standby replica adopts pods too, and must not nominate: it does not know what the leader has reserved.
      if (phase.kind === 'adopted') return this.#patch(pod, { type: 'woken' }, why, (at) => touch(api, pod, at));
      return this.#steer(pod, best, candidates, why);
    }
    // kube-scheduler keeps room for a nomination, and does not always clear one that has failed.
    if (isOwnNomination(pod, state, cluster, now())) {
      return void clearNomination(api, pod).catch(() => {
        if (unschedulable.get(pod.uid)?.state === state) unschedulable.apply(pod, { type: 'patchFailed' }, now());
      });
    }
    if (isInGrace(state, now()) || hasJustEvicted(state, now())) return;
    const why = yield* this.#whyPreemptAgain(phase, pod, profile);
    if (why === undefined || entry.state !== state) return;
    const wake = phase.kind === 'vetoed' && phase.afterRefusal ? touch : wakeVetoed;
    this.#patch(pod, { type: 'woken' }, why, (at) => wake(api, pod, at));
  }

  /** The best node that fits, and all that do. */
  #chooseNode(entry: UnschedulablePod, pod: Pod, profile: Profile): [string | undefined, NodeInfo[]] {
    const { state } = entry;
    if (state.refusedAt === undefined && state.phase.kind !== 'adopted') return [undefined, []];
    const context = { cluster: clusterFor(pod, this.#handle), now: this.#handle.now() };
    const nodes = nodesToSteerTo(pod, state, profile, context);
    if (nodes.some(({ name }) => name === pod.nominatedNodeName)) return [pod.nominatedNodeName, nodes];
    // Victims are ending for this pod, and moving its nomination would waste them.
    if (nodes.length === 0 || hasJustEvicted(state, context.now) || isMakingRoom(pod, context.cluster))
      return [undefined, nodes];
    entry.choice = choiceAmong(pod, profile, nodes, context);
    return [entry.choice?.node, nodes];
  }

  *#whyPreemptAgain(phase: RequeuePhase, pod: Pod, profile: Profile): Steps<string | undefined> {
    const { cluster, groups, now } = this.#handle;
    const isFree = ['', PLACEHOLDER_NODE].includes(pod.nominatedNodeName);
    if (groups?.decidesOn(pod, profile))
      return isFree && groups.planOf(pod)?.awaitsEviction() ? 'all of its group would fit after preemption' : undefined;
    // A pod that is waiting for its victims to end must keep its nomination.
    const isOwed =
      phase.kind === 'adopted' ? phase.mayPreempt && isFree : phase.kind === 'vetoed' && phase.candidates.length === 0;
    if (isOwed) return 'berth may have been in the way of its preemption';
    for (const { proposal, budgets } of phase.kind === 'vetoed' ? phase.candidates : []) {
      const violations = budgets === budgetVersions(proposal, cluster) ? proposal.violations : 0;
      const context: Context = { cluster: clusterFor(pod, this.#handle), now: now(), phase: 'filter' };
      const { veto } = reviewProposal(pod, profile, { ...proposal, violations }, context, this.#handle);
      if (!veto) return `it may now preempt on ${proposal.nodeName}`;
      yield;
    }
    return undefined;
  }

  #steer(pod: Pod, node: string, fitting: readonly NodeInfo[], why: string): void {
    const candidates = fitting.map(({ name }) => name);
    this.#patch(pod, { type: 'steered', node, candidates }, why, (at) => nominate(this.#handle.api, pod, node, at));
  }

  #patch(pod: Pod, event: Event, why: string, send: (at: string) => Promise<Field>): void {
    const { unschedulable, log, metrics, decisions, now } = this.#handle;
    const entry = unschedulable.get(pod.uid);
    if (!entry) return;
    const at = now();
    unschedulable.apply(pod, event, at);
    const { phase } = entry.state;
    // If kube-scheduler has called since, that call has the last word.
    const report = (outcome: Event): void => {
      if (unschedulable.get(pod.uid)?.state.phase === phase) unschedulable.apply(entry.pod, outcome, now());
    };
    this.#inFlight++;
    send(new Date(at).toISOString())
      .then((patched) => {
        report({ type: 'patched', version: Number(patched.at('metadata').at('resourceVersion').value) });
        metrics.count('wakeups_total', 'sent');
        decisions.add({ at, pod: pod.key, outcome: 'woken', text: why });
        log.info({ pod: pod.key }, `woke a waiting pod: ${why}`);
      })
      .catch((error: unknown) => {
        if (hasStatus(error, 404)) return unschedulable.delete(pod.uid);
        report({ type: 'patchFailed' });
        // The pod has changed since berth read it, which is no failure.
        if (hasStatus(error, 409)) return;
        metrics.count('wakeups_total', 'failed');
        const denied = accessError(error, 'patch', { plural: 'pods/status' });
        log.warn({ pod: pod.key }, `cannot wake a pod: ${messageOf(denied ?? error)}`);
      })
      .finally(() => this.#inFlight--);
  }
}
