// What serve knows of the groups that wait: a plan for each that has a place, and the refusal of each that has none.
import { ApiClient } from '../../cluster/kube/api-client.ts';
import { Informers } from '../../cluster/kube/informers.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { bindPod } from '../../scheduling/cycle/bind-pod.ts';
import { isEnforced } from '../../scheduling/cycle/filter-runner.ts';
import { localFilter } from '../../scheduling/cycle/local-filter.ts';
import { filterOfExtra, onlyNode, refusalOf } from '../../scheduling/groups/gang-filter.ts';
import { type Gang, type MemberProfiles, gangOf, gangUseOf } from '../../scheduling/groups/gang-request.ts';
import { planGroupPreemption } from '../../scheduling/groups/group-preemption.ts';
import { type GroupName, groupNameOf } from '../../scheduling/groups/group.ts';
import type { Hold } from '../../scheduling/groups/hold.ts';
import { type Queue, enforcedGangOf, memberProfiles, withQueue } from '../../scheduling/groups/profile-of.ts';
import { placeGroup, removedBy } from '../../scheduling/groups/search.ts';
import { type ConfiguredFilter, type Profile, withFilters } from '../../scheduling/policy/policy.ts';
import { type Schedulers, policyProfileOf } from '../../scheduling/policy/schedulers.ts';
import { type Context, type NodeFilter, type PodRefusal, unresolvable } from '../../scheduling/rules/rule.ts';
import { countWhere } from '../../util/collections.ts';
import { type Steps, pace } from '../../util/steps.ts';
import { Decisions } from '../../util/telemetry/decisions.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { GroupPlan, type PlanHandle } from './group-plan.ts';

/** kube-scheduler retries a refused member on every event, and a verdict this young is given again. */
const VERDICT_LIFE_MS = 500;
/** The other members, or the object that has the group's size, may be this far behind a pod. */
const ARRIVAL_MS = 3000;
const REST_MS = { first: 15_000, longest: 300_000 };
const NOT_TAKEN = unresolvable('node(s) were not taken by kube-scheduler when berth last planned them');
const LARGEST_UNSAMPLED = 100;

interface Verdict {
  /** Unset for a group in audit that would start. */
  readonly refusal: PodRefusal | undefined;
  readonly at: number;
  readonly revision: number;
}

/** kube-scheduler has left a plan unused. */
interface Setback {
  readonly count: number;
  readonly nodes: ReadonlySet<string>;
  readonly at: number;
  readonly restsUntil: number;
}

export interface PlannerHandle extends Runtime, PlanHandle {
  readonly schedulers: () => Schedulers;
  readonly decisions: Decisions;
  readonly api: Pick<ApiClient, 'write'>;
  readonly informers?: Pick<Informers, 'problem'>;
}

function waitsBecause({ title }: GroupName, why: string, detail = ''): PodRefusal {
  return { refusal: `${title} ${why}`, code: 'groupWaits', detail };
}

export class GroupPlanner implements Queue {
  /** By the key of the group. */
  readonly plans = new Map<string, GroupPlan>();
  currentHold: Hold | undefined;
  calledAt = -Infinity;
  readonly #handle: PlannerHandle;
  readonly #verdicts = new Map<string, Verdict>();
  readonly #setbacks = new Map<string, Setback>();
  readonly #underWay = new Map<string, Promise<number>>();

  constructor(handle: PlannerHandle) {
    this.#handle = handle;
  }

