import { z } from 'zod';
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { CountsByNode } from '../../../cluster/cache/pod-counts.ts';
import { NO_DOMAIN, Tally, type Topology } from '../../../cluster/cache/topology.ts';
import { HOSTNAME_LABEL, ZONE_LABEL } from '../../../cluster/model/meta.ts';
import { keepsOut } from '../../../cluster/model/nodes/taints.ts';
import { type SpreadConstraint, readSpread } from '../../../cluster/model/pods/affinity.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { readWith } from '../../../cluster/model/schemas.ts';
import { formatSelector, matches } from '../../../cluster/model/selector.ts';
import { NONE, NO_ENTRIES, compact, increment, largest, smallest } from '../../../util/collections.ts';
import type { Change, Suggestion, Suggestions } from '../change.ts';
import { type Distribute, type Distribution, takeFromFullest, totalOf } from '../distribution.ts';
import { type Scores, TOP_SCORE, rescale } from '../normalize.ts';
import { livePeers, workloadSelector } from '../peers.ts';
import { type Context, type Filter, type Rule, type Score, resolvable, unresolvable, withArgs } from '../rule.ts';
import { acceptsNode, restrictsNodes } from './node-affinity.ts';
import { movesToMendSkew } from './skew.ts';

const TOO_SKEWED = resolvable("node(s) didn't match pod topology spread constraints");
const NO_LABEL = unresolvable("node(s) didn't match pod topology spread constraints (missing required label)");
const UNSCORED = -1;
const SOFT = { hard: false, minDomains: 1, selector: NONE, honorAffinity: true, honorTaints: false };
const SYSTEM_DEFAULTS: readonly SpreadConstraint[] = [
  { ...SOFT, topologyKey: HOSTNAME_LABEL, maxSkew: 3 },
  { ...SOFT, topologyKey: ZONE_LABEL, maxSkew: 5 },
];

type NodeTest = (node: NodeInfo) => boolean;

function hasAll(topologies: readonly Topology[], node: NodeInfo): boolean {
  for (const topology of topologies) if (!topology.has(node)) return false;
  return true;
}

/** Which nodes a constraint takes into account. */
function scopeOf(pod: Pod, constraint: SpreadConstraint, required: readonly Topology[]): NodeTest {
  const byAffinity = constraint.honorAffinity && restrictsNodes(pod);
  return (node) =>
    hasAll(required, node) &&
    (!byAffinity || acceptsNode(pod, node.object)) &&
    !(constraint.honorTaints && node.taints.some((taint) => keepsOut(taint, pod.tolerations)));
}

/** Whether the scope is every node that has the constraint's label. The cache keeps such counts current. */
function countsEveryNode(pod: Pod, constraint: SpreadConstraint, required: readonly Topology[]): boolean {
  return required.length <= 1 && !constraint.honorTaints && !(constraint.honorAffinity && restrictsNodes(pod));
}

function peersByNode(pod: Pod, { selector }: SpreadConstraint, cluster: Cluster): CountsByNode {
  return cluster.placements.countByNode(livePeers(pod, selector, cluster));
}

function tallyPeers(
  pod: Pod,
  constraint: SpreadConstraint,
  required: readonly Topology[],
  { cluster, nominees = [] }: Context,
): Tally {
  if (constraint.selector.length > 0 && countsEveryNode(pod, constraint, required))
    return cluster.placements.countByDomain(livePeers(pod, constraint.selector, cluster), constraint.topologyKey);
  const inScope = scopeOf(pod, constraint, required);
  const tally = new Tally(cluster.nodes.topology(constraint.topologyKey));
  // In kube-scheduler an empty selector counts no placed pod, and yet counts the nominated ones.
  const peers =
    constraint.selector.length > 0
      ? peersByNode(pod, constraint, cluster)
      : nominees
          .flatMap(({ uid, namespace }) => (namespace === pod.namespace && cluster.placements.of(uid)) || [])
          .map(({ nodeName }) => [nodeName, 1] as const);
  for (const [nodeName, count] of peers) {
    const node = cluster.nodes.get(nodeName);
    if (node && inScope(node)) tally.add(nodeName, count);
  }
  return tally;
}

/** Equal for constraints that take the same nodes into account. */
function scopeKey(pod: Pod, constraint: SpreadConstraint, required: readonly Topology[]): string {
  return JSON.stringify([
    constraint.topologyKey,
    required.map(({ key }) => key),
    constraint.honorAffinity && [[...pod.nodeSelector], pod.nodeAffinity],
    constraint.honorTaints && pod.tolerations,
  ]);
}

