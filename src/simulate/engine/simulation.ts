// The API server of one simulation, on a fork: it holds the pods, tells of each change, and lets controllers and the
// scheduler take turns.
import { Cluster } from '../../cache/cluster.ts';
import { waitingPodsOf } from '../../explain/stuck-pods.ts';
import { ApiServer, type NewPod } from '../../manifests/api-server.ts';
import { type Pod, isHealthy, withWaitingSince } from '../../model/pods/pod.ts';
import { workloadKey } from '../../model/workloads/workload.ts';
import type { Context } from '../../rules/rule.ts';
import { removePod } from '../../scheduler/bind-pod.ts';
import type { Snapshot } from '../../snapshot/snapshot.ts';
import { MultiMap, sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { waitsForEarlierPod } from '../../workloads/next-pod.ts';
import { VirtualClock } from './clock.ts';
import type {
  Controller,
  DeletionReason,
  EvictionReason,
  Listener,
  PodState,
  SimulationEvent,
  WaitCause,
} from './events.ts';

export interface Waiting extends NewPod {
  /** Unset until it has been tried. */
  cause?: WaitCause;
  /** It was pending in the cluster. */
  readonly preexisting?: true;
}

/** What the simulation needs of the scheduler. */
export interface SchedulerLoop {
  /** Tries each pending pod once, and returns whether it placed any. Unless `exact`, causes may be out of date. */
  schedule(exact: boolean): Steps<boolean>;
  /** When time alone could next change its answer for a pending pod. Infinity if never. */
  retryAt(): number;
}

export class Simulation {
  readonly snapshot: Snapshot;
  readonly clock: VirtualClock;
  /** These two are by pod key. */
  readonly notCreated = new Map<string, Waiting>();
  readonly pending = new Map<string, Waiting>();
  /** Without one, no pod gets a node. */
  scheduler: SchedulerLoop | undefined;
  readonly #context: Omit<Context, 'now'>;
  readonly #down = new Set<string>();
  readonly #listeners: Listener[] = [];
  /** By the key of their workload, or under the empty key. */
  readonly #controllers = new MultiMap<string, Controller>();
  readonly #due = new Set<Controller>();

  /** `api` must be on a fork. */
  constructor(
    readonly api: ApiServer,
    context: Context,
  ) {
    this.snapshot = api.snapshot;
    this.clock = new VirtualClock(context.now);
    this.#context = context;
    for (const pod of sortedByRank(waitingPodsOf(context.cluster), ({ createdAt = 0 }) => [createdAt]))
      this.pending.set(pod.key, { pod: withWaitingSince(pod, undefined, context.now), preexisting: true });
  }

  get cluster(): Cluster {
    return this.snapshot.cluster;
  }

  get context(): Context {
    return { ...this.#context, now: this.clock.now };
  }

  listen(listener: Listener): void {
    this.#listeners.push(listener);
  }

  /** Returns a way to stop it. */
  start(controller: Controller): () => void {
    const key = controller.workload ? workloadKey(controller.workload) : '';
    this.#controllers.add(key, controller);
    this.#due.add(controller);
    return () => {
      this.#controllers.delete(key, controller);
      this.#due.delete(controller);
    };
  }

  emit(event: SimulationEvent): void {
    const owner =
      'pod' in event && this.#controllers.size > 0 && workloadKey(this.snapshot.workloads.ownerOf(event.pod));
    for (const key of owner ? ['', owner] : ['']) for (const each of this.#controllers.get(key)) this.#due.add(each);
    for (const listener of this.#listeners) listener(event);
  }

  /** The pod of this key, whether it has a node, is pending, or is only wanted. */
  pod(key: string): Pod | undefined {
    return (this.pending.get(key) ?? this.notCreated.get(key))?.pod ?? this.cluster.stores.Pod.get(key);
  }

  readonly isAvailable = (key: string): boolean => {
    const pod = this.cluster.stores.Pod.get(key);
    return pod !== undefined && isHealthy(pod);
  };

  /** The pod is created as soon as admission and its controller's order allow. */
  create({ pod, refusal }: NewPod): void {
    this.notCreated.set(pod.key, { pod, refusal });
    this.emit({ type: 'wanted', pod });
  }

  /** As its controller does, so nothing replaces it. */
  delete(key: string, code: DeletionReason['code']): void {
    const pod = this.pod(key);
    if (pod) this.emit({ type: 'deleted', pod, was: this.#remove(pod), reason: { code } });
  }

  /** It does nothing if the pod has left that node. */
  evict({ key, nodeName }: Pod, reason: EvictionReason): void {
    const pod = this.cluster.stores.Pod.get(key);
    if (pod?.nodeName === nodeName) this.emit({ type: 'evicted', pod, was: this.#remove(pod), reason });
  }

  /** For a pod whose node has failed. */
  markDown(pod: Pod): void {
    this.#down.add(pod.key);
    this.cluster.set({ ...pod, ready: false });
    this.emit({ type: 'down', pod });
  }

  /** Runs until nothing more happens, now or later. */
  *settle(): Steps<void> {
    // Retries that cannot help are skipped. A last round skips none, so that every cause is up to date.
    for (let isLast = false; ;) {
      this.#syncControllers();
      const created = this.#createWanted();
      const placed = this.scheduler && (yield* this.scheduler.schedule(isLast));
      if (this.#due.size > 0 || created || placed || this.#passTime()) isLast = false;
      else if (isLast) return;
      else isLast = true;
    }
  }

  #syncControllers(): void {
    for (const controller of Array.from(this.#due)) {
      this.#due.delete(controller);
      if (controller.sync()) this.#due.add(controller);
    }
  }

  #passTime(): boolean {
    const time = Math.min(this.clock.nextTimer, this.scheduler?.retryAt() ?? Infinity);
    if (time === Infinity) return false;
    this.clock.advanceTo(time);
    this.emit({ type: 'timePassed' });
    return true;
  }

  #remove(pod: Pod): PodState {
    if (this.notCreated.delete(pod.key)) return 'wanted';
    this.api.quotas.charge(pod, -1);
    removePod(pod, this.cluster);
    if (this.pending.delete(pod.key)) return 'pending';
    return pod.terminating ? 'terminating' : this.#down.delete(pod.key) ? 'down' : 'running';
  }

  #whyNotCreated({ pod, refusal }: NewPod): WaitCause | undefined {
    if (waitsForEarlierPod(pod, this.snapshot)) return { code: 'statefulSetOrder' };
    const detail = refusal ?? this.api.quotas.refusal(pod);
    return detail === undefined ? undefined : { code: 'refused', detail };
  }

  #createWanted(): boolean {
    const before = this.notCreated.size;
    for (const wanted of this.notCreated.values()) {
      wanted.cause = this.#whyNotCreated(wanted);
      if (wanted.cause) continue;
      const pod = { ...wanted.pod, createdAt: this.clock.now, waitingSince: this.clock.now };
      this.api.quotas.charge(pod, 1);
      this.notCreated.delete(pod.key);
      this.pending.set(pod.key, { pod });
      this.emit({ type: 'created', pod });
    }
    return this.notCreated.size < before;
  }
}
