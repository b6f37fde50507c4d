// A policy's expression over `node` and `pod`.
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { compileBounded } from './bounded.ts';
import { NodeVariable, POLICY_DIALECT, PodVariable } from './variables.ts';

/** The fields that come from the Node object alone. */
const OF_NODE_OBJECT = new Set(['node.name', 'node.labels', 'node.annotations', 'node.allocatable']);

export interface Evaluation {
  /** The expression's value for a node, or an Error. It never throws. */
  readonly on: (node: NodeInfo) => unknown;
  /** What it reads of the pod. Unset if it reads the time or the pod's name, as no other pod could share its values. */
  readonly reads: unknown;
}

export interface Program {
  readonly source: string;
  /** Its value for a pod changes only with the Node object. */
  readonly fixed: boolean;
  readonly readsPodName: boolean;
  forPod(pod: Pod, now: number): Evaluation;
}

/** Throws, in one line, if the source is not a bounded expression of one of the types. */
export function compile(source: string, types: readonly string[]): Program {
  const { reads, evaluate } = compileBounded(source, types, POLICY_DIALECT);
  const isShared = !reads.has('pod.name') && !reads.has('node.age') && !reads.has('node') && !reads.has('pod');
  return {
    source,
    fixed: [...reads].every((path) => OF_NODE_OBJECT.has(path) || path.startsWith('pod.')),
    // A variable that is passed on whole, as by cel.bind, may have any field read.
    readsPodName: reads.has('pod.name') || reads.has('pod'),
    forPod(pod, now) {
      const variable = new PodVariable(pod);
      const read = Object.entries(variable).filter(([field]) => reads.has(`pod.${field}`));
      return {
        on: (node) => evaluate({ node: new NodeVariable(node, now), pod: variable }),
        reads: isShared
          ? read.map(([, value]: [string, unknown]) => (value instanceof Map ? [...value] : String(value)))
          : undefined,
      };
    },
  };
}
