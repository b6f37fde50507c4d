// Spares attempts whose result is known: those of identical pods, and retries after changes that cannot help.
import type { Pod } from '../../model/pods/pod.ts';
import type { Profile } from '../../policy/policy.ts';
import type { Context } from '../../rules/rule.ts';
import { type Diagnosis, verdictKey } from '../../scheduler/filter.ts';
import { fitTest } from '../../scheduler/schedule-pod.ts';
import type { SimulationEvent, WaitCause } from './events.ts';

export interface FailedAttempt {
  readonly cause: WaitCause;
  /** When the refusal may have ended, if it is one that ends with time. */
  readonly retryAt?: number;
  /** It could preempt by then, as its victims will have had their minRuntime. */
  readonly awaitsVictims?: boolean;
}

interface Known {
  readonly failure: FailedAttempt;
  readonly atChange: number;
  /** Only local filters refused, so only a node that has lost a pod can help. */
  readonly isLocal: boolean;
  /** How many of the freed nodes it has been tried on. */
  tried: number;
}

export class FailedAttempts {
  readonly #known = new Map<string, Known>();
  #keys = new WeakMap<Pod, string>();
  readonly #freedNodes: string[] = [];
  #changes = 0;

  onEvent(event: SimulationEvent): void {
    if (event.type === 'timePassed') this.#keys = new WeakMap();
    if (!('pod' in event)) return this.#known.clear();
    if (event.type === 'bound' || event.type === 'ready') this.#changes++;
    if (!('was' in event) || event.was === 'wanted') return;
    this.#changes++;
    this.#freedNodes.push(event.was === 'pending' ? event.pod.nominatedNodeName : event.pod.nodeName);
  }

  record(pod: Pod, profile: Profile, { now }: Context, { refused }: Diagnosis, failure: FailedAttempt): void {
    const refusals = [...refused.values()];
    if (refusals.some(({ status }) => status.byName)) return;
    const isLocal = refusals.every(({ use }) => use.rule.filter?.local);
    const known = { failure, atChange: this.#changes, isLocal, tried: this.#freedNodes.length };
    this.#known.set(this.#keyOf(pod, profile, now), known);
  }

  /** Why the pod would fail again, if it would. Unless `exact`, the numbers in the summary may be out of date. */
  recall(pod: Pod, profile: Profile, context: Context, exact: boolean): FailedAttempt | undefined {
    const known = this.#known.size === 0 ? undefined : this.#known.get(this.#keyOf(pod, profile, context.now));
    if (!known || known.atChange === this.#changes) return known?.failure;
    if (exact || !known.isLocal) return undefined;
    const freed = this.#freedNodes.slice(known.tried).flatMap((name) => context.cluster.nodes.get(name) ?? []);
    const fits = freed.length > 0 ? fitTest(pod, profile, context) : undefined;
    if (freed.some((node) => fits?.(node))) return undefined;
    known.tried = this.#freedNodes.length;
    return known.failure;
  }

  #keyOf(pod: Pod, profile: Profile, now: number): string {
    const key = this.#keys.get(pod) ?? verdictKey(pod, profile, now);
    this.#keys.set(pod, key);
    return key;
  }
}
