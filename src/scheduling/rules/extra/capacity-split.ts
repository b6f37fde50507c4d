import { z } from 'zod';
import { NO_DOMAIN } from '../../../cluster/cache/topology.ts';
import { belongsToNode } from '../../../cluster/model/pods/pod.ts';
import { labelKey, labelValue, number } from '../../../cluster/model/schemas.ts';
import { NONE, largest } from '../../../util/collections.ts';
import { type Distribute, type Distribution, type DomainCounts, takeFromFullest, totalOf } from '../distribution.ts';
import { type Scores, TOP_SCORE, rescale } from '../normalize.ts';
import { groupByArg, groupMembers } from '../peers.ts';
import { type Rule, type Score, withArgs } from '../rule.ts';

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
        const share = shareOf.get(topology.domainAt(node));
        return share === undefined ? -Infinity : share * (counted + 1) - tally.at(node) * whole;
      },
      normalize: neediestWins,
    };
  };
}

/** A split holds while every kind has its exact share, rounded up or down. */
function surplusOver(shares: ReadonlyMap<string, number>, counts: DomainCounts): DomainCounts {
  const total = totalOf(counts);
  // Rounded, because 0.7 x 10 is a hair off 7 in floating point.
  const ideal = (domain: string): number => Math.round(1e6 * total * (shares.get(domain) ?? 0)) / 1e6;
  let [over, under] = [0, 0];
  for (const [domain, count] of counts) over += Math.max(0, count - Math.ceil(ideal(domain)));
  for (const domain of shares.keys()) under += Math.max(0, Math.floor(ideal(domain)) - (counts.get(domain) ?? 0));
  return takeFromFullest(counts, Math.max(over, under), ideal);
}

function distribute({ label, shares: given, groupBy }: z.output<typeof args>): Distribute {
  const whole = totalOf(new Map(Object.entries(given)));
  const shares = new Map(Object.entries(given).map(([value, share]) => [value, share / whole]));
  return (pod, cluster) => {
    const key = belongsToNode(pod) ? undefined : groupMembers(pod, groupBy, cluster)?.key;
    if (key === undefined) return NONE;
    const split: Distribution = {
      key: `${key} ${label} ${[...shares].join()}`,
      topologyKey: label,
      shares,
      members: (within) => groupMembers(pod, groupBy, within),
      domainOf: (node) => node.object.labels.get(label) ?? '',
      surplus: (counts) => surplusOver(shares, counts),
      describe: (counts, domain) =>
        `${label}=${domain} has ${counts.get(domain)} of ${totalOf(counts)}, and its share is ${Math.round(100 * (shares.get(domain) ?? 0))}%`,
    };
    return [split];
  };
}

export const capacitySplit: Rule = {
  name: 'CapacitySplit',
  description: "Steers a workload's replicas toward shares over a node label, such as 70 spot to 30 on-demand.",
  score: { ...withArgs(args, create), weight: 1, distribute: withArgs(args, distribute) },
};
