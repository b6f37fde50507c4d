// One run of `berth rebalance --apply`: take the lease, plan, move, and leave nothing behind.
import { setMaxListeners } from 'node:events';
import { Cluster } from '../../cache/cluster.ts';
import { type ApiClient, withApi } from '../../kube/api-client.ts';
import { Informers } from '../../kube/informers.ts';
import type { ClusterChoice } from '../../kube/kubeconfig.ts';
import type { OpenedCluster } from '../../snapshot/open.ts';
import { createLogger } from '../../telemetry/logger.ts';
import { NO_METRICS } from '../../telemetry/metrics.ts';
import type { Clock } from '../../telemetry/runtime.ts';
import { NO_ENTRIES } from '../../util/collections.ts';
import { messageOf, onceEach } from '../../util/errors.ts';
import { pace } from '../../util/steps.ts';
import { type RebalanceOptions, planInSteps } from '../plan.ts';
import type { RebalanceReport } from '../report.ts';
import { carryOut } from './carry-out.ts';
import { Lease } from './lease.ts';
import type { Live } from './mover.ts';
import { Reservations } from './reservations.ts';
import { Surprise } from './surprise.ts';

const RENEW_EVERY_MS = 3000;

export interface ApplyOptions extends RebalanceOptions, ClusterChoice {
  /** Reads the cluster. It is called once no other run can change it. */
  readonly open: () => Promise<OpenedCluster>;
  readonly timeoutMs: number;
  /** Interrupts the run. */
  readonly signal: AbortSignal;
  readonly say: (line: string) => void;
}

async function watch(
  api: ApiClient,
  { features }: Cluster,
  clock: Clock,
  signal: AbortSignal,
): Promise<Pick<Live, 'cluster' | 'problem'>> {
  const cluster = new Cluster(features);
  const informers = new Informers(api, cluster, { ...clock, metrics: NO_METRICS, log: createLogger('silent') });
  await informers.start(signal);
  return { cluster, problem: () => informers.problem() };
}

export function applyRebalance(options: ApplyOptions, clock: Clock): Promise<RebalanceReport> {
  const { timeoutMs, say } = options;
  return withApi(options, async (api) => {
    const lease = new Lease(api, clock);
    const reservations = new Reservations(api, clock.now);
    const sayOnce = onceEach(say);
    await lease.acquire(timeoutMs, options.signal, (holder) => sayOnce(`waiting for another rebalance (${holder})`));

    const ended = new AbortController();
    const { signal } = ended;
    setMaxListeners(0, signal);
    const interrupt = (): void => ended.abort(new Surprise('it was interrupted'));
    options.signal.addEventListener('abort', interrupt);
    if (options.signal.aborted) interrupt();
    const keepRenewing = async (): Promise<void> => {
      for (; !signal.aborted; await clock.pause(RENEW_EVERY_MS, signal)) {
        await lease.renew();
        // A reservation outlasts many rounds, and is written again before each eviction.
        await reservations.renew().catch(() => undefined);
      }
    };
    const renewing = keepRenewing().catch((error: unknown) => ended.abort(error));
    try {
      const opened = await options.open();
      const { value: plan } = await pace(planInSteps(opened, options), clock.pause);
      reservations.adopt(opened.snapshot.cluster.reservedNodes);
      if (plan.moves.length === 0) return { ...plan.report, applied: true };
      const watched = await watch(api, opened.snapshot.cluster, clock, signal);
      return await carryOut(plan, { ...clock, ...watched, api, lease, reservations, timeoutMs, signal }, say);
    } finally {
      ended.abort();
      await renewing;
      await reservations
        .set(NO_ENTRIES)
        .catch((error: unknown) => say(`${messageOf(error)}; it expires within a minute`));
      await lease.release();
    }
  });
}
