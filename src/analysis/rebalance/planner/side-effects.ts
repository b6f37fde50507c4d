// What a move would break for the pods that stay. The filters speak only for the pod that moves.
import type { Placement } from '../../../cluster/cache/node-info.ts';
import { isStatic } from '../../../cluster/model/pods/pod.ts';
import { appliesIn } from '../../../scheduling/cycle/filter-runner.ts';
import type { ConfiguredFilter } from '../../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { followersOf, hasCompany } from '../../../scheduling/rules/upstream/inter-pod-affinity.ts';
import { type BrokenRule, passesInPlace, rulesBrokenBy } from '../../check/broken-rules.ts';
import { filtersWithEnforcement } from '../../check/enforcement.ts';
import type { DestinationCause } from './causes.ts';
import { type Move, playMove } from './move.ts';

/** Whether a move can break the filter for another pod. Groups are judged apart. */
function mayBreak(use: ConfiguredFilter): boolean {
  return !use.upstream && !use.distribute && appliesIn('running', use);
}

function newlyBrokenRule(
  placement: Placement,
  schedulers: Schedulers,
  before: Context,
  after: Context,
): BrokenRule | undefined {
  const uses = filtersWithEnforcement('enforced', placement, schedulers, after.cluster).filter(mayBreak);
  if (uses.length === 0 || passesInPlace(placement, uses, after)) return undefined;
  return rulesBrokenBy(placement, uses, after).find(({ use }) => rulesBrokenBy(placement, [use], before).length === 0);
}

export type SideEffectTest = (to: string) => DestinationCause | undefined;

/** Judges each destination of a pod, until the cluster changes. */
export function sideEffectTest(
  { pod, replacement }: Pick<Move, 'pod' | 'replacement'>,
  schedulers: Schedulers,
  before: Context,
): SideEffectTest {
  const followers = followersOf(pod, before.cluster);
  const { profiles, fallback } = schedulers.policy;
  const hasOwnRules = [...profiles, fallback].some(({ filters }) => filters.some(mayBreak));
  if (followers.length === 0 && !hasOwnRules) return () => undefined;
  return (to) => {
    const after = { ...before, cluster: before.cluster.fork() };
    playMove({ pod, replacement, to }, schedulers, after);
    const follower = followers.find(
      (each) => !each.pod.terminating && !hasCompany(each, after.cluster) && hasCompany(each, before.cluster),
    );
    if (follower) return { code: 'strandsFollower', pod: follower.pod.key };
    for (const name of hasOwnRules ? [pod.nodeName, to] : []) {
      for (const other of after.cluster.nodes.get(name)?.placements ?? []) {
        const isJudged = other.pod.uid !== pod.uid && !other.pod.terminating && !isStatic(other.pod);
        const broken = isJudged ? newlyBrokenRule(other, schedulers, before, after) : undefined;
        if (broken) return { code: 'breaksNeighbour', pod: other.pod.key, rule: broken.use.name };
      }
    }
    return undefined;
  };
}
