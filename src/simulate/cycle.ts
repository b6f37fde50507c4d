// One attempt to find a pod a node: what kube-scheduler and berth would do together.
import type { NodeInfo } from '../cache/node-info.ts';
import { blockerOf } from '../explain/notes.ts';
import { POLICY_GATE, type Pod, isBehindPolicyGate } from '../model/pod.ts';
import { type FilterUse, type Policy, type Profile, profileFor } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { FilterRunner } from '../scheduler/filter-runner.ts';
import { type Diagnosis, filterNodes, runnerFor } from '../scheduler/filter.ts';
import { placeBehindGate } from '../scheduler/policy-gate.ts';
import { planPreemption } from '../scheduler/preemption/default-preemption.ts';
import { Ranking } from '../scheduler/rank.ts';
import { summarize } from '../scheduler/summary.ts';
import type { Steps } from '../util/steps.ts';
import { NodeSample } from './node-sample.ts';

/** What a kubelet checks of a pod that comes with its nodeName set. */
const KUBELET_RULES = new Set(['NodeAffinity', 'NodePorts', 'NodeResourcesFit']);

export interface CycleOptions {
  /** Why a pod cannot be judged, if it cannot. */
  readonly gapFor: (pod: Pod) => string | undefined;
  /** Filters of the scenario's own, for every pod. */
  readonly filters?: readonly FilterUse[];
  /** Only the number of pods that fit matters, so scores are skipped where they cannot change it. */
  readonly onlyCounts?: boolean;
}

export interface Failure {
  readonly summary: string;
  /** What the filters said, if they ran. */
  readonly diagnosis?: Diagnosis;
}

export type Attempt = { readonly nodeName: string; readonly victims?: readonly Pod[] } | Failure;

export class Cycle {
  readonly #policy: Policy;
  readonly #context: Context;
  readonly #options: CycleOptions;
  readonly #sample = new NodeSample();

  constructor(policy: Policy, context: Context, options: CycleOptions) {
    this.#policy = policy;
    this.#context = context;
    this.#options = options;
  }

  profileOf(pod: Pod): Profile {
    const given = profileFor(this.#policy, pod, this.#context.cluster);
    const { filters = [] } = this.#options;
    return filters.length === 0 ? given : { ...given, filters: [...given.filters, ...filters] };
  }

  /** Without preemption. It changes nothing. */
  attempt(pod: Pod): Attempt {
    const context = this.#context;
    const { cluster } = context;
    const obstacle = blockerOf(pod, cluster)?.text ?? this.#options.gapFor(pod);
    if (obstacle !== undefined) return { summary: obstacle };
    const named = cluster.nodes.get(pod.nodeName);
    if (named) return this.#askKubelet(pod, named);

    const profile = this.profileOf(pod);
    const nodes = cluster.nodes.all();
    if (isBehindPolicyGate(pod) && !placeBehindGate(pod, profile, context))
      return {
        summary: `It stays behind the gate ${POLICY_GATE}. ${summarize(filterNodes(pod, profile, nodes, context))}`,
      };
    const nominated = cluster.nodes.get(pod.nominatedNodeName);
    if (nominated && runnerFor(pod, profile, context).passes(nominated)) return { nodeName: nominated.name };

    const sampled = this.#sampleFor(pod, profile, nodes);
    const diagnosis = sampled.length > 0 ? undefined : filterNodes(pod, profile, nodes, context);
    const fitting = diagnosis?.fitting ?? sampled;
    const [best] =
      fitting.length > 1 ? new Ranking(pod, profile, fitting, context).topTwo().map(({ node }) => node) : fitting;
    return best ? { nodeName: best.name } : { summary: diagnosis ? summarize(diagnosis) : '', diagnosis };
  }

  *preempt(pod: Pod): Steps<Attempt | undefined> {
    const plan = yield* planPreemption(pod, this.profileOf(pod), this.#context);
    return 'obstacle' in plan ? undefined : plan;
  }

  /** Empty if all nodes are to be judged. */
  #sampleFor(pod: Pod, profile: Profile, nodes: readonly NodeInfo[]): NodeInfo[] {
    const size = this.#sample.sizeFor(profile, nodes);
    if (size >= nodes.length && !this.#options.onlyCounts) return [];
    const runner = runnerFor(pod, profile, this.#context);
    return this.#sample.take(this.#options.onlyCounts && runner.isLocal ? 1 : size, nodes, (node) =>
      runner.passes(node),
    );
  }

  #askKubelet(pod: Pod, node: NodeInfo): Attempt {
    const uses = this.#policy.fallback.filters.filter(({ name }) => KUBELET_RULES.has(name));
    const refused = new FilterRunner(pod, uses, this.#context).check(node);
    return refused
      ? {
          summary: `spec.nodeName bypasses the scheduler, and the kubelet would fail the pod: ${refused.status.reasons.join(', ')}.`,
        }
      : { nodeName: node.name };
  }
}
