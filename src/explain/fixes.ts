import type { NodeInfo } from '../cache/node-info.ts';
import { suppose } from '../cache/suppose.ts';
import type { Pod } from '../model/pod.ts';
import { amountOf } from '../model/resources.ts';
import type { Profile } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import type { StatusDetail } from '../scheduler/filter-runner.ts';
import { filterNodes } from '../scheduler/filter.ts';
import type { Steps } from '../util/steps.ts';
import { type Change, changeNode, changePod, changeProfile, describeChange, requestedAmount } from './changes.ts';
import { type Remedies, remediesFor } from './remedies.ts';

const MOST_CHANGES = 4;
const MOST_TRIALS = 24;
const MOST_FIXES = 6;
const NAMED_NODES = 5;

export interface Fix {
  readonly description: string;
  readonly changes: readonly Change[];
  /** How many nodes the pod fits once the changes are made. */
  readonly nodeCount: number;
  /** The first few of them. */
  readonly nodes: readonly string[];
}

interface Guess {
  readonly node: NodeInfo;
  readonly changes: readonly Change[];
  /** What each change is about, without amounts or node names. */
  readonly topics: readonly string[];
  /** The share of its requests that the pod keeps. */
  readonly kept: number;
}

function topicOf(change: Change): string {
  if (change.type === 'request') return `request ${change.resource}`;
  return describeChange('node' in change ? { ...change, node: '' } : change);
}

function guessesFor(
  pod: Pod,
  profile: Profile,
  node: NodeInfo,
  failures: readonly StatusDetail[],
  context: Context,
): Guess[] {
  let ways: Remedies = [[]];
  for (const { rule, reason } of failures) {
    const remedies: Remedies = profile.filters.find(({ name }) => name === rule)?.upstream
      ? remediesFor(rule, reason, pod, node, context.cluster)
      : [[{ type: 'auditRule', rule }]];
    ways = ways.flatMap((way) => remedies.map((remedy) => [...way, ...remedy]));
  }
  return ways.map((way) => {
    const byTopic = new Map(way.map((change) => [topicOf(change), change]));
    const shares = way.map((change) =>
      change.type === 'request' ? requestedAmount(change) / amountOf(pod.requests, change.resource) : 1,
    );
    return { node, changes: [...byTopic.values()], topics: [...byTopic.keys()], kept: Math.min(...shares) };
  });
}

function nodesThatFit(pod: Pod, profile: Profile, { node, changes }: Guess, context: Context): string[] {
  const { cluster } = context;
  const changed = changes.reduce(changeNode, node.object);
  return suppose(cluster, { nodes: changed === node.object || !node.exists ? [] : [changed] }, () => {
    const result = filterNodes(
      changes.reduce(changePod, pod),
      changes.reduce(changeProfile, profile),
      cluster.nodes.all(),
      context,
    );
    return result.fitting.map(({ name }) => name).toSorted();
  });
}

/** The smallest changes that make the pod fit, each proved by judging the changed input. */
export function* findFixes(
  pod: Pod,
  profile: Profile,
  failures: ReadonlyMap<NodeInfo, readonly StatusDetail[]>,
  context: Context,
): Steps<Fix[]> {
  const mildest = new Map<string, Guess>();
  let seen = 0;
  for (const [node, onNode] of failures) {
    for (const guess of guessesFor(pod, profile, node, onNode, context)) {
      const key = guess.topics.join();
      if (guess.changes.length <= MOST_CHANGES && guess.kept > (mildest.get(key)?.kept ?? -1)) mildest.set(key, guess);
    }
    if (++seen % 200 === 0) yield;
  }

  const proved: Guess[] = [];
  const fixes: Fix[] = [];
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
    const { changes } = guess;
    const description = changes.map(describeChange).join(', and ');
    if (fixes.push({ description, changes, nodeCount: nodes.length, nodes: nodes.slice(0, NAMED_NODES) }) >= MOST_FIXES)
      break;
  }
  return fixes;
}
