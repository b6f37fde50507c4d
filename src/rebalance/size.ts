import type { NodeInfo } from '../cache/node-info.ts';
import { type Resources, amountsOf } from '../model/resources.ts';
import { largest } from '../rules/normalize.ts';

/** The largest part of any of the node's resources that these amounts take. */
export function shareOfNode(amounts: Resources, node: NodeInfo): number {
  return largest(amountsOf(amounts).map(([name, amount]) => amount / (node.allocatableOf(name) || Infinity)));
}
