// The JSON of `berth simulate -o json`.
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { WorkloadName } from '../../../cluster/workloads/workload.ts';
import type { Trust } from '../../../scheduling/policy/policy.ts';
import { countWhere } from '../../../util/collections.ts';
import { type Tone, plural } from '../../../util/text.ts';
import type { ManifestNote } from '../../api-server/manifest-note.ts';
import { formatTrust } from '../../api-server/trust.ts';
import type { Autoscaling } from '../autoscale/report.ts';
import type { Usage } from './usage.ts';

export interface PodName {
  readonly namespace: string;
  readonly name: string;
}

export interface Placed extends PodName {
  readonly node: string;
}

export interface Pending extends PodName {
  readonly summary: string;
  /** It was pending before, and the change does not touch it. */
  readonly preexisting?: true;
}

export interface NotCreated extends PodName {
  readonly reason: string;
}

export interface PodWithReason extends Placed {
  readonly reason: string;
}

export interface Evicted extends PodWithReason {
  /** How long after the change it goes, as when it tolerates a taint for a time. */
  readonly afterSeconds: number;
  /** Set if it is its own controller that removes it, as in a rollout. */
  readonly byController?: true;
  /** The pod that preempted it, as namespace/name. */
  readonly preemptedBy?: string;
}

/** `unjudged` means that nothing is known to fail, but that berth met something that it cannot judge. */
export type Verdict = 'ok' | 'failed' | 'unjudged';

/** What becomes of one workload. The numbers are pods that have a node. */
export interface WorkloadVerdict extends WorkloadName {
  readonly before: number;
  /** The fewest at any moment. */
  readonly surviving: number;
  readonly after: number;
  readonly ok: boolean;
  readonly result: Verdict;
  readonly verdict: string;
  /** For one of the manifests that is not ok: the file and line. */
  readonly source?: string;
  /** A change that would let its first pending pod fit. */
  readonly fix?: string;
}

export interface Roll {
  readonly replaced: readonly string[];
  /** The node that cannot be drained. The roll ends there. */
  readonly stuckOn?: string;
}

export interface SimulationOutcome {
  /** Whether all is well: the command then exits with 0. */
  readonly ok: boolean;
  readonly result: Verdict;
  readonly policy: string;
  /** `afterSeconds` is given for those that get their node only some time after the change. */
  readonly placed: readonly (Placed & { readonly afterSeconds?: number })[];
  readonly pending: readonly Pending[];
  /** Pods that a controller wants, and that the API server refuses or a StatefulSet holds back. */
  readonly notCreated: readonly NotCreated[];
  /** Pods that have a node, and cannot start there. */
  readonly notStarted: readonly PodWithReason[];
  /** Objects of the manifests that cannot be applied. */
  readonly refused: readonly ManifestNote[];
  readonly evicted: readonly Evicted[];
  /** Pods that a drain cannot evict. */
  readonly blocked: readonly PodWithReason[];
  /** What does not come back after an eviction. */
  readonly lost: readonly PodWithReason[];
  readonly addedNodes: readonly string[];
  readonly roll?: Roll;
  /** Those that the change touches, the failing ones first. */
  readonly workloads: readonly WorkloadVerdict[];
  /** What berth cannot judge: an object whose pods are left out, or else one sentence. */
  readonly unjudged: readonly string[];
  /** What `trust` in the policy would have to be, to settle the webhooks and kinds among those. */
  readonly trust?: Trust;
  /** A drain was simulated without the cluster's disruption budgets, one of which may block it. */
  readonly budgetsUnknown?: true;
}

export interface Report extends SimulationOutcome {
  readonly before: Usage;
  readonly after: Usage;
  /** With --autoscale. */
  readonly autoscaling?: Autoscaling;
}

export function about({ namespace, name, nodeName }: Pod): Placed {
  return { namespace, name, node: nodeName };
}

export function describeOutcome(outcome: SimulationOutcome): string {
  const { placed, pending, evicted, notCreated, notStarted, lost, refused, blocked, roll, unjudged } = outcome;
  const removed = countWhere(evicted, ({ byController }) => byController === true);
  const preempted = countWhere(evicted, ({ preemptedBy }) => preemptedBy !== undefined);
  const counts = [
    `${placed.length} placed`,
    `${pending.length} pending`,
    (removed === 0 || removed < evicted.length) &&
      `${evicted.length - removed} evicted${preempted > 0 ? ` (${preempted} by preemption)` : ''}`,
    removed > 0 && `${plural(removed, 'old pod')} removed`,
    lost.length > 0 && `${lost.length} lost`,
    notCreated.length > 0 && `${notCreated.length} not created`,
    notStarted.length > 0 && `${notStarted.length} not started`,
  ];
  return [
    refused.length > 0 && `${plural(refused.length, 'object')} cannot be applied`,
    counts.filter(Boolean).join(', '),
    roll && `${plural(roll.replaced.length, 'node')} replaced`,
    blocked.length > 0 && (roll?.stuckOn === undefined ? 'the drain is blocked' : `the roll sticks on ${roll.stuckOn}`),
    unjudged.length > 0 && `${plural(unjudged.length, 'thing')} not judged`,
    outcome.budgetsUnknown && 'disruption budgets not checked',
  ]
    .filter(Boolean)
    .join('; ');
}

/** A run that is ok may still cost something, or rest on less than the whole cluster. */
export function toneOfOutcome({ result, lost, evicted, budgetsUnknown }: SimulationOutcome): Tone {
  if (result === 'failed') return 'bad';
  const hasCost = lost.length > 0 || evicted.some(({ preemptedBy }) => preemptedBy !== undefined);
  return result === 'unjudged' || hasCost || budgetsUnknown ? 'unsure' : 'good';
}

/** Two sentences, and then the line for the policy. Undefined if no such line would settle anything. */
export function adviceOnTrust({ trust }: SimulationOutcome): readonly [string, string] | undefined {
  if (!trust) return undefined;
  const other = trust.webhooks.length > 0 ? 'With --admission server, the API server asks the webhooks. ' : '';
  return [`${other}To take these on trust, put this line into the policy:`, formatTrust(trust)];
}
