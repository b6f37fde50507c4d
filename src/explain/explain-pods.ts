import { applyManifests } from '../manifests/apply.ts';
import type { Manifests } from '../manifests/files.ts';
import { keyOf } from '../model/meta.ts';
import type { Pod } from '../model/pod.ts';
import { doubtsAbout, gapsOf } from '../snapshot/gaps.ts';
import { type OpenedCluster, inForce } from '../snapshot/open.ts';
import { forkSnapshot } from '../snapshot/snapshot.ts';
import { InputError } from '../util/errors.ts';
import { didYouMean } from '../util/spelling.ts';
import { finish } from '../util/steps.ts';
import { explainInSteps } from './explain.ts';
import type { Explanation } from './explanation.ts';

function findPod(name: string, { snapshot, namespace }: OpenedCluster): Pod {
  const pods = snapshot.cluster.stores.Pod;
  const key = name.includes('/') ? name : keyOf(namespace, name);
  const pod = pods.get(key);
  if (pod) return pod;
  const all = [...pods.values()];
  const elsewhere = all.find((other) => other.name === name);
  const nearby = all.filter((other) => other.namespace === namespace).map((other) => other.name);
  const hint = elsewhere ? `; did you mean -n ${elsewhere.namespace}?` : didYouMean(name, nearby);
  throw new InputError(`there is no pod ${key}, or it has finished${hint}`);
}

/** Explains a pod of the cluster, by `name` or `namespace/name`, or one pod of each workload in some manifests. */
export function explain(opened: OpenedCluster, subject: string | Manifests): Explanation[] {
  const { namespace, schedulerNames, warn } = opened;
  const policy = inForce(opened);
  const snapshot = forkSnapshot(opened.snapshot);
  const context = { cluster: snapshot.cluster, now: Date.now() };
  const pods =
    typeof subject === 'string'
      ? [findPod(subject, opened)]
      : applyManifests(subject, snapshot, { namespace, warn, onePodEach: true }).map(({ pod }) => pod);
  return pods.map((pod) => {
    for (const doubt of doubtsAbout(pod, snapshot.cluster)) warn(doubt);
    const { gaps, rest } = gapsOf(pod, snapshot.cluster);
    const incomplete = gaps.map((text) => ({ kind: 'incomplete', text, blocks: false }) as const);
    return finish(explainInSteps(rest, policy, context, schedulerNames, incomplete));
  });
}
