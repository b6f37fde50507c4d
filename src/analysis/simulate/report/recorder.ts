// Observes a simulation, and keeps what the report needs.
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { type WorkloadName, nameOfWorkload, workloadKey } from '../../../cluster/workloads/workload.ts';
import { countWhere, entryOf } from '../../../util/collections.ts';
import type { PodSetManifest } from '../../manifests/pod-set-manifest.ts';
import type { RolloutStatus } from '../controllers/workload-controller.ts';
import type { DeletionReason, EvictionReason, Loss, PodEvent, UnjudgedCause, Wait } from '../engine/events.ts';
import { Simulation } from '../engine/simulation.ts';

/** Something to be said of a workload besides its numbers. */
export type WorkloadNote =
  | Loss
  | { readonly code: 'blocksDrain'; readonly refusal: string }
  | { readonly code: 'returns'; readonly node: string }
  | { readonly code: 'nodeAdded' | 'poolAtLimit'; readonly pool: string }
  | { readonly code: 'namespaceSelector'; readonly selector: string }
  | { readonly code: 'skewed'; readonly reason: string }
  | Wait;

/** The numbers are pods that have a node that works. */
export interface WorkloadRecord {
  readonly workload: WorkloadName;
  readonly before: number;
  surviving: number;
  after: number;
  /** What its manifest does to it. */
  rollout?: RolloutStatus;
  manifest?: PodSetManifest;
  /** Each is kept once. */
  readonly notes: Map<string, WorkloadNote>;
  readonly unjudged: Map<string, UnjudgedCause>;
}

export class Recorder {
  /** By pod key. */
  readonly placed = new Map<string, { readonly pod: Pod; readonly afterMs: number; readonly waitedOut?: Wait }>();
  readonly removed: {
    readonly pod: Pod;
    readonly reason: EvictionReason | DeletionReason;
    readonly afterMs: number;
  }[] = [];
  readonly lost: { readonly pod: Pod; readonly loss: Loss }[] = [];
  readonly #simulation: Simulation;
  readonly #initialPods: ReadonlyMap<string, readonly Pod[]>;
  readonly #initiallyStuck: ReadonlySet<string>;
  readonly #records = new Map<string, WorkloadRecord>();

  /** `initialPods` are by the key of their workload. */
  constructor(simulation: Simulation, initialPods: ReadonlyMap<string, readonly Pod[]>) {
    this.#simulation = simulation;
    this.#initialPods = initialPods;
    this.#initiallyStuck = new Set(simulation.notStarted.keys());
    simulation.listen((event) => 'pod' in event && this.#onEvent(event));
  }

  get touched(): Iterable<WorkloadRecord> {
    return this.#records.values();
  }

  /** Asking for it counts the workload as touched. */
  recordOf(subject: WorkloadName | Pod): WorkloadRecord {
    const workload = 'uid' in subject ? this.#simulation.cluster.workloads.ownerOf(subject) : nameOfWorkload(subject);
    return entryOf(this.#records, workloadKey(workload), () => {
      const before = countWhere(
        this.#initialPods.get(workloadKey(workload)) ?? [],
        ({ key, nodeName }) => nodeName !== '' && !this.#initiallyStuck.has(key),
      );
      return { workload, before, surviving: before, after: before, notes: new Map(), unjudged: new Map() };
    });
  }

  note(pod: Pod, note: WorkloadNote): void {
    this.recordOf(pod).notes.set(JSON.stringify(note), note);
  }

  #count(pod: Pod, sign: 1 | -1): void {
    const record = this.recordOf(pod);
    record.after += sign;
    record.surviving = Math.min(record.surviving, record.after);
  }

  #onEvent(event: PodEvent): void {
    const { pod } = event;
    const { now, start } = this.#simulation.clock;
    const afterMs = now - start;
    if (event.type === 'wanted') this.recordOf(pod);
    else if (event.type === 'down') this.#count(pod, -1);
    else if (event.type === 'started') this.#count(pod, 1);
    else if (event.type === 'unjudged') this.recordOf(pod).unjudged.set(JSON.stringify(event.cause), event.cause);
    else if (event.type === 'bound') {
      this.placed.set(pod.key, { pod, afterMs, waitedOut: event.waitedOut });
      if (event.waitedOut) this.note(pod, event.waitedOut);
    } else if (event.type === 'lost') {
      this.lost.push({ pod, loss: event.loss });
      this.note(pod, event.loss);
    } else if (
      'was' in event &&
      ['notStarted', 'running', 'down'].includes(event.was) &&
      event.reason.code !== 'completed'
    ) {
      if (event.was === 'running') this.#count(pod, -1);
      // A controller's deletion of a pod that it has only just made is of no interest.
      const ranBefore = !this.placed.delete(pod.key);
      if (ranBefore || event.type === 'evicted') this.removed.push({ pod, reason: event.reason, afterMs });
    }
  }
}
