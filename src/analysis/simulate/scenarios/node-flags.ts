// From the flags of `berth simulate`, which the library takes too, to changes of nodes.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { type Node, zoneOf } from '../../../cluster/model/nodes/node.ts';
import { EFFECTS, type Taint } from '../../../cluster/model/nodes/taints.ts';
import { InputError, type Warn } from '../../../util/errors.ts';
import { useOneOf } from '../../../util/spelling.ts';
import { quote, someOf } from '../../../util/text.ts';
import { MOST_COPIES, type NodeChange, changeNodes } from '../../changes/node-changes.ts';
import { type NodeGroup, firstOfEach, kindOf } from '../autoscale/node-groups.ts';
import { namedNode, splitTarget, targetsOf } from './targets.ts';

const TAINT_FORM = 'NODE=KEY[=VALUE]:EFFECT, or NODE=KEY- to remove one';
const LABEL_FORM = 'NODE=KEY=VALUE, or NODE=KEY- to remove one';

export type NodeFlags = {
  readonly [
    Flag in 'addNode' | 'label' | 'taint' | 'uncordon' | 'cordon' | 'drain' | 'lose' | 'roll'
  ]?: readonly string[];
};

const namesOf = (nodes: readonly Node[]): string[] => [...new Set(nodes.map(({ name }) => name))];

function readAddition(text: string, cluster: Cluster, warn: Warn): { models: Node[]; copies: number | 'auto' } {
  // `rack=3` could be a selector; it is a count only if what precedes it names nodes.
  const [, target = text, count = '1'] = /^(.+)=(\d+|auto)$/.exec(text) ?? [];
  const isCount = namedNode(target, cluster) !== undefined || target.includes('=');
  const nodes = targetsOf('--add-node', isCount ? target : text, cluster);
  const copies = !isCount ? 1 : count === 'auto' ? count : Number(count);
  if (copies !== 'auto' && (copies < 1 || copies > MOST_COPIES))
    throw new InputError(`--add-node ${quote(text)}: the count must be from 1 to ${MOST_COPIES}, or auto`);
  const models = firstOfEach(nodes, zoneOf);
  const unlike = firstOfEach(nodes, (node) => `${zoneOf(node)} ${kindOf(node)}`).filter(
    (node) => !models.includes(node),
  );
  if (unlike.length > 0)
    warn(
      `--add-node copies ${someOf(namesOf(models))}, although ${someOf(namesOf(unlike))} of the same labels differ in size or taints; name a node to choose`,
    );
  return { models, copies };
}

/** The zones take turns. */
function additions(models: readonly Node[], copies: number): NodeChange[] {
  return models
    .slice(0, copies)
    .map((model, index) => ({ type: 'add', model, copies: Math.ceil((copies - index) / models.length) }));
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

export interface NodeScenario {
  readonly changes: readonly NodeChange[];
  /** What `--add-node NODE=auto` may add. */
  readonly groups: readonly NodeGroup[];
}

/** In a fixed order, whatever the order of the flags. A copy is of the node before its loss, so that it can replace it. */
export function readNodeFlags(flags: NodeFlags, original: Cluster, warn: Warn): NodeScenario {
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
  ];
  const added = addNode.map((text) => readAddition(text, cluster, warn));
  const [auto, second] = added.filter(({ copies }) => copies === 'auto');
  if (second) throw new InputError('only one --add-node can be auto');
  const limit = { pool: '', room: new Map([['nodes', MOST_COPIES]]) };
  return {
    changes: [
      ...changes,
      ...added.flatMap(({ models, copies }) => (copies === 'auto' ? [] : additions(models, copies))),
      select('lose'),
    ],
    groups: auto?.models.map((model) => ({ model, cost: 1, limit })) ?? [],
  };
}
