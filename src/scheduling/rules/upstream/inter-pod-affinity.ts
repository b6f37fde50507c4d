import { z } from 'zod';
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo, Placement } from '../../../cluster/cache/node-info.ts';
import type { PodQuery } from '../../../cluster/cache/pod-counts.ts';
import { keyOfTerm } from '../../../cluster/cache/term-index.ts';
import { Tally, type Topology } from '../../../cluster/cache/topology.ts';
import type { PodTerm } from '../../../cluster/model/pods/affinity.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { flag, wholeNumber } from '../../../cluster/model/schemas.ts';
import { formatSelector, matches } from '../../../cluster/model/selector.ts';
import { countWhere, entryOf, largest, NO_ENTRIES, sumOf } from '../../../util/collections.ts';
import type { Suggestions } from '../change.ts';
import { stretch } from '../normalize.ts';
import { type Filter, type Rule, type Score, resolvable, unresolvable, withArgs, withoutArgs } from '../rule.ts';

const AFFINITY_UNMET = unresolvable("node(s) didn't match pod affinity rules");
const AVOIDS_POD = resolvable("node(s) didn't match pod anti-affinity rules");
const AVOIDED_BY_POD = resolvable("node(s) didn't satisfy existing pods anti-affinity rules");

/** From 1.34 kube-scheduler also tests the incoming pod's selector against no labels, so a negative one takes in all. */
function coversNamespace({ namespaces, namespaceSelector }: PodTerm, namespace: string, cluster: Cluster): boolean {
  if (namespaces.includes(namespace)) return true;
  if (!namespaceSelector) return false;
  if (cluster.features.testsNamespaceWithoutLabels && matches(namespaceSelector, NO_ENTRIES)) return true;
  return matches(namespaceSelector, cluster.namespaceLabels(namespace));
}

export function termSelects(term: PodTerm, pod: Pod, cluster: Cluster): boolean {
  return coversNamespace(term, pod.namespace, cluster) && matches(term.selector, pod.labels);
}

/** The pods that all of the terms select. */
function selectedBy(terms: readonly PodTerm[], cluster: Cluster): PodQuery {
  const [first] = terms;
  const candidates = first?.namespaceSelector ? cluster.placements.namespaces() : [...new Set(first?.namespaces)];
  const namespaces = candidates.filter((name) => terms.every((term) => coversNamespace(term, name, cluster)));
  const selector = terms.flatMap((term) => term.selector);
  return {
    key: JSON.stringify([namespaces, selector]),
    weigh: ({ namespace, labels }) => Number(matches(selector, labels) && namespaces.includes(namespace)),
    find: () => cluster.placements.matching(namespaces, selector),
  };
}

function carrying(term: PodTerm, { placements }: Cluster): PodQuery {
  const key = keyOfTerm(term);
  return {
    key,
    weigh: ({ podTerms }) => countWhere(podTerms, (each) => keyOfTerm(each) === key),
    find: () => placements.carriersOf(term),
  };
}

function termsAbout(pod: Pod, cluster: Cluster): PodTerm[] {
  return cluster.placements.termsSelecting(pod, cluster.namespaceLabels(pod.namespace));
}

/** The domains of a term's topology in which some pods are. */
class Occupancy {
  readonly topology: Topology;
  readonly #pods: PodQuery;
  readonly #tally: Tally;
  readonly #itself: number;
  #occupants: Map<number, Pod> | undefined;

  /** `running` is a pod on the node that will be asked about. It does not count. */
  constructor(
    readonly term: PodTerm,
    pods: PodQuery,
    cluster: Cluster,
    running?: Pod,
  ) {
    this.#itself = running && cluster.placements.of(running.uid) ? pods.weigh(running) : 0;
    this.topology = cluster.nodes.topology(term.topologyKey);
    this.#pods = pods;
    this.#tally = cluster.placements.countByDomain(pods, term.topologyKey);
  }

  get isEmpty(): boolean {
    return this.#tally.sums.size === 0;
  }

