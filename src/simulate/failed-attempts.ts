// Spares attempts whose result is known: those of identical pods, and retries after changes that cannot help.
import type { Pod } from '../model/pod.ts';
import type { Profile } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { runnerFor, verdictKey } from '../scheduler/filter.ts';
import type { Failure } from './cycle.ts';

interface Known {
  readonly summary: string;
  readonly atChange: number;
  /** Only local filters refused, so only a node that has lost a pod can help. */
  readonly isLocal: boolean;
  /** How many of the freed nodes it has been tried on. */
  tried: number;
}

export class FailedAttempts {
  readonly #context: Context;
  readonly #known = new Map<string, Known>();
  readonly #keys = new WeakMap<Pod, string>();
  readonly #freedNodes: string[] = [];
  #changes = 0;

  constructor(context: Context) {
    this.#context = context;
  }

  notePlaced(): void {
    this.#changes++;
  }

  noteFreed(nodeName: string): void {
    this.#changes++;
    this.#freedNodes.push(nodeName);
  }

  /** For a change to anything but pods. */
  forget(): void {
    this.#known.clear();
  }

  record(pod: Pod, profile: Profile, { summary, diagnosis }: Failure): void {
    const refusals = [...(diagnosis?.refused.values() ?? [])];
    if (!diagnosis || refusals.some(({ status }) => status.byName)) return;
    const isLocal = refusals.every(({ use }) => use.rule.filter?.local);
    this.#known.set(this.#keyOf(pod, profile), {
      summary,
      atChange: this.#changes,
      isLocal,
      tried: this.#freedNodes.length,
    });
  }

  /** Why the pod would fail again, if it would. Unless `exact`, the numbers in the summary may be out of date. */
  recall(pod: Pod, profile: Profile, exact: boolean): string | undefined {
    const known = this.#known.size === 0 ? undefined : this.#known.get(this.#keyOf(pod, profile));
    if (!known || known.atChange === this.#changes) return known?.summary;
    if (exact || !known.isLocal) return undefined;
    const freed = this.#freedNodes.slice(known.tried).flatMap((name) => this.#context.cluster.nodes.get(name) ?? []);
    const runner = freed.length > 0 ? runnerFor(pod, profile, this.#context) : undefined;
    if (freed.some((node) => runner?.passes(node))) return undefined;
    known.tried = this.#freedNodes.length;
    return known.summary;
  }

  #keyOf(pod: Pod, profile: Profile): string {
    const key = this.#keys.get(pod) ?? verdictKey(pod, profile, this.#context.now);
    this.#keys.set(pod, key);
    return key;
  }
}
