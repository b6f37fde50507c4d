// Gathers why a pod goes to its node, from the calls that lead to its bind.
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { ByRule, PlacementRecord } from '../../cluster/model/pods/placement-record.ts';
import { type Pod, belongsToNode } from '../../cluster/model/pods/pod.ts';
import { FilterRunner, isEnforced } from '../../scheduling/cycle/filter-runner.ts';
import { filterNodes, runnerFor } from '../../scheduling/cycle/filter.ts';
import { Ranking } from '../../scheduling/cycle/rank.ts';
import { chooseAmong } from '../../scheduling/cycle/schedule-pod.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { increment, sortedByRank, sumOf } from '../../util/collections.ts';
import { victimsOf } from '../proposals.ts';
import type { Proposal } from '../protocol/wire.ts';
import type { Attempt, Choice } from './attempts.ts';

const MOST_RULES = 3;
const MOST_VICTIMS = 3;

function largestOf(amounts: Iterable<readonly [string, number]>): ByRule | undefined {
  const nonZero = [...amounts].filter(([, amount]) => amount !== 0);
  const kept = sortedByRank(nonZero, ([, amount]) => [-Math.abs(amount)]).slice(0, MOST_RULES);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** kube-scheduler does not say why it left a node out of its call, so without a `sample` every node is judged here. */
function refusalsOf(
  pod: Pod,
  profile: Profile,
  sample: readonly NodeInfo[] | undefined,
  { cluster, now }: Context,
): ByRule | undefined {
  const counts = new Map<string, number>();
  for (const { use } of filterNodes(pod, profile, sample ?? cluster.nodes.all(), { cluster, now }).refused.values())
    increment(counts, use.name);
  return largestOf(counts);
}

/** What to record of a filter call in which `fit` nodes passed. `sample` is set if the call offered only a sample. */
export function fitOf(
  pod: Pod,
  profile: Profile,
  fit: number,
  sample: readonly NodeInfo[] | undefined,
  context: Context,
): Attempt['found'] {
  // A DaemonSet's pod has no choice of nodes, and its rollout would judge every node for each.
  const isWorthExplaining = fit === 1 && !belongsToNode(pod);
  return {
    fit,
    sample: sample?.length,
    refused: isWorthExplaining ? refusalsOf(pod, profile, sample, context) : undefined,
  };
}

/** It is kept until the bind, so it holds on to one byte for each score. */
function pointsOf({ nodes, byRule }: Ranking): (nodeName: string) => Map<string, number> | undefined {
  const uses = byRule.map(({ use }) => use);
  const table = new Uint8Array(nodes.length * uses.length);
  for (const [row, { scores }] of byRule.entries()) table.set(scores, row * nodes.length);
  return (nodeName) => {
    const index = nodes.findIndex(({ name }) => name === nodeName);
    if (index < 0) return undefined;
    return new Map(uses.map(({ name, weight }, row) => [name, weight * (table[row * nodes.length + index] ?? 0)]));
  };
}

export function scoresOf(ranking: Ranking): NonNullable<Attempt['scores']> {
  const topTwo = ranking.topTwo().map(({ node, total }) => ({ node: node.name, total }));
  return { topTwo, pointsOn: pointsOf(ranking) };
}

function scoringOf(scores: Attempt['scores'], nodeName: string): Pick<PlacementRecord, 'total' | 'runnerUp' | 'lead'> {
  const points = scores?.pointsOn(nodeName);
  if (!scores || !points) return {};
  const runnerUp = scores.topTwo.find(({ node }) => node !== nodeName);
  const others = runnerUp && scores.pointsOn(runnerUp.node);
  const lead = others && largestOf(Array.from(points, ([rule, own]) => [rule, own - (others.get(rule) ?? 0)]));
  return { total: sumOf(points.values(), (each) => each), runnerUp, lead };
}

/** Undefined if no node fits. */
export function choiceAmong(
  pod: Pod,
  profile: Profile,
  fitting: readonly NodeInfo[],
  context: Context,
): Choice | undefined {
  const { best, ranking } = chooseAmong(pod, profile, fitting, context);
  if (!best) return undefined;
  const scoring = fitting.length > 1 ? scoringOf(scoresOf(ranking), best.name) : {};
  return { node: best.name, found: { ...fitOf(pod, profile, fitting.length, undefined, context), ...scoring } };
}

/** The cause must be noted now, as the node fits once its victims are gone. */
export function preemptionsOf(
  pod: Pod,
  profile: Profile,
  allowed: readonly Proposal[],
  context: Context,
): Attempt['preemptions'] {
  const runner = runnerFor(pod, profile, context);
  return new Map(
    allowed.map((proposal) => {
      const node = context.cluster.nodes.get(proposal.nodeName);
      const refusal = node && runner.check(node);
      const own = victimsOf(proposal, context.cluster).filter(({ namespace }) => namespace === pod.namespace);
      const preempted = {
        count: proposal.victimUids.length,
        names: own.slice(0, MOST_VICTIMS).map(({ name }) => name),
        reason: refusal?.status.reasons.join(', '),
        rule: refusal?.use.name,
      };
      return [proposal.nodeName, preempted];
    }),
  );
}

/** What to record of a filter call that offered only the pod's nominated node. `isOwn` says that berth nominated it. */
export function nominationOf(
  node: string,
  isOwn: boolean,
  choice: Choice | undefined,
  preemptions: Attempt['preemptions'],
): Attempt['found'] {
  const preempted = preemptions?.get(node);
  if (isOwn) return { via: 'steered', preempted, ...(choice?.node === node && choice.found) };
  return { via: preempted ? 'preempted' : 'nominated', preempted };
}

function waivedOn(node: NodeInfo, pod: Pod, { filters }: Profile, context: Context): string[] | undefined {
  const lapsed = filters.filter((use) => !use.audit && !isEnforced(use, pod, context.now));
  const waived = lapsed.filter((use) => new FilterRunner(pod, [use], context).check(node)).slice(0, MOST_RULES);
  return waived.length > 0 ? waived.map(({ name }) => name) : undefined;
}

export function recordOf(
  pod: Pod,
  profile: Profile,
  attempt: Attempt | undefined,
  node: NodeInfo,
  context: Context,
): PlacementRecord {
  return {
    profile: profile.name,
    uid: pod.uid,
    ...attempt?.found,
    ...scoringOf(attempt?.scores, node.name),
    waived: waivedOn(node, pod, profile, context),
  };
}
