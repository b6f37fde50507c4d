import { z } from 'zod';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { duration, number, wholeNumber } from '../../../cluster/model/schemas.ts';
import { type Scores, TOP_SCORE, rescale } from '../normalize.ts';
import { type Context, type Filter, type Rule, type Score, resolvable, withArgs } from '../rule.ts';

type Measured = 'cpu' | 'memory';

const UNKNOWN = -1;

const warmUpArg = duration
  .prefault('30s')
  .describe('Pods placed less than this before the sample, or after it, add their requests to the measured use.');

// Below 1 it is far more likely a fraction than a ceiling that anybody wants.
const percent = number(z.number().min(1, 'is in percent: write 80 for 80%').max(100));

/** Percent in use, with the pods that the sample cannot show yet; undefined without a fresh sample. */
function loadOf(node: NodeInfo, resource: Measured, warmUp: number, { cluster, now }: Context): number | undefined {
  const sample = cluster.load.get(node.name);
  const measured = sample?.[resource];
  if (!sample || measured === undefined || now > sample.expiresAt) return undefined;
  let unseen = 0;
  for (const { pod, since, assumed } of node.placements) {
    if (assumed || since > sample.sampledAt - warmUp) unseen += pod.scoredWhenPlaced[resource];
  }
  return 100 * measured + (node.allocatable[resource] > 0 ? (100 * unseen) / node.allocatable[resource] : 0);
}

const filterArgs = z
  .strictObject({
    maxCpu: percent.optional().describe('The ceiling for cpu use, in percent.'),
    maxMemory: percent.optional().describe('The ceiling for memory use, in percent.'),
    warmUp: warmUpArg,
  })
  .refine(({ maxCpu, maxMemory }) => (maxCpu ?? maxMemory) !== undefined, 'as a filter, needs maxCpu or maxMemory');

function createFilter({ maxCpu, maxMemory, warmUp }: z.output<typeof filterArgs>): Filter {
  const ceilingFor = (resource: Measured, max?: number): { resource: Measured; max: number; reason: string }[] =>
    max === undefined ? [] : [{ resource, max, reason: `node(s) had ${resource} load above ${max}%` }];
  const ceilings = [...ceilingFor('cpu', maxCpu), ...ceilingFor('memory', maxMemory)];
  return (_pod, context) => ({
    check(node) {
      const broken = ceilings.filter(({ resource, max }) => (loadOf(node, resource, warmUp, context) ?? 0) > max);
      return broken.length === 0 ? undefined : resolvable(...broken.map(({ reason }) => reason));
    },
    detail(node, reason) {
      const resource = ceilings.find((ceiling) => ceiling.reason === reason)?.resource ?? 'cpu';
      return `${resource} is at ${Math.round(loadOf(node, resource, warmUp, context) ?? 0)}%, new pods included`;
    },
  });
}

const scoreArgs = z.strictObject({
  cpuWeight: wholeNumber(0, 100).default(1).describe('How much cpu counts.'),
  memoryWeight: wholeNumber(0, 100).default(1).describe('How much memory counts.'),
  warmUp: warmUpArg,
});

/** A node without a sample gets the mean of the others: neither sought nor shunned. */
function fillGaps(scores: Scores): void {
  const known = scores.filter((score) => score !== UNKNOWN);
  const mean = known.length === 0 ? 0 : Math.floor(known.reduce((sum, score) => sum + score, 0) / known.length);
  rescale(scores, (score) => (score === UNKNOWN ? mean : score));
}

function createScore({ cpuWeight, memoryWeight, warmUp }: z.output<typeof scoreArgs>): Score {
  const weights = [
    ['cpu', cpuWeight],
    ['memory', memoryWeight],
  ] as const;
  return (_pod, context, nodes) => {
    const score = (node: NodeInfo): number => {
      let [sum, total] = [0, 0];
      for (const [resource, weight] of weights) {
        const load = loadOf(node, resource, warmUp, context);
        if (load === undefined) continue;
        sum += weight * Math.max(0, TOP_SCORE - load);
        total += weight;
      }
      return total === 0 ? UNKNOWN : Math.round(sum / total);
    };
    return nodes.some((node) => score(node) !== UNKNOWN) ? { score, normalize: fillGaps } : undefined;
  };
}

export const nodeLoad: Rule = {
  name: 'NodeLoad',
  description: 'Prefers nodes with low measured cpu and memory use, and refuses those above a ceiling.',
  filter: { ...withArgs(filterArgs, createFilter), phases: [] },
  score: { ...withArgs(scoreArgs, createScore), weight: 1 },
};
