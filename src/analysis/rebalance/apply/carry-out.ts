// Makes the moves of one plan. Those of different workloads overlap while their replacements start.
import { isHeldBy } from '../../../cluster/model/nodes/reservation.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { membershipOf } from '../../../cluster/workloads/pod-group.ts';
import { workloadKey } from '../../../cluster/workloads/workload.ts';
import { countHeld } from '../../../scheduling/rules/reservation.ts';
import { compact, countWhere, groupBy, largest, NO_ENTRIES } from '../../../util/collections.ts';
import { formatDuration } from '../../../util/duration.ts';
import { messageOf } from '../../../util/errors.ts';
import { nodesServedBy } from '../consolidation/best-first.ts';
import type { Plan } from '../plan.ts';
import type { StuckCause } from '../planner/causes.ts';
import type { Move } from '../planner/move.ts';
import { describeCause } from '../sentences.ts';
import { flagsOf } from '../waivers.ts';
import { Cordons } from './cordons.ts';
import { recordMove } from './events.ts';
import type { Obstacle } from './evict.ts';
import { finishMove, type MoveProgress, startMove } from './mover.ts';
import type { Terms } from './reservations.ts';
import { type RunContext, waitFor } from './run-context.ts';

const TRY_EVERY_MS = 1000;
const LOOK_EVERY_MS = 50;
/** As a multiple of the moves that may be under way: how far past a move that waits the run looks for another. */
const LOOK_AHEAD = 3;

export interface MoveStep extends MoveProgress {
  readonly move: Move;
  /** The key of its workload, and the node that it helps to free. */
  readonly workload: string;
  readonly serves: string | undefined;
  skipped?: StuckCause;
  isUnderWay?: boolean;
  firstTriedAt?: number;
  nextTryAt?: number;
}

export interface Round {
  readonly steps: readonly MoveStep[];
  /** Why the run must end. */
  readonly failure: Error | undefined;
}

function isOpen({ skipped, isComplete }: MoveStep): boolean {
  return !skipped && !isComplete;
}

