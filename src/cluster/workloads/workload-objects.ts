// The workloads of a cluster, and which of them a pod belongs to.
import { entryOf, sumOf } from '../../util/collections.ts';
import { Field } from '../../util/field.ts';
import { LayeredMap } from '../../util/layered-map.ts';
import { type Steps, forEachInSteps } from '../../util/steps.ts';
import type { KindName } from '../model/collection.ts';
import type { Owner } from '../model/meta.ts';
import { type Pod, isStatic } from '../model/pods/pod.ts';
import { readReplicaRange, type ReplicaRange, scaleTargetOf } from './autoscalers.ts';
import { BEHAVIOURS } from './behaviours.ts';
import { MOST_PODS } from './interpret.ts';
import { storedWorkload } from './stored-workload.ts';
import { readVerticalAutoscaler, type VerticalAutoscaler } from './vertical-autoscaler.ts';
import { POD_KIND, qualify, SHIPPED_KINDS, type WorkloadKind, WorkloadKinds } from './workload-kinds.ts';
import {
  type PodSet,
  type Workload,
  type WorkloadName,
  nameOfWorkload,
  podSetKey,
  readWorkload,
  workloadKey,
} from './workload.ts';

/** A tenant can make objects own each other. */
const LONGEST_CHAIN = 8;

function nameOfOwner(namespace: string, { kind, group, name }: Owner): WorkloadName {
  return nameOfWorkload({ namespace, kind, group, name });
}

export class WorkloadObjects {
  kinds: WorkloadKinds;
  readonly #byKey: LayeredMap<string, Workload>;
  /** These two are by the key of the workload that each autoscaler scales. */
  readonly #ranges: LayeredMap<string, ReplicaRange>;
  readonly #vertical: LayeredMap<string, VerticalAutoscaler>;
  readonly #groupSizes: LayeredMap<string, number>;
  /** By the key of a workload whose pods work together: the objects that it has made. */
  readonly #children: LayeredMap<string, readonly WorkloadName[]>;
  readonly #original: WorkloadObjects | undefined;
  #changes = 0;

  constructor(original?: WorkloadObjects) {
    this.#original = original;
    this.#groupSizes = new LayeredMap(original && original.#groupSizes);
    this.#children = new LayeredMap(original && original.#children);
    this.kinds = original?.kinds ?? SHIPPED_KINDS;
    this.#byKey = new LayeredMap(original && original.#byKey);
    this.#ranges = new LayeredMap(original && original.#ranges);
    this.#vertical = new LayeredMap(original && original.#vertical);
  }

  get size(): number {
    return this.#byKey.size;
  }

  get changes(): number {
    return this.#changes + (this.#original?.changes ?? 0);
  }

  get hasAutoscalers(): boolean {
    return this.#ranges.size > 0;
  }

  get hasVerticalAutoscalers(): boolean {
    return this.#vertical.size > 0;
  }

  get(name: WorkloadName): Workload | undefined {
    return this.#byKey.get(workloadKey(name));
  }

  values(): Iterable<Workload> {
    return this.#byKey.values();
  }

  podSets(): PodSet[] {
    return [...this.values()].flatMap(({ podSets }) => podSets);
  }

  /** The stored one of the same workload and role. */
  podSetLike(podSet: PodSet): PodSet | undefined {
    return this.get(podSet)?.podSets.find(({ role }) => role === podSet.role);
  }

  /** Undefined unless every pod set of the workload has a count. */
  replicasOf(name: WorkloadName): number | undefined {
    const counts = this.get(name)?.podSets.map(({ replicas }) => replicas ?? NaN) ?? [];
    const total = sumOf(counts, (count) => count);
    return counts.length === 0 || Number.isNaN(total) ? undefined : total;
  }

  set(workload: Workload): void {
    this.#changes++;
    this.#byKey.set(workloadKey(workload), workload);
    this.#listUnderParent(workload, [nameOfWorkload(workload)]);
  }

