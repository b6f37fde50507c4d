// Honours the reservations of `berth rebalance --apply`. No policy names this rule.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import { type Holder, type Reservation, isHeldBy, isInForce } from '../../cluster/model/nodes/reservation.ts';
import { belongsToNode } from '../../cluster/model/pods/pod.ts';
import { countWhere } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import { someOf } from '../../util/text.ts';
import { type Context, type Filter, type Rule, unresolvable, withoutArgs } from './rule.ts';

const KEPT = unresolvable('node(s) were reserved by berth rebalance');
const KEPT_ELSEWHERE = unresolvable('node(s) were not the one that berth rebalance reserved for this pod');

export function countHeld(holder: Omit<Holder, 'pods'>, nodeName: string, cluster: Cluster): number {
  return countWhere(cluster.podsOn([nodeName]), (pod) => isHeldBy(holder, pod));
}

function openReservations({ cluster, now }: Context): Map<string, Reservation> {
  const open = new Map<string, Reservation>();
  for (const { name, reservation: each } of cluster.reservedNodes) {
    const isMet = each?.holder && countHeld(each.holder, name, cluster) >= each.holder.pods;
    if (each && isInForce(each, now) && !isMet) open.set(name, each);
  }
  return open;
}

export const reservationFilter: Filter = (pod, context) => {
  const open = belongsToNode(pod) ? undefined : openReservations(context);
  if (!open?.size) return undefined;
  const own = [...open].flatMap(([name, { holder }]) => (holder && isHeldBy(holder, pod) ? name : []));
  return {
    check({ name }) {
      if (own.length > 0) return own.includes(name) ? undefined : KEPT_ELSEWHERE;
      return pod.priority <= (open.get(name)?.priority ?? -Infinity) ? KEPT : undefined;
    },
    detail: ({ name }) =>
      own.length === 0
        ? `the reservation ends in ${formatDuration((open.get(name)?.expiresAt ?? 0) - context.now)} unless it is renewed`
        : `it is being moved to ${someOf(own)}`,
  };
};

export const reservation: Rule = {
  name: 'Reservation',
  description: 'Keeps a node for the pod that a rebalance moves there.',
  filter: { ...withoutArgs(reservationFilter), phases: ['bind'], endsByItself: true },
};
