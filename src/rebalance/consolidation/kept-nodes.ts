// What keeps a node: its pods, or something for which it is never offered for removal, however empty it is.
import { Cluster } from '../../cache/cluster.ts';
import { HOSTNAME_LABEL } from '../../model/meta.ts';
import { isControlPlane, keysNaming } from '../../model/nodes/node.ts';
import { type Pod, belongsToNode } from '../../model/pods/pod.ts';
import type { StuckCause } from '../planner/causes.ts';

/** With these, cluster-autoscaler and Karpenter leave a node alone. */
const KEEP_ANNOTATIONS = ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt'];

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

/** By node name. */
export function nodesToKeep(cluster: Cluster): Map<string, StuckCause> {
  const kept = localVolumes(cluster);
  for (const { name, object } of cluster.nodes.all()) {
    const { annotations } = object;
    const annotation = KEEP_ANNOTATIONS.find((key) => annotations.get(key) === 'true');
    const [nominee] = cluster.nominations.group(name);
    if (isControlPlane(object)) kept.set(name, { code: 'controlPlane' });
    else if (annotation !== undefined) kept.set(name, { code: 'keepAnnotation', annotation });
    else if (nominee) kept.set(name, { code: 'nominated', pod: nominee.key });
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