  delete(name: WorkloadName): void {
    const workload = this.get(name);
    if (workload) this.#listUnderParent(workload, []);
    this.#changes++;
    this.#byKey.delete(workloadKey(name));
  }

  /** Known only for a kind whose pods work together. */
  childrenOf(name: WorkloadName): readonly WorkloadName[] {
    return this.#children.get(workloadKey(name)) ?? [];
  }

  podGroupSize(apiGroup: string, key: string): number | undefined {
    return this.#groupSizes.get(`${apiGroup} ${key}`);
  }

  /** `key` is the PodGroup's. Without a size, it is deleted. */
  setPodGroup(apiGroup: string, key: string, size: number | undefined): void {
    this.#changes++;
    if (size === undefined) this.#groupSizes.delete(`${apiGroup} ${key}`);
    else this.#groupSizes.set(`${apiGroup} ${key}`, size);
  }

  /** It takes the place of the one of its role. */
  setPodSet(podSet: PodSet): void {
    const { podSets = [], unsupported = [] } = this.get(podSet) ?? {};
    const { type, object, controller, createdAt } = podSet;
    const others = podSets.filter(({ role }) => role !== podSet.role);
    this.set({
      ...nameOfWorkload(podSet),
      type,
      object,
      controller,
      createdAt,
      unsupported,
      podSets: [...others, podSet],
    });
  }

  add(type: WorkloadKind, field: Field): void {
    // A Deployment keeps up to ten empty ReplicaSets as its history.
    const isHistory = field.at('spec').at('replicas').value === 0 && field.at('metadata').at('ownerReferences').present;
    if (type.isBuiltIn && type.like === BEHAVIOURS.ReplicaSet && isHistory) return;
    this.set(readWorkload(type, Field.root(storedWorkload(type, field))));
  }

