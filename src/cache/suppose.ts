import type { Node } from '../model/node.ts';
import type { Pod } from '../model/pod.ts';
import type { Steps } from '../util/steps.ts';
import type { Cluster } from './cluster.ts';

export interface Supposed {
  readonly pod: Pod;
  readonly nodeName: string;
  readonly since: number;
}

export interface Supposition {
  /** Pods taken off their nodes. */
  readonly without?: Iterable<Pod>;
  readonly placed?: Iterable<Supposed>;
  /** Nodes added, or put in the place of their namesakes. */
  readonly nodes?: Iterable<Node>;
}

/**
 * Answers a question about a slightly different cluster, at the cost of the difference alone.
 * The change is made in place and undone, so `ask` must be synchronous.
 */
export function suppose<T>(cluster: Cluster, change: Supposition, ask: () => T): T {
  const { placements, nodes } = cluster;
  const undo: (() => void)[] = [];
  const takeOff = (uid: string): void => {
    const was = placements.of(uid);
    placements.remove(uid);
    undo.push(() => (was ? placements.place(was.pod, was.node.name, was.since, was.assumed) : placements.remove(uid)));
  };
  try {
    for (const node of change.nodes ?? []) {
      const was = nodes.get(node.name)?.object;
      nodes.set(node);
      undo.push(() => (was ? nodes.set(was) : nodes.delete(node.name)));
    }
    for (const pod of change.without ?? []) if (placements.of(pod.uid)) takeOff(pod.uid);
    for (const { pod, nodeName, since } of change.placed ?? []) {
      takeOff(pod.uid);
      placements.place(pod, nodeName, since, true);
    }
    return ask();
  } finally {
    for (const step of undo.toReversed()) step();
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
