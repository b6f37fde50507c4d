// The soft rules that a pod has written for itself, and whether another node would meet them better or worse.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../cluster/cache/node-info.ts';
import { ownerKey } from '../../cluster/cache/placements.ts';
import { SelectorIndex } from '../../cluster/cache/selector-index.ts';
import { matchesNodeTerm } from '../../cluster/model/nodes/node-selector.ts';
import { type Pod, belongsToNode } from '../../cluster/model/pods/pod.ts';
import { fitTest } from '../../scheduling/cycle/schedule-pod.ts';
import { profileOf } from '../../scheduling/groups/profile-of.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { distributionsOf } from '../../scheduling/rules/upstream/pod-topology-spread.ts';
import { entryOf, groupBy } from '../../util/collections.ts';
import { NextPods } from '../pod-lifecycle/next-pod.ts';
import { Group } from './group.ts';
import { isUnsettled } from './lasting-labels.ts';
import { hasLastingExcess } from './violations.ts';

/** A soft rule of the pod's own. */
export type Preference =
  { readonly code: 'nodeAffinity' | 'podAffinity' } | { readonly code: 'spread'; readonly topologyKey: string };

const SCORED = new Map<string, Preference>([
  ['NodeAffinity', { code: 'nodeAffinity' }],
  ['InterPodAffinity', { code: 'podAffinity' }],
]);

export function describePreference(preference: Preference): string {
  if (preference.code === 'spread') return `soft spread over ${preference.topologyKey}`;
  return preference.code === 'nodeAffinity' ? 'preferred node affinity' : 'preferred pod affinity or anti-affinity';
}

function hasTerms({ nodePreferences, podTerms }: Pod): boolean {
  return nodePreferences.length > 0 || podTerms.some(({ kind }) => kind === 'preference');
}

export function hasPreferences(pod: Pod): boolean {
  return hasTerms(pod) || pod.spread.some(({ hard }) => !hard);
}

/** Finds the soft spreads that count a pod, whichever pods ask for them. */
export class SoftSpreads {
  readonly #byNamespace = new Map<string, SelectorIndex<Pod>>();

