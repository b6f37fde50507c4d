// What kube-scheduler has said of a pod, and what to make of it when berth finds otherwise.
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import { formatDuration } from '../../util/duration.ts';
import type { Note } from './notes.ts';

/** The PodScheduled condition of a pod that kube-scheduler has marked Unschedulable. */
export interface SchedulerVerdict {
  readonly message: string;
  /** Since the pod was first marked. kube-scheduler does not record when it last tried. */
  readonly ageSeconds?: number;
  /** berth finds a node that fits. */
  readonly disagrees: boolean;
  readonly likelyCauses: readonly string[];
}

function likelyCauses(pod: Pod, policy: Policy, notes: readonly Note[]): string[] {
  const unjudged = notes.some(({ kind }) => kind === 'unjudged' || kind === 'incomplete');
  return [
    ...(unjudged ? ['what berth could not judge, as the notes say'] : []),
    policy.bySchedulerName?.has(pod.schedulerName)
      ? 'a plugin, release or feature gate that berth does not follow (see --kube-version)'
      : 'settings of kube-scheduler that berth was not given (pass --scheduler-config FILE)',
    'another extender, or a berth with another policy',
    'a stale verdict: after a change, kube-scheduler may take up to 5 minutes to try again',
  ];
}

export function verdictOf(
  pod: Pod,
  fits: boolean,
  policy: Policy,
  notes: readonly Note[],
  now: number,
): SchedulerVerdict | undefined {
  if (!pod.unschedulable || pod.nodeName !== '') return undefined;
  const { message, since } = pod.unschedulable;
  const ageSeconds = since === undefined ? undefined : Math.max(0, Math.floor((now - since) / 1000));
  return { message, ageSeconds, disagrees: fits, likelyCauses: fits ? likelyCauses(pod, policy, notes) : [] };
}

/** The sentences that the terminal and the page share. */
export function describeVerdict({ message, ageSeconds, likelyCauses: causes }: SchedulerVerdict): string[] {
  const age = ageSeconds === undefined ? '' : ` ${formatDuration(1000 * ageSeconds)} ago`;
  return [
    `kube-scheduler marked it Unschedulable${age}${message === '' ? '.' : `: ${message}`}`,
    ...causes.map((cause) => `Likely cause: ${cause}.`),
  ];
}
