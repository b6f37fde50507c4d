import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { FEWEST_NODES_TO_REMEMBER, type NodeMemo } from '../../cluster/cache/node-memos.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { ConfiguredFilter } from '../policy/policy.ts';
import type { Suggestions } from '../rules/change.ts';
import { type Context, type NodeFilter, type Phase, type Status, unresolvable } from '../rules/rule.ts';

export interface RuleStatus {
  readonly use: ConfiguredFilter;
  readonly status: Status;
  /** No pod on another node has a bearing on it. */
  readonly isLocal: boolean;
}

/** One reason of one rule on one node, as an explanation shows it. */
export interface StatusDetail {
  readonly rule: string;
  readonly reason: string;
  readonly resolvable: boolean;
  readonly detail: string;
}

export interface StatusWithSuggestions extends StatusDetail {
  readonly suggest: () => Suggestions;
}

interface Prepared {
  readonly use: ConfiguredFilter;
  readonly filter: NodeFilter;
  /** Set if the rule refuses the whole pod. */
  readonly refusal: string | undefined;
  statusOn: (node: NodeInfo) => Status | undefined;
}

/** Whether a filter may hold this pod back now. */
export function isEnforced({ audit, maxWait }: ConfiguredFilter, pod: Pod, now: number): boolean {
  return !audit && (maxWait === undefined || now - (pod.waitingSince ?? now) < maxWait);
}

export function appliesIn(phase: Phase | undefined, { rule }: ConfiguredFilter): boolean {
  return phase === undefined || phase === 'filter' || rule.filter?.phases.includes(phase) === true;
}

export function enforcedFilters(uses: readonly ConfiguredFilter[], pod: Pod, now: number): ConfiguredFilter[] {
  return uses.filter((use) => isEnforced(use, pod, now));
}

function prepared(use: ConfiguredFilter, filter: NodeFilter, refusal?: string): Prepared {
  return { use, filter, refusal, statusOn: (node) => filter.check(node) };
}

function prepare(pod: Pod, uses: readonly ConfiguredFilter[], context: Context): Prepared[] {
  const refusals: Prepared[] = [];
  const early: Prepared[] = [];
  const filters: Prepared[] = [];
  for (const use of uses) {
    const result = appliesIn(context.phase, use) && use.prepare(pod, context);
    if (!result) continue;
    if ('check' in result) {
      filters.push(prepared(use, result));
      if (result.first) early.push(prepared(use, result.first));
    } else if (!refusals.some(({ refusal }) => refusal === result.refusal)) {
      const status = { ...unresolvable(result.refusal), code: result.code };
      refusals.push(prepared(use, { check: () => status, detail: () => result.detail }, result.refusal));
    }
  }
  return refusals.length + early.length === 0 ? filters : [...refusals, ...early, ...filters];
}

function firstRefusal(filters: readonly Prepared[], node: NodeInfo): RuleStatus | undefined {
  for (const each of filters) {
    const status = each.statusOn(node);
    if (status) return { use: each.use, status, isLocal: each.filter.reads !== undefined };
  }
  return undefined;
}

function detailsOf(filters: readonly Prepared[], node: NodeInfo): StatusWithSuggestions[] {
  return filters.flatMap(({ use, filter }) => {
    const { reasons = [], resolvable = false } = filter.check(node) ?? {};
    return reasons.map((reason) => ({
      rule: use.name,
      reason,
      resolvable,
      detail: filter.detail(node, reason),
      suggest: () => filter.suggest?.(node, reason) ?? [],
    }));
  });
}

/** Some filters, prepared for one pod. It is good until the cluster changes. */
export class FilterRunner {
  readonly #pod: Pod;
  readonly #context: Context;
  readonly #filters: readonly Prepared[];
  readonly #countsNominees: boolean;
  #checked = 0;

  constructor(pod: Pod, uses: readonly ConfiguredFilter[], context: Context) {
    this.#pod = pod;
    this.#context = context;
    this.#filters = prepare(pod, uses, context);
    const { phase, cluster } = context;
    // A nomination may be younger than the decision that is being bound.
    this.#countsNominees = phase !== 'bind' && phase !== 'running' && cluster.nominations.size > 0;
  }

  /** Why no node at all will do, if a rule says so. */
  get podRefusal(): string | undefined {
    return this.#filters[0]?.refusal;
  }

  /** Whether no node's verdict depends on the pods of another node. */
  get isLocal(): boolean {
    return this.#filters.every(({ filter }) => filter.reads !== undefined);
  }

