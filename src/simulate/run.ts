// The state of one simulation: pods are created, scheduled, deleted and evicted on a fork.
import { ownerKey } from '../cache/placements.ts';
import type { ApiServer, NewPod } from '../manifests/api-server.ts';
import { type Pod, isHealthy } from '../model/pod.ts';
import type { Policy } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import type { Steps } from '../util/steps.ts';
import { bindPod, removePod } from './binding.ts';
import { type Attempt, Cycle, type CycleOptions } from './cycle.ts';
import { DisruptionController } from './disruption-controller.ts';
import { FailedAttempts } from './failed-attempts.ts';
import { Replacements } from './replacements.ts';
import { type Evicted, type Troubled, about } from './report.ts';
import { WorkloadTally } from './workload-tally.ts';

export interface RunOptions extends CycleOptions {
  readonly onProgress?: (tried: number, queued: number) => void;
}

/** A controller, or kubectl. It acts once on what it sees, and returns whether it did anything. */
export type Actor = () => boolean;

export interface Waiting extends NewPod {
  /** Why it has no node, or has not been created. */
  reason: string;
  /** It was pending in the cluster. */
  readonly preexisting?: true;
}

export class Run {
  readonly snapshot: Snapshot;
  readonly cycle: Cycle;
  readonly budgets: DisruptionController;
  readonly tally: WorkloadTally;
  /** These three are by pod key. */
  readonly notCreated = new Map<string, Waiting>();
  readonly pending = new Map<string, Waiting>();
  readonly placed = new Map<string, Pod>();
  readonly evicted: Evicted[] = [];
  readonly lost: Troubled[] = [];
  readonly #failed: FailedAttempts;
  readonly #replacements: Replacements;
  readonly #onProgress: RunOptions['onProgress'];
  #lowestPriority = Infinity;
  #tried = 0;

