// The groups and the hold of one simulation: what Gang and Backfill do in serve, and Kubernetes' own gangs.
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { gangFilter, refusalOf } from '../../../scheduling/groups/gang-filter.ts';
import { type MemberProfiles, gangOf } from '../../../scheduling/groups/gang-request.ts';
import { planGroupPreemption } from '../../../scheduling/groups/group-preemption.ts';
import { type Hold, findHold } from '../../../scheduling/groups/hold.ts';
import { type Queue, enforcedGangOf, memberProfiles } from '../../../scheduling/groups/profile-of.ts';
import { type GroupPlacement, placeGroup } from '../../../scheduling/groups/search.ts';
import { type ConfiguredFilter, type Profile, withFilters } from '../../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../../scheduling/policy/schedulers.ts';
import { gang } from '../../../scheduling/rules/extra/gang.ts';
import type { Context, NodeFilter, PodRefusal } from '../../../scheduling/rules/rule.ts';
import { type Steps, finish } from '../../../util/steps.ts';
import { someOf } from '../../../util/text.ts';
import { Simulation } from './simulation.ts';

/** kube-scheduler starts a gang of its own whole, whatever the policy. */
const NATIVE_GANG: ConfiguredFilter = {
  name: gang.name,
  rule: gang,
  prepare: () => undefined,
  upstream: true,
  audit: false,
  maxWait: undefined,
};

export type GroupAttempt = GroupPlacement | { readonly summary: string };

export class GroupAttempts implements Queue {
  /** By the key of the group, for as long as nothing has happened that could help. */
  readonly #failures = new Map<string, { readonly summary: string }>();
  readonly #simulation: Simulation;
  readonly #schedulers: Schedulers;
  readonly #filters: readonly ConfiguredFilter[];
  #hold: Hold | undefined;

  /** `filters` are the scenario's own. */
  constructor(simulation: Simulation, schedulers: Schedulers, filters: readonly ConfiguredFilter[]) {
    this.#simulation = simulation;
    this.#schedulers = schedulers;
    this.#filters = filters;
  }

  hold(): Hold | undefined {
    return this.#hold;
  }

  judge(pod: Pod, use: ConfiguredFilter, context: Context): NodeFilter | PodRefusal | undefined {
    const found = gangOf(pod, use, this.#profiles(true), this.#schedulers, context);
    return found && gangFilter(pod, found, () => finish(placeGroup(found, context)), context);
  }

  /** `queue` has the pending pods in order. Returns the nodes on which the hold has changed. */
  *updateHold(queue: Iterable<Pod>): Steps<readonly string[]> {
    const before = this.#hold;
    this.#hold = yield* findHold(queue, this.#profiles(false), this.#schedulers, this.#simulation.context);
    const { key, startsBy, nodes } = this.#hold ?? {};
    const isSame = key === before?.key && startsBy === before?.startsBy;
    const released = [...(before?.nodes ?? [])].filter((name) => !isSame || !nodes?.has(name));
    if (released.length > 0 || key !== before?.key) this.#failures.clear();
    return released;
  }

  /** After a change that may have made room, or completed a group. */
  forget(key?: string): void {
    if (key === undefined) this.#failures.clear();
    else this.#failures.delete(key);
  }

  recall(key: string): { readonly summary: string } | undefined {
    return this.#failures.get(key);
  }

  useOf(pod: Pod, profile: Profile): ConfiguredFilter | undefined {
    return pod.podGroupName === '' ? enforcedGangOf(pod, profile, this.#simulation.clock.now) : NATIVE_GANG;
  }

  /** Undefined if the pod is placed by itself. `beforePreemption` brings the budgets up to date. */
  *attempt(
    pod: Pod,
    use: ConfiguredFilter,
    profile: Profile,
    context: Context,
    beforePreemption: () => void,
  ): Steps<GroupAttempt | undefined> {
    const found = gangOf(pod, use, this.#profiles(true), this.#schedulers, context);
    if (!found?.members.some((member) => member.pod.uid === pod.uid)) return undefined;
    const fail = ({ refusal, detail }: PodRefusal): GroupAttempt => {
      const failure = { summary: `0/${context.cluster.nodes.size} nodes are available: ${refusal}: ${detail}.` };
      this.#failures.set(found.group.key, failure);
      return failure;
    };
    const names = use === NATIVE_GANG ? [...new Set(found.members.map((member) => member.pod.schedulerName))] : [];
    if (names.length > 1)
      return fail({
        refusal: `${found.group.title} never starts`,
        detail: `its pods name the schedulers ${someOf(names)}`,
      });
    if (found.missing > 0) return fail(refusalOf(found));
    const outcome = yield* placeGroup(found, context);
    if ('places' in outcome) return outcome;
    if (pod.priority <= context.cluster.placements.lowestPriority) return fail(refusalOf(found, outcome));
    beforePreemption();
    const unheld = this.#hold && gangOf(pod, use, this.#profiles(false), this.#schedulers, context);
    return (yield* planGroupPreemption(found, profile, context, unheld)) ?? fail(refusalOf(found, outcome));
  }

  #profiles(isHeld: boolean): MemberProfiles {
    const profiles = memberProfiles(this.#schedulers, this.#simulation.cluster, isHeld ? () => this.#hold : undefined);
    return (pod) => withFilters(profiles(pod), this.#filters);
  }
}
