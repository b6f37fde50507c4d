// Which labels are a reason for a running pod to move. Controllers remove or change one for a moment, as when the agent
// that finds a node's hardware restarts.
import { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { KeysWrite } from '../../cluster/model/managed-fields.ts';
import { missingSince } from '../../cluster/model/nodes/missing-labels.ts';
import type { Node } from '../../cluster/model/nodes/node.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { NONE, compact } from '../../util/collections.ts';
import { PATIENCE_MS } from './lasting-taints.ts';

/** The labels of so many other nodes are tried in place of those that a node may have lost. */
const MOST_MODELS = 5;

function freshWrites({ labelsWritten = NONE }: Node, now: number): readonly KeysWrite[] {
  return labelsWritten.filter(({ at = now }) => now - at < PATIENCE_MS);
}

function isWrittenOn({ labelsWritten = NONE }: Node, key: string): boolean {
  return labelsWritten.some(({ keys }) => keys.includes(key));
}

/** `models` are other nodes, which show whether it is a controller that sets the label. */
function mayChangeBack(node: Node, key: string, models: readonly NodeInfo[], { now, settledLabels }: Context): boolean {
  if (settledLabels?.includes(key)) return false;
  const fresh = freshWrites(node, now);
  if (node.labels.has(key)) return fresh.some(({ keys }) => keys.includes(key));
  if (fresh.length > 0) return true;
  return (
    now - (missingSince(node).get(key) ?? now) < PATIENCE_MS && models.some(({ object }) => isWrittenOn(object, key))
  );
}

/** Whether a controller may only just have set or removed the label. The context hears if so. */
export function isUnsettled({ object }: NodeInfo, key: string, context: Context): boolean {
  const mayChange = mayChangeBack(object, key, context.cluster.nodes.all(), context);
  if (mayChange) context.onUnsettledLabel?.(object, key);
  return mayChange;
}

/** The node with these labels as `model` has them, or without them. */
function relabelled(node: NodeInfo, keys: readonly string[], model: NodeInfo | undefined): NodeInfo {
  const labels = new Map(node.object.labels);
  for (const key of keys) {
    const value = model?.object.labels.get(key);
    if (value === undefined) labels.delete(key);
    else labels.set(key, value);
  }
  const copy = new NodeInfo(node.name, node);
  copy.setObject({ ...node.object, labels });
  return copy;
}

/**
 * For a node that fails a test: whether it would pass if its unsettled labels changed back. Nothing records what they
 * were, so they are taken from nodes that pass. The context hears of the labels that it depends on.
 */
export function passesIfLabelsReturn(node: NodeInfo, passes: (node: NodeInfo) => boolean, context: Context): boolean {
  const hasFresh = freshWrites(node.object, context.now).length > 0;
  const models: (NodeInfo | undefined)[] = hasFresh ? [undefined] : [];
  for (const other of context.cluster.nodes.all())
    if ((hasFresh || other.object.labelsWritten?.length) && passes(other) && models.push(other) === MOST_MODELS) break;
  return models.some((model) => {
    const keys = [...new Set([...node.object.labels.keys(), ...(model?.object.labels.keys() ?? [])])].filter((key) =>
      mayChangeBack(node.object, key, compact([model]), context),
    );
    if (keys.length === 0 || !passes(relabelled(node, keys, model))) return false;
    const needed = keys.filter(
      (key) =>
        !passes(
          relabelled(
            node,
            keys.filter((each) => each !== key),
            model,
          ),
        ),
    );
    for (const key of needed.length > 0 ? needed : keys) context.onUnsettledLabel?.(node.object, key);
    return true;
  });
}
