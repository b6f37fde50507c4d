import type { Cluster } from '../cache/cluster.ts';
import type { KindInfo } from '../model/kinds.ts';
import type { Runtime } from '../telemetry/runtime.ts';
import { messageOf } from '../util/errors.ts';
import { Field } from '../util/field.ts';
import { backoff, pause } from '../util/timers.ts';
import type { ApiClient } from './api-client.ts';
import { type OnUnreadable, onAddOrUpdate, onDelete } from './event-handlers.ts';
import { ApiError, hasStatus } from './exchange.ts';
import { LineReader } from './lines.ts';
import { accessError, listPages, queryFor } from './list.ts';

/** The server ends each watch after about this long, which tells a quiet connection from a dead one. */
const WATCH_SECONDS = 8;
const SILENCE_MARGIN_MS = 3000;
const LONGEST_BACKOFF_MS = 4000;
const BROKEN_TOLERATED_MS = 10_000;
const UNHEARD_TOLERATED_MS = 25_000;

/** The watch cannot go on from where it was. */
class MustRelist extends Error {}

/** The server no longer has the watch's version, or, after etcd was restored, has not reached it. */
function needsRelist(error: unknown): boolean {
  const isAhead = hasStatus(error, 504) && error.message.includes('Too large resource version');
  return isAhead || error instanceof MustRelist || hasStatus(error, 410);
}

/** Keeps one kind in the cluster in step with the API server, by list and watch. */
export class Reflector {
  readonly #api: ApiClient;
  readonly #cluster: Cluster;
  readonly #runtime: Runtime;
  #version: string | undefined;
  #heardAt: number | undefined;
  #trouble: { readonly since: number; readonly cause: string } | undefined;
  /** Since a watch last worked. A list does not reset it, or a watch that always ends in a relist would never back off. */
  #failures = 0;

  constructor(
    readonly info: KindInfo,
    api: ApiClient,
    cluster: Cluster,
    runtime: Runtime,
  ) {
    this.#api = api;
    this.#cluster = cluster;
    this.#runtime = runtime;
  }

  /** When the server last proved this kind to be in step. */
  get heardAt(): number | undefined {
    return this.#heardAt;
  }

  /** Why the kind cannot be relied on, if it cannot. */
  problem(now: number): string | undefined {
    if (this.#heardAt === undefined) return `${this.info.plural} are not listed yet`;
    const broken = this.#trouble !== undefined && now - this.#trouble.since > BROKEN_TOLERATED_MS;
    if (!broken && now - this.#heardAt <= UNHEARD_TOLERATED_MS) return undefined;
    return `the watch of ${this.info.plural} is broken (${this.#trouble?.cause ?? 'it is silent'})`;
  }

  /** Runs until `signal` aborts. It rejects only if berth is not let in before its first watch. */
  async run(signal: AbortSignal, onWatching: () => void): Promise<void> {
    let admitted = false;
    while (!signal.aborted) {
      try {
        await this.#watch((this.#version ??= await this.#list(signal)), signal, () => {
          admitted = true;
          onWatching();
        });
      } catch (error) {
        const denied = accessError(error, 'list and watch', this.info);
        if (denied && !admitted) throw denied;
        if (!signal.aborted) await pause(this.#fail(error, messageOf(denied ?? error)), signal);
      }
    }
  }

  /** Returns how long to wait. */
  #fail(error: unknown, cause: string): number {
    const { now, log, metrics } = this.#runtime;
    if (needsRelist(error)) this.#version = undefined;
    if (cause !== this.#trouble?.cause) log.warn({ kind: this.info.kind }, `the watch failed and is retried: ${cause}`);
    metrics.count('watch_failures_total', this.info.kind);
    this.#trouble = { since: this.#trouble?.since ?? now(), cause };
    return Math.max(backoff(this.#failures++, LONGEST_BACKOFF_MS), error instanceof ApiError ? error.retryAfterMs : 0);
  }

  #heard(): void {
    if (this.#trouble) this.#runtime.log.info({ kind: this.info.kind }, 'the watch is in step again');
    this.#heardAt = this.#runtime.now();
    this.#trouble = undefined;
  }

  readonly #onUnreadable: OnUnreadable = (kind, key, problem) => {
    this.#runtime.log.warn({ kind, key }, `ignoring what cannot be read: ${problem}`);
    this.#runtime.metrics.count('unreadable_objects_total', kind);
  };

  /** Pages go straight into the cluster, so a relist needs no second copy. What was not listed goes at the end. */
  async #list(signal: AbortSignal): Promise<string> {
    const listed = new Set<string | undefined>();
    let version = '';
    for await (const { items, resourceVersion } of listPages(this.#api, this.info, signal)) {
      for (const item of items) listed.add(onAddOrUpdate(this.#cluster, this.info, item, this.#onUnreadable));
      version ||= resourceVersion;
    }
    for (const { key } of this.#cluster.storeOf(this.info.kind).values()) {
      if (!listed.has(key)) this.#cluster.delete(this.info.kind, key);
    }
    this.#heard();
    return version;
  }

  async #watch(resourceVersion: string, signal: AbortSignal, onOpen: () => void): Promise<void> {
    // After a failure, a short watch proves recovery soon, even for a kind in which nothing happens.
    const seconds = this.#trouble ? 1 : WATCH_SECONDS + Math.floor(Math.random() * 3);
    const parameters = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion, timeoutSeconds: String(seconds) };
    const timeoutMs = seconds * 1000 + SILENCE_MARGIN_MS;
    const events = new LineReader((line) => this.#apply(line));
    let openedAt = 0;
    await this.#api.send(
      { path: queryFor(this.info, parameters), timeoutMs, signal, lane: 'mirror' },
      {
        onOpen: () => {
          openedAt = this.#runtime.now();
          onOpen();
        },
        onData: (chunk) => events.push(chunk),
      },
    );
    if (events.isMidLine) throw new Error('the watch was cut in the middle of an event');
    if (this.#runtime.now() - openedAt < 500) throw new Error('the watch ended at once');
    this.#failures = 0;
    this.#heard();
  }

  #apply(line: string): void {
    let type: string;
    let object: Field;
    try {
      const event = Field.root(JSON.parse(line));
      [type, object] = [event.at('type').required().text(), event.at('object')];
    } catch (error) {
      throw new MustRelist(`an event cannot be read: ${messageOf(error)}`);
    }
    if (type === 'ERROR') {
      const [code, message] = [object.at('code').integer(), object.at('message').text()];
      throw code === 429 ? new ApiError(code, message, 1000) : new MustRelist(message);
    }
    if (type === 'ADDED' || type === 'MODIFIED')
      onAddOrUpdate(this.#cluster, this.info, object.value, this.#onUnreadable);
    else if (type === 'DELETED') onDelete(this.#cluster, this.info, object.value, this.#onUnreadable);
    this.#version = versionOf(object) ?? this.#version;
    this.#failures = 0;
    this.#heard();
  }
}

function versionOf(object: Field): string | undefined {
  try {
    return object.at('metadata').at('resourceVersion').required().text();
  } catch {
    // The object has been reported already. The next one moves the version on.
    return undefined;
  }
}
