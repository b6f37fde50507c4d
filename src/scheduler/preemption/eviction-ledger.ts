import type { PodDisruptionBudget } from '../../model/groupings.ts';

const REMEMBER_MS = 20_000;

interface Entry {
  readonly version: string;
  readonly count: number;
  readonly until: number;
}

/** Evictions that berth allowed against a budget. They count until its status changes, or for a short while. */
export class EvictionLedger {
  readonly #entries = new Map<string, Entry>();

  outstanding({ uid, resourceVersion }: PodDisruptionBudget, now: number): number {
    const entry = this.#entries.get(uid);
    return entry?.version === resourceVersion && now < entry.until ? entry.count : 0;
  }

  charge(budget: PodDisruptionBudget, count: number, now: number): void {
    for (const [uid, { until }] of this.#entries) if (now >= until) this.#entries.delete(uid);
    const total = this.outstanding(budget, now) + count;
    this.#entries.set(budget.uid, { version: budget.resourceVersion, count: total, until: now + REMEMBER_MS });
  }
}
