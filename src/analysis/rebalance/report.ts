// The JSON of `berth rebalance -o json`.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { type Pod, belongsToNode } from '../../cluster/model/pods/pod.ts';
import { NO_RESOURCES } from '../../cluster/model/resources/resources.ts';
import { formatCost, roundCost } from '../../scheduling/policy/node-pools.ts';
import { countWhere } from '../../util/collections.ts';
import { type Tone, plural, someOf } from '../../util/text.ts';
import { describePreference } from '../check/preferences.ts';
import { type Placed, type PodName, type PodWithReason, about } from '../simulate/report/report.ts';
import { workloadPodsOn } from './consolidation/kept-nodes.ts';
import type { PlanRequest } from './plan-request.ts';
import type { StuckCause } from './planner/causes.ts';
import type { Move } from './planner/move.ts';
import { describeCause, describeReason } from './sentences.ts';
import type { StrategyResult, StuckPod } from './strategies/strategy.ts';
import { WAIVERS, WAIVER_FLAGS, type Waiver } from './waivers.ts';

export interface PlannedMove extends PodName {
  readonly from: string;
  readonly to: string;
  readonly why: string;
  /** It leaves the pod's workload with no ready pod for a time. */
  readonly downtime: boolean;
  /** The waivers without which it would not be made. */
  readonly waivers: readonly Waiver[];
  /** The pod's soft rules that the new node meets less well. */
  readonly unmetPreferences: readonly string[];
  /** After --apply: the name of the pod that took its place. */
  readonly replacement?: string;
}

export interface Stuck extends PodWithReason {
  /** What `reason` says, in a word. */
  readonly code: StuckCause['code'];
  /** Why it ought to move. `reason` says why it does not. For a pending pod, `node` is empty. */
  readonly why: string;
}

export interface FreedNode {
  readonly name: string;
  readonly pool: string;
  /** Its price for an hour, or else its size. */
  readonly cost: number;
  /** In millicores and bytes. */
  readonly allocatable: { readonly cpu: number; readonly memory: number };
  /** The pods that leave it, as namespace/name. */
  readonly pods: readonly string[];
  /** Its DaemonSet and static pods. */
  readonly staying: readonly string[];
}

/** How much more a plan with these waivers has, than the one without. */
export interface WaiverSaving {
  readonly waivers: readonly Waiver[];
  readonly nodes: number;
  readonly cost: number;
  readonly moves: number;
}

export interface StressResult {
  /** The zone that is lost. */
  readonly zone?: string;
  /** How many more pods are pending than now. */
  readonly pending: number;
  /** Theirs, as `Kind namespace/name`. */
  readonly workloads: readonly string[];
}

export interface RebalanceReport {
  /** Whether nothing is stuck: the command then exits with 0. */
  readonly ok: boolean;
  readonly policy: string;
  /** It is what the plan would be if the filters in audit were enforced. */
  readonly asIfEnforced?: true;
  /** It has moves, and berth was given no disruption budgets. */
  readonly budgetsUnknown?: true;
  /** What the plan was asked for, which --plan reads back. */
  readonly request: PlanRequest;
  /** After --apply: the planned moves that were passed over, as their pods had gone or they no longer held. */
  readonly skipped?: readonly PodWithReason[];
  /** In order. After --apply, those whose replacement got a node. */
  readonly moves: readonly PlannedMove[];
  readonly stuck: readonly Stuck[];
  /** With --for: where the pod fits once the moves are made. For a member of a group, `nodes` has those of all. */
  readonly room?: Placed & { readonly group?: string; readonly nodes?: readonly string[] };
  /** These three are given with --free-nodes. */
  readonly freedNodes?: readonly FreedNode[];
  /** Those that hold nothing already. */
  readonly emptyNodes?: readonly FreedNode[];
  readonly keptNodes?: readonly ({ readonly name: string } & Pick<Stuck, 'code' | 'reason'>)[];
  /** These two are given with --free-nodes, but not after --apply. */
  readonly withWaivers?: readonly WaiverSaving[];
  /** `after` is once the freed and empty nodes are removed. A cluster without zones or autoscalers lacks that part. */
  readonly pendingIf?: { readonly [Stress in 'zoneLost' | 'peak']?: Record<'before' | 'after', StressResult> };
  readonly applied?: true;
  /** After --apply --cordon: the freed nodes are cordoned. */
  readonly cordoned?: true;
  /** Why --apply ended early, or why --max-moves leaves no move. */
  readonly stopped?: string;
}

export function describeMove({
  pod: { namespace, name, nodeName },
  to,
  goal,
  waivers,
  unmetPreferences,
}: Move): PlannedMove {
  const why = describeReason(goal.reason);
  return {
    namespace,
    name,
    from: nodeName,
    to,
    why,
    downtime: waivers.includes('downtime'),
    waivers,
    unmetPreferences: unmetPreferences.map(describePreference),
  };
}

