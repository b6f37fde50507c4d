// Removes the scheduling gate berth/policy from one pod for each place that the policy has.
import { accessError, hasStatus } from '../../cluster/kube/api-error.ts';
import { PODS } from '../../cluster/model/kinds.ts';
import {
  GATED_FOR_ANNOTATION,
  POLICY_GATE,
  type Pod,
  WAITING_SINCE_ANNOTATION,
  isBehindPolicyGate,
} from '../../cluster/model/pods/pod.ts';
import { asksBerth } from '../../scheduling/policy/schedulers.ts';
import { sortedByRank } from '../../util/collections.ts';
import { messageOf } from '../../util/errors.ts';
import { type Steps, pace, restAfter } from '../../util/steps.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { compareText } from '../../util/text.ts';
import { type Handle, profileInCall } from '../handle.ts';
import { pendingPodsOf } from '../pending-pods.ts';
import { nodesToSteerTo } from './candidates.ts';
import { Places, type Ungated } from './gate-places.ts';
import { recordWaitingSince, removeGate } from './patches.ts';
import { isHeldBack } from './state.ts';

const ROUND_MS = 400;
const REST_AFTER_FAILURE_MS = 5000;
const MOST_PATCHES_PER_ROUND = 100;

export type GatekeeperHandle = Runtime &
  Pick<Handle, 'cluster' | 'schedulers' | 'decisions' | 'informers' | 'groups'> &
  Required<Pick<Handle, 'api' | 'unschedulable'>>;

export class Gatekeeper {
  readonly #handle: GatekeeperHandle;
  /** The pods that were let through and are still pending. */
  readonly #ungated = new Map<string, Ungated>();
  /** The pods whose patch the API server refused. They go last, so that they cannot hold up the others. */
  readonly #unpatchable = new Set<string>();

