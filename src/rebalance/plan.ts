import { type NamespaceScope, contextOf, warnOfEmpty } from '../check/check.ts';
import { findingsOf } from '../check/findings.ts';
import { schedulersOf } from '../check/schedulers.ts';
import { type Survey, takeSurvey } from '../check/survey.ts';
import { type Pod, belongsToNode } from '../model/pod.ts';
import { NO_RESOURCES } from '../model/resources.ts';
import type { Context } from '../rules/rule.ts';
import { NodeSample } from '../simulate/node-sample.ts';
import { about } from '../simulate/report.ts';
import { findPod } from '../snapshot/find-pod.ts';
import { warnOfMissingBudgets } from '../snapshot/gaps.ts';
import type { OpenedCluster } from '../snapshot/open.ts';
import { entryOf } from '../util/collections.ts';
import { InputError } from '../util/errors.ts';
import { type Steps, finish } from '../util/steps.ts';
import { Draft, type Planning } from './draft.ts';
import { EvictionCheck } from './evictable.ts';
import { freeNodes, tenantsOf } from './free-nodes.ts';
import { makeRoom } from './make-room.ts';
import { Mender } from './mend.ts';
import { type Constraints, type Move, constraintsOf } from './move.ts';
import { type RebalanceReport, type Stuck, describeMove } from './report.ts';
import { shorten } from './shorten.ts';
import { NO_GAIN } from './trial.ts';

export interface RebalanceOptions extends NamespaceScope {
  /** A pending pod to make room for, as `name` or `namespace/name`. */
  readonly for?: string;
  readonly freeNodes?: boolean;
  /** By default there is no limit. */
  readonly maxMoves?: number;
}

/** @internal */
export interface Plan {
  readonly moves: readonly Move[];
  readonly constraints: Constraints;
  /** The pending pod that room is made for, and where. */
  readonly room?: { readonly pod: Pod; readonly node: string };
  readonly report: RebalanceReport;
}

type Outcome = Partial<Pick<RebalanceReport, 'stuck' | 'freedNodes' | 'keptNodes'>> &
  Pick<Plan, 'room'> & { readonly draft: Draft };

function* planMending(survey: Survey, draft: Draft): Steps<Outcome> {
  const mender = new Mender(draft);
  yield* mender.mend(survey);
  const stuck = new Map<string, Stuck>();
  for (const { pod, rule, reason, standing } of yield* findingsOf(survey, draft.planning.schedulers, draft.context)) {
    if (standing !== 'violations' && standing !== 'drift') continue;
    const obstacle = mender.obstacles.get(pod.uid) ?? draft.obstacleTo(pod) ?? NO_GAIN;
    entryOf(stuck, pod.uid, () => ({ ...about(pod), why: `${rule}: ${reason}`, reason: obstacle }));
  }
  return { draft, stuck: [...stuck.values()] };
}

function* planRoom(pod: Pod, draft: Draft): Steps<Outcome> {
  if (pod.nodeName !== '') return { draft, room: { pod, node: pod.nodeName } };
  const room = yield* makeRoom(pod, draft);
  if ('node' in room) return { draft, room: { pod, node: room.node } };
  return { draft, stuck: [{ ...about(pod), why: 'it is pending', reason: room.obstacle }] };
}

function* planFreeing(planning: Planning, start: Context): Steps<Outcome> {
  const { cluster } = start;
  const { draft, freed, kept } = yield* freeNodes(planning, start);
  const freedNodes = Array.from(freed, (name) => {
    const { cpu, memory } = cluster.nodes.get(name)?.allocatable ?? NO_RESOURCES;
    return {
      name,
      allocatable: { cpu, memory },
      pods: tenantsOf(name, cluster).map(({ key }) => key),
      staying: cluster
        .podsOn([name])
        .filter(belongsToNode)
        .map(({ key }) => key),
    };
  });
  return { draft, freedNodes, keptNodes: Array.from(kept, ([name, reason]) => ({ name, reason })) };
}

/** @internal */
export function* planInSteps(opened: OpenedCluster, options: RebalanceOptions): Steps<Plan> {
  const { snapshot, warn } = opened;
  const { allNamespaces, maxMoves = Infinity } = options;
  if (options.for !== undefined && options.freeNodes) throw new InputError('give only one of --for and --free-nodes');
  const pending = options.for === undefined ? undefined : findPod(options.for.replace(/^(?:pods?|po)\//, ''), opened);
  const namespace = allNamespaces ? undefined : (pending?.namespace ?? opened.namespace);
  warnOfEmpty(namespace, opened);
  const schedulers = schedulersOf(opened);
  const start = contextOf(opened);
  const survey = yield* takeSurvey(schedulers, namespace, start);
  const podsByOwner = yield* snapshot.workloads.podsByOwner(snapshot.cluster);
  const evictions = new EvictionCheck(snapshot, podsByOwner, schedulers.policy, namespace);
  const planning = { ...constraintsOf(schedulers, survey.groups), evictions, maxMoves, sample: new NodeSample() };

  const {
    draft,
    room,
    stuck = [],
    ...nodes
  } = yield* options.freeNodes
    ? planFreeing(planning, start)
    : pending
      ? planRoom(pending, new Draft(planning, start))
      : planMending(survey, new Draft(planning, start));
  const moves = yield* shorten(draft.moves, planning, start);
  if (moves.length > 0) warnOfMissingBudgets(snapshot.cluster, 'a move', warn);
  const report = {
    ok: stuck.length === 0,
    policy: schedulers.policy.source,
    moves: moves.map(describeMove),
    stuck,
    room: room && { ...about(room.pod), node: room.node },
    ...nodes,
  };
  return { moves, constraints: planning, room, report };
}

/** Plans moves, and changes nothing. By default they mend what `check` finds, and drifted splits. */
export function rebalance(opened: OpenedCluster, options: RebalanceOptions = {}): RebalanceReport {
  return finish(planInSteps(opened, options)).report;
}
