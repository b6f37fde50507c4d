import { isDeepStrictEqual } from 'node:util';
import { NONE, NO_ENTRIES, compact, sortedByRank } from '../../util/collections.ts';
import type { DeviceTaintRule } from '../model/devices/device-taints.ts';
import { NAMESPACE_NAME_LABEL, type SelectorOwner, type SelectorOwnerKind } from '../model/groupings.ts';
import type { Kind, KubeObject } from '../model/kinds.ts';
import type { KarpenterPool } from '../model/nodes/karpenter.ts';
import type { Node } from '../model/nodes/node.ts';
import type { Pod } from '../model/pods/pod.ts';
import { DEFAULT_FEATURES, type Features } from '../model/release.ts';
import type { Labels } from '../model/selector.ts';
import type { KindEntry } from '../workloads/kind-entry.ts';
import { membershipOf, topologyKeysOf } from '../workloads/pod-group.ts';
import { WorkloadKinds } from '../workloads/workload-kinds.ts';
import { WorkloadObjects } from '../workloads/workload-objects.ts';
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
const WAITING_ON_NODE = 'waiting';
const NOT_STARTED = 'not started';
const TERMINATING = 'terminating';
const RESERVED = 'reserved';
const MOST_REJECTIONS = 200;
const MOST_TOPOLOGY_KEYS = 8;

export const freeVolumesOf = (className: string): string => `class ${className}`;
export const volumesReservedFor = (claimKey: string): string => `claim ${claimKey}`;

export const inPool = (pool: string): string => `pool ${pool}`;

function poolsOf(object: KubeObject | undefined): string[] {
  if (object?.kind === 'ResourceSlice') return [object.pool];
  return object?.kind === 'ResourceClaim' ? (object.allocation?.devices ?? []).map(({ pool }) => pool) : [];
}

function statesOf({ nodeName, started, waitingReason, terminating }: Pod): readonly string[] {
  if (nodeName === '') return [PENDING];
  if (started && !terminating) return NONE;
  return compact([terminating ? TERMINATING : NOT_STARTED, waitingReason && WAITING_ON_NODE]);
}

function groupsOfPod(pod: Pod): readonly string[] {
  const membership = membershipOf(pod);
  return membership === undefined ? statesOf(pod) : [membership, ...statesOf(pod)];
}

type Stores = {
  readonly [K in Kind]: Store<K extends SelectorOwnerKind ? SelectorOwner : Extract<KubeObject, { kind: K }>>;
};

function createStores(parent?: Stores): Stores {
  return {
    Node: new Store(parent?.Node, (node) => node.reservation && RESERVED),
    Pod: new Store(parent?.Pod, groupsOfPod),
    Namespace: new Store(parent?.Namespace),
    Service: new Store(parent?.Service, (service) => service.namespace),
    ReplicationController: new Store(parent?.ReplicationController),
    ReplicaSet: new Store(parent?.ReplicaSet),
    StatefulSet: new Store(parent?.StatefulSet),
    Job: new Store(parent?.Job),
    PodDisruptionBudget: new Store(parent?.PodDisruptionBudget, (budget) => budget.namespace),
    PersistentVolumeClaim: new Store(parent?.PersistentVolumeClaim),
    PersistentVolume: new Store(parent?.PersistentVolume, ({ claim, className }) =>
      claim ? volumesReservedFor(claim.key) : freeVolumesOf(className),
    ),
    StorageClass: new Store(parent?.StorageClass),
    CSINode: new Store(parent?.CSINode),
    CSIDriver: new Store(parent?.CSIDriver),
    CSIStorageCapacity: new Store(parent?.CSIStorageCapacity, (capacity) => capacity.className),
    VolumeAttachment: new Store(parent?.VolumeAttachment, (attachment) => attachment.nodeName),
    DeviceClass: new Store(parent?.DeviceClass),
    ResourceSlice: new Store(parent?.ResourceSlice, (slice) => [slice.nodeName, inPool(slice.pool)]),
    ResourceClaim: new Store(parent?.ResourceClaim, (claim) => [
      ...claim.reservedFor.map(({ uid }) => uid),
      ...poolsOf(claim).map(inPool),
    ]),
    ResourceClaimTemplate: new Store(parent?.ResourceClaimTemplate),
  };
}

