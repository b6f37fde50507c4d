import { profileFor } from '../../policy/policy.ts';
import { largest } from '../../rules/normalize.ts';
import { Ranking } from '../../scheduler/rank.ts';
import { type Desk, contextFor, requireReady } from '../handle.ts';
import type { HostScore, NodesCall } from '../protocol/wire.ts';
import { findStrangers, withOffered } from './offered.ts';

const TOP_WIRE_SCORE = 10;

function inProportion({ nodes, totals }: Ranking): HostScore[] {
  const best = largest(totals, 1);
  return nodes.map(({ name }, index) => ({
    Host: name,
    Score: Math.round((TOP_WIRE_SCORE * (totals[index] ?? 0)) / best),
  }));
}

/** It is kept until the bind, so it holds on to a copy of the totals and not to every rule's scores. */
function totalsOf({ nodes, totals }: Ranking): (nodeName: string) => number | undefined {
  const copy = totals.slice();
  return (nodeName) => copy[nodes.findIndex(({ name }) => name === nodeName)];
}

export async function prioritize(desk: Desk, call: NodesCall): Promise<HostScore[]> {
  const { pod, names } = call;
  requireReady(desk);
  const strangers = await findStrangers(desk, call);
  const context = contextFor(desk);
  const profile = profileFor(desk.policy(), pod, desk.cluster);
  const ranking = withOffered(desk, pod, names, strangers, (nodes) => new Ranking(pod, profile, nodes, context));
  const topTwo = ranking.topTwo().map(({ node, total }) => ({ node: node.name, total }));
  const best = topTwo[0];
  if (desk.live) desk.attempts.set({ pod, scores: { topTwo, totalOn: totalsOf(ranking) } });
  desk.log.debug({ pod: pod.key, profile: profile.name, best: topTwo }, 'scored');

  if (desk.mode === 'advise' || !best) return inProportion(ranking);
  desk.live?.holds.takeTentative(pod, best.node, context.now);
  // A host that is left out counts 0.
  return [{ Host: best.node, Score: TOP_WIRE_SCORE }];
}
