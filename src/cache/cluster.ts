import {
  NAMESPACE_NAME_LABEL,
  type Namespace,
  type PodDisruptionBudget,
  type SelectorOwner,
} from '../model/groupings.ts';
import { KINDS, type Kind, type KubeObject } from '../model/kinds.ts';
import type { Node } from '../model/node.ts';
import type { Pod } from '../model/pod.ts';
import type { Labels } from '../model/selector.ts';
import type * as storage from '../model/storage.ts';
import { MultiMap, NO_ENTRIES } from '../util/collections.ts';
import { NodeTable } from './node-table.ts';
import { Placements } from './placements.ts';
import { Store } from './store.ts';

/** Measured use of a node, as fractions of its size. */
export interface NodeUse {
  readonly cpu: number | undefined;
  readonly memory: number | undefined;
  readonly sampledAt: number;
  /** After this time the sample is too old to act on. */
  readonly expiresAt: number;
}

const PENDING = 'pending';

export const freeVolumesOf = (className: string): string => `class ${className}`;
export const volumesReservedFor = (claimKey: string): string => `claim ${claimKey}`;

/** The cluster as berth knows it. Objects change only through `set` and `delete`, which keep the indexes true. */
export class Cluster {
  readonly nodes = new NodeTable();
  readonly placements = new Placements(this.nodes);
  /** Node name to the pending pods that preemption has promised it to. */
  readonly nominations = new MultiMap<string, Pod>();
  /** Node name to its latest load sample. */
  load: ReadonlyMap<string, NodeUse> = NO_ENTRIES;

  readonly stores = {
    Node: new Store<Node>(),
    Pod: new Store<Pod>((pod) => (pod.nodeName === '' ? PENDING : undefined)),
    Namespace: new Store<Namespace>(),
    Service: new Store<SelectorOwner>((service) => service.namespace),
    ReplicationController: new Store<SelectorOwner>(),
    ReplicaSet: new Store<SelectorOwner>(),
    StatefulSet: new Store<SelectorOwner>(),
    PodDisruptionBudget: new Store<PodDisruptionBudget>((budget) => budget.namespace),
    PersistentVolumeClaim: new Store<storage.PersistentVolumeClaim>(),
    PersistentVolume: new Store<storage.PersistentVolume>(({ claim, className }) =>
      claim ? volumesReservedFor(claim.key) : freeVolumesOf(className),
    ),
    StorageClass: new Store<storage.StorageClass>(),
    CSINode: new Store<storage.CsiNode>(),
    CSIDriver: new Store<storage.CsiDriver>(),
    CSIStorageCapacity: new Store<storage.StorageCapacity>((capacity) => capacity.className),
    VolumeAttachment: new Store<storage.VolumeAttachment>((attachment) => attachment.nodeName),
  } as const;

  get pendingPods(): ReadonlySet<Pod> {
    return this.stores.Pod.group(PENDING);
  }

  storeOf(kind: Kind): Store<KubeObject> {
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- an object only ever goes to its own kind's store
    return this.stores[kind] as Store<KubeObject>;
  }

  namespaceLabels(name: string): Labels {
    return this.stores.Namespace.get(name)?.labels ?? new Map([[NAMESPACE_NAME_LABEL, name]]);
  }

  set(object: KubeObject): void {
    if (object.kind === 'Pod') return this.#setPod(object);
    if (object.kind === 'Node') this.nodes.set(object);
    this.storeOf(object.kind).set(object);
  }

  delete(kind: Kind, key: string): void {
    if (kind === 'Node') this.nodes.delete(key);
    const pod = kind === 'Pod' ? this.stores.Pod.get(key) : undefined;
    if (pod) {
      this.placements.remove(pod.uid);
      this.nominations.delete(pod.nominatedNodeName, pod);
    }
    this.storeOf(kind).delete(key);
  }

  /** The objects and load, without holds. */
  copy(): Cluster {
    const copy = new Cluster();
    for (const { kind } of KINDS) for (const object of this.storeOf(kind).values()) copy.set(object);
    copy.load = this.load;
    return copy;
  }

  #setPod(pod: Pod): void {
    const previous = this.stores.Pod.get(pod.key);
    if (previous && (previous.uid !== pod.uid || previous.nodeName !== '')) this.placements.remove(previous.uid);
    if (previous) this.nominations.delete(previous.nominatedNodeName, previous);
    if (pod.finished) {
      this.placements.remove(pod.uid);
      return this.stores.Pod.delete(pod.key);
    }
    this.stores.Pod.set(pod);
    if (pod.nodeName !== '') {
      this.placements.place(pod, pod.nodeName, pod.scheduledAt ?? pod.startedAt ?? pod.createdAt ?? 0, false);
    } else if (pod.nominatedNodeName !== '') {
      this.nominations.add(pod.nominatedNodeName, pod);
    }
  }
}
