// The soft rules that a pod has written for itself, and whether a move would meet them less well.
import { Group } from '../../check/group.ts';
import type { Pod } from '../../model/pods/pod.ts';
import type { Schedulers } from '../../policy/schedulers.ts';
import type { Context } from '../../rules/rule.ts';
import { distributionsOf } from '../../rules/upstream/pod-topology-spread.ts';
import { chooseAmong } from '../../scheduler/schedule-pod.ts';
import type { Preference } from './causes.ts';

const SCORED = new Map<string, Preference>([
  ['NodeAffinity', { code: 'nodeAffinity' }],
  ['InterPodAffinity', { code: 'podAffinity' }],
]);

/** `before` has the pod on its node, and `without` on none. The result is good until either changes. */
export function preferenceTest(
  pod: Pod,
  { stock }: Schedulers,
  before: Context,
  without: Context,
): (to: string) => Preference[] {
  const { cluster } = before;
  const spreads = distributionsOf(
    pod,
    pod.spread.filter(({ hard }) => !hard),
    cluster,
  )
    .map((distribution) => new Group('', undefined, distribution, pod, cluster))
    .filter((group) => group.includes(pod))
    .map((group) => group.countIn(cluster));
  // These count even where a policy has switched their scores off.
  const scores = stock.fallback.scores.filter(({ name }) => SCORED.has(name));
  const hasTerms = pod.nodePreferences.length > 0 || pod.podTerms.some(({ kind }) => kind === 'preference');

  return (to) => {
    const nodes = [pod.nodeName, to].flatMap((name) => without.cluster.nodes.get(name) ?? []);
    const ranking = hasTerms ? chooseAmong(pod, { ...stock.fallback, scores }, nodes, without).ranking : undefined;
    return [
      ...(ranking?.byRule ?? []).flatMap(
        ({ use, scores: [from = 0, next = 0] }) => (next < from && SCORED.get(use.name)) || [],
      ),
      ...spreads
        .filter((count) => count.gain(pod.nodeName, to) < 0)
        .map(({ group }) => ({ code: 'spread', topologyKey: group.distribution.topologyKey }) as const),
    ];
  };
}
