import type { NodeInfo } from '../cache/node-info.ts';
import type { GroupCount } from '../check/group.ts';
import { type Schedulers, asksBerth, profileOf } from '../check/schedulers.ts';
import type { Pod } from '../model/pod.ts';
import { replacementOf } from '../model/replicas.ts';
import type { Profile } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { filterNodes, runnerFor } from '../scheduler/filter.ts';
import { Ranking } from '../scheduler/rank.ts';
import { summarize } from '../scheduler/summary.ts';
import { removePod } from '../simulate/binding.ts';
import type { NodeSample } from '../simulate/node-sample.ts';
import { groupBy } from '../util/collections.ts';
import { harmToOthers } from './harm.ts';
import type { Constraints, Goal } from './move.ts';
import type { Rivals } from './rivals.ts';

/** Where a pod would go, or why it cannot. */
export type Destination = { readonly to: string } | { readonly obstacle: string; readonly holdsForReplicas?: boolean };

export interface Search {
  /** Whether the plan allows the node. By default it allows all. */
  readonly isOpen?: (nodeName: string) => boolean;
  /** The nodes to try, best first. By default the pod's scores decide. */
  readonly order?: readonly string[];
}

export const NO_GAIN = 'no node that it fits would do better than its own';

/** One pod, taken off its node on a fork. It is good until the cluster changes. */
export class Trial {
  readonly #pod: Pod;
  readonly #goal: Goal;
  readonly #schedulers: Schedulers;
  readonly #rivals: Rivals;
  readonly #before: Context;
  readonly #without: Context;
  readonly #replacement: Pod;
  readonly #profile: Profile;
  readonly #counts: readonly GroupCount[];
  readonly #serves: ((nodeName: string) => boolean) | undefined;
  #unjudged: string | undefined;

