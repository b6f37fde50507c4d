// The API server of one simulation, on a fork: it holds the pods, tells of each change, and lets controllers and the
// scheduler take turns.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { ownerKey } from '../../../cluster/cache/placements.ts';
import { isDown } from '../../../cluster/model/nodes/node.ts';
import { type Pod, isHealthy, renamedPod, withWaitingSince } from '../../../cluster/model/pods/pod.ts';
import type { Labels } from '../../../cluster/model/selector.ts';
import type { Snapshot } from '../../../cluster/snapshot/snapshot.ts';
import { type WorkloadName, workloadKey } from '../../../cluster/workloads/workload.ts';
import { removePod } from '../../../scheduling/cycle/bind-pod.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { countWhere, increment, MultiMap, sortedByRank } from '../../../util/collections.ts';
import type { Steps } from '../../../util/steps.ts';
import { lapsingCharge } from '../../api-server/admission/charges.ts';
import { hooksOnPod, unansweredAmong, whyUnanswered } from '../../api-server/admission/webhooks.ts';
import { ApiServer, type NewPod } from '../../api-server/api-server.ts';
import { waitingPodsOf } from '../../diagnosis/stuck-pods.ts';
import { HookEvidence } from '../../pod-lifecycle/hook-evidence.ts';
import { waitsForEarlierPod } from '../../pod-lifecycle/next-pod.ts';
import { whyNotStarted } from '../../pod-lifecycle/start-up.ts';
import { VirtualClock } from './clock.ts';
import type {
  Controller,
  DeletionReason,
  EvictionReason,
  Listener,
  PodState,
  SimulationEvent,
  Wait,
  WaitCause,
} from './events.ts';

export interface Waiting extends NewPod {
  /** Unset until it has been tried. */
  cause?: WaitCause;
  /** It was pending in the cluster. */
  readonly preexisting?: true;
  /** It was still waiting when a Job's pods finished. */
  outlastedJob?: true;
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
  /** These four are by pod key. */
  readonly notCreated = new Map<string, Waiting>();
  readonly pending = new Map<string, Waiting>();
  readonly notStarted = new Map<string, Waiting>();
  /** Terminating pods that no kubelet ends. They keep their room, their disks and their names. */
  readonly neverEnding = new Map<string, Pod>();
  /** Without one, no pod gets a node. */
  scheduler: SchedulerLoop | undefined;
  /** Adds nodes for pods that fit nowhere, and returns whether it did. */
  addNodes: (() => boolean) | undefined;
  /** By controller, how many pods that were pending in the cluster have got a node. */
  readonly #placedEarlier = new Map<string, number>();
  readonly #evidence: HookEvidence;
  /** By pod key. */
  readonly #startProblems = new Map<string, string>();
  readonly #context: Omit<Context, 'now'>;
  readonly #down = new Set<string>();
  readonly #listeners: Listener[] = [];
  /** By the key of their workload, or under the empty key. */
  readonly #controllers = new MultiMap<string, Controller>();
  readonly #due = new Set<Controller>();
  readonly #jobs = new Set<Controller>();

  /** `api` must be on a fork. */
  constructor(
    readonly api: ApiServer,
    context: Context,
  ) {
    this.snapshot = api.snapshot;
    this.clock = new VirtualClock(context.now);
    this.#context = context;
    this.#evidence = new HookEvidence(api.snapshot);
    for (const pod of sortedByRank(waitingPodsOf(context.cluster), ({ createdAt = 0 }) => [createdAt]))
      this.pending.set(pod.key, { pod: withWaitingSince(pod, undefined, context.now), preexisting: true });
    for (const pod of context.cluster.unstartedPods) {
      const cause = this.#whyNotStarted(pod);
      if (cause) this.notStarted.set(pod.key, { pod, cause, preexisting: true });
    }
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
    if (controller.finishPods) this.#jobs.add(controller);
    return () => {
      this.#jobs.delete(controller);
      this.#controllers.delete(key, controller);
      this.#due.delete(controller);
    };
  }

