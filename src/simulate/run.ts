import type { NodeInfo } from '../cache/node-info.ts';
import { blockerOf } from '../explain/notes.ts';
import {
  POLICY_GATE,
  type Pod,
  belongsToNode,
  isBehindPolicyGate,
  isStatic,
  pinnedTo,
  unplaced,
} from '../model/pod.ts';
import { type Policy, type Profile, profileFor } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { unboundClaims, volumePlanner } from '../rules/upstream/volume-plan.ts';
import { budgetsOf, disruptionsOf, withHealthy } from '../scheduler/disruption-budgets.ts';
import { FilterRunner } from '../scheduler/filter-runner.ts';
import { filterNodes } from '../scheduler/filter.ts';
import { placeBehindGate } from '../scheduler/policy-gate.ts';
import { planPreemption } from '../scheduler/preemption/default-preemption.ts';
import { Ranking } from '../scheduler/rank.ts';
import { summarize } from '../scheduler/summary.ts';
import { NONE, compact } from '../util/collections.ts';
import { finish } from '../util/steps.ts';
import { allocateClaims, releaseClaims } from './device-claims.ts';
import type { Evicted, Pending, Placed, Troubled } from './report.ts';

/** What a kubelet checks of a pod that comes with its nodeName set. */
const KUBELET_RULES = new Set(['NodeAffinity', 'NodePorts', 'NodeResourcesFit']);

export interface RunOptions {
  /** Why a pod cannot be judged, if it cannot. */
  readonly gapFor: (pod: Pod) => string | undefined;
  readonly onProgress?: (tried: number, queued: number) => void;
}

interface Queued {
  readonly pod: Pod;
  /** A node that would only evict it again. */
  readonly avoid?: string;
  /** The budgets that its eviction drew on, and that recover once it runs again. */
  readonly debts: readonly string[];
  summary?: string;
}

export function about({ namespace, name, nodeName }: Pod): Placed {
  return { namespace, name, node: nodeName };
}

/** Acts as kube-scheduler and the controllers on a cluster that it may change. */
export class Run {
  readonly placed = new Map<string, Placed>();
  readonly evicted: Evicted[] = [];
  readonly lost: Troubled[] = [];
  readonly #queue = new Map<string, Queued>();
  readonly #policy: Policy;
  readonly #options: RunOptions;
  #lowestPriority = Infinity;

  constructor(
    readonly context: Context,
    policy: Policy,
    options: RunOptions,
  ) {
    this.#policy = policy;
    this.#options = options;
    for (const { priority } of context.cluster.stores.Pod.values())
      this.#lowestPriority = Math.min(priority, this.#lowestPriority);
  }