  get waitingGroups(): number {
    return countWhere(this.#verdicts.values(), ({ refusal }) => refusal !== undefined);
  }

  hold(): Hold | undefined {
    return this.currentHold;
  }

  judge(pod: Pod, use: ConfiguredFilter, context: Context): NodeFilter | PodRefusal | undefined {
    const { cluster, schedulers } = this.#handle;
    const name = groupNameOf(pod, cluster);
    if (!name) return undefined;
    const plan = this.plans.get(name.key);
    const node = plan?.nodeOf(pod.uid);
    if (plan && node !== undefined) {
      if (plan.needsVictims) return waitsBecause(name, 'waits for the pods that are preempted for it');
      return plan.isProved ? onlyNode(node, name.title) : waitsBecause(name, 'is being placed');
    }
    const verdict = this.#verdicts.get(name.key);
    if (verdict) return verdict.refusal;
    const found = gangOf(pod, use, memberProfiles(schedulers(), cluster), schedulers(), {
      ...context,
      phase: 'filter',
    });
    if (found?.members.some((each) => each.pod.uid === pod.uid)) return waitsBecause(name, 'is being placed');
    return found && filterOfExtra(pod, found, context);
  }

  knows(key: string): boolean {
    return this.plans.has(key) || this.#verdicts.has(key);
  }

  /** The plan that has a node for this pod, if there is one. */
  planOf(pod: Pod): GroupPlan | undefined {
    const plan = this.plans.size > 0 ? this.plans.get(groupNameOf(pod, this.#handle.cluster)?.key ?? '') : undefined;
    return plan?.nodeOf(pod.uid) === undefined ? undefined : plan;
  }

  /** Whether preemption for the pod is a matter of its whole group. */
  decidesOn(pod: Pod, profile: Profile): boolean {
    const { cluster, now } = this.#handle;
    const key = enforcedGangOf(pod, profile, now()) && groupNameOf(pod, cluster)?.key;
    return key !== undefined && (this.planOf(pod) !== undefined || this.#verdicts.has(key));
  }

  /** For a call of kube-scheduler's. It resolves once `judge` can answer for the pod. */
  async prepareFor(pod: Pod): Promise<void> {
    const { cluster, now } = this.#handle;
    const { key, size } = groupNameOf(pod, cluster) ?? {};
    if (key === undefined || (size === 1 && !this.#verdicts.has(key))) return;
    await this.#underWay.get(key);
    const verdict = this.#verdicts.get(key);
    const isKnown =
      verdict &&
      (verdict.revision === cluster.revision ||
        (verdict.refusal?.code === 'groupDoesNotFit' && now() - verdict.at < VERDICT_LIFE_MS));
    if (!isKnown && !this.planOf(pod)?.isProved) await this.review(key, pod);
    const plan = this.planOf(pod);
    if (!plan || plan.wasCalled) return;
    plan.wasCalled = true;
    this.#wakeMembers(
      plan,
      (member) =>
        member.uid !== pod.uid && (member.unschedulable !== undefined || cluster.nodes.size > LARGEST_UNSAMPLED),
    );
  }

  /** Checks the group's plan, or looks for one. Resolves with the time that it took. `pod` is one that waits. */
  review(key: string, pod?: Pod): Promise<number> {
    const earlier = this.#underWay.get(key);
    const run = async (): Promise<number> => {
      await earlier;
      try {
        return (await pace(this.#review(key, pod), this.#handle.pause)).busyMs;
      } catch (error) {
        // One group's fault must not stop the others.
        this.#handle.log.error({ group: key, err: error }, 'internal error in the plan of a group');
        this.drop(key);
        return 0;
      } finally {
        if (this.#underWay.get(key) === running) this.#underWay.delete(key);
      }
    };
    const running = run();
    this.#underWay.set(key, running);
    return running;
  }

  forgetAllBut(waiting: ReadonlySet<string>, since: number): void {
    for (const [key, { at }] of this.#verdicts) if (!waiting.has(key) && at < since) this.#verdicts.delete(key);
    for (const [key, { at }] of this.#setbacks) if (since - at > 2 * REST_MS.longest) this.#setbacks.delete(key);
  }

  drop(key: string): void {
    const plan = this.plans.get(key);
    if (!plan) return;
    const idle = plan.idlePlaces;
    plan.release();
    this.plans.delete(key);
    // A member that was steered must not keep that node.
    for (const { pod } of idle) this.#restart(pod, false);
  }

  *#review(key: string, pod: Pod | undefined): Steps<void> {
    const { cluster, schedulers, now } = this.#handle;
    const plan = this.plans.get(key);
    const isNew = (each: Pod): boolean => plan?.nodeOf(each.uid) === undefined && !cluster.placements.of(each.uid);
    const joined =
      plan &&
      pod &&
      isNew(pod) &&
      plan.replaceStandIn({ pod, profile: memberProfiles(schedulers(), cluster)(pod) }, now());
    const status = plan?.policy === schedulers().policy ? yield* plan.check(now()) : 'invalid';
    if (plan && joined && status === 'open') this.#markProved(plan);
    if (status === 'open' && !plan?.needsVictims) return;
    if (plan && typeof status === 'object') this.#noteSetback(key, plan, status.missed);
    const waiting =
      pod ??
      plan?.idlePlaces.map((each) => cluster.stores.Pod.get(each.pod.key)).find((each) => each?.terminating === false);
    if (status === 'done' || !waiting) return this.drop(key);
    yield* this.#search(key, waiting, status === 'open');
  }

  /** The old plan stays in force until the new one takes its place, so that no other pod comes between. */
  *#search(key: string, pod: Pod, keepsPlan: boolean): Steps<void> {
    const { cluster, schedulers, now, log, decisions } = this.#handle;
    const [known, { revision }] = [schedulers(), cluster];
    const context = this.#viewFor(key, pod);
    const profile = withQueue(pod, policyProfileOf(pod, known, cluster), known, cluster, this);
    const use = gangUseOf(profile);
    const refuse = (refusal: PodRefusal | undefined): void => {
      this.drop(key);
      this.#verdicts.set(key, { refusal, at: now(), revision });
    };
    const applies = use && pod.podGroupName === '' && isEnforced({ ...use, audit: false }, pod, now());
    const found = applies ? gangOf(pod, use, this.#profilesFor(key, known, true), known, context) : undefined;
    const early = applies ? this.#whyNotYet(key, pod, found) : undefined;
    if (early) return refuse(early);
    if (!found?.members.length) {
      this.#verdicts.delete(key);
      return this.drop(key);
    }

    let outcome = yield* placeGroup(found, context);
    if (found.use.audit) return refuse('places' in outcome ? undefined : refusalOf(found, outcome));
    if (!('places' in outcome) && keepsPlan && this.plans.get(key)?.isUnderWay) return;
    if (!('places' in outcome)) {
      const unheld = this.currentHold && gangOf(pod, found.use, this.#profilesFor(key, known, false), known, context);
      outcome = (yield* planGroupPreemption(found, profile, context, unheld)) ?? outcome;
    }
    if (!('places' in outcome)) return refuse(refusalOf(found, outcome));

    this.drop(key);
    const plan = new GroupPlan(found, outcome, known.policy, now(), this.#handle);
    this.plans.set(key, plan);
    this.#verdicts.delete(key);
    if ((yield* plan.check(now())) !== 'open') return this.drop(key);
    const text = `all of ${found.group.title} fits${outcome.domain && ` in ${outcome.domain}`}${plan.needsVictims ? ' after preemption' : ''}`;
    log.info(
      {
        group: found.group.title,
        nodes: outcome.places.length,
        domain: outcome.domain,
        victims: removedBy(outcome).length,
      },
      'planned a group',
    );
    decisions.add({ at: now(), pod: pod.key, outcome: 'woken', text });
    this.#markProved(plan);
  }

  #markProved(plan: GroupPlan): void {
    plan.isProved = true;
    plan.wasCalled = false;
    this.#wakeMembers(plan, () => false);
  }

  #whyNotYet(key: string, pod: Pod, found: Gang | undefined): PodRefusal | undefined {
    const { cluster, now } = this.#handle;
    const name = found?.group ?? groupNameOf(pod, cluster);
    if (!name) return undefined;
    if (found?.missing) return refusalOf(found);
    const { placed = [], waiting = [pod] } = found?.group ?? {};
    const isShort =
      name.size === undefined || (found && placed.length + waiting.length + found.standIns.size < name.size);
    if (isShort && waiting.some(({ createdAt = 0 }) => Math.abs(now() - createdAt) < ARRIVAL_MS))
      return waitsBecause(name, 'waits a moment for its other pods');
    const isResting = now() < (this.#setbacks.get(key)?.restsUntil ?? 0);
    return isResting
      ? waitsBecause(name, 'waits, as kube-scheduler did not take the nodes that berth planned')
      : undefined;
  }

  /** The cluster without the group's own plan, and with the devices that the other plans will take. */
  #viewFor(key: string, pod: Pod): Context {
    const { cluster: live, assumed, now } = this.#handle;
    const own = this.plans.get(key)?.idlePlaces.map((each) => each.pod) ?? [];
    const steered = assumed
      .steeredPods()
      .filter((each) => each.priority < pod.priority || groupNameOf(each, live)?.key === key);
    const context: Context = { cluster: live.without([...own, ...steered]).fork(), now: now(), phase: 'filter' };
    for (const [other, plan] of this.plans) {
      for (const { pod: member, profile, node: name } of other === key ? [] : plan.idlePlaces) {
        const node = member.deviceClaims.length > 0 && context.cluster.nodes.get(name);
        if (node) bindPod(member, node, profile, context);
      }
    }
    return context;
  }

  #profilesFor(key: string, known: Schedulers, isHeld: boolean): MemberProfiles {
    const profiles = memberProfiles(known, this.#handle.cluster, isHeld ? () => this.currentHold : undefined);
    const setback = this.#setbacks.get(key);
    if (!setback || this.#handle.now() - setback.at > REST_MS.longest) return profiles;
    const { nodes } = setback;
    const avoid = localFilter(
      'Gang',
      () => [...nodes],
      (_, { name }) => (nodes.has(name) ? NOT_TAKEN : undefined),
    );
    return (pod) => withFilters(profiles(pod), [avoid]);
  }

  /** A replica that kube-scheduler does not call has learnt nothing. */
  #noteSetback(key: string, plan: GroupPlan, missed: readonly string[]): void {
    const { now, log } = this.#handle;
    if (this.calledAt < plan.madeAt) return;
    const { count = 0, nodes = [] } = this.#setbacks.get(key) ?? {};
    const restMs = count === 0 ? 0 : Math.min(REST_MS.longest, REST_MS.first * 2 ** (count - 1));
    // A cause that lies with the pod fails on every node, and then the nodes get another chance.
    const avoided = new Set(count % 2 === 0 ? [...nodes, ...missed] : []);
    this.#setbacks.set(key, { count: count + 1, nodes: avoided, at: now(), restsUntil: now() + restMs });
    log.warn(
      { group: plan.gang.group.title, nodes: missed.slice(0, 10) },
      'kube-scheduler did not take the nodes of a group',
    );
  }

  /** Those that this replica has refused are always woken. Others only once it is known to be the one that is called. */
  #wakeMembers(plan: GroupPlan, also: (member: Pod) => boolean): void {
    for (const { pod } of plan.idlePlaces) {
      const current = this.#handle.cluster.stores.Pod.get(pod.key);
      if (current?.gates.length === 0) this.#restart(current, also(current));
    }
  }

  #restart(pod: Pod, isForced: boolean): void {
    const { unschedulable, now } = this.#handle;
    const { phase, refusedAt } = unschedulable.get(pod.uid)?.state ?? {};
    const isOwn = refusedAt !== undefined || phase?.kind === 'vetoed' || phase?.kind === 'steered';
    const isOnItsWay = phase?.kind === 'steered' && phase.node === this.planOf(pod)?.nodeOf(pod.uid);
    if ((isOwn || isForced) && !isOnItsWay) unschedulable.apply(pod, { type: 'groupChanged' }, now());
  }
}
