// Carries out a plan, plans again where the cluster has changed under it, and says what came of it all.
import { isHealthy, PLACEMENT_ANNOTATION, type Pod } from '../../../cluster/model/pods/pod.ts';
import { workloadKey } from '../../../cluster/workloads/workload.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import { compact, countWhere, NO_ENTRIES } from '../../../util/collections.ts';
import { messageOf } from '../../../util/errors.ts';
import { about } from '../../simulate/report/report.ts';
import { hasWorkload } from '../consolidation/kept-nodes.ts';
import type { Plan, RebalanceOptions } from '../plan.ts';
import { describeMove, describeStuck, type FreedNode, type RebalanceReport, type Stuck } from '../report.ts';
import { describeCause } from '../sentences.ts';
import { carryOut, type MoveStep } from './carry-out.ts';
import { Cordons } from './cordons.ts';
import { EvictionInDoubt } from './evict.ts';
import { type RunContext, waitFor } from './run-context.ts';
import { NoAcknowledgement, ValidationError } from './validation-error.ts';
import { podThatNeeds } from './waiting-pods.ts';

const CHECK_EVERY_MS = 1000;
const MOST_ROUNDS = 5;

class NodesNeeded extends ValidationError {}

/** Plans on the cluster as it is now. */
export type Replan = (
  changes: Pick<RebalanceOptions, 'maxMoves' | 'withoutBerth' | 'freesOneNodeAtLeast'>,
) => Promise<Plan>;

/** A berth that is only down would leave a replacement pending, and each pod that it has bound shows that there is one. */
function mayLackBerth({ opened, report }: Plan): boolean {
  const pods = [...opened.snapshot.cluster.stores.Pod.values()];
  return (
    report.request.cordon === true &&
    opened.schedulerNames.length === 0 &&
    !pods.some(({ annotations }) => annotations.has(PLACEMENT_ANNOTATION))
  );
}

/** A rollout that has spoilt the plan is given the time to end, or the next plan would keep its nodes. */
async function awaitCalm(skipped: readonly MoveStep[], run: RunContext): Promise<void> {
  const { stores, workloads } = run.current.cluster;
  const keys = new Set(skipped.filter((step) => step.skipped?.code === 'podGone').map(({ workload }) => workload));
  const isBusy = (pod: Pod): boolean => !isHealthy(pod) && keys.has(workloadKey(workloads.ownerOf(pod)));
  for (let [calm, deadline] = [0, run.now() + run.timeoutMs]; keys.size > 0 && calm < 2 && run.now() < deadline;) {
    await run.pause(CHECK_EVERY_MS, run.signal);
    await waitFor(run, '', () => true);
    calm = [...stores.Pod.values()].some(isBusy) ? 0 : calm + 1;
  }
}

function stuckOf({ move, evicted, skipped }: MoveStep, isInDoubt: boolean): Stuck {
  const cause = skipped ?? { code: evicted ? 'evicted' : isInDoubt ? 'mayBeEvicted' : 'runStopped' };
  return describeStuck({ pod: move.pod, reason: move.goal.reason, cause });
}

export class Rounds {
  readonly #given: RunContext;
  readonly #cordons: Cordons | undefined;
  readonly #plans: Plan[] = [];
  readonly #steps: MoveStep[] = [];
  #last: readonly MoveStep[] = [];
  #failure: Error | undefined;
  #checkedAt = -Infinity;

  constructor(run: RunContext, cordons: Cordons | undefined) {
    this.#given = run;
    this.#cordons = cordons;
  }