/** The cache: the cluster as berth knows it. Objects change only through `set` and `delete`, which keep the indexes true. */
export class Cluster {
  readonly stores: Stores;
  readonly nodes: NodeTable;
  readonly placements: Placements;
  workloads: WorkloadObjects;
  /** The pending pods that have a nominated node, grouped by that node. */
  readonly nominations: Store<Pod>;
  /** Node name to its latest load sample. */
  load: ReadonlyMap<string, NodeUse>;
  /** `serve` has none of these two. */
  deviceTaintRules: readonly DeviceTaintRule[];
  karpenterPools: ReadonlyMap<string, KarpenterPool>;
  /** The latest pods that a kubelet has rejected. They outlast the pods, which controllers delete. */
  rejections: readonly Pod[];
  /** Those of the kube-scheduler that berth follows. */
  features: Features;
  /** The kinds that it is known to have all of. Of any other, it cannot tell "none" from "not included". */
  readonly kinds: Set<string>;
  /** The node labels by which the latest groups have asked to be close together. */
  groupTopologyKeys: readonly string[];
  readonly #parent: Cluster | undefined;
  #changes = 0;

  constructor(features = DEFAULT_FEATURES, parent?: Cluster) {
    this.features = features;
    this.kinds = parent?.kinds ?? new Set();
    this.stores = createStores(parent?.stores);
    this.nodes = new NodeTable(parent?.nodes);
    this.placements = new Placements(this.nodes, parent?.placements);
    this.workloads = new WorkloadObjects(parent?.workloads);
    this.nominations = new Store(parent?.nominations, (pod) => pod.nominatedNodeName);
    this.load = parent?.load ?? NO_ENTRIES;
    this.deviceTaintRules = parent?.deviceTaintRules ?? NONE;
    this.karpenterPools = parent?.karpenterPools ?? NO_ENTRIES;
    this.rejections = parent?.rejections ?? NONE;
    this.groupTopologyKeys = parent?.groupTopologyKeys ?? NONE;
    this.#parent = parent;
  }

  /**
   * A copy-on-write view for a dry run. Changing it never changes this cluster, and costs only what is changed. Later
   * changes to this cluster show in the fork, except on the objects and nodes that the fork has changed.
   */
  fork(): Cluster {
    return new Cluster(this.features, this);
  }

  /** A fork in which these pods are on no node, or this cluster itself if none of them is on one. */
  without(pods: readonly Pod[]): Cluster {
    if (!pods.some(({ uid }) => this.placements.of(uid))) return this;
    const fork = this.fork();
    for (const { uid } of pods) fork.placements.remove(uid);
    return fork;
  }