  /** `initialPods` are the cluster's, by the key of their workload. */
  constructor(
    readonly api: ApiServer,
    readonly context: Context,
    policy: Policy,
    initialPods: ReadonlyMap<string, readonly Pod[]>,
    options: RunOptions,
  ) {
    const { snapshot, warn } = api;
    this.snapshot = snapshot;
    this.cycle = new Cycle(policy, context, options);
    this.tally = new WorkloadTally(snapshot.workloads, initialPods);
    this.budgets = new DisruptionController(snapshot, initialPods);
    this.#failed = new FailedAttempts(context);
    this.#replacements = new Replacements(snapshot, warn);
    this.#onProgress = options.onProgress;
    for (const pods of initialPods.values())
      for (const { priority } of pods) this.#lowestPriority = Math.min(priority, this.#lowestPriority);
    const waiting = [...context.cluster.pendingPods].filter(({ terminating }) => !terminating);
    for (const pod of waiting.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0)))
      this.pending.set(pod.key, { pod, reason: '', preexisting: true });
  }

  /** The pod of this key, whether it has a node, is pending, or is only wanted. */
  pod(key: string): Pod | undefined {
    return (this.pending.get(key) ?? this.notCreated.get(key))?.pod ?? this.context.cluster.stores.Pod.get(key);
  }

  readonly isAvailable = (key: string): boolean => {
    const pod = this.context.cluster.stores.Pod.get(key);
    return pod !== undefined && isHealthy(pod);
  };

  /** The pod is created as soon as the API server and its controller's order allow. */
  create(wanted: NewPod): void {
    this.tally.recordOf(wanted.pod);
    this.notCreated.set(wanted.pod.key, { ...wanted, reason: '' });
  }

  /** As a controller does. Nothing replaces the pod. With a reason, it is reported if it ran before the simulation. */
  delete(key: string, reason?: string): void {
    const pod = this.pod(key);
    if (!pod || this.notCreated.delete(key)) return;
    const wasPending = this.pending.delete(key);
    const ranBefore = !this.placed.delete(key) && !wasPending && !pod.terminating;
    if (ranBefore && reason !== undefined) this.evicted.push({ ...about(pod), reason, afterSeconds: 0 });
    this.api.quotas.charge(pod, -1);
    removePod(pod, this.context.cluster);
    this.#failed.noteFreed(wasPending ? pod.nominatedNodeName : pod.nodeName);
    if (wasPending || pod.terminating) return;
    this.budgets.noteChange(pod, -1);
    this.tally.count(pod, -1);
  }

  /** Its controller, if it has one, makes it again under the same name. */
  evict(pod: Pod, reason: string, { afterSeconds = 0, comesBack = true } = {}): void {
    if (this.context.cluster.stores.Pod.get(pod.key)?.nodeName !== pod.nodeName) return;
    this.delete(pod.key);
    if (pod.terminating) return;
    this.evicted.push({ ...about(pod), reason, afterSeconds });
    if (pod.hasEmptyDir) this.lose(pod, 'its emptyDir data is lost');
    if (pod.claims.some(({ ephemeral }) => ephemeral)) this.lose(pod, 'the data of its ephemeral volume is lost');
    const replacement = comesBack ? this.#replacements.after(pod, this.context.now) : undefined;
    if (!replacement) return;
    if ('pod' in replacement) return this.create(replacement);
    this.lose(pod, replacement.reason, replacement.failsJob !== undefined);
    if (replacement.failsJob === 'whole') this.#endJob(pod);
  }

  lose(pod: Pod, reason: string, fails = false): void {
    this.lost.push({ ...about(pod), reason });
    this.tally.remark(pod, reason, fails);
  }

  /** Call it after a change to the nodes. */
  noteNodesChanged(): void {
    this.#failed.forget();
  }

  /** Lets the actors and the scheduler take turns until nothing more happens. */
  *settle(actors: readonly Actor[] = []): Steps<void> {
    // Retries that cannot help are skipped. A last round skips none, so that every reason is up to date.
    for (let isLast = false; ;) {
      const acted = actors.filter((act) => act()).length > 0;
      const created = this.#createWanted();
      const placed = yield* this.#schedule(isLast);
      if (acted || created || placed || this.#endStartUp()) isLast = false;
      else if (isLast) return;
      else isLast = true;
    }
  }

  /** A Job that has failed deletes its other pods. */
  #endJob(failed: Pod): void {
    const owner = ownerKey(failed);
    const waiting = [...this.pending.values(), ...this.notCreated.values()];
    for (const { pod } of [...this.context.cluster.placements.siblingsOf(failed), ...waiting])
      if (ownerKey(pod) === owner) this.delete(pod.key, 'its Job has failed');
  }

  #createWanted(): boolean {
    const before = this.notCreated.size;
    for (const wanted of this.notCreated.values()) {
      const { pod } = wanted;
      const reason = this.#replacements.isHeldBack(pod, this.isAvailable)
        ? 'its StatefulSet waits until the pods before it are ready'
        : (wanted.refusal ?? this.api.quotas.refusal(pod));
      wanted.reason = reason ?? '';
      if (reason !== undefined) continue;
      this.api.quotas.charge(pod, 1);
      this.#lowestPriority = Math.min(pod.priority, this.#lowestPriority);
      this.notCreated.delete(pod.key);
      this.pending.set(pod.key, wanted);
    }
    return this.notCreated.size < before;
  }

  /** Tries each pending pod once, in priority order. Returns whether it placed any. */
  *#schedule(exact: boolean): Steps<boolean> {
    let progress = false;
    const queue = [...this.pending.values()].toSorted((a, b) => b.pod.priority - a.pod.priority);
    const total = this.#tried + queue.length;
    for (const waiting of queue) {
      const attempt = this.pending.has(waiting.pod.key) ? yield* this.#attempt(waiting.pod, exact) : { summary: '' };
      if ('summary' in attempt) waiting.reason = attempt.summary;
      else this.#place(waiting.pod, attempt);
      progress ||= !('summary' in attempt);
      this.#onProgress?.(++this.#tried, total);
      yield;
    }
    return progress;
  }

  *#attempt(pod: Pod, exact: boolean): Steps<Attempt> {
    const { cluster } = this.context;
    // The victims of an earlier preemption end first.
    for (const { pod: other } of cluster.nodes.get(pod.nominatedNodeName)?.placements ?? [])
      if (other.terminating && other.priority < pod.priority) this.delete(other.key);
    const profile = this.cycle.profileOf(pod);
    const summary = this.#failed.recall(pod, profile, exact);
    if (summary !== undefined) return { summary };
    const attempt = this.cycle.attempt(pod);
    if (!('summary' in attempt)) return attempt;
    const mayPreempt = attempt.diagnosis !== undefined && pod.priority > this.#lowestPriority;
    if (mayPreempt) this.budgets.writeTo(cluster);
    const plan = mayPreempt ? yield* this.cycle.preempt(pod) : undefined;
    if (!plan) this.#failed.record(pod, profile, attempt);
    return plan ?? attempt;
  }

  #place(pod: Pod, { nodeName, victims = [] }: Exclude<Attempt, { summary: string }>): void {
    for (const victim of victims) this.evict(victim, `preempted by ${pod.key}`);
    const node = this.context.cluster.nodes.get(nodeName);
    if (!node) return;
    const placed = bindPod(pod, node, this.cycle.profileOf(pod), this.context);
    this.pending.delete(pod.key);
    this.placed.set(pod.key, placed);
    this.#failed.notePlaced();
    this.budgets.noteChange(placed, 1);
    this.tally.count(placed, 1);
  }

  /** Lets the new pods get ready, if a pod waits for that, as under StartupThrottle. */
  #endStartUp(): boolean {
    const isThrottled = ({ pod }: Waiting): boolean =>
      this.cycle.profileOf(pod).filters.some(({ rule }) => rule.filter?.transient);
    if (![...this.pending.values()].some(isThrottled)) return false;
    const starting = [...this.placed.values()].filter(({ ready }) => !ready).map((pod) => ({ ...pod, ready: true }));
    for (const pod of starting) {
      this.placed.set(pod.key, pod);
      this.context.cluster.set(pod);
      this.#failed.notePlaced();
    }
    return starting.length > 0;
  }
}
