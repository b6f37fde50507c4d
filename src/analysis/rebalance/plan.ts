import type { Node } from '../../cluster/model/nodes/node.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { forkSnapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { byAge } from '../../scheduling/groups/group.ts';
import { NodePools } from '../../scheduling/policy/node-pools.ts';
import { asIfEnforced } from '../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import { sortedByRank } from '../../util/collections.ts';
import { InputError } from '../../util/errors.ts';
import type { Steps } from '../../util/steps.ts';
import { plural } from '../../util/text.ts';
import { warnOfEmpty } from '../check/check.ts';
import { findPod, withoutPodKind } from '../opening/find-pod.ts';
import { findWorkload } from '../opening/find-workload.ts';
import { warnOfMissingBudgets } from '../opening/missing-kinds.ts';
import type { OpenedCluster } from '../opening/open.ts';
import { about } from '../simulate/report/report.ts';
import { withPendingPlaced } from './consolidation/awaited-room.ts';
import { bestFirst } from './consolidation/best-first.ts';
import type { ConsolidationOptions } from './consolidation/free-in-order.ts';
import { describeQueued, queuedJobsOf } from './consolidation/queued-jobs.ts';
import type { PlanFile, PlanGoal } from './plan-request.ts';
import type { StuckCause } from './planner/causes.ts';
import { collapseMoves } from './planner/collapse-moves.ts';
import { playMove } from './planner/move.ts';
import { type PlanLimits, startPlanning } from './planner/planning.ts';
import { type RebalanceReport, describeMove, describeNodes, describeStuck } from './report.ts';
import { consolidationStrategy } from './strategies/consolidation.ts';
import { givenPlanStrategy } from './strategies/given-plan.ts';
import { pendingPodStrategy } from './strategies/pending-pod.ts';
import { softStrategy } from './strategies/soft.ts';
import type { PlanStrategy, StrategyResult } from './strategies/strategy.ts';
import { violationsStrategy } from './strategies/violations.ts';
import type { Waiver } from './waivers.ts';

export interface RebalanceOptions extends PlanGoal, PlanLimits {
  /** With `freeNodes`: free only the nodes of these pools. */
  readonly pool?: readonly string[];
  /** With `freeNodes`: the percentage of each pool's resources that must stay free. */
  readonly headroom?: number;
  /** @internal Only these moves are made. */
  readonly given?: PlanFile;
  /** With `freeNodes`: hears how many nodes are freed so far, and by how many moves. */
  readonly onProgress?: (freed: number, moves: number) => void;
  /** @internal With `freeNodes`: a plan may have more than `maxMoves`, if it takes that to free one node. */
  readonly freesOneNodeAtLeast?: boolean;
  /** @internal With `freeNodes` on a large cluster: no pod makes way for another. */
  readonly isQuick?: boolean;
  /** Plan as if the filters in audit were enforced. Such a plan is never applied. */
  readonly asIfEnforced?: boolean;
}

/** @internal */
export interface Plan extends StrategyResult {
  /** The cluster that was planned on. For `freeNodes`, its pending pods have the room that they will get. */
  readonly opened: OpenedCluster;
  readonly schedulers: Schedulers;
  /** The waivers for whose lack some move was refused. */
  readonly missed: ReadonlySet<Waiver>;
  /** Why it has no move, although there is something to do. */
  readonly stopped?: string;
  readonly report: RebalanceReport;
}

/** @internal */
export function consolidationOptionsOf(
  { pool = [], headroom = 0, onProgress, isQuick, cordon }: RebalanceOptions,
  { policy, snapshot, warn }: OpenedCluster,
): ConsolidationOptions {
  if (!(headroom >= 0 && headroom < 100)) throw new InputError('--headroom is a percentage from 0 to 99');
  const pools = new NodePools(policy, snapshot.cluster);
  pools.warnOfEmpty(warn);
  const offered = new Set(pool.flatMap((name) => pools.named(name).nodes.map((node) => node.name)));
  return {
    isOffered: ({ name }) => pool.length === 0 || offered.has(name),
    headroom: headroom / 100,
    onProgress,
    isQuick,
    cordon,
  };
}

function* planWith(
  strategy: PlanStrategy,
  opened: OpenedCluster,
  options: RebalanceOptions,
  namespace: string | undefined,
): Steps<Omit<Plan, 'report'>> {
  const planning = yield* startPlanning(opened, options, namespace);
  const result = yield* strategy(planning);
  const { schedulers, availability } = planning;
  const isFixed = options.given !== undefined || result.cordonsFirst;
  const collapsed = isFixed ? result.moves : yield* collapseMoves(result.moves, planning);
  const moves =
    result.nodes && !isFixed && !options.isQuick
      ? yield* bestFirst(collapsed, result.nodes.pools, planning)
      : collapsed;
  return { ...result, opened, schedulers, missed: availability.missed, moves };
}

