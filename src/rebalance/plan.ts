import { warnOfEmpty } from '../check/check.ts';
import { NodePools } from '../policy/node-pools.ts';
import { asIfEnforced } from '../policy/policy.ts';
import type { Schedulers } from '../policy/schedulers.ts';
import { about } from '../simulate/report/report.ts';
import { findPod, withoutPodKind } from '../snapshot/find-pod.ts';
import { warnOfMissingBudgets } from '../snapshot/missing-kinds.ts';
import type { OpenedCluster } from '../snapshot/open.ts';
import { InputError } from '../util/errors.ts';
import { type Steps, finish } from '../util/steps.ts';
import { collapseMoves } from './planner/collapse-moves.ts';
import { type PlanLimits, startPlanning } from './planner/planning.ts';
import { type RebalanceReport, describeMove, describeNodes, describeStuck } from './report.ts';
import { type ConsolidationOptions, consolidationStrategy } from './strategies/consolidation.ts';
import { pendingPodStrategy } from './strategies/pending-pod.ts';
import { softStrategy } from './strategies/soft.ts';
import type { StrategyResult } from './strategies/strategy.ts';
import { violationsStrategy } from './strategies/violations.ts';

export interface RebalanceOptions extends PlanLimits {
  /** A pending pod to make room for, as `name` or `namespace/name`. */
  readonly for?: string;
  readonly freeNodes?: boolean;
  /** With `freeNodes`: free only the nodes of these pools. */
  readonly pool?: readonly string[];
  /** With `freeNodes`: the percentage of each pool's resources that must stay free. */
  readonly headroom?: number;
  /** With `freeNodes`: hears how many nodes are freed so far, and by how many moves. */
  readonly onProgress?: (freed: number, moves: number) => void;
  /** Also meet soft rules better, and bring back the pods that a maxWait let in. */
  readonly soft?: boolean;
  /** Plan as if the filters in audit were enforced. Such a plan is never applied. */
  readonly asIfEnforced?: boolean;
}

/** @internal */
export interface Plan extends StrategyResult {
  readonly schedulers: Schedulers;
  readonly report: RebalanceReport;
}

/** @internal */
export function consolidationOptionsOf(
  { pool = [], headroom = 0, onProgress }: RebalanceOptions,
  { policy, snapshot }: OpenedCluster,
): ConsolidationOptions {
  if (!(headroom >= 0 && headroom < 100)) throw new InputError('--headroom is a percentage from 0 to 99');
  const pools = new NodePools(policy.nodePools, snapshot.cluster);
  const offered = new Set(pool.flatMap((name) => pools.named(name).nodes.map((node) => node.name)));
  return { isOffered: ({ name }) => pool.length === 0 || offered.has(name), headroom: headroom / 100, onProgress };
}

/** @internal */
export function* planInSteps(given: OpenedCluster, options: RebalanceOptions): Steps<Plan> {
  const opened = options.asIfEnforced ? { ...given, policy: asIfEnforced(given.policy) } : given;
  const {
    snapshot: { cluster },
    warn,
  } = opened;
  if ([options.for !== undefined, options.freeNodes, options.soft].filter(Boolean).length > 1)
    throw new InputError('give only one of --for, --free-nodes and --soft');
  if (!options.freeNodes && (options.pool ?? options.headroom) !== undefined)
    throw new InputError('--pool and --headroom need --free-nodes');
  const pending = options.for === undefined ? undefined : findPod(withoutPodKind(options.for), opened);
  const namespace = options.allNamespaces ? undefined : (pending?.namespace ?? opened.namespace);
  warnOfEmpty(namespace, opened);
  const strategy = pending
    ? pendingPodStrategy(pending)
    : options.freeNodes
      ? consolidationStrategy(consolidationOptionsOf(options, opened))
      : options.soft
        ? softStrategy
        : violationsStrategy;

  const planning = yield* startPlanning(opened, options, namespace);
  const result = yield* strategy(planning);
  const { stuck = [], room, nodes } = result;
  const moves = yield* collapseMoves(result.moves, planning);
  const budgetsUnknown = (moves.length > 0 && warnOfMissingBudgets(cluster, 'a move', warn)) || undefined;
  if (nodes && nodes.freed.length + nodes.empty.length > 0 && !cluster.kinds.has('PersistentVolume'))
    warn('berth was given no PersistentVolume objects, so it cannot tell whether a node holds a local volume');
  const report = {
    ok: stuck.length === 0,
    policy: opened.policy.source,
    asIfEnforced: options.asIfEnforced || undefined,
    budgetsUnknown,
    moves: moves.map(describeMove),
    stuck: stuck.map(describeStuck),
    room: room && { ...about(room.pod), node: room.node },
    ...(nodes && describeNodes(nodes, cluster)),
  };
  return { ...result, moves, schedulers: planning.schedulers, report };
}

/** Plans moves, and changes nothing. By default they end the violations that `check` finds, and restore splits. */
export function rebalance(opened: OpenedCluster, options: RebalanceOptions = {}): RebalanceReport {
  return finish(planInSteps(opened, options)).report;
}
