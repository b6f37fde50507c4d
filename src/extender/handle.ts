import { Holds } from '../cache/assumed-pods.ts';
import type { Cluster } from '../cache/cluster.ts';
import type { Mode } from '../config/modes.ts';
import type { ApiClient } from '../kube/api-client.ts';
import type { Policy } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { EvictionLedger } from '../scheduler/preemption/eviction-ledger.ts';
import { Decisions } from '../telemetry/decisions.ts';
import type { Runtime } from '../telemetry/runtime.ts';
import { Attempts } from './binding/attempts.ts';
import { Binder } from './binding/binder.ts';
import { Convoy } from './convoy.ts';
import { Unready } from './protocol/limits.ts';
import { WaitingRoom } from './requeue/unschedulable-pods.ts';

export interface HandleOptions extends Runtime {
  readonly cluster: Cluster;
  readonly mode: Mode;
  /** A call reads this once, so it sees one policy throughout. */
  readonly policy: () => Policy;
  /** Why berth cannot answer now, if it cannot. */
  readonly problem: () => string | undefined;
  /** Undefined on a snapshot. */
  readonly api: ApiClient | undefined;
  readonly schedulerNames: readonly string[];
  /** How long a Binding may wait for others in a burst. */
  readonly convoyMs: number;
}

/** Everything that the verbs work with. */
export interface Handle extends HandleOptions {
  readonly decisions: Decisions;
  readonly attempts: Attempts;
  /** What changes as calls come in. A snapshot has none of it: it is read-only. */
  readonly live: Live | undefined;
}

export interface Live {
  readonly api: ApiClient;
  readonly holds: Holds;
  readonly binder: Binder;
  readonly waiting: WaitingRoom;
  readonly evictions: EvictionLedger;
}

export function createHandle(options: HandleOptions, signal: AbortSignal): Handle {
  const { api, cluster } = options;
  const holds = new Holds(cluster);
  const live = api && {
    api,
    holds,
    binder: new Binder(api, cluster, holds, new Convoy(options.convoyMs), options, signal),
    waiting: new WaitingRoom(),
    evictions: new EvictionLedger(),
  };
  return { ...options, decisions: new Decisions(), attempts: new Attempts(), live };
}

export function requireReady(handle: Handle): void {
  const problem = handle.problem();
  if (problem !== undefined) throw new Unready(`berth is not ready: ${problem}`);
}

/** For judging a call. Errors of rules are counted, and the first is logged. */
export function contextFor({ cluster, now, metrics, log }: Handle): Context {
  let logged = false;
  return {
    cluster,
    now: now(),
    onError(rule, problem) {
      metrics.count('rule_errors_total', rule);
      if (!logged) log.warn({ rule }, `a rule could not be evaluated: ${problem}`);
      logged = true;
    },
  };
}
