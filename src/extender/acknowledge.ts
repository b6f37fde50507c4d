// Tells `berth rebalance --apply` that this berth has seen a reservation, and under which policy it would place the pod.
import { accessError } from '../cluster/kube/api-error.ts';
import { NODE_EVENTS_PATH, acknowledgementEvent } from '../cluster/model/nodes/acknowledgement.ts';
import { isInForce } from '../cluster/model/nodes/reservation.ts';
import { messageOf } from '../util/errors.ts';
import type { Runtime } from '../util/telemetry/runtime.ts';
import type { Handle } from './handle.ts';

const LOOK_EVERY_MS = 100;
const REST_AFTER_FAILURE_MS = 2000;

export async function acknowledgeReservations(
  handle: Runtime & Pick<Handle, 'cluster' | 'schedulers' | 'informers'> & Required<Pick<Handle, 'api'>>,
  signal: AbortSignal,
): Promise<void> {
  const { api, cluster, schedulers, informers, log, now, pause } = handle;
  /** By node name, the last ID. */
  const sent = new Map<string, string>();
  for (; !signal.aborted; await pause(LOOK_EVERY_MS, signal)) {
    if (cluster.reservedNodes.size === 0) sent.clear();
    for (const node of Array.from(cluster.reservedNodes)) {
      const { name, reservation } = node;
      if (reservation?.id === undefined || sent.get(name) === reservation.id) continue;
      if (!isInForce(reservation, now()) || informers?.problem() !== undefined) continue;
      const { policy, names } = schedulers();
      const body = acknowledgementEvent(node, reservation.id, { policyHash: policy.hash, names }, now());
      try {
        await api.write({ method: 'POST', path: NODE_EVENTS_PATH, body, timeoutMs: 5000 });
        sent.set(name, reservation.id);
      } catch (error) {
        const denied = accessError(error, 'create', { plural: 'events' });
        log.warn({ node: name }, `cannot acknowledge a reservation: ${messageOf(denied ?? error)}`);
        await pause(REST_AFTER_FAILURE_MS, signal);
      }
    }
  }
}
