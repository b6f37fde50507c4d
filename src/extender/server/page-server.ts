// The server of `berth ui`: the page, and no verbs.
import type { FastifyInstance } from 'fastify';
import { type OpenOptions, openCluster } from '../../analysis/opening/open.ts';
import { ApiClient } from '../../cluster/kube/api-client.ts';
import { credentialsSource } from '../../cluster/kube/credentials.ts';
import { featuresOf } from '../../cluster/model/release.ts';
import { LivePolicy } from '../../config/policy-file.ts';
import { findFinishedPod } from '../../page/finished-pod.ts';
import { type FollowOptions, followCluster } from '../../page/followed-cluster.ts';
import { ui } from '../../page/routes.ts';
import type { ClusterSource, PageSource } from '../../page/source.ts';
import { Background } from '../../util/background.ts';
import type { Warn } from '../../util/errors.ts';
import { createLogger } from '../../util/telemetry/logger.ts';
import { NO_METRICS } from '../../util/telemetry/metrics.ts';
import { DEFAULT_TIMING, type Timing } from '../../util/telemetry/timing.ts';
import { pause } from '../../util/timers.ts';
import { newApp } from './app.ts';

export interface PageServerOptions extends Omit<OpenOptions, 'policy' | 'warn'> {
  /** The policy file. It is reloaded when it changes. */
  readonly policy?: string;
  readonly warn: Warn;
  /** The flags by which a command reads the same cluster under the same policy. */
  readonly sourceFlags?: readonly string[];
  readonly timing?: Partial<Timing>;
}

async function openDump(options: FollowOptions): Promise<ClusterSource> {
  const warnings: string[] = [];
  const opened = await openCluster({ ...options, policy: options.policy(), warn: (message) => warnings.push(message) });
  for (const message of warnings) options.warn(message);
  const origin = { kind: 'snapshot', takenAt: opened.snapshot.takenAt } as const;
  return { opened: () => opened, state: () => ({ origin, warnings }) };
}

/** Resolves once the cluster has been read. Closing the app ends the watches. */
export async function createPageServer(options: PageServerOptions): Promise<FastifyInstance> {
  const runtime = {
    now: Date.now,
    pause,
    log: createLogger('error'),
    metrics: NO_METRICS,
    timing: { ...DEFAULT_TIMING, ...options.timing },
  };
  const stopped = new AbortController();
  const file =
    options.policy === undefined
      ? undefined
      : await LivePolicy.read(
          { path: options.policy, rules: [], scheduler: undefined, features: featuresOf(options) },
          runtime,
        );
  const api =
    options.snapshot === undefined
      ? await ApiClient.connect(credentialsSource(options, runtime.now), runtime.now)
      : undefined;
  const app = newApp([]).addHook('onClose', async () => {
    stopped.abort();
    await api?.close();
  });
  try {
    const following = { ...options, policy: () => file?.current };
    const cluster = await (api ? followCluster(api, following, runtime, stopped.signal) : openDump(following));
    const source: PageSource = {
      ...cluster,
      ...(file && {
        opened: () => ({ ...cluster.opened(), policy: file.current }),
        state: () => ({ ...cluster.state(), policyProblem: file.problem }),
      }),
      flags: options.sourceFlags ?? [],
      findFinished: (key) => findFinishedPod(key, api, cluster.opened().snapshot),
    };
    file?.follow(stopped.signal);
    void app.register(ui, { source, background: new Background(runtime), runtime });
    return app.get('/', (_request, reply) => reply.redirect('ui')).get('/healthz', () => 'ok\n');
  } catch (error) {
    await app.close();
    throw error;
  }
}
