import { z } from 'zod';
import { labelKey, wholeNumber } from '../../../cluster/model/schemas.ts';
import { NONE } from '../../../util/collections.ts';
import type { Suggestion } from '../change.ts';
import type { Distribute, Distribution } from '../distribution.ts';
import { groupByArg, groupMembers } from '../peers.ts';
import { type Filter, type Rule, type Use, resolvable, unresolvable, withArgs } from '../rule.ts';

const args = z.strictObject({
  topologyKey: labelKey.describe('The node label whose values are the domains.'),
  max: wholeNumber(1).describe('The most pods of a group in one domain.'),
  groupBy: groupByArg,
});

function create({ topologyKey, max, groupBy }: z.output<typeof args>, { name }: Use): Filter {
  const full = resolvable(`node(s) were in a ${topologyKey} that has its ${max} pod(s) of this group`);
  const noDomain = unresolvable(`node(s) didn't have the label ${topologyKey}`);
  const raiseTo = (higher: number): Suggestion => ({ type: 'raiseCap', rule: name, max: higher, keeps: max / higher });
  return (pod, { cluster }) => {
    const members = groupMembers(pod, groupBy, cluster);
    if (!members) return undefined;
    const topology = cluster.nodes.topology(topologyKey);
    const tally = cluster.placements.countByDomain(members, topologyKey);
    return {
      check: (node) => (topology.has(node) ? (tally.at(node) < max ? undefined : full) : noDomain),
      detail: (node) =>
        topology.has(node)
          ? `${topology.describe(node)} has ${tally.at(node)} of at most ${max}`
          : `the node has no label ${topologyKey}`,
      suggest: (node) => (topology.has(node) ? [[raiseTo(tally.at(node) + 1)]] : []),
    };
  };
}

function distribute({ topologyKey, max, groupBy }: z.output<typeof args>): Distribute {
  return (pod, cluster) => {
    const key = groupMembers(pod, groupBy, cluster)?.key;
    if (key === undefined) return NONE;
    const cap: Distribution = {
      key: `${key} ${topologyKey} ${max}`,
      topologyKey,
      members: (within) => groupMembers(pod, groupBy, within),
      domainOf: (node) => node.object.labels.get(topologyKey),
      surplus: (counts) =>
        new Map([...counts].flatMap(([domain, count]) => (count > max ? [[domain, count - max]] : []))),
      describe: (counts, domain) => `${topologyKey}=${domain} has ${counts.get(domain)} of at most ${max}`,
    };
    return [cap];
  };
}

export const maxPodsPerDomain: Rule = {
  name: 'MaxPodsPerDomain',
  description: 'Caps the pods of a group in each zone, rack or node. Terminating pods do not count.',
  filter: { ...withArgs(args, create), phases: ['bind', 'running'], distribute: withArgs(args, distribute) },
};