  at(node: NodeInfo): boolean {
    return this.#tally.at(node) > this.#itself;
  }

  /** One of the pods in the node's domain. */
  occupantAt(node: NodeInfo): Pod | undefined {
    this.#occupants ??= new Map(this.#pods.find().map(({ nodeName, pod }) => [this.topology.domainOf(nodeName), pod]));
    return this.#occupants.get(this.topology.domainAt(node));
  }
}

function firstOccupied(all: readonly Occupancy[], node: NodeInfo): Occupancy | undefined {
  for (const occupancy of all) if (occupancy.at(node)) return occupancy;
  return undefined;
}

/** Returns a search for the first required term that a node leaves unmet. One pod must match all the terms. */
function unmetAffinity(pod: Pod, terms: PodTerm[], cluster: Cluster): (node: NodeInfo) => Occupancy | undefined {
  const wanted = terms.map((term) => new Occupancy(term, selectedBy(terms, cluster), cluster));
  // Otherwise the first replica of a workload that follows itself could never start.
  const isFirst = wanted.every(({ isEmpty }) => isEmpty) && terms.every((term) => termSelects(term, pod, cluster));
  return (node) => {
    for (const each of wanted) if (isFirst ? !each.topology.has(node) : !each.at(node)) return each;
    return undefined;
  };
}

/** The placed pods whose required affinity selects `pod`. */
export function followersOf(pod: Pod, cluster: Cluster): Placement[] {
  return termsAbout(pod, cluster)
    .filter(({ kind }) => kind === 'affinity')
    .flatMap((term) => cluster.placements.carriersOf(term))
    .filter((each) => each.pod.uid !== pod.uid);
}

/** The pods in its domains that a placed pod's required anti-affinity selects. */
export function clashesOf({ pod, nodeName }: Placement, cluster: Cluster): Placement[] {
  const clashes = pod.podTerms
    .filter(({ kind }) => kind === 'antiAffinity')
    .flatMap((term) => {
      const valueOn = (name: string): string | undefined =>
        cluster.nodes.get(name)?.object.labels.get(term.topologyKey);
      const own = valueOn(nodeName);
      return own === undefined
        ? []
        : selectedBy([term], cluster)
            .find()
            .filter((other) => other.pod.uid !== pod.uid && valueOn(other.nodeName) === own);
    });
  return [...new Set(clashes)];
}

/** Whether a placed pod has a pod other than itself to satisfy its required affinity. */
export function hasCompany({ pod, nodeName }: Placement, cluster: Cluster): boolean {
  const terms = pod.podTerms.filter(({ kind }) => kind === 'affinity');
  const node = cluster.nodes.get(nodeName);
  return terms.every((term) => node && new Occupancy(term, selectedBy(terms, cluster), cluster, pod).at(node));
}

/** A running pod misses its company only if that runs somewhere, and none of it is about to be placed. */
function partedTest(pod: Pod, cluster: Cluster): ((node: NodeInfo) => Occupancy | undefined) | undefined {
  const terms = pod.podTerms.filter(({ kind }) => kind === 'affinity');
  if (terms.length === 0) return undefined;
  const query = selectedBy(terms, cluster);
  const company = terms.map((term) => new Occupancy(term, query, cluster, pod));
  const isSettled = (): boolean =>
    query.find().some((other) => other.pod.uid !== pod.uid) &&
    ![...cluster.pendingPods].some((other) => query.weigh(other) > 0);
  return (node) => company.find((each) => !each.at(node) && isSettled());
}

