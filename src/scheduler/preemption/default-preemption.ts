// kube-scheduler's DefaultPreemption, followed by berth's review: what would be evicted for a pod, and where.
import type { Cluster } from '../../cache/cluster.ts';
import type { NodeInfo } from '../../cache/node-info.ts';
import type { Pod } from '../../model/pod.ts';
import { type FilterUse, type Profile, runsInScheduler } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { hashText, mixHashes } from '../../util/hash.ts';
import type { Steps } from '../../util/steps.ts';
import { compareText } from '../../util/text.ts';
import { violatingVictims } from '../disruption-budgets.ts';
import { FilterRunner, enforcedFilters } from '../filter-runner.ts';
import { type Candidate, reviewCandidate } from './candidate.ts';

export type Preemption = Candidate | { readonly obstacle: string };

function startOf(pod: Pod, now: number): number {
  return pod.startedAt ?? now;
}

function byImportance(now: number): (a: Pod, b: Pod) => number {
  return (a, b) => b.priority - a.priority || startOf(a, now) - startOf(b, now) || compareText(a.key, b.key);
}

/** Takes every pod of lower priority off the node, then puts back as many as leave room, the most important first. */
function victimsOn(node: NodeInfo, pod: Pod, uses: readonly FilterUse[], context: Context): Candidate | undefined {
  const { cluster, now } = context;
  const lower = new Map(
    [...node.placements].filter((each) => each.pod.priority < pod.priority).map((each) => [each.pod, each]),
  );
  if (lower.size === 0) return undefined;
  const sorted = [...lower.keys()].toSorted(byImportance(now));
  const violating = violatingVictims(sorted, cluster);
  const fork = cluster.fork();
  const fits = (): boolean => {
    const changed = fork.nodes.get(node.name);
    return changed !== undefined && !new FilterRunner(pod, uses, { ...context, cluster: fork }).check(changed);
  };
  for (const { uid } of sorted) fork.placements.remove(uid);
  if (!fits()) return undefined;

  const victims: Pod[] = [];
  for (const other of [...violating, ...sorted.filter((each) => !violating.has(each))]) {
    fork.placements.place(other, node.name, lower.get(other)?.since ?? now, false);
    if (fits()) continue;
    fork.placements.remove(other.uid);
    victims.push(other);
  }
  if (victims.length === 0) return undefined;
  const violations = victims.filter((victim) => violating.has(victim)).length;
  return { nodeName: node.name, victims: victims.toSorted(byImportance(now)), violations };
}

/** Lower is better, and an earlier entry outweighs all later ones. */
function costsOf({ victims, violations }: Candidate, now: number): number[] {
  const [first] = victims;
  const priorities = victims.reduce((sum, { priority }) => sum + priority + 2 ** 31, 0);
  return [violations, first?.priority ?? 0, priorities, victims.length, first ? -startOf(first, now) : 0];
}

function cheapest(candidates: readonly Candidate[], now: number): Candidate | undefined {
  const compare = (a: number[], b: number[]): number => a.map((cost, at) => cost - (b[at] ?? 0)).find(Boolean) ?? 0;
  return candidates
    .map((candidate) => ({ candidate, costs: costsOf(candidate, now) }))
    .toSorted((a, b) => compare(a.costs, b.costs))[0]?.candidate;
}

export function isMakingRoom(pod: Pod, cluster: Cluster): boolean {
  const others = cluster.nodes.get(pod.nominatedNodeName)?.placements ?? [];
  return [...others].some(({ pod: other }) => other.terminating && other.priority < pod.priority);
}

export function* planPreemption(pod: Pod, profile: Profile, context: Context): Steps<Preemption> {
  const { cluster, now } = context;
  if (!profile.dryRun) return { obstacle: "kube-scheduler's configuration switches DefaultPreemption off" };
  if (!pod.mayPreempt) return { obstacle: 'the pod has preemptionPolicy: Never' };
  if (isMakingRoom(pod, cluster))
    return { obstacle: `it is waiting for its victims on ${pod.nominatedNodeName} to end` };

  // kube-scheduler's dry run knows only its own filters.
  const uses = enforcedFilters(profile.filters, pod, now).filter(runsInScheduler);
  const runner = new FilterRunner(pod, uses, context);
  const resolvable = cluster.nodes.all().filter((node) => runner.check(node)?.status.resolvable);
  if (resolvable.length === 0) {
    return { obstacle: "no node fails only for causes that kube-scheduler's preemption can remove" };
  }

  const { minCandidateNodesAbsolute, minCandidateNodesPercentage } = profile.dryRun;
  const enough = Math.max(
    minCandidateNodesAbsolute,
    Math.floor((resolvable.length * minCandidateNodesPercentage) / 100),
  );
  const offset = mixHashes(hashText(pod.key), 0) % resolvable.length;
  const allowed: Candidate[] = [];
  let [found, harmless] = [0, 0];
  let obstacle = 'evicting pods of lower priority would not make room on any node';
  for (const node of [...resolvable.slice(offset), ...resolvable.slice(0, offset)]) {
    const candidate = node.exists ? victimsOn(node, pod, uses, context) : undefined;
    if (candidate) {
      const { veto } = reviewCandidate(pod, profile, candidate, context);
      if (veto) obstacle = `berth would veto it (${veto.cause} on ${node.name}: ${veto.detail})`;
      else allowed.push(candidate);
      if (candidate.violations === 0) harmless++;
      if (++found >= enough && harmless > 0) break;
    }
    yield;
  }
  return cheapest(allowed, now) ?? { obstacle };
}
