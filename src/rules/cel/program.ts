// A policy's expression over `node` and `pod`.
import type { NodeInfo } from '../../cache/node-info.ts';
import type { Pod } from '../../model/pods/pod.ts';
import { compileBounded } from './bounded.ts';
import { readsOnlyObjects, sharedResults } from './results.ts';
import { NodeVariable, POLICY_DIALECT, PodVariable } from './variables.ts';

export interface Program {
  readonly source: string;
  /** Its value for a pod changes only with the Node object. */
  readonly fixed: boolean;
  readonly readsPodName: boolean;
  /** The function gives the expression's value for a node, or an Error. It never throws. */
  forPod(pod: Pod, now: number): (node: NodeInfo) => unknown;
}

/** Throws, in one line, if the source is not a bounded expression of one of the types. */
export function compile(source: string, types: readonly string[]): Program {
  const { reads, evaluate } = compileBounded(source, types, POLICY_DIALECT);
  const resultsFor = sharedResults(reads);
  return {
    source,
    fixed: readsOnlyObjects(reads),
    readsPodName: reads.has('pod.name'),
    forPod(pod, now) {
      const podVariable = new PodVariable(pod);
      const run = (node: NodeInfo): unknown => evaluate({ node: new NodeVariable(node, now), pod: podVariable });
      const results = resultsFor(podVariable);
      if (!results) return run;
      return (node) => {
        let result = results.get(node.object);
        if (result === undefined) results.set(node.object, (result = run(node)));
        return result;
      };
    },
  };
}
