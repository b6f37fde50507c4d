import { hashText, mixHashes } from '../../../util/hash.ts';
import { TOP_SCORE } from '../normalize.ts';
import { type Rule, type Score, withoutArgs } from '../rule.ts';

const score: Score = (pod) => {
  const podHash = hashText(pod.key);
  return { score: (node) => mixHashes(node.hash, podHash) % (TOP_SCORE + 1) };
};

export const randomFit: Rule = {
  name: 'RandomFit',
  aliases: ['Random'],
  description: 'A random score that is always the same for one pod and node, so that it can be explained.',
  score: { ...withoutArgs(score), weight: 1 },
};
