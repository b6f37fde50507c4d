// Spares attempts whose result is known: those of identical pods, and retries after changes that cannot help.
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { type Diagnosis, verdictKey } from '../../../scheduling/cycle/filter.ts';
import { fitTest } from '../../../scheduling/cycle/schedule-pod.ts';
import type { Profile } from '../../../scheduling/policy/policy.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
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
  /** The nodes that were refused over the pods of other nodes. Any change may open those. */
  readonly contested: readonly string[];
  /** Only a node that has lost a pod, and is one of these, can help besides. */
  readonly crowded: ReadonlySet<string>;
  /** Time alone may change the result. */
  readonly isTimed: boolean;
  /** How many of the freed nodes it has been tried on, and after which change. */
  tried: number;
  triedAtChange: number;
}

export class FailedAttempts {
  readonly #known = new Map<string, Known>();
  readonly #freedNodes: string[] = [];
  #changes = 0;

  onEvent(event: SimulationEvent): void {
    if (event.type === 'nodesChanged') return this.#known.clear();
    if (!('pod' in event)) {
      for (const [key, { isTimed }] of this.#known) if (isTimed) this.#known.delete(key);
      return;
    }
    if (event.type === 'bound' || event.type === 'ready') this.#changes++;
    if (!('was' in event) || event.was === 'wanted') return;
    this.#changes++;
    this.#freedNodes.push(event.was === 'pending' ? event.pod.nominatedNodeName : event.pod.nodeName);
  }

  record(pod: Pod, profile: Profile, { now }: Context, { refused }: Diagnosis, failure: FailedAttempt): void {
    const contested: string[] = [];
    const crowded = new Set<string>();
    let isTimed = failure.retryAt !== undefined;
    for (const [{ name }, { use, status, isLocal }] of refused) {
      if (status.byName) return;
      isTimed ||= !use.upstream;
      if (!isLocal) contested.push(name);
      else if (status.resolvable || !use.upstream) crowded.add(name);
    }
    const [atChange, tried] = [this.#changes, this.#freedNodes.length];
    const known = { failure, atChange, contested, crowded, isTimed, tried, triedAtChange: atChange };
    this.#known.set(verdictKey(pod, profile, now), known);
  }

  /** Why the pod would fail again, if it would. Unless `exact`, the numbers in the summary may be out of date. */
  recall(pod: Pod, profile: Profile, context: Context, exact: boolean): FailedAttempt | undefined {
    const known = this.#known.size === 0 ? undefined : this.#known.get(verdictKey(pod, profile, context.now));
    if (!known || (exact ? known.atChange : known.triedAtChange) === this.#changes) return known?.failure;
    if (exact) return undefined;
    const freed = this.#freedNodes.slice(known.tried).filter((name) => known.crowded.has(name));
    const nodes = [...new Set([...freed, ...known.contested])].flatMap((name) => context.cluster.nodes.get(name) ?? []);
    const fits = nodes.length > 0 ? fitTest(pod, profile, context) : undefined;
    if (nodes.some((node) => fits?.(node))) return undefined;
    known.tried = this.#freedNodes.length;
    known.triedAtChange = this.#changes;
    return known.failure;
  }
}
