// What the node lifecycle controller does about nodes that fail.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { BETA_REGION_LABEL, BETA_ZONE_LABEL, REGION_LABEL, ZONE_LABEL } from '../../../cluster/model/meta.ts';
import type { Node } from '../../../cluster/model/nodes/node.ts';
import { type Pod, belongsToNode } from '../../../cluster/model/pods/pod.ts';
import { countWhere, groupBy } from '../../../util/collections.ts';
import { Simulation } from '../engine/simulation.ts';
import { evictionFrom } from './taint-eviction.ts';

const EXCLUDED = 'node.kubernetes.io/exclude-disruption';
/** kube-controller-manager's defaults. */
const UNHEALTHY_SHARE = 0.55;
const LARGE_ZONE = 50;
const USUAL_PAUSE_MS = 10_000;
const SLOW_PAUSE_MS = 100_000;

function zoneOf({ labels }: Node): string {
  return `${labels.get(BETA_REGION_LABEL) ?? labels.get(REGION_LABEL)} ${labels.get(BETA_ZONE_LABEL) ?? labels.get(ZONE_LABEL)}`;
}

/** The time between two nodes' evictions in each zone. The controller takes a large failure for a fault of the network. */
function pausesByZone(cluster: Cluster): Map<string, number> {
  const nodes = cluster.nodes.all().flatMap(({ object }) => (object.labels.has(EXCLUDED) ? [] : object));
  const isUnready = ({ conditions }: Node): boolean => (conditions.get('Ready') ?? 'True') !== 'True';
  const pauseIn = (zone: readonly Node[]): number => {
    const unready = countWhere(zone, isUnready);
    if (unready === zone.length) return nodes.every(isUnready) ? Infinity : USUAL_PAUSE_MS;
    if (unready <= 2 || unready < UNHEALTHY_SHARE * zone.length) return USUAL_PAUSE_MS;
    return zone.length > LARGE_ZONE ? SLOW_PAUSE_MS : Infinity;
  };
  return new Map(Array.from(groupBy(nodes, zoneOf), ([name, zone]) => [name, pauseIn(zone)]));
}

/** The pods of a failed node are down at once, and evicted when the node's turn has come and their tolerations end. */
export function losePods(nodeNames: ReadonlySet<string>, simulation: Simulation): void {
  if (nodeNames.size === 0) return;
  const { cluster, clock } = simulation;
  const pauses = pausesByZone(cluster);
  const podsOn = ({ name }: Node): Pod[] =>
    cluster.podsOn([name]).filter((pod) => !belongsToNode(pod) && !pod.terminating);
  const nodes = [...nodeNames].flatMap((name) => cluster.nodes.get(name)?.object ?? []);
  for (const pod of nodes.flatMap(podsOn)) simulation.markDown(pod);
  for (const [zone, failed] of groupBy(nodes, zoneOf)) {
    const pause = pauses.get(zone) ?? USUAL_PAUSE_MS;
    for (const [turn, node] of failed.entries()) {
      for (const pod of podsOn(node)) {
        const eviction = evictionFrom(node, pod);
        if (eviction && pause < Infinity)
          clock.after(turn * pause + 1000 * eviction.afterSeconds, () => simulation.evict(pod, { code: 'nodeFailed' }));
        else
          simulation.emit({ type: 'lost', pod, loss: { code: eviction ? 'evictionsStopped' : 'toleratesLostNode' } });
      }
    }
  }
}
