// Remembers an expression's result for each node, for as long as nothing that it reads has changed.
import type { Node } from '../../model/nodes/node.ts';
import { entryOf } from '../../util/collections.ts';
import type { PodVariable } from './variables.ts';

/** The fields that come from the Node object alone, which the cache replaces whenever the node changes. */
const OF_NODE_OBJECT = new Set(['node.name', 'node.labels', 'node.annotations', 'node.allocatable']);
const MOST_KINDS_OF_POD = 64;

export type Results = WeakMap<Node, unknown>;

/** Whether it reads nothing of a node that its pods or the time change. */
export function readsOnlyObjects(reads: ReadonlySet<string>): boolean {
  return [...reads].every((path) => OF_NODE_OBJECT.has(path) || path.startsWith('pod.'));
}

/** Pods that agree in all that the expression reads of them share their results. Undefined if nothing can be shared. */
export function sharedResults(reads: ReadonlySet<string>): (pod: PodVariable) => Results | undefined {
  const ofPod = [...reads].filter((path) => !OF_NODE_OBJECT.has(path));
  if (!readsOnlyObjects(reads) || reads.has('pod.name')) return () => undefined;
  const byPod = new Map<string, Results>();
  return (pod) => {
    const read = Object.entries(pod).filter(([field]) => ofPod.includes(`pod.${field}`));
    const key = JSON.stringify(
      read.map(([, value]: [string, unknown]) => (value instanceof Map ? [...value] : String(value))),
    );
    if (byPod.size >= MOST_KINDS_OF_POD && !byPod.has(key)) byPod.clear();
    return entryOf(byPod, key, () => new WeakMap());
  };
}
