import type { Cluster } from '../state/cluster.ts';
import { type Supposition, suppose } from '../state/suppose.ts';

/** Long work, cut into short steps so that a server can answer other calls between them. */
export type Steps<T> = Generator<void, T, void>;

export function finish<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Runs each step under a supposition, which never outlasts the step. */
export function* supposing<T>(cluster: Cluster, change: Supposition, steps: Steps<T>): Steps<T> {
  for (;;) {
    const step = suppose(cluster, change, () => steps.next());
    if (step.done) return step.value;
    yield;
  }
}
