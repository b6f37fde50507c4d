import type { AssumedPods } from '../../cluster/cache/assumed-pods.ts';
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { ApiClient } from '../../cluster/kube/api-client.ts';
import { ApiError, accessError, hasStatus } from '../../cluster/kube/api-error.ts';
import { pathOf } from '../../cluster/model/collection.ts';
import { PODS } from '../../cluster/model/kinds.ts';
import { type PlacementRecord, annotationsOf, withRecord } from '../../cluster/model/pods/placement-record.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { readPod } from '../../cluster/model/pods/read-pod.ts';
import { countWhere } from '../../util/collections.ts';
import { codeOf, messageOf } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { type Timing, deadlineOf } from '../../util/telemetry/timing.ts';
import { backoff } from '../../util/timers.ts';

/** The API server drops a write whose client has left, and admission webhooks may take 30 s. */
const LONGEST_SEND_MS = 35_000;
/** A slower Binding may have outlasted kube-scheduler's `httpTimeout`, which its operator can shorten. */
const PROMPT_MS = 1000;
const LONGEST_BACKOFF_MS = 3000;
/** The API server gives up on a write after a minute. */
const WRITE_LIFETIME_MS = 65_000;

/** Without `refusal` the pod is bound. With it, kube-scheduler is told that the bind failed, and why. */
export type BindOutcome = { readonly refusal?: string };

export const TOO_LATE = 'the Binding could not be sent in time';

type BinderApi = Pick<ApiClient, 'find' | 'write'>;

export interface BindRequest {
  readonly pod: Pod;
  readonly nodeName: string;
  readonly record: PlacementRecord;
  /** False once kube-scheduler has hung up, or has been told that the bind failed. */
  readonly callerIsWaiting: () => boolean;
}

interface Binding extends BindRequest {
  readonly startedAt: number;
  /** A write has left, and its answer has not come. */
  inFlight: boolean;
  /** A write got no definite answer, so it may have committed or may still. */
  inDoubt: boolean;
  outcome?: Promise<BindOutcome>;
  settledAt?: number;
  /** For a bound pod that the watch has not shown: when to ask the API server about it. */
  confirmAt?: number;
}

export async function fetchPod(
  api: Pick<ApiClient, 'find'>,
  namespace: string,
  name: string,
  timing: Timing,
): Promise<Pod | undefined> {
  const found = await api.find(pathOf(PODS, namespace, name), deadlineOf('request', timing));
  return found === undefined ? undefined : readPod(Field.root(found));
}

/** The outcome that the pod's current state implies, or undefined while its Binding could still commit. */
export function outcomeFrom(current: Pod | undefined, uid: string, nodeName: string): BindOutcome | undefined {
  if (!current) return { refusal: 'the pod does not exist any more' };
  if (current.uid !== uid) return { refusal: `the pod of this name has the UID ${current.uid}, not ${uid}` };
  if (current.nodeName === nodeName) return {};
  if (current.nodeName !== '') return { refusal: `the pod is already bound to ${current.nodeName}` };
  return current.terminating ? { refusal: 'the pod is being deleted' } : undefined;
}

/** Sends Bindings. A stalled write can still commit, so the pod stays assumed until no write can. */
export class Binder {
  readonly #api: BinderApi;
  readonly #cluster: Cluster;
  readonly #assumed: AssumedPods;
  readonly #runtime: Runtime;
  readonly #signal: AbortSignal;
  readonly #bindings = new Map<string, Binding>();
  readonly #unsettled = new Set<Promise<BindOutcome>>();

  constructor(api: BinderApi, cluster: Cluster, assumed: AssumedPods, runtime: Runtime, signal: AbortSignal) {
    this.#api = api;
    this.#cluster = cluster;
    this.#assumed = assumed;
    this.#runtime = runtime;
    this.#signal = signal;
  }