export function describeStuck({ pod, reason, cause }: StuckPod): Stuck {
  const why = reason ? describeReason(reason) : 'it is pending';
  return { ...about(pod), why, reason: describeCause(cause), code: cause.code };
}

export function describeNodes(
  { freed, empty, kept, pools }: NonNullable<StrategyResult['nodes']>,
  cluster: Cluster,
): Pick<RebalanceReport, 'freedNodes' | 'emptyNodes' | 'keptNodes'> {
  const describe = (name: string): FreedNode => {
    const node = cluster.nodes.get(name)?.object;
    const { cpu, memory } = node?.allocatable ?? NO_RESOURCES;
    const keysOf = (pods: readonly Pod[]): string[] => pods.map(({ key }) => key);
    const staying = cluster.podsOn([name]).filter(belongsToNode);
    return {
      name,
      pool: pools.poolOf({ name })?.name ?? '',
      cost: node ? roundCost(pools.costOf(node)) : 0,
      allocatable: { cpu, memory },
      pods: keysOf(workloadPodsOn(name, cluster)),
      staying: keysOf(staying),
    };
  };
  return {
    freedNodes: freed.map(describe),
    emptyNodes: empty.map(describe),
    keptNodes: Array.from(kept, ([name, cause]) => ({ name, reason: describeCause(cause), code: cause.code })),
  };
}

const HARMS: Readonly<Record<Waiver, string>> = {
  downtime: 'with downtime',
  lessSpread: 'with less spread',
  toSpot: 'to a spot node',
};

/** Its reason, and what it costs. */
export function explainMove({ why, waivers, unmetPreferences }: PlannedMove): string {
  const costs = [...waivers.map((each) => HARMS[each]), ...unmetPreferences.map((each) => `against its ${each}`)];
  return costs.length === 0 ? why : `${why} (${costs.join('; ')})`;
}

/** Undefined for a plan without moves. */
export function describePlanCost({ moves }: RebalanceReport): string | undefined {
  if (moves.length === 0) return undefined;
  const pods = new Set(moves.map(({ namespace, name }) => keyOf(namespace, name))).size;
  const harms = WAIVERS.flatMap((waiver) => {
    const count = countWhere(moves, ({ waivers }) => waivers.includes(waiver));
    return count > 0 ? `${plural(count, 'move')} ${HARMS[waiver]} (${WAIVER_FLAGS[waiver]})` : [];
  });
  return `It restarts ${plural(pods, 'pod')}${harms.length > 0 ? `: ${harms.join(', ')}` : ', and no move needs a waiver'}.`;
}

/** The moves under their titles. Those that need a waiver come first, and are never cut short. */
export function moveListsOf({ moves }: RebalanceReport): { title: string; moves: PlannedMove[]; isWhole: boolean }[] {
  const waived = moves.filter(({ waivers }) => waivers.length > 0);
  const others = moves.filter(({ waivers }) => waivers.length === 0);
  return [
    { title: 'Moves that need a waiver', moves: waived, isWhole: true },
    { title: waived.length > 0 ? 'Other moves' : 'Moves', moves: others, isWhole: false },
  ];
}

export function describeWaiverSaving({ nodes, cost, moves }: WaiverSaving): string {
  if (cost === 0) return 'nothing more';
  const more = (count: number, noun: string): string =>
    plural(Math.abs(count), `${count < 0 ? 'fewer' : 'more'} ${noun}`);
  return `${formatCost(cost)} more of the cost: ${more(nodes, 'node')}, by ${more(moves, 'move')}`;
}

export function describePlan(report: RebalanceReport): string {
  const { moves, stuck, room, freedNodes, emptyNodes, applied, asIfEnforced } = report;
  const left = countWhere(stuck, ({ code }) => code === 'moveLimit');
  const counts = [
    moves.length === 0 ? 'No moves' : `${plural(moves.length, 'move')} ${applied ? 'made' : 'planned'}`,
    room &&
      `${room.group ?? keyOf(room.namespace, room.name)} ${moves.length === 0 ? 'has room' : applied ? 'is' : 'then fits'} on ${someOf(room.nodes ?? [room.node])}`,
    freedNodes && `${plural(freedNodes.length, 'node')} ${applied ? 'freed' : 'to free'}`,
    emptyNodes?.length && `${plural(emptyNodes.length, 'node')} empty already`,
    report.skipped?.length && `${plural(report.skipped.length, 'move')} skipped`,
    left > 0 && `${plural(left, 'more pod')} past the limit on moves`,
    stuck.length > left && `${plural(stuck.length - left, 'pod')} stuck`,
  ]
    .filter(Boolean)
    .join('; ');
  return asIfEnforced ? `If the rules in audit were enforced: ${counts.replace(/^No/, 'no')}` : counts;
}

/** A plan with nothing stuck may still be a preview, or rest on less than the whole cluster. */
export function toneOfPlan({ ok, asIfEnforced, budgetsUnknown }: RebalanceReport): Tone {
  return !ok ? 'bad' : (asIfEnforced ?? budgetsUnknown) ? 'unsure' : 'good';
}
