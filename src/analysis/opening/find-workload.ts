import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { podGroupOf } from '../../cluster/workloads/pod-group.ts';
import { qualify } from '../../cluster/workloads/workload-kinds.ts';
import type { Workload, WorkloadName } from '../../cluster/workloads/workload.ts';
import { InputError } from '../../util/errors.ts';
import { didYouMean } from '../../util/spelling.ts';

export interface FoundWorkload extends WorkloadName {
  /** Undefined if berth knows it only by its pods. */
  readonly object: Workload | undefined;
  /** Without the terminating ones. */
  readonly pods: readonly Pod[];
}

/** Whether the workload is the pod, or in the chain of its owners. */
export function owns(
  { kind, group, name, namespace }: WorkloadName,
  pod: Pod,
  { cluster: { workloads } }: Snapshot,
): boolean {
  if (pod.namespace !== namespace) return false;
  const owners: (Omit<WorkloadName, 'namespace'> | undefined)[] = [
    pod,
    pod.controller,
    workloads.scalerOf(pod),
    workloads.ownerOf(pod),
    { kind: 'PodGroup', name: podGroupOf(pod)?.name ?? '' },
  ];
  // A kind without an entry is known only by the word that was typed.
  const isKnown = workloads.kindOf({ kind, group, name, namespace }) !== undefined;
  return owners.some(
    (owner) =>
      owner?.name === name && owner.kind.toLowerCase() === kind.toLowerCase() && (!isKnown || owner.group === group),
  );
}

/** Finds KIND/NAME as kubectl writes it. Undefined if KIND is no kind that berth knows or that owns a pod. */
export function findWorkload(text: string, namespace: string, snapshot: Snapshot): FoundWorkload | undefined {
  const [word = '', name, extra] = text.split('/');
  if (name === undefined || extra !== undefined) return undefined;
  const type = snapshot.cluster.workloads.kinds.named(word);
  const wanted = { namespace, ...(type ? qualify(type) : { kind: word.replace(/\..*/, '') }), name };
  const pods = [...snapshot.cluster.stores.Pod.values()].filter(
    (pod) => !pod.terminating && owns(wanted, pod, snapshot),
  );
  const object = snapshot.cluster.workloads.get(wanted);
  if (object || pods.length > 0) return { ...wanted, object, pods };
  if (!type) return undefined;
  const ofKind = [...snapshot.cluster.workloads.values()].filter(({ kind }) => kind === type.kind);
  const elsewhere = ofKind.find((each) => each.name === name);
  const hint = elsewhere
    ? `; did you mean -n ${elsewhere.namespace}?`
    : didYouMean(
        name,
        ofKind.map((each) => each.name),
      );
  throw new InputError(`there is no ${type.kind} ${namespace}/${name}${hint}`);
}
