// Wires the cache, the verbs and the Fastify apps together.
import { setMaxListeners } from 'node:events';
import { Server as HttpsServer } from 'node:https';
import type { FastifyInstance } from 'fastify';
import { ApiClient } from '../../cluster/kube/api-client.ts';
import { credentialsSource } from '../../cluster/kube/credentials.ts';
import { GroupKinds } from '../../cluster/kube/group-kinds.ts';
import type { ClusterChoice } from '../../cluster/kube/kubeconfig.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { type ReleaseChoice, featuresOf } from '../../cluster/model/release.ts';
import { LoadPoller } from '../../cluster/node-load/poller.ts';
import { WatchedCluster } from '../../cluster/snapshot/cluster-source.ts';
import { readSnapshot } from '../../cluster/snapshot/dump.ts';
import { emptySnapshot } from '../../cluster/snapshot/snapshot.ts';
import type { Mode } from '../../config/modes.ts';
import { LivePolicy } from '../../config/policy-file.ts';
import { readSchedulerSetup } from '../../config/scheduler-setup.ts';
import { findFinishedPod } from '../../page/finished-pod.ts';
import { ui } from '../../page/routes.ts';
import type { PageSource } from '../../page/source.ts';
import { ViewProcesses } from '../../page/view-processes.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { CustomRule } from '../../scheduling/rules/custom.ts';
import { Background } from '../../util/background.ts';
import { type Logger, createLogger } from '../../util/telemetry/logger.ts';
import { createMetrics } from '../../util/telemetry/metrics.ts';
import { keepRunning } from '../../util/telemetry/runtime.ts';
import { DEFAULT_TIMING, type Timing } from '../../util/telemetry/timing.ts';
import { STANDARD_INPUT } from '../../util/text-file.ts';
import { pause, within } from '../../util/timers.ts';
import { packageVersion } from '../../util/version.ts';
import { createHandle } from '../handle.ts';
import { runLoops } from '../loops.ts';
import { missedPodCounter, webhookScope } from '../webhook/missed-pods.ts';
import { newApp } from './app.ts';
import { Checker } from './checker.ts';
import { Explainer } from './explainer.ts';
import { health } from './plugins/health.ts';
import { verbs } from './plugins/verbs.ts';
import { type TlsFiles, loadTls } from './tls.ts';
import { type WebhookCertificate, createWebhookServer } from './webhook-server.ts';

const BINDINGS_PATIENCE_MS = 10_000;

export interface ServerOptions extends ClusterChoice, ReleaseChoice {
  /** A dump to serve instead of a cluster. It is read-only. */
  readonly snapshot?: string | readonly string[];
  /** The policy file. It is reloaded when it changes. */
  readonly policy?: string;
  /** Rules of your own that the policy may name. */
  readonly rules?: readonly CustomRule[];
  readonly mode?: Mode;
  /** kube-scheduler's configuration file. */
  readonly schedulerConfig?: string;
  /** The schedulers that call berth. By default those of `schedulerConfig`, or else all. */
  readonly schedulerNames?: readonly string[];
  readonly tls?: TlsFiles;
  /** Serve the admission webhook, which gives pods the one name in `schedulerNames`. */
  readonly webhook?: WebhookCertificate;
  /** A label selector for the namespaces that the webhook is registered for. berth counts the new pods that it misses there. */
  readonly webhookNamespaces?: string;
  /** Names by which a plain loopback listener may be called, besides localhost and addresses. */
  readonly allowedHosts?: readonly string[];
  /** By default nothing is logged. */
  readonly log?: Logger;
  /** @internal The flags by which a command reads the same cluster under the same policy. */
  readonly sourceFlags?: readonly string[];
  /** @internal */
  readonly timing?: Partial<Timing>;
}

export interface Server {
  /** Has every route. Add hooks or routes of your own, and then call its `listen`. */
  readonly app: FastifyInstance;
  /** Has health and metrics only, without TLS, for a second port. */
  readonly metricsApp: FastifyInstance;
  /** With the option `webhook`: has those routes only, with TLS, for a third port. */
  readonly webhookApp: FastifyInstance | undefined;
  /** Lists and watches the cluster, and resolves once berth is ready. Listen first, so that probes get an answer. */
  start(): Promise<void>;
  reloadPolicy(): Promise<void>;
  /** Closes the apps, and waits a while for unsettled Bindings. */
  stop(): Promise<void>;
}

/** Another process can be given neither rules that are code, nor what was read from standard input. */
function viewProcessesFor(options: ServerOptions, stopped: AbortSignal): ViewProcesses | undefined {
  const { kubeconfig, context, snapshot, schedulerConfig, schedulerNames, kubeVersion, featureGates } = options;
  if (options.rules?.length || [snapshot, schedulerConfig].flat().includes(STANDARD_INPUT)) return undefined;
  const open = { kubeconfig, context, snapshot, schedulerConfig, schedulerNames, kubeVersion, featureGates };
  return new ViewProcesses(open, stopped);
}

