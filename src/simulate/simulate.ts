import type { Cluster } from '../cache/cluster.ts';
import { ApiServer } from '../manifests/api-server.ts';
import { applyManifests } from '../manifests/apply.ts';
import type { Manifests } from '../manifests/files.ts';
import type { Policy } from '../policy/policy.ts';
import { warnOfMissingBudgets } from '../snapshot/gaps.ts';
import { type OpenedCluster, inForce } from '../snapshot/open.ts';
import { forkSnapshot, timeOf } from '../snapshot/snapshot.ts';
import { InputError } from '../util/errors.ts';
import { type Steps, finish } from '../util/steps.ts';
import { Drain } from './drain.ts';
import { withFewestNodes } from './fewest-nodes.ts';
import { type NodeChanges, changeNodes } from './node-changes.ts';
import { type Outcome, type Report, about } from './report.ts';
import { rollNodes } from './roll.ts';
import { rollOut, startRollouts } from './rollouts.ts';
import type { RunOptions } from './run.ts';
import { startRun } from './start.ts';
import { evictForTaints, lastingNodesOnly, losePods } from './taint-eviction.ts';
import { usageOf } from './usage.ts';
import { verdictsOf } from './verdicts.ts';

export interface Scenario extends NodeChanges, Pick<RunOptions, 'onProgress'> {
  readonly manifests?: Manifests;
  /** The manifests' pods come on top of what runs, instead of being applied to it. */
  readonly additional?: boolean;
  /** How many spare nodes a roll has. By default one. */
  readonly surge?: number;
  /** By default the one that the cluster was opened with. */
  readonly policy?: Policy;
}

/** @internal Makes the scenario's changes on a fork of the cluster, and plays controllers and scheduler until they rest. */
export function* simulateInSteps(
  opened: OpenedCluster,
  scenario: Scenario,
): Steps<{ outcome: Outcome; cluster: Cluster }> {
  const { namespace, schedulerNames, warn } = opened;
  const { manifests = [], additional = false, surge = 1, onProgress } = scenario;
  const now = timeOf(opened.snapshot);
  const policy = inForce(opened, scenario.policy);
  const api = new ApiServer(forkSnapshot(opened.snapshot), warn);
  const { cluster } = api.snapshot;
  const { drained, tainted, failed, rolled, added } = changeNodes(scenario, cluster, now, warn);
  const applied = applyManifests(manifests, api, namespace);
  const evicts = drained.size + rolled.length > 0;
  if (evicts) warnOfMissingBudgets(cluster, 'the drain', warn);
  const run = yield* startRun(api, {
    policy,
    schedulerNames,
    now,
    onProgress,
    filters: lastingNodesOnly(tainted, failed),
  });
  const isChange = evicts || applied.workloads.length + tainted.size + failed.size > 0;
  const hasSubject = isChange || applied.unjudged.length > 0 || (applied.others > 0 && run.pending.size > 0);
  if (manifests.length > 0 && !hasSubject)
    throw new InputError('the manifests hold no pod or workload, so there is nothing to judge');
  const rollouts = startRollouts(applied.workloads, additional, run);
  losePods(failed, run);
  evictForTaints(tainted, run);
  const drain = new Drain(drained, run);
  yield* rollOut(rollouts, [drain.sync], run);
  const roll = rolled.length > 0 ? yield* rollNodes(rolled, surge, [drain.sync], run) : undefined;
  const blocked = [...drain.finish(), ...(roll?.blocked ?? [])];

  const pending = [...run.pending.values()];
  const countsEarlierPods = !isChange || (scenario.addNode ?? []).length > 0;
  const workloads = yield* verdictsOf(
    run,
    pending.filter(({ preexisting }) => countsEarlierPods || !preexisting),
  );
  const outcome = {
    ok: workloads.every(({ ok }) => ok) && applied.unjudged.length === 0,
    policy: policy.source,
    placed: Array.from(run.placed.values(), about),
    pending: pending.map(({ pod, reason, preexisting }) => ({
      namespace: pod.namespace,
      name: pod.name,
      summary: reason,
      preexisting,
    })),
    notCreated: Array.from(run.notCreated.values(), ({ pod, reason }) => ({
      namespace: pod.namespace,
      name: pod.name,
      reason,
    })),
    evicted: run.evicted,
    blocked,
    lost: run.lost,
    addedNodes: [...added, ...(roll?.addedNodes ?? [])],
    roll: roll?.roll,
    workloads,
    unjudged: applied.unjudged,
  };
  return { outcome, cluster };
}

export function simulate(opened: OpenedCluster, scenario: Scenario = {}): Report {
  const { outcome, cluster } = withFewestNodes(scenario.addNode ?? [], (addNode) =>
    finish(simulateInSteps(opened, { ...scenario, addNode })),
  );
  return { ...outcome, before: usageOf(opened.snapshot.cluster), after: usageOf(cluster) };
}
