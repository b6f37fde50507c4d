// The score GroupFit. Pods with a required affinity to each other all follow the first, so that one chooses for all.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { keyOfTerm } from '../../cluster/cache/term-index.ts';
import type { PodTerm } from '../../cluster/model/pods/affinity.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { matches } from '../../cluster/model/selector.ts';
import { finish } from '../../util/steps.ts';
import type { GangSettings } from '../rules/extra/gang.ts';
import { TOP_SCORE } from '../rules/normalize.ts';
import type { Context, Score } from '../rules/rule.ts';
import { termSelects } from '../rules/upstream/inter-pod-affinity.ts';
import { describeShortfall } from './gang-filter.ts';
import type { MemberProfiles } from './gang-request.ts';
import { groupNameOf, podsLike, replicasOf } from './group.ts';
import { type GroupRequest, placeGroup, takePlace } from './search.ts';

/** A score cannot be cut into slices, so one call places no more pods than this. */
const MOST_PLACED = 1000;
const NO_SETTINGS: GangSettings = { levels: [] };

function termToItself(pod: Pod, cluster: Cluster): PodTerm | undefined {
  return pod.podTerms.find((term) => term.kind === 'affinity' && termSelects(term, pod, cluster));
}

/** The pods of the group that have no node: those that wait, and as many like `pod` as its owner still lacks. */
function requestOf(pod: Pod, term: PodTerm, profiles: MemberProfiles, cluster: Cluster): GroupRequest {
  const placed = cluster.placements.matching([pod.namespace], term.selector);
  const waiting = [pod, ...[...cluster.pendingPods].filter(({ uid }) => uid !== pod.uid)].filter(
    ({ uid, namespace, labels, terminating }) =>
      namespace === pod.namespace && !terminating && !cluster.placements.of(uid) && matches(term.selector, labels),
  );
  const size = groupNameOf(pod, cluster)?.size ?? replicasOf(pod, cluster) ?? 0;
  const pods = [...waiting, ...podsLike(pod, Math.min(MOST_PLACED + 1, size - placed.length - waiting.length))];
  return { members: pods.map((each) => ({ pod: each, profile: profiles(each) })), placed, settings: NO_SETTINGS };
}

/** A fork in which the other groups that have chosen a domain have the room that they still need there. */
function withStartedGroups(own: PodTerm, profiles: MemberProfiles, context: Context): Context {
  const after = { ...context, cluster: context.cluster.fork() };
  const { placements } = after.cluster;
  let left = MOST_PLACED;
  for (const term of context.cluster.placements.terms()) {
    const [carrier] = term.kind === 'affinity' && keyOfTerm(term) !== keyOfTerm(own) ? placements.carriersOf(term) : [];
    if (!carrier || !termSelects(term, carrier.pod, after.cluster)) continue;
    const request = requestOf(carrier.pod, term, profiles, after.cluster);
    if (request.members.length === 0 || request.members.length > left) continue;
    left -= request.members.length;
    const outcome = finish(placeGroup(request, after));
    for (const place of 'places' in outcome ? outcome.places : []) takePlace(place, after);
  }
  return after;
}

export function groupFitScore(profiles: MemberProfiles): Score {
  return (pod, context, nodes) => {
    const { cluster } = context;
    const term = termToItself(pod, cluster);
    if (!term) return undefined;
    // A later pod has no choice of domain. Only one that fits nowhere has something to hear.
    if (nodes.length > 0 && cluster.placements.matching([pod.namespace], term.selector).length > 0) return undefined;
    const request = requestOf(pod, term, profiles, cluster);
    if (request.members.length > MOST_PLACED)
      return { score: () => 0, explain: () => `it does not judge a group of over ${MOST_PLACED} pods` };
    const outcome = finish(placeGroup(request, withStartedGroups(term, profiles, context)));
    const size = request.members.length + request.placed.length;
    const lacks = pod.controller && (groupNameOf(pod, cluster)?.size ?? replicasOf(pod, cluster)) === undefined;
    const caveat = lacks ? `. berth cannot read its ${pod.controller?.kind}, so it counts only the pods that wait` : '';
    if (!('places' in outcome)) {
      const text = `no ${term.topologyKey} has room for the whole group of ${size}; ${describeShortfall(outcome, request.members.length)}`;
      // To draw the pod to the roomiest domain would only spoil that for another group.
      return { score: () => 0, explain: () => text + caveat };
    }
    const topology = cluster.nodes.topology(term.topologyKey);
    const chosen = topology.domainOf(outcome.places[0]?.node ?? '');
    return {
      score: (node) => (topology.domainAt(node) === chosen ? TOP_SCORE : 0),
      explain: () => `${outcome.domain || term.topologyKey} is the tightest that holds the group of ${size}${caveat}`,
    };
  };
}
