// What keeps a node: its pods, or something for which it is never offered for removal, however empty it is.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { HOSTNAME_LABEL } from '../../../cluster/model/meta.ts';
import { KARPENTER_POOL_LABEL } from '../../../cluster/model/nodes/karpenter.ts';
import { isControlPlane, isVirtual, keysNaming } from '../../../cluster/model/nodes/node.ts';
import { type Pod, belongsToNode } from '../../../cluster/model/pods/pod.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { DO_NOT_DISRUPT, forbidsDisruption } from '../../pod-lifecycle/eviction.ts';
import type { StuckCause } from '../planner/causes.ts';

/** With these, cluster-autoscaler and Karpenter leave a node alone. */
const KEEP_ANNOTATIONS = ['cluster-autoscaler.kubernetes.io/scale-down-disabled', DO_NOT_DISRUPT];

/** A volume that has a claim holds data, whether or not a pod uses it just now. */
function localVolumes({ stores, nodes }: Cluster): Map<string, StuckCause> {
  const byName = new Map(
    nodes.all().flatMap(
      ({ name, object }) =>
        [
          [name, object],
          [object.labels.get(HOSTNAME_LABEL), object],
        ] as const,
    ),
  );
  const found = new Map<string, StuckCause>();
  for (const { name: volume, claim, nodeAffinity = [] } of stores.PersistentVolume.values()) {
    for (const { labels, fields } of claim ? nodeAffinity : []) {
      for (const node of [...labels, ...fields].flatMap(({ values }) => values).map((value) => byName.get(value))) {
        if (claim && node && (fields.length > 0 || keysNaming(node, labels).length > 0))
          found.set(node.name, { code: 'localVolume', volume, claim: claim.key });
      }
    }
  }
  return found;
}

/** As long as cluster-autoscaler and Karpenter give a new node to become useful. */
export const JOINING_MS = 900_000;

function whyKept({ name, object, placements }: NodeInfo, { cluster, now }: Context): StuckCause | undefined {
  const annotation = KEEP_ANNOTATIONS.find((key) => object.annotations.get(key) === 'true');
  if (isControlPlane(object)) return { code: 'controlPlane' };
  if (isVirtual(object)) return { code: 'virtualNode' };
  if (annotation !== undefined) return { code: 'keepAnnotation', annotation };
  const pool = cluster.karpenterPools.get(object.labels.get(KARPENTER_POOL_LABEL) ?? '');
  if (pool?.isStatic) return { code: 'staticPool', pool: pool.name };
  const [nominee] = cluster.nominations.group(name);
  if (nominee) return { code: 'nominated', pod: nominee.key };
  for (const { pod, assumed } of placements) {
    if (assumed) return { code: 'nominated', pod: pod.key };
    // Karpenter lets any pod keep its node this way. cluster-autoscaler ignores its own annotation on these pods.
    if (belongsToNode(pod) && !pod.terminating && forbidsDisruption(pod, now))
      return { code: 'podStays', pod: pod.key, cause: { code: 'doNotEvict', annotation: DO_NOT_DISRUPT } };
  }
  const isNew = now - (object.createdAt ?? -Infinity) < JOINING_MS;
  return isNew && !hasWorkload(name, cluster) ? { code: 'justJoined' } : undefined;
}

/** By node name. */
export function nodesToKeep(context: Context): Map<string, StuckCause> {
  const kept = localVolumes(context.cluster);
  for (const node of context.cluster.nodes.all()) {
    const cause = whyKept(node, context);
    if (cause) kept.set(node.name, cause);
  }
  return kept;
}

function isWorkload(pod: Pod): boolean {
  return !belongsToNode(pod) && !pod.terminating;
}

/** The pods that keep a node in use. */
export function workloadPodsOn(nodeName: string, cluster: Cluster): Pod[] {
  return cluster.podsOn([nodeName]).filter(isWorkload);
}

/** The same as asking whether there are such pods, for less work. */
export function hasWorkload(name: string, cluster: Cluster): boolean {
  for (const { pod } of cluster.nodes.get(name)?.placements ?? []) if (isWorkload(pod)) return true;
  return false;
}