const filter: Filter = (pod, { cluster, phase }) => {
  const running = phase === 'running';
  const affinity = phase === 'bind' ? [] : pod.podTerms.filter(({ kind }) => kind === 'affinity');
  const avoided = pod.podTerms
    .filter(({ kind }) => kind === 'antiAffinity')
    .map((term) => new Occupancy(term, selectedBy([term], cluster), cluster, running ? pod : undefined));
  const avoiding = (running ? [] : termsAbout(pod, cluster))
    .filter(({ kind }) => kind === 'antiAffinity')
    .map((term) => new Occupancy(term, carrying(term, cluster), cluster))
    .filter(({ isEmpty }) => !isEmpty);
  if (affinity.length + avoided.length + avoiding.length === 0) return undefined;
  const unmet = (running && partedTest(pod, cluster)) || unmetAffinity(pod, affinity, cluster);
  return {
    check(node) {
      if (unmet(node)) return AFFINITY_UNMET;
      if (firstOccupied(avoided, node)) return AVOIDS_POD;
      return firstOccupied(avoiding, node) && AVOIDED_BY_POD;
    },
    detail(node) {
      const missing = unmet(node);
      if (missing && !missing.topology.has(node)) return `the node has no label ${missing.topology.key}`;
      if (missing) return `no pod with ${formatSelector(missing.term.selector)} in ${missing.topology.describe(node)}`;
      const own = firstOccupied(avoided, node);
      const clash = own ?? firstOccupied(avoiding, node);
      const other = `${clash?.occupantAt(node)?.key} in ${clash?.topology.describe(node)}`;
      return own ? `must keep away from ${other}` : `${other} keeps this pod away`;
    },
    suggest: (_node, reason) => suggest(pod, reason),
  };
};

function suggest(pod: Pod, reason: string): Suggestions {
  const [affinity, antiAffinity] = [{ type: 'dropPodAffinity' }, { type: 'dropPodAntiAffinity' }] as const;
  if (AVOIDS_POD.reasons.includes(reason)) return [[antiAffinity]];
  if (!AFFINITY_UNMET.reasons.includes(reason)) return [];
  // Unmet affinity hides unmet anti-affinity.
  return pod.podTerms.some(({ kind }) => kind === 'antiAffinity')
    ? [[affinity], [affinity, antiAffinity]]
    : [[affinity]];
}

const scoreArgs = z.strictObject({
  hardPodAffinityWeight: wholeNumber(0, 100)
    .default(1)
    .describe("What a placed pod's required affinity term is worth."),
  ignorePreferredTermsOfExistingPods: flag.default(false).describe('Skip pods that have no preferences of their own.'),
});

function createScore({ hardPodAffinityWeight, ignorePreferredTermsOfExistingPods }: z.output<typeof scoreArgs>): Score {
  return (pod, { cluster }) => {
    const preferences = pod.podTerms.filter(({ kind }) => kind === 'preference');
    if (ignorePreferredTermsOfExistingPods && preferences.length === 0) return undefined;
    const byKey = new Map<string, Tally>();
    const tallyOf = ({ topologyKey }: PodTerm): Tally =>
      entryOf(byKey, topologyKey, () => new Tally(cluster.nodes.topology(topologyKey)));
    const { placements } = cluster;
    for (const term of preferences)
      tallyOf(term).addAll(placements.countByNode(selectedBy([term], cluster)), term.weight);
    for (const term of termsAbout(pod, cluster)) {
      const weight = term.kind === 'affinity' ? hardPodAffinityWeight : term.weight;
      if (weight !== 0) tallyOf(term).addAll(placements.countByNode(carrying(term, cluster)), weight);
    }
    const tallies = [...byKey.values()].filter(({ sums }) => sums.size > 0);
    if (tallies.length === 0) return undefined;
    return {
      score(node) {
        let sum = 0;
        for (const tally of tallies) sum += tally.at(node);
        return sum;
      },
      get highest() {
        return sumOf(tallies, ({ sums }) => largest([...sums.values()]));
      },
      normalize: stretch,
    };
  };
}

export const interPodAffinity: Rule = {
  name: 'InterPodAffinity',
  aliases: ['MatchInterPodAffinity', 'InterPodAffinityPreferredDuringSchedulingIgnoredDuringExecution'],
  description: "Enforces and scores pod affinity and anti-affinity, the pod's own and that of placed pods.",
  filter: { ...withoutArgs(filter), phases: ['bind', 'running'] },
  score: { ...withArgs(scoreArgs, createScore), weight: 2 },
};
