// A rolling upgrade of nodes: each is drained and deleted in turn, and a copy takes its place.
import { copyNode } from '../cache/copy-node.ts';
import { type Node, withCordon } from '../model/node.ts';
import { belongsToNode } from '../model/pod.ts';
import type { Steps } from '../util/steps.ts';
import { Drain } from './drain.ts';
import type { Roll, Troubled } from './report.ts';
import type { Actor, Run } from './run.ts';

export interface Rolled {
  readonly roll: Roll;
  readonly blocked: readonly Troubled[];
  readonly addedNodes: readonly string[];
}

function deleteNode(name: string, run: Run): void {
  const { cluster } = run.context;
  for (const pod of cluster.podsOn([name])) {
    if (belongsToNode(pod)) cluster.delete('Pod', pod.key);
    else run.evict(pod, 'the node is deleted');
  }
  cluster.delete('Node', name);
}

/** The first `surge` copies are there before any node is drained. */
export function* rollNodes(nodes: readonly Node[], surge: number, actors: readonly Actor[], run: Run): Steps<Rolled> {
  const { cluster, now } = run.context;
  const addedNodes = nodes.slice(0, surge).flatMap((node) => copyNode(node, cluster, now));
  const replaced: string[] = [];
  for (const [index, node] of nodes.entries()) {
    cluster.set(withCordon(node, true));
    run.noteNodesChanged();
    const drain = new Drain(new Set([node.name]), run);
    yield* run.settle([...actors, drain.sync]);
    const blocked = drain.finish();
    if (blocked.length > 0) return { roll: { replaced, stuckOn: node.name }, blocked, addedNodes };

    const next = nodes[index + surge];
    if (next) addedNodes.push(...copyNode(next, cluster, now));
    deleteNode(node.name, run);
    replaced.push(node.name);
  }
  run.noteNodesChanged();
  yield* run.settle(actors);
  return { roll: { replaced }, blocked: [], addedNodes };
}
