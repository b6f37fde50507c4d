import { z } from 'zod';
import { FreeDevices, deviceRequestsOf } from '../devices/usage.ts';
import { TOP_SCORE } from '../normalize.ts';
import { type Rule, type Score, withArgs } from '../rule.ts';

const args = z.strictObject({
  strategy: z
    .enum(['MostAllocated', 'LeastAllocated'])
    .default('MostAllocated')
    .describe('MostAllocated packs, LeastAllocated spreads.'),
});

function create({ strategy }: z.output<typeof args>): Score {
  return (pod, { cluster }) => {
    if (pod.deviceClaims.length === 0) return undefined;
    return {
      score(node) {
        const deviceRequests = deviceRequestsOf(pod, cluster, node);
        const after = FreeDevices.on(node, cluster).after(deviceRequests);
        const shares = [...new Set(deviceRequests.map(({ className }) => className))].flatMap((className) => {
          const deviceClass = cluster.stores.DeviceClass.get(className);
          const { total = 0, used = 0 } = deviceClass ? after.usageOf(deviceClass) : {};
          return total === 0 ? [] : used / total;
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
