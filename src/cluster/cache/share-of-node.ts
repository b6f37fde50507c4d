import { largest } from '../../util/collections.ts';
import { type Resources, amountsOf } from '../model/resources/resources.ts';
import type { NodeInfo } from './node-info.ts';

/** The largest part of any of the node's resources that these amounts take. */
export function shareOfNode(amounts: Resources, node: NodeInfo): number {
  return largest(amountsOf(amounts).map(([name, amount]) => amount / (node.allocatableOf(name) || Infinity)));
}
