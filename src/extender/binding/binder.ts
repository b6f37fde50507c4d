import type { Holds } from '../../cache/assumed-pods.ts';
import type { Cluster } from '../../cache/cluster.ts';
import type { ApiClient } from '../../kube/api-client.ts';
import { ApiError, hasStatus } from '../../kube/exchange.ts';
import { accessError } from '../../kube/list.ts';
import { PODS, pathOf } from '../../model/kinds.ts';
import { PLACEMENT_ANNOTATION, type Pod, readPod } from '../../model/pod.ts';
import type { Runtime } from '../../telemetry/runtime.ts';
import { codeOf, messageOf } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import { backoff, pause } from '../../util/timers.ts';
import type { Convoy } from '../convoy.ts';

const SEND_TIMEOUT_MS = 3000;
/** The API server drops a write whose client has left, and admission webhooks may take 30 s. */
const LONGEST_SEND_MS = 35_000;
/** After this long, kube-scheduler may have given up on a bind and forgotten its pod. */
const PROMPT_MS = 1000;
const LONGEST_BACKOFF_MS = 3000;
/** The API server gives up on a write after a minute. */
const WRITE_LIFETIME_MS = 65_000;
/** How long the watch gets to show a bound pod before berth looks for itself. */
const CONFIRM_MS = 10_000;

/** Undefined if the pod is bound to the node; else why it definitely is not. */
export type Outcome = { readonly refusal?: string };

interface Binding {
  readonly pod: Pod;
  readonly nodeName: string;
  readonly outcome: Promise<Outcome>;
  readonly sentAt: number;
  settledAt?: number;
}

export async function fetchPod(api: ApiClient, namespace: string, name: string): Promise<Pod | undefined> {
  const found = await api.find(pathOf(PODS, namespace, name), SEND_TIMEOUT_MS);
  return found === undefined ? undefined : readPod(Field.root(found));
}

/** What a pod as the cluster has it says of its Binding, or undefined while that could still commit. */
export function outcomeFrom(current: Pod | undefined, uid: string, nodeName: string): Outcome | undefined {
  if (!current) return { refusal: 'the pod does not exist any more' };
  if (current.uid !== uid) return { refusal: `the pod of this name has the UID ${current.uid}, not ${uid}` };
  if (current.nodeName === nodeName) return {};
  if (current.nodeName !== '') return { refusal: `the pod is already bound to ${current.nodeName}` };
  return current.terminating ? { refusal: 'the pod is being deleted' } : undefined;
}

/** Sends Bindings. A stalled write can still commit, so a place is freed only by a definite refusal or by the watch. */
export class Binder {
  readonly #api: ApiClient;
  readonly #cluster: Cluster;
  readonly #holds: Holds;
  readonly #convoy: Convoy;
  readonly #runtime: Runtime;
  readonly #signal: AbortSignal;
  readonly #bindings = new Map<string, Binding>();
  readonly #unsettled = new Set<Promise<Outcome>>();
  readonly #doubted = new Set<string>();
  /** UID of a bound pod that the watch has not shown, to the time of the next look. */
  readonly #unconfirmed = new Map<string, number>();

  constructor(api: ApiClient, cluster: Cluster, holds: Holds, convoy: Convoy, runtime: Runtime, signal: AbortSignal) {
    this.#api = api;
    this.#cluster = cluster;
    this.#holds = holds;
    this.#convoy = convoy;
    this.#runtime = runtime;
    this.#signal = signal;
  }

  get inDoubt(): number {
    return this.#doubted.size;
  }

  get unsettled(): ReadonlySet<Promise<Outcome>> {
    return this.#unsettled;
  }

  /** The node that a Binding was sent for, until that is refused or the watch has the last word. */
  nodeOf(uid: string): string | undefined {
    return this.#holds.isHeld(uid) ? this.#bindings.get(uid)?.nodeName : undefined;
  }

  outcomeOf(uid: string): Promise<Outcome> | undefined {
    return this.#bindings.get(uid)?.outcome;
  }

