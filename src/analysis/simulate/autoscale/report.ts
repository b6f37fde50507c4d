// What `simulate --autoscale` adds to its report.
import { zoneOf } from '../../../cluster/model/nodes/node.ts';
import { type NodePools, formatCost, roundCost } from '../../../scheduling/policy/node-pools.ts';
import { plural } from '../../../util/text.ts';
import { type NodeGroup, type ScaleUp, costOf, hasRoom } from './node-groups.ts';

export interface Autoscaling {
  /** Of all the new nodes, for an hour. */
  readonly cost: number;
  /** If not, costs are sizes in cpus. */
  readonly hasPrices: boolean;
  /** `like` is the node or template that is copied. */
  readonly groups: readonly {
    readonly pool: string;
    readonly zone: string;
    readonly like: string;
    readonly nodes: number;
    readonly cost: number;
  }[];
  /** The pools that have reached their `max`. */
  readonly atLimit: readonly string[];
}

export function autoscalingOf(scaleUp: ScaleUp, groups: readonly NodeGroup[], { hasPrices }: NodePools): Autoscaling {
  return {
    cost: costOf(scaleUp),
    hasPrices,
    groups: [...scaleUp]
      .filter(([, nodes]) => nodes > 0)
      .map(([{ model, limit, cost }, nodes]) => ({
        pool: limit.pool,
        zone: zoneOf(model),
        like: model.name,
        nodes,
        cost: roundCost(cost * nodes),
      })),
    atLimit: [...new Set(groups.filter((group) => !hasRoom(group, scaleUp)).map(({ limit }) => limit.pool))],
  };
}

export function describeAutoscaling({ cost, hasPrices, groups, atLimit }: Autoscaling): string[] {
  const lines = groups.map(
    ({ pool, zone, like, nodes }) => `${pool} grows by ${plural(nodes, 'node')} like ${like}${zone && ` in ${zone}`}`,
  );
  return [
    ...(groups.length === 0 ? ['No pool grows'] : lines),
    ...(hasPrices && groups.length > 0 ? [`That costs ${formatCost(cost)} an hour`] : []),
    ...(atLimit.length > 0 ? [`At the maximum: ${atLimit.join(', ')}`] : []),
  ];
}
