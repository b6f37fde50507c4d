// The extender's work between calls.
import { keepRunning } from '../util/telemetry/runtime.ts';
import { acknowledgeReservations } from './acknowledge.ts';
import type { Handle } from './handle.ts';
import { Gatekeeper } from './requeue/gatekeeper.ts';
import { Requeuer } from './requeue/requeuer.ts';

const EXPIRY_CHECK_MS = 250;

async function expireAssumedPods(
  { assumed, binder, metrics, now, pause, timing }: Handle,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    metrics.count('holds_expired_total', undefined, assumed?.expire(now(), timing.reservationMs) ?? 0);
    binder?.confirm(now());
    await pause(EXPIRY_CHECK_MS, signal);
  }
}

/** Call it once the cache is filled. On a snapshot there is nothing to run. */
export function runLoops(handle: Handle, signal: AbortSignal): void {
  const { api, assumed, unschedulable, evictions, groupRounds } = handle;
  if (!api || !assumed || !unschedulable || !evictions) return;
  const requeuer = new Requeuer({ ...handle, api, assumed, unschedulable, evictions });
  const gatekeeper = new Gatekeeper({ ...handle, api, unschedulable });
  requeuer.adoptPendingPods();
  keepRunning('the expiry of assumed pods', () => expireAssumedPods(handle, signal), handle, signal);
  if (groupRounds) keepRunning('the rounds of groups', () => groupRounds.run(signal), handle, signal);
  keepRunning('the requeuer', () => requeuer.run(signal), handle, signal);
  keepRunning('the sweep of nominations', () => requeuer.clearAbandonedNominations(signal), handle, signal);
  keepRunning(
    'the acknowledgement of reservations',
    () => acknowledgeReservations({ ...handle, api }, signal),
    handle,
    signal,
  );
  keepRunning('the removal of gates', () => gatekeeper.run(signal), handle, signal);
}
