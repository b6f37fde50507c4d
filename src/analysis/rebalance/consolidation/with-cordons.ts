// Frees nodes whose pods berth cannot steer. All are cordoned first, and kube-scheduler chooses among the rest.
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { withCordon } from '../../../cluster/model/nodes/node.ts';
import { NodePools } from '../../../scheduling/policy/node-pools.ts';
import { compact, sortedByRank } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import type { Planning } from '../planner/planning.ts';
import { type ConsolidationOptions, type Freeing, freeInOrder, isLarge, worthOf } from './free-in-order.ts';

/** On a small cluster, so many of the nodes that were given up get a second try. */
const SECOND_TRIES = 30;

function* tryToFree(
  names: readonly string[],
  planning: Planning,
  pools: NodePools,
  options: ConsolidationOptions,
): Steps<Freeing> {
  const cluster = planning.start.cluster.fork();
  for (const name of names)
    for (const node of compact([cluster.nodes.get(name)])) cluster.set(withCordon(node.object, true));
  const ranks = new Map(names.map((name, index) => [name, index]));
  const cordoned = { ...planning, start: { ...planning.start, cluster }, hasCordons: true };
  const isOffered = ({ name }: NodeInfo): boolean => ranks.has(name);
  return yield* freeInOrder(({ name }) => [ranks.get(name) ?? names.length], cordoned, pools, {
    ...options,
    isOffered,
    onlyOneNode: false,
  });
}

/**
 * `guess` is a plan for pods that go where they are sent. Which nodes are cordoned decides where each pod goes, so a plan
 * holds only if it empties exactly those.
 */
export function* freeWithCordons(
  guess: Freeing,
  planning: Planning,
  pools: NodePools,
  options: ConsolidationOptions,
): Steps<Freeing> {
  const { cluster } = planning.start;
  const wanted = sortedByRank(compact([...guess.freed].map((name) => cluster.nodes.get(name))), (node) => [
    -worthOf(node, pools, cluster),
  ]).map(({ name }) => name);
  const kept = new Map(guess.kept);
  let names = wanted;
  let best = yield* tryToFree(names, planning, pools, options);
  while (best.freed.size < names.length) {
    const { freed, kept: causes } = best;
    const failed = names.filter((name) => !freed.has(name));
    // The room that some of them give back may be enough for the others.
    const dropped = new Set(failed.slice(isLarge(cluster) ? 0 : Math.floor(failed.length * 0.75)));
    for (const name of dropped) for (const cause of compact([causes.get(name)])) kept.set(name, cause);
    names = names.filter((name) => !dropped.has(name));
    best = yield* tryToFree(names, planning, pools, options);
  }
  for (const name of wanted.filter((each) => !names.includes(each)).slice(0, isLarge(cluster) ? 0 : SECOND_TRIES)) {
    const more = yield* tryToFree([...names, name], planning, pools, options);
    if (more.freed.size <= names.length) continue;
    [names, best] = [[...names, name], more];
    kept.delete(name);
  }
  return { ...best, kept };
}
