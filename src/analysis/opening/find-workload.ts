import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { kindNamed } from '../../cluster/workloads/workload-kinds.ts';
import type { Workload, WorkloadName } from '../../cluster/workloads/workload.ts';
import { InputError } from '../../util/errors.ts';
import { didYouMean } from '../../util/spelling.ts';

export interface FoundWorkload extends WorkloadName {
  /** Undefined if berth knows it only by its pods. */
  readonly object: Workload | undefined;
  /** Without the terminating ones. */
  readonly pods: readonly Pod[];
}

/** Whether the workload is the pod's controller, or that one's. */
export function owns({ kind, name, namespace }: WorkloadName, pod: Pod, { workloads }: Snapshot): boolean {
  if (pod.namespace !== namespace) return false;
  return [pod, pod.controller, workloads.ownerOf(pod)].some(
    (owner) => owner?.name === name && owner.kind.toLowerCase() === kind.toLowerCase(),
  );
}

/** Finds KIND/NAME as kubectl writes it. Undefined if KIND is no kind that berth knows or that owns a pod. */
export function findWorkload(text: string, namespace: string, snapshot: Snapshot): FoundWorkload | undefined {
  const [word = '', name, extra] = text.split('/');
  if (name === undefined || extra !== undefined) return undefined;
  const type = kindNamed(word);
  const wanted = { namespace, kind: type?.kind ?? word, name };
  const pods = [...snapshot.cluster.stores.Pod.values()].filter(
    (pod) => !pod.terminating && owns(wanted, pod, snapshot),
  );
  const object = snapshot.workloads.get(wanted);
  if (object || pods.length > 0) return { ...wanted, object, pods };
  if (!type) return undefined;
  const ofKind = [...snapshot.workloads.values()].filter(({ kind }) => kind === type.kind);
  const elsewhere = ofKind.find((each) => each.name === name);
  const hint = elsewhere
    ? `; did you mean -n ${elsewhere.namespace}?`
    : didYouMean(
        name,
        ofKind.map((each) => each.name),
      );
  throw new InputError(`there is no ${type.kind} ${namespace}/${name}${hint}`);
}