  /** A ScaledObject says more than the HorizontalPodAutoscaler that KEDA makes of it. */
  addAutoscaler(type: KindName, field: Field): void {
    const [key, range] = [workloadKey(scaleTargetOf(field)), readReplicaRange(type, field)];
    if (range.isOfKeda || !this.#ranges.get(key)?.isOfKeda) this.#ranges.set(key, range);
  }

  addVerticalAutoscaler(field: Field): void {
    const key = workloadKey(scaleTargetOf(field, 'targetRef'));
    this.#vertical.set(key, readVerticalAutoscaler(field, this.#vertical.get(key)));
  }

  /** From now on, those that only recommend set requests too. */
  activateVerticalAutoscalers(): void {
    for (const [key, each] of Array.from(this.#vertical.entries()))
      this.#vertical.set(key, { ...each, isActive: true });
  }

  verticalAutoscalerOf(pod: Pod): VerticalAutoscaler | undefined {
    return this.#vertical.get(workloadKey(this.scalerOf(pod))) ?? this.#vertical.get(workloadKey(this.ownerOf(pod)));
  }

  /** The number of replicas that its autoscaler, if it has one, would leave it with. */
  withinRange(name: WorkloadName, replicas: number): number {
    const { least = 0, most = Infinity, startsFromZero } = this.#ranges.get(workloadKey(name)) ?? {};
    return replicas === 0 && !startsFromZero ? 0 : Math.min(most, Math.max(least, replicas));
  }

  /** From now on each autoscaler holds its workload at the maximum, unless that is more than a cluster can have. */
  raiseToPeak(): { raised: Workload[]; unbounded: Workload[] } {
    // KEDA has no maximum only while it is paused.
    const ranges = [...this.#ranges.entries()].filter(([, { most, isOfKeda }]) => !isOfKeda || most < Infinity);
    const bounded = ranges.filter(([, { most }]) => most <= MOST_PODS);
    for (const [key, range] of bounded)
      this.#ranges.set(key, { ...range, least: range.most, startsFromZero: range.isOfKeda });
    const workloadsOf = (some: typeof ranges): Workload[] => some.flatMap(([key]) => this.#byKey.get(key) ?? []);
    return { raised: workloadsOf(bounded), unbounded: workloadsOf(ranges.filter(([, { most }]) => most > MOST_PODS)) };
  }

  /** The pod, with the behaviour that the policy's entries give its controller. */
  withBehaviour(pod: Pod): Pod {
    const { controller } = pod;
    if (!controller || controller.like?.name === this.kinds.find(controller)?.like.name) return pod;
    return { ...pod, controller: { ...controller, like: this.kinds.find(controller)?.like } };
  }

  /** That of the object which the pod's controller reference names, such as a ReplicaSet. */
  podSetOf({ namespace, controller, labels }: Pod): PodSet | undefined {
    return controller && this.get(nameOfOwner(namespace, controller))?.podSets.find(({ includes }) => includes(labels));
  }

  /** What keeps the number of pods like this one: the Deployment and not the ReplicaSet, or else the pod itself. */
  scalerOf(pod: Pod): WorkloadName {
    const { namespace, controller } = pod;
    if (!controller || isStatic(pod)) return { namespace, kind: POD_KIND.kind, name: pod.name };
    const direct = nameOfOwner(namespace, controller);
    const known = this.get(direct);
    if (!known) return this.#guessParent(pod, direct) ?? direct;
    return known.controller && this.kinds.find(known.controller)?.child?.kind === known.kind
      ? nameOfOwner(namespace, known.controller)
      : direct;
  }

  /** Equal for pods that stand in for each other. */
  replicaKeyOf(pod: Pod): string {
    return podSetKey({ ...this.scalerOf(pod), role: this.podSetOf(pod)?.role ?? '' });
  }

  /** What its user would call the pod's workload: the last in its chain of owners whose kind has an entry. */
  ownerOf(pod: Pod): WorkloadName {
    const { namespace, controller, labels } = pod;
    const labelled = controller && this.kinds.labelled.find(({ nameLabel = '' }) => labels.has(nameLabel));
    return this.topOf(
      labelled
        ? { namespace, ...qualify(labelled), name: labels.get(labelled.nameLabel ?? '') ?? '' }
        : this.scalerOf(pod),
    );
  }

  topOf(name: WorkloadName): WorkloadName {
    let top = nameOfWorkload(name);
    for (let step = 0; step < LONGEST_CHAIN; step++) {
      const { controller } = this.get(top) ?? {};
      if (!controller || !this.kinds.find(controller)) break;
      top = nameOfOwner(top.namespace, controller);
    }
    return top;
  }

  /** Undefined for a Pod, and for a kind without an entry. */
  kindOf({ kind, group }: WorkloadName): WorkloadKind | undefined {
    return this.kinds.find({ kind, apiVersion: group === undefined ? '' : `${group}/` });
  }

  /** Those of the pods that are not terminating, by the key of their workload. */
  *podsByOwner(pods: Iterable<Pod>): Steps<Map<string, Pod[]>> {
    const groups = new Map<string, Pod[]>();
    yield* forEachInSteps(pods, (pod) => {
      if (!pod.terminating) entryOf(groups, workloadKey(this.ownerOf(pod)), () => []).push(pod);
    });
    return groups;
  }

  #listUnderParent({ namespace, controller, kind, name }: Workload, entries: readonly WorkloadName[]): void {
    if (!controller || !this.kinds.find(controller)?.together) return;
    const parent = nameOfOwner(namespace, controller);
    const children = [
      ...this.childrenOf(parent).filter((each) => each.name !== name || each.kind !== kind),
      ...entries,
    ];
    if (children.length > 0) this.#children.set(workloadKey(parent), children);
    else this.#children.delete(workloadKey(parent));
  }

  /** Without the object, a ReplicaSet's name still tells what made it. */
  #guessParent({ namespace, labels }: Pod, child: WorkloadName): WorkloadName | undefined {
    for (const type of this.kinds.all) {
      const suffix = type.child?.kind === child.kind ? `-${labels.get(type.revisionLabel ?? '')}` : undefined;
      if (suffix !== undefined && child.group === undefined && child.name.endsWith(suffix))
        return { namespace, ...qualify(type), name: child.name.slice(0, -suffix.length) };
    }
    return undefined;
  }
}
