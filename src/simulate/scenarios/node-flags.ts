// From the flags of `berth simulate`, which the library takes too, to changes of nodes.
import { Cluster } from '../../cache/cluster.ts';
import type { Node } from '../../model/nodes/node.ts';
import { CORDON_TAINT, EFFECTS, type Taint } from '../../model/nodes/taints.ts';
import { amountsOf } from '../../model/resources/resources.ts';
import { countWhere, groupBy } from '../../util/collections.ts';
import { InputError, type Warn } from '../../util/errors.ts';
import { useOneOf } from '../../util/spelling.ts';
import { quote, someOf } from '../../util/text.ts';
import { isAuto } from './fewest-nodes.ts';
import { MOST_COPIES, type NodeChange, changeNodes } from './node-changes.ts';
import { namedNode, splitTarget, targetsOf } from './targets.ts';

const TAINT_FORM = 'NODE=KEY[=VALUE]:EFFECT, or NODE=KEY- to remove one';
const LABEL_FORM = 'NODE=KEY=VALUE, or NODE=KEY- to remove one';

export type NodeFlags = {
  readonly [
    Flag in 'addNode' | 'label' | 'taint' | 'uncordon' | 'cordon' | 'drain' | 'lose' | 'roll'
  ]?: readonly string[];
};

const namesOf = (nodes: readonly Node[]): string[] => [...new Set(nodes.map(({ name }) => name))];

/** What tells two nodes of one selector apart for most pods. */
function sizeOf({ allocatable, maxPods, taints }: Node): string {
  const amounts = amountsOf(allocatable).map(([name, amount]) => [name, amount.toPrecision(2)]);
  return JSON.stringify([amounts, maxPods, taints.filter(({ key }) => key !== CORDON_TAINT.key)]);
}

function readAddition(text: string, cluster: Cluster, warn: Warn): NodeChange {
  // `rack=3` could be a selector; it is a count only if what precedes it names nodes.
  const [, target = text, count = '1'] = /^(.+)=(\d+|auto)$/.exec(text) ?? [];
  const isCount = namedNode(target, cluster) !== undefined || target.includes('=');
  const nodes = targetsOf('--add-node', isCount ? target : text, cluster);
  const copies = !isCount ? 1 : count === 'auto' ? count : Number(count);
  if (copies !== 'auto' && (copies < 1 || copies > MOST_COPIES))
    throw new InputError(`--add-node ${quote(text)}: the count must be from 1 to ${MOST_COPIES}, or auto`);
  const [model = '', ...unlike] = Array.from(groupBy(nodes, sizeOf).values(), ([first]) => first?.name ?? '');
  if (unlike.length > 0)
    warn(
      `--add-node copies ${model}, although ${someOf(unlike)} of the same labels differ in size or taints; name a node to choose`,
    );
  return { type: 'add', model, copies };
}

function readLabel(text: string, cluster: Cluster): NodeChange {
  const { nodes, rest } = splitTarget('--label', text, LABEL_FORM, cluster);
  const [, key, value] = /^([A-Za-z0-9][\w./-]*?)(?:=([\w.-]*)|-)$/.exec(rest) ?? [];
  if (key === undefined) throw new InputError(`--label ${quote(text)}: expected ${LABEL_FORM}`);
  if (value === undefined && !nodes.some(({ labels }) => labels.has(key)))
    throw new InputError(`--label ${quote(text)}: there is no label ${key} to remove`);
  return { type: 'label', nodes: namesOf(nodes), key, value };
}

function readTaintChange(text: string, cluster: Cluster): NodeChange {
  const refuse = (problem: string): never => {
    throw new InputError(`--taint ${quote(text)}: ${problem}`);
  };
  const { nodes, rest } = splitTarget('--taint', text, TAINT_FORM, cluster);
  const [, key = '', value = '', word, remove] =
    /^([A-Za-z0-9][\w./-]*?)(?:=([\w.-]*?))?(?::(\w+))?(-)?$/.exec(rest) ?? [];
  const effect = EFFECTS.find((each) => each === word);
  if (key === '' || (word ?? remove) === undefined) refuse(`expected ${TAINT_FORM}`);
  if (word !== undefined && !effect) refuse(`unknown effect ${word}${useOneOf(word, EFFECTS)}`);
  const isIt = (taint: Taint): boolean => taint.key === key && (effect ?? taint.effect) === taint.effect;
  if (remove && !nodes.some(({ taints }) => taints.some(isIt))) refuse(`there is no taint ${key} to remove`);
  return {
    type: 'taint',
    nodes: namesOf(nodes),
    key,
    effect,
    added: effect && !remove ? { key, value, effect } : undefined,
  };
}

/** In a fixed order, whatever the order of the flags. A copy is of the node before its loss, so that it can replace it. */
export function readNodeFlags(flags: NodeFlags, original: Cluster, warn: Warn): NodeChange[] {
  // A selector sees the labels that earlier flags have set.
  const cluster = original.fork();
  const made = (change: NodeChange): NodeChange => {
    changeNodes([change], cluster, 0);
    return change;
  };
  const select = (type: 'uncordon' | 'cordon' | 'drain' | 'lose' | 'roll'): NodeChange => ({
    type,
    nodes: namesOf((flags[type] ?? []).flatMap((target) => targetsOf(`--${type}`, target, cluster))),
  });
  const { label = [], taint = [], addNode = [] } = flags;
  const changes = [
    ...label.map((text) => made(readLabel(text, cluster))),
    ...taint.map((text) => made(readTaintChange(text, cluster))),
    ...(['uncordon', 'cordon', 'drain', 'roll'] as const).map(select),
    ...addNode.map((text) => readAddition(text, cluster, warn)),
    select('lose'),
  ];
  if (countWhere(changes, isAuto) > 1) throw new InputError('only one --add-node can be auto');
  return changes;
}
