// Makes the moves of a plan, one at a time, until the cluster does not do what the plan expects.
import { isHeldBy } from '../../../cluster/model/nodes/reservation.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { membershipOf } from '../../../cluster/workloads/pod-group.ts';
import { countHeld } from '../../../scheduling/rules/reservation.ts';
import { compact, countWhere, groupBy, largest } from '../../../util/collections.ts';
import { messageOf } from '../../../util/errors.ts';
import { hasWorkload, workloadPodsOn } from '../consolidation/kept-nodes.ts';
import type { Plan } from '../plan.ts';
import type { Move } from '../planner/move.ts';
import {
  type FreedNode,
  type PlannedMove,
  type RebalanceReport,
  type Stuck,
  describeMove,
  describeStuck,
} from '../report.ts';
import { flagsOf } from '../waivers.ts';
import { Cordons } from './cordons.ts';
import { EvictionInDoubt } from './evict.ts';
import { type MoveProgress, makeMove } from './mover.ts';
import type { Terms } from './reservations.ts';
import { type RunContext, waitFor } from './run-context.ts';
import { ValidationError } from './validation-error.ts';
import { podThatNeeds } from './waiting-pods.ts';

const CHECK_EVERY_MS = 1000;

class NodesNeeded extends ValidationError {}

/** The reservations that last beyond one move: the room for a pending pod, and the nodes that are being freed. */
function standingReservations({ moves, room, nodes, opened }: Plan, next: number): Map<string, Terms> {
  const awaited = new Set(moves.slice(next).map(({ to }) => to));
  const priority = largest([0, ...moves.map(({ pod }) => pod.priority)]);
  const freed = nodes?.freed.filter((name) => !awaited.has(name)) ?? [];
  const standing = new Map<string, Terms>(freed.map((name) => [name, { priority }]));
  if (!room) return standing;
  for (const [name, places] of groupBy(room.group?.places ?? [room], ({ node }) => node)) {
    const { pod } = places[0] ?? room;
    const holder = { namespace: pod.namespace, uid: (room.group && membershipOf(pod)) ?? pod.uid };
    const pods =
      countHeld(holder, name, opened.snapshot.cluster) + countWhere(places, (each) => isHeldBy(holder, each.pod));
    standing.set(name, { priority: pod.priority, holder: { ...holder, pods } });
  }
  return standing;
}

async function confirmResult({ room, nodes }: Plan, run: RunContext): Promise<void> {
  const { cluster } = run.current;
  for (const { pod } of room?.group?.places ?? compact([room]))
    await waitFor(run, `${pod.key} has no node`, () => cluster.placements.of(pod.uid));
  for (const name of nodes?.freed ?? []) {
    const [arrived] = workloadPodsOn(name, cluster);
    if (arrived) throw new ValidationError(`${arrived.key} has come to ${name} in the meantime`);
  }
}

export async function carryOut(
  plan: Plan,
  given: RunContext,
  cordons: Cordons | undefined,
  say: (line: string) => void,
): Promise<RebalanceReport> {
  const { report } = plan;
  const { cluster } = given.current;
  const freeing = new Set(plan.nodes?.freed);
  const findNeedy = (): ReturnType<typeof podThatNeeds> =>
    podThatNeeds(freeing, given.schedulers, { cluster, now: given.now() });
  let checkedAt = -Infinity;
  const check = (): void => {
    if (given.now() - checkedAt < CHECK_EVERY_MS) return;
    const needy = findNeedy();
    checkedAt = given.now();
    if (needy)
      throw new NodesNeeded(`${needy.pod.key} is pending and needs ${needy.node}, so the nodes are given back`);
  };
  const run = { ...given, check };
  const steps = plan.moves.map((move): MoveProgress & { readonly move: Move } => ({ move }));
  /** A planned pod's UID to the pod that has replaced it. */
  const replaced = new Map<string, Pod | undefined>();
  let failure: Error | undefined;
  try {
    for (const [index, step] of steps.entries()) {
      const { move } = step;
      const pod = replaced.get(move.pod.uid) ?? move.pod;
      say(
        `[${index + 1}/${steps.length}] moving ${pod.key} from ${pod.nodeName} to ${move.to}${move.waivers.length > 0 ? `, as ${flagsOf(move.waivers).join(' and ')} allows` : ''}`,
      );
      const standing = standingReservations(plan, index);
      if (cordons && standing.has(pod.nodeName))
        await cordons.cordon(
          await waitFor(run, `${pod.nodeName} is not there`, () => cluster.nodes.get(pod.nodeName)?.object),
        );
      await makeMove({ ...move, pod }, standing, run, step);
      replaced.set(move.pod.uid, step.replacement);
    }
    await confirmResult(plan, run);
    checkedAt = -Infinity;
    await waitFor(run, '', () => true);
  } catch (error) {
    // Once a pod is evicted, the report must say so, whatever went wrong.
    if (!(error instanceof ValidationError) && !steps[0]?.evicted) throw error;
    failure = error instanceof Error ? error : new Error(messageOf(error));
  }

  const moves: PlannedMove[] = [];
  const left: Stuck[] = [];
  for (const { move, evicted, replacement, isComplete } of steps) {
    if (evicted && replacement && (isComplete || cluster.nodes.get(replacement.nodeName))) {
      moves.push({
        ...describeMove({ ...evicted, pod: move.pod }),
        to: replacement.nodeName,
        replacement: replacement.name,
      });
    } else {
      const isInDoubt = failure instanceof EvictionInDoubt && left.length === 0;
      const code = evicted ? 'evicted' : isInDoubt ? 'mayBeEvicted' : 'runStopped';
      left.push(describeStuck({ pod: move.pod, reason: move.goal.reason, cause: { code } }));
    }
  }
  // A cache that is not current cannot show that a node is empty.
  const givesAllBack =
    failure instanceof NodesNeeded || (failure && (run.current.problem() ?? findNeedy()) !== undefined);
  const isFreed = ({ name }: FreedNode): boolean =>
    !hasWorkload(name, cluster) &&
    steps.every(({ move, isComplete }) => isComplete === true || move.pod.nodeName !== name);
  return {
    ...report,
    ok: report.ok && !failure,
    moves,
    stuck: [...left, ...report.stuck],
    room: failure ? undefined : report.room,
    freedNodes: report.freedNodes?.filter((node) => !givesAllBack && isFreed(node)),
    applied: true,
    stopped: failure?.message,
  };
}
