// The what-if flags that change nodes. None of them moves a pod by itself.
import type { Cluster } from '../cache/cluster.ts';
import { copyNode } from '../cache/copy-node.ts';
import { type Node, withCordon } from '../model/node.ts';
import { amountsOf } from '../model/resources.ts';
import { CORDON_TAINT, EFFECTS, type Effect } from '../model/taints.ts';
import { groupBy } from '../util/collections.ts';
import { InputError, type Warn } from '../util/errors.ts';
import { useOneOf } from '../util/spelling.ts';
import { quote, someOf } from '../util/text.ts';
import { asFailed } from './taint-eviction.ts';
import { namedNode, splitTarget, targetsOf } from './targets.ts';

export const MOST_COPIES = 5000;
/** The count with which `auto` starts. A user who gives 0 has more likely slipped. */
export const NO_COPIES = 'none';
const TAINT_FORM = 'NODE=KEY[=VALUE]:EFFECT, or NODE=KEY- to remove one';
const LABEL_FORM = 'NODE=KEY=VALUE, or NODE=KEY- to remove one';

export interface NodeChanges {
  readonly addNode?: readonly string[];
  readonly label?: readonly string[];
  readonly taint?: readonly string[];
  readonly uncordon?: readonly string[];
  readonly cordon?: readonly string[];
  readonly drain?: readonly string[];
  readonly lose?: readonly string[];
  readonly roll?: readonly string[];
}

export interface Affected {
  readonly drained: ReadonlySet<string>;
  /** Nodes that got a NoExecute taint. */
  readonly tainted: ReadonlySet<string>;
  readonly failed: ReadonlySet<string>;
  /** The nodes to replace one by one. Nothing is done to them yet. */
  readonly rolled: readonly Node[];
  readonly added: readonly string[];
}

/** What tells two nodes of one selector apart for most pods. */
function sizeOf({ allocatable, maxPods, taints }: Node): string {
  const amounts = amountsOf(allocatable).map(([name, amount]) => [name, amount.toPrecision(2)]);
  return JSON.stringify([amounts, maxPods, taints.filter(({ key }) => key !== CORDON_TAINT.key)]);
}

/** Returns the model and the number of copies. */
function readAddition(text: string, cluster: Cluster, warn: Warn): [model: Node, copies: number][] {
  // `rack=3` could be a selector; it is a count only if what precedes it names nodes.
  const [, target = text, count = '1'] = new RegExp(`^(.+)=(\\d+|${NO_COPIES})$`).exec(text) ?? [];
  const isCount = namedNode(target, cluster) !== undefined || target.includes('=');
  const nodes = targetsOf('--add-node', isCount ? target : text, cluster);
  if (isCount && count === NO_COPIES) return [];
  const copies = isCount ? Number(count) : 1;
  if (copies < 1 || copies > MOST_COPIES)
    throw new InputError(`--add-node ${quote(text)}: the count must be from 1 to ${MOST_COPIES}, or auto`);
  const [model, ...unlike] = Array.from(groupBy(nodes, sizeOf).values(), ([first]) => first ?? []).flat();
  if (model && unlike.length > 0)
    warn(
      `--add-node copies ${model.name}, although ${someOf(unlike.map(({ name }) => name))} of the same labels differ in size or taints; name a node to choose`,
    );
  return model ? [[model, copies]] : [];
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

/** In a fixed order, whatever the order of the flags. A copy is of the node before its loss, so that it can replace it. */
export function changeNodes(changes: NodeChanges, cluster: Cluster, now: number, warn: Warn): Affected {
  const {
    addNode = [],
    label = [],
    taint = [],
    uncordon = [],
    cordon = [],
    drain = [],
    lose = [],
    roll = [],
  } = changes;
  const namesOf = (nodes: readonly Node[]): Set<string> => new Set(nodes.map(({ name }) => name));
  const select = (flag: string, targets: readonly string[]): Node[] => [
    ...new Set(targets.flatMap((target) => targetsOf(flag, target, cluster))),
  ];
  for (const text of label) relabel(text, cluster);
  const tainted = taint.flatMap((text) => retaint(text, cluster));
  for (const node of select('--uncordon', uncordon)) cluster.set(withCordon(node, false));
  const drained = select('--drain', drain);
  for (const node of [...select('--cordon', cordon), ...drained]) cluster.set(withCordon(node, true));
  const [failed, rolled] = [select('--lose', lose), select('--roll', roll)];
  const added = addNode
    .flatMap((text) => readAddition(text, cluster, warn))
    .flatMap(([model, copies]) => copyNode(model, cluster, now, copies));
  for (const node of failed) cluster.set(asFailed(node));
  return {
    drained: namesOf(drained),
    tainted: namesOf(tainted),
    failed: namesOf(failed),
    rolled: rolled.filter((node) => !failed.includes(node)),
    added,
  };
}
