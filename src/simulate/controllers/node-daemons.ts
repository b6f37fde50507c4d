// The DaemonSets that no manifest changes follow the nodes that a scenario relabels, taints or adds.
import { Cluster } from '../../cache/cluster.ts';
import { wantsDaemon } from '../../manifests/pod-factory.ts';
import { pinnedTo, targetNodeOf } from '../../model/pods/pod.ts';
import { type Workload, workloadKey } from '../../model/workloads/workload.ts';
import { acceptsNode } from '../../rules/upstream/node-affinity.ts';
import { nameMaker } from '../scenarios/rollouts.ts';
import type { SimulationParts } from '../start-simulation.ts';

/** `before` is the cluster without those changes. */
export function followNodes(
  nodeNames: ReadonlySet<string>,
  before: Cluster,
  isLeftOut: (workload: Workload) => boolean,
  { simulation, nextPods, initialPods }: SimulationParts,
): void {
  const { cluster, snapshot, clock } = simulation;
  const sets =
    nodeNames.size === 0 ? [] : [...snapshot.workloads.values()].filter(({ type }) => type.like === 'DaemonSet');
  for (const workload of sets.filter((each) => !isLeftOut(each))) {
    const pods = initialPods.get(workloadKey(workload)) ?? [];
    const make = workload.template && nextPods.replicasOf(workload, pods[0], clock.now);
    if (!make) continue;
    const nextName = nameMaker(workload, false, simulation);
    const sample = make(workload.name).pod;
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
