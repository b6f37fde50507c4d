// Reads the NODE in a flag: a node's name, or a label selector.
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Node } from '../../../cluster/model/nodes/node.ts';
import { parseSelector } from '../../../cluster/model/selector-text.ts';
import { matches } from '../../../cluster/model/selector.ts';
import { InputError } from '../../../util/errors.ts';
import { didYouMean } from '../../../util/spelling.ts';
import { quote } from '../../../util/text.ts';

/** Also as kubectl writes it: node/NAME. */
export function namedNode(target: string, cluster: Cluster): NodeInfo | undefined {
  return cluster.nodes.get(target.replace(/^nodes?\//, ''));
}

function lookUp(target: string, cluster: Cluster): Node[] {
  const named = namedNode(target, cluster);
  const selector = named ? undefined : parseSelector(target);
  const nodes = selector ? cluster.nodes.all().filter(({ object }) => matches(selector, object.labels)) : [named];
  return nodes.flatMap((node) => node?.object ?? []);
}

function noSuchNode(flag: string, text: string, name: string, cluster: Cluster): InputError {
  const names = cluster.nodes.all().map((node) => node.name);
  return new InputError(`${flag} ${quote(text)}: no node has this name or these labels${didYouMean(name, names)}`);
}

export function targetsOf(flag: string, target: string, cluster: Cluster): Node[] {
  const nodes = lookUp(target, cluster);
  if (nodes.length === 0) throw noSuchNode(flag, target, target, cluster);
  return nodes;
}

/** Splits NODE=REST at the first `=` that leaves some nodes on its left, since a selector has `=` in it too. */
export function splitTarget(
  flag: string,
  text: string,
  form: string,
  cluster: Cluster,
): { nodes: Node[]; rest: string } {
  if (!text.includes('=')) throw new InputError(`${flag} ${quote(text)}: expected ${form}`);
  for (const { index } of text.matchAll(/=/g)) {
    const [target, rest] = [text.slice(0, index), text.slice(index + 1)];
    // A bare key would make `zone=typo=...` mean every node that has a zone.
    const complete = namedNode(target, cluster) !== undefined || /(?:[=)]|^!)[^,]*$/.test(target);
    const nodes = complete && !rest.startsWith('=') ? lookUp(target, cluster) : [];
    if (nodes.length > 0) return { nodes, rest };
  }
  throw noSuchNode(flag, text, text.slice(0, text.indexOf('=')), cluster);
}
