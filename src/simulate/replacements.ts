// Whether, and when, a controller makes a pod again after an eviction.
import { keyOf } from '../model/meta.ts';
import { type Pod, isStatic } from '../model/pod.ts';
import { replacementOf } from '../model/replicas.ts';
import { workloadKey } from '../model/workload.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { increment } from '../util/collections.ts';
import type { Warn } from '../util/errors.ts';

export const NO_CONTROLLER = 'it has no controller, so nothing makes it again';

export type Replacement = { readonly pod: Pod } | { readonly reason: string; readonly failsJob?: 'whole' | 'index' };

export class Replacements {
  readonly #snapshot: Snapshot;
  readonly #warn: Warn;
  readonly #failures = new Map<string, number>();

  constructor(snapshot: Snapshot, warn: Warn) {
    this.#snapshot = snapshot;
    this.#warn = warn;
  }

  after(evicted: Pod, now: number): Replacement {
    if (!evicted.controller || isStatic(evicted)) return { reason: NO_CONTROLLER };
    const failure = evicted.controller.kind === 'Job' ? this.#jobFailure(evicted) : undefined;
    const nodeName = this.#snapshot.workloads.controllerOf(evicted)?.template?.at('spec').at('nodeName').text() ?? '';
    return failure ?? { pod: { ...replacementOf(evicted, now), nodeName } };
  }

  /** Whether the pod's StatefulSet still waits for an earlier pod. */
  isHeldBack(pod: Pod, isAvailable: (key: string) => boolean): boolean {
    const { ordered, name = '', firstIndex = 0 } = this.#snapshot.workloads.controllerOf(pod) ?? {};
    for (let index = ordered ? Number(pod.name.slice(name.length + 1)) - 1 : -1; index >= firstIndex; index--)
      if (!isAvailable(keyOf(pod.namespace, `${name}-${index}`))) return true;
    return false;
  }

  /** To a Job, an evicted pod is a failed one. */
  #jobFailure(pod: Pod): Replacement | undefined {
    const workload = this.#snapshot.workloads.controllerOf(pod);
    if (!workload?.job) {
      this.#warn('berth was not given the Job of an evicted pod, so it takes that Job to have retries left');
      return undefined;
    }
    const { onDisruption, retriesLeft, backoffLimitPerIndex } = workload.job;
    if (onDisruption === 'Ignore') return undefined;
    if (onDisruption === 'FailJob')
      return { reason: 'its podFailurePolicy fails the Job on a disruption', failsJob: 'whole' };
    increment(this.#failures, workloadKey(workload));
    const advice = 'a podFailurePolicy that ignores DisruptionTarget would prevent that';
    if ((this.#failures.get(workloadKey(workload)) ?? 0) > retriesLeft)
      return {
        reason: `the Job fails, as its backoffLimit leaves it ${retriesLeft} more ${retriesLeft === 1 ? 'retry' : 'retries'}; ${advice}`,
        failsJob: 'whole',
      };
    const earlier = Number(pod.annotations.get('batch.kubernetes.io/job-index-failure-count') ?? 0);
    return onDisruption === 'FailIndex' || earlier >= (backoffLimitPerIndex ?? Infinity)
      ? { reason: `its index of the Job has no retries left; ${advice}`, failsJob: 'index' }
      : undefined;
  }
}