  constructor(handle: GatekeeperHandle) {
    this.#handle = handle;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { informers, pause } = this.#handle;
    for (let restMs = ROUND_MS; !signal.aborted; await pause(restMs, signal)) {
      if (informers?.problem() !== undefined) continue;
      const pending = pendingPodsOf(this.#handle);
      const astray = this.#podsOfOtherSchedulers();
      this.#forgetAllBut(new Set([...pending, ...astray].map(({ uid }) => uid)));
      const { value: chosen, busyMs } = await pace(this.#choose(pending), pause);
      const pods = [...chosen, ...sortedByRank(astray, ({ uid }) => [Number(this.#unpatchable.has(uid))])].slice(
        0,
        MOST_PATCHES_PER_ROUND,
      );
      const results = await Promise.all(pods.map((pod) => this.#release(pod)));
      await this.#recordWaits(pending);
      if (pods.length > 0 && !results.includes(true)) restMs = REST_AFTER_FAILURE_MS;
      else restMs = pods.length < MOST_PATCHES_PER_ROUND ? restAfter(busyMs, ROUND_MS) : 1;
    }
  }

  /** A webhook that runs after berth's may give a gated pod to another scheduler. Nothing else would remove the gate. */
  #podsOfOtherSchedulers(): Pod[] {
    const known = this.#handle.schedulers();
    const isOwn = ({ annotations }: Pod): boolean => {
      const schedulerName = annotations.get(GATED_FOR_ANNOTATION);
      return schedulerName === undefined || asksBerth({ schedulerName }, known);
    };
    return [...this.#handle.cluster.pendingPods].filter(
      (pod) => pod.gates.includes(POLICY_GATE) && !pod.terminating && !asksBerth(pod, known) && isOwn(pod),
    );
  }

  #forgetAllBut(pending: ReadonlySet<string>): void {
    for (const uid of this.#unpatchable) if (!pending.has(uid)) this.#unpatchable.delete(uid);
    for (const [uid, { nodeName }] of this.#ungated) {
      const isNodeGone = nodeName !== undefined && !this.#handle.cluster.nodes.get(nodeName);
      if (isNodeGone || !pending.has(uid)) this.#ungated.delete(uid);
    }
  }

  /** kube-scheduler has found no node for the pod, and neither preemption nor berth is about to give it one. */
  #isRefused(pod: Pod): boolean {
    const { cluster, unschedulable, now } = this.#handle;
    if (!pod.unschedulable || pod.nominatedNodeName !== '') return false;
    const state = unschedulable.get(pod.uid)?.state;
    if (!state || !isHeldBack(state)) return true;
    return nodesToSteerTo(pod, state, profileInCall(pod, this.#handle), { cluster, now: now() }).length === 0;
  }

  /** The pods to let through now. Each counts on a fork, so that the next pod does not get the same place. */
  *#choose(pending: readonly Pod[]): Steps<Pod[]> {
    const { cluster, groups, now } = this.#handle;
    const planned = pending.filter(
      (pod) => isBehindPolicyGate(pod) && !this.#unpatchable.has(pod.uid) && groups?.planOf(pod)?.isProved,
    );
    const unseen = pending.filter(({ uid }) => !this.#ungated.has(uid) && !cluster.placements.of(uid));
    const gated = unseen.filter(isBehindPolicyGate);
    if (gated.length === 0 || planned.length > 0) return planned;
    const lateness = ({ uid }: Pod): number => Number(this.#unpatchable.has(uid));
    gated.sort(
      (a, b) =>
        lateness(a) - lateness(b) ||
        b.priority - a.priority ||
        (a.createdAt ?? 0) - (b.createdAt ?? 0) ||
        compareText(a.key, b.key),
    );
    // Another replica, or berth before a restart, let these through.
    const earlier = unseen.filter(
      ({ gates, annotations }) => gates.length === 0 && annotations.has(WAITING_SINCE_ANNOTATION),
    );

    const refused = new Set<string>();
    for (const pod of pending) {
      if (!(this.#ungated.has(pod.uid) || pod.annotations.has(WAITING_SINCE_ANNOTATION))) continue;
      if (this.#isRefused(pod)) refused.add(pod.uid);
      yield;
    }

    const places = new Places(cluster, this.#ungated, refused, now);
    const chosen: Pod[] = [];
    for (const pod of [...earlier, ...gated]) {
      yield;
      const isGated = pod.gates.length > 0;
      const hasPlace = places.take(pod, profileInCall(pod, this.#handle), isGated ? now() : 0);
      if (hasPlace && isGated && chosen.push(pod) >= MOST_PATCHES_PER_ROUND) break;
    }
    return chosen;
  }

  #noteFailure({ uid }: Pod, error: unknown): void {
    if (hasStatus(error, 400, 403, 413, 422)) this.#unpatchable.add(uid);
  }

  /** Resolves with whether it worked. */
  async #release(pod: Pod): Promise<boolean> {
    const { api, schedulers, log, metrics, decisions, now } = this.#handle;
    try {
      await removeGate(api, pod);
      metrics.count('gate_removals_total', asksBerth(pod, schedulers()) ? 'sent' : 'other_scheduler');
      decisions.add({ at: now(), pod: pod.key, outcome: 'woken', text: `the gate ${POLICY_GATE} was removed` });
      log.info({ pod: pod.key }, 'removed the gate');
      return true;
    } catch (error) {
      this.#ungated.delete(pod.uid);
      if (hasStatus(error, 404, 409)) return true;
      this.#noteFailure(pod, error);
      metrics.count('gate_removals_total', 'failed');
      log.warn({ pod: pod.key }, `cannot remove the gate: ${messageOf(accessError(error, 'patch', PODS) ?? error)}`);
      return false;
    }
  }

  /** Writes down when a pod's other gates were removed, so that maxWait is right after a restart and in `explain`. */
  async #recordWaits(pending: readonly Pod[]): Promise<void> {
    const { api } = this.#handle;
    const isUnrecorded = ({ waitingSince, createdAt, annotations }: Pod): boolean =>
      waitingSince !== undefined &&
      waitingSince !== createdAt &&
      waitingSince !== Date.parse(annotations.get(WAITING_SINCE_ANNOTATION) ?? '');
    const hasMaxWait = (pod: Pod): boolean =>
      profileInCall(pod, this.#handle).filters.some(({ maxWait }) => maxWait !== undefined);
    const pods = pending
      .filter((pod) => isUnrecorded(pod) && hasMaxWait(pod) && !this.#unpatchable.has(pod.uid))
      .slice(0, MOST_PATCHES_PER_ROUND);
    await Promise.all(
      pods.map((pod) => recordWaitingSince(api, pod).catch((error: unknown) => this.#noteFailure(pod, error))),
    );
  }
}
