// Makes the moves of a plan, one at a time, until the first surprise.
import { largest } from '../../rules/normalize.ts';
import { about } from '../../simulate/report.ts';
import { InputError } from '../../util/errors.ts';
import { tenantsOf } from '../free-nodes.ts';
import type { Plan } from '../plan.ts';
import { type PlannedMove, type RebalanceReport, describeMove } from '../report.ts';
import { type Live, Mover, waitFor } from './mover.ts';
import type { Terms } from './reservations.ts';
import { Surprise } from './surprise.ts';

/** The reservations that last beyond one move: the room for a pending pod, and the nodes that are being freed. */
function standingReservations({ moves, room, report }: Plan, next: number): Map<string, Terms> {
  const awaited = new Set(moves.slice(next).map(({ to }) => to));
  const priority = largest([0, ...moves.map(({ pod }) => pod.priority)]);
  const freed = report.freedNodes?.filter(({ name }) => !awaited.has(name)) ?? [];
  const standing = new Map<string, Terms>(freed.map(({ name }) => [name, { priority }]));
  if (!room) return standing;
  const { namespace, uid } = room.pod;
  return standing.set(room.node, { priority: room.pod.priority, holder: { namespace, uid, pods: 1 } });
}

async function confirmResult({ room, report }: Plan, live: Live): Promise<void> {
  const { cluster } = live;
  if (room) await waitFor(live, `${room.pod.key} has no node`, () => cluster.placements.of(room.pod.uid));
  for (const { name } of report.freedNodes ?? []) {
    const [arrived] = tenantsOf(name, cluster);
    if (arrived) throw new Surprise(`${arrived.key} has come to ${name} in the meantime`);
  }
}

export async function carryOut(plan: Plan, live: Live, say: (line: string) => void): Promise<RebalanceReport> {
  const { report } = plan;
  const mover = new Mover(live, plan.constraints);
  const made: PlannedMove[] = [];
  let stopped: string | undefined;
  try {
    for (const [index, move] of plan.moves.entries()) {
      const planned = describeMove(move);
      say(`[${index + 1}/${plan.moves.length}] moving ${move.pod.key} from ${planned.from} to ${planned.to}`);
      const { name, nodeName } = await mover.carryOut(move, standingReservations(plan, index), () =>
        made.push(planned),
      );
      made[index] = { ...planned, to: nodeName, replacement: name };
    }
    await confirmResult(plan, live);
  } catch (error) {
    // Once a pod is evicted, the report must say so, whatever went wrong.
    if (!(error instanceof Surprise) && !(error instanceof InputError && made.length > 0)) throw error;
    stopped = error.message;
  }
  const left = plan.moves
    .slice(made.length)
    .map(({ pod, goal }) => ({ ...about(pod), why: goal.why, reason: 'the run stopped before its move' }));
  return {
    ...report,
    ok: report.ok && stopped === undefined,
    moves: made,
    stuck: [...left, ...report.stuck],
    room: stopped === undefined ? report.room : undefined,
    freedNodes: report.freedNodes?.filter(({ name }) => tenantsOf(name, live.cluster).length === 0),
    applied: true,
    stopped,
  };
}
