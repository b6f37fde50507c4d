// The DaemonSets that no manifest changes follow the nodes that a scenario relabels, taints or adds.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { type Pod, pinnedTo, targetNodeOf } from '../../../cluster/model/pods/pod.ts';
import { type PodSet, podsOfSet } from '../../../cluster/workloads/workload.ts';
import { acceptsNode } from '../../../scheduling/rules/upstream/node-affinity.ts';
import { daemonSampleOf, wantsDaemon } from '../../api-server/pod-factory.ts';
import type { ReplicaMaker } from '../../pod-lifecycle/next-pod.ts';
import { nameMaker } from '../scenarios/rollouts.ts';
import type { SimulationParts } from '../start-simulation.ts';

export interface DaemonSet {
  readonly podSet: PodSet;
  readonly pods: readonly Pod[];
  readonly make: ReplicaMaker;
  /** By which its controller chooses nodes. */
  readonly sample: Pod;
}

/** Those whose template is known. */
export function daemonSetsOf({ simulation, nextPods, initialPods }: SimulationParts): DaemonSet[] {
  return simulation.cluster.workloads.podSets().flatMap((podSet) => {
    if (!podSet.type.like.isPerNode || !podSet.template) return [];
    const pods = podsOfSet(podSet, initialPods);
    const make = nextPods.replicasOf(podSet, pods[0], simulation.clock.now);
    return make ? { podSet, pods, make, sample: daemonSampleOf(podSet) } : [];
  });
}

/** `before` is the cluster without those changes. */
export function followNodes(
  nodeNames: ReadonlySet<string>,
  before: Cluster,
  isLeftOut: (podSet: PodSet) => boolean,
  parts: SimulationParts,
): void {
  const { simulation } = parts;
  const { cluster } = simulation;
  for (const { podSet, pods, make, sample } of nodeNames.size === 0 ? [] : daemonSetsOf(parts)) {
    if (isLeftOut(podSet)) continue;
    const nextName = nameMaker(podSet, false, simulation);
    const byNode = new Map(pods.map((pod) => [targetNodeOf(pod), pod]));
    for (const name of nodeNames) {
      const [node, old, pod] = [cluster.nodes.get(name)?.object, before.nodes.get(name)?.object, byNode.get(name)];
      if (!node) continue;
      if (pod && !acceptsNode(sample, node)) simulation.delete(pod.key, 'nodeRelabelled');
      if (pod || !wantsDaemon(sample, node) || (old && wantsDaemon(sample, old))) continue;
      const made = make(nextName());
      simulation.create({ ...made, pod: pinnedTo(made.pod, name) });
    }
  }
}
