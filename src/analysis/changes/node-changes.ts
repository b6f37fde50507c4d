// Changes to nodes. None of them moves a pod by itself.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { copyNode } from '../../cluster/cache/copy-node.ts';
import { type Node, withCordon } from '../../cluster/model/nodes/node.ts';
import { type Effect, type Taint, UNREACHABLE } from '../../cluster/model/nodes/taints.ts';

export const MOST_COPIES = 5000;

/** `nodes` are names. */
export type NodeChange =
  | { readonly type: 'uncordon' | 'cordon' | 'drain' | 'lose' | 'roll'; readonly nodes: readonly string[] }
  /** Without a value, the label is removed. */
  | { readonly type: 'label'; readonly nodes: readonly string[]; readonly key: string; readonly value?: string }
  /** It removes the taints of that key and effect, or of any effect, and adds `added` if that is given. */
  | {
      readonly type: 'taint';
      readonly nodes: readonly string[];
      readonly key: string;
      readonly effect?: Effect;
      readonly added?: Taint;
    }
  | { readonly type: 'add'; readonly model: Node; readonly copies: number };

export interface Affected {
  readonly drained: ReadonlySet<string>;
  /** Nodes that got a NoExecute taint. */
  readonly tainted: ReadonlySet<string>;
  readonly failed: ReadonlySet<string>;
  /** The nodes to replace one by one. Nothing is done to them yet. */
  readonly rolled: readonly Node[];
  readonly added: readonly string[];
  /** Those whose labels or taints have changed. */
  readonly relabelled: ReadonlySet<string>;
}

const unreachable = (effect: Effect): Taint => ({ key: UNREACHABLE, value: '', effect });

/** As the node controller marks a node whose kubelet has gone silent. It stays in the cluster, and still counts for spreads. */
function asFailed(node: Node): Node {
  const taints = [...node.taints, unreachable('NoSchedule'), unreachable('NoExecute')];
  return { ...node, taints, conditions: new Map(node.conditions).set('Ready', 'Unknown') };
}

function changed(node: Node, change: NodeChange): Node {
  switch (change.type) {
    case 'label': {
      const labels = new Map(node.labels);
      if (change.value === undefined) labels.delete(change.key);
      else labels.set(change.key, change.value);
      return { ...node, labels };
    }
    case 'taint': {
      const kept = node.taints.filter(({ key, effect }) => key !== change.key || effect !== (change.effect ?? effect));
      return { ...node, taints: change.added ? [...kept, change.added] : kept };
    }
    case 'uncordon':
      return withCordon(node, false);
    case 'cordon':
    case 'drain':
      return withCordon(node, true);
    case 'lose':
      return asFailed(node);
    default:
      return node;
  }
}

/** In the order given. */
export function changeNodes(changes: readonly NodeChange[], cluster: Cluster, now: number): Affected {
  const nodesNamed = (names: Iterable<string>): Node[] =>
    [...names].flatMap((name) => cluster.nodes.get(name)?.object ?? []);
  const added = changes.flatMap((change) => {
    if (change.type === 'add') return copyNode(change.model, cluster, now, change.copies);
    for (const node of nodesNamed(change.nodes)) cluster.set(changed(node, change));
    return [];
  });
  const namesIn = (isIt: (change: NodeChange) => boolean): Set<string> =>
    new Set(changes.flatMap((change) => ('nodes' in change && isIt(change) ? change.nodes : [])));
  const failed = namesIn(({ type }) => type === 'lose');
  return {
    drained: namesIn(({ type }) => type === 'drain'),
    tainted: namesIn((change) => change.type === 'taint' && change.added?.effect === 'NoExecute'),
    failed,
    rolled: nodesNamed(namesIn(({ type }) => type === 'roll')).filter(({ name }) => !failed.has(name)),
    added,
    relabelled: namesIn(({ type }) => type === 'label' || type === 'taint'),
  };
}
