import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { Node } from '../../cluster/model/nodes/node.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { JsonObject } from '../../util/field.ts';

/** A change to the pod, to one node or to a claim. It is shown only after a dry run has proved that it helps. */
export interface Change {
  /** What `fixes[].changes` holds for it in an explanation. */
  readonly json: { readonly type: string; readonly [key: string]: unknown };
  readonly description: string;
  /** The description without amounts or node names. On one topic, the change with the highest `keeps` is shown. */
  readonly topic?: string;
  /** How mild the change is, from 0 to 1, such as the share of a request that the pod keeps. */
  readonly keeps?: number;
  readonly toPod?: (pod: Pod) => Pod;
  readonly toNode?: (node: Node) => Node;
  /** Changes any other object, on a fork. */
  readonly toCluster?: (fork: Cluster) => void;
  /** Other arguments for a filter of the policy, in full. */
  readonly toFilter?: { readonly name: string; readonly args: JsonObject };
  /** The name of a filter that is no longer enforced. */
  readonly audits?: string;
}

/** Alternatives, each a set of changes that together might lift one reason on one node. */
export type Suggestions = readonly (readonly Change[])[];
