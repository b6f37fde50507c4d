import { KARPENTER_POOL_LABEL, type KarpenterPool } from '../../cluster/model/nodes/karpenter.ts';
import { forkSnapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { NodePools } from '../../scheduling/policy/node-pools.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import { InputError } from '../../util/errors.ts';
import { type Steps, finish } from '../../util/steps.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { DryRuns } from '../api-server/dry-run/dry-runs.ts';
import { type NodeChange, changeNodes } from '../changes/node-changes.ts';
import type { ManifestOptions } from '../manifests/apply-plan.ts';
import { applyManifests, atPeak } from '../manifests/apply.ts';
import type { Manifests } from '../manifests/files.ts';
import { warnOfMissingBudgets } from '../opening/missing-kinds.ts';
import { type OpenedCluster, schedulersOf } from '../opening/open.ts';
import { Karpenter } from './autoscale/karpenter.ts';
import { withLeastCost } from './autoscale/least-cost.ts';
import { groupsOfPools } from './autoscale/node-groups.ts';
import { autoscalingOf } from './autoscale/report.ts';
import { Drain } from './controllers/drain.ts';
import { followNodes } from './controllers/node-daemons.ts';
import { losePods } from './controllers/node-lifecycle.ts';
import { evictForTaints, lastingNodesOnly } from './controllers/taint-eviction.ts';
import type { SchedulerOptions } from './engine/scheduler.ts';
import { outcomeOf } from './report/outcome.ts';
import type { Report, SimulationOutcome } from './report/report.ts';
import { noteBrokenSpreads } from './report/spread.ts';
import { usageOf } from './report/usage.ts';
import { rollOut } from './scenarios/apply-order.ts';
import { type NodeFlags, readNodeFlags } from './scenarios/node-flags.ts';
import { rollNodes } from './scenarios/roll.ts';
import { planRollouts } from './scenarios/rollouts.ts';
import { type SimulationParts, startSimulation } from './start-simulation.ts';

interface CommonScenario extends ManifestOptions, Pick<SchedulerOptions, 'onProgress'> {
  readonly manifests?: Manifests;
  /** Every HorizontalPodAutoscaler and ScaledObject is at its maximum. */
  readonly peak?: boolean;
  /** How many spare nodes a roll has. By default one. */
  readonly surge?: number;
  /** By default the one that the cluster was opened with. */
  readonly policy?: Policy;
  /** What berth cannot judge is only a warning, and leaves the report `ok`. */
  readonly allowUnjudged?: boolean;
  /** @internal */
  readonly dryRuns?: DryRuns;
  /** @internal Which of Karpenter's NodePools grow. By default all do. */
  readonly grows?: (pool: KarpenterPool) => boolean;
}

/** With the changes to nodes as the flags of `berth simulate` write them. */
export interface Scenario extends CommonScenario, NodeFlags {
  /** The pools grow within their limits, at the least cost that places what can be placed. */
  readonly autoscale?: boolean;
}

/** @internal Makes the changes on a fork of the cluster, and plays controllers and scheduler until they rest. */
export function* simulateInSteps(
  opened: OpenedCluster,
  nodeChanges: readonly NodeChange[],
  scenario: CommonScenario = {},
): Steps<{ outcome: SimulationOutcome; parts: SimulationParts }> {
  const { manifests = [], additional = false, peak = false, surge = 1, allowUnjudged = false } = scenario;
  const { policy, dryRuns, onProgress, grows = () => true } = scenario;
  const { namespace, warn } = opened;
  const schedulers = schedulersOf(opened, policy);
  const api = new ApiServer(forkSnapshot(opened.snapshot), warn, { dryRuns, trust: schedulers.policy.trust });
  const { cluster } = api.snapshot;
  const { drained, tainted, failed, rolled, added, relabelled } = changeNodes(
    nodeChanges,
    cluster,
    timeOf(api.snapshot),
  );
  const asGiven = applyManifests(manifests, api, namespace, scenario);
  const applied = peak ? atPeak(asGiven, api) : asGiven;
  if (peak && !cluster.kinds.has('HorizontalPodAutoscaler') && !cluster.workloads.hasAutoscalers)
    warn('berth was given no HorizontalPodAutoscaler objects of the cluster');
  if (opened.isLive && !dryRuns && manifests.length > 0 && !cluster.kinds.has('ValidatingWebhookConfiguration'))
    warn('you may not list admission webhooks, so berth cannot tell whether one would refuse the manifests');
  const evicts = drained.size + rolled.length > 0;
  const budgetsUnknown = (evicts && warnOfMissingBudgets(cluster, 'the drain', warn)) || undefined;

  const parts = yield* startSimulation(api, { schedulers, onProgress, filters: lastingNodesOnly(tainted, failed) });
  const { simulation, budgets } = parts;
  const changing = [...applied.workloads, ...applied.rescaled];
  const isChange = evicts || changing.length + tainted.size + failed.size > 0;
  const pools = [...cluster.karpenterPools.values()].filter(grows);
  const karpenter = pools.length > 0 ? new Karpenter(pools, new Set([...drained, ...failed]), parts) : undefined;
  const planned = planRollouts(changing, additional, parts);
  const given = new Set(changing.map(({ podSet }) => workloadKey(podSet)));
  followNodes(
    new Set([...relabelled, ...added]),
    opened.snapshot.cluster,
    (each) => given.has(workloadKey(each)),
    parts,
  );
  losePods(failed, simulation);
  evictForTaints(tainted, simulation);
  const drain = new Drain(drained, simulation, budgets);
  const rollouts = yield* rollOut(planned, drain, parts);
  yield* noteBrokenSpreads(rollouts, schedulers, parts);
  const roll = rolled.length > 0 ? yield* rollNodes(rolled, surge, parts) : undefined;

  karpenter?.noteLimits();
  const outcome = yield* outcomeOf(parts, {
    policy: schedulers.policy.source,
    rollouts,
    drain: drain.result(),
    roll,
    addedNodes: [...added, ...(karpenter?.added.keys() ?? [])],
    refused: applied.refused,
    unjudged: [
      ...applied.unknown.map(({ kind, name }) => `${kind} ${name}`),
      ...applied.unjudged.map(({ kind, name, source, reason }) => `${kind} ${name} (${source}): ${reason}`),
      ...(dryRuns?.failures ?? []),
    ],
    allowUnjudged,
    countsEarlierPods:
      (!isChange && (manifests.length === 0 || applied.others > 0)) || nodeChanges.some(({ type }) => type === 'add'),
  });
  return { outcome: { ...outcome, budgetsUnknown }, parts };
}

export function simulate(opened: OpenedCluster, scenario: Scenario = {}): Report {
  const { cluster } = opened.snapshot;
  const { changes, groups: given } = readNodeFlags(scenario, cluster, opened.warn);
  if (scenario.autoscale && given.length > 0) throw new InputError('give either --autoscale or --add-node NODE=auto');
  const pools = scenario.autoscale ? new NodePools(scenario.policy ?? opened.policy, cluster) : undefined;
  const leaving = changes.flatMap((change) => (change.type === 'lose' || change.type === 'drain' ? change.nodes : []));
  const groups = pools ? groupsOfPools(pools, new Set(leaving), cluster) : given;
  for (const { name, nodes, templates } of pools?.all ?? [])
    if (nodes.length + templates.length === 0)
      opened.warn(`the pool ${name} has no node and no template, so it cannot grow`);

  // The search for the fewest nodes takes Karpenter's place, wherever it has a node to copy.
  const grows = ({ name }: KarpenterPool): boolean =>
    given.length === 0 && !groups.some(({ model }) => model.labels.get(KARPENTER_POOL_LABEL) === name);
  const { outcome, parts, scaleUp } = withLeastCost(groups, (tried) => {
    const added = groups.map((group): NodeChange => ({
      type: 'add',
      model: group.model,
      copies: tried.get(group) ?? 0,
    }));
    // Before the last change, which is the loss of nodes.
    return finish(simulateInSteps(opened, changes.toSpliced(-1, 0, ...added), { ...scenario, grows }));
  });
  const autoscaling = pools && autoscalingOf(scaleUp, groups, pools);
  return { ...outcome, before: usageOf(cluster), after: usageOf(parts.simulation.cluster), autoscaling };
}
