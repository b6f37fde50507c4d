import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { type Pod, renamedPod } from '../../../cluster/model/pods/pod.ts';
import { removePod } from '../../../scheduling/cycle/bind-pod.ts';
import { NodeSample } from '../../../scheduling/cycle/node-sample.ts';
import { ScheduleResult, fitTest, schedulePod } from '../../../scheduling/cycle/schedule-pod.ts';
import { summarize } from '../../../scheduling/cycle/summary.ts';
import { profileOf } from '../../../scheduling/groups/profile-of.ts';
import type { Profile } from '../../../scheduling/policy/policy.ts';
import { asksBerth } from '../../../scheduling/policy/schedulers.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { NONE, groupBy } from '../../../util/collections.ts';
import { GroupCount } from '../../check/group.ts';
import { hasPreferences, type Preference, Preferences } from '../../check/preferences.ts';
import type { AvailabilityCost, MoveJudge } from './availability.ts';
import type { StuckCause } from './causes.ts';
import { type Goal, type Intent, type Move, isOptional } from './move.ts';
import type { Planning } from './planning.ts';
import { choiceOf, type SchedulerChoice } from './scheduler-choice.ts';
import { type SideEffectTest, sideEffectTest } from './side-effects.ts';

export interface Refused {
  readonly cause: StuckCause;
  /** Another replica that leaves the same domains would fare alike. */
  readonly holdsForReplicas?: boolean;
  /** After a search in a given order: the nodes that would leave its workload no easier to lose. */
  readonly isSafe?: NodeTest;
}

export interface Search {
  /** Whether the plan allows the node. By default it allows all. */
  readonly isOpen?: (nodeName: string) => boolean;
  /** Those of the nodes to try that pass a test, best first. By default the pod's scores decide. */
  readonly order?: (passes: NodeTest) => Iterable<string>;
}

export type NodeTest = (nodeName: string) => boolean;

/** One pod, taken off its node on a fork. It is good until the cluster changes. */
export class MoveSimulation {
  readonly #pod: Pod;
  readonly #goal: Goal;
  readonly #planning: Planning;
  readonly #before: Context;
  readonly #without: Context;
  readonly #replacement: Pod;
  readonly #profile: Profile;
  readonly #counts: readonly GroupCount[];
  readonly #serves: NodeTest | undefined;
  readonly #preferences: Preferences | undefined;
  readonly #availability: MoveJudge;
  #sideEffectOn: SideEffectTest | undefined;
  #unsupported: string | undefined;

