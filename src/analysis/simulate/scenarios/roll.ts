// A rolling upgrade of nodes: each is drained and deleted in turn, and a copy takes its place.
import { copyNode } from '../../../cluster/cache/copy-node.ts';
import { type Node, withCordon } from '../../../cluster/model/nodes/node.ts';
import { belongsToNode } from '../../../cluster/model/pods/pod.ts';
import type { Steps } from '../../../util/steps.ts';
import { Drain, type DrainResult } from '../controllers/drain.ts';
import { Simulation } from '../engine/simulation.ts';
import type { SimulationParts } from '../start-simulation.ts';

export interface Rolled {
  readonly replaced: readonly string[];
  /** The node that cannot be drained. The roll ends there. */
  readonly stuckOn?: string;
  readonly drains: readonly DrainResult[];
  readonly addedNodes: readonly string[];
}

function deleteNode(name: string, simulation: Simulation): void {
  const { cluster } = simulation;
  for (const pod of cluster.podsOn([name])) {
    if (belongsToNode(pod)) cluster.delete('Pod', pod.key);
    else simulation.evict(pod, { code: 'nodeDeleted' });
  }
  cluster.delete('Node', name);
}

/** The first `surge` copies are there before any node is drained. */
export function* rollNodes(
  nodes: readonly Node[],
  surge: number,
  { simulation, budgets }: SimulationParts,
): Steps<Rolled> {
  const { cluster, clock } = simulation;
  const addedNodes = nodes.slice(0, surge).flatMap((node) => copyNode(node, cluster, clock.now));
  const [replaced, drains]: [string[], DrainResult[]] = [[], []];
  for (const [index, node] of nodes.entries()) {
    cluster.set(withCordon(node, true));
    simulation.emit({ type: 'nodesChanged' });
    const drain = new Drain(new Set([node.name]), simulation, budgets);
    const stop = simulation.start(drain);
    yield* simulation.settle();
    stop();
    const result = drain.result();
    drains.push(result);
    if (result.blocked.length > 0) return { replaced, stuckOn: node.name, drains, addedNodes };
    const next = nodes[index + surge];
    if (next) addedNodes.push(...copyNode(next, cluster, clock.now));
    deleteNode(node.name, simulation);
    replaced.push(node.name);
  }
  simulation.emit({ type: 'nodesChanged' });
  yield* simulation.settle();
  return { replaced, drains, addedNodes };
}
