// The JSON of `berth rebalance -o json`.
import { Cluster } from '../cache/cluster.ts';
import { describePreference } from '../check/preferences.ts';
import { keyOf } from '../model/meta.ts';
import { type Pod, belongsToNode } from '../model/pods/pod.ts';
import { NO_RESOURCES } from '../model/resources/resources.ts';
import { roundCost } from '../policy/node-pools.ts';
import { type Placed, type PodName, type PodWithReason, about } from '../simulate/report/report.ts';
import { type Tone, plural } from '../util/text.ts';
import { workloadPodsOn } from './consolidation/kept-nodes.ts';
import type { StuckCause } from './planner/causes.ts';
import type { Move } from './planner/move.ts';
import { describeCause, describeReason } from './sentences.ts';
import type { StrategyResult, StuckPod } from './strategies/strategy.ts';

export interface PlannedMove extends PodName {
  readonly from: string;
  readonly to: string;
  readonly why: string;
  /** It leaves the pod's workload with no ready pod for a time. */
  readonly downtime: boolean;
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

export interface RebalanceReport {
  /** Whether nothing is stuck: the command then exits with 0. */
  readonly ok: boolean;
  readonly policy: string;
  /** It is what the plan would be if the filters in audit were enforced. */
  readonly asIfEnforced?: true;
  /** It has moves, and berth was given no disruption budgets. */
  readonly budgetsUnknown?: true;
  /** In order. After --apply, those whose replacement got a node. */
  readonly moves: readonly PlannedMove[];
  readonly stuck: readonly Stuck[];
  /** With --for: where the pod fits once the moves are made. */
  readonly room?: Placed;
  /** These three are given with --free-nodes. */
  readonly freedNodes?: readonly FreedNode[];
  /** Those that hold nothing already. */
  readonly emptyNodes?: readonly FreedNode[];
  readonly keptNodes?: readonly ({ readonly name: string } & Pick<Stuck, 'code' | 'reason'>)[];
  readonly applied?: true;
  /** After --apply --cordon: the freed nodes are cordoned. */
  readonly cordoned?: true;
  /** Why --apply ended early. */
  readonly stopped?: string;
}

export function describeMove({
  pod: { namespace, name, nodeName },
  to,
  goal,
  downtime,
  unmetPreferences,
}: Move): PlannedMove {
  const why = describeReason(goal.reason);
  return {
    namespace,
    name,
    from: nodeName,
    to,
    why,
    downtime,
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

/** Its reason, and what it costs. */
export function explainMove({ why, downtime, unmetPreferences }: PlannedMove): string {
  const costs = [...(downtime ? ['with downtime'] : []), ...unmetPreferences.map((each) => `against its ${each}`)];
  return costs.length === 0 ? why : `${why} (${costs.join('; ')})`;
}

export function describePlan(report: RebalanceReport): string {
  const { moves, stuck, room, freedNodes, emptyNodes, applied, asIfEnforced } = report;
  const counts = [
    moves.length === 0 ? 'No moves' : `${plural(moves.length, 'move')} ${applied ? 'made' : 'planned'}`,
    room &&
      `${keyOf(room.namespace, room.name)} ${moves.length === 0 ? 'has room' : applied ? 'is' : 'then fits'} on ${room.node}`,
    freedNodes && `${plural(freedNodes.length, 'node')} ${applied ? 'freed' : 'to free'}`,
    emptyNodes?.length && `${plural(emptyNodes.length, 'node')} empty already`,
    stuck.length > 0 && `${plural(stuck.length, 'pod')} stuck`,
  ]
    .filter(Boolean)
    .join('; ');
  return asIfEnforced ? `If the rules in audit were enforced: ${counts.replace(/^No/, 'no')}` : counts;
}

/** A plan with nothing stuck may still be a preview, or rest on less than the whole cluster. */
export function toneOfPlan({ ok, asIfEnforced, budgetsUnknown }: RebalanceReport): Tone {
  return !ok ? 'bad' : (asIfEnforced ?? budgetsUnknown) ? 'unsure' : 'good';
}