/** A node is freed whole or not at all, so a limit that is too low for any node would end in silence. */
function* planToFree(
  given: OpenedCluster,
  options: RebalanceOptions,
  namespace: string | undefined,
): Steps<Omit<Plan, 'report'>> {
  const consolidation = consolidationOptionsOf(options, given);
  const opened = yield* withPendingPlaced(given);
  const plan = yield* planWith(consolidationStrategy(consolidation), opened, options, namespace);
  const isLimit = (cause: StuckCause): boolean =>
    (cause.code === 'podStays' ? cause.cause : cause).code === 'moveLimit';
  if (plan.moves.length > 0 || !options.maxMoves || ![...(plan.nodes?.kept.values() ?? [])].some(isLimit)) return plan;
  const forOneNode = consolidationStrategy({ ...consolidation, onlyOneNode: true });
  const longer = yield* planWith(forOneNode, opened, { ...options, maxMoves: undefined }, namespace);
  if (longer.moves.length === 0 || options.freesOneNodeAtLeast) return longer;
  const stopped = `the first node takes ${plural(longer.moves.length, 'move')} to free, and --max-moves is ${options.maxMoves}`;
  return { ...plan, stopped };
}

/** A workload stands for the first of its pods that waits. */
function findPending(typed: string, opened: OpenedCluster): Pod {
  const { snapshot, namespace } = opened;
  const name = withoutPodKind(typed);
  const found = snapshot.cluster.stores.Pod.get(name) ? undefined : findWorkload(name, namespace, snapshot);
  if (!found) return findPod(name, opened);
  const [pod] = sortedByRank(found.pods.toSorted(byAge), ({ nodeName }) => [Number(nodeName !== '')]);
  if (!pod) throw new InputError(`${workloadKey(found)} has no pod to make room for`);
  return pod;
}

/** @internal */
export function* planInSteps(given: OpenedCluster, options: RebalanceOptions): Steps<Plan> {
  const opened = {
    ...given,
    ...(options.asIfEnforced && { policy: asIfEnforced(given.policy) }),
    // No pod can have this scheduler.
    ...(options.withoutBerth && { schedulerNames: [''] }),
  };
  const {
    snapshot: { cluster },
    warn,
  } = opened;
  if ([options.for !== undefined, options.freeNodes, options.soft].filter(Boolean).length > 1)
    throw new InputError('give only one of --for, --free-nodes and --soft');
  if (options.cordon && !options.freeNodes) throw new InputError('--cordon needs --free-nodes');
  if (!options.freeNodes && (options.pool ?? options.headroom) !== undefined)
    throw new InputError('--pool and --headroom need --free-nodes');
  const pending = options.for === undefined ? undefined : findPending(options.for, opened);
  const namespace = options.allNamespaces ? undefined : (pending?.namespace ?? opened.namespace);
  warnOfEmpty(namespace, opened);
  const strategy = pending ? pendingPodStrategy(pending) : options.soft ? softStrategy : violationsStrategy;
  const plan: Omit<Plan, 'report'> = yield* options.freeNodes && !options.given
    ? planToFree(opened, options, namespace)
    : planWith(options.given ? givenPlanStrategy(options.given, strategy) : strategy, opened, options, namespace);
  const { soft, freeNodes, cordon, withoutBerth, deleteEmptydirData } = options;

  const { moves, stuck = [], room, nodes, stopped } = plan;
  const budgetsUnknown = (moves.length > 0 && warnOfMissingBudgets(cluster, 'a move', warn)) || undefined;
  if (nodes && nodes.freed.length + nodes.empty.length > 0 && !cluster.kinds.has('PersistentVolume'))
    warn('berth was given no PersistentVolume objects, so it cannot tell whether a node holds a local volume');
  const queued = nodes && nodes.freed.length + nodes.empty.length > 0 ? queuedJobsOf(cluster) : [];
  if (queued.length > 0) warn(describeQueued(queued));
  const report = {
    ok: stuck.length === 0 && stopped === undefined,
    policy: opened.policy.source,
    asIfEnforced: options.asIfEnforced || undefined,
    budgetsUnknown,
    request: { for: options.for, soft, freeNodes, cordon, withoutBerth, deleteEmptydirData, namespace },
    skipped: plan.skipped,
    moves: moves.map(describeMove),
    stuck: stuck.map(describeStuck),
    room: room && {
      ...about(room.pod),
      node: room.node,
      nodes: room.group && [...new Set(room.group.places.map(({ node }) => node))],
      group: room.group?.title,
    },
    ...(nodes && describeNodes(nodes, cluster)),
    stopped,
  };
  return { ...plan, report };
}

/** @internal The nodes that can be removed after the plan, with those that are empty already. */
export function nodesToRemove({ nodes, opened }: Plan): Node[] {
  const names = [...(nodes?.freed ?? []), ...(nodes?.empty ?? [])];
  return names.flatMap((name) => opened.snapshot.cluster.nodes.get(name)?.object ?? []);
}

/** @internal A fork of the cluster that was planned on, in which the moves are made. */
export function* afterMoves(plan: Plan): Steps<OpenedCluster> {
  const { opened, moves, schedulers } = plan;
  const snapshot = forkSnapshot(opened.snapshot);
  const context = { cluster: snapshot.cluster, now: timeOf(snapshot) };
  for (const move of moves) yield playMove(move, schedulers, context);
  // A new node that the plan has emptied must not pass for one that still waits for its pods.
  for (const node of nodesToRemove(plan)) snapshot.cluster.set({ ...node, createdAt: undefined });
  return { ...opened, snapshot, warn: () => undefined };
}
