// As kube-scheduler does, a long run on a large cluster scores a rotating sample of the nodes that fit.
import type { NodeInfo } from '../cache/node-info.ts';
import type { Profile } from '../policy/policy.ts';
import type { FilterRunner } from '../scheduler/filter-runner.ts';

/** The pods at the start of a run, for which every node is scored. */
const EXACT_PODS = 1000;
/** What kube-scheduler scores of 5,000 nodes. It scores no more of any smaller cluster. */
const SAMPLE_SIZE = 500;

export class NodeSample {
  #pods = 0;
  /** Indexes of the nodes. Their names often sort by zone or pool, so they are taken by their hashes. */
  #order: readonly number[] = [];
  #next = 0;

  /** How many nodes to find for the next pod. */
  sizeFor({ percentageOfNodesToScore = 0 }: Profile, nodes: readonly NodeInfo[]): number {
    return ++this.#pods <= EXACT_PODS
      ? Infinity
      : Math.max(SAMPLE_SIZE, (nodes.length * percentageOfNodesToScore) / 100);
  }

  /** Goes on from where the last search ended. */
  take(size: number, nodes: readonly NodeInfo[], runner: FilterRunner): NodeInfo[] {
    if (this.#order.length !== nodes.length)
      this.#order = [...nodes.keys()].toSorted((a, b) => (nodes[a]?.hash ?? 0) - (nodes[b]?.hash ?? 0));
    const found: NodeInfo[] = [];
    for (let tried = 0; tried < nodes.length && found.length < size; tried++) {
      this.#next = (this.#next + 1) % nodes.length;
      const node = nodes[this.#order[this.#next] ?? 0];
      if (node && runner.passes(node)) found.push(node);
    }
    return found;
  }
}
