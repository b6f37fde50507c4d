// The JSON of `berth simulate -o json`.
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
}

export interface Troubled extends Placed {
  readonly reason: string;
}

export interface Evicted extends Troubled {
  /** How long the pod tolerates the taint; 0 if it goes at once. */
  readonly afterSeconds: number;
}

export interface Report {
  readonly policy: string;
  readonly placed: readonly Placed[];
  readonly pending: readonly Pending[];
  readonly evicted: readonly Evicted[];
  /** Pods that a drain cannot evict. */
  readonly blocked: readonly Troubled[];
  /** What does not come back after an eviction. */
  readonly lost: readonly Troubled[];
  readonly before: Usage;
  readonly after: Usage;
}
