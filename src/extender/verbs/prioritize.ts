import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { Ranking } from '../../scheduling/cycle/rank.ts';
import { chooseAmong } from '../../scheduling/cycle/schedule-pod.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { largest } from '../../util/collections.ts';
import { scoresOf } from '../binding/record.ts';
import { type Handle, profileInCall, receivePod } from '../handle.ts';
import type { HostScore, NodesCall } from '../protocol/wire.ts';
import { contextOfCall, findUncachedNodes, nodesNamed } from './offered.ts';

const TOP_WIRE_SCORE = 10;

function inProportion({ nodes, totals }: Ranking): HostScore[] {
  const best = largest(totals, 1);
  return nodes.map(({ name }, index) => ({
    Host: name,
    Score: Math.round((TOP_WIRE_SCORE * (totals[index] ?? 0)) / best),
  }));
}

/** Scores the nodes, and in decide mode reserves the best. */
export function rank(
  handle: Pick<Handle, 'mode' | 'attempts' | 'assumed' | 'log'>,
  pod: Pod,
  profile: Profile,
  nodes: readonly NodeInfo[],
  context: Context,
): { ranking: Ranking; winner?: string } {
  const { ranking } = chooseAmong(pod, profile, nodes, context);
  const scores = scoresOf(ranking);
  const { topTwo } = scores;
  const winner = handle.mode === 'decide' ? topTwo[0]?.node : undefined;
  handle.attempts?.set({ ...handle.attempts.get(pod.uid), pod, scores });
  handle.log.debug({ pod: pod.key, profile: profile.name, best: topTwo }, 'scored');
  if (winner !== undefined) handle.assumed?.reserve(pod, winner, context.now);
  return { ranking, winner };
}

export async function prioritize(handle: Handle, call: NodesCall): Promise<HostScore[]> {
  const sent = await receivePod(handle, call.pod);
  // filter may have dropped a nomination that is berth's own.
  const pod = {
    ...sent,
    nominatedNodeName: handle.attempts?.get(sent.uid)?.pod.nominatedNodeName ?? sent.nominatedNodeName,
  };
  const context = contextOfCall(handle, pod, await findUncachedNodes(handle, call));
  const profile = profileInCall(pod, handle);
  const { ranking, winner } = rank(handle, pod, profile, nodesNamed(call.names, context), context);
  // A host that is left out counts 0.
  return winner === undefined ? inProportion(ranking) : [{ Host: winner, Score: TOP_WIRE_SCORE }];
}
