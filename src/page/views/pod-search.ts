// From what was typed in the Explain box to a pod.
import { isStuck } from '../../analysis/diagnosis/stuck-pods.ts';
import { describeMissing, findMissingPods } from '../../analysis/explain/missing-pods.ts';
import { withoutPodKind } from '../../analysis/opening/find-pod.ts';
import { owns } from '../../analysis/opening/find-workload.ts';
import type { OpenedCluster } from '../../analysis/opening/open.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { type QualifiedKind, qualify } from '../../cluster/workloads/workload-kinds.ts';
import { type WorkloadName, workloadKey } from '../../cluster/workloads/workload.ts';
import { compact, groupBy } from '../../util/collections.ts';
import { NotFound } from '../../util/errors.ts';
import { type Steps, forEachInSteps } from '../../util/steps.ts';
import { someOf } from '../../util/text.ts';

/** For `name`, `pod/name` or `namespace/name`. */
export function keyOfTyped(typed: string, { namespace, snapshot }: OpenedCluster): string {
  const name = snapshot.cluster.stores.Pod.get(typed) ? typed : withoutPodKind(typed);
  return name.includes('/') ? name : keyOf(namespace, name);
}

function theOnly<T>(found: readonly T[], nameOf: (each: T) => string, what: string): T | undefined {
  if (found.length > 1) throw new NotFound(`several ${what} have this name: ${someOf(found.map(nameOf), 10)}`);
  return found[0];
}

/** A stuck pod of the workload, or else any. Without a namespace, that of the page wins over the others. */
function* podOfWorkload(
  type: QualifiedKind,
  name: string,
  given: string | undefined,
  opened: OpenedCluster,
): Steps<Pod> {
  const { snapshot, namespace: usual, warn } = opened;
  const owned: Pod[] = [];
  yield* forEachInSteps(snapshot.cluster.stores.Pod.values(), (pod) => {
    if (!pod.terminating && owns({ ...type, name, namespace: given ?? pod.namespace }, pod, snapshot)) owned.push(pod);
  });
  const byNamespace = groupBy(owned, ({ namespace }) => namespace);
  const namesakes = [...snapshot.cluster.workloads.values()].filter(
    (each) => workloadKey(each) === workloadKey({ ...type, name, namespace: given ?? each.namespace }),
  );
  const namespaces = new Set([...byNamespace.keys(), ...namesakes.map((each) => each.namespace)]);
  const namespace = namespaces.has(usual)
    ? usual
    : theOnly([...namespaces], (each) => `${each}/${type.kind}/${name}`, 'workloads');
  if (namespace === undefined)
    throw new NotFound(`berth sees no ${type.kind} ${name} in ${given === undefined ? 'any namespace' : given}`);
  const wanted: WorkloadName = { ...type, name, namespace };
  const pods = byNamespace.get(namespace) ?? [];
  const pod = pods.find((each) => isStuck(each, snapshot)) ?? pods[0];
  if (pod) return pod;
  const isIt = (each: WorkloadName): boolean => workloadKey(each) === workloadKey(wanted);
  const [missing] = findMissingPods(
    snapshot,
    (each) => isIt(each) || isIt(snapshot.cluster.workloads.topOf(each)),
    warn,
    true,
  );
  throw new NotFound(`${workloadKey(wanted)} has no pod${missing ? `. ${describeMissing(missing)}` : ''}`);
}

/** A name alone will do for a pod in another namespace too, if only one has it. A workload is `[namespace/]kind/name`. */
export function* searchPod(typed: string, opened: OpenedCluster): Steps<Pod> {
  const { cluster } = opened.snapshot;
  const key = keyOfTyped(typed, opened);
  const exact = cluster.stores.Pod.get(key);
  if (exact) return exact;
  const [name = '', word = '', namespace] = typed.split('/').toReversed();
  const type = cluster.workloads.kinds.named(word);
  if (type) return yield* podOfWorkload(qualify(type), name, namespace, opened);
  const namespaces = new Set([
    ...cluster.placements.namespaces(),
    ...Array.from(cluster.pendingPods, (pod) => pod.namespace),
  ]);
  const namesakes =
    key === typed ? [] : compact(Array.from(namespaces, (each) => cluster.stores.Pod.get(keyOf(each, name))));
  const only = theOnly(namesakes, (pod) => pod.key, 'pods');
  if (!only) throw new NotFound(`there is no pod ${key}, or it has finished`);
  return only;
}
