// From the node names in a call to nodes that can be judged, the ones that berth has not seen included.
import type { NodeInfo } from '../../cache/node-info.ts';
import { suppose } from '../../cache/suppose.ts';
import { NODES, pathOf } from '../../model/kinds.ts';
import { type Node, readNode } from '../../model/node.ts';
import type { Pod } from '../../model/pod.ts';
import { NONE } from '../../util/collections.ts';
import { Unready, messageOf } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import { within } from '../../util/timers.ts';
import type { Handle } from '../handle.ts';
import { LIMITS } from '../protocol/limits.ts';
import { type NodesCall, readWholeNode } from '../protocol/wire.ts';

/** Within kube-scheduler's default time-out of five seconds. */
export const FETCH_MS = 3000;
const FETCHES_AT_ONCE = 16;

async function fetchNodes({ api }: Handle, names: readonly string[]): Promise<Node[]> {
  if (!api) return [];
  if (names.length > LIMITS.fetchedNodes) {
    throw new Unready(
      `berth has not yet seen ${names.length} of the nodes, and fetches at most ${LIMITS.fetchedNodes}`,
    );
  }
  const nodes: Node[] = [];
  const queue = names.filter((name) => /^[a-z0-9][a-z0-9.-]{0,252}$/.test(name));
  const work = async (): Promise<void> => {
    for (let name = queue.pop(); name !== undefined; name = queue.pop()) {
      const found = await api.find(pathOf(NODES, '', name), FETCH_MS);
      if (found !== undefined) nodes.push(readNode(Field.root(found)));
    }
  };
  const all = Promise.all(Array.from({ length: FETCHES_AT_ONCE }, work)).then(() => undefined, messageOf);
  const problem = await within(FETCH_MS, all, () => 'no answer in time');
  queue.length = 0;
  if (problem !== undefined) throw new Unready(`berth cannot fetch a node that it has not seen yet: ${problem}`);
  return nodes;
}

/** The nodes that exist but that the watch has not brought yet. They are lent to one call, and never kept. */
export async function findUncachedNodes(
  handle: Handle,
  { names, whole }: Omit<NodesCall, 'pod'>,
): Promise<readonly Node[]> {
  if (handle.cluster.nodes.named(names).length === names.length) return NONE;
  const unseen = [...new Set(names.filter((name) => !handle.cluster.nodes.get(name)))];
  return whole ? unseen.map((name) => readWholeNode(name, whole.get(name) ?? Buffer.of())) : fetchNodes(handle, unseen);
}

/** Judges the named nodes that exist, with the pod itself off its node. */
export function withOffered<T>(
  handle: Handle,
  pod: Pod,
  names: readonly string[],
  uncached: readonly Node[],
  judge: (nodes: readonly NodeInfo[]) => T,
): T {
  const { cluster } = handle;
  const nodes = uncached.filter(({ name }) => !cluster.nodes.get(name));
  return suppose(cluster, { nodes, without: [pod] }, () => judge(cluster.nodes.named(names)));
}
