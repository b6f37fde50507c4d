import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { BETA_REGION_LABEL, BETA_ZONE_LABEL, REGION_LABEL, ZONE_LABEL } from '../../../cluster/model/meta.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Selector } from '../../../cluster/model/selector.ts';
import { increment, largest } from '../../../util/collections.ts';
import { TOP_SCORE } from '../normalize.ts';
import { livePeers, serviceSelector, workloadSelector } from '../peers.ts';
import { type Rule, type Score, withoutArgs } from '../rule.ts';

const ZONE_SHARE = 2 / 3;

function zoneOf({ object: { labels } }: NodeInfo): string | undefined {
  const region = labels.get(BETA_REGION_LABEL) ?? labels.get(REGION_LABEL) ?? '';
  const zone = labels.get(BETA_ZONE_LABEL) ?? labels.get(ZONE_LABEL) ?? '';
  return region === '' && zone === '' ? undefined : `${region} ${zone}`;
}

/** The peers on each of `nodes` that has any. */
function peersByNode(
  pod: Pod,
  selector: Selector,
  cluster: Cluster,
  nodes: readonly NodeInfo[],
): Map<NodeInfo, number> {
  const scored = new Map(nodes.map((node) => [node.name, node]));
  const counts = new Map<NodeInfo, number>();
  for (const { nodeName } of livePeers(pod, selector, cluster).find()) {
    const node = scored.get(nodeName);
    if (node) increment(counts, node);
  }
  return counts;
}

/** From `top` for a place with no peers down to 0 for the most crowded. */
function emptiness<K>(counts: ReadonlyMap<K, number>, top: number): (place: K) => number {
  const most = largest([...counts.values()]);
  return (place) => (most === 0 ? top : (top * (most - (counts.get(place) ?? 0))) / most);
}

function spreadBy(selectorFor: (pod: Pod, cluster: Cluster) => Selector): Score {
  return (pod, { cluster }, nodes) => {
    const selector = selectorFor(pod, cluster);
    if (pod.spread.length > 0 || selector.length === 0) return undefined;
    const byNode = peersByNode(pod, selector, cluster, nodes);
    const byZone = new Map<string, number>();
    for (const [node, count] of byNode) {
      const zone = zoneOf(node);
      if (zone !== undefined) increment(byZone, zone, count);
    }
    const [ofNode, ofZone] = [emptiness(byNode, TOP_SCORE), emptiness(byZone, TOP_SCORE)];
    return {
      score(node) {
        const zone = zoneOf(node);
        return Math.trunc(
          zone === undefined ? ofNode(node) : ofNode(node) * (1 - ZONE_SHARE) + ZONE_SHARE * ofZone(zone),
        );
      },
    };
  };
}

const textbookSpread: Score = (pod, { cluster }, nodes) => {
  const selector = workloadSelector(pod, cluster);
  if (selector.length === 0) return undefined;
  const outOfTen = emptiness(peersByNode(pod, selector, cluster, nodes), 10);
  return { score: (node) => Math.trunc(outOfTen(node)) * 10 };
};

export const spreadRules: readonly Rule[] = [
  {
    name: 'SelectorSpread',
    description: 'Spreads the pods of a Service or controller, one third by node and two thirds by zone.',
    score: { ...withoutArgs(spreadBy(workloadSelector)), weight: 1 },
  },
  {
    name: 'ServiceSpreading',
    description: 'SelectorSpread for Services only.',
    score: { ...withoutArgs(spreadBy(serviceSelector)), weight: 1 },
  },
  {
    name: 'CalculateSpreadPriority',
    description: "10 x (maxCount - count) / maxCount over the pod's peers on each node, truncated, times ten.",
    score: { ...withoutArgs(textbookSpread), weight: 1 },
  },
];
