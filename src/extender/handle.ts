import { AssumedPods } from '../cluster/cache/assumed-pods.ts';
import type { Cluster } from '../cluster/cache/cluster.ts';
import type { ApiClient } from '../cluster/kube/api-client.ts';
import type { Informers } from '../cluster/kube/informers.ts';
import { type Pod, withWaitingSince } from '../cluster/model/pods/pod.ts';
import type { Mode } from '../config/modes.ts';
import { EvictionLedger } from '../scheduling/cycle/disruption-budgets.ts';
import { queueIn, withQueue } from '../scheduling/groups/profile-of.ts';
import type { Profile } from '../scheduling/policy/policy.ts';
import { type Schedulers, policyProfileOf } from '../scheduling/policy/schedulers.ts';
import { Unready, type Warn, onceEach } from '../util/errors.ts';
import { Decisions } from '../util/telemetry/decisions.ts';
import type { Runtime } from '../util/telemetry/runtime.ts';
import { Attempts } from './binding/attempts.ts';
import { Binder } from './binding/binder.ts';
import { GroupPlanner } from './groups/group-planner.ts';
import { GroupRounds } from './groups/group-rounds.ts';
import { UnschedulablePods } from './requeue/unschedulable-pods.ts';

export interface HandleOptions extends Runtime {
  readonly cluster: Cluster;
  readonly mode: Mode;
  /** A call reads this once, so it sees one policy throughout. */
  readonly schedulers: () => Schedulers;
  /** These two are unset on a snapshot. */
  readonly api?: Pick<ApiClient, 'find' | 'json' | 'write'>;
  readonly informers?: Pick<Informers, 'problem' | 'problemAfterCatchUp' | 'noteCall'>;
}

/** All that the verbs share. Each function takes the parts that it needs. */
export interface Handle extends HandleOptions {
  readonly decisions: Decisions;
  readonly warnOnce: Warn;
  /** What calls change. A snapshot is read-only, and has none of these. */
  readonly attempts?: Attempts;
  readonly assumed?: AssumedPods;
  readonly binder?: Binder;
  readonly unschedulable?: UnschedulablePods;
  readonly evictions?: EvictionLedger;
  readonly groups?: GroupPlanner;
  readonly groupRounds?: GroupRounds;
}

export function createHandle(options: HandleOptions, signal: AbortSignal): Handle {
  const { api, cluster } = options;
  const common = { ...options, decisions: new Decisions(), warnOnce: onceEach((message) => options.log.warn(message)) };
  if (!api) return common;
  const assumed = new AssumedPods(cluster);
  const unschedulable = new UnschedulablePods(assumed);
  const shared = { ...common, api, assumed, unschedulable };
  const groups = new GroupPlanner(shared);
  return {
    ...shared,
    groups,
    groupRounds: new GroupRounds(shared, groups),
    attempts: new Attempts(),
    binder: new Binder(api, cluster, assumed, options, signal),
    evictions: new EvictionLedger(),
  };
}

export async function requireReady({ informers }: Pick<Handle, 'informers'>): Promise<void> {
  const problem = await informers?.problemAfterCatchUp();
  if (problem !== undefined) throw new Unready(`berth is not ready: ${problem}`);
}

/** Waits until berth can judge the pod of a call, and returns the pod with what the cache knows of its wait. */
export async function receivePod(handle: Pick<Handle, 'informers' | 'cluster' | 'now'>, pod: Pod): Promise<Pod> {
  handle.informers?.noteCall(pod.resourceVersion);
  await requireReady(handle);
  return withWaitingSince(pod, handle.cluster.stores.Pod.get(pod.key), handle.now());
}

/** For filter and preempt: the pod's group, if it has one, has a plan or a refusal afterwards. */
export async function prepareGroup({ groups, groupRounds, schedulers, now }: Handle, pod: Pod): Promise<void> {
  if (!groups || !schedulers().policy.readsQueue) return;
  groups.calledAt = now();
  await groupRounds?.firstRound;
  await groups.prepareFor(pod);
}

/** For a pod that kube-scheduler has asked about. */
export function profileInCall(
  pod: Pod,
  { cluster, schedulers, groups }: Pick<Handle, 'cluster' | 'schedulers' | 'groups'>,
): Profile {
  const known = schedulers();
  const lone = policyProfileOf(pod, known, cluster);
  return known.policy.readsQueue ? withQueue(pod, lone, known, cluster, groups ?? queueIn(cluster, known)) : lone;
}

/** The cluster in which a pod is judged: without the pod itself, and without steered pods that it outranks. */
export function clusterFor(pod: Pod, { cluster, assumed }: Pick<Handle, 'cluster' | 'assumed'>): Cluster {
  return cluster.without([pod, ...(assumed?.steeredPods(pod.priority) ?? [])]);
}
