// Goes over the groups that wait, between calls. A replica that stands by does so too, so that it can take over at once.
import { type Pod, isBehindPolicyGate, otherGates } from '../../cluster/model/pods/pod.ts';
import { gangUseOf } from '../../scheduling/groups/gang-request.ts';
import { groupNameOf, podsOfGroup } from '../../scheduling/groups/group.ts';
import { findHold, inQueueOrder } from '../../scheduling/groups/hold.ts';
import { memberProfiles } from '../../scheduling/groups/profile-of.ts';
import { policyProfileOf } from '../../scheduling/policy/schedulers.ts';
import { entryOf, sortedByRank } from '../../util/collections.ts';
import { SLICE_MS, type Steps, pace, restAfter } from '../../util/steps.ts';
import { pendingPodsOf } from '../pending-pods.ts';
import { GroupPlanner, type PlannerHandle } from './group-planner.ts';
import { PartialGroups } from './partial-groups.ts';

const TICK_MS = 50;
/** Time alone starts a hold, and ends a rest. */
const LONGEST_GAP_MS = 1000;
const CALLED_WITHIN_MS = 5000;

/** Any other pod is on its way to berth, or names a scheduler that does not run. No room is kept for those. */
function isTurnedDown(pod: Pod): boolean {
  return pod.unschedulable !== undefined || isBehindPolicyGate(pod);
}

export class GroupRounds {
  /** Until it resolves, another pod could take the room of a group that a restart has left in part. */
  firstRound: Promise<void> | undefined;
  readonly partial: PartialGroups;
  readonly #handle: PlannerHandle;
  readonly #planner: GroupPlanner;
  #onFirstRound: (() => void) | undefined;

  constructor(handle: PlannerHandle, planner: GroupPlanner) {
    this.#handle = handle;
    this.#planner = planner;
    this.partial = new PartialGroups(handle);
    this.firstRound = new Promise((resolve) => (this.#onFirstRound = resolve));
  }

  async run(signal: AbortSignal): Promise<void> {
    const { cluster, informers, schedulers, now, pause } = this.#handle;
    let last = { revision: -1, at: -Infinity, restUntil: 0 };
    for (; !signal.aborted; await pause(TICK_MS, signal)) {
      if (informers?.problem() !== undefined) continue;
      const [{ revision }, at] = [cluster, now()];
      if (revision === last.revision && at - last.at < LONGEST_GAP_MS) continue;
      for (const [key, plan] of Array.from(this.#planner.plans))
        if (!plan.needsVictims) await this.#planner.review(key);
      if (at < last.restUntil) continue;
      const busyMs = await this.#round(schedulers().policy.readsQueue ? pendingPodsOf(this.#handle) : []).finally(
        () => {
          this.#onFirstRound?.();
          this.firstRound = undefined;
        },
      );
      last = { revision, at, restUntil: now() + restAfter(busyMs, TICK_MS) };
    }
  }

  /** The groups that have started come first, and then the others in the order of the queue. */
  *#groupsOf(pending: readonly Pod[]): Steps<[key: string, pods: Pod[], hasStarted: boolean][]> {
    const { cluster, schedulers } = this.#handle;
    const groups = new Map<string, [string, Pod[], boolean]>();
    for (const pod of pending) {
      const name = otherGates(pod).length === 0 && pod.podGroupName === '' ? groupNameOf(pod, cluster) : undefined;
      if (!name || name.size === 1 || !gangUseOf(policyProfileOf(pod, schedulers(), cluster))) continue;
      const hasStarted = (): boolean =>
        podsOfGroup(pod, name, cluster).some(({ nodeName, terminating }) => nodeName !== '' && !terminating);
      entryOf(groups, name.key, (): [string, Pod[], boolean] => [name.key, [], hasStarted()])[1].push(pod);
      yield;
    }
    const known = [...groups.values()].filter(
      ([key, pods, hasStarted]) => hasStarted || this.#planner.knows(key) || pods.some(isTurnedDown),
    );
    return sortedByRank(known, ([, , hasStarted]) => [Number(!hasStarted)]);
  }

  async #round(unsorted: readonly Pod[]): Promise<number> {
    const { cluster, schedulers, now, pause } = this.#handle;
    const [planner, known, startedAt] = [this.#planner, schedulers(), now()];
    const pending = unsorted.toSorted(inQueueOrder);
    const hold = await pace(
      findHold(pending.filter(isTurnedDown), memberProfiles(known, cluster), known, {
        cluster,
        now: startedAt,
        phase: 'filter',
      }),
      pause,
    );
    planner.currentHold = hold.value;
    const { value: groups, busyMs: groupingMs } = await pace(this.#groupsOf(pending), pause);
    // A replica that stands by may have planned other nodes than the one that is called.
    if (
      startedAt - planner.calledAt > CALLED_WITHIN_MS &&
      groups.some(([key, , hasStarted]) => hasStarted && !planner.plans.has(key))
    )
      for (const [key, plan] of Array.from(planner.plans))
        if (!plan.hasStarted && !plan.needsVictims) planner.drop(key);

    let [busyMs, pausedAfterMs] = [hold.busyMs + groupingMs, 0];
    for (const [key, pods] of groups) {
      const plan = planner.plans.get(key);
      const current = pods
        .flatMap(({ key: each }) => cluster.stores.Pod.get(each) ?? [])
        .filter(({ nodeName, terminating }) => nodeName === '' && !terminating);
      const unplanned = current.filter(({ uid }) => !cluster.placements.of(uid));
      const subjects = plan?.hasStandIns
        ? unplanned
        : (plan?.needsVictims ? current : plan ? [] : unplanned).slice(0, 1);
      for (const pod of subjects) busyMs += await planner.review(key, pod);
      if (busyMs - pausedAfterMs < SLICE_MS) continue;
      pausedAfterMs = busyMs;
      await pause(1);
    }
    const waiting = new Set(groups.map(([key]) => key));
    for (const key of Array.from(planner.plans.keys())) if (!waiting.has(key)) await planner.review(key);
    planner.forgetAllBut(waiting, startedAt);
    this.partial.update(
      groups.flatMap(([key, [pod], hasStarted]) => (hasStarted && pod ? [[key, pod] as const] : [])),
      planner.calledAt,
    );
    return busyMs;
  }
}
