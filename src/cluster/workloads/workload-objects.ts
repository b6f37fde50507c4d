import { entryOf } from '../../util/collections.ts';
import { Field } from '../../util/field.ts';
import { LayeredMap } from '../../util/layered-map.ts';
import { type Steps, forEachInSteps } from '../../util/steps.ts';
import type { Cluster } from '../cache/cluster.ts';
import { type FileObject, isKind } from '../dumps/documents.ts';
import { type Collection, collection } from '../model/kinds.ts';
import { readIdentity } from '../model/meta.ts';
import { type Pod, isStatic } from '../model/pods/pod.ts';
import { redactWorkload } from '../snapshot/redact.ts';
import { BUILT_IN_WORKLOADS, WORKLOAD_KINDS, type WorkloadKind } from './workload-kinds.ts';
import { MOST_PODS, type Workload, type WorkloadName, readWorkload, workloadKey } from './workload.ts';

export const AUTOSCALERS = collection('HorizontalPodAutoscaler', 'autoscaling/v2', 'namespaced');

export const WORKLOAD_COLLECTIONS: readonly Collection[] = [...BUILT_IN_WORKLOADS, AUTOSCALERS];

export function workloadKindOf(object: FileObject): WorkloadKind | undefined {
  return WORKLOAD_KINDS.find((each) => isKind(object, each));
}

export function scaleTargetOf(autoscaler: Field): WorkloadName {
  const target = autoscaler.at('spec').at('scaleTargetRef');
  return {
    namespace: readIdentity(autoscaler, true).namespace,
    kind: target.at('kind').text(),
    name: target.at('name').text(),
  };
}

/** Without the object, a ReplicaSet's name still tells what made it. */
function guessParent({ namespace, labels }: Pod, child: WorkloadName): WorkloadName | undefined {
  for (const { kind, child: childKind, revisionLabel = '' } of WORKLOAD_KINDS) {
    const suffix = `-${labels.get(revisionLabel)}`;
    if (childKind === child.kind && child.name.endsWith(suffix))
      return { namespace, kind, name: child.name.slice(0, -suffix.length) };
  }
  return undefined;
}

/** What controllers work from. No rule reads these, so the server does not watch them. */
export class WorkloadObjects {
  readonly #byKey: LayeredMap<string, Workload>;
  /** By the key of the workload that each autoscaler scales. */
  readonly #ranges: LayeredMap<string, readonly [least: number, most: number]>;

  constructor(original?: WorkloadObjects) {
    this.#byKey = new LayeredMap(original && original.#byKey);
    this.#ranges = new LayeredMap(original && original.#ranges);
  }

  get size(): number {
    return this.#byKey.size;
  }

  get hasAutoscalers(): boolean {
    return this.#ranges.size > 0;
  }

  get(name: WorkloadName): Workload | undefined {
    return this.#byKey.get(workloadKey(name));
  }

  values(): Iterable<Workload> {
    return this.#byKey.values();
  }

  set(workload: Workload): void {
    this.#byKey.set(workloadKey(workload), workload);
  }

  /** Returns false for an object of another kind. */
  add(object: FileObject): boolean {
    const type = workloadKindOf(object);
    if (type) object.read((field) => this.#addWorkload(type, field));
    else if (isKind(object, AUTOSCALERS)) object.read((field) => this.#addAutoscaler(field));
    else return false;
    return true;
  }

  /** The number of replicas that its autoscaler, if it has one, would leave it with. */
  withinRange(name: WorkloadName, replicas: number): number {
    const [least, most] = this.#ranges.get(workloadKey(name)) ?? [0, Infinity];
    return replicas === 0 ? 0 : Math.min(most, Math.max(least, replicas));
  }

  /** From now on each autoscaler holds its workload at the maximum. Returns those workloads. */
  raiseToPeak(): Workload[] {
    const ranges = [...this.#ranges.entries()].filter(([, [, most]]) => most <= MOST_PODS);
    for (const [key, [, most]] of ranges) this.#ranges.set(key, [most, most]);
    return ranges.flatMap(([key]) => this.#byKey.get(key) ?? []);
  }

  /** The object that the pod's controller reference names, such as a ReplicaSet. */
  controllerOf({ namespace, controller }: Pod): Workload | undefined {
    return controller && this.get({ namespace, kind: controller.kind, name: controller.name });
  }

  /** What its user would call the pod's workload: the Deployment and not the ReplicaSet, or else the pod itself. */
  ownerOf(pod: Pod): WorkloadName {
    const { namespace, controller } = pod;
    if (!controller || isStatic(pod)) return { namespace, kind: 'Pod', name: pod.name };
    const direct = { namespace, kind: controller.kind, name: controller.name };
    const known = this.get(direct);
    return known ? this.topOf(known) : (guessParent(pod, direct) ?? direct);
  }

  topOf({ namespace, kind, name, controller }: Workload): WorkloadName {
    const isChild = WORKLOAD_KINDS.some((each) => each.child === kind && each.kind === controller?.kind);
    return isChild && controller
      ? { namespace, kind: controller.kind, name: controller.name }
      : { namespace, kind, name };
  }

  /** The pods that are not terminating, by the key of their workload. */
  *podsByOwner(cluster: Cluster): Steps<Map<string, Pod[]>> {
    const groups = new Map<string, Pod[]>();
    yield* forEachInSteps(cluster.stores.Pod.values(), (pod) => {
      if (!pod.terminating) entryOf(groups, workloadKey(this.ownerOf(pod)), () => []).push(pod);
    });
    return groups;
  }

  #addWorkload(type: WorkloadKind, field: Field): void {
    // A Deployment keeps up to ten empty ReplicaSets as its history.
    const isHistory = field.at('spec').at('replicas').value === 0 && field.at('metadata').at('ownerReferences').present;
    if (type.like === 'ReplicaSet' && isHistory) return;
    this.set(readWorkload(type, Field.root(redactWorkload(type, field))));
  }

  #addAutoscaler(field: Field): void {
    const spec = field.at('spec');
    const key = workloadKey(scaleTargetOf(field));
    this.#ranges.set(key, [spec.at('minReplicas').integer(1), spec.at('maxReplicas').integer(Infinity)]);
  }
}