  async run(first: Plan, replan: Replan): Promise<RebalanceReport> {
    let plan = first;
    try {
      for (let next: Plan | undefined = plan; next; next = await this.#round(plan, replan)) {
        plan = next;
        this.#plans.push(plan);
      }
      await this.#confirm(plan);
    } catch (error) {
      // Once a pod is evicted, the report must say so, whatever went wrong.
      if (!(error instanceof ValidationError) && !this.#steps.some(({ evicted }) => evicted)) throw error;
      this.#failure = error instanceof Error ? error : new Error(messageOf(error));
    }
    return this.#report(plan);
  }

  #contextFor({ schedulers, report: { request } }: Plan): RunContext {
    const check = (): void => {
      if (this.#given.now() - this.#checkedAt < CHECK_EVERY_MS) return;
      const needy = this.#findNeedy(schedulers);
      this.#checkedAt = this.#given.now();
      if (needy)
        throw new NodesNeeded(`${needy.pod.key} is pending and needs ${needy.node}, so the nodes are given back`);
    };
    return { ...this.#given, schedulers, check, limits: { ...this.#given.limits, withoutBerth: request.withoutBerth } };
  }

  #findNeedy(schedulers: Schedulers): ReturnType<typeof podThatNeeds> {
    const names = new Set([...this.#plans.flatMap(({ nodes }) => nodes?.freed ?? []), ...(this.#cordons?.names ?? [])]);
    return podThatNeeds(names, schedulers, { cluster: this.#given.current.cluster, now: this.#given.now() });
  }

  /** Resolves with the next plan, if there is a call for one. */
  async #round(plan: Plan, replan: Replan): Promise<Plan | undefined> {
    const run = this.#contextFor(plan);
    const refused = new Map(
      this.#steps.flatMap(({ move, skipped }) =>
        skipped?.code === 'evictionRefused' ? [[move.pod.uid, skipped] as const] : [],
      ),
    );
    const { steps, failure } = await carryOut(plan, run, this.#cordons, refused);
    if (
      failure instanceof NoAcknowledgement &&
      !this.#steps.concat(steps).some(({ evicted }) => evicted) &&
      mayLackBerth(plan)
    ) {
      run.say("no berth answers, so the moves are planned for kube-scheduler's own choice");
      await run.reservations.set(NO_ENTRIES);
      await this.#cordons?.settle(
        () => false,
        run.current.cluster,
        () => undefined,
      );
      this.#plans.length = 0;
      return replan({ withoutBerth: true });
    }
    this.#steps.push(...steps);
    this.#last = steps;
    if (failure) throw failure;
    const skipped = steps.filter((step) => step.skipped);
    const made = countWhere(this.#steps, ({ evicted }) => evicted !== undefined);
    const maxMoves = Math.max(run.limits.maxMoves ?? Infinity, this.#plans[0]?.moves.length ?? 0) - made;
    const hasNews = this.#plans.length === 1 || steps.some((step) => step.evicted ?? step.skipped?.code === 'podGone');
    const isSpoilt =
      skipped.length > 0 || (plan.nodes?.freed ?? []).some((name) => hasWorkload(name, run.current.cluster));
    if (!isSpoilt || !hasNews || run.limits.given || maxMoves <= 0 || this.#plans.length >= MOST_ROUNDS)
      return undefined;
    await awaitCalm(skipped, run);
    run.say('planning the rest again');
    return replan({ maxMoves, freesOneNodeAtLeast: false, withoutBerth: run.limits.withoutBerth });
  }

  async #confirm(plan: Plan): Promise<void> {
    const run = this.#contextFor(plan);
    const room = this.#last.some(({ skipped }) => skipped) ? undefined : plan.room;
    for (const { pod } of room?.group?.places ?? compact([room]))
      await waitFor(run, `${pod.key} has no node`, () => run.current.cluster.placements.of(pod.uid));
    this.#checkedAt = -Infinity;
    await waitFor(run, '', () => true);
  }

  #report(plan: Plan): RebalanceReport {
    const { report } = plan;
    const { current } = this.#given;
    const { cluster } = current;
    const failure = this.#failure;
    const isMade = ({ evicted, replacement, isComplete }: MoveStep): boolean =>
      evicted !== undefined &&
      replacement !== undefined &&
      (isComplete ?? cluster.nodes.get(replacement.nodeName) !== undefined);
    const moves = this.#steps
      .filter(isMade)
      .flatMap(({ move, evicted, replacement }) =>
        evicted && replacement
          ? { ...describeMove({ ...evicted, pod: move.pod }), to: replacement.nodeName, replacement: replacement.name }
          : [],
      );
    const left = this.#last
      .filter((step) => !isMade(step) && !['podGone', 'notNeeded'].includes(step.skipped?.code ?? ''))
      .map((step) => stuckOf(step, failure instanceof EvictionInDoubt && failure.uid === step.move.pod.uid));
    const skipped = this.#steps.flatMap(({ move, skipped: cause }) =>
      cause ? { ...about(move.pod), reason: describeCause(cause) } : [],
    );
    // A cache that is not current cannot show that a node is empty.
    const givesAllBack =
      failure instanceof NodesNeeded ||
      (failure && (current.problem() ?? this.#findNeedy(plan.schedulers)) !== undefined);
    const isFreed = ({ name }: FreedNode): boolean =>
      !givesAllBack &&
      !hasWorkload(name, cluster) &&
      this.#steps.every(
        ({ move, evicted, isComplete }) => !evicted || isComplete === true || move.pod.nodeName !== name,
      );
    const wanted = new Map(
      this.#plans
        .toReversed()
        .flatMap((each) => each.report.freedNodes ?? [])
        .map((node) => [node.name, node]),
    );
    const freedNodes = report.freedNodes && [...wanted.values()].filter(isFreed);
    const isMissed = wanted.size > 0 && freedNodes?.length === 0;
    return {
      ...report,
      ok: report.ok && !failure && left.length === 0 && !isMissed,
      moves,
      skipped: [...(report.skipped ?? []), ...skipped],
      stuck: [...left, ...report.stuck],
      room: failure || left.length > 0 ? undefined : report.room,
      freedNodes,
      emptyNodes: report.emptyNodes?.filter((node) => !wanted.has(node.name) && isFreed(node)),
      applied: true,
      stopped: failure?.message ?? report.stopped,
    };
  }
}
