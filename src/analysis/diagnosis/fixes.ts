import { Cluster } from '../../cluster/cache/cluster.ts';
import { copyNode } from '../../cluster/cache/copy-node.ts';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { ZONE_LABEL } from '../../cluster/model/meta.ts';
import { type Pod, belongsToNode, targetNodeOf } from '../../cluster/model/pods/pod.ts';
import type { Features } from '../../cluster/model/release.ts';
import type { StatusWithSuggestions } from '../../scheduling/cycle/filter-runner.ts';
import { filterNodes } from '../../scheduling/cycle/filter.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import type { Change, Suggestions } from '../../scheduling/rules/suggestion.ts';
import type { Steps } from '../../util/steps.ts';

const MOST_CHANGES = 4;
const MOST_TRIALS = 24;
const MOST_FIXES = 6;
const NAMED_NODES = 5;

export interface Fix {
  readonly description: string;
  readonly changes: readonly Change['json'][];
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
  readonly node: NodeInfo;
  readonly changes: readonly Change[];
  /** What each change is about, without amounts or node names. */
  readonly topics: readonly string[];
  /** Tells apart guesses on the same topics that are each worth a trial. */
  readonly variant?: string;
  /** The lowest `keeps` of the changes. */
  readonly kept: number;
}

function auditRule(rule: string): Change {
  return {
    json: { type: 'auditRule', rule },
    description: `set audit: true on the policy's rule ${rule}`,
    audits: rule,
  };
}

/** The last resort, as it costs money. */
function addNode({ name, object }: NodeInfo, now: number): Change {
  return {
    json: { type: 'addNode', like: name },
    description: `add a node like ${name}`,
    topic: 'add a node',
    keeps: 0,
    toCluster: (fork) => void copyNode(object, fork, now),
  };
}

/** A new node has room for the pod, and none of the pods that are in its way. */
function newNodeGuess(pod: Pod, node: NodeInfo, statuses: readonly StatusWithSuggestions[], now: number): Guess[] {
  if (belongsToNode(pod) || !statuses.every(({ resolvable }) => resolvable)) return [];
  // One is tried for each size and zone.
  const like = JSON.stringify([node.allocatable.cpu, node.object.labels.get(ZONE_LABEL)]);
  return [{ node, changes: [addNode(node, now)], topics: ['add a node'], variant: like, kept: 0 }];
}

/** The claims are taken to bind, so a node that fits then shows that nothing else is in the way. */
function newClaimsGuess(pod: Pod, node: NodeInfo, { stores }: Cluster): Guess[] {
  const missing = pod.claims.filter(({ key, ephemeral }) => !ephemeral && !stores.PersistentVolumeClaim.get(key));
  const changes = missing.map(({ name, key }): Change => ({
    json: { type: 'createClaim', claim: name },
    description: `create the claim ${key}`,
    toPod: (each) => ({ ...each, claims: each.claims.filter((use) => use.key !== key) }),
  }));
  return missing.length === 0 ? [] : [{ node, changes, topics: ['create claims'], kept: 1 }];
}

/** Every way to take one suggestion for each reason on the node. */
function guessesFor(profile: Profile, node: NodeInfo, statuses: readonly StatusWithSuggestions[]): Guess[] {
  let ways: Suggestions = [[]];
  for (const { rule, suggest } of statuses) {
    const isOwn = !profile.filters.find(({ name }) => name === rule)?.upstream;
    const suggestions = [...suggest(), ...(isOwn ? [[auditRule(rule)]] : [])];
    ways = ways.flatMap((way) => suggestions.map((changes) => [...way, ...changes]));
  }
  return ways.map((way) => {
    const byTopic = new Map(way.map((change) => [change.topic ?? change.description, change]));
    const kept = Math.min(...way.map(({ keeps = 1 }) => keeps));
    return { node, changes: [...byTopic.values()], topics: [...byTopic.keys()], kept };
  });
}

export function changedProfile(profile: Profile, changes: readonly Change[], features: Features): Profile {
  const filters = profile.filters
    .filter(({ name }) => !changes.some(({ audits }) => audits === name))
    .map((use) => {
      const { args } = changes.find(({ toFilter }) => toFilter?.name === use.name)?.toFilter ?? {};
      const prepare = args && use.rule.filter?.compile(args, { name: use.name, features });
      return prepare ? { ...use, prepare } : use;
    });
  return { ...profile, filters };
}

function nodesThatFit(pod: Pod, profile: Profile, { node, changes }: Guess, context: Context): string[] {
  const cluster = context.cluster.fork();
  const changedNode = changes.reduce((each, { toNode }) => toNode?.(each) ?? each, node.object);
  if (changedNode !== node.object && node.exists) cluster.set(changedNode);
  for (const { toCluster } of changes) toCluster?.(cluster);
  const changedPod = changes.reduce((each, { toPod }) => toPod?.(each) ?? each, pod);
  const changed = changedProfile(profile, changes, cluster.features);
  const { fitting } = filterNodes(changedPod, changed, cluster.nodes.all(), { ...context, cluster });
  return fitting.map(({ name }) => name).toSorted();
}

/** The smallest changes that make the pod fit, each proved by judging the changed input. */
export function* proveChanges(
  pod: Pod,
  profile: Profile,
  failures: ReadonlyMap<NodeInfo, readonly StatusWithSuggestions[]>,
  context: Context,
): Steps<ProvedChanges[]> {
  const mildest = new Map<string, Guess>();
  let seen = 0;
  for (const [node, onNode] of failures) {
    // A DaemonSet's pod can go to no node but its own.
    if (belongsToNode(pod) && ![node.name, ''].includes(targetNodeOf(pod))) continue;
    for (const guess of [
      ...guessesFor(profile, node, onNode),
      ...newNodeGuess(pod, node, onNode, context.now),
      ...newClaimsGuess(pod, node, context.cluster),
    ]) {
      const key = `${guess.topics.join()} ${guess.variant}`;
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
    const nodes = nodesThatFit(pod, profile, guess, context);
    if (nodes.length === 0) continue;
    proved.push(guess);
    if (found.push({ changes: guess.changes, nodes }) >= MOST_FIXES) break;
  }
  return found;
}

export function describeChanges(changes: readonly Change[]): string {
  return changes.map(({ description }) => description).join(', and ');
}

export function* findFixes(...question: Parameters<typeof proveChanges>): Steps<Fix[]> {
  return (yield* proveChanges(...question)).map(({ changes, nodes }) => ({
    description: describeChanges(changes),
    changes: changes.map(({ json }) => json),
    nodeCount: nodes.length,
    nodes: nodes.slice(0, NAMED_NODES),
  }));
}
