import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { belongsToNode } from '../../../cluster/model/pods/pod.ts';
import { largest, smallest } from '../../../util/collections.ts';
import { type Scores, TOP_SCORE, lessIsBetter, moreIsBetter, rescale } from '../normalize.ts';
import { type Rule, type Score, type Scorer, withoutArgs } from '../rule.ts';

function scoreRule(name: string, description: string, scorer: Scorer): Rule {
  return { name, description, score: { ...withoutArgs<Score>(() => scorer), weight: 1 } };
}

function isUnused(node: NodeInfo): boolean {
  for (const { pod } of node.placements) if (!belongsToNode(pod)) return false;
  return true;
}

/** The earliest time gets 100 and the latest 1, which leaves 0 for the nodes without pods. */
function earlierIsBetter(times: Scores): void {
  const [first, last] = [smallest(times), largest(times.filter(Number.isFinite))];
  rescale(times, (time) => {
    if (time === Infinity) return 0;
    return time === first ? TOP_SCORE : 1 + Math.floor(((TOP_SCORE - 1) * (last - time)) / (last - first));
  });
}

export const podCountRules: readonly Rule[] = [
  scoreRule('MostPods', 'Prefers the node with the most pods.', {
    score: (node) => node.podCount,
    normalize: moreIsBetter,
  }),
  scoreRule('MostNodes', 'Prefers the node with the fewest pods.', {
    score: (node) => node.podCount,
    normalize: lessIsBetter,
  }),
  scoreRule('NewPod', 'Prefers a node with no pods, DaemonSet and static pods aside.', {
    score: (node) => (isUnused(node) ? TOP_SCORE : 0),
  }),
  scoreRule('OldestPods', 'Prefers the node whose oldest pod was scheduled earliest.', {
    score: (node) => smallest(Array.from(node.placements, ({ since }) => since)),
    normalize: earlierIsBetter,
  }),
];
