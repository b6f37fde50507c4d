import { entryOf } from '../../../util/collections.ts';

/** Time that passes only when nothing else can happen. */
export class VirtualClock {
  readonly #timers = new Map<number, (() => void)[]>();
  #now: number;

  constructor(readonly start: number) {
    this.#now = start;
  }

  get now(): number {
    return this.#now;
  }

  /** Infinity if no timer is set. */
  get nextTimer(): number {
    let next = Infinity;
    for (const time of this.#timers.keys()) next = Math.min(next, time);
    return next;
  }

  after(ms: number, action: () => void): void {
    if (ms <= 0) action();
    else entryOf(this.#timers, this.#now + ms, () => []).push(action);
  }

  /** `time` must not be past the next timer. */
  advanceTo(time: number): void {
    this.#now = time;
    const due = this.#timers.get(time) ?? [];
    this.#timers.delete(time);
    for (const action of due) action();
  }
}
