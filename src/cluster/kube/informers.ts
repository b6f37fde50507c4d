import { type Runtime, keepRunning } from '../../util/telemetry/runtime.ts';
import { deadlineOf } from '../../util/telemetry/timing.ts';
import type { Cluster } from '../cache/cluster.ts';
import type { Collection } from '../model/collection.ts';
import { KINDS, type KindInfo, PODS } from '../model/kinds.ts';
import { hasStatus } from './api-error.ts';
import { type Sink, storeSink } from './event-handlers.ts';
import { Heartbeat } from './heartbeat.ts';
import { Reflector, type ReflectorApi } from './reflector.ts';

const CHECK_MS = 250;
/** A longer gap between two checks means that the process did not run: a frozen machine, or a starved CPU. */
const STALL_MS = 1500;
/** The API server sends a bookmark about every minute. */
const LONGEST_SILENCE_MS = 75_000;
/** How long the pod watch may stay silent about a change that kube-scheduler has seen. */
const LONGEST_LAG_MS = 3000;

function startWatching(reflector: Reflector, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => void reflector.run(signal, resolve).then(resolve, reject));
}

/** Keeps every kind that the rules read current, and says whether berth may answer from the cache. */
export class Informers {
  readonly reflectors: Reflector[];
  readonly #api: ReflectorApi;
  readonly #pods: Reflector;
  readonly #runtime: Runtime;
  readonly #heartbeat: Heartbeat;
  #checkedAt: number;
  #stalledAt = -Infinity;
  /** A pod version from a call of kube-scheduler's that the watch has not reached. */
  #awaited: { readonly version: number; readonly since: number } | undefined;
  /** The newest pod version that berth knew of while it was ready. */
  #newestWhenReady = 0;
  /** When kube-scheduler first proved that the API server works. */
  #schedulerAheadAt = Infinity;

