import type { Cluster } from '../../cache/cluster.ts';
import type { NodeInfo } from '../../cache/node-info.ts';
import { describeFix, describePreemption } from '../../explain/advice-text.ts';
import { type Cause, type Explanation, causesOf } from '../../explain/explanation.ts';
import { describeVerdict } from '../../explain/verdict.ts';
import { ZONE_LABEL } from '../../model/meta.ts';
import { entryOf } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import type { Steps } from '../../util/steps.ts';
import { compareText, plural, someOf } from '../../util/text.ts';
import type { CauseView, NodeCell, Overview, PodView } from './view.ts';

const NODES_PER_STEP = 500;
const PENDING_SHOWN = 100;
const BEST_SHOWN = 8;

function cellOf({ name, requested, allocatable, podCount, object }: NodeInfo): NodeCell {
  const percent = (resource: 'cpu' | 'memory'): number =>
    Math.round((100 * requested[resource]) / (allocatable[resource] || 1));
  return [name, percent('cpu'), percent('memory'), podCount, object.unschedulable];
}

export function* clusterView(cluster: Cluster, now: number): Steps<Omit<Overview, 'problem' | 'policy' | 'decisions'>> {
  const zones = new Map<string, NodeCell[]>();
  for (const [index, node] of cluster.nodes.all().entries()) {
    entryOf(zones, node.object.labels.get(ZONE_LABEL) ?? '', () => []).push(cellOf(node));
    if (index % NODES_PER_STEP === 0) yield;
  }
  const oldestFirst = [...cluster.pendingPods].toSorted((a, b) => (a.createdAt ?? now) - (b.createdAt ?? now));
  return {
    podCount: cluster.stores.Pod.size,
    zones: Array.from(zones, ([name, nodes]) => ({ name, nodes })).toSorted((a, b) => compareText(a.name, b.name)),
    pendingCount: oldestFirst.length,
    pending: oldestFirst
      .slice(0, PENDING_SHOWN)
      .map(({ key, createdAt = now }) => ({ pod: key, waited: formatDuration(now - createdAt) })),
  };
}

function causeView({ rule, reason, nodeCount, details }: Cause): CauseView {
  return {
    title: `${plural(nodeCount, 'node')}: ${reason} (${rule})`,
    details: details.slice(0, 3).map(({ detail, nodes }) => `${someOf(nodes, 2)}: ${detail}`),
  };
}

export function podView({
  pod,
  summary,
  policy,
  profile,
  notes,
  scheduler,
  nodes,
  fixes = [],
  preemption,
}: Explanation): PodView {
  return {
    pod: `${pod.namespace}/${pod.name}`,
    summary: scheduler?.disagrees ? `It fits for berth, but kube-scheduler disagrees: ${summary}` : summary,
    about: `Policy: ${policy}; profile: ${profile}`,
    notes: [...(scheduler ? describeVerdict(scheduler) : []), ...notes.map(({ text }) => text)],
    causes: causesOf(nodes, 'failures').map(causeView),
    audit: causesOf(nodes, 'audit').map(causeView),
    best: nodes
      .filter(({ fits, name }, rank) => fits && (rank < BEST_SHOWN || name === pod.node))
      .map(({ name, total = 0, scores = {} }) => ({
        name,
        total,
        points: Object.entries(scores).map(([rule, { score, weight }]) => [rule, score * weight] as const),
      })),
    advice: [...fixes.map(describeFix), ...(preemption ? [describePreemption(preemption)] : [])],
  };
}