  /** The oldest cluster that this is a fork of, and whose pods differ from its own by at most so many changes. */
  nearestBase(changes: number): Cluster {
    const own = this.placements.changes - (this.#parent?.placements.changes ?? -Infinity);
    return this.#parent && own <= changes ? this.#parent.nearestBase(changes - own) : this;
  }

  /** Another number after any change, here or in a cluster that this is a fork of. */
  get revision(): number {
    return this.#changes + this.placements.changes + this.workloads.changes + (this.#parent?.revision ?? 0);
  }

  /** The pods that have a node, and of which the kubelet says that a container waits to start. */
  get waitingOnNodes(): ReadonlySet<Pod> {
    return this.stores.Pod.group(WAITING_ON_NODE);
  }

  /** The pods that have a node, are still Pending there, and are not terminating. */
  get unstartedPods(): ReadonlySet<Pod> {
    return this.stores.Pod.group(NOT_STARTED);
  }

  /** Those that have a node. */
  get terminatingPods(): ReadonlySet<Pod> {
    return this.stores.Pod.group(TERMINATING);
  }

  get pendingPods(): ReadonlySet<Pod> {
    return this.stores.Pod.group(PENDING);
  }

  /** Their reservations may have expired. */
  get reservedNodes(): ReadonlySet<Node> {
    return this.stores.Node.group(RESERVED);
  }

  podsOn(nodeNames: Iterable<string>): Pod[] {
    return [...nodeNames].flatMap((name) => Array.from(this.nodes.get(name)?.placements ?? [], ({ pod }) => pod));
  }

  /** Call it before the objects of those kinds are added. */
  useKinds(entries: readonly KindEntry[]): void {
    if (isDeepStrictEqual(entries, this.workloads.kinds.own)) return;
    this.workloads.kinds = new WorkloadKinds(entries);
    for (const pod of Array.from(this.stores.Pod.values()))
      if (this.workloads.withBehaviour(pod) !== pod) this.set(pod);
  }

  storeOf(kind: Kind): Store<KubeObject> {
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- an object only ever goes to its own kind's store
    return this.stores[kind] as Store<KubeObject>;
  }

  namespaceLabels(name: string): Labels {
    return this.stores.Namespace.get(name)?.labels ?? new Map([[NAMESPACE_NAME_LABEL, name]]);
  }

  set(object: KubeObject): void {
    this.#changes++;
    if (object.kind === 'Pod') return this.#setPod(this.workloads.withBehaviour(object));
    if (object.kind === 'Node') this.nodes.set(object);
    const previous = this.storeOf(object.kind).get(object.key);
    this.storeOf(object.kind).set(object);
    this.#renewVersions(previous, object);
  }

  delete(kind: Kind, key: string): void {
    this.#changes++;
    if (kind === 'Node') this.nodes.delete(key);
    const pod = kind === 'Pod' ? this.stores.Pod.get(key) : undefined;
    if (pod) this.placements.remove(pod.uid);
    if (pod?.nominatedNodeName) this.nominations.delete(key);
    const previous = this.storeOf(kind).get(key);
    this.storeOf(kind).delete(key);
    this.#renewVersions(previous, undefined);
  }

  /** Of the nodes whose devices a slice or a claim has changed. */
  #renewVersions(previous: KubeObject | undefined, next: KubeObject | undefined): void {
    const pools = new Set([...poolsOf(previous), ...poolsOf(next)]);
    const slices = [...pools].flatMap((pool) => [...this.stores.ResourceSlice.group(inPool(pool))]);
    for (const { nodeName } of previous?.kind === 'ResourceSlice' ? [previous, ...slices] : slices)
      if (this.nodes.get(nodeName)) this.nodes.update(nodeName, (node) => void (node.version = {}));
  }

  #noteTopologyKeys(pod: Pod): void {
    const unknown = topologyKeysOf(pod).filter((key) => !this.groupTopologyKeys.includes(key));
    if (unknown.length > 0) this.groupTopologyKeys = [...this.groupTopologyKeys, ...unknown].slice(-MOST_TOPOLOGY_KEYS);
  }

  #setPod(pod: Pod): void {
    const previous = this.stores.Pod.get(pod.key);
    if (previous && (previous.uid !== pod.uid || previous.nodeName !== '')) this.placements.remove(previous.uid);
    if (previous?.nominatedNodeName) this.nominations.delete(pod.key);
    if (pod.rejection !== undefined && !this.rejections.some(({ uid }) => uid === pod.uid))
      this.rejections = sortedByRank([...this.rejections, pod], ({ createdAt = 0 }) => [-createdAt]).slice(
        0,
        MOST_REJECTIONS,
      );
    if (pod.finished) {
      this.placements.remove(pod.uid);
      return this.stores.Pod.delete(pod.key);
    }
    this.stores.Pod.set(pod);
    if (!previous && membershipOf(pod) !== undefined) this.#noteTopologyKeys(pod);
    if (pod.nodeName !== '') {
      this.placements.place(pod, pod.nodeName, pod.scheduledAt ?? pod.startedAt ?? pod.createdAt ?? 0, false);
    } else if (pod.nominatedNodeName !== '') {
      this.nominations.set(pod);
    }
  }
}
