// Makes one move in the live cluster: prove it again, reserve, evict, and wait for the replacement.
import { randomUUID } from 'node:crypto';
import { Cluster } from '../../../cluster/cache/cluster.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { asksBerth } from '../../../scheduling/policy/schedulers.ts';
import { countHeld } from '../../../scheduling/rules/reservation.ts';
import { finish } from '../../../util/steps.ts';
import { mayPass } from '../planner/causes.ts';
import type { Refused } from '../planner/move-simulation.ts';
import type { Move } from '../planner/move.ts';
import { PlanBuilder } from '../planner/plan-builder.ts';
import { startPlanning } from '../planner/planning.ts';
import { WAIVERS } from '../waivers.ts';
import { awaitAcknowledgement } from './acknowledgements.ts';
import { evict, type Obstacle } from './evict.ts';
import type { Terms } from './reservations.ts';
import { type RunContext, waitFor } from './run-context.ts';
import { ValidationError } from './validation-error.ts';

/** A pod that is held to one node and has not got it by then is better off with any other. */
const PLACING_MS = 30_000;

/** How far a move has come. The report goes by this, whatever happens later. */
export interface MoveProgress {
  /** The move as it was last proved. */
  evicted?: Move;
  replacement?: Pod;
  isComplete?: boolean;
}

/**
 * Ends once the replacement has a node, or else with what stands in the way. Only one move is at this stage at a time, so
 * each is proved on a cluster in which every earlier one has its place. `standing` are the reservations that last beyond it.
 */
export async function startMove(
  intent: Move,
  standing: ReadonlyMap<string, Terms>,
  run: RunContext,
  progress: MoveProgress,
  mayEvict: () => boolean,
): Promise<Obstacle | undefined> {
  await run.reservations.set(standing);
  const attempt = await tryToEvict(intent, standing, run, mayEvict);
  if ('move' in attempt) {
    progress.evicted = attempt.move;
    progress.replacement = await awaitPlacing(attempt, run);
  }
  await run.reservations.set(standing);
  if (!('move' in attempt)) return attempt;
  if (progress.replacement) requireRightNode(attempt.move, progress.replacement, run);
  return undefined;
}

/** The plan's own proof, on the cluster as it is now. */
async function prove(intent: Move, run: RunContext): Promise<Move | Obstacle> {
  const { uid, namespace } = intent.pod;
  const { given, withoutBerth } = run.limits;
  await waitFor(run, '', () => true);
  const read = await run.current.read(namespace);
  const opened = withoutBerth ? { ...read, schedulerNames: run.schedulers.names } : read;
  // A move of a plan that somebody has read may cost only what it said.
  const limits = given
    ? { ...run.limits, ...Object.fromEntries(WAIVERS.map((each) => [each, intent.waivers.includes(each)])) }
    : run.limits;
  const proved = await waitFor(run, '', (): Move | Refused => {
    const { pod } = opened.snapshot.cluster.placements.of(uid) ?? {};
    if (!pod || pod.terminating) return { cause: { code: 'podGone' } };
    return new PlanBuilder(finish(startPlanning(opened, limits, namespace))).prove({ ...intent, pod });
  });
  return 'to' in proved ? proved : { cause: proved.cause, mayPass: mayPass(proved.cause) };
}

interface Eviction {
  readonly move: Move;
  /** The UIDs of the controller's pods that had a node before. */
  readonly siblings: ReadonlySet<string>;
}

async function tryToEvict(
  intent: Move,
  standing: ReadonlyMap<string, Terms>,
  run: RunContext,
  mayEvict: () => boolean,
): Promise<Eviction | Obstacle> {
  const { cluster } = run.current;
  const first = await prove(intent, run);
  if ('cause' in first) return first;
  // No node is kept for a pod that a budget or a webhook holds up.
  const refusal = await evict(first.pod, run, { dryRun: true });
  if (refusal !== undefined) return refusal;

  const { pod, replacement, to } = first;
  const siblings = new Set(cluster.placements.siblingsOf(pod).map((each) => each.pod.uid));
  const owner = { namespace: pod.namespace, uid: pod.controller?.uid ?? '' };
  const holder = { ...owner, pods: countHeld(owner, to, cluster) + 1 };
  const id = asksBerth(replacement, run.schedulers) ? randomUUID() : undefined;
  if (!run.limits.withoutBerth)
    await run.reservations.set(new Map([...standing, [to, { priority: pod.priority, holder, id }]]));
  if (id !== undefined) await awaitAcknowledgement(run, replacement, to, id);

  const move = await prove(intent, run);
  if ('cause' in move) return move;
  if (newcomerOf({ move, siblings }, cluster))
    return { cause: { code: 'evictionRefused', detail: 'its controller keeps making pods' }, mayPass: true };
  if (!mayEvict()) return { cause: { code: 'runStopped' }, mayPass: true };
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

function requireRightNode({ pod, to, mayLandOn }: Move, { nodeName }: Pod, { current }: RunContext): void {
  if (mayLandOn ? mayLandOn(nodeName) : nodeName === to) return;
  const advice = !current.cluster.nodes.get(to)
    ? ', which is gone'
    : mayLandOn
      ? ', as berth foretold'
      : '; check that its scheduler asks berth';
  throw new ValidationError(`the replacement of ${pod.key} went to ${nodeName}, not ${to}${advice}`);
}

/** Ends once the replacement is ready and the old pod has gone. */
export async function finishMove({ pod }: Move, { uid, key, nodeName }: Pod, run: RunContext): Promise<void> {
  const { placements, nodes } = run.current.cluster;
  await waitFor(run, `the replacement ${key} is not ready`, () => {
    const { pod: current } = placements.of(uid) ?? {};
    if (!nodes.get(nodeName)) throw new ValidationError(`the node ${nodeName} of the replacement ${key} is gone`);
    if (run.current.cluster.rejections.some((each) => each.uid === uid))
      throw new ValidationError(`the kubelet of ${nodeName} has refused the replacement ${key}`);
    // A rollout or a scale-down has removed it. The next proof sees whether its workload is whole.
    if (!current || current.terminating) return true;
    // A pod that was not ready owes its budget nothing.
    return current.ready || !pod.ready || undefined;
  });
  await waitFor(run, `${pod.key} has not ended`, () => (placements.of(pod.uid) ? undefined : true));
}
