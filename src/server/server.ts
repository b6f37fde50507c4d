import { setMaxListeners } from 'node:events';
import type { TlsOptions } from 'node:tls';
import { Cluster } from '../cache/cluster.ts';
import type { Mode } from '../config/modes.ts';
import { LivePolicy } from '../config/policy-file.ts';
import { type Handle, type Live, createHandle } from '../extender/handle.ts';
import { Waker } from '../extender/requeue/requeuer.ts';
import { ApiClient } from '../kube/api-client.ts';
import { type ClusterChoice, loadCredentials } from '../kube/credentials.ts';
import { Informers } from '../kube/informers.ts';
import { LoadPoller } from '../node-load/poller.ts';
import { readSnapshot } from '../snapshot/snapshot.ts';
import type { MetricsRegistry } from '../telemetry/metrics.ts';
import type { Runtime } from '../telemetry/runtime.ts';
import { pause, within } from '../util/timers.ts';
import { Explainer } from './explainer.ts';
import { addHealth } from './health.ts';
import { type Address, Listener, isLoopback } from './listener.ts';
import { type TlsFiles, loadTls } from './tls.ts';
import { addPage } from './ui/routes.ts';
import { createEndpoints } from './verbs.ts';

const UPKEEP_MS = 250;
/** A wait of 50 ms gained less, and one of 250 ms no more. */
const CONVOY_MS = 100;
/** Twice this stays within Kubernetes' default grace period. */
const STOP_PATIENCE_MS = 10_000;

export interface ServerOptions extends ClusterChoice {
  readonly version: string;
  readonly snapshot?: string;
  readonly policy?: string;
  readonly mode: Mode;
  readonly schedulerNames: readonly string[];
  readonly address: Address;
  readonly metricsAddress?: Address;
  readonly tls?: TlsFiles;
}

/** A bind that waits keeps its connection, so kube-scheduler opens another. That is cheap only on plain loopback. */
function convoyMsFor({ address, tls }: ServerOptions): number {
  return isLoopback(address.host) && !tls ? CONVOY_MS : 0;
}

async function keepUp(handle: Handle, { holds, binder }: Live, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    handle.metrics.count('holds_expired_total', undefined, holds.expire(handle.now()));
    binder.confirm(handle.now());
    await pause(UPKEEP_MS, signal);
  }
}

/** Wires the sources, the verbs and the listeners together. */
export class Server {
  readonly #runtime: Runtime & { readonly metrics: MetricsRegistry };
  readonly #stopped = new AbortController();
  readonly #policy: LivePolicy;
  readonly #listeners: Listener[] = [];
  #api: ApiClient | undefined;
  #handle: Handle | undefined;

  constructor(runtime: Runtime & { readonly metrics: MetricsRegistry }) {
    this.#runtime = runtime;
    this.#policy = new LivePolicy(runtime);
    setMaxListeners(0, this.#stopped.signal);
  }

  /** Resolves with the URL once berth is ready. It listens before that, to answer probes during a long list. */
  async start(options: ServerOptions): Promise<string> {
    const runtime = this.#runtime;
    const { now, log, metrics } = runtime;
    const { signal } = this.#stopped;
    const { version, snapshot, mode, schedulerNames, metricsAddress } = options;
    const policy = this.#policy;
    if (options.policy !== undefined) await policy.follow(options.policy, signal);
    const tls = options.tls && (await loadTls(options.tls));

    const cluster = snapshot === undefined ? new Cluster() : (await readSnapshot(snapshot)).cluster;
    const api = snapshot === undefined ? await ApiClient.connect(() => loadCredentials(options), now) : undefined;
    this.#api = api;
    const informers = api && new Informers(api, cluster, runtime);
    let started = informers === undefined;
    const problem = (): string | undefined => informers?.problem(now()) ?? (started ? undefined : 'it is starting');
    const handle = createHandle(
      {
        ...runtime,
        cluster,
        mode,
        api,
        schedulerNames,
        problem,
        convoyMs: convoyMsFor(options),
        policy: () => policy.current,
      },
      signal,
    );
    this.#handle = handle;
    const load = new LoadPoller(cluster, api, runtime);
    const observed = { version, handle, informers, policy, load };

    const main = this.#addListener(tls?.options);
    tls?.follow((renewed) => main.renewTls(renewed), log, signal);
    const explainer = new Explainer(handle);
    main.serveVerbs(createEndpoints(handle, explainer));
    addHealth(main.app, observed, metrics);
    addPage(main.app, handle, explainer);
    const url = await main.listen(options.address, '--port');
    if (metricsAddress) {
      const side = this.#addListener();
      addHealth(side.app, observed, metrics);
      await side.listen(metricsAddress, '--metrics-port');
    }

    await informers?.start(signal);
    started = true;
    void load.run(() => policy.current.load, signal);
    if (handle.live)
      void Promise.all([keepUp(handle, handle.live, signal), new Waker(handle, handle.live).run(signal)]);
    const sizes = { nodes: cluster.stores.Node.size, pods: cluster.stores.Pod.size };
    if (!signal.aborted) log.info({ version, url, mode, policy: policy.current.source, ...sizes }, 'ready');
    return url;
  }

  reloadPolicy(): Promise<void> {
    return this.#policy.reload();
  }

  /** Finishes the binds in flight first. */
  async stop(): Promise<void> {
    await Promise.all(this.#listeners.map((listener) => listener.drain(STOP_PATIENCE_MS)));
    const unsettled = this.#handle?.live?.binder.unsettled;
    if (unsettled) await within(STOP_PATIENCE_MS, Promise.all(unsettled), () => []);
    this.#stopped.abort();
    await this.#api?.close();
  }

  #addListener(tls?: TlsOptions): Listener {
    const listener = new Listener(tls);
    this.#listeners.push(listener);
    return listener;
  }
}
