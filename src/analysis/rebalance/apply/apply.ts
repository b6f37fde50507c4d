// One run of `berth rebalance --apply`: take the lease, plan, move, and leave nothing behind.
import { setMaxListeners } from 'node:events';
import type { Node } from '../../../cluster/model/nodes/node.ts';
import { MultiMap, NO_ENTRIES } from '../../../util/collections.ts';
import { messageOf, onceEach } from '../../../util/errors.ts';
import { pace } from '../../../util/steps.ts';
import type { TimedClock } from '../../../util/telemetry/runtime.ts';
import { type OpenedCluster, schedulersOf } from '../../opening/open.ts';
import { hasWorkload } from '../consolidation/kept-nodes.ts';
import { type RebalanceOptions, planInSteps } from '../plan.ts';
import type { RebalanceReport } from '../report.ts';
import { Cordons } from './cordons.ts';
import { Lease } from './lease.ts';
import { noteMissingLabels } from './missing-labels.ts';
import { Reservations } from './reservations.ts';
import { type Replan, Rounds } from './rounds.ts';
import type { ApplyApi, CurrentCluster } from './run-context.ts';
import { ValidationError } from './validation-error.ts';
import { podThatNeeds } from './waiting-pods.ts';

/** Of the lease's life. */
const RENEW_EVERY = 0.2;

export const USUAL_PARALLEL = 5;

export interface ApplyOptions extends Omit<RebalanceOptions, 'asIfEnforced'> {
  readonly leaseNamespace?: string;
  readonly timeoutMs: number;
  /** How many moves may be under way at once. */
  readonly parallel?: number;
  /** Interrupts the run. */
  readonly signal: AbortSignal;
  readonly say: (line: string) => void;
}

export interface ApplyTarget {
  readonly api: ApplyApi;
  /** Reads the cluster for the plan. It is called once no other run can change it. */
  open(): Promise<OpenedCluster>;
  /** Follows it from then on, until `signal` aborts. */
  watch(opened: OpenedCluster, signal: AbortSignal): CurrentCluster;
}

export async function applyRebalance(
  target: ApplyTarget,
  options: ApplyOptions,
  clock: TimedClock,
): Promise<RebalanceReport> {
  const { api } = target;
  const { timeoutMs, say } = options;
  const lease = new Lease(api, clock, options.leaseNamespace);
  const reservations = new Reservations(api, clock.now);
  const cordons = new Cordons(api);
  const ended = new AbortController();
  const { signal } = ended;
  setMaxListeners(0, signal);
  const interrupt = (): void => ended.abort(new ValidationError('it was interrupted'));
  const keepRenewing = async (): Promise<void> => {
    for (; !signal.aborted; await clock.pause(RENEW_EVERY * clock.timing.leaseMs, signal)) {
      await lease.renew();
      // A reservation outlasts many rounds, and is written again before each eviction.
      await reservations.renew().catch(() => undefined);
    }
  };

  let renewing: Promise<void> | undefined;
  try {
    const sayOnce = onceEach(say);
    await lease.acquire(timeoutMs, options.signal, (holder) => sayOnce(`waiting for another rebalance (${holder})`));
    options.signal.addEventListener('abort', interrupt);
    if (options.signal.aborted) interrupt();
    renewing = keepRenewing().catch((error: unknown) => ended.abort(error));

    let opened = await target.open();
    if (cordons.adopt(opened.snapshot.cluster)) {
      const { cluster } = opened.snapshot;
      const isNeeded = podThatNeeds(cordons.names, schedulersOf(opened), { cluster, now: clock.now() }) !== undefined;
      await cordons.settle((name) => !isNeeded && !hasWorkload(name, cluster), cluster, say);
      opened = await target.open();
    }
    const missed = new MultiMap<string, string>();
    const onUnsettledLabel = ({ name }: Node, key: string): void => missed.add(name, key);
    const { value: plan } = await pace(planInSteps(opened, { ...options, onUnsettledLabel }), clock.pause);
    await noteMissingLabels(api, missed, { cluster: opened.snapshot.cluster, now: clock.now() }, say);
    reservations.adopt(opened.snapshot.cluster.reservedNodes);
    if (plan.moves.length === 0) return { ...plan.report, applied: true };
    const current = target.watch(opened, signal);
    const { parallel = USUAL_PARALLEL } = options;
    const { schedulers } = plan;
    const run = {
      ...clock,
      api,
      current,
      schedulers,
      limits: options,
      lease,
      reservations,
      timeoutMs,
      parallel,
      signal,
      say: sayOnce,
    };
    const replan: Replan = async (changes) =>
      (await pace(planInSteps(await target.open(), { ...options, ...changes }), clock.pause)).value;
    let report: RebalanceReport | undefined;
    try {
      report = await new Rounds(run, options.cordon ? cordons : undefined).run(plan, replan);
      return { ...report, cordoned: options.cordon || undefined };
    } finally {
      const freed = new Set([...(report?.freedNodes ?? []), ...(report?.emptyNodes ?? [])].map(({ name }) => name));
      await cordons.settle((name) => freed.has(name), current.cluster, say);
    }
  } finally {
    ended.abort();
    await renewing;
    await reservations
      .set(NO_ENTRIES)
      .catch(() => reservations.renew())
      .catch((error: unknown) => say(`${messageOf(error)}; it expires within a minute`));
    await lease.release();
  }
}
