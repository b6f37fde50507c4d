// How many pods each workload has on nodes as a run goes on, and what is to be said of it.
import type { Pod } from '../model/pod.ts';
import { type WorkloadName, workloadKey } from '../model/workload.ts';
import type { WorkloadObjects } from '../snapshot/workload-objects.ts';
import { countWhere, entryOf } from '../util/collections.ts';

export interface Remark {
  readonly text: string;
  /** It means that the change goes wrong. */
  readonly fails: boolean;
}

export interface WorkloadRecord {
  readonly workload: WorkloadName;
  readonly before: number;
  surviving: number;
  after: number;
  /** What its manifest does to it. */
  rollout?: Remark;
  /** By their text, so that each is said once. */
  readonly remarks: Map<string, Remark>;
}

export class WorkloadTally {
  readonly #workloads: WorkloadObjects;
  readonly #records = new Map<string, WorkloadRecord>();

  /** `initialPods` are by the key of their workload. */
  constructor(
    workloads: WorkloadObjects,
    readonly initialPods: ReadonlyMap<string, readonly Pod[]>,
  ) {
    this.#workloads = workloads;
  }

  get touched(): Iterable<WorkloadRecord> {
    return this.#records.values();
  }

  /** Asking for it counts the workload as touched. */
  recordOf(subject: WorkloadName | Pod): WorkloadRecord {
    const { namespace, kind, name } = 'uid' in subject ? this.#workloads.ownerOf(subject) : subject;
    const workload = { namespace, kind, name };
    return entryOf(this.#records, workloadKey(workload), () => {
      const before = countWhere(this.initialPods.get(workloadKey(workload)) ?? [], ({ nodeName }) => nodeName !== '');
      return { workload, before, surviving: before, after: before, remarks: new Map() };
    });
  }

  count(pod: Pod, sign: 1 | -1): void {
    const record = this.recordOf(pod);
    record.after += sign;
    record.surviving = Math.min(record.surviving, record.after);
  }

  remark(subject: WorkloadName | Pod, text: string, fails = false): void {
    this.recordOf(subject).remarks.set(text, { text, fails });
  }
}
