// Makes one move in the live cluster: prove it again, reserve, evict, and wait for the replacement.
import { randomUUID } from 'node:crypto';
import { Cluster } from '../../../cluster/cache/cluster.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { asksBerth } from '../../../scheduling/policy/schedulers.ts';
import { countHeld } from '../../../scheduling/rules/reservation.ts';
import { finish } from '../../../util/steps.ts';
import { mayPass } from '../planner/causes.ts';
import type { Intent, Move } from '../planner/move.ts';
import { PlanBuilder } from '../planner/plan-builder.ts';
import { startPlanning } from '../planner/planning.ts';
import { describeCause } from '../sentences.ts';
import { awaitAcknowledgement } from './acknowledgements.ts';
import { evict } from './evict.ts';
import type { Terms } from './reservations.ts';
import { type RunContext, waitFor } from './run-context.ts';
import { ValidationError } from './validation-error.ts';

const TRY_EVERY_MS = 1000;
/** A pod that is held to one node and has not got it by then is better off with any other. */
const PLACING_MS = 30_000;

/** How far a move has come. The report goes by this, whatever happens later. */
export interface MoveProgress {
  /** The move as it was last proved. */
  evicted?: Move;
  replacement?: Pod;
  isComplete?: boolean;
}

/** `standing` are the reservations that last beyond this move. */
export async function makeMove(
  intent: Intent,
  standing: ReadonlyMap<string, Terms>,
  run: RunContext,
  progress: MoveProgress,
): Promise<void> {
  const { reservations, now, pause, signal, timeoutMs } = run;
  for (const deadline = now() + timeoutMs; ; await pause(TRY_EVERY_MS, signal)) {
    await reservations.set(standing);
    const attempt = await tryToEvict(intent, standing, run);
    if (typeof attempt !== 'string') {
      progress.evicted = attempt.move;
      const replacement = await awaitPlacing(attempt, run);
      progress.replacement = replacement;
      await reservations.set(standing);
      await awaitEnd(attempt.move, replacement, run);
      progress.isComplete = true;
      return;
    }
    if (now() > deadline) throw new ValidationError(`${intent.pod.key} cannot be evicted: ${attempt}`);
  }
}

/** The plan's own proof, on the cluster as it is now. It resolves with the cause instead, if that may pass. */
async function prove(intent: Intent, run: RunContext): Promise<Move | string> {
  const { uid, key, namespace, nodeName } = intent.pod;
  await waitFor(run, '', () => true);
  const opened = await run.current.read(namespace);
  const proved = await waitFor(run, '', () => {
    const { pod } = opened.snapshot.cluster.placements.of(uid) ?? {};
    if (!pod || pod.terminating) throw new ValidationError(`${key} is not on ${nodeName} any more`);
    return new PlanBuilder(finish(startPlanning(opened, run.limits, namespace))).prove({ ...intent, pod });
  });
  if ('to' in proved) return proved;
  if (mayPass(proved.cause)) return describeCause(proved.cause);
  throw new ValidationError(`${key} cannot move as planned: ${describeCause(proved.cause)}`);
}

interface Eviction {
  readonly move: Move;
  /** The UIDs of the controller's pods that had a node before. */
  readonly siblings: ReadonlySet<string>;
}

/** Resolves with what stands in the way instead, if that may pass. */
async function tryToEvict(
  intent: Intent,
  standing: ReadonlyMap<string, Terms>,
  run: RunContext,
): Promise<Eviction | string> {
  const { cluster } = run.current;
  const first = await prove(intent, run);
  if (typeof first === 'string') return first;
  // No node is kept for a pod that a budget or a webhook holds up.
  const refusal = await evict(first.pod, run, { dryRun: true });
  if (refusal !== undefined) return refusal;

  const { pod, replacement, to } = first;
  const siblings = new Set(cluster.placements.siblingsOf(pod).map((each) => each.pod.uid));
  const owner = { namespace: pod.namespace, uid: pod.controller?.uid ?? '' };
  const holder = { ...owner, pods: countHeld(owner, to, cluster) + 1 };
  const id = asksBerth(replacement, run.schedulers) ? randomUUID() : undefined;
  await run.reservations.set(new Map([...standing, [to, { priority: pod.priority, holder, id }]]));
  if (id !== undefined) await awaitAcknowledgement(run, replacement, to, id);

  const move = await prove(intent, run);
  if (typeof move === 'string') return move;
  if (newcomerOf({ move, siblings }, cluster)) return 'its controller keeps making pods';
  return (await evict(move.pod, run)) ?? { move, siblings };
}

/** A pod that was bound to a node that has since been deleted will never run. */
function newcomerOf({ move, siblings }: Eviction, { placements, nodes }: Cluster): Pod | undefined {
  const newcomers = placements
    .siblingsOf(move.pod)
    .filter(({ pod, nodeName }) => !siblings.has(pod.uid) && nodes.get(nodeName));
  return (newcomers.find(({ nodeName }) => nodeName === move.to) ?? newcomers[0])?.pod;
}

async function awaitPlacing(eviction: Eviction, run: RunContext): Promise<Pod> {
  const { cluster } = run.current;
  const { pod } = eviction.move;
  const newcomer = (): Pod | undefined => newcomerOf(eviction, cluster);
  // A StatefulSet makes the pod again only when the old one has ended, and some rules wait for that too.
  await waitFor(
    run,
    `${pod.key} has not ended`,
    () => newcomer() ?? (cluster.placements.of(pod.uid) ? undefined : true),
  );
  const patienceMs = pod.claims.length > 0 ? run.timeoutMs : Math.min(PLACING_MS, run.timeoutMs);
  return waitFor(run, `the replacement of ${pod.key} has no node`, newcomer, patienceMs);
}

async function awaitEnd({ pod, replacement, to }: Move, { uid, key, nodeName }: Pod, run: RunContext): Promise<void> {
  const { placements, nodes } = run.current.cluster;
  if (asksBerth(replacement, run.schedulers) ? nodeName !== to : nodeName === pod.nodeName) {
    const advice = nodes.get(to) ? '; check that its scheduler asks berth' : ', which is gone';
    throw new ValidationError(`the replacement of ${pod.key} went to ${nodeName}, not ${to}${advice}`);
  }
  await waitFor(run, `the replacement ${key} is not ready`, () => {
    const { pod: current } = placements.of(uid) ?? {};
    if (!current || current.terminating) throw new ValidationError(`the replacement ${key} has ended`);
    if (!nodes.get(nodeName)) throw new ValidationError(`the node ${nodeName} of the replacement ${key} is gone`);
    // A pod that was not ready owes its budget nothing.
    return current.ready || !pod.ready || undefined;
  });
  await waitFor(run, `${pod.key} has not ended`, () => (placements.of(pod.uid) ? undefined : true));
}
