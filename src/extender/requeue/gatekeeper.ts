// Removes the scheduling gate berth/policy from one pod for each place that the policy has.
import { accessError, hasStatus } from '../../kube/api-error.ts';
import { PODS } from '../../model/kinds.ts';
import { POLICY_GATE, type Pod, WAITING_SINCE_ANNOTATION, isBehindPolicyGate } from '../../model/pod.ts';
import { profileFor } from '../../policy/policy.ts';
import { placeBehindGate } from '../../scheduler/policy-gate.ts';
import type { Runtime } from '../../telemetry/runtime.ts';
import { messageOf } from '../../util/errors.ts';
import { type Steps, pace } from '../../util/steps.ts';
import { compareText } from '../../util/text.ts';
import { type Handle, pendingPodsOf } from '../handle.ts';
import { recordWaitingSince, removeGate } from './patches.ts';

const ROUND_MS = 400;
/** With many gated pods the rest is longer, so that rounds take about a tenth of berth's time. */
const REST_PER_BUSY_MS = 10;
const REST_AFTER_FAILURE_MS = 5000;
const MOST_PATCHES_PER_ROUND = 100;

export type GatekeeperHandle = Runtime &
  Pick<Handle, 'cluster' | 'policy' | 'schedulerNames' | 'decisions' | 'informers'> &
  Required<Pick<Handle, 'api'>>;

export class Gatekeeper {
  readonly #handle: GatekeeperHandle;
  /** For each pod that was let through and is still pending: the node on which it counts, and since when. */
  #released = new Map<string, { readonly nodeName: string | undefined; readonly since: number }>();

  constructor(handle: GatekeeperHandle) {
    this.#handle = handle;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { informers, pause } = this.#handle;
    while (!signal.aborted) {
      const pending = informers?.problem() === undefined ? pendingPodsOf(this.#handle) : undefined;
      const { value: pods, busyMs } = await pace(this.#choose(pending), pause);
      const results = await Promise.all(pods.map((pod) => this.#release(pod)));
      await this.#recordWaits(pending ?? []);
      const restMs = pods.length < MOST_PATCHES_PER_ROUND ? Math.max(ROUND_MS, busyMs * REST_PER_BUSY_MS) : 0;
      await pause(results.includes(false) ? REST_AFTER_FAILURE_MS : restMs, signal);
    }
  }

  /** The pods to let through now. Each counts on a fork, so that the next pod does not get the same place. */
  *#choose(pending: readonly Pod[] | undefined): Steps<Pod[]> {
    if (!pending) return [];
    const { cluster, policy, now } = this.#handle;
    const fork = cluster.fork();
    const earlier = this.#released;
    this.#released = new Map();
    const count = (pod: Pod, nodeName: string | undefined, since: number): void => {
      this.#released.set(pod.uid, { nodeName, since });
      if (nodeName !== undefined && !fork.placements.of(pod.uid)) fork.placements.place(pod, nodeName, since, true);
    };
    for (const pod of pending) {
      const place = earlier.get(pod.uid);
      if (place && (place.nodeName === undefined || cluster.nodes.get(place.nodeName)))
        count(pod, place.nodeName, place.since);
    }
    const gated = pending.filter((pod) => isBehindPolicyGate(pod) && !earlier.has(pod.uid));
    if (gated.length === 0) return [];

    // Another replica, or berth before a restart, let these through.
    const unknown = pending.filter(
      ({ uid, gates, annotations }) =>
        gates.length === 0 &&
        annotations.has(WAITING_SINCE_ANNOTATION) &&
        !this.#released.has(uid) &&
        !fork.placements.of(uid),
    );
    gated.sort(
      (a, b) => b.priority - a.priority || (a.createdAt ?? 0) - (b.createdAt ?? 0) || compareText(a.key, b.key),
    );
    const chosen: Pod[] = [];
    for (const pod of [...unknown, ...gated]) {
      const place = placeBehindGate(pod, profileFor(policy(), pod, cluster), { cluster: fork, now: now() });
      if (place) count(pod, place.node?.name, now());
      if (place && pod.gates.length > 0 && chosen.push(pod) >= MOST_PATCHES_PER_ROUND) break;
      yield;
    }
    return chosen;
  }

  /** Resolves with whether it worked. */
  async #release(pod: Pod): Promise<boolean> {
    const { api, log, metrics, decisions, now } = this.#handle;
    try {
      await removeGate(api, pod);
      metrics.count('gate_removals_total', 'sent');
      decisions.add({ at: now(), pod: pod.key, outcome: 'woken', text: `the gate ${POLICY_GATE} was removed` });
      log.info({ pod: pod.key }, 'removed the gate');
      return true;
    } catch (error) {
      this.#released.delete(pod.uid);
      if (hasStatus(error, 404, 409)) return true;
      metrics.count('gate_removals_total', 'failed');
      log.warn({ pod: pod.key }, `cannot remove the gate: ${messageOf(accessError(error, 'patch', PODS) ?? error)}`);
      return false;
    }
  }

  /** Writes down when a pod's other gates were removed, so that maxWait is right after a restart and in `explain`. */
  async #recordWaits(pending: readonly Pod[]): Promise<void> {
    const { api, cluster, policy } = this.#handle;
    const isUnrecorded = ({ waitingSince, createdAt, annotations }: Pod): boolean =>
      waitingSince !== undefined &&
      waitingSince !== createdAt &&
      waitingSince !== Date.parse(annotations.get(WAITING_SINCE_ANNOTATION) ?? '');
    const hasMaxWait = (pod: Pod): boolean =>
      profileFor(policy(), pod, cluster).filters.some(({ maxWait }) => maxWait !== undefined);
    const pods = pending.filter((pod) => isUnrecorded(pod) && hasMaxWait(pod)).slice(0, MOST_PATCHES_PER_ROUND);
    // A write that fails is repeated in the next round.
    await Promise.allSettled(pods.map((pod) => recordWaitingSince(api, pod)));
  }
}