/** The reservations that last beyond one move: the room for a pending pod, and the nodes that are being freed. */
function standingReservations({ moves, room, nodes, opened }: Plan, steps: readonly MoveStep[]): Map<string, Terms> {
  const awaited = new Set(steps.filter((step) => isOpen(step) && !step.evicted).map(({ move }) => move.to));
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

class MoveQueue {
  failure: Error | undefined;
  readonly steps: readonly MoveStep[];
  readonly #plan: Plan;
  readonly #run: RunContext;
  readonly #cordons: Cordons | undefined;
  readonly #startedAt: number;
  /** A planned pod's UID to the pod that has replaced it. */
  readonly #replaced = new Map<string, Pod>();
  readonly #finishing: Promise<void>[] = [];

  constructor(plan: Plan, run: RunContext, cordons: Cordons | undefined) {
    const { workloads } = plan.opened.snapshot.cluster;
    const served = nodesServedBy(plan.moves);
    this.steps = plan.moves.map((move, index) => ({
      move,
      workload: workloadKey(workloads.ownerOf(move.pod)),
      serves: served[index],
    }));
    this.#plan = plan;
    this.#run = run;
    this.#cordons = cordons;
    this.#startedAt = run.now();
  }

  /** `refused` are the pods, by UID, whose moves an earlier round has given up on. */
  async run(refused: ReadonlyMap<string, StuckCause>): Promise<void> {
    const { nodes, cordonsFirst } = this.#plan;
    const run = this.#run;
    for (const step of this.steps)
      for (const cause of compact([refused.get(step.move.pod.uid)])) this.#skip(step, cause);
    try {
      for (const name of cordonsFirst && nodes ? [...nodes.empty, ...nodes.freed] : []) await this.#cordon(name);
      while (!this.failure && this.steps.some(isOpen)) {
        await waitFor(run, '', () => true);
        const step = this.#next();
        await (step ? this.#start(step) : run.pause(LOOK_EVERY_MS, run.signal));
      }
    } catch (error) {
      this.#fail(error);
    }
    await Promise.all(this.#finishing);
  }

  #fail(error: unknown): void {
    this.failure ??= error instanceof Error ? error : new Error(messageOf(error));
  }

  /** Each workload's moves keep their order, and only one move at a time stops a workload's only pod. */
  #next(): MoveStep | undefined {
    const { parallel, now } = this.#run;
    const open = this.steps.filter(isOpen);
    const underWay = open.filter(({ isUnderWay }) => isUnderWay);
    const hasDowntime = ({ move }: MoveStep): boolean => move.waivers.includes('downtime');
    if (underWay.length >= parallel) return undefined;
    const firsts = [...groupBy(open, ({ workload }) => workload).values()].flatMap((own) => own.slice(0, 1));
    return firsts
      .slice(0, LOOK_AHEAD * parallel)
      .find(
        (step) =>
          !step.isUnderWay && (step.nextTryAt ?? 0) <= now() && !(hasDowntime(step) && underWay.some(hasDowntime)),
      );
  }

  async #cordon(name: string): Promise<void> {
    await waitFor(this.#run, '', () => true);
    const node = this.#run.current.cluster.nodes.get(name)?.object;
    if (!node || !this.#cordons) return;
    await this.#cordons.cordon(node);
    // A foretold choice rests on the cordon, so the watch must show it.
    const isSeen = (): true | undefined =>
      (this.#run.current.cluster.nodes.get(name)?.object.unschedulable ?? true) || undefined;
    if (!node.unschedulable) await waitFor(this.#run, `${name} is not cordoned`, isSeen);
  }

  async #start(step: MoveStep): Promise<void> {
    const run = this.#run;
    const pod = this.#replaced.get(step.move.pod.uid) ?? step.move.pod;
    const standing = standingReservations(this.#plan, this.steps);
    if (standing.has(pod.nodeName) && this.#plan.nodes) await this.#cordon(pod.nodeName);
    const wasAlone = !this.steps.some(({ isUnderWay }) => isUnderWay);
    const obstacle = await startMove(
      { ...step.move, pod },
      run.limits.withoutBerth ? NO_ENTRIES : standing,
      run,
      step,
      () => !this.failure,
    );
    const { evicted, replacement } = step;
    if (obstacle) return this.#postpone(step, obstacle, wasAlone);
    if (!evicted || !replacement) return;
    step.isUnderWay = true;
    this.#replaced.set(step.move.pod.uid, replacement);
    run.say(this.#describe(evicted, replacement));
    const { workloads } = this.#plan.opened.snapshot.cluster;
    const finishing = Promise.all([
      finishMove(evicted, replacement, run),
      recordMove(evicted, replacement, workloads.get(workloads.ownerOf(step.move.pod)), run),
    ]);
    this.#finishing.push(
      finishing.then(
        () => void Object.assign(step, { isComplete: true, isUnderWay: false }),
        (error: unknown) => this.#fail(error),
      ),
    );
  }

  /** A move may need the room that an earlier one makes, or that a pod which is still ending holds. */
  #postpone(step: MoveStep, { cause, mayPass }: Obstacle, wasAlone: boolean): void {
    const { now, timeoutMs } = this.#run;
    const mayDepend =
      !['podGone', 'notNeeded', 'evictionRefused'].includes(cause.code) &&
      (!wasAlone || this.steps.find(isOpen) !== step);
    step.firstTriedAt ??= now();
    step.nextTryAt = now() + TRY_EVERY_MS;
    if (this.failure || mayDepend || (mayPass && now() - step.firstTriedAt <= timeoutMs)) return;
    this.#run.say(`skipping ${step.move.pod.key}: ${describeCause(cause)}`);
    this.#skip(step, cause);
  }

  /** A node that keeps one pod is not freed, so its other pods need not restart. */
  #skip(step: MoveStep, cause: StuckCause): void {
    step.skipped = cause;
    const isInVain = (other: MoveStep): boolean =>
      other.move.pod.uid === step.move.pod.uid ||
      (cause.code !== 'podGone' && step.serves !== undefined && other.serves === step.serves);
    for (const other of this.steps)
      if (isOpen(other) && !other.evicted && isInVain(other)) other.skipped = { code: 'otherMoveSkipped' };
  }

  #describe({ pod, waivers }: Move, { nodeName }: Pod): string {
    const started = countWhere(this.steps, ({ evicted }) => evicted !== undefined);
    const [complete, left] = [
      countWhere(this.steps, ({ isComplete }) => isComplete === true),
      countWhere(this.steps, isOpen),
    ];
    const msLeft = (left * (this.#run.now() - this.#startedAt)) / complete;
    const notes = [
      waivers.length > 0 ? `, as ${flagsOf(waivers).join(' and ')} allows` : '',
      complete > 0 ? `; about ${formatDuration(1000 * Math.ceil(msLeft / 1000))} left` : '',
    ];
    return `[${started}/${this.steps.length}] moving ${pod.key} from ${pod.nodeName} to ${nodeName}${notes.join('')}`;
  }
}

export async function carryOut(
  plan: Plan,
  run: RunContext,
  cordons: Cordons | undefined,
  refused: ReadonlyMap<string, StuckCause>,
): Promise<Round> {
  const queue = new MoveQueue(plan, run, cordons);
  await queue.run(refused);
  return { steps: queue.steps, failure: queue.failure };
}
