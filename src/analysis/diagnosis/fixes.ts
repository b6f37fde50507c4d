import { Cluster } from '../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { ZONE_LABEL } from '../../cluster/model/meta.ts';
import { type Pod, belongsToNode, targetNodeOf } from '../../cluster/model/pods/pod.ts';
import type { StatusWithSuggestions } from '../../scheduling/cycle/filter-runner.ts';
import { filterNodes } from '../../scheduling/cycle/filter.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Change, Suggestions } from '../../scheduling/rules/change.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import type { Steps } from '../../util/steps.ts';
import { changeCluster, changedPod, changedProfile } from '../changes/apply-changes.ts';
import { type Patch, patchesOf } from '../changes/patches.ts';
import { describeChanges, topicOf } from '../changes/sentences.ts';

const MOST_CHANGES = 4;
const MOST_TRIALS = 24;
const MOST_FIXES = 6;
const NAMED_NODES = 5;

export interface Fix {
  readonly description: string;
  readonly changes: readonly Change[];
  /** Given if all the changes are patches of objects in the cluster. */
  readonly patches?: readonly Patch[];
  /** How many nodes the pod fits once the changes are made. */
  readonly nodeCount: number;
  /** The first few of them. */
  readonly nodes: readonly string[];
}

interface ProvedChanges {
  readonly changes: readonly Change[];
  /** Those that the pod then fits. */
  readonly nodes: readonly string[];
}

interface Guess {
  readonly changes: readonly Change[];
  /** What each change is about, without amounts or node names. */
  readonly topics: readonly string[];
  /** Tells apart guesses on the same topics that are each worth a trial. */
  readonly variant?: string;
  /** The lowest `keeps` of the changes. */
  readonly kept: number;
}

/** A new node has room for the pod, and none of the pods that are in its way. It is the last resort, as it costs money. */
function newNodeGuess(pod: Pod, node: NodeInfo, statuses: readonly StatusWithSuggestions[]): Guess[] {
  if (belongsToNode(pod) || !statuses.every(({ resolvable }) => resolvable)) return [];
  // One is tried for each size and zone.
  const like = JSON.stringify([node.allocatable.cpu, node.object.labels.get(ZONE_LABEL)]);
  return [{ changes: [{ type: 'addNode', like: node.name }], topics: ['add a node'], variant: like, kept: 0 }];
}

function newClaimsGuess({ namespace, claims }: Pod, { stores }: Cluster): Guess[] {
  const missing = claims.filter(({ key, ephemeral }) => !ephemeral && !stores.PersistentVolumeClaim.get(key));
  const changes = missing.map(({ name }): Change => ({ type: 'createClaim', namespace, claim: name }));
  return missing.length === 0 ? [] : [{ changes, topics: ['create claims'], kept: 1 }];
}

/** Every way to take one suggestion for each reason on the node. */
function guessesFor(profile: Profile, statuses: readonly StatusWithSuggestions[]): Guess[] {
  let ways: Suggestions = [[]];
  for (const { rule, suggest } of statuses) {
    const isOwn = !profile.filters.find(({ name }) => name === rule)?.upstream;
    const suggestions = [...suggest(), ...(isOwn ? [[{ type: 'auditRule', rule } as const]] : [])];
    ways = ways.flatMap((way) => suggestions.map((changes) => [...way, ...changes]));
  }
  return ways.map((way) => {
    const byTopic = new Map(way.map(({ keeps: _keeps, ...change }) => [topicOf(change), change]));
    const kept = Math.min(...way.map(({ keeps = 1 }) => keeps));
    return { changes: [...byTopic.values()], topics: [...byTopic.keys()], kept };
  });
}

function nodesThatFit(pod: Pod, profile: Profile, changes: readonly Change[], given: Context): string[] {
  const cluster = given.cluster.fork();
  const context = { ...given, cluster };
  changeCluster(changes, pod.namespace, context);
  const changed = changedProfile(profile, changes, pod, cluster.features);
  const { fitting } = filterNodes(changedPod(pod, changes), changed, cluster.nodes.all(), context);
  return fitting.map(({ name }) => name).toSorted();
}

/** Returns the changes as they were proved, and the nodes that they open. */
export type Prover = (changes: readonly Change[]) => ProvedChanges;

/** The smallest changes that make the pod fit, each proved by judging the changed input. */
export function* proveChanges(
  pod: Pod,
  profile: Profile,
  failures: ReadonlyMap<NodeInfo, readonly StatusWithSuggestions[]>,
  context: Context,
  prove: Prover = (changes) => ({ changes, nodes: nodesThatFit(pod, profile, changes, context) }),
  alsoTried: readonly Change[] = [],
): Steps<ProvedChanges[]> {
  const mildest = new Map(
    alsoTried.map((change): [string, Guess] => [
      topicOf(change),
      { changes: [change], topics: [topicOf(change)], kept: 1 },
    ]),
  );
  let seen = 0;
  for (const [node, onNode] of failures) {
    // A DaemonSet's pod can go to no node but its own.
    if (belongsToNode(pod) && ![node.name, ''].includes(targetNodeOf(pod))) continue;
    for (const guess of [
      ...guessesFor(profile, onNode),
      ...newNodeGuess(pod, node, onNode),
      ...newClaimsGuess(pod, context.cluster),
    ]) {
      const key = guess.topics.join() + (guess.variant ?? '');
      if (guess.changes.length <= MOST_CHANGES && guess.kept > (mildest.get(key)?.kept ?? -1)) mildest.set(key, guess);
    }
    if (++seen % 200 === 0) yield;
  }

  const proved: Guess[] = [];
  const found: ProvedChanges[] = [];
  const smallestFirst = [...mildest.values()].toSorted(
    (a, b) => a.changes.length - b.changes.length || b.kept - a.kept,
  );
  for (const guess of smallestFirst.slice(0, MOST_TRIALS)) {
    if (proved.some(({ topics, kept }) => kept >= guess.kept && topics.every((topic) => guess.topics.includes(topic))))
      continue;
    yield;
    const result = prove(guess.changes);
    if (result.nodes.length === 0) continue;
    proved.push(guess);
    if (found.push(result) >= MOST_FIXES) break;
  }
  return found;
}

export function* findFixes(...question: Parameters<typeof proveChanges>): Steps<Fix[]> {
  const [pod, , , { cluster }] = question;
  return (yield* proveChanges(...question)).map(({ changes, nodes }) => ({
    description: describeChanges(changes),
    changes,
    patches: patchesOf(changes, pod, cluster),
    nodeCount: nodes.length,
    nodes: nodes.slice(0, NAMED_NODES),
  }));
}
