import { messageOf } from '../../util/errors.ts';
import { Field, valueAt } from '../../util/field.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { backoff } from '../../util/timers.ts';
import { type Collection, pathOf } from '../model/collection.ts';
import type { ApiClient } from './api-client.ts';
import { ApiError, accessError, hasStatus } from './api-error.ts';
import type { OnUnreadable, Sink } from './event-handlers.ts';
import { listPages, queryFor } from './list.ts';

/** A watch lasts from this to twice as long, as in client-go. */
const WATCH_SECONDS = 300;
const OPEN_TIMEOUT_MS = 10_000;
const LONGEST_BACKOFF_MS = 4000;
/** A watch that has lasted this long has worked. */
const STEADY_MS = 10_000;
/** No watch is asked to last under a second, so one that ends sooner was cut short. */
const SHORTEST_WATCH_MS = 900;
/** A list that took no longer than this is current, and needs no catching up. */
const QUICK_LIST_MS = 1500;

/** The watch cannot go on from where it was. */
class MustRelist extends Error {}

/** The server no longer has the watch's version, or, after etcd was restored, has not reached it. */
function needsRelist(error: unknown): boolean {
  const isAhead = hasStatus(error, 504) && error.message.includes('Too large resource version');
  return isAhead || error instanceof MustRelist || hasStatus(error, 410);
}

function versionOf(object: Field): string | undefined {
  const version = valueAt(object.value, ['metadata', 'resourceVersion']);
  return typeof version === 'string' && version !== '' ? version : undefined;
}

export type ReflectorApi = Pick<ApiClient, 'list' | 'watch'>;

/** Keeps one kind in the cache current, by list and watch. */
export class Reflector {
  /** The resource version that the cache has reached. Unset when a list is due. */
  version: string | undefined;
  /** When the server last sent anything. */
  heardAt: number | undefined;
  /** The error of the last request, until another makes progress. */
  failure: unknown;
  failedAt = -Infinity;
  /** Since when the cache may lack events: always until the first list, and Infinity while it is current. */
  behindSince = -Infinity;
  /** The same, but a watch that is renewed only because it was quiet counts as current. */
  cutOffSince = -Infinity;
  /** Hears the key of each object that the watch shows as new, once the cache has it. */
  onAdded: ((key: string) => void) | undefined;
  readonly #api: ReflectorApi;
  readonly #sink: Sink;
  readonly #runtime: Runtime;
  /** Set while the cache may lack events. From `unreadyAt` on, berth does not answer. */
  #behind: { readonly unreadyAt: number; readonly problem: string } | undefined;
  #requests = new AbortController();
  /** Since a watch last worked. A list does not reset it, or a watch that always ends in a relist would never back off. */
  #failures = 0;
  #stalls = 0;

  constructor(
    readonly info: Collection,
    api: ReflectorApi,
    sink: Sink,
    runtime: Runtime,
  ) {
    this.#api = api;
    this.#sink = sink;
    this.#runtime = runtime;
    this.#behind = { unreadyAt: 0, problem: `${info.plural} are not listed yet` };
  }

  /** Why the kind cannot be relied on, if it cannot. */
  problem(now: number): string | undefined {
    return this.#behind && !this.info.optional && now >= this.#behind.unreadyAt ? this.#behind.problem : undefined;
  }

  /**
   * Replaces a watch that may be dead, and catches up. Meanwhile berth still answers from the cache. `outageSince` is given
   * if the API server is known to have been out of reach.
   */
  renewWatch(outageSince = Infinity): void {
    const { cutOffSince } = this;
    if (!this.#behind) {
      this.#fallBehind(`the watch of ${this.info.plural} is broken (it is silent)`, this.#runtime.timing.staleMs);
      this.#requests.abort();
    }
    this.cutOffSince = Math.min(cutOffSince, outageSince);
    this.behindSince = Math.min(this.behindSince, outageSince === Infinity ? (this.heardAt ?? Infinity) : outageSince);
  }

