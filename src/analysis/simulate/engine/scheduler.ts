// kube-scheduler's queue, with berth behind it: it tries the pending pods in order, preempts, and binds.
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { bindPod } from '../../../scheduling/cycle/bind-pod.ts';
import { isEnforced } from '../../../scheduling/cycle/filter-runner.ts';
import { NodeSample } from '../../../scheduling/cycle/node-sample.ts';
import { planPreemption } from '../../../scheduling/cycle/preemption/default-preemption.ts';
import type { ConfiguredFilter, Profile } from '../../../scheduling/policy/policy.ts';
import { type Schedulers, profileOf } from '../../../scheduling/policy/schedulers.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import type { Steps } from '../../../util/steps.ts';
import { DisruptionController } from '../../pod-lifecycle/budgets.ts';
import { attempt } from './attempt.ts';
import type { Wait } from './events.ts';
import { type FailedAttempt, FailedAttempts } from './failed-attempts.ts';
import { type SchedulerLoop, Simulation, type Waiting } from './simulation.ts';

/** kube-scheduler's longest back-off. */
const BACKOFF_MS = 10_000;
/** How long a refusal that should end by itself is waited out, after the last pod was placed. */
const PATIENCE_MS = 900_000;
/** A retry comes no sooner than this part of the time so far, so that pods with many different waits share a few rounds. */
const LEAST_STEP = 0.1;

export interface SchedulerOptions {
  readonly schedulers: Schedulers;
  /** Filters of the scenario's own, for every pod. */
  readonly filters?: readonly ConfiguredFilter[];
  /** Whether all that matters of the pod is that it fits. */
  readonly onlyCounts?: (pod: Pod) => boolean;
  readonly onProgress?: (tried: number, queued: number) => void;
}

export class Scheduler implements SchedulerLoop {
  readonly #simulation: Simulation;
  readonly #options: SchedulerOptions;
  readonly #budgets: DisruptionController;
  readonly #failed = new FailedAttempts();
  readonly #sample = new NodeSample();
  readonly #lastAttempts = new WeakMap<Waiting, FailedAttempt>();
  #lowestPriority: number;
  #placedAt: number;
  #tried = 0;

  /** `lowestPriority` is that of the cluster's pods. */
  constructor(
    simulation: Simulation,
    budgets: DisruptionController,
    lowestPriority: number,
    options: SchedulerOptions,
  ) {
    this.#simulation = simulation;
    this.#options = options;
    this.#budgets = budgets;
    this.#placedAt = simulation.clock.now;
    this.#lowestPriority = lowestPriority;
    simulation.listen((event) => {
      if (event.type === 'created') this.#lowestPriority = Math.min(event.pod.priority, this.#lowestPriority);
      this.#failed.onEvent(event);
    });
  }

  profileOf(pod: Pod): Profile {
    const { schedulers, filters = [] } = this.#options;
    const given = profileOf(pod, schedulers, this.#simulation.cluster);
    return filters.length === 0 ? given : { ...given, filters: [...given.filters, ...filters] };
  }

  *schedule(exact: boolean): Steps<boolean> {
    const { pending } = this.#simulation;
    let progress = false;
    const queue = [...pending.values()].toSorted((a, b) => b.pod.priority - a.pod.priority);
    const total = this.#tried + queue.length;
    for (const waiting of queue) {
      if (pending.get(waiting.pod.key) === waiting) progress = (yield* this.#try(waiting, exact)) || progress;
      this.#options.onProgress?.(++this.#tried, total);
      yield;
    }
    return progress;
  }

  retryAt(): number {
    const { pending, clock } = this.#simulation;
    let earliest = Infinity;
    for (const waiting of pending.values()) {
      const { waitingSince = Infinity } = waiting.pod;
      const ends = this.profileOf(waiting.pod).filters.map(({ maxWait = Infinity }) => waitingSince + maxWait);
      for (const time of [...ends, this.#lastAttempts.get(waiting)?.retryAt ?? Infinity])
        if (time > clock.now) earliest = Math.min(earliest, time);
    }
    return Math.max(earliest, clock.now + LEAST_STEP * (clock.now - clock.start));
  }

  /** Returns whether the pod has a node now. */
  *#try(waiting: Waiting, exact: boolean): Steps<boolean> {
    const { pod } = waiting;
    const simulation = this.#simulation;
    const { cluster } = simulation;
    const onUnjudged = (what: string): void =>
      simulation.emit({ type: 'unjudged', pod, cause: { code: 'rule', what } });
    const context = { ...simulation.context, onUnjudged };
    // The victims of an earlier preemption end first.
    for (const { pod: other } of cluster.nodes.get(pod.nominatedNodeName)?.placements ?? [])
      if (other.terminating && other.priority < pod.priority && simulation.endsPodsOn(other.nodeName))
        simulation.delete(other.key, 'ended');

    const profile = this.profileOf(pod);
    const outcome = this.#failed.recall(pod, profile, context, exact) ?? (yield* this.#findNode(pod, profile, context));
    if (typeof outcome === 'string') return this.#bind(waiting, profile, outcome);
    waiting.cause = outcome.cause;
    this.#lastAttempts.set(waiting, outcome);
    return false;
  }

  /** Returns the node's name, once any victims on it are evicted. */
  *#findNode(pod: Pod, profile: Profile, context: Context): Steps<string | FailedAttempt> {
    const { schedulers, onlyCounts } = this.#options;
    const found = attempt(pod, profile, schedulers, context, { sample: this.#sample, onlyCounts: onlyCounts?.(pod) });
    if (!('cause' in found)) return found.name;
    const { cause, diagnosis } = found;
    if (!diagnosis) return { cause: cause() };

    let vetoedUntil: number | undefined;
    if (pod.priority > this.#lowestPriority) {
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
    this.#failed.record(pod, profile, context, diagnosis, failure);
    return failure;
  }

  #bind(waiting: Waiting, profile: Profile, nodeName: string): boolean {
    const simulation = this.#simulation;
    const { context } = simulation;
    const node = context.cluster.nodes.get(nodeName);
    if (!node) return false;
    const waitedOut = this.#waitedOut(waiting, profile);
    this.#placedAt = context.now;
    simulation.markBound(bindPod(waiting.pod, node, profile, context), waitedOut);
    return true;
  }

  #waitedOut(waiting: Waiting, { filters }: Profile): Wait | undefined {
    const { start, now } = this.#simulation.clock;
    const waived = filters.find((use) => isEnforced(use, waiting.pod, start) && !isEnforced(use, waiting.pod, now));
    if (waived) return { code: 'maxWait', rule: waived.name, maxWait: waived.maxWait ?? 0 };
    if (waiting.outlastedJob) return { code: 'jobEnded' };
    const { awaitsVictims, retryAt = Infinity } = this.#lastAttempts.get(waiting) ?? {};
    return awaitsVictims && now >= retryAt ? { code: 'minRuntime' } : undefined;
  }
}
