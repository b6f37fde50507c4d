import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { Profile } from '../policy/policy.ts';

// As kube-scheduler does, a long run on a large cluster scores a rotating sample of the nodes that fit.

/** A run scores every node for each pod, until it has scored this many nodes in all. */
const SCORED_IN_FULL = 200_000;
/** The smallest sample that kube-scheduler takes. */
const SAMPLE_SIZE = 100;
/** Samples overlap, as a node that was just read is read again several times faster. */
const SHARE_RENEWED = 0.25;

export class NodeSample {
  #scored = 0;
  /** Indexes of the nodes. Their names often sort by zone or pool, so they are taken by their hashes. */
  #order: readonly number[] = [];
  #start = 0;

  /** How many nodes to find for the next pod. */
  sizeFor({ percentageOfNodesToScore = 0 }: Profile, nodes: readonly NodeInfo[]): number {
    this.#scored += nodes.length;
    if (this.#scored <= SCORED_IN_FULL) return Infinity;
    return Math.max(SAMPLE_SIZE, (nodes.length * percentageOfNodesToScore) / 100);
  }

  take(size: number, nodes: readonly NodeInfo[], passes: (node: NodeInfo) => boolean): NodeInfo[] {
    if (this.#order.length !== nodes.length)
      this.#order = [...nodes.keys()].toSorted((a, b) => (nodes[a]?.hash ?? 0) - (nodes[b]?.hash ?? 0));
    const found: NodeInfo[] = [];
    const start = this.#start;
    for (let tried = 0; tried < nodes.length && found.length < size; tried++) {
      const index = (start + tried) % nodes.length;
      const node = nodes[this.#order[index] ?? 0];
      if (!node || !passes(node)) continue;
      if (found.length <= size * SHARE_RENEWED) this.#start = index;
      found.push(node);
    }
    return found;
  }
}
