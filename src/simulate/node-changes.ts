// The what-if flags that change nodes. None of them moves a pod by itself.
import type { Cluster } from '../cache/cluster.ts';
import { copyNode } from '../cache/copy-node.ts';
import { type Node, withCordon } from '../model/node.ts';
import { EFFECTS, type Effect } from '../model/taints.ts';
import { InputError } from '../util/errors.ts';
import { useOneOf } from '../util/spelling.ts';
import { quote } from '../util/text.ts';
import { namedNode, splitTarget, targetsOf } from './targets.ts';

const MOST_COPIES = 5000;
const TAINT_FORM = 'NODE=KEY[=VALUE]:EFFECT, or NODE=KEY- to remove one';
const LABEL_FORM = 'NODE=KEY=VALUE, or NODE=KEY- to remove one';

export interface NodeChanges {
  readonly addNode?: readonly string[];
  readonly label?: readonly string[];
  readonly taint?: readonly string[];
  readonly uncordon?: readonly string[];
  readonly cordon?: readonly string[];
  readonly drain?: readonly string[];
}

export interface Affected {
  readonly drained: ReadonlySet<string>;
  /** Nodes that got a NoExecute taint. */
  readonly tainted: ReadonlySet<string>;
}

function addNodes(text: string, cluster: Cluster, now: number): void {
  // `rack=3` could be a selector; it is a count only if what precedes it names nodes.
  const [, target = text, count = '1'] = /^(.+)=(\d+)$/.exec(text) ?? [];
  const isCount = namedNode(target, cluster) !== undefined || target.includes('=');
  const [model] = targetsOf('--add-node', isCount ? target : text, cluster);
  const copies = isCount ? Number(count) : 1;
  if (copies < 1 || copies > MOST_COPIES)
    throw new InputError(`--add-node ${quote(text)}: the count must be from 1 to ${MOST_COPIES}`);
  if (model) copyNode(model, cluster, now, copies);
}

function relabel(text: string, cluster: Cluster): void {
  const { nodes, rest } = splitTarget('--label', text, LABEL_FORM, cluster);
  const [, key, value] = /^([A-Za-z0-9][\w./-]*?)(?:=([\w.-]*)|-)$/.exec(rest) ?? [];
  if (key === undefined) throw new InputError(`--label ${quote(text)}: expected ${LABEL_FORM}`);
  if (value === undefined && !nodes.some(({ labels }) => labels.has(key))) {
    throw new InputError(`--label ${quote(text)}: there is no label ${key} to remove`);
  }
  for (const node of nodes) {
    const labels = new Map(node.labels);
    if (value === undefined) labels.delete(key);
    else labels.set(key, value);
    cluster.set({ ...node, labels });
  }
}

/** Returns the nodes on which it put a NoExecute taint. */
function retaint(text: string, cluster: Cluster): Node[] {
  const refuse = (problem: string): never => {
    throw new InputError(`--taint ${quote(text)}: ${problem}`);
  };
  const { nodes, rest } = splitTarget('--taint', text, TAINT_FORM, cluster);
  const [, key = '', value = '', word, remove] =
    /^([A-Za-z0-9][\w./-]*?)(?:=([\w.-]*?))?(?::(\w+))?(-)?$/.exec(rest) ?? [];
  const effect: Effect | undefined = EFFECTS.find((each) => each === word);
  if (key === '' || (word ?? remove) === undefined) refuse(`expected ${TAINT_FORM}`);
  if (word !== undefined && !effect) refuse(`unknown effect ${word}${useOneOf(word, EFFECTS)}`);
  const isIt = (taint: Node['taints'][number]): boolean =>
    taint.key === key && (effect ?? taint.effect) === taint.effect;
  if (remove && !nodes.some(({ taints }) => taints.some(isIt))) refuse(`there is no taint ${key} to remove`);
  const added = effect && !remove ? [{ key, value, effect }] : [];
  for (const node of nodes)
    cluster.set({ ...node, taints: [...node.taints.filter((taint) => !isIt(taint)), ...added] });
  return added[0]?.effect === 'NoExecute' ? nodes : [];
}

function setCordons(flag: string, targets: readonly string[], unschedulable: boolean, cluster: Cluster): Node[] {
  const nodes = targets.flatMap((target) => targetsOf(flag, target, cluster));
  for (const node of nodes) cluster.set(withCordon(node, unschedulable));
  return nodes;
}

/** In a fixed order, whatever the order of the flags. New nodes come last, so that a drained node can be replaced. */
export function changeNodes(changes: NodeChanges, cluster: Cluster, now: number): Affected {
  const { addNode = [], label = [], taint = [], uncordon = [], cordon = [], drain = [] } = changes;
  for (const text of label) relabel(text, cluster);
  const tainted = taint.flatMap((text) => retaint(text, cluster));
  setCordons('--uncordon', uncordon, false, cluster);
  setCordons('--cordon', cordon, true, cluster);
  const drained = setCordons('--drain', drain, true, cluster);
  for (const text of addNode) addNodes(text, cluster, now);
  return { drained: new Set(drained.map(({ name }) => name)), tainted: new Set(tainted.map(({ name }) => name)) };
}
