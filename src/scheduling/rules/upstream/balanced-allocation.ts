import { z } from 'zod';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { amountOf, isBasicResource } from '../../../cluster/model/resources/resources.ts';
import { backedUsage } from '../devices/usage.ts';
import { TOP_SCORE } from '../normalize.ts';
import { type Rule, type Score, type Use, withArgs } from '../rule.ts';
import { readsOf, scoredResources } from './allocation-score.ts';

const args = z.strictObject({
  resources: scoredResources
    .refine((resources) => resources.every(({ weight }) => weight === 1), 'this rule takes no weight but 1')
    .describe('The resources to keep in balance, each `{name}`.'),
});

/** The population standard deviation of the first `count` fractions. */
function deviation(fractions: readonly number[], count: number): number {
  if (count < 2) return 0;
  if (count === 2) return Math.abs(((fractions[0] ?? 0) - (fractions[1] ?? 0)) / 2);
  const used = fractions.slice(0, count);
  const mean = used.reduce((sum, fraction) => sum + fraction, 0) / count;
  return Math.sqrt(used.reduce((sum, fraction) => sum + (fraction - mean) * (fraction - mean), 0) / count);
}

function create({ resources }: z.output<typeof args>, { features }: Use): Score {
  return (pod, context) => {
    const counted = resources
      .map(({ name }) => ({ name, amount: amountOf(pod.requests, name) }))
      .filter(({ name, amount }) => amount > 0 || isBasicResource(name))
      .map((each) => ({ ...each, devices: backedUsage(each.name, features, context) }));
    if (features.balanceSkipsEmptyPods && counted.every(({ amount }) => amount === 0)) return undefined;
    const fractions: number[] = [];
    const balance = (node: NodeInfo, pods: 0 | 1): number => {
      let count = 0;
      for (const { name, amount, devices } of counted) {
        const usage = devices?.(node);
        const allocatable = usage?.total ?? node.allocatableOf(name);
        if (allocatable > 0)
          fractions[count++] = Math.min(1, ((usage?.used ?? node.requestedOf(name)) + pods * amount) / allocatable);
      }
      return Math.trunc((1 - deviation(fractions, count)) * TOP_SCORE);
    };
    const reads = readsOf(counted);
    if (!features.balanceScoresTheChange) return { reads, score: (node) => balance(node, 1) };
    const half = TOP_SCORE / 2;
    return { reads, score: (node) => half + Math.trunc((half + balance(node, 1) - balance(node, 0)) / 2) };
  };
}

export const balancedAllocation: Rule = {
  name: 'NodeResourcesBalancedAllocation',
  aliases: ['BalancedResourceAllocation'],
  description: 'Prefers the node whose resources would be used in the most equal shares.',
  score: { ...withArgs(args, create), weight: 1 },
};