export async function createServer(options: ServerOptions): Promise<Server> {
  const { snapshot, mode = 'advise', rules = [], allowedHosts = [], log = createLogger('silent') } = options;
  const stopped = new AbortController();
  const { signal } = stopped;
  setMaxListeners(0, signal);

  const tls = options.tls && (await loadTls(options.tls));
  const scheduler = await readSchedulerSetup(options.schedulerConfig, (message) => log.warn(message));
  const [{ httpTimeoutMs = DEFAULT_TIMING.httpTimeoutMs } = {}] = scheduler?.values() ?? [];
  const timing = { ...DEFAULT_TIMING, httpTimeoutMs, ...options.timing };
  const runtime = { now: Date.now, pause, log, metrics: createMetrics(), timing };
  const schedulerNames = options.schedulerNames ?? [...(scheduler?.keys() ?? [])];
  const policy = await LivePolicy.read(
    { path: options.policy, rules, scheduler, features: featuresOf(options) },
    runtime,
  );
  const api =
    snapshot === undefined ? await ApiClient.connect(credentialsSource(options, runtime.now), runtime.now) : undefined;
  const watched = api && new WatchedCluster(api, options, runtime);
  const objects = watched
    ? { ...emptySnapshot(), cluster: watched.cluster }
    : await readSnapshot(snapshot ?? [], { ...options, workloadKinds: policy.current.workloadKinds });
  const { cluster, takenAt } = objects;
  const informers = watched?.informers;
  if (!watched) policy.setFeatures(cluster.features);
  const seesPod =
    options.webhookNamespaces === undefined ? undefined : webhookScope(options.webhookNamespaces, cluster);
  const assignedTo = seesPod && ((pod: Pod): string | undefined => (seesPod(pod) ? schedulerNames[0] : undefined));
  const schedulers = (): Schedulers => ({
    policy: policy.current,
    stock: policy.stock,
    names: schedulerNames,
    assignedTo,
  });
  const handle = createHandle({ ...runtime, cluster, mode, api, informers, schedulers }, signal);
  const load = new LoadPoller(cluster, api, runtime);
  const background = new Background(runtime);
  const explainer = new Explainer(handle, background, takenAt);
  const checker = new Checker(handle, schedulers, background);
  const webhook = options.webhook && (await createWebhookServer(options.webhook, schedulerNames, api, runtime));
  if (seesPod) informers?.onNewPod(missedPodCounter(seesPod, cluster, runtime));
  const { metrics } = runtime;
  const observed = { version: packageVersion(), handle, informers, policy, load, checker, webhook, metrics };
  const source: PageSource = {
    opened: () => ({
      snapshot: objects,
      policy: policy.current,
      scheduler,
      schedulerNames,
      namespace: 'default',
      warn: handle.warnOnce,
    }),
    state: () => ({
      origin: api ? { kind: 'live' } : { kind: 'snapshot', takenAt },
      ...informers?.status(),
      policyProblem: policy.problem,
    }),
    flags: options.sourceFlags ?? [],
    findFinished: (key) => findFinishedPod(key, api, objects),
    extender: { decisions: handle.decisions, metrics, checker, lacksWorkloads: api !== undefined },
  };

  const app = newApp(allowedHosts, tls?.options);
  const metricsApp = newApp(allowedHosts);
  void app
    .register(verbs, { handle, explainer, background })
    .register(health, observed)
    .register(ui, { source, background, processes: viewProcessesFor({ ...options, schedulerNames }, signal), runtime });
  void metricsApp.register(health, observed);

  return {
    app,
    metricsApp,
    webhookApp: webhook?.app,
    async start() {
      const { server } = app;
      policy.follow(signal);
      if (server instanceof HttpsServer) tls?.follow((renewed) => server.setSecureContext(renewed), log, signal);
      await webhook?.start(signal);
      await watched?.start(signal, (features) => policy.setFeatures(features));
      if (signal.aborted) return;
      if (api && informers) await new GroupKinds(api, cluster, informers).follow(() => policy.current, runtime, signal);
      keepRunning('the poll of node load', () => load.run(() => policy.current.load, signal), runtime, signal);
      keepRunning('the check of running pods', () => checker.run(signal), runtime, signal);
      runLoops(handle, signal);
      const sizes = { nodes: cluster.stores.Node.size, pods: cluster.stores.Pod.size };
      const url = app.server.listening ? app.listeningOrigin : undefined;
      const { kubeVersion } = watched ?? options;
      log.info({ version: observed.version, url, mode, kubeVersion, policy: policy.current.source, ...sizes }, 'ready');
    },
    reloadPolicy: () => policy.reload(),
    async stop() {
      await Promise.all([app.close(), metricsApp.close(), webhook?.app.close()]);
      await within(
        BINDINGS_PATIENCE_MS,
        Promise.all(handle.binder?.unsettled ?? new Set<Promise<unknown>>()),
        () => [],
      );
      stopped.abort();
      await api?.close();
    },
  };
}