  /** Whether an error on one node could fail the pod on all. */
  get mayFailPod(): boolean {
    return this.#filters.some(({ filter }) => filter.mayFailPod);
  }

  /** The filters that read nothing but the node, and what they read. */
  get local(): { readonly uses: readonly ConfiguredFilter[]; readonly reads: readonly unknown[] } {
    const local = this.#filters.filter(({ filter }) => filter.reads !== undefined);
    return { uses: [...new Set(local.map(({ use }) => use))], reads: local.map(({ filter }) => filter.reads) };
  }

  /** What the filters hold against each node's allocatable. */
  get counted(): NodeFilter['counted'] {
    return this.#filters.find(({ filter }) => filter.counted)?.filter.counted;
  }

  /** For what follows from these filters' verdicts on one node, and from `reads`. Undefined if that cannot be remembered. */
  memo<T>(owner: object, reads: unknown): NodeMemo<T> | undefined {
    const own = this.#filters.map(({ filter }) => filter.reads);
    if (this.#countsNominees || own.includes(undefined)) return undefined;
    return this.#context.cluster.nodes.memo([owner, ...this.#filters.map(({ use }) => use)], [reads, own]);
  }

  /** The first rule that refuses the node. As in kube-scheduler, it must pass with and without nominated pods. */
  check(node: NodeInfo): RuleStatus | undefined {
    const crowded = this.#countsNominees ? this.#withNominees(node) : undefined;
    return (crowded && firstRefusal(crowded.filters, crowded.node)) ?? this.#ownRefusal(node);
  }

  /** The same verdict as `check`, for less work where most nodes are refused. */
  passes(node: NodeInfo): boolean {
    if (this.#ownRefusal(node)) return false;
    const crowded = this.#countsNominees ? this.#withNominees(node) : undefined;
    return !crowded || !firstRefusal(crowded.filters, crowded.node);
  }

  /** Asks only the filters that read nothing but the node, so it stays good however the cluster changes. */
  mayPass(node: NodeInfo): boolean {
    for (const { filter } of this.#filters) if (filter.reads !== undefined && filter.check(node)) return false;
    return true;
  }

  /** Every reason of every rule that refuses the node, those of `check` first. */
  details(node: NodeInfo): StatusWithSuggestions[] {
    const plain = detailsOf(this.#filters, node);
    const crowded = this.#withNominees(node);
    if (!crowded) return plain;
    const note = `counting nominated ${crowded.nominees.map(({ key }) => key).join(', ')}`;
    const first = detailsOf(crowded.filters, crowded.node).map((each) =>
      plain.some(({ detail }) => detail === each.detail) ? each : { ...each, detail: `${each.detail}, ${note}` },
    );
    return [...first, ...plain.filter(({ rule }) => !first.some((each) => each.rule === rule))];
  }

  #ownRefusal(node: NodeInfo): RuleStatus | undefined {
    if (++this.#checked === FEWEST_NODES_TO_REMEMBER) this.#startRemembering();
    return firstRefusal(this.#filters, node);
  }

  #startRemembering(): void {
    for (const each of this.#filters.filter(({ filter }) => filter.reads !== undefined)) {
      const memo = this.#context.cluster.nodes.memo<Status | undefined>([each.use], each.filter.reads);
      each.statusOn = memo.around(each.statusOn, (status) => !status?.byName);
    }
  }

  /** The node and the filters on a fork in which the node's nominated pods are placed, if it has any that count. */
  #withNominees({ name }: NodeInfo): { node: NodeInfo; filters: Prepared[]; nominees: Pod[] } | undefined {
    const { cluster, now } = this.#context;
    const nominated = this.#countsNominees ? cluster.nominations.group(name) : undefined;
    if (!nominated?.size) return undefined;
    const { uid, priority } = this.#pod;
    const nominees = [...nominated].filter(
      (other) => other.priority >= priority && other.uid !== uid && !cluster.placements.of(other.uid),
    );
    if (nominees.length === 0) return undefined;
    const fork = cluster.fork();
    for (const pod of nominees) fork.placements.place(pod, name, now, true);
    const node = fork.nodes.get(name);
    // As upstream, a rule that had nothing to say about the pod is not asked again.
    const uses = [...new Set(this.#filters.map(({ use }) => use))];
    return node && { node, nominees, filters: prepare(this.#pod, uses, { ...this.#context, cluster: fork, nominees }) };
  }
}
