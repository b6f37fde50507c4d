// What the steps of one --apply share.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { ApiClient } from '../../../cluster/kube/api-client.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import { formatDuration } from '../../../util/duration.ts';
import type { TimedClock } from '../../../util/telemetry/runtime.ts';
import type { OpenedCluster } from '../../opening/open.ts';
import type { RebalanceOptions } from '../plan.ts';
import type { PlanLimits } from '../planner/planning.ts';
import { Lease } from './lease.ts';
import { Reservations } from './reservations.ts';
import { ValidationError } from './validation-error.ts';

const LOOK_EVERY_MS = 100;

/** The cluster while moves are made in it. */
export interface CurrentCluster {
  /** Kept current by watches. */
  readonly cluster: Cluster;
  /** Why it may be out of date, if it may. */
  problem(): string | undefined;
  /** Adds what is not watched, as it is now: a namespace's workloads and quotas, and the nodes' load. */
  read(namespace: string): Promise<OpenedCluster>;
}

export type ApplyApi = Pick<ApiClient, 'find' | 'list' | 'write'>;

export interface RunContext extends TimedClock {
  readonly api: ApplyApi;
  readonly current: CurrentCluster;
  readonly schedulers: Schedulers;
  readonly limits: PlanLimits & Pick<RebalanceOptions, 'given' | 'withoutBerth'>;
  /** How many moves may be under way at once. */
  readonly parallel: number;
  readonly say: (line: string) => void;
  readonly lease: Pick<Lease, 'renew'>;
  readonly reservations: Pick<Reservations, 'set'>;
  /** How long any one thing is waited for. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  /** Throws if the run must stop, whatever it is waiting for. */
  readonly check?: () => void;
}

/** Resolves with the first value that `look` has. `what` is the thing that did not happen, if it does not. */
export async function waitFor<T>(
  { current, now, pause, signal, timeoutMs, check }: RunContext,
  what: string,
  look: () => T | undefined | Promise<T | undefined>,
  patienceMs = timeoutMs,
  Failure = ValidationError,
): Promise<T> {
  for (const deadline = now() + patienceMs; ; await pause(LOOK_EVERY_MS, signal)) {
    signal.throwIfAborted();
    const problem = current.problem();
    if (problem === undefined) check?.();
    const found = problem === undefined ? await look() : undefined;
    if (found !== undefined) return found;
    if (now() > deadline)
      throw new (problem === undefined ? Failure : ValidationError)(
        `${problem ?? what} after ${formatDuration(patienceMs)}`,
      );
  }
}
