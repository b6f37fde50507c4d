// kube-scheduler's queue, with berth behind it: it tries the pending pods in order, preempts, and binds.
import { type Pod, isBehindPolicyGate } from '../../../cluster/model/pods/pod.ts';
import { bindPod } from '../../../scheduling/cycle/bind-pod.ts';
import { isEnforced } from '../../../scheduling/cycle/filter-runner.ts';
import { NodeSample } from '../../../scheduling/cycle/node-sample.ts';
import { planPreemption } from '../../../scheduling/cycle/preemption/default-preemption.ts';
import { groupNameOf } from '../../../scheduling/groups/group.ts';
import { backfillUseOf } from '../../../scheduling/groups/hold.ts';
import { profileOf } from '../../../scheduling/groups/profile-of.ts';
import type { GroupPlacement } from '../../../scheduling/groups/search.ts';
import { type ConfiguredFilter, type Profile, withFilters } from '../../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { entryOf } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { whyNotTried } from '../../diagnosis/notes.ts';
import { DisruptionController } from '../../pod-lifecycle/budgets.ts';
import { attempt } from './attempt.ts';
import type { SimulationEvent, Wait } from './events.ts';
import { type FailedAttempt, FailedAttempts, type Lookalikes } from './failed-attempts.ts';
import { GroupAttempts } from './group-attempts.ts';
import { type SchedulerLoop, Simulation, type Waiting } from './simulation.ts';

/** kube-scheduler's longest back-off. */
const BACKOFF_MS = 10_000;
/** How long a refusal that should end by itself is waited out, after the last pod was placed. */
const PATIENCE_MS = 900_000;
/** After so many steps in time, a retry comes no sooner than this part of the time so far, so that many waits share a round. */
const COARSE = { afterSteps: 50, leastStep: 0.1 };

export interface SchedulerOptions {
  readonly schedulers: Schedulers;
  /** Filters of the scenario's own, for every pod. */
  readonly filters?: readonly ConfiguredFilter[];
  /** Whether all that matters of the pod is that it fits. */
  readonly onlyCounts?: (pod: Pod) => boolean;
  /** Every wait ends on time, however many rounds that takes. */
  readonly isExact?: boolean;
  readonly onProgress?: (tried: number, queued: number) => void;
}

/** What is kept of a pending pod from one attempt to the next. */
interface Queued {
  readonly profile: Profile;
  /** Looked up once it is needed. It is not kept if it changes with time, as a maxWait runs out. */
  lookalikes?: Lookalikes;
  /** The key of its group, if that may have to start whole. */
  readonly group: string | undefined;
  /** When each of its filters' maxWait ends. */
  readonly waitsEnd: readonly number[];
  last?: FailedAttempt;
}

function failureOf(pod: Pod, { summary }: { readonly summary: string }): FailedAttempt {
  return { cause: { code: isBehindPolicyGate(pod) ? 'gated' : 'unschedulable', summary } };
}

export class Scheduler implements SchedulerLoop {
  readonly #simulation: Simulation;
  readonly #options: SchedulerOptions;
  readonly #budgets: DisruptionController;
  readonly #failed = new FailedAttempts();
  readonly #groups: GroupAttempts;
  readonly #sample = new NodeSample();
  readonly #queued = new WeakMap<Waiting, Queued>();
  readonly #hasBackfill: boolean;
  #isHoldCurrent = false;
  #placedAt: number;
  #tried = 0;
  #steps = 0;