  constructor({ pod, goal, baseline }: Omit<Intent, 'to'>, planning: Planning, before: Context) {
    const { cluster, now } = before;
    const placement = cluster.placements.of(pod.uid);
    this.#pod = pod;
    this.#goal = goal;
    this.#planning = planning;
    this.#before = before;
    this.#without = { ...before, cluster: cluster.fork(), onUnjudged: (what) => (this.#unsupported = what) };
    removePod(pod, this.#without.cluster);
    this.#replacement = planning.nextPods.replacing(pod, now).pod;
    this.#profile = profileOf(this.#replacement, planning.schedulers, cluster);
    this.#counts = planning.groupsOf(pod).map((group) => group.countIn(cluster));
    const splits = this.#counts.flatMap(({ group }) => (group.filter ? [] : group.distribution.topologyKey));
    this.#availability = planning.availability.judge(
      { pod, replacement: this.#replacement, goal, baseline },
      splits,
      cluster,
    );
    this.#serves = placement && goal.servedBy(placement, before);
    this.#preferences = hasPreferences(pod) ? new Preferences(pod, planning.schedulers, before) : undefined;
  }

  /** Judges a destination that was found earlier. */
  prove({ to, allowed }: Intent): Move | Refused {
    if (!this.#serves) return { cause: { code: 'notNeeded' } };
    if (!this.#isSteered) {
      const isOpen = allowed && ((name: string): boolean => allowed.includes(name));
      const move = this.#foretell(isOpen);
      return 'cause' in move ? move : { ...move, mayLandOn: this.#acceptableNodes() };
    }
    const node = this.#without.cluster.nodes.get(to);
    if (!node) return { cause: { code: 'nodeGone', node: to } };
    if (fitTest(this.#replacement, this.#profile, this.#without)(node))
      return this.#serves(to) ? this.#moveTo(to) : { cause: { code: 'noGain' } };
    const { refused } = schedulePod(this.#replacement, this.#profile, this.#without).diagnosis;
    return { cause: { code: 'doesNotFit', node: to, reasons: refused.get(node)?.status.reasons ?? [] } };
  }

  find({ isOpen, order }: Search = {}): Move | Refused {
    if (!this.#isSteered) return this.#foretell(isOpen);
    const helps = this.#helps(isOpen);
    if (order) return this.#firstInOrder(order, helps);

    const accepts = ({ name }: NodeInfo): boolean => helps(name);
    const nodes = this.#without.cluster.nodes.all().filter(({ name }) => name !== this.#pod.nodeName);
    const search = (sample?: NodeSample): ScheduleResult =>
      schedulePod(this.#replacement, this.#profile, this.#without, { nodes, accepts, sample });
    let result = search(this.#planning.sample);
    let found = this.#firstMove(this.#bestFirst(result));
    const wasSampled = result.diagnosis.fitting.length + result.diagnosis.refused.size < nodes.length;
    if (wasSampled && !(found && 'to' in found)) found = this.#firstMove(this.#bestFirst((result = search())));
    const { diagnosis } = result;
    return (
      found ?? {
        cause:
          diagnosis.fitting.length > 0 ? { code: 'noGain' } : { code: 'fitsNowhere', summary: summarize(diagnosis) },
        holdsForReplicas: ![...diagnosis.refused.values()].some(({ status }) => status.byName),
      }
    );
  }

  /** Only if no safe node will do is the best of all nodes judged, to tell what is in the way. */
  #firstInOrder(order: NonNullable<Search['order']>, helps: NodeTest): Move | Refused {
    const isSafe: NodeTest = (name) => this.#costOn(name).cause === undefined;
    const fits = fitTest(this.#replacement, this.#profile, this.#without);
    const mayGoTo: NodeTest = (name) => {
      const node = this.#without.cluster.nodes.get(name);
      return node !== undefined && fits(node) && helps(name);
    };
    // With every cheap test in the search, its first node nearly always does, and the others need no sorting.
    let worse: StuckCause | undefined;
    const makesNothingWorse: NodeTest = (name) => {
      const cause = this.#whatGetsWorse(name);
      worse ??= cause;
      return !cause;
    };
    const found = this.#firstMove(order((name) => isSafe(name) && mayGoTo(name) && makesNothingWorse(name)));
    if (found) return 'to' in found ? found : { ...found, isSafe };
    const [unsafe] = worse ? [] : order((name) => !isSafe(name) && mayGoTo(name));
    const harm = unsafe === undefined ? undefined : this.#costOn(unsafe).cause;
    return { cause: worse ?? harm ?? { code: 'noRemainingNode' }, isSafe };
  }

  #costOn(name: string): AvailabilityCost {
    const node = this.#without.cluster.nodes.get(name);
    return node ? this.#availability.on(node.object) : { waivers: NONE };
  }

  get #isSteered(): boolean {
    return this.#planning.steersAll ?? asksBerth(this.#replacement, this.#planning.schedulers);
  }

  #helps(isOpen: NodeTest = () => true): NodeTest {
    return (name) => name !== this.#pod.nodeName && isOpen(name) && this.#serves?.(name) === true;
  }

  /** berth cannot steer the pods of another scheduler, so every node that it may choose must do. */
  #foretell(isOpen: NodeTest | undefined): Move | Refused {
    const helps = this.#helps(isOpen);
    const result = schedulePod(this.#replacement, this.#profile, this.#without);
    const choiceIn = (found: ScheduleResult): SchedulerChoice =>
      choiceOf(this.#replacement, this.#profile, found, this.#without.cluster.nodes.all().length);
    const { best, others } = choiceIn(result);
    const { schedulerName: scheduler } = this.#replacement;
    const notSteered = (node: string, harm?: StuckCause): Refused => ({
      cause: { code: 'notSteered', scheduler, node, harm },
    });
    const isSaving = this.#goal.urgency === 'saving';
    const isUnsafe = (node: string): boolean => isSaving && (this.#costOn(node).cause !== undefined || !helps(node));
    let unsafe = others.find(isUnsafe);
    let first: Move | undefined;
    // Hundreds of nodes may tie, and they need no proof if the move is refused anyway.
    for (const node of unsafe === undefined ? best : best.slice(0, 1)) {
      const move = helps(node) ? this.#moveTo(node) : notSteered(node);
      // With cordons, a first guess has shown that some other node would do.
      if ('cause' in move) return this.#planning.hasCordons && helps(node) ? notSteered(node, move.cause) : move;
      first ??= move;
    }
    if (!first) return { cause: { code: 'fitsNowhere', summary: summarize(result.diagnosis) } };
    if (unsafe === undefined && isSaving && this.#pod.podTerms.length > 0) {
      // The old pod still counts for affinity while it is terminating.
      const early = choiceIn(schedulePod(this.#replacement, this.#profile, this.#whileEnding()));
      unsafe = [...early.best, ...early.others].find(isUnsafe);
    }
    if (unsafe !== undefined) return notSteered(unsafe, this.#costOn(unsafe).cause);
    return { ...first, allowed: isOpen && !this.#planning.hasCordons ? [...best, ...others] : undefined };
  }

  #whileEnding(): Context {
    const cluster = this.#before.cluster.fork();
    cluster.set({ ...renamedPod(this.#pod, `${this.#pod.name} (terminating)`), terminating: true });
    removePod(this.#pod, cluster);
    return { ...this.#before, cluster };
  }

  /** It stays good when the cluster changes. */
  #acceptableNodes(): NodeTest {
    const helps = this.#helps();
    const names = this.#without.cluster.nodes.all().map(({ name }) => name);
    const acceptable = new Set(names.filter((name) => helps(name) && !this.#costOn(name).cause));
    return (name) => acceptable.has(name);
  }

  /** By score, among the nodes that do the most for the pod's splits. */
  #bestFirst(result: ScheduleResult): string[] {
    if (result.candidates.length === 0) return [];
    const splits = this.#counts.filter(({ group }) => !group.filter);
    const gainOn = (name: string): number => splits.reduce((sum, each) => sum + each.gain(this.#pod.nodeName, name), 0);
    const names = result.ranking.order().map((index) => result.candidates[index]?.name ?? '');
    return [...groupBy(names, gainOn)].toSorted(([a], [b]) => b - a).flatMap(([, alike]) => alike);
  }

  /** Or else why the first of the nodes will not do. */
  #firstMove(names: Iterable<string>): Move | Refused | undefined {
    let first: Refused | undefined;
    for (const name of names) {
      const move = this.#moveTo(name);
      if ('to' in move) return move;
      first ??= move;
    }
    return first;
  }

  #unmetOn(to: string): Preference[] {
    const node = this.#without.cluster.nodes.get(to);
    return (node && this.#preferences?.worseOn(node)) ?? [];
  }

  #whatGetsWorse(to: string): StuckCause | undefined {
    const { urgency } = this.#goal;
    const worse = this.#counts.find(
      (count) => (count.group.filter !== undefined || urgency !== 'required') && count.gain(this.#pod.nodeName, to) < 0,
    );
    if (worse) return { code: 'worsensGroup', rule: worse.group.rule };
    const [preference] = isOptional(urgency) ? this.#unmetOn(to) : [];
    return preference && { code: 'losesPreference', preference };
  }

  /** For a node that the replacement fits. */
  #moveTo(to: string): Move | Refused {
    const { schedulers, competingPods } = this.#planning;
    const [pod, replacement, goal] = [this.#pod, this.#replacement, this.#goal];
    if (this.#unsupported !== undefined) return { cause: { code: 'unsupported', what: this.#unsupported } };
    const { waivers, cause: harm } = this.#costOn(to);
    if (harm) return { cause: harm };
    const worse = this.#whatGetsWorse(to);
    if (worse) return { cause: worse };
    const unmetPreferences = this.#unmetOn(to);
    const competing = competingPods.against({ pod: replacement, to, vacated: pod.nodeName }, this.#without);
    if (competing) return { cause: { code: 'competingPod', pod: competing.key } };
    const move = { pod, replacement, to, goal, unmetPreferences, waivers, baseline: this.#availability.baseline };
    const cause = (this.#sideEffectOn ??= sideEffectTest(move, schedulers, this.#before))(to);
    return cause ? { cause } : move;
  }
}