/** This looks at every node, so the answer is kept for the next pod that asks the same. */
function domainsInScope(
  pod: Pod,
  constraint: SpreadConstraint,
  required: Topology[],
  cluster: Cluster,
  scope = scopeKey(pod, constraint, required),
): number {
  return cluster.nodes.layoutCount(scope, (all) => {
    const topology = cluster.nodes.topology(constraint.topologyKey);
    const nodes = all.filter(scopeOf(pod, constraint, required));
    return new Set(nodes.map((node) => topology.domainAt(node))).size;
  });
}

const args = z.strictObject({
  defaultConstraints: readWith(z.array(z.looseObject({})), (list) =>
    compact(list.list((item) => readSpread(item, NO_ENTRIES))),
  )
    .optional()
    .describe('For pods that have none, written as in a pod but without a selector. Left out: the built-in soft ones.'),
});

/** The pod's own constraints of one kind, or if it has none at all, the defaults for the pods of its workload. */
function constraintsOf(
  pod: Pod,
  hard: boolean,
  defaults: readonly SpreadConstraint[],
  cluster: Cluster,
): SpreadConstraint[] {
  const chosen = (pod.spread.length > 0 ? pod.spread : defaults).filter((each) => each.hard === hard);
  if (pod.spread.length > 0 || chosen.length === 0) return chosen;
  const selector = workloadSelector(pod, cluster);
  return selector.length === 0 ? [] : chosen.map((each) => ({ ...each, selector }));
}

const createFilter =
  ({ defaultConstraints = [] }: z.output<typeof args>): Filter =>
  (pod, context) => {
    const { cluster } = context;
    const constraints = constraintsOf(pod, true, defaultConstraints, cluster);
    if (constraints.length === 0) return undefined;
    const required = constraints.map(({ topologyKey }) => cluster.nodes.topology(topologyKey));
    const limits = constraints.map((constraint) => {
      const peers = tallyPeers(pod, constraint, required, context);
      const domains = domainsInScope(pod, constraint, required, cluster);
      const fewest =
        domains < constraint.minDomains || peers.sums.size < domains ? 0 : smallest([...peers.sums.values()]);
      const itself = matches(constraint.selector, pod.labels) ? 1 : 0;
      return { constraint, peers, fewest, most: fewest + constraint.maxSkew - itself };
    });
    const broken = (node: NodeInfo): (typeof limits)[number] | undefined => {
      for (const limit of limits)
        if (!limit.peers.topology.has(node) || limit.peers.at(node) > limit.most) return limit;
      return undefined;
    };
    return {
      check(node) {
        const limit = broken(node);
        return limit && (limit.peers.topology.has(node) ? TOO_SKEWED : NO_LABEL);
      },
      detail(node) {
        const limit = broken(node);
        if (!limit?.peers.topology.has(node)) return `the node has no label ${limit?.constraint.topologyKey}`;
        const { constraint, peers, fewest } = limit;
        const here = `${peers.topology.describe(node)} has ${peers.at(node)} of ${formatSelector(constraint.selector)}`;
        return `${here}, the emptiest domain ${fewest}, and maxSkew is ${constraint.maxSkew}`;
      },
      suggest(node) {
        const limit = broken(node);
        const skew = limit?.peers.topology.has(node) ? limit.constraint.maxSkew + limit.peers.at(node) - limit.most : 0;
        return [...(limit && skew > 0 ? loosen(limit.constraint, skew) : []), ...soften(constraints)];
      },
    };
  };

export function distributionsOf(pod: Pod, constraints: readonly SpreadConstraint[], cluster: Cluster): Distribution[] {
  const required = constraints.map(({ topologyKey }) => cluster.nodes.topology(topologyKey));
  return constraints.map((constraint): Distribution => {
    const { topologyKey, selector, maxSkew, minDomains } = constraint;
    const inScope = scopeOf(pod, constraint, required);
    const scope = scopeKey(pod, constraint, required);
    return {
      key: JSON.stringify([selector, maxSkew, minDomains]) + scope,
      topologyKey,
      members: (within) => livePeers(pod, selector, within),
      domainOf: (node) => (inScope(node) ? node.object.labels.get(topologyKey) : undefined),
      surplus: (counts) =>
        takeFromFullest(
          counts,
          movesToMendSkew(counts, domainsInScope(pod, constraint, required, cluster, scope), constraint),
        ),
      describe: (counts, domain) =>
        `${topologyKey}=${domain} has ${counts.get(domain)} of the ${totalOf(counts)} pods with ${formatSelector(selector)}, and maxSkew is ${maxSkew}`,
    };
  });
}

const distribute =
  ({ defaultConstraints = [] }: z.output<typeof args>): Distribute =>
  (pod, cluster) =>
    distributionsOf(pod, constraintsOf(pod, true, defaultConstraints, cluster), cluster);

