// The soft rules that a pod has written for itself, and whether another node would meet them better or worse.
import { Cluster } from '../cache/cluster.ts';
import { NodeInfo } from '../cache/node-info.ts';
import { ownerKey } from '../cache/placements.ts';
import { type Pod, belongsToNode } from '../model/pods/pod.ts';
import { replacementOf } from '../model/pods/replicas.ts';
import { type Schedulers, profileOf } from '../policy/schedulers.ts';
import type { Context } from '../rules/rule.ts';
import { distributionsOf } from '../rules/upstream/pod-topology-spread.ts';
import { fitTest } from '../scheduler/schedule-pod.ts';
import { groupBy } from '../util/collections.ts';
import { Group } from './group.ts';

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

/** One placed pod. It is good until the cluster changes. */
export class Preferences {
  /** The cluster with the pod on no node. */
  readonly without: Context;
  /** Equal for replicas that any other node would serve alike. */
  readonly key: string;
  readonly #gains: readonly (readonly [Preference, (to: NodeInfo) => number])[];

  constructor(pod: Pod, { stock }: Schedulers, before: Context) {
    const { cluster } = before;
    this.without = { ...before, cluster: cluster.without([pod]) };
    const own = this.without.cluster.nodes.get(pod.nodeName);
    const counts = distributionsOf(
      pod,
      pod.spread.filter(({ hard }) => !hard),
      cluster,
    )
      .map((distribution) => new Group('', undefined, distribution, pod, cluster))
      .filter((group) => group.includes(pod))
      .map((group) => group.countIn(cluster));
    // These count even where a policy has switched their scores off.
    const scored = (own && hasTerms(pod) ? stock.fallback.scores : []).flatMap(({ name, prepare }) => {
      const preference = SCORED.get(name);
      const scorer = preference && prepare(pod, this.without, this.without.cluster.nodes.all());
      return own && preference && scorer ? { preference, scorer, here: scorer.score(own) ?? 0 } : [];
    });
    this.#gains = [
      ...scored.map(
        ({ preference, scorer, here }) => [preference, (to: NodeInfo) => (scorer.score(to) ?? 0) - here] as const,
      ),
      ...counts.map(
        (count) =>
          [
            { code: 'spread', topologyKey: count.group.distribution.topologyKey },
            (to: NodeInfo) => count.gain(pod.nodeName, to.name),
          ] as const,
      ),
    ];
    const levels = counts.map((count) => count.counts.get(count.domainOf(pod.nodeName) ?? ''));
    this.key = JSON.stringify([ownerKey(pod) ?? pod.key, scored.map(({ here }) => here), levels]);
  }

  worseOn(node: NodeInfo): Preference[] {
    return this.#gains.flatMap(([preference, gainOn]) => (gainOn(node) < 0 ? preference : []));
  }

  /**
   * One that the node meets better, if it meets none worse. A spread gains only while it is past its maxSkew, and an
   * affinity counts for the pods on both sides, so moves for the better come to an end.
   */
  betterOn(node: NodeInfo): Preference | undefined {
    const [better] = this.#gains.find(([, gainOn]) => gainOn(node) > 0) ?? [];
    return better && this.worseOn(node).length === 0 ? better : undefined;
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
  schedulers: Schedulers,
  context: Context,
  known: Set<string>,
): UnmetPreference | undefined {
  const preferences = new Preferences(pod, schedulers, context);
  if (known.has(preferences.key)) return undefined;
  const { without } = preferences;
  let fits: ((node: NodeInfo) => boolean) | undefined;
  for (const node of without.cluster.nodes.all()) {
    const preference = node.name === pod.nodeName ? undefined : preferences.betterOn(node);
    if (!preference) continue;
    fits ??= fitTest(replacementOf(pod, context.now), profileOf(pod, schedulers, context.cluster), without);
    if (fits(node)) return { pod, preference, betterOn: node.name };
  }
  known.add(preferences.key);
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
  schedulers: Schedulers,
  namespace: string | undefined,
  context: Context,
): UnmetPreference[] {
  const known = new Set<string>();
  const byOwner = groupBy(podsWithPreferences(context.cluster, namespace), (pod) => ownerKey(pod) ?? pod.key);
  return [...byOwner.values()].flatMap((pods) => {
    for (const pod of pods) {
      const found = findBetterNode(pod, schedulers, context, known);
      if (found) return found;
    }
    return [];
  });
}
