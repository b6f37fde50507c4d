import type { Node } from '../../cluster/model/nodes/node.ts';
import type { PlacementRecord } from '../../cluster/model/pods/placement-record.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { deletionCostOn } from '../../scheduling/cycle/deletion-cost.ts';
import { filterNodes } from '../../scheduling/cycle/filter.ts';
import { Unready, messageOf } from '../../util/errors.ts';
import { deadlineOf } from '../../util/telemetry/timing.ts';
import { within } from '../../util/timers.ts';
import { type BindOutcome, type Binder, TOO_LATE, fetchPod, outcomeFrom } from '../binding/binder.ts';
import { recordOf } from '../binding/record.ts';
import { type Handle, profileInCall, requireReady } from '../handle.ts';
import { LIMITS } from '../protocol/limits.ts';
import type { BindCall } from '../protocol/wire.ts';
import { NO_SUCH_NODE } from './filter.ts';
import { judge } from './judge.ts';
import { contextOfCall, findUncachedNodes, nodesNamed } from './offered.ts';

export interface BindResult extends BindOutcome {
  readonly result: 'bound' | 'refused' | 'failed' | 'in_doubt';
}

const NOT_SENT: BindResult = { result: 'failed', refusal: TOO_LATE };
const IN_DOUBT: BindResult = {
  result: 'in_doubt',
  refusal: 'the API server has not confirmed the Binding; berth keeps trying',
};

function fromOutcome({ refusal }: BindOutcome, otherwise: BindResult['result']): BindResult {
  return { refusal, result: refusal === undefined ? 'bound' : otherwise };
}

async function findPod({ attempts, cluster, api, timing }: Handle, call: BindCall): Promise<Pod | undefined> {
  const isIt = (pod: Pod | undefined): boolean => pod?.uid === call.uid && pod.key === call.key;
  const known = [attempts?.get(call.uid)?.pod, cluster.stores.Pod.get(call.key)].find(isIt);
  try {
    return known ?? (api && (await fetchPod(api, call.namespace, call.name, timing)));
  } catch (error) {
    throw new Unready(`berth has not seen this pod and cannot fetch it: ${messageOf(error)}`);
  }
}

/** Returns the record of the placement, or why the node no longer fits. */
function recheck(handle: Handle, pod: Pod, nodeName: string, uncached: readonly Node[]): PlacementRecord | string {
  const profile = profileInCall(pod, handle);
  const wasChosen = handle.assumed?.wasChosen(pod.uid, nodeName);
  // The bind ends the reservation either way, and without it the check needs no fork.
  handle.assumed?.unreserve(pod.uid);
  const context = contextOfCall(handle, pod, uncached);
  const nodes = nodesNamed([nodeName], context);
  const binding = filterNodes(pod, profile, nodes, { ...context, phase: 'bind' }, handle.binder?.trustedNodeOf(pod));
  // Without a reservation here, later pods were judged without this one. So the delegated filters run in full.
  const unchecked = wasChosen ? [] : profile.filters.filter(({ delegated }) => delegated);
  const delegated =
    unchecked.length > 0 ? judge(handle, pod, { ...profile, filters: unchecked }, nodes, context) : undefined;
  const [refused] = [...binding.refused.values(), ...(delegated?.refused.values() ?? [])];
  if (refused) handle.metrics.count('rejections_total', refused.use.name);
  const [node] = nodes;
  if (!node || refused) return refused?.status.reasons.join(', ') ?? NO_SUCH_NODE;
  const record = recordOf(pod, profile, handle.attempts?.get(pod.uid), node, context);
  return {
    ...record,
    advised: (handle.mode === 'advise' && record.total !== undefined && record.via === undefined) || undefined,
    deletionCost: deletionCostOn(node, pod, profile, context.cluster),
  };
}

async function checkAndBind(
  handle: Handle,
  binder: Binder,
  call: BindCall,
  callerIsWaiting: () => boolean,
): Promise<BindResult> {
  const { uid, nodeName } = call;
  await requireReady(handle);
  const pod = await findPod(handle, call);
  const uncached = await findUncachedNodes(handle, { names: [nodeName], whole: undefined });
  // berth may have been stalled during those fetches.
  await requireReady(handle);

  // From here until the pod is assumed, nothing may be awaited.
  if (!callerIsWaiting()) return NOT_SENT;
  const seen = handle.cluster.placements.of(uid);
  const settled = outcomeFrom(pod?.uid === uid && seen && !seen.assumed ? seen.pod : pod, uid, nodeName);
  if (settled || !pod) return fromOutcome(settled ?? {}, 'refused');
  const sentTo = binder.nodeOf(uid);
  const earlier = binder.outcomeOf(uid);
  if (sentTo === nodeName && earlier) return fromOutcome(await earlier, 'failed');
  if (sentTo !== undefined) return { result: 'refused', refusal: `the pod's Binding to ${sentTo} was already sent` };
  if (binder.unsettled.size >= LIMITS.concurrentBinds)
    throw new Unready(`${LIMITS.concurrentBinds} binds are under way already`);

  const record = recheck(handle, pod, nodeName, uncached);
  if (typeof record === 'string') return { result: 'refused', refusal: `${nodeName} no longer fits: ${record}` };
  return fromOutcome(await binder.bind({ pod, nodeName, record, callerIsWaiting }), 'failed');
}

/** `hungUp` resolves if the caller closes the connection before it has its answer. */
export async function bind(handle: Handle, call: BindCall, hungUp: Promise<void>): Promise<BindResult> {
  const { binder, attempts, assumed, unschedulable, now, log, metrics, decisions } = handle;
  if (!binder) return { result: 'refused', refusal: 'berth is serving a snapshot, which is read-only' };
  // kube-scheduler has taken the node, whatever becomes of the Binding.
  if (unschedulable?.get(call.uid)?.state.phase.kind === 'passed') unschedulable.delete(call.uid);
  const answerMs = deadlineOf('answer', handle.timing);
  let deadline = now() + answerMs;
  const giveUp = (): BindResult => {
    deadline = -Infinity;
    return binder.withdraw(call.uid) ? NOT_SENT : IN_DOUBT;
  };
  try {
    const binding = checkAndBind(handle, binder, call, () => now() < deadline);
    const ended = await within(answerMs, Promise.race([binding, hungUp.then(giveUp)]), giveUp);
    const { result, refusal } = ended;
    metrics.count('binds_total', result);
    decisions.add({ at: now(), pod: call.key, outcome: refusal ? 'refused' : 'bound', text: refusal ?? call.nodeName });
    const message = result === 'in_doubt' ? 'bind in doubt' : refusal ? 'bind refused' : 'bound';
    log.info({ pod: call.key, node: call.nodeName, reason: refusal }, message);
    return ended;
  } finally {
    if (attempts?.get(call.uid)?.pod.key === call.key) {
      assumed?.unreserve(call.uid);
      attempts.delete(call.uid);
    }
  }
}