  /** The same after berth was stalled, when the cache is known to be old. */
  catchUpNow(): void {
    const isWatching = this.#behind === undefined;
    this.#stalls++;
    this.#fallBehind(this.#behind?.problem ?? `it was stalled, and is catching up on ${this.info.plural}`, 0);
    // An abort closes the connection. On a starved CPU the new handshakes would cause the next stall.
    if (isWatching) this.#requests.abort();
  }

  /** Runs until `signal` aborts. It rejects only if berth is not let in before its first watch. */
  async run(signal: AbortSignal, onWatching: () => void): Promise<void> {
    let admitted = false;
    signal.addEventListener('abort', () => this.#requests.abort());
    while (!signal.aborted) {
      this.#requests = new AbortController();
      try {
        this.version ??= await this.#list(signal);
        while (this.#behind) await this.#catchUp();
        await this.#watch(WATCH_SECONDS + Math.floor(Math.random() * WATCH_SECONDS), () => {
          admitted = true;
          onWatching();
        });
      } catch (error) {
        if (this.info.optional) {
          onWatching();
          if (hasStatus(error, 403, 404)) {
            await this.#goWithout(error, signal);
            continue;
          }
        }
        const denied = accessError(error, 'list and watch', this.info);
        if (denied && !admitted) throw denied;
        if (this.#requests.signal.aborted) continue;
        this.#requests.abort();
        await this.#runtime.pause(this.#fail(error, denied), signal);
      }
    }
  }

  /** The cluster lacks an optional kind, or berth the right to read it. Either may change. */
  async #goWithout(error: ApiError, signal: AbortSignal): Promise<void> {
    const { kind, plural } = this.info;
    if (error.status === 403 && !hasStatus(this.failure, 403))
      this.#runtime.log.info({ kind }, `going on without ${plural}, which berth may not list and watch`);
    [this.failure, this.version, this.heardAt] = [error, undefined, undefined];
    this.#sink.keepOnly(undefined);
    await this.#runtime.pause(WATCH_SECONDS * 1000, signal);
  }