  get inDoubt(): number {
    return countWhere(this.#bindings.values(), ({ inDoubt }) => inDoubt);
  }

  get unsettled(): ReadonlySet<Promise<BindOutcome>> {
    return this.#unsettled;
  }

  /** The node that a Binding was sent for, until that is refused or the watch has the last word. */
  nodeOf(uid: string): string | undefined {
    return this.#assumed.has(uid) ? this.#bindings.get(uid)?.nodeName : undefined;
  }

  outcomeOf(uid: string): Promise<BindOutcome> | undefined {
    return this.#bindings.get(uid)?.outcome;
  }

  /**
   * The node on which kube-scheduler's verdict stands: the pod's nominated one, where berth may still see a victim.
   * Not while a slow Binding has a pod assumed there, which kube-scheduler may not be counting.
   */
  trustedNodeOf({ nominatedNodeName }: Pod): string {
    for (const { pod, assumed } of this.#cluster.nodes.get(nominatedNodeName)?.placements ?? []) {
      const binding = assumed ? this.#bindings.get(pod.uid) : undefined;
      if (binding && (binding.settledAt ?? this.#runtime.now()) - binding.startedAt > PROMPT_MS) return '';
    }
    return nominatedNodeName;
  }

  /** Assumes the pod before it returns. The promise settles once the outcome is certain, or berth stops. */
  bind(request: BindRequest): Promise<BindOutcome> {
    const { now, log } = this.#runtime;
    const { pod, nodeName } = request;
    const binding: Binding = { ...request, startedAt: now(), inFlight: false, inDoubt: false };
    // The next pod's deletion cost depends on this one's.
    this.#assumed.assume(withRecord(pod, request.record), nodeName, now());
    this.#bindings.set(pod.uid, binding);
    const outcome: Promise<BindOutcome> = this.#settle(binding).then((result) => {
      const { refusal } = result;
      this.#unsettled.delete(outcome);
      if (binding.inDoubt)
        log.info({ pod: pod.key, node: nodeName }, `a Binding in doubt is settled: ${refusal ?? 'bound'}`);
      binding.inDoubt = false;
      binding.settledAt = now();
      if (refusal === undefined) binding.confirmAt = now() + this.#runtime.timing.confirmMs;
      else this.#forget(binding);
      return result;
    });
    this.#unsettled.add(outcome);
    return (binding.outcome = outcome);
  }

  /** Frees the pod's place if no write of its Binding can commit. Returns whether the place is free. */
  withdraw(uid: string): boolean {
    const binding = this.#bindings.get(uid);
    if (binding && (binding.inFlight || binding.inDoubt || binding.settledAt !== undefined)) return false;
    if (binding) this.#forget(binding);
    return true;
  }

  /** A pod that was bound and deleted while the watch was down leaves no event that would free its place. */
  confirm(now: number): void {
    for (const binding of this.#bindings.values()) {
      const { pod, confirmAt } = binding;
      if (confirmAt === undefined) continue;
      if (!this.#assumed.has(pod.uid)) {
        this.#forget(binding);
      } else if (now >= confirmAt) {
        binding.confirmAt = now + this.#runtime.timing.confirmMs;
        fetchPod(this.#api, pod.namespace, pod.name, this.#runtime.timing).then(
          (current) => (current?.uid === pod.uid && !current.finished ? undefined : this.#forget(binding)),
          () => undefined,
        );
      }
    }
  }

  #isCurrent(binding: Binding): boolean {
    return this.#bindings.get(binding.pod.uid) === binding;
  }

  #forget(binding: Binding): void {
    if (!this.#isCurrent(binding)) return;
    this.#assumed.forget(binding.pod.uid);
    this.#bindings.delete(binding.pod.uid);
  }

  /** Once kube-scheduler has given up, only a write that may have committed is repeated, to learn its outcome. */
  #maySend(binding: Binding): boolean {
    return binding.inDoubt || (this.#isCurrent(binding) && binding.callerIsWaiting());
  }

  async #settle(binding: Binding): Promise<BindOutcome> {
    const { now, pause, log } = this.#runtime;
    const { pod, nodeName } = binding;
    let mayCommitUntil = 0;
    let timeoutMs = deadlineOf('request', this.#runtime.timing);
    for (let failures = 0; ; failures++) {
      const error = await this.#send(binding, timeoutMs);
      if (error === undefined) return {};
      const refused = error instanceof ApiError && error.status < 500 && error.status !== 408;
      if (binding.inFlight && !refused) {
        if (!binding.inDoubt) {
          log.warn({ pod: pod.key, node: nodeName }, `a Binding is in doubt and is sent again: ${messageOf(error)}`);
        }
        binding.inDoubt = true;
        mayCommitUntil = now() + WRITE_LIFETIME_MS;
      }
      binding.inFlight = false;
      if (codeOf(error) === 'UND_ERR_HEADERS_TIMEOUT') timeoutMs = Math.min(LONGEST_SEND_MS, 2 * timeoutMs);
      const known = hasStatus(error, 404, 409) ? await this.#look(pod, nodeName) : undefined;
      if (known) return known;

      // An error status speaks only for the write that it answers, and not for an earlier one.
      const isFinal = refused && now() >= mayCommitUntil && !(hasStatus(error, 409, 429) && failures < 3);
      if (isFinal || !this.#maySend(binding)) {
        return { refusal: messageOf(accessError(error, 'create', { plural: 'pods/binding' }) ?? error) };
      }
      await pause(Math.max(backoff(failures, LONGEST_BACKOFF_MS), refused ? error.retryAfterMs : 0), this.#signal);
      if (this.#signal.aborted) return { refusal: 'berth stopped before the Binding was settled' };
      if (!this.#maySend(binding)) return { refusal: TOO_LATE };
      if (!this.#assumed.has(pod.uid)) {
        return (
          outcomeFrom(this.#cluster.stores.Pod.get(pod.key), pod.uid, nodeName) ?? { refusal: 'the pod has changed' }
        );
      }
    }
  }

  /** Resolves with the error, if there is one. */
  #send(binding: Binding, timeoutMs: number): Promise<unknown> {
    const { namespace, name, uid } = binding.pod;
    const body = {
      apiVersion: 'v1',
      kind: 'Binding',
      metadata: { name, uid, annotations: annotationsOf(binding.record) },
      target: { kind: 'Node', name: binding.nodeName },
    };
    // The request may wait long for a connection, so this is asked at the last moment.
    const beforeWrite = (): void => {
      binding.inFlight = this.#maySend(binding);
      if (!binding.inFlight) throw new Error(TOO_LATE);
    };
    const path = `${pathOf(PODS, namespace, name)}/binding`;
    return this.#api.write({ method: 'POST', path, body, timeoutMs, beforeWrite }).catch((error: unknown) => error);
  }

  #look({ namespace, name, uid }: Pod, nodeName: string): Promise<BindOutcome | undefined> {
    return fetchPod(this.#api, namespace, name, this.#runtime.timing).then(
      (current) => outcomeFrom(current, uid, nodeName),
      () => undefined,
    );
  }
}
