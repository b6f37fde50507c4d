// Keeps a live cluster open for `berth ui`. It watches what it may, and lists the rest again while the page is in use.
import { setMaxListeners } from 'node:events';
import {
  type OpenOptions,
  type OpenedCluster,
  findInstalled,
  openSnapshot,
  workloadKindsOf,
} from '../analysis/opening/open.ts';
import type { ApiClient } from '../cluster/kube/api-client.ts';
import { accessError } from '../cluster/kube/api-error.ts';
import { serverVersion } from '../cluster/kube/server-version.ts';
import { NODES } from '../cluster/model/kinds.ts';
import { WatchedCluster, listCluster } from '../cluster/snapshot/cluster-source.ts';
import { readSchedulerSetup } from '../config/scheduler-setup.ts';
import type { Policy } from '../scheduling/policy/policy.ts';
import { formatDuration } from '../util/duration.ts';
import { InputError, type Warn, messageOf, onceEach } from '../util/errors.ts';
import type { Runtime } from '../util/telemetry/runtime.ts';
import { within } from '../util/timers.ts';
import type { ClusterSource } from './source.ts';

const LEAST_REST_MS = 3000;
/** About ten times what reading an object takes. The time that a list did take may have gone into a stall. */
const REST_PER_OBJECT_MS = 2;

/** `policy` gives that of a file, if there is one. */
export interface FollowOptions extends Omit<OpenOptions, 'policy' | 'warn'> {
  readonly policy: () => Policy | undefined;
  readonly warn: Warn;
}

/** Undefined if the user may not watch every kind. */
async function watch(
  api: ApiClient,
  options: FollowOptions,
  runtime: Runtime,
  stop: AbortSignal,
): Promise<WatchedCluster | undefined> {
  // The watches would wait for good on an API server that is not there.
  await serverVersion(api).catch((error: unknown) => {
    throw new InputError(messageOf(accessError(error, 'list', NODES) ?? error), { cause: error });
  });
  const watched = new WatchedCluster(api, options, runtime);
  const givenUp = new AbortController();
  setMaxListeners(0, givenUp.signal);
  stop.addEventListener('abort', () => givenUp.abort());
  try {
    await watched.start(givenUp.signal);
    return watched;
  } catch (error) {
    givenUp.abort();
    if (!(error instanceof InputError)) throw error;
    return undefined;
  }
}

interface Reading {
  readonly opened: OpenedCluster;
  readonly at: number;
  readonly warnings: readonly string[];
  readonly policyProblem?: string;
}

export async function followCluster(
  api: ApiClient,
  options: FollowOptions,
  runtime: Runtime,
  signal: AbortSignal,
): Promise<ClusterSource> {
  const { now } = runtime;
  const scheduler = await readSchedulerSetup(options.schedulerConfig, options.warn);
  const watched = await watch(api, options, runtime, signal);

  /** A broken edit of the installed policy leaves the earlier one in force, as it does in the installed berth. */
  async function read(earlier?: OpenedCluster): Promise<Reading> {
    const at = now();
    const warnings: string[] = [];
    const warn = onceEach((message) => {
      warnings.push(message);
      options.warn(message);
    });
    const given = { ...options, policy: options.policy(), warn };
    let policyProblem: string | undefined;
    const installed = await findInstalled(api, given).catch((error: unknown) => {
      if (!earlier || !(error instanceof InputError)) throw error;
      policyProblem = error.message;
      return undefined;
    });
    const inForce = policyProblem === undefined ? undefined : earlier;
    const workloadKinds = inForce?.policy.workloadKinds ?? workloadKindsOf(given, installed);
    const snapshot = await (watched?.snapshot(warn, workloadKinds) ??
      listCluster(api, { ...options, workloadKinds, withoutManifests: true }, warn));
    const opened = inForce ? { ...inForce, snapshot } : await openSnapshot(snapshot, api, scheduler, installed, given);
    return { opened, at, warnings, policyProblem };
  }

  function restAfterReading(): number {
    const { cluster } = latest.opened.snapshot;
    const { workloads } = cluster;
    const listed = workloads.size + (watched ? 0 : cluster.stores.Pod.size + cluster.nodes.size);
    return Math.max(LEAST_REST_MS, REST_PER_OBJECT_MS * listed);
  }

  let latest = await read();
  let dueAt = now() + restAfterReading();
  let failure: string | undefined;
  /** The list that the first page after a quiet time waits for. */
  let awaited: Promise<void> | undefined;

  async function readAgain(): Promise<void> {
    dueAt = Infinity;
    try {
      latest = await read(latest.opened);
      failure = undefined;
    } catch (error) {
      failure = messageOf(error);
    }
    dueAt = now() + (failure === undefined ? restAfterReading() : LEAST_REST_MS);
  }

  return {
    opened: () => latest.opened,
    async refresh() {
      if (now() > dueAt + LEAST_REST_MS && failure === undefined) awaited = readAgain();
      else if (now() >= dueAt) void readAgain();
      // If the API server hangs, the page answers from what it has, with its age.
      if (awaited) await within(LEAST_REST_MS, awaited, () => void (awaited = undefined));
    },
    state() {
      const { at, warnings, policyProblem } = latest;
      const common = { origin: { kind: 'live' }, policyProblem } as const;
      if (!watched) return { ...common, warnings, problem: failure, currentAt: at };
      const { informers } = watched;
      const stale = failure && `workloads and quotas are ${formatDuration(now() - at)} old: ${failure}`;
      return {
        ...common,
        warnings: stale ? [...warnings, stale] : warnings,
        ...informers.status(),
      };
    },
  };
}
