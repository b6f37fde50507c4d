// The settings of Gang, and its score. Its filter needs the profile's other rules, so that is in scheduling/groups.
import { z } from 'zod';
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { Topology } from '../../../cluster/cache/topology.ts';
import { hasNoRepeats, labelKey } from '../../../cluster/model/schemas.ts';
import { compact, increment, largest, smallest, sortedByRank } from '../../../util/collections.ts';
import { TOP_SCORE } from '../normalize.ts';
import { isInUse } from '../room/valuation.ts';
import { type Filter, type Rule, type Score, withArgs } from '../rule.ts';

export const gangArgs = z.strictObject({
  levels: z
    .array(labelKey)
    .max(8)
    .refine(hasNoRepeats, 'a label is there twice')
    .default([])
    .describe('Node labels from the widest domain to the narrowest, such as zone, block and rack.'),
  required: labelKey.optional().describe('The node label that the pods of every group must share.'),
});

export type GangSettings = z.output<typeof gangArgs>;

/** Of the labels that groups ask for, the one with the most domains, short of one for each node. */
function narrowestTopology(
  { levels, required }: GangSettings,
  { nodes, groupTopologyKeys }: Cluster,
): Topology | undefined {
  const topologies = [...levels, ...compact([required]), ...groupTopologyKeys].map((key) => nodes.topology(key));
  const shared = topologies.filter(({ size }) => size > 1 && size < nodes.size);
  return sortedByRank(shared, ({ size }) => [-size])[0];
}

function createScore(settings: GangSettings): Score {
  return (_, { cluster }, nodes) => {
    const topology = narrowestTopology(settings, cluster);
    if (!topology) return undefined;
    const isUnused = cluster.nodes.memo<boolean>([isInUse], 0).around((node) => !isInUse(node, cluster));
    const unused = new Map<number, number>();
    for (const node of nodes) if (isUnused(node) && topology.has(node)) increment(unused, topology.domainAt(node));
    const counts = [...unused.values()];
    const [fewest, most] = [smallest(counts), largest(counts)];
    if (fewest >= most) return undefined;
    return {
      score: (node) =>
        isUnused(node) && topology.has(node)
          ? Math.floor((TOP_SCORE * (most - (unused.get(topology.domainAt(node)) ?? 0))) / (most - fewest))
          : TOP_SCORE,
      explain: () => `it leaves the ${topology.key} with the most unused nodes to groups`,
    };
  };
}

export const gang: Rule = {
  name: 'Gang',
  description:
    'Starts the pods of a job all together or not at all, in the tightest domain that holds them. Its score keeps lone pods out of the emptiest domains.',
  filter: { ...withArgs(gangArgs, (): Filter => () => undefined), phases: [], readsQueue: true },
  score: { ...withArgs(gangArgs, createScore), weight: 1 },
};
