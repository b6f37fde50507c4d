import { keyOf } from '../../cluster/model/meta.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { InputError } from '../../util/errors.ts';
import { didYouMean } from '../../util/spelling.ts';
import type { OpenedCluster } from './open.ts';

/** kubectl takes `pod/name` for `name`. */
export function withoutPodKind(typed: string): string {
  return typed.replace(/^(?:pods?|po)\//, '');
}

/** By `name` or `namespace/name`. */
export function findPod(name: string, { snapshot, namespace }: OpenedCluster): Pod {
  const pods = snapshot.cluster.stores.Pod;
  const key = name.includes('/') ? name : keyOf(namespace, name);
  const pod = pods.get(key);
  if (pod) return pod;
  if (snapshot.finishedPods.has(key)) throw new InputError(`the pod ${key} has finished, and needs no node`);
  const all = [...pods.values()];
  const elsewhere = all.find((other) => other.name === name);
  const nearby = all.filter((other) => other.namespace === namespace).map((other) => other.name);
  const hint = elsewhere ? `; did you mean -n ${elsewhere.namespace}?` : didYouMean(name, nearby);
  throw new InputError(`there is no pod ${key}, or it has finished${hint}`);
}
