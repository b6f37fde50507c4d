import { z } from 'zod';
import { demandOf, usageCounter } from '../devices/usage.ts';
import { TOP_SCORE } from '../normalize.ts';
import { type Rule, type Score, type Use, withArgs } from '../rule.ts';

const args = z.strictObject({
  strategy: z
    .enum(['MostAllocated', 'LeastAllocated'])
    .default('MostAllocated')
    .describe('MostAllocated packs, LeastAllocated spreads.'),
});

function create({ strategy }: z.output<typeof args>, { features }: Use): Score {
  return (pod, { cluster }) => {
    if (pod.deviceClaims.length === 0) return undefined;
    const usageOf = usageCounter(features, cluster);
    return {
      score(node) {
        const shares = [...demandOf(pod, node, features, cluster)].flatMap(([className, count]) => {
          const deviceClass = cluster.stores.DeviceClass.get(className);
          const { total = 0, used = 0 } = deviceClass ? usageOf(node, deviceClass) : {};
          return total === 0 ? [] : Math.min(1, (used + count) / total);
        });
        if (shares.length === 0) return 0;
        const full = shares.reduce((sum, share) => sum + share) / shares.length;
        return Math.floor(TOP_SCORE * (strategy === 'MostAllocated' ? full : 1 - full));
      },
    };
  };
}

export const deviceAllocation: Rule = {
  name: 'DeviceAllocation',
  description:
    "Scores how full a pod's ResourceClaims would leave the node's devices of the classes that they ask for.",
  score: { ...withArgs(args, create), weight: 1 },
};