/** By default a domain counts even if its taints keep the pod out, and then stays the emptiest for good. */
function loosen({ topologyKey, honorTaints, maxSkew }: SpreadConstraint, skew: number): Suggestions {
  const honor: Change = { type: 'honorTaints', topologyKey };
  const raise: Suggestion = { type: 'raiseMaxSkew', topologyKey, maxSkew: skew, keeps: maxSkew / skew };
  return honorTaints ? [[raise]] : [[honor], [raise]];
}

function soften(constraints: readonly SpreadConstraint[]): Suggestions {
  const all = constraints.map(({ topologyKey }): Change => ({ type: 'softenSpread', topologyKey }));
  return all.length > 1 ? [...all.map((change) => [change]), all] : [all];
}

interface Crowding {
  readonly topology: Topology;
  readonly domains: number;
  readonly peersAt: (node: NodeInfo) => number;
}

/** By hostname, kube-scheduler counts each node's own pods, whatever the label's value. */
function crowdingByNode(
  pod: Pod,
  constraint: SpreadConstraint,
  nodes: readonly NodeInfo[],
  cluster: Cluster,
): Crowding {
  const counts = peersByNode(pod, constraint, cluster);
  const topology = cluster.nodes.topology(HOSTNAME_LABEL);
  return { topology, domains: nodes.length, peersAt: (node) => counts.get(node.name) ?? 0 };
}

function crowdingByDomain(
  pod: Pod,
  constraint: SpreadConstraint,
  nodes: readonly NodeInfo[],
  cluster: Cluster,
  required: readonly Topology[],
): Crowding {
  const topology = cluster.nodes.topology(constraint.topologyKey);
  // kube-scheduler files a node without the label under the empty value.
  const blank = topology.domainNamed('');
  const domainOf = (node: NodeInfo): number => {
    const domain = topology.domainAt(node);
    return domain === NO_DOMAIN ? blank : domain;
  };
  const domains = new Set<number>();
  for (const node of nodes) domains.add(domainOf(node));
  if (blank === NO_DOMAIN && countsEveryNode(pod, constraint, required)) {
    const tally = cluster.placements.countByDomain(livePeers(pod, constraint.selector, cluster), topology.key);
    return { topology, domains: domains.size, peersAt: (node) => tally.at(node) };
  }
  const inScope = scopeOf(pod, constraint, required);
  const counts = new Map<number, number>();
  for (const [nodeName, count] of peersByNode(pod, constraint, cluster)) {
    const node = cluster.nodes.get(nodeName);
    if (node && inScope(node)) increment(counts, domainOf(node), count);
  }
  return { topology, domains: domains.size, peersAt: (node) => counts.get(domainOf(node)) ?? 0 };
}

function fewerIsBetter(scores: Scores): void {
  const most = largest(scores);
  const least = smallest(scores.includes(UNSCORED) ? scores.filter((score) => score !== UNSCORED) : scores);
  rescale(scores, (score) => {
    if (score === UNSCORED) return 0;
    return most === 0 ? TOP_SCORE : Math.floor((TOP_SCORE * (most + least - score)) / most);
  });
}

const createScore =
  ({ defaultConstraints }: z.output<typeof args>): Score =>
  (pod, { cluster }, nodes) => {
    const explicit = pod.spread.length > 0 || defaultConstraints !== undefined;
    const constraints = constraintsOf(pod, false, defaultConstraints ?? SYSTEM_DEFAULTS, cluster);
    if (constraints.length === 0) return undefined;
    const required = explicit ? constraints.map(({ topologyKey }) => cluster.nodes.topology(topologyKey)) : [];
    const scored = nodes.filter((node) => hasAll(required, node));
    const terms = constraints.map((constraint) => {
      const { topology, domains, peersAt } =
        constraint.topologyKey === HOSTNAME_LABEL
          ? crowdingByNode(pod, constraint, scored, cluster)
          : crowdingByDomain(pod, constraint, scored, cluster, required);
      return { topology, peersAt, weight: Math.log(domains + 2), offset: constraint.maxSkew - 1 };
    });
    return {
      score(node) {
        let sum = 0;
        for (const { topology, peersAt, weight, offset } of terms) {
          if (topology.has(node)) sum += peersAt(node) * weight + offset;
          else if (explicit) return UNSCORED;
        }
        return Math.round(sum);
      },
      normalize: fewerIsBetter,
    };
  };

export const podTopologySpread: Rule = {
  name: 'PodTopologySpread',
  description: "Enforces and scores topology spread constraints; without any, spreads a workload's pods by default.",
  filter: { ...withArgs(args, createFilter), phases: ['running'], distribute: withArgs(args, distribute) },
  score: { ...withArgs(args, createScore), weight: 2 },
};