  constructor(simulation: Simulation, budgets: DisruptionController, options: SchedulerOptions) {
    const { policy } = options.schedulers;
    this.#simulation = simulation;
    this.#options = options;
    this.#budgets = budgets;
    this.#groups = new GroupAttempts(simulation, options.schedulers, options.filters ?? []);
    this.#hasBackfill = [...policy.profiles, policy.fallback].some(backfillUseOf);
    this.#placedAt = simulation.clock.now;
    simulation.listen((event) => this.#onEvent(event));
  }

  get schedulers(): Schedulers {
    return this.#options.schedulers;
  }

  profileOf(pod: Pod): Profile {
    const { schedulers, filters = [] } = this.#options;
    return withFilters(profileOf(pod, schedulers, this.#simulation.cluster, this.#groups), filters);
  }

  *schedule(exact: boolean): Steps<boolean> {
    const { pending, context } = this.#simulation;
    let progress = false;
    const queue = [...pending.values()].toSorted((a, b) => b.pod.priority - a.pod.priority);
    const total = this.#tried + queue.length;
    if (exact) this.#groups.forget();
    for (const waiting of queue) {
      if (this.#hasBackfill && !this.#isHoldCurrent) yield* this.#updateHold(queue);
      this.#options.onProgress?.(++this.#tried, total);
      if (pending.get(waiting.pod.key) !== waiting || this.#failsAgain(waiting, context, exact)) continue;
      progress = (yield* this.#try(waiting)) || progress;
      yield;
    }
    return progress;
  }

  retryAt(): number {
    const { pending, clock } = this.#simulation;
    let earliest = Infinity;
    for (const waiting of pending.values()) {
      const { waitsEnd, last } = this.#queuedOf(waiting);
      for (const time of last?.retryAt === undefined ? waitsEnd : [...waitsEnd, last.retryAt])
        if (time > clock.now) earliest = Math.min(earliest, time);
    }
    const isCoarse = !this.#options.isExact && this.#steps > COARSE.afterSteps;
    return isCoarse ? Math.max(earliest, clock.now + COARSE.leastStep * (clock.now - clock.start)) : earliest;
  }

  #onEvent(event: SimulationEvent): void {
    const { cluster } = this.#simulation;
    this.#failed.onEvent(event);
    if (event.type === 'timePassed') this.#steps++;
    if (event.type === 'timePassed' || event.type === 'nodesChanged' || 'was' in event) this.#isHoldCurrent = false;
    if (event.type === 'nodesChanged' || 'was' in event) this.#groups.forget();
    if (event.type !== 'created' || event.pod.nodeName !== '') return;
    if (!this.#options.schedulers.policy.readsQueue && event.pod.podGroupName === '') return;
    // These rules look for the other pending pods in the cluster.
    cluster.set(event.pod);
    this.#groups.forget(groupNameOf(event.pod, cluster)?.key ?? '');
  }

  *#updateHold(queue: readonly Waiting[]): Steps<void> {
    const { pending } = this.#simulation;
    function* pods(): Iterable<Pod> {
      for (const { pod } of queue) if (pending.has(pod.key)) yield pod;
    }
    for (const name of yield* this.#groups.updateHold(pods())) this.#failed.noteFreed(name);
    this.#isHoldCurrent = true;
  }

  #queuedOf(waiting: Waiting): Queued {
    return this.#queued.get(waiting) ?? this.#enqueue(waiting);
  }

  #enqueue(waiting: Waiting): Queued {
    return entryOf(this.#queued, waiting, () => {
      const { pod } = waiting;
      const { cluster } = this.#simulation;
      const profile = this.profileOf(pod);
      const waitsEnd = profile.filters.flatMap(({ maxWait }) =>
        maxWait === undefined ? [] : (pod.waitingSince ?? Infinity) + maxWait,
      );
      const name = this.#groups.useOf(pod, profile) && groupNameOf(pod, cluster);
      return { profile, waitsEnd, group: name && name.size !== 1 ? name.key : undefined };
    });
  }

  /** Undefined for a pod that fares otherwise than those like it: a member of a group, or the one that nodes are held for. */
  #lookalikesOf({ pod }: Waiting, queued: Queued): Lookalikes | undefined {
    if (queued.group !== undefined || this.#groups.hold()?.key === pod.uid) return undefined;
    const lookalikes = queued.lookalikes ?? this.#failed.lookalikesOf(pod, queued.profile, this.#simulation.clock.now);
    if (queued.waitsEnd.length === 0) queued.lookalikes = lookalikes;
    return lookalikes;
  }

  #failsAgain(waiting: Waiting, context: Context, exact: boolean): boolean {
    const { pod } = waiting;
    const queued = this.#queuedOf(waiting);
    if (pod.nominatedNodeName !== '') this.#endVictimsOf(pod);
    const ofGroup =
      queued.group !== undefined && this.#groups.useOf(pod, queued.profile) && this.#groups.recall(queued.group);
    const lookalikes = queued.lookalikes || this.#failed.mayKnow(pod) ? this.#lookalikesOf(waiting, queued) : undefined;
    const failure = ofGroup
      ? failureOf(pod, ofGroup)
      : lookalikes && this.#failed.recall(lookalikes, pod, queued.profile, context, exact);
    if (failure) [waiting.cause, queued.last] = [failure.cause, failure];
    return failure !== undefined;
  }

  /** The victims of an earlier preemption end first. */
  #endVictimsOf({ nominatedNodeName, priority }: Pod): void {
    const simulation = this.#simulation;
    for (const { pod: other } of simulation.cluster.nodes.get(nominatedNodeName)?.placements ?? [])
      if (other.terminating && other.priority < priority && simulation.endsPodsOn(other.nodeName))
        simulation.delete(other.key, 'ended');
  }

  /** Returns whether the pod has a node now. */
  *#try(waiting: Waiting): Steps<boolean> {
    const { pod } = waiting;
    const simulation = this.#simulation;
    const onUnjudged = (what: string): void =>
      simulation.emit({ type: 'unjudged', pod, cause: { code: 'rule', what } });
    const context = { ...simulation.context, onUnjudged };
    const queued = this.#queuedOf(waiting);
    const { profile, group } = queued;
    const use =
      group === undefined || pod.nodeName !== '' || whyNotTried(pod, context.cluster)
        ? undefined
        : this.#groups.useOf(pod, profile);
    if (use && groupNameOf(pod, context.cluster)?.size === undefined) onUnjudged('how many pods its group needs');
    const writeBudgets = (): void => this.#budgets.writeTo(context.cluster);
    const ofGroup = use && (yield* this.#groups.attempt(pod, use, profile, context, writeBudgets));
    if (ofGroup && 'places' in ofGroup) return this.#bindGroup(ofGroup, pod);
    const outcome = ofGroup
      ? failureOf(pod, ofGroup)
      : yield* this.#findNode(pod, profile, context, () => this.#lookalikesOf(waiting, queued));
    if (typeof outcome === 'string') return this.#bind(waiting, profile, outcome);
    [waiting.cause, queued.last] = [outcome.cause, outcome];
    return false;
  }

  #bindGroup({ places }: GroupPlacement, { key }: Pod): boolean {
    const simulation = this.#simulation;
    for (const victim of places.flatMap(({ removed }) => removed))
      simulation.evict(victim, { code: 'preempted', by: key });
    for (const { pod, profile, node } of places) {
      const waiting = simulation.pending.get(pod.key);
      if (waiting) this.#bind(waiting, profile, node);
    }
    return true;
  }

