// What a move would break for the pods that stay. The filters speak only for the pod that moves.
import type { Placement } from '../cache/node-info.ts';
import { type Fault, faultsOf, isBeyondDoubt } from '../check/faults.ts';
import { type Schedulers, filtersWithStanding } from '../check/schedulers.ts';
import { isStatic } from '../model/pod.ts';
import type { Context } from '../rules/rule.ts';
import { followersOf, hasCompany } from '../rules/upstream/inter-pod-affinity.ts';
import { type Move, playMove } from './move.ts';

function newFault(placement: Placement, schedulers: Schedulers, before: Context, after: Context): Fault | undefined {
  const uses = filtersWithStanding('violations', placement, schedulers, after.cluster).filter(
    ({ upstream, distribute }) => !upstream && !distribute,
  );
  if (uses.length === 0 || isBeyondDoubt(placement, uses, after)) return undefined;
  return faultsOf(placement, uses, after).find(({ use }) => faultsOf(placement, [use], before).length === 0);
}

export function harmToOthers(move: Omit<Move, 'goal'>, schedulers: Schedulers, before: Context): string | undefined {
  const { pod, to } = move;
  const after = { ...before, cluster: before.cluster.fork() };
  playMove(move, schedulers, after);
  const follower = followersOf(pod, before.cluster).find(
    (each) => !each.pod.terminating && !hasCompany(each, after.cluster) && hasCompany(each, before.cluster),
  );
  if (follower) return `${follower.pod.key} has a required affinity that only this pod satisfies`;
  for (const name of [pod.nodeName, to]) {
    for (const other of after.cluster.nodes.get(name)?.placements ?? []) {
      const isJudged = other.pod.uid !== pod.uid && !other.pod.terminating && !isStatic(other.pod);
      const fault = isJudged ? newFault(other, schedulers, before, after) : undefined;
      if (fault) return `${other.pod.key} would then break ${fault.use.name}`;
    }
  }
  return undefined;
}
