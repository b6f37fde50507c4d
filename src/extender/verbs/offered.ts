// From the node names in a call to nodes that can be judged, the ones that berth has not seen included.
import pMap from 'p-map';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { pathOf } from '../../cluster/model/collection.ts';
import { NODES } from '../../cluster/model/kinds.ts';
import { type Node, readNode } from '../../cluster/model/nodes/node.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { whyUnsure } from '../../scheduling/cycle/filter.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { NONE, compact } from '../../util/collections.ts';
import { Unready, messageOf } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { deadlineOf } from '../../util/telemetry/timing.ts';
import { type Handle, clusterFor } from '../handle.ts';
import { LIMITS } from '../protocol/limits.ts';
import { type NodesCall, readWholeNode } from '../protocol/wire.ts';

const FETCHES_AT_ONCE = 16;

async function fetchNodes({ api, timing }: Pick<Handle, 'api' | 'timing'>, names: readonly string[]): Promise<Node[]> {
  if (!api) return [];
  if (names.length > LIMITS.fetchedNodes) {
    throw new Unready(
      `berth has not yet seen ${names.length} of the nodes, and fetches at most ${LIMITS.fetchedNodes}`,
    );
  }
  const timeoutMs = deadlineOf('request', timing);
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    const valid = names.filter((name) => /^[a-z0-9][a-z0-9.-]{0,252}$/.test(name));
    const fetch = (name: string): Promise<unknown> => api.find(pathOf(NODES, '', name), timeoutMs);
    const found = await pMap(valid, fetch, { concurrency: FETCHES_AT_ONCE, signal });
    return compact(found).map((each) => readNode(Field.root(each)));
  } catch (error) {
    const problem = signal.aborted ? 'no answer in time' : messageOf(error);
    throw new Unready(`berth cannot fetch a node that it has not seen yet: ${problem}`);
  }
}

/** The nodes that exist but that the watch has not brought yet. They serve one call, and are not cached. */
export async function findUncachedNodes(
  handle: Pick<Handle, 'api' | 'cluster' | 'timing'>,
  { names, whole }: Omit<NodesCall, 'pod'>,
): Promise<readonly Node[]> {
  const unseen = [...new Set(names.filter((name) => !handle.cluster.nodes.get(name)))];
  if (unseen.length === 0) return NONE;
  return whole ? unseen.map((name) => readWholeNode(name, whole.get(name) ?? Buffer.of())) : fetchNodes(handle, unseen);
}

/** The cluster as one call sees it: with the uncached nodes that it names. */
export function contextOfCall(
  handle: Runtime & Pick<Handle, 'cluster' | 'assumed' | 'warnOnce'>,
  pod: Pod,
  uncached: readonly Node[],
): Context {
  let cluster = clusterFor(pod, handle);
  if (uncached.length > 0) cluster = cluster.fork();
  for (const node of uncached) if (!cluster.nodes.get(node.name)) cluster.set(node);
  const cause = whyUnsure(pod, cluster);
  if (cause !== undefined) handle.warnOnce(`${cause}, so it leaves kube-scheduler's own filters to kube-scheduler`);
  let logged = false;
  const onError = (rule: string, problem: string): void => {
    handle.metrics.count('rule_errors_total', rule);
    if (!logged) handle.log.warn({ rule }, `a rule could not be evaluated: ${problem}`);
    logged = true;
  };
  return { cluster, now: handle.now(), phase: 'filter', onError };
}

/** Those of the nodes that exist. */
export function nodesNamed(names: readonly string[], { cluster }: Context): NodeInfo[] {
  return names.map((name) => cluster.nodes.get(name)).filter((node) => node !== undefined);
}