  /** Returns the node's name, once any victims on it are evicted. */
  *#findNode(
    pod: Pod,
    profile: Profile,
    context: Context,
    findLookalikes: () => Lookalikes | undefined,
  ): Steps<string | FailedAttempt> {
    const { schedulers, onlyCounts } = this.#options;
    const found = attempt(pod, profile, schedulers, context, { sample: this.#sample, onlyCounts: onlyCounts?.(pod) });
    if (!('cause' in found)) return found.name;
    const { cause, diagnosis } = found;
    if (!diagnosis) return { cause: cause() };

    let vetoedUntil: number | undefined;
    if (pod.priority > context.cluster.placements.lowestPriority) {
      this.#budgets.writeTo(context.cluster);
      const plan = yield* planPreemption(pod, profile, context);
      if ('victims' in plan) {
        for (const victim of plan.victims) this.#simulation.evict(victim, { code: 'preempted', by: pod.key });
        return plan.nodeName;
      }
      vetoedUntil = plan.until;
    }
    const mayEnd =
      context.now - this.#placedAt < PATIENCE_MS &&
      [...diagnosis.refused.values()].some(({ use }) => use.rule.filter?.endsByItself);
    const failure: FailedAttempt = mayEnd
      ? { cause: cause(), retryAt: context.now + BACKOFF_MS }
      : { cause: cause(), retryAt: vetoedUntil, awaitsVictims: vetoedUntil !== undefined };
    const lookalikes = findLookalikes();
    if (lookalikes) this.#failed.record(lookalikes, pod, diagnosis, failure);
    return failure;
  }

  #bind(waiting: Waiting, profile: Profile, nodeName: string): boolean {
    const simulation = this.#simulation;
    const { context } = simulation;
    const node = context.cluster.nodes.get(nodeName);
    if (!node) return false;
    const waitedOut = this.#waitedOut(waiting, profile);
    this.#placedAt = context.now;
    this.#isHoldCurrent &&= this.#groups.hold()?.key !== (this.#queuedOf(waiting).group ?? waiting.pod.uid);
    simulation.markBound(bindPod(waiting.pod, node, profile, context), waitedOut);
    return true;
  }

  #waitedOut(waiting: Waiting, { filters }: Profile): Wait | undefined {
    const { start, now } = this.#simulation.clock;
    const waived = filters.find((use) => isEnforced(use, waiting.pod, start) && !isEnforced(use, waiting.pod, now));
    if (waived) return { code: 'maxWait', rule: waived.name, maxWait: waived.maxWait ?? 0 };
    if (waiting.outlastedJob) return { code: 'jobEnded' };
    const { awaitsVictims, retryAt = Infinity } = this.#queuedOf(waiting).last ?? {};
    return awaitsVictims && now >= retryAt ? { code: 'minRuntime' } : undefined;
  }
}
