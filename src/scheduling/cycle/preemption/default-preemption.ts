// kube-scheduler's DefaultPreemption, followed by berth's review: what would be evicted for a pod, and where.
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { sortedByRank } from '../../../util/collections.ts';
import { hashText, mixHashes } from '../../../util/hash.ts';
import type { Steps } from '../../../util/steps.ts';
import { compareText } from '../../../util/text.ts';
import { type Profile, runsInScheduler } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { violatingVictims } from '../disruption-budgets.ts';
import { enforcedFilters } from '../filter-runner.ts';
import { type Candidate, reviewCandidate } from './candidate.ts';
import { DryRun } from './dry-run.ts';
import type { Veto } from './protection.ts';

export type NoPreemption = (
  | { readonly code: 'switchedOff' | 'never' | 'unresolvable' | 'noVictims' }
  | { readonly code: 'underWay'; readonly node: string }
  | { readonly code: 'vetoed'; readonly node: string; readonly veto: Veto }
) & {
  /** When the first veto ends, if time alone ends one. */
  readonly until?: number;
};

export type Preemption = Candidate | NoPreemption;

function startOf(pod: Pod, now: number): number {
  return pod.startedAt ?? now;
}

export function byImportance(now: number): (a: Pod, b: Pod) => number {
  return (a, b) => b.priority - a.priority || startOf(a, now) - startOf(b, now) || compareText(a.key, b.key);
}

/** Of the pods of lower priority, those whose budget is used up are spared first, and then the most important. */
function victimsOn(node: NodeInfo, pod: Pod, dryRun: DryRun, { cluster, now }: Context): Candidate | undefined {
  const compare = byImportance(now);
  const lower = [...node.placements]
    .filter((each) => each.pod.priority < pod.priority)
    .toSorted((a, b) => compare(a.pod, b.pod));
  if (lower.length === 0) return undefined;
  const violating = violatingVictims(
    lower.map((each) => each.pod),
    cluster,
  );
  const inOrder = lower.toSorted((a, b) => Number(violating.has(b.pod)) - Number(violating.has(a.pod)));
  const victims = dryRun.victimsAmong(node, inOrder);
  if (!victims?.length) return undefined;
  const violations = victims.filter((victim) => violating.has(victim)).length;
  return { nodeName: node.name, victims: victims.toSorted(compare), violations };
}

/** Lower is better, and an earlier entry outweighs all later ones. */
function costsOf({ victims, violations }: Candidate, { brokenBy }: Profile, now: number): number[] {
  const [first] = victims;
  const priorities = victims.reduce((sum, { priority }) => sum + priority + 2 ** 31, 0);
  return [
    violations,
    brokenBy?.(victims) ?? 0,
    first?.priority ?? 0,
    priorities,
    victims.length,
    first ? -startOf(first, now) : 0,
  ];
}

export function isMakingRoom(pod: Pod, cluster: Cluster): boolean {
  const others = cluster.nodes.get(pod.nominatedNodeName)?.placements ?? [];
  return [...others].some(({ pod: other }) => other.terminating && other.priority < pod.priority);
}

export function* planPreemption(pod: Pod, profile: Profile, context: Context): Steps<Preemption> {
  const { cluster, now } = context;
  if (!profile.dryRun) return { code: 'switchedOff' };
  if (!pod.mayPreempt) return { code: 'never' };
  if (isMakingRoom(pod, cluster)) return { code: 'underWay', node: pod.nominatedNodeName };

  // kube-scheduler's dry run knows only its own filters.
  const uses = enforcedFilters(profile.filters, pod, now).filter(runsInScheduler);
  const dryRun = new DryRun(pod, uses, context);
  const resolvable = cluster.nodes.all().filter((node) => dryRun.runner.check(node)?.status.resolvable);
  if (resolvable.length === 0) return { code: 'unresolvable' };

  const { minCandidateNodesAbsolute, minCandidateNodesPercentage } = profile.dryRun;
  const enough = Math.max(
    minCandidateNodesAbsolute,
    Math.floor((resolvable.length * minCandidateNodesPercentage) / 100),
  );
  const offset = mixHashes(hashText(pod.key), 0) % resolvable.length;
  const candidates: Candidate[] = [];
  let hasHarmless = false;
  const budgets = Array.from(cluster.stores.PodDisruptionBudget.values(), (budget) => [
    [budget.key, budget.selector, budget.disruptionsAllowed],
    [...budget.disruptedPods.keys()],
  ]);
  const memo = dryRun.runner.memo<Candidate | undefined>(victimsOn, [pod.priority, now, budgets]);
  const compute = (node: NodeInfo): Candidate | undefined =>
    node.exists ? victimsOn(node, pod, dryRun, context) : undefined;
  const candidateOn = memo?.around(compute) ?? compute;
  for (const node of [...resolvable.slice(offset), ...resolvable.slice(0, offset)]) {
    const candidate = candidateOn(node);
    if (candidate) candidates.push(candidate);
    hasHarmless ||= candidate?.violations === 0;
    if (candidates.length >= enough && hasHarmless) break;
    yield;
  }

  const [some] = candidates;
  const general = some && profile.vetoesAll?.(context);
  if (general) return { code: 'vetoed', node: some.nodeName, veto: general };
  let first: NoPreemption | undefined;
  let until: number | undefined;
  for (const candidate of sortedByRank(candidates, (each) => costsOf(each, profile, now))) {
    const { veto } = reviewCandidate(pod, profile, candidate, context);
    if (!veto) return candidate;
    first ??= { code: 'vetoed', node: candidate.nodeName, veto };
    if (veto.until !== undefined) until = Math.min(veto.until, until ?? Infinity);
    yield;
  }
  return first ? { ...first, until } : { code: 'noVictims' };
}