  constructor(api: ReflectorApi, cluster: Cluster, runtime: Runtime) {
    const reflectorOf = (info: KindInfo): Reflector => new Reflector(info, api, storeSink(cluster, info), runtime);
    this.#pods = reflectorOf(PODS);
    this.reflectors = KINDS.map((info) => (info === PODS ? this.#pods : reflectorOf(info)));
    this.#api = api;
    this.#runtime = runtime;
    this.#heartbeat = new Heartbeat(api, runtime);
    this.#checkedAt = runtime.now();
  }

  /** Resolves once every kind is listed and watched. */
  async start(signal: AbortSignal): Promise<void> {
    this.#checkedAt = this.#runtime.now();
    keepRunning('the check of the watches', () => this.#keepChecking(signal), this.#runtime, signal);
    // Connections that lay in an outage may be dead without a sign.
    const onReturn = (silentSince: number): void => this.reflectors.forEach((each) => each.renewWatch(silentSince));
    keepRunning('the heartbeat', () => this.#heartbeat.run(signal, onReturn), this.#runtime, signal);
    await Promise.all(this.reflectors.map((reflector) => startWatching(reflector, signal)));
  }

  /** Adds an optional kind, and resolves once it is watched or has failed. */
  watchAlso(collection: Collection, sink: Sink, signal: AbortSignal): Promise<void> {
    const reflector = new Reflector({ ...collection, optional: true }, this.#api, sink, this.#runtime);
    this.reflectors.push(reflector);
    return startWatching(reflector, signal);
  }

  /** Sets the one listener to pods that are created while berth watches. */
  onNewPod(listener: (key: string) => void): void {
    this.#pods.onAdded = listener;
  }

  /** Why berth cannot answer, if it cannot. */
  problem(): string | undefined {
    // A call that waited out a stall may be handled before the next check.
    const now = this.#noticeStall();
    return this.reflectors.find((reflector) => reflector.problem(now))?.problem(now);
  }

  /** Since when the cache may lack changes. Undefined while it is current, and until it has first been filled. */
  behindSince(): number | undefined {
    return this.#earliest(({ behindSince }) => behindSince);
  }

  /**
   * What people are told. Renewing a quiet watch is routine, so it counts only once it has failed. And an API server that
   * hangs is a problem long before any watch would show it.
   */
  status(): { readonly problem?: string; readonly currentAt?: number } {
    const { silentSince = Infinity } = this.#heartbeat;
    const isLost = this.#runtime.now() - silentSince > this.#runtime.timing.staleMs;
    const problem = this.problem() ?? (isLost ? 'the API server does not answer' : undefined);
    const cutOffSince = this.#earliest((reflector) => reflector.cutOffSince);
    return { problem, currentAt: cutOffSince ?? (problem === undefined ? undefined : this.behindSince()) };
  }

  /** The same as `problem`, but after a stall it first gives the watches time to catch up. */
  async problemAfterCatchUp(): Promise<string | undefined> {
    const { now, pause, timing } = this.#runtime;
    while (this.problem() !== undefined && now() - this.#stalledAt < deadlineOf('catchUp', timing)) await pause(20);
    return this.problem();
  }

  /** Takes the resource version of a pod that kube-scheduler sent, as proof of how far the cluster has come. */
  noteCall(resourceVersion: string): void {
    const version = Number(resourceVersion) || 0;
    if (version > Number(this.#pods.version)) this.#awaited ??= { version, since: this.#runtime.now() };
    if (this.problem() === undefined) this.#newestWhenReady = Math.max(version, this.#newestWhenReady);
    else if (version > this.#newestWhenReady)
      this.#schedulerAheadAt = Math.min(this.#schedulerAheadAt, this.#runtime.now());
  }

  /**
   * Why another replica should take over, if one should: berth gets nowhere although the API server works.
   * During an outage or a relist, restarting kube-scheduler would only delay the recovery.
   */
  problemOfItsOwn(): string | undefined {
    const now = this.#runtime.now();
    const isStuck = ({ failure, failedAt }: Reflector): boolean =>
      hasStatus(failure, 401, 403) || (failure !== undefined && failedAt >= this.#schedulerAheadAt);
    return this.reflectors.find((reflector) => isStuck(reflector) && reflector.problem(now))?.problem(now);
  }

  #earliest(timeOf: (reflector: Reflector) => number): number | undefined {
    const { silentSince = Infinity } = this.#heartbeat;
    const since = Math.min(silentSince, ...this.reflectors.filter(({ info }) => !info.optional).map(timeOf));
    return Number.isFinite(since) ? since : undefined;
  }

  #noticeStall(): number {
    const now = this.#runtime.now();
    const gapMs = now - this.#checkedAt;
    this.#checkedAt = now;
    if (gapMs > STALL_MS) {
      this.#runtime.log.warn({ gapMs }, 'berth was stalled, and catches up before it answers');
      this.#stalledAt = now;
      for (const reflector of this.reflectors) reflector.catchUpNow();
    }
    return now;
  }

  async #keepChecking(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      if (this.problem() === undefined) {
        this.#newestWhenReady = Math.max(Number(this.#pods.version) || 0, this.#newestWhenReady);
        this.#schedulerAheadAt = Infinity;
      }
      this.#renewSilentWatches(this.#runtime.now());
      await this.#runtime.pause(CHECK_MS, signal);
    }
  }

  #renewSilentWatches(now: number): void {
    const silenceOf = ({ heardAt = now }: Reflector): number => now - heardAt;
    let podWatchIsDead = false;
    if (this.#awaited && now - this.#awaited.since > LONGEST_LAG_MS) {
      const isBehind = this.#awaited.version > Number(this.#pods.version);
      podWatchIsDead = isBehind && silenceOf(this.#pods) > LONGEST_LAG_MS;
      if (podWatchIsDead || !isBehind) this.#awaited = undefined;
    }
    if (podWatchIsDead) this.#runtime.log.warn('the watch of pods is silent about a change; renewing every watch');
    // The other watches take the same way to the API server.
    for (const reflector of this.reflectors) {
      if (podWatchIsDead || silenceOf(reflector) > LONGEST_SILENCE_MS) reflector.renewWatch();
    }
  }
}
