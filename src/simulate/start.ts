import { schedulerNote } from '../explain/notes.ts';
import type { ApiServer } from '../manifests/api-server.ts';
import type { Pod } from '../model/pod.ts';
import type { Policy } from '../policy/policy.ts';
import { doubtsAbout, gapsOf } from '../snapshot/gaps.ts';
import type { Steps } from '../util/steps.ts';
import { Run, type RunOptions } from './run.ts';

export interface StartOptions extends Omit<RunOptions, 'gapFor'> {
  readonly policy: Policy;
  readonly schedulerNames: readonly string[];
  readonly now: number;
}

/** A run on the API server's snapshot, which must be a fork. What makes its answers less sure becomes a warning. */
export function* startRun(api: ApiServer, { policy, schedulerNames, now, ...options }: StartOptions): Steps<Run> {
  const {
    snapshot: { cluster, workloads },
    warn,
  } = api;
  const gapFor = (pod: Pod): string | undefined => {
    for (const doubt of doubtsAbout(pod, cluster)) warn(doubt);
    const otherScheduler = schedulerNote(pod, schedulerNames);
    if (otherScheduler !== undefined) warn(`a pod is shown as berth would place it. ${otherScheduler}`);
    return gapsOf(pod, cluster).gaps[0];
  };
  const onError = (rule: string, problem: string): void => warn(`${rule} could not be evaluated: ${problem}`);
  const onUnjudged = (what: string): void => warn(`berth cannot judge ${what}, so a pod may not fit where it is shown`);
  const initialPods = yield* workloads.podsByOwner(cluster);
  return new Run(api, { cluster, now, onError, onUnjudged }, policy, initialPods, { ...options, gapFor });
}
