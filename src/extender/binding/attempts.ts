import type { PlacementRecord, Preempted } from '../../cluster/model/pods/placement-record.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';

/** bind follows within moments, so only abandoned attempts get old enough to be dropped. */
const KEPT = 1000;

export interface Scored {
  readonly node: string;
  readonly total: number;
}

export interface Attempt {
  readonly pod: Pod;
  /** By node, the preemptions for it that berth last allowed. kube-scheduler takes one of them. */
  readonly preemptions?: ReadonlyMap<string, Preempted>;
  /** Set once some node has passed the filters. */
  readonly found?: Omit<PlacementRecord, 'profile' | 'uid'>;
  /** Set once the pod was scored. */
  readonly scores?: {
    readonly topTwo: readonly Scored[];
    /** By rule, with the weights applied. Undefined for a node that was not scored. */
    readonly pointsOn: (nodeName: string) => ReadonlyMap<string, number> | undefined;
  };
}

/** A node that berth chose among all that fit, outside kube-scheduler's attempts. */
export interface Choice {
  readonly node: string;
  readonly found: Attempt['found'];
}

/** What filter and prioritize learned about a pod, for bind, whose call does not carry the pod. */
export class Attempts {
  readonly #byUid = new Map<string, Attempt>();

  get(uid: string): Attempt | undefined {
    return this.#byUid.get(uid);
  }

  set(attempt: Attempt): void {
    this.#byUid.delete(attempt.pod.uid);
    this.#byUid.set(attempt.pod.uid, attempt);
    if (this.#byUid.size > KEPT) this.delete(this.#byUid.keys().next().value ?? '');
  }

  delete(uid: string): void {
    this.#byUid.delete(uid);
  }
}