  emit(event: SimulationEvent): void {
    const owner =
      'pod' in event && this.#controllers.size > 0 && workloadKey(this.snapshot.cluster.workloads.ownerOf(event.pod));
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
  create(made: NewPod): void {
    const { pod, startProblem, isMendedIn } = made;
    const untried = this.api.trust.untrusted(this.#evidence.untried(made));
    const mayFail = unansweredAmong(
      hooksOnPod(pod, this.snapshot).filter(({ hasConditions }) => hasConditions),
      this.cluster,
    );
    const refusal = isMendedIn && untried.some(({ mutates }) => mutates) ? undefined : made.refusal;
    if (startProblem === undefined) this.#startProblems.delete(pod.key);
    else this.#startProblems.set(pod.key, startProblem);
    this.notCreated.set(pod.key, { pod, refusal });
    this.emit({ type: 'wanted', pod, hooks: [...untried, ...mayFail.map(({ hook }) => hook)] });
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

  relabel(key: string, labels: Labels): void {
    const [pod, waiting] = [this.cluster.stores.Pod.get(key), this.pending.get(key)];
    if (pod) this.cluster.set({ ...pod, labels });
    if (waiting) this.pending.set(key, { ...waiting, pod: { ...waiting.pod, labels } });
  }

  /**
   * The pending pods that only stand where an earlier one stood. Replicas are alike, so it is chance whether the room goes to
   * one that was pending before, or to the replacement of one that was evicted.
   */
  standIns(): Set<Waiting> {
    const left = new Map(this.#placedEarlier);
    const standIns = new Set<Waiting>();
    for (const waiting of this.pending.values()) {
      const owner = ownerKey(waiting.pod) ?? '';
      if (waiting.preexisting || !left.get(owner)) continue;
      increment(left, owner, -1);
      standIns.add(waiting);
    }
    return standIns;
  }

  /** For a pod that the cluster has on its node now. */
  markBound(bound: Pod, waitedOut: Wait | undefined): void {
    const cause = this.#whyNotStarted(bound);
    const pod = cause ? { ...bound, started: false } : bound;
    if (this.pending.get(pod.key)?.preexisting) increment(this.#placedEarlier, ownerKey(pod) ?? pod.key);
    this.pending.delete(pod.key);
    if (cause) {
      this.cluster.set(pod);
      this.notStarted.set(pod.key, { pod, cause });
    }
    this.emit({ type: 'bound', pod, waitedOut });
    if (!cause) this.emit({ type: 'started', pod });
  }

  /** The pod garbage collector does it for a node that is marked as out of service. */
  endsPodsOn(nodeName: string): boolean {
    const node = this.cluster.nodes.get(nodeName)?.object;
    return !node || !isDown(node) || node.taints.some(({ key }) => key === 'node.kubernetes.io/out-of-service');
  }

  neverEndingOf(workload: WorkloadName): Pod[] {
    return [...this.neverEnding.values()].filter(
      (pod) => workloadKey(this.snapshot.cluster.workloads.ownerOf(pod)) === workloadKey(workload),
    );
  }

  hasWaitingPods(workload: WorkloadName): boolean {
    return [...this.pending.values(), ...this.notCreated.values(), ...this.notStarted.values()].some(
      ({ pod }) => workloadKey(this.cluster.workloads.ownerOf(pod)) === workloadKey(workload),
    );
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
      const started = this.#startWaiting();
      const placed = this.scheduler && (yield* this.scheduler.schedule(isLast));
      const isBusy = this.#due.size > 0 || created || started || placed;
      if (isBusy || this.addNodes?.() || this.#passTime() || this.#finishJobs()) isLast = false;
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

  /** Nobody knows how long a Job takes, so its pods finish last, and only if another pod is still waiting. */
  #finishJobs(): boolean {
    const waiting = [...this.pending.values(), ...this.notCreated.values(), ...this.notStarted.values()];
    if (
      waiting.every(({ preexisting }) => preexisting) ||
      countWhere(this.#jobs, (job) => job.finishPods?.() ?? false) === 0
    )
      return false;
    for (const each of waiting) each.outlastedJob = true;
    return true;
  }

  #remove(pod: Pod): PodState {
    if (this.notCreated.delete(pod.key)) return 'wanted';
    if (this.neverEnding.has(pod.key) && pod.terminating) return 'terminating';
    const neverEnds = !this.pending.has(pod.key) && !this.endsPodsOn(pod.nodeName);
    this.api.quotas.charge(neverEnds ? lapsingCharge(pod) : pod, -1);
    removePod(pod, this.cluster);
    if (this.pending.delete(pod.key)) return 'pending';
    if (neverEnds) {
      // A replacement takes the pod's key, so the one that stays gets another.
      this.cluster.set({ ...renamedPod(pod, `${pod.name} (terminating)`), terminating: true });
      this.neverEnding.set(pod.key, pod);
    }
    if (this.notStarted.delete(pod.key)) return 'notStarted';
    return pod.terminating ? 'terminating' : this.#down.delete(pod.key) ? 'down' : 'running';
  }

  #whyNotStarted(pod: Pod): WaitCause | undefined {
    const detail = this.#startProblems.get(pod.key);
    const cause = detail === undefined ? whyNotStarted(pod, this.cluster) : ({ code: 'ownSpec', detail } as const);
    return cause && { code: 'notStarted', cause };
  }

  #startWaiting(): boolean {
    const before = this.notStarted.size;
    for (const waiting of this.notStarted.values()) {
      waiting.cause = this.#whyNotStarted(waiting.pod);
      if (waiting.cause) continue;
      const pod = { ...waiting.pod, started: true, ready: undefined };
      this.notStarted.delete(pod.key);
      this.cluster.set(pod);
      this.emit({ type: 'started', pod });
    }
    return this.notStarted.size < before;
  }

  #whyNotCreated({ pod, refusal }: NewPod): WaitCause | undefined {
    const keepsName = !pod.controller || pod.controller.like?.keepsNames;
    const namesake = keepsName ? this.neverEnding.get(pod.key) : undefined;
    if (namesake) return { code: 'nameInUse', node: namesake.nodeName };
    if (waitsForEarlierPod(pod, this.snapshot)) return { code: 'statefulSetOrder' };
    const detail =
      whyUnanswered(hooksOnPod(pod, this.snapshot), this.cluster) ?? refusal ?? this.api.quotas.refusal(pod);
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
      this.pending.set(pod.key, { pod, outlastedJob: wanted.outlastedJob });
      this.emit({ type: 'created', pod });
    }
    return this.notCreated.size < before;
  }
}
