// Makes room for a pending pod on one node, by moving as few of that node's pods as will do.
import type { NodeInfo, Placement } from '../cache/node-info.ts';
import { profileOf } from '../check/schedulers.ts';
import { blockerOf } from '../explain/notes.ts';
import type { Pod } from '../model/pod.ts';
import type { FilterUse } from '../policy/policy.ts';
import { FilterRunner, type RuleStatus, enforcedFilters } from '../scheduler/filter-runner.ts';
import { filterNodes } from '../scheduler/filter.ts';
import { DryRun } from '../scheduler/preemption/dry-run.ts';
import { Ranking } from '../scheduler/rank.ts';
import { summarize } from '../scheduler/summary.ts';
import { gapsOf } from '../snapshot/gaps.ts';
import { sortedByRank } from '../util/collections.ts';
import type { Steps } from '../util/steps.ts';
import { plural } from '../util/text.ts';
import type { Draft } from './draft.ts';
import type { Goal } from './move.ts';
import { shareOfNode } from './size.ts';

/** Each failed try rules out one pod. On a full cluster all would fail. */
const MOST_TRIES = 1000;

export type Room = { readonly node: string } | { readonly obstacle: string };

interface Option {
  readonly node: NodeInfo;
  /** The pods that may leave, the smallest first. */
  readonly candidates: readonly Placement[];
  readonly leaving: readonly Pod[];
}

function goalOfRoom(pending: Pod): Goal {
  return {
    why: `to make room for ${pending.key}`,
    outweighsSplits: true,
    servedBy(_, { cluster }) {
      const current = cluster.stores.Pod.get(pending.key);
      return current?.uid === pending.uid && current.nodeName === '' && !current.terminating ? () => true : undefined;
    },
  };
}

function mayChange({ use, status }: RuleStatus): boolean {
  return status.resolvable || (!use.upstream && !status.fixed);
}

/** Returns the pod that could not move, and why, if one could not. */
function clear(
  { node, leaving }: Option,
  pending: Pod,
  uses: readonly FilterUse[],
  draft: Draft,
): [Pod, string] | undefined {
  const goal = goalOfRoom(pending);
  for (const [index, pod] of leaving.entries()) {
    // In the pending pod's zone, for example, the replacement may be in its way again.
    const isOpen = (to: string): boolean => {
      const cluster = draft.context.cluster.fork();
      for (const { uid } of leaving.slice(index)) cluster.placements.remove(uid);
      cluster.placements.place(pod, to, draft.context.now, false);
      return new FilterRunner(pending, uses, { ...draft.context, cluster }).passes(
        cluster.nodes.get(node.name) ?? node,
      );
    };
    const found = draft.tryToMove(pod, goal, { isOpen });
    if ('obstacle' in found) return [pod, found.obstacle];
  }
  return undefined;
}

export function* makeRoom(pending: Pod, draft: Draft): Steps<Room> {
  const { context, planning } = draft;
  const { cluster, now } = context;
  const blocker = blockerOf(pending, cluster)?.text ?? gapsOf(pending, cluster).gaps[0];
  if (blocker !== undefined) return { obstacle: blocker };
  const full = profileOf(pending, planning.schedulers, cluster);
  // Nobody is evicted for what ends by itself: a throttle, or a pod that is being deleted.
  const profile = { ...full, filters: full.filters.filter(({ rule }) => !rule.filter?.transient) };
  const soon = {
    ...context,
    cluster: cluster.without([...cluster.stores.Pod.values()].filter(({ terminating }) => terminating)),
  };
  const { fitting } = filterNodes(pending, profile, soon.cluster.nodes.all(), soon);
  const [best] = new Ranking(pending, profile, fitting, soon).topTwo();
  if (best) return { node: best.node.name };

  const diagnosis = filterNodes(pending, profile, cluster.nodes.all(), context);
  const uses = enforcedFilters(profile.filters, pending, now);
  const dryRun = new DryRun(pending, uses, context);
  const optionOf = (node: NodeInfo, candidates: readonly Placement[]): Option[] => {
    const leaving = dryRun.victimsAmong(node, candidates)?.toReversed();
    return leaving ? [{ node, candidates, leaving }] : [];
  };
  let options: Option[] = [];
  let obstacle: string | undefined;
  for (const [node, refusal] of diagnosis.refused) {
    if (!mayChange(refusal)) continue;
    const all = sortedByRank([...node.placements], ({ pod }) => [shareOfNode(pod.requests, node)]);
    const found = optionOf(
      node,
      all.filter(({ pod }) => draft.obstacleTo(pod) === undefined),
    );
    options.push(...found);
    const fixed = found.length === 0 && obstacle === undefined ? dryRun.victimsAmong(node, all) : undefined;
    for (const pod of fixed ?? [])
      obstacle ??= draft.obstacleTo(pod) && `${pod.key} must stay on ${node.name}: ${draft.obstacleTo(pod)}`;
    yield;
  }

  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const [option, ...others] = options.toSorted((a, b) => a.leaving.length - b.leaving.length);
    if (!option) break;
    if (option.leaving.length > draft.movesLeft)
      return {
        obstacle: `it takes at least ${plural(option.leaving.length, 'move')}, and the limit is ${draft.movesLeft}`,
      };
    const attempt = draft.fork();
    const [stuck, why] = clear(option, pending, uses, attempt) ?? [];
    if (!stuck) {
      const { name } = option.node;
      const rival = planning.rivals.against({ pod: pending, to: name, vacated: name }, attempt.context);
      if (rival && rival.priority > pending.priority) {
        [obstacle, options] = [`the pending pod ${rival.key} has a higher priority, and would take the room`, others];
        continue;
      }
      for (const move of attempt.moves) draft.add(move);
      return { node: name };
    }
    if (tries === 0) obstacle = `${stuck.key} cannot leave ${option.node.name}: ${why}`;
    options = [
      ...others,
      ...optionOf(
        option.node,
        option.candidates.filter(({ pod }) => pod !== stuck),
      ),
    ];
    yield;
  }
  return { obstacle: obstacle ?? `moving other pods would not help: ${summarize(diagnosis)}` };
}
