// Takes pods off one node and puts them back, to see whether a pod would fit there.
import { NodeInfo, type Placement } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { ConfiguredFilter } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { FilterRunner } from '../filter-runner.ts';

interface Trial {
  remove(placement: Placement): void;
  add(placement: Placement): void;
  fits(): boolean;
}

function victimsIn(trial: Trial, candidates: readonly Placement[]): Pod[] | undefined {
  for (const placement of candidates) trial.remove(placement);
  if (!trial.fits()) return undefined;
  const victims: Pod[] = [];
  for (const placement of candidates) {
    trial.add(placement);
    if (trial.fits()) continue;
    trial.remove(placement);
    victims.push(placement.pod);
  }
  return victims;
}

export class DryRun {
  readonly runner: FilterRunner;
  readonly #pod: Pod;
  readonly #uses: readonly ConfiguredFilter[];
  readonly #context: Context;

  constructor(pod: Pod, uses: readonly ConfiguredFilter[], context: Context) {
    this.runner = new FilterRunner(pod, uses, context);
    this.#pod = pod;
    this.#uses = uses;
    this.#context = context;
  }

  /**
   * Takes all the candidates off the node, then puts back as many as leave room, in the given order. Returns those that
   * stay off, or undefined if the pod does not fit even without them all.
   */
  victimsAmong(node: NodeInfo, candidates: readonly Placement[]): Pod[] | undefined {
    const isLocal = this.runner.isLocal && this.#context.cluster.nominations.group(node.name).size === 0;
    return victimsIn(isLocal ? this.#onCopy(node) : this.#onFork(node), candidates);
  }

  /** The same, as far as the filters tell that read nothing but the node. */
  victimsOnCopy(node: NodeInfo, candidates: readonly Placement[]): Pod[] | undefined {
    return victimsIn(this.#onCopy(node), candidates);
  }

  /** Local filters read nothing but the node, so they need no fork and stay prepared. */
  #onCopy(node: NodeInfo): Trial {
    const copy = new NodeInfo(node.name, node);
    return {
      remove: (placement) => copy.remove(placement),
      add: (placement) => copy.add(placement),
      fits: () => this.runner.mayPass(copy),
    };
  }

  #onFork({ name }: NodeInfo): Trial {
    const cluster = this.#context.cluster.fork();
    return {
      remove: ({ pod }) => cluster.placements.remove(pod.uid),
      add: ({ pod, since }) => cluster.placements.place(pod, name, since, false),
      fits: () => {
        const node = cluster.nodes.get(name);
        return (
          node !== undefined && new FilterRunner(this.#pod, this.#uses, { ...this.#context, cluster }).passes(node)
        );
      },
    };
  }
}
