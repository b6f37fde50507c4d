import { hashText, mixHashes } from '../model/hash.ts';
import type { Pod } from '../model/pod.ts';
import type { Profile, ScoreUse } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import type { NodeInfo } from '../state/node-info.ts';

export interface Ranked {
  readonly node: NodeInfo;
  readonly total: number;
}

/** The scores of some nodes for one pod. Every array runs parallel to `nodes`. */
export class Ranking {
  readonly totals: number[];
  readonly byRule: { readonly use: ScoreUse; readonly scores: readonly number[] }[] = [];
  readonly #podHash: number;

  constructor(
    pod: Pod,
    profile: Profile,
    readonly nodes: readonly NodeInfo[],
    context: Context,
  ) {
    this.#podHash = hashText(pod.key);
    const totals = nodes.map(() => 0);
    for (const use of profile.scores) {
      const scorer = use.prepare(pod, context, nodes);
      if (!scorer) continue;
      const scores = nodes.map((node) => scorer.score(node));
      scorer.normalize?.(scores);
      for (let index = 0; index < totals.length; index++) {
        totals[index] = (totals[index] ?? 0) + use.weight * (scores[index] ?? 0);
      }
      this.byRule.push({ use, scores });
    }
    this.totals = totals;
  }

  /** Indexes into `nodes`, best first. */
  order(): number[] {
    return this.nodes.map((_, index) => index).toSorted((a, b) => this.#compare(a, b));
  }

  /** The best node and the runner-up, without sorting the rest. */
  topTwo(): [best: Ranked | undefined, runnerUp: Ranked | undefined] {
    let [best, second] = [-1, -1];
    for (let index = 0; index < this.totals.length; index++) {
      if (second >= 0 && this.#compare(index, second) > 0) continue;
      if (best < 0 || this.#compare(index, best) < 0) [best, second] = [index, best];
      else second = index;
    }
    return [this.at(best), this.at(second)];
  }

  at(index: number): Ranked | undefined {
    const node = index < 0 ? undefined : this.nodes[index];
    return node && { node, total: this.totals[index] ?? 0 };
  }

  /** Ties fall differently for each pod, so that they do not herd, and the same way each time, so that they can be explained. */
  #compare(a: number, b: number): number {
    return (this.totals[b] ?? 0) - (this.totals[a] ?? 0) || this.#lot(a) - this.#lot(b);
  }

  #lot(index: number): number {
    return mixHashes(this.#podHash, this.nodes[index]?.hash ?? 0);
  }
}