  get pending(): Pending[] {
    return Array.from(this.#queue.values(), ({ pod: { namespace, name }, summary = '' }) => ({
      namespace,
      name,
      summary,
    }));
  }

  enqueue(pod: Pod): void {
    const { cluster } = this.context;
    // A budget counts a pending pod as unhealthy, and has not heard of one from a manifest.
    const debts = cluster.stores.Pod.get(pod.key) === pod ? budgetsOf(pod, cluster).map(({ key }) => key) : [];
    this.#lowestPriority = Math.min(pod.priority, this.#lowestPriority);
    this.#queue.set(pod.key, { pod, debts });
  }

  /** A roll-out: the old pod goes, wherever it is by now, and the new one is queued. */
  replace(key: string, pod: Pod): void {
    const old = this.context.cluster.stores.Pod.get(key);
    if (old?.nodeName) this.evicted.push({ ...about(old), reason: 'a manifest changes it', afterSeconds: 0 });
    if (old) releaseClaims(old, this.context.cluster);
    this.context.cluster.delete('Pod', key);
    this.placed.delete(key);
    this.#queue.delete(key);
    this.enqueue(pod);
  }

  /** Its controller, if it has one, makes it again under the same name. */
  evict(pod: Pod, reason: string, { afterSeconds = 0, comesBack = true, avoid = '' } = {}): void {
    const { cluster } = this.context;
    const debts = pod.ready === false ? [] : [...disruptionsOf([pod], cluster).keys()];
    for (const budget of debts) cluster.set(withHealthy(budget, -1));
    cluster.delete('Pod', pod.key);
    releaseClaims(pod, cluster);
    if (pod.terminating) return;
    this.placed.delete(pod.key);
    this.evicted.push({ ...about(pod), reason, afterSeconds });
    if (pod.hasEmptyDir) this.lost.push({ ...about(pod), reason: 'its emptyDir data is lost' });
    for (const { key } of pod.claims.filter(({ ephemeral }) => ephemeral)) this.#discardVolume(pod, key);
    if (!pod.controller) this.lost.push({ ...about(pod), reason: 'it has no controller, so nothing makes it again' });
    if (!pod.controller || !comesBack || isStatic(pod)) return;
    const fresh = belongsToNode(pod) ? pinnedTo(unplaced(pod), pod.nodeName) : unplaced(pod);
    const again = {
      ...fresh,
      createdAt: this.context.now,
      waitingSince: this.context.now,
      startedAt: undefined,
      ready: undefined,
    };
    this.#queue.set(pod.key, { pod: again, avoid, debts: debts.map(({ key }) => key) });
  }

  /** Tries the queue in priority order, and again for as long as that places a pod. */
  schedule(): void {
    for (let progress = true; progress;) {
      progress = false;
      const queued = [...this.#queue.values()].toSorted((a, b) => b.pod.priority - a.pod.priority);
      for (const [index, entry] of queued.entries()) {
        const outcome = this.#attempt(entry);
        if (typeof outcome === 'string') entry.summary = outcome;
        else this.#place(entry, outcome);
        progress ||= typeof outcome !== 'string';
        this.#options.onProgress?.(index + 1, queued.length);
      }
    }
  }

  /** An ephemeral claim goes with its pod, and the replacement gets a new one. */
  #discardVolume(pod: Pod, claimKey: string): void {
    const { cluster } = this.context;
    const claim = cluster.stores.PersistentVolumeClaim.get(claimKey);
    this.lost.push({ ...about(pod), reason: 'the data of its ephemeral volume is lost' });
    if (!claim) return;
    const bindsInTime = cluster.stores.StorageClass.get(claim.className) !== undefined;
    cluster.set({ ...claim, volumeName: '', bound: false, selectedNode: undefined, bindsInTime });
  }

  /** The node, or why there is none. */
  #attempt({ pod, avoid }: Queued): NodeInfo | string {
    const { context } = this;
    const { cluster } = context;
    const obstacle = blockerOf(pod, cluster)?.text ?? this.#options.gapFor(pod);
    if (obstacle !== undefined) return obstacle;
    const named = cluster.nodes.get(pod.nodeName);
    if (named) return this.#askKubelet(pod, named);

    const profile = profileFor(this.#policy, pod, cluster);
    if (isBehindPolicyGate(pod) && !placeBehindGate(pod, profile, context)) {
      return `It stays behind the gate ${POLICY_GATE}. ${summarize(filterNodes(pod, profile, cluster.nodes.all(), context))}`;
    }
    const nominated = this.#tryNominatedNode(pod, profile);
    if (nominated) return nominated;
    const nodes = avoid ? cluster.nodes.all().filter(({ name }) => name !== avoid) : cluster.nodes.all();
    const filtered = filterNodes(pod, profile, nodes, context);
    const [best] = new Ranking(pod, profile, filtered.fitting, context).topTwo();
    if (best) return best.node;

    const plan = pod.priority > this.#lowestPriority ? finish(planPreemption(pod, profile, context)) : undefined;
    if (!plan || 'obstacle' in plan) return summarize(filtered);
    for (const victim of plan.victims) this.evict(victim, `preempted by ${pod.key}`);
    return cluster.nodes.get(plan.nodeName) ?? summarize(filtered);
  }

  /** The victims that are terminating there end first. */
  #tryNominatedNode(pod: Pod, profile: Profile): NodeInfo | undefined {
    const { nodes } = this.context.cluster;
    for (const { pod: other } of nodes.get(pod.nominatedNodeName)?.placements ?? []) {
      if (other.terminating && other.priority < pod.priority) this.evict(other, '');
    }
    return filterNodes(pod, profile, compact([nodes.get(pod.nominatedNodeName)]), this.context).fitting[0];
  }

  #askKubelet(pod: Pod, node: NodeInfo): NodeInfo | string {
    const uses = this.#policy.fallback.filters.filter(({ name }) => KUBELET_RULES.has(name));
    const refused = new FilterRunner(pod, uses, this.context).check(node);
    return refused
      ? `spec.nodeName bypasses the scheduler, and the kubelet would fail the pod: ${refused.status.reasons.join(', ')}.`
      : node;
  }

  #place({ pod, debts }: Queued, node: NodeInfo): void {
    const { cluster, now } = this.context;
    const claims = unboundClaims(pod, cluster);
    const { matched } = volumePlanner(claims, cluster)(node);
    for (const claim of claims) {
      const volume = matched.get(claim);
      // A new volume for many nodes ties no later pod to this one.
      if (!volume && claim.accessModes.some((mode) => mode.endsWith('Many'))) continue;
      cluster.set(volume ? { ...claim, volumeName: volume.name, bound: true } : { ...claim, selectedNode: node.name });
      if (volume) cluster.set({ ...volume, available: false, claim: { key: claim.key, uid: claim.uid } });
    }
    allocateClaims(pod, node, cluster);
    const placed = {
      ...pod,
      gates: NONE,
      unschedulable: undefined,
      nodeName: node.name,
      nominatedNodeName: '',
      scheduledAt: now,
    };
    cluster.set(placed);
    for (const budget of budgetsOf(pod, cluster)) if (debts.includes(budget.key)) cluster.set(withHealthy(budget, 1));
    this.#queue.delete(pod.key);
    this.placed.set(pod.key, about(placed));
  }
}