  /**
   * The node on which kube-scheduler's verdict stands: the pod's nominated one, where berth may still see a victim.
   * Not while a slow Binding holds a place there, which kube-scheduler may not be counting.
   */
  trustedNodeOf({ nominatedNodeName }: Pod): string {
    for (const { pod, held } of this.#cluster.nodes.get(nominatedNodeName)?.placements ?? []) {
      const binding = held ? this.#bindings.get(pod.uid) : undefined;
      if (binding && (binding.settledAt ?? this.#runtime.now()) - binding.sentAt > PROMPT_MS) return '';
    }
    return nominatedNodeName;
  }

  /** Takes the place before it returns. The promise settles only once the outcome is certain. */
  bind(pod: Pod, nodeName: string, record: string): Promise<Outcome> {
    this.#holds.takeFirm(pod, nodeName, this.#runtime.now());
    const outcome: Promise<Outcome> = this.#settle(pod, nodeName, record).then((result) => {
      this.#unsettled.delete(outcome);
      if (this.#doubted.delete(pod.uid)) {
        this.#runtime.log.info(
          { pod: pod.key, node: nodeName },
          `a Binding in doubt is settled: ${result.refusal ?? 'bound'}`,
        );
      }
      const binding = this.#bindings.get(pod.uid);
      if (binding?.outcome !== outcome) return result;
      binding.settledAt = this.#runtime.now();
      if (result.refusal === undefined) this.#unconfirmed.set(pod.uid, this.#runtime.now() + CONFIRM_MS);
      else this.#forget(pod.uid);
      return result;
    });
    this.#bindings.set(pod.uid, { pod, nodeName, outcome, sentAt: this.#runtime.now() });
    this.#unsettled.add(outcome);
    return outcome;
  }

  /** A pod that was bound and deleted while the watch was down leaves no event to end its hold. */
  confirm(now: number): void {
    for (const [uid, due] of this.#unconfirmed) {
      const pod = this.#bindings.get(uid)?.pod;
      if (!pod || !this.#holds.isHeld(uid)) {
        this.#forget(uid);
      } else if (now >= due) {
        this.#unconfirmed.set(uid, now + CONFIRM_MS);
        fetchPod(this.#api, pod.namespace, pod.name).then(
          (current) => (current?.uid === uid && !current.finished ? undefined : this.#forget(uid)),
          () => undefined,
        );
      }
    }
  }

  #forget(uid: string): void {
    this.#holds.release(uid);
    this.#bindings.delete(uid);
    this.#unconfirmed.delete(uid);
  }

  async #settle(pod: Pod, nodeName: string, record: string): Promise<Outcome> {
    const { now, log } = this.#runtime;
    // Only the sending waits. A check that waited would count later pods against this one.
    await this.#convoy.join(now());
    let mayCommitUntil = 0;
    let timeoutMs = SEND_TIMEOUT_MS;
    for (let failures = 0; ; failures++) {
      const error = await this.#send(pod, nodeName, record, timeoutMs).then(
        () => undefined,
        (failure: unknown) => failure ?? 'failed',
      );
      if (error === undefined) return {};
      if (codeOf(error) === 'UND_ERR_HEADERS_TIMEOUT') timeoutMs = Math.min(LONGEST_SEND_MS, 2 * timeoutMs);
      const known = hasStatus(error, 404, 409) ? await this.#look(pod, nodeName) : undefined;
      if (known) return known;

      const refused = error instanceof ApiError && error.status < 500 && error.status !== 408;
      if (!refused) mayCommitUntil = now() + WRITE_LIFETIME_MS;
      // A refusal speaks only for the write that it answers.
      const retry = hasStatus(error, 409, 429) && failures < 3;
      if (now() >= mayCommitUntil && !retry) {
        return { refusal: messageOf(accessError(error, 'create', { ...PODS, plural: 'pods/binding' }) ?? error) };
      }
      if (!refused && !this.#doubted.has(pod.uid)) {
        this.#doubted.add(pod.uid);
        log.warn({ pod: pod.key, node: nodeName }, `a Binding is in doubt and is sent again: ${messageOf(error)}`);
      }
      await pause(Math.max(backoff(failures, LONGEST_BACKOFF_MS), refused ? error.retryAfterMs : 0), this.#signal);
      if (this.#signal.aborted) return { refusal: 'berth stopped before the Binding was settled' };
      if (!this.#holds.isHeld(pod.uid)) {
        return (
          outcomeFrom(this.#cluster.stores.Pod.get(pod.key), pod.uid, nodeName) ?? { refusal: 'the pod has changed' }
        );
      }
    }
  }

  #send({ namespace, name, uid }: Pod, nodeName: string, record: string, timeoutMs: number): Promise<void> {
    const body = {
      apiVersion: 'v1',
      kind: 'Binding',
      metadata: { name, uid, annotations: { [PLACEMENT_ANNOTATION]: record } },
      target: { kind: 'Node', name: nodeName },
    };
    const path = `${pathOf(PODS, namespace, name)}/binding`;
    return this.#api.send({ method: 'POST', path, body, timeoutMs });
  }

  #look({ namespace, name, uid }: Pod, nodeName: string): Promise<Outcome | undefined> {
    return fetchPod(this.#api, namespace, name).then(
      (current) => outcomeFrom(current, uid, nodeName),
      () => undefined,
    );
  }
}
