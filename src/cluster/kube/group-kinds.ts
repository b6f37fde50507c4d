// Watches the objects that say how large a group of pods is: PodGroups, and the jobs of operators.
import { Field } from '../../util/field.ts';
import { type Runtime, keepRunning } from '../../util/telemetry/runtime.ts';
import { Cluster } from '../cache/cluster.ts';
import { type Collection, groupOf } from '../model/collection.ts';
import { readController } from '../model/meta.ts';
import { BEHAVIOURS } from '../workloads/behaviours.ts';
import type { KindEntry } from '../workloads/kind-entry.ts';
import { POD_GROUP_KINDS, readPodGroupSize } from '../workloads/pod-group.ts';
import { BUILT_IN_WORKLOADS, type WorkloadKind, WorkloadKinds, qualify } from '../workloads/workload-kinds.ts';
import { ApiClient } from './api-client.ts';
import { collectionsOf, discover } from './discovery.ts';
import { sinkOf } from './event-handlers.ts';
import { Informers } from './informers.ts';

const DISCOVER_EVERY_MS = 30_000;
const POLICY_CHECK_MS = 500;

/** A workload may have one group for each replica, as a LeaderWorkerSet has. */
function mayHaveGroups({ together, nameLabel }: WorkloadKind): boolean {
  return together === true || nameLabel !== undefined;
}

export class GroupKinds {
  readonly #api: ApiClient;
  readonly #cluster: Cluster;
  readonly #informers: Informers;
  readonly #watched = new Set<string>();
  #discovered: { readonly kinds: WorkloadKinds; readonly at: number } | undefined;

  constructor(api: ApiClient, cluster: Cluster, informers: Informers) {
    this.#api = api;
    this.#cluster = cluster;
    this.#informers = informers;
  }

  /** Resolves once those that the cluster serves are watched, if the policy needs them. It then goes on looking. */
  async follow(
    policy: () => { readonly readsQueue: boolean; readonly workloadKinds: readonly KindEntry[] },
    runtime: Runtime,
    signal: AbortSignal,
  ): Promise<void> {
    const look = async (): Promise<void> => {
      if (!policy().readsQueue) return;
      this.#cluster.useKinds(policy().workloadKinds);
      await this.#discover(runtime.now(), signal);
    };
    const keepLooking = async (): Promise<void> => {
      for (; !signal.aborted; await runtime.pause(POLICY_CHECK_MS, signal)) await look();
    };
    await look();
    keepRunning('the discovery of kinds', keepLooking, runtime, signal);
  }

  /** An operator may be installed at any time. */
  async #discover(now: number, signal: AbortSignal): Promise<void> {
    const { kinds } = this.#cluster.workloads;
    if (kinds === this.#discovered?.kinds && now - this.#discovered.at < DISCOVER_EVERY_MS) return;
    this.#discovered = { kinds, at: now };
    // A RayJob makes its pods through a RayCluster, which is of the same API group.
    const groups = new Set(kinds.all.filter(mayHaveGroups).map(({ group }) => group));
    const wanted = kinds.all.filter(({ group }) => groups.has(group));
    const served = collectionsOf([...wanted, ...POD_GROUP_KINDS], await discover(this.#api));
    const hasOperator = served.some((each) => kinds.find(each)?.together);
    // An operator's job may make some of its pods through a Job.
    const all = [...served, ...BUILT_IN_WORKLOADS.filter(({ like }) => hasOperator && like === BEHAVIOURS.Job)];
    await Promise.all(all.map((each) => this.#watch(each, signal)));
  }

  async #watch(collection: Collection, signal: AbortSignal): Promise<void> {
    const { kind, apiVersion } = collection;
    const apiGroup = groupOf(apiVersion);
    if (this.#watched.has(`${kind}.${apiGroup}`)) return;
    this.#watched.add(`${kind}.${apiGroup}`);
    const sink = sinkOf(kind, ({ namespace, name, key }, object) => {
      const { workloads } = this.#cluster;
      const type = workloads.kinds.find(collection);
      if (!type) return workloads.setPodGroup(apiGroup, key, object && readPodGroupSize(object));
      const owner = object && readController(object.at('metadata'));
      const isWanted = !type.isBuiltIn || (owner && workloads.kinds.find(owner)?.together);
      if (object && isWanted) workloads.add(type, Field.root({ apiVersion, ...object.object() }));
      else workloads.delete({ namespace, name, ...qualify(collection) });
    });
    await this.#informers.watchAlso(collection, sink, signal);
  }
}
