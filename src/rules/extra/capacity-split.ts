import { z } from 'zod';
import { NO_DOMAIN } from '../../cache/topology.ts';
import { labelKey, labelValue, number } from '../args.ts';
import { largest, rescale, TOP_SCORE, type Scores } from '../normalize.ts';
import { groupByArg, groupMembers } from '../peers.ts';
import { withArgs, type Rule, type Score } from '../rule.ts';

const args = z.strictObject({
  label: labelKey.describe('The node label that tells the kinds of capacity apart.'),
  shares: z
    .record(labelValue, number(z.number().min(0)))
    .refine((shares) => Object.values(shares).some((share) => share > 0), 'needs a share above 0, such as spot: 70')
    .describe("Each value's share of the replicas, in any unit."),
  groupBy: groupByArg,
});

/** All or nothing, so that small differences in other scores do not skew the split. */
function neediestWins(needs: Scores): void {
  const most = largest(needs, -Infinity);
  rescale(needs, (need) => (need === most && need > -Infinity ? TOP_SCORE : 0));
}

function create({ label, shares, groupBy }: z.output<typeof args>): Score {
  const whole = Object.values(shares).reduce((sum, share) => sum + share, 0);
  return (pod, { cluster }) => {
    const members = groupMembers(pod, groupBy, cluster);
    if (!members) return undefined;
    const topology = cluster.nodes.topology(label);
    const shareOf = new Map(
      Object.entries(shares)
        .filter(([, share]) => share > 0)
        .map(([value, share]) => [topology.domainNamed(value), share]),
    );
    shareOf.delete(NO_DOMAIN);
    const tally = cluster.placements.countByDomain(members, label);
    const counted = [...shareOf.keys()].reduce((sum, domain) => sum + (tally.sums.get(domain) ?? 0), 0);
    return {
      // How far the node's kind would fall short of its share, were this pod to go elsewhere.
      score(node) {
        const share = shareOf.get(topology.domainOf(node.name));
        return share === undefined ? -Infinity : share * (counted + 1) - tally.at(node) * whole;
      },
      normalize: neediestWins,
    };
  };
}

export const capacitySplit: Rule = {
  name: 'CapacitySplit',
  description: "Steers a workload's replicas toward shares over a node label, such as 70 spot to 30 on-demand.",
  score: { ...withArgs(args, create), weight: 1 },
};
