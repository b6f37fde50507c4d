// Frees nodes whose pods berth cannot steer. All are cordoned first, and kube-scheduler chooses among the rest.
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { spotLabelsOf, withCordon } from '../../../cluster/model/nodes/node.ts';
import { NodePools } from '../../../scheduling/policy/node-pools.ts';
import { compact, sortedByRank } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import type { Planning } from '../planner/planning.ts';
import {
  bestOf,
  type ConsolidationOptions,
  costFreedBy,
  type Freeing,
  freeInOrder,
  isLarge,
  type NodeRank,
  worthOf,
} from './free-in-order.ts';
import { hasWorkload } from './kept-nodes.ts';

/** Every attempt tries to move all its pods anew. After so many in all, the first set of nodes that holds is taken. */
const PODS_TRIED = 8000;
/** So many of the nodes that were given up get a second try. */
const SECOND_TRIES = 30;
/** On a large cluster a second plan takes a minute or more, so one that saves this part of its guess will do. */
const ENOUGH_IF_LARGE = 0.5;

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

/** Which nodes are cordoned decides where each pod goes, so a plan holds only if it empties exactly those. */
function* freeMostOf(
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
  let podsLeft = PODS_TRIED;
  const attempt = (names: readonly string[]): Steps<Freeing> => {
    podsLeft -= cluster.podsOn(names).length;
    return tryToFree(names, planning, pools, options);
  };

  let names = wanted;
  let best = yield* attempt(names);
  while (best.freed.size < names.length) {
    const { freed, kept: causes } = best;
    const failed = names.filter((name) => !freed.has(name));
    // The room that some of them give back may be enough for the others.
    const dropped = new Set(failed.slice(podsLeft > 0 ? Math.floor(failed.length * 0.75) : 0));
    for (const name of dropped) for (const cause of compact([causes.get(name)])) kept.set(name, cause);
    names = names.filter((name) => !dropped.has(name));
    best = yield* attempt(names);
  }
  for (const name of wanted.filter((each) => !names.includes(each)).slice(0, SECOND_TRIES)) {
    if (podsLeft <= 0) break;
    const more = yield* attempt([...names, name]);
    if (more.freed.size <= names.length) continue;
    [names, best] = [[...names, name], more];
    kept.delete(name);
  }
  return { ...best, kept };
}

function isSpot({ object }: NodeInfo): boolean {
  return spotLabelsOf(object).length > 0;
}

/** `guess` is a plan for pods that go where they are sent. */
export function* freeWithCordons(
  guess: Freeing,
  planning: Planning,
  pools: NodePools,
  options: ConsolidationOptions,
): Steps<Freeing> {
  const { cluster } = planning.start;
  const first = yield* freeMostOf(guess, planning, pools, options);
  const isEnough = costFreedBy(first, pools) >= costFreedBy(guess, pools) * (isLarge(cluster) ? ENOUGH_IF_LARGE : 1);
  if (isEnough || !cluster.nodes.all().some(isSpot)) return first;
  // kube-scheduler may send any pod to a spot node with room, so pods stay on their on-demand nodes while there is one.
  const spotFirst: NodeRank = (node) => [
    Number(hasWorkload(node.name, cluster)),
    Number(!isSpot(node)),
    -worthOf(node, pools, cluster),
  ];
  const other = yield* freeInOrder(spotFirst, guess.builder.planning, pools, options);
  if (costFreedBy(other, pools) <= costFreedBy(first, pools)) return first;
  return bestOf([first, yield* freeMostOf(other, planning, pools, options)], pools) ?? first;
}
