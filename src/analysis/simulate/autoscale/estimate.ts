// Which new nodes would take the pods that a simulation has left waiting. It is a guess, which a simulation then tries.
import { copyNode } from '../../../cluster/cache/copy-node.ts';
import { ownerKey } from '../../../cluster/cache/placements.ts';
import type { Node } from '../../../cluster/model/nodes/node.ts';
import { type Pod, belongsToNode, pinnedTo } from '../../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../../cluster/model/pods/signature.ts';
import { bindPod } from '../../../scheduling/cycle/bind-pod.ts';
import { FilterRunner } from '../../../scheduling/cycle/filter-runner.ts';
import { runnerFor } from '../../../scheduling/cycle/filter.ts';
import { fitTest } from '../../../scheduling/cycle/schedule-pod.ts';
import { roundCost, sizeOf } from '../../../scheduling/policy/node-pools.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { entryOf, groupBy, increment, sortedByRank, sumOf } from '../../../util/collections.ts';
import { wantsDaemon } from '../../api-server/pod-factory.ts';
import { type DaemonSet, daemonSetsOf } from '../controllers/node-daemons.ts';
import type { SimulationParts } from '../start-simulation.ts';
import { type NodeGroup, type ScaleUp, costOf, hasRoom } from './node-groups.ts';

/** So that a pod which requests nothing is worth a node too. */
const LEAST_SIZE = 0.001;

/** For each workload, the pods that are left. */
export type Queues = readonly (readonly Pod[])[];

interface Filled {
  readonly group: NodeGroup;
  readonly left: Queues;
  /** The size of the pods that the node takes. */
  readonly worth: number;
}

export function queuesOf(pods: readonly Pod[]): Queues {
  const own = pods.filter((pod) => !belongsToNode(pod) && pod.nodeName === '');
  const queues = [...groupBy(own, (pod) => ownerKey(pod) ?? signatureOf(pod)).values()];
  return sortedByRank(queues, ([pod]) => [pod ? -sizeOf(pod.requests) : 0]);
}

function waitingPods({ simulation }: SimulationParts): Queues {
  const inLine = [...simulation.notCreated.values()].filter(({ cause }) => cause?.code === 'statefulSetOrder');
  const tried = [...simulation.pending.values()].filter(({ cause }) => cause?.code !== 'notTried');
  return queuesOf([...tried, ...inLine].map(({ pod }) => pod));
}

/** Returns whether the pod fits. */
function place(pod: Pod, nodeName: string, parts: SimulationParts, context: Context): boolean {
  const [node, profile] = [context.cluster.nodes.get(nodeName), parts.scheduler.profileOf(pod)];
  // A group fits only once all its nodes are there.
  const filters = profile.filters.filter(({ rule }) => !rule.filter?.readsQueue);
  if (!node || !fitTest(pod, { ...profile, filters }, context)(node)) return false;
  bindPod(pod, node, profile, context);
  return true;
}

/** Adds a node like the model, with the pods of the DaemonSets, and returns its name. */
export function addNode(model: Node, daemons: readonly DaemonSet[], parts: SimulationParts, context: Context): string {
  const isTemplate = !context.cluster.nodes.get(model.name);
  const [name = ''] = copyNode(model, context.cluster, context.now);
  for (const { make, podSet, sample } of isTemplate ? daemons : [])
    if (wantsDaemon(sample, model)) place(pinnedTo(make(`${podSet.name}-${name}`).pod, name), name, parts, context);
  return name;
}

interface Filling {
  readonly daemons: readonly DaemonSet[];
  readonly runners: WeakMap<Pod, FilterRunner>;
}

/** Adds one node to the cluster, and puts on it what fits. */
function fill(
  group: NodeGroup,
  queues: Queues,
  { daemons, runners }: Filling,
  parts: SimulationParts,
  context: Context,
): Filled {
  const name = addNode(group.model, daemons, parts, context);
  // Most queues meet a node that is full, which the filters that read only the node tell quickly.
  const mayTake = (pod: Pod | undefined): boolean => {
    const node = context.cluster.nodes.get(name);
    return (
      !!pod &&
      !!node &&
      entryOf(runners, pod, () => runnerFor(pod, parts.scheduler.profileOf(pod), context)).mayPass(node)
    );
  };
  let worth = 0;
  const left = queues.map((pods) => {
    if (!mayTake(pods[0])) return pods;
    const refused = pods.findIndex((pod) => !place(pod, name, parts, context));
    const taken = refused < 0 ? pods : pods.slice(0, refused);
    worth += sumOf(taken, ({ requests }) => sizeOf(requests) + LEAST_SIZE);
    return pods.slice(taken.length);
  });
  return { group, worth, left: left.filter(({ length }) => length > 0) };
}

/**
 * Returns `added` with more nodes. Each is the one that takes the most for its cost, unless one dearer node that takes
 * all the rest comes cheaper in the end.
 */
export function estimate(
  groups: readonly NodeGroup[],
  added: ScaleUp,
  parts: SimulationParts,
  all = waitingPods(parts),
): ScaleUp {
  const context = { ...parts.simulation.context, cluster: parts.simulation.cluster.fork() };
  const filling = { daemons: daemonSetsOf(parts), runners: new WeakMap<Pod, FilterRunner>() };
  const scaleUp = new Map(added);
  const endings: ScaleUp[] = [];
  for (let queues = all; queues.length > 0;) {
    const waiting = queues;
    const trials = groups
      .filter((group) => hasRoom(group, scaleUp))
      .map((group) => fill(group, waiting, filling, parts, { ...context, cluster: context.cluster.fork() }))
      .filter(({ worth }) => worth > 0);
    for (const { group, left } of trials)
      if (left.length === 0) endings.push(new Map(scaleUp).set(group, (scaleUp.get(group) ?? 0) + 1));
    const [best] = sortedByRank(trials, ({ group, worth }) => [
      roundCost(group.cost / worth),
      -worth,
      scaleUp.get(group) ?? 0,
    ]);
    if (!best) break;
    increment(scaleUp, best.group);
    queues = fill(best.group, queues, filling, parts, context).left;
    if (queues.length === 0) endings.unshift(scaleUp);
  }
  return sortedByRank(endings, (each) => [costOf(each)])[0] ?? scaleUp;
}
