import { waitingPodsOf } from '../../analysis/diagnosis/stuck-pods.ts';
import type { OpenedCluster } from '../../analysis/opening/open.ts';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { ZONE_LABEL } from '../../cluster/model/meta.ts';
import { pressuresOf } from '../../cluster/model/nodes/node.ts';
import { timeOf } from '../../cluster/snapshot/snapshot.ts';
import { poolNameOf } from '../../scheduling/policy/node-pools.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import { entryOf } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import type { Steps } from '../../util/steps.ts';
import { compareText } from '../../util/text.ts';
import type { PageSource } from '../source.ts';
import type { NodeCell, Overview } from '../view.ts';
import { fullnessOf } from './fullness.ts';

const NODES_PER_STEP = 100;
const OLDEST_SHOWN = 100;

function cellOf(node: NodeInfo, { nodePools }: Policy): NodeCell {
  const { name, podCount, object } = node;
  const {
    cpu = 0,
    memory = 0,
    ...others
  } = Object.fromEntries(fullnessOf(node).map((each) => [each.name, each.percent]));
  const isReady = node.maxPods > 0 && (object.conditions.get('Ready') ?? 'True') === 'True';
  return [
    name,
    cpu,
    memory,
    podCount,
    object.unschedulable,
    poolNameOf(object, nodePools),
    isReady,
    others,
    pressuresOf(object),
  ];
}

export function* overviewOf({ snapshot, policy }: OpenedCluster, source: PageSource): Steps<Overview> {
  const { cluster } = snapshot;
  const now = timeOf(snapshot);
  const zones = new Map<string, NodeCell[]>();
  for (const [index, node] of cluster.nodes.all().entries()) {
    entryOf(zones, node.object.labels.get(ZONE_LABEL) ?? '', () => []).push(cellOf(node, policy));
    if (index % NODES_PER_STEP === 0) yield;
  }
  const oldestFirst = waitingPodsOf(cluster).toSorted((a, b) => (a.createdAt ?? now) - (b.createdAt ?? now));
  return {
    problem: source.state().problem,
    policy: policy.source,
    podCount: cluster.stores.Pod.size,
    zones: Array.from(zones, ([name, nodes]) => ({ name, nodes })).toSorted((a, b) => compareText(a.name, b.name)),
    pendingCount: oldestFirst.length,
    pending: oldestFirst
      .slice(0, OLDEST_SHOWN)
      .map(({ key, createdAt = now }) => ({ pod: key, waited: formatDuration(now - createdAt) })),
    decisions: source.extender?.decisions.newestFirst(),
  };
}
