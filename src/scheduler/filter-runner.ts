import type { NodeInfo } from '../cache/node-info.ts';
import { suppose } from '../cache/suppose.ts';
import type { Pod } from '../model/pod.ts';
import type { FilterUse } from '../policy/policy.ts';
import { type Context, type NodeFilter, type Status, unresolvable } from '../rules/rule.ts';
import { NONE } from '../util/collections.ts';

export interface RuleStatus {
  readonly use: FilterUse;
  readonly status: Status;
}

export interface StatusDetail {
  readonly rule: string;
  readonly reason: string;
  readonly resolvable: boolean;
  readonly detail: string;
}

interface Prepared {
  readonly use: FilterUse;
  readonly filter: NodeFilter;
  /** Set if the rule refuses the whole pod. */
  readonly refusal?: string;
}

/** Whether a filter may hold this pod back now. */
export function isEnforced({ audit, maxWait }: FilterUse, pod: Pod, now: number): boolean {
  return !audit && (maxWait === undefined || now - (pod.waitingSince ?? now) < maxWait);
}

export function enforcedFilters(uses: readonly FilterUse[], pod: Pod, now: number): FilterUse[] {
  return uses.filter((use) => isEnforced(use, pod, now));
}

function prepare(pod: Pod, uses: readonly FilterUse[], context: Context): Prepared[] {
  const refusals: Prepared[] = [];
  const filters: Prepared[] = [];
  for (const use of uses) {
    const result = use.prepare(pod, context);
    if (!result) continue;
    if ('check' in result) {
      filters.push({ use, filter: result });
    } else if (!refusals.some(({ refusal }) => refusal === result.refusal)) {
      const status = unresolvable(result.refusal);
      refusals.push({ use, refusal: result.refusal, filter: { check: () => status, detail: () => result.detail } });
    }
  }
  return refusals.length === 0 ? filters : [...refusals, ...filters];
}

function firstRefusal(filters: readonly Prepared[], node: NodeInfo): RuleStatus | undefined {
  for (const { use, filter } of filters) {
    const status = filter.check(node);
    if (status) return { use, status };
  }
  return undefined;
}

function failuresOf(filters: readonly Prepared[], node: NodeInfo): StatusDetail[] {
  const failures: StatusDetail[] = [];
  for (const { use, filter } of filters) {
    const status = filter.check(node);
    if (!status) continue;
    for (const reason of status.reasons) {
      failures.push({ rule: use.name, reason, resolvable: status.resolvable, detail: filter.detail(node, reason) });
    }
  }
  return failures;
}

/** Some filters, prepared for one pod. It is good until the cluster changes. */
export class FilterRunner {
  readonly #pod: Pod;
  readonly #context: Context;
  readonly #filters: readonly Prepared[];

  constructor(pod: Pod, uses: readonly FilterUse[], context: Context) {
    this.#pod = pod;
    this.#context = context;
    this.#filters = prepare(pod, uses, context);
  }

  /** Why no node at all will do, if a rule says so. */
  get podRefusal(): string | undefined {
    return this.#filters[0]?.refusal;
  }

  /** The first rule that refuses the node. As in kube-scheduler, it must pass with and without nominated pods. */
  check(node: NodeInfo): RuleStatus | undefined {
    const nominees = this.#nomineesOf(node);
    const crowded = nominees.length > 0 ? this.#beside(nominees, node, firstRefusal) : undefined;
    return crowded ?? firstRefusal(this.#filters, node);
  }

  /** Every reason of every rule that refuses the node, those of `check` first. */
  failures(node: NodeInfo): StatusDetail[] {
    const plain = failuresOf(this.#filters, node);
    const nominees = this.#nomineesOf(node);
    if (nominees.length === 0) return plain;
    const note = `counting nominated ${nominees.map(({ key }) => key).join(', ')}`;
    const crowded = this.#beside(nominees, node, failuresOf).map((failure) =>
      plain.some(({ detail }) => detail === failure.detail)
        ? failure
        : { ...failure, detail: `${failure.detail}, ${note}` },
    );
    return [...crowded, ...plain.filter(({ rule }) => !crowded.some((failure) => failure.rule === rule))];
  }

  #nomineesOf(node: NodeInfo): readonly Pod[] {
    const { cluster, binding } = this.#context;
    // A nomination may be younger than the decision that is being bound.
    if (cluster.nominations.size === 0 || binding) return NONE;
    const { uid, priority } = this.#pod;
    return [...cluster.nominations.get(node.name)].filter(
      (other) => other.priority >= priority && other.uid !== uid && !cluster.placements.of(other.uid),
    );
  }

  /** As upstream, a rule that had nothing to say about the pod is not asked again. */
  #beside<T>(nominees: readonly Pod[], node: NodeInfo, judge: (filters: Prepared[], node: NodeInfo) => T): T {
    const uses = this.#filters.map(({ use }) => use);
    const placed = nominees.map((pod) => ({ pod, nodeName: node.name, since: this.#context.now }));
    return suppose(this.#context.cluster, { placed }, () =>
      judge(prepare(this.#pod, uses, { ...this.#context, nominees }), node),
    );
  }
}
