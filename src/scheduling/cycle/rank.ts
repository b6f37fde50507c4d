import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { FEWEST_NODES_TO_REMEMBER, type NodeMemo } from '../../cluster/cache/node-memos.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { hashText, mixHashes } from '../../util/hash.ts';
import type { Profile, ConfiguredScore } from '../policy/policy.ts';
import type { Scores } from '../rules/normalize.ts';
import type { Context, Scorer } from '../rules/rule.ts';

export interface Ranked {
  readonly node: NodeInfo;
  readonly total: number;
}

function scoreEach(
  nodes: readonly NodeInfo[],
  scorer: Scorer,
  memo: NodeMemo<number | undefined> | undefined,
  into: Scores,
): void {
  const compute = (node: NodeInfo): number | undefined => scorer.score(node);
  const scoreOf = memo?.around(compute, (score) => score !== undefined) ?? compute;
  let index = 0;
  for (const node of nodes) into[index++] = scoreOf(node) ?? 0;
}

function addWeighted(totals: Scores, scores: Scores, weight: number): void {
  for (let index = 0; index < totals.length; index++)
    totals[index] = (totals[index] ?? 0) + weight * (scores[index] ?? 0);
}

/** The scores of some nodes for one pod. Every array runs parallel to `nodes`. */
export class Ranking {
  readonly totals: Scores;
  readonly byRule: { readonly use: ConfiguredScore; readonly scorer: Scorer; readonly scores: Scores }[] = [];
  readonly #podHash: number;
  /** The index of the pod's nominated node, which kube-scheduler takes without a look at any other. */
  readonly #nominated: number;

  constructor(
    pod: Pod,
    profile: Profile,
    readonly nodes: readonly NodeInfo[],
    context: Context,
  ) {
    this.#podHash = hashText(pod.key);
    this.#nominated = pod.nominatedNodeName === '' ? -1 : nodes.findIndex(({ name }) => name === pod.nominatedNodeName);
    // One allocation for all the rules.
    const table = new Float64Array(nodes.length * (profile.scores.length + 1));
    const row = (index: number): Scores => table.subarray(index * nodes.length, (index + 1) * nodes.length);
    this.totals = row(0);
    for (const use of profile.scores) {
      const scorer = use.prepare(pod, context, nodes);
      if (!scorer) continue;
      const scores = row(this.byRule.length + 1);
      const isRemembered = scorer.reads !== undefined && nodes.length >= FEWEST_NODES_TO_REMEMBER;
      scoreEach(nodes, scorer, isRemembered ? context.cluster.nodes.memo([use], scorer.reads) : undefined, scores);
      scorer.normalize?.(scores);
      addWeighted(this.totals, scores, use.weight);
      this.byRule.push({ use, scorer, scores });
    }
  }

  /** Indexes into `nodes`, best first. */
  order(): number[] {
    return this.nodes.map((_, index) => index).toSorted((a, b) => this.#compare(a, b));
  }

  /** The best node and the runner-up, as far as there are any, without sorting the rest. */
  topTwo(): Ranked[] {
    let best = -1;
    let second = -1;
    for (let index = 0; index < this.totals.length; index++) {
      if (second >= 0 && this.#compare(index, second) > 0) continue;
      const isBest = best < 0 || this.#compare(index, best) < 0;
      second = isBest ? best : index;
      if (isBest) best = index;
    }
    return [this.at(best), this.at(second)].filter((ranked) => ranked !== undefined);
  }

  at(index: number): Ranked | undefined {
    const node = index < 0 ? undefined : this.nodes[index];
    return node && { node, total: this.totals[index] ?? 0 };
  }

  /** Ties fall differently for each pod, so that pods spread over equal nodes, and the same way each time, so that they can be explained. */
  #compare(a: number, b: number): number {
    if (a === this.#nominated || b === this.#nominated) return a === this.#nominated ? -1 : 1;
    return (this.totals[b] ?? 0) - (this.totals[a] ?? 0) || this.#lot(a) - this.#lot(b);
  }

  #lot(index: number): number {
    return mixHashes(this.#podHash, this.nodes[index]?.hash ?? 0);
  }
}
