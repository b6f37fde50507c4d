import { Ranking } from '../engine/rank.ts';
import { profileFor } from '../policy/policy.ts';
import { largest } from '../rules/normalize.ts';
import { type Desk, contextFor, requireReady } from './desk.ts';
import { findStrangers, withOffered } from './offered.ts';
import type { HostScore, NodesCall } from './wire.ts';

const TOP_WIRE_SCORE = 10;

function inProportion({ nodes, totals }: Ranking): HostScore[] {
  const best = largest(totals, 1);
  return nodes.map(({ name }, index) => ({
    Host: name,
    Score: Math.round((TOP_WIRE_SCORE * (totals[index] ?? 0)) / best),
  }));
}

export async function prioritize(desk: Desk, call: NodesCall): Promise<HostScore[]> {
  const { pod, names } = call;
  requireReady(desk);
  const strangers = await findStrangers(desk, call);
  const context = contextFor(desk);
  const profile = profileFor(desk.policy(), pod, desk.cluster);
  const ranking = withOffered(desk, pod, names, strangers, (nodes) => new Ranking(pod, profile, nodes, context));
  const topTwo = ranking.topTwo().flatMap((ranked) => (ranked ? { node: ranked.node.name, total: ranked.total } : []));
  const [best] = topTwo;
  const { nodes, totals } = ranking;
  const totalOn = (nodeName: string): number | undefined => totals[nodes.findIndex(({ name }) => name === nodeName)];
  if (desk.live) desk.attempts.set({ pod, scores: { topTwo, totalOn } });
  desk.log.debug({ pod: pod.key, profile: profile.name, best: topTwo }, 'scored');

  if (desk.mode === 'advise' || !best) return inProportion(ranking);
  desk.live?.holds.takeTentative(pod, best.node, context.now);
  // A host that is left out counts 0.
  return [{ Host: best.node, Score: TOP_WIRE_SCORE }];
}
