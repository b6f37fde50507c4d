import type { Choice } from '../binding/attempts.ts';
import type { AssumedPods } from '../../cluster/cache/assumed-pods.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { entryOf } from '../../util/collections.ts';
import { RefusedSamples } from './refused-samples.ts';
import { type Event, type RequeuePhase, type State, initialState, transition } from './state.ts';

export interface UnschedulablePod {
  /** As kube-scheduler last sent it. */
  pod: Pod;
  state: State;
  readonly since: number;
  /** When the requeuer next looks at it. */
  lookAt: number;
  /** The watch has shown the pod, so its absence from the cache means that it was deleted. */
  wasCached: boolean;
  /** Why berth last chose a node to steer it to. */
  choice?: Choice;
}

/** The pods that wait in kube-scheduler's queue because of berth. A steered one has its node reserved. */
export class UnschedulablePods {
  readonly samples = new RefusedSamples();
  readonly #byUid = new Map<string, UnschedulablePod>();
  readonly #assumed: AssumedPods;

  constructor(assumed: AssumedPods) {
    this.#assumed = assumed;
  }

  get(uid: string): UnschedulablePod | undefined {
    return this.#byUid.get(uid);
  }

  all(): UnschedulablePod[] {
    return [...this.#byUid.values()];
  }

  /** Does nothing for a pod that is here already. */
  add(pod: Pod, now: number, phase?: RequeuePhase): UnschedulablePod {
    return entryOf(this.#byUid, pod.uid, () => ({
      pod,
      state: initialState(phase),
      since: now,
      lookAt: now,
      wasCached: false,
    }));
  }

  apply(pod: Pod, event: Event, now: number): void {
    const entry = this.add(pod, now);
    const before = entry.state.phase.kind;
    const state = transition(entry.state, event, now);
    if (!state) return this.delete(pod.uid);
    entry.pod = pod;
    entry.state = state;
    if (event.type === 'steered') this.#assumed.reserveForSteering(pod, event.node, now);
    if (state.phase.kind === before && event.type !== 'groupChanged') return;
    if (before === 'steered') this.#assumed.unreserve(pod.uid);
    entry.lookAt = now;
  }

  delete(uid: string): void {
    if (this.#byUid.get(uid)?.state.phase.kind === 'steered') this.#assumed.unreserve(uid);
    this.#byUid.delete(uid);
  }
}