  constructor(cluster: Cluster) {
    const withSpread = podsWithPreferences(cluster, undefined).filter(({ spread }) => spread.some(({ hard }) => !hard));
    for (const pod of new Map(withSpread.map((each) => [ownerKey(each) ?? each.key, each])).values())
      for (const { selector } of pod.spread.filter(({ hard }) => !hard))
        entryOf(this.#byNamespace, pod.namespace, () => new SelectorIndex()).add(selector, pod);
  }

  /** One pod of each controller whose soft spread may select `pod`. */
  askersAbout({ namespace, labels }: Pod): Pod[] {
    return [...new Set(this.#byNamespace.get(namespace)?.candidates(labels))];
  }
}

/** How much better a node would meet one soft rule than the pod's own node does. */
interface Measure {
  readonly preference: Preference;
  /** Equal for replicas that any other node would serve alike. */
  readonly level: number | undefined;
  /** If not, no node meets the rule better. */
  readonly mayGain: boolean;
  readonly gainOn: (to: NodeInfo) => number;
}

/** One placed pod. It is good until the cluster changes. */
export class Preferences {
  /** Equal for replicas that any other node would serve alike. */
  readonly key: string;
  readonly #pod: Pod;
  readonly #schedulers: Schedulers;
  readonly #before: Context;
  readonly #own: readonly Measure[];
  /** The soft rules of other pods that are about this one. */
  #others: readonly Measure[] | undefined;
  #without: Context | undefined;

  constructor(pod: Pod, schedulers: Schedulers, before: Context) {
    this.#pod = pod;
    this.#schedulers = schedulers;
    this.#before = before;
    this.#own = [...(hasTerms(pod) ? this.#affinities() : []), ...this.#spreadsOf(pod)];
    this.key = JSON.stringify([ownerKey(pod) ?? pod.key, this.#own.map(({ level }) => level)]);
  }

  /** The cluster with the pod on no node. */
  get without(): Context {
    return (this.#without ??= { ...this.#before, cluster: this.#before.cluster.without([this.#pod]) });
  }

  get mayGain(): boolean {
    return this.#own.some(({ mayGain }) => mayGain);
  }

  /** Whether a node that meets its own rules better has been judged by those of other pods too. */
  get dependsOnOthers(): boolean {
    return this.#others !== undefined && this.#others.length > 0;
  }

  worseOn(node: NodeInfo): Preference[] {
    return this.#own.flatMap(({ preference, gainOn }) => (gainOn(node) < 0 ? preference : []));
  }

  /**
   * One that the node meets better, if no soft rule of any pod is then met worse. So the sum of all spreads' excess and
   * all unmet weights falls with each move, and moves cannot go round in a circle.
   */
  betterOn(node: NodeInfo, spreads: SoftSpreads): Preference | undefined {
    const better = this.#own.find(({ mayGain, gainOn }) => mayGain && gainOn(node) > 0);
    if (!better || this.worseOn(node).length > 0 || this.#hasUnsettledLabel()) return undefined;
    const pod = this.#pod;
    this.#others ??= [
      ...(hasTerms(pod) ? [] : this.#affinities()),
      ...spreads
        .askersAbout(pod)
        .flatMap((other) =>
          other.uid === pod.uid || (pod.controller && ownerKey(other) === ownerKey(pod)) ? [] : this.#spreadsOf(other),
        ),
    ];
    return this.#others.every(({ gainOn }) => gainOn(node) >= 0) ? better.preference : undefined;
  }

  #hasUnsettledLabel(): boolean {
    const own = this.#before.cluster.nodes.get(this.#pod.nodeName);
    const unmet = this.#pod.nodePreferences.filter(({ term }) => own && !matchesNodeTerm(term, own.object));
    return unmet.some(({ term }) => term.labels.some(({ key }) => own && isUnsettled(own, key, this.#before)));
  }

  /** These count even where a policy has switched their scores off. Pod affinity has the terms of both sides. */
  #affinities(): Measure[] {
    const { nodes } = this.without.cluster;
    const own = nodes.get(this.#pod.nodeName);
    return this.#schedulers.stock.fallback.scores.flatMap(({ name, prepare }) => {
      const preference = SCORED.get(name);
      const scorer = own && preference && prepare(this.#pod, this.without, nodes.all());
      if (!scorer) return [];
      const level = scorer.score(own) ?? 0;
      return {
        preference,
        level,
        mayGain: level < (scorer.highest ?? Infinity),
        gainOn: (to) => (scorer.score(to) ?? 0) - level,
      };
    });
  }

  /** Those of the soft spreads of `asker` that count the pod. One gains only while it is past its maxSkew. */
  #spreadsOf(asker: Pod): Measure[] {
    const { cluster } = this.#before;
    const from = this.#pod.nodeName;
    return distributionsOf(
      asker,
      asker.spread.filter(({ hard }) => !hard),
      cluster,
    )
      .map((distribution) => new Group('', undefined, distribution, asker, cluster))
      .filter((group) => group.includes(this.#pod))
      .map((group) => {
        const count = group.countIn(cluster);
        const isLasting = count.excess === 0 || hasLastingExcess(count, this.#before);
        return {
          preference: { code: 'spread', topologyKey: group.distribution.topologyKey },
          level: count.counts.get(count.domainOf(from) ?? ''),
          mayGain: count.excess > 0 && isLasting,
          gainOn: (to) => Math.min(count.gain(from, to.name), isLasting ? Infinity : 0),
        };
      });
  }
}

export interface UnmetPreference {
  readonly pod: Pod;
  readonly preference: Preference;
  /** A node that has room for the pod, and meets it better. */
  readonly betterOn: string;
}

/** Looks for such a node. `known` has the keys of the replicas that have none. */
export function findBetterNode(
  pod: Pod,
  nextPods: NextPods,
  schedulers: Schedulers,
  context: Context,
  spreads: SoftSpreads,
  known: Set<string>,
): UnmetPreference | undefined {
  const preferences = new Preferences(pod, schedulers, context);
  if (!preferences.mayGain || known.has(preferences.key)) return undefined;
  const { without } = preferences;
  let fits: ((node: NodeInfo) => boolean) | undefined;
  for (const node of without.cluster.nodes.all()) {
    const preference = node.name === pod.nodeName ? undefined : preferences.betterOn(node, spreads);
    if (!preference) continue;
    fits ??= fitTest(nextPods.replacing(pod, context.now).pod, profileOf(pod, schedulers, context.cluster), without);
    if (fits(node)) return { pod, preference, betterOn: node.name };
  }
  if (!preferences.dependsOnOthers) known.add(preferences.key);
  return undefined;
}

/** The placed pods that have soft rules, and could go elsewhere at all. `namespace` is undefined for all of them. */
export function podsWithPreferences({ stores }: Cluster, namespace: string | undefined): Pod[] {
  return [...stores.Pod.values()].filter(
    (pod) =>
      pod.nodeName !== '' &&
      hasPreferences(pod) &&
      !pod.terminating &&
      !belongsToNode(pod) &&
      pod.namespace === (namespace ?? pod.namespace),
  );
}

/** One pod of each controller, as moving that one changes the case of the next. */
export function unmetPreferences(
  nextPods: NextPods,
  schedulers: Schedulers,
  namespace: string | undefined,
  context: Context,
): UnmetPreference[] {
  const [spreads, known] = [new SoftSpreads(context.cluster), new Set<string>()];
  const byOwner = groupBy(podsWithPreferences(context.cluster, namespace), (pod) => ownerKey(pod) ?? pod.key);
  return [...byOwner.values()].flatMap((pods) => {
    for (const pod of pods) {
      const found = findBetterNode(pod, nextPods, schedulers, context, spreads, known);
      if (found) return found;
    }
    return [];
  });
}
