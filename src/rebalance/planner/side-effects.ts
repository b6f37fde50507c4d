// What a move would break for the pods that stay. The filters speak only for the pod that moves.
import type { Placement } from '../../cache/node-info.ts';
import { type BrokenRule, passesInPlace, rulesBrokenBy } from '../../check/broken-rules.ts';
import { filtersWithEnforcement } from '../../check/enforcement.ts';
import { isStatic } from '../../model/pods/pod.ts';
import type { Schedulers } from '../../policy/schedulers.ts';
import type { Context } from '../../rules/rule.ts';
import { followersOf, hasCompany } from '../../rules/upstream/inter-pod-affinity.ts';
import type { DestinationCause } from './causes.ts';
import { type Move, playMove } from './move.ts';

function newlyBrokenRule(
  placement: Placement,
  schedulers: Schedulers,
  before: Context,
  after: Context,
): BrokenRule | undefined {
  const uses = filtersWithEnforcement('enforced', placement, schedulers, after.cluster).filter(
    ({ upstream, distribute }) => !upstream && !distribute,
  );
  if (uses.length === 0 || passesInPlace(placement, uses, after)) return undefined;
  return rulesBrokenBy(placement, uses, after).find(({ use }) => rulesBrokenBy(placement, [use], before).length === 0);
}

export function sideEffectOf(
  move: Pick<Move, 'pod' | 'replacement' | 'to'>,
  schedulers: Schedulers,
  before: Context,
): DestinationCause | undefined {
  const { pod, to } = move;
  const after = { ...before, cluster: before.cluster.fork() };
  playMove(move, schedulers, after);
  const follower = followersOf(pod, before.cluster).find(
    (each) => !each.pod.terminating && !hasCompany(each, after.cluster) && hasCompany(each, before.cluster),
  );
  if (follower) return { code: 'strandsFollower', pod: follower.pod.key };
  for (const name of [pod.nodeName, to]) {
    for (const other of after.cluster.nodes.get(name)?.placements ?? []) {
      const isJudged = other.pod.uid !== pod.uid && !other.pod.terminating && !isStatic(other.pod);
      const broken = isJudged ? newlyBrokenRule(other, schedulers, before, after) : undefined;
      if (broken) return { code: 'breaksNeighbour', pod: other.pod.key, rule: broken.use.name };
    }
  }
  return undefined;
}