  constructor(pod: Pod, goal: Goal, constraints: Constraints, before: Context) {
    const { cluster, now } = before;
    const placement = cluster.placements.of(pod.uid);
    this.#pod = pod;
    this.#goal = goal;
    this.#schedulers = constraints.schedulers;
    this.#rivals = constraints.rivals;
    this.#before = before;
    this.#without = { ...before, cluster: cluster.fork(), onUnjudged: (what) => (this.#unjudged = what) };
    removePod(pod, this.#without.cluster);
    this.#replacement = replacementOf(pod, now);
    this.#profile = profileOf(pod, this.#schedulers, cluster);
    this.#counts = constraints.groupsOf(pod).map((group) => group.countIn(cluster));
    this.#serves = placement && goal.servedBy(placement, before);
  }

  /** Why the pod must not move to this node, if it must not. */
  objectionTo(nodeName: string): string | undefined {
    if (!this.#serves) return 'it does not need to move any more';
    const node = this.#without.cluster.nodes.get(nodeName);
    if (!node) return `the node ${nodeName} is gone`;
    const refused = runnerFor(this.#replacement, this.#profile, this.#without).check(node);
    if (refused) return `${nodeName} does not fit: ${refused.status.reasons.join(', ')}`;
    return this.#serves(nodeName) ? this.#harmOn(nodeName) : NO_GAIN;
  }

  find(sample: NodeSample, { isOpen = () => true, order }: Search = {}): Destination {
    const helps = (name: string): boolean =>
      name !== this.#pod.nodeName && isOpen(name) && this.#serves?.(name) === true;
    if (!asksBerth(this.#pod, this.#schedulers)) return this.#foretell(helps);
    if (order)
      return this.#firstHarmless(this.#fitting(order, helps)) ?? { obstacle: 'no node that stays can take it' };
    const sampled = this.#firstHarmless(this.#bestFirst(this.#sampleOf(sample, helps)));
    if (sampled && 'to' in sampled) return sampled;
    const others = this.#without.cluster.nodes.all().filter(({ name }) => name !== this.#pod.nodeName);
    const diagnosis = filterNodes(this.#replacement, this.#profile, others, this.#without);
    const helping = diagnosis.fitting.filter(({ name }) => helps(name));
    return (
      this.#firstHarmless(this.#bestFirst(helping)) ?? {
        obstacle: diagnosis.fitting.length > 0 ? NO_GAIN : `no other node can take it: ${summarize(diagnosis)}`,
        holdsForReplicas: ![...diagnosis.refused.values()].some(({ status }) => status.byName),
      }
    );
  }

  /** berth cannot steer the pods of another scheduler, so every node that ties for its best score must do. */
  #foretell(helps: (nodeName: string) => boolean): Destination {
    const diagnosis = filterNodes(this.#replacement, this.#profile, this.#without.cluster.nodes.all(), this.#without);
    const ranking = new Ranking(this.#replacement, this.#profile, diagnosis.fitting, this.#without);
    const [best] = ranking.topTwo();
    if (!best) return { obstacle: `no other node can take it: ${summarize(diagnosis)}` };
    for (const { name } of diagnosis.fitting.filter((_, index) => ranking.totals[index] === best.total)) {
      const obstacle = helps(name)
        ? this.#harmOn(name)
        : `its scheduler ${this.#pod.schedulerName} may put it on ${name}`;
      if (obstacle !== undefined) return { obstacle };
    }
    return { to: best.node.name };
  }

  /** Empty while the plan is still short enough to score every node. */
  #sampleOf(sample: NodeSample, helps: (nodeName: string) => boolean): NodeInfo[] {
    const nodes = this.#without.cluster.nodes.all();
    const size = sample.sizeFor(this.#profile, nodes);
    if (size >= nodes.length) return [];
    const runner = runnerFor(this.#replacement, this.#profile, this.#without);
    return sample.take(size, nodes, (node) => runner.passes(node) && helps(node.name));
  }

  *#fitting(names: readonly string[], helps: (nodeName: string) => boolean): Iterable<string> {
    const runner = runnerFor(this.#replacement, this.#profile, this.#without);
    for (const name of names) {
      const node = this.#without.cluster.nodes.get(name);
      if (node && runner.passes(node) && helps(name)) yield name;
    }
  }

  /** By score, among the nodes that do the most for the pod's splits. */
  #bestFirst(nodes: readonly NodeInfo[]): string[] {
    if (nodes.length === 0) return [];
    const ranking = new Ranking(this.#replacement, this.#profile, nodes, this.#without);
    const splits = this.#counts.filter(({ group }) => !group.filter);
    const gainOn = (name: string): number => splits.reduce((sum, each) => sum + each.gain(this.#pod.nodeName, name), 0);
    const names = ranking.order().map((index) => nodes[index]?.name ?? '');
    return [...groupBy(names, gainOn)].toSorted(([a], [b]) => b - a).flatMap(([, alike]) => alike);
  }

  #firstHarmless(names: Iterable<string>): Destination | undefined {
    let obstacle: string | undefined;
    for (const name of names) {
      const harm = this.#harmOn(name);
      if (harm === undefined) return { to: name };
      obstacle ??= harm;
    }
    return obstacle === undefined ? undefined : { obstacle };
  }

  #harmOn(to: string): string | undefined {
    if (this.#unjudged !== undefined) return `berth cannot judge ${this.#unjudged}`;
    const worse = this.#counts.find(
      (count) =>
        (count.group.filter !== undefined || !this.#goal.outweighsSplits) && count.gain(this.#pod.nodeName, to) < 0,
    );
    if (worse) return `moving it would take its group further from ${worse.group.rule}`;
    const rival = this.#rivals.against({ pod: this.#replacement, to, vacated: this.#pod.nodeName }, this.#without);
    if (rival) return `the pending pod ${rival.key} could then take its place`;
    return harmToOthers({ pod: this.#pod, to }, this.#schedulers, this.#before);
  }
}