  #fallBehind(problem: string, toleratedMs: number): void {
    if (!this.#behind) this.behindSince = this.#runtime.now();
    this.cutOffSince = Math.min(this.cutOffSince, this.#runtime.now());
    const unreadyAt = Math.min(this.#behind?.unreadyAt ?? Infinity, this.#runtime.now() + toleratedMs);
    this.#behind = { unreadyAt, problem };
  }

  #caughtUp(): void {
    if (this.#failures > 0) this.#runtime.log.info({ kind: this.info.kind }, 'the watch is in step again');
    this.#behind = undefined;
    this.behindSince = Infinity;
    this.cutOffSince = Infinity;
  }

  #heard(): void {
    this.heardAt = this.#runtime.now();
    this.failure = undefined;
  }

  /** Returns how long to wait. */
  #fail(error: unknown, denied: Error | undefined): number {
    const { log, metrics } = this.#runtime;
    const { kind, plural } = this.info;
    const cause = messageOf(denied ?? error);
    const problem = `the watch of ${plural} is broken (${cause})`;
    if (needsRelist(error)) this.version = undefined;
    if (problem !== this.#behind?.problem) log.warn({ kind }, `the watch failed and is retried: ${cause}`);
    metrics.count('watch_failures_total', kind);
    // An expired version is an answer: the API server is reached, and lets berth in.
    this.failure = needsRelist(error) ? undefined : error;
    this.failedAt = this.#runtime.now();
    this.#fallBehind(problem, this.#runtime.timing.staleMs);
    return Math.max(backoff(this.#failures++, LONGEST_BACKOFF_MS), error instanceof ApiError ? error.retryAfterMs : 0);
  }

  readonly #onUnreadable: OnUnreadable = (kind, key, problem) => {
    this.#runtime.log.warn({ kind, key }, `ignoring what cannot be read: ${problem}`);
    this.#runtime.metrics.count('unreadable_objects_total', kind);
  };

  /** Pages go straight into the cache, so a relist needs no second copy. What was not listed is deleted at the end. */
  async #list(signal: AbortSignal): Promise<string> {
    const startedAt = this.#runtime.now();
    const listed = new Set<string | undefined>();
    let version = '';
    for await (const { items, resourceVersion } of listPages(this.#api, this.info, signal)) {
      for (const item of items) listed.add(this.#store(item));
      version ||= resourceVersion;
      this.#heard();
    }
    this.#sink.keepOnly(listed);
    if (this.#runtime.now() - startedAt <= QUICK_LIST_MS) this.#caughtUp();
    return version;
  }

  /**
   * An open watch does not show whether its backlog has been read. Watches of one second do: the cache is current once
   * one of them brings no change, or reaches the version that the server had when this began.
   */
  async #catchUp(): Promise<void> {
    const { signal } = this.#requests;
    const stalls = this.#stalls;
    const path = `${pathOf(this.info)}?limit=1`;
    const list = await this.#api.list({ path, signal, timeoutMs: OPEN_TIMEOUT_MS, lane: 'informers' });
    const target = Number(versionOf(Field.root(list)));
    while ((await this.#watch(1)) > 0 && !(Number(this.version) >= target));
    signal.throwIfAborted();
    // After another stall the target is old.
    if (stalls !== this.#stalls) return;
    this.#caughtUp();
    this.#failures = 0;
  }

  /** Returns how many objects changed. */
  async #watch(seconds: number, onOpen?: () => void): Promise<number> {
    const { now } = this.#runtime;
    const path = queryFor(this.info, {
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion: this.version ?? '',
      timeoutSeconds: String(seconds),
    });
    const { signal } = this.#requests;
    // A watch that is meant to end at once must not hang on a dead connection. A long one is checked by Informers.
    const bodyTimeoutMs = seconds > 1 ? 0 : OPEN_TIMEOUT_MS;
    // Timed from the request: a busy berth may read the headers of a short watch only as it ends.
    const askedAt = now();
    const lines = await this.#api.watch({ path, signal, timeoutMs: OPEN_TIMEOUT_MS, bodyTimeoutMs, lane: 'informers' });
    let changes = 0;
    onOpen?.();
    for await (const line of lines) {
      if (line.trim() !== '' && this.#apply(line)) changes++;
      this.#heard();
      if (now() - askedAt > STEADY_MS) this.#failures = 0;
    }
    if (now() - askedAt < SHORTEST_WATCH_MS) throw new Error('the watch ended at once');
    this.#heard();
    return changes;
  }

  #store(object: unknown): string | undefined {
    return this.#sink.set(object, this.#runtime.now(), this.#onUnreadable);
  }

  /** Returns whether an object changed. */
  #apply(line: string): boolean {
    const { type, object } = this.#read(line);
    if (type === 'ERROR') {
      const [code, message] = [object.at('code').integer(), object.at('message').text()];
      throw code === 429 ? new ApiError(code, message, 1000) : new MustRelist(message);
    }
    const key = type === 'ADDED' || type === 'MODIFIED' ? this.#store(object.value) : undefined;
    if (type === 'ADDED' && key !== undefined) this.onAdded?.(key);
    if (type === 'DELETED') this.#sink.delete(object.value, this.#onUnreadable);
    this.version = versionOf(object) ?? this.version;
    return type !== 'BOOKMARK';
  }

  /** An event that was cut off comes again with the next watch. Only one that keeps failing needs a relist. */
  #read(line: string): { type: string; object: Field } {
    try {
      const event = Field.root(JSON.parse(line));
      return { type: event.at('type').required().text(), object: event.at('object') };
    } catch {
      const problem = 'it was cut in the middle of an event, or the event cannot be read';
      throw this.#failures >= 3 ? new MustRelist(problem) : new Error(problem);
    }
  }
}
