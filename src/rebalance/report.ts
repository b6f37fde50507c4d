// The JSON of `berth rebalance -o json`.
import { keyOf } from '../model/meta.ts';
import type { Placed, PodName, Troubled } from '../simulate/report.ts';
import { plural } from '../util/text.ts';
import type { Move } from './move.ts';

export interface PlannedMove extends PodName {
  readonly from: string;
  readonly to: string;
  readonly why: string;
  /** After --apply: the name of the pod that took its place. */
  readonly replacement?: string;
}

export interface Stuck extends Troubled {
  /** Why it ought to move. `reason` says why it does not. For a pending pod, `node` is empty. */
  readonly why: string;
}

export interface FreedNode {
  readonly name: string;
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
  /** In order. After --apply, those whose pod was evicted. */
  readonly moves: readonly PlannedMove[];
  readonly stuck: readonly Stuck[];
  /** With --for: where the pod fits once the moves are made. */
  readonly room?: Placed;
  /** These two are given with --free-nodes. */
  readonly freedNodes?: readonly FreedNode[];
  readonly keptNodes?: readonly { readonly name: string; readonly reason: string }[];
  readonly applied?: true;
  /** Why --apply ended early. */
  readonly stopped?: string;
}

export function describeMove({ pod, to, goal }: Move): PlannedMove {
  return { namespace: pod.namespace, name: pod.name, from: pod.nodeName, to, why: goal.why };
}

export function describePlan({ moves, stuck, room, freedNodes, applied }: RebalanceReport): string {
  return [
    moves.length === 0 ? 'No moves' : `${plural(moves.length, 'move')} ${applied ? 'made' : 'planned'}`,
    room &&
      `${keyOf(room.namespace, room.name)} ${moves.length === 0 ? 'has room' : applied ? 'is' : 'then fits'} on ${room.node}`,
    freedNodes && `${plural(freedNodes.length, 'node')} ${applied ? 'freed' : 'to free'}`,
    stuck.length > 0 && `${plural(stuck.length, 'pod')} stuck`,
  ]
    .filter(Boolean)
    .join('; ');
}
