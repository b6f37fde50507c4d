import { setTimeout as sleep } from 'node:timers/promises';

/** A Binding that follows this many within one wait starts a convoy. */
const BURST = 3;

/**
 * In a burst, Bindings wait a moment and leave together, which costs etcd, the API server and berth less than one at a
 * time. Outside a burst, nothing waits.
 */
export class Convoy {
  readonly #waitMs: number;
  readonly #arrivals: number[] = [];
  #departure: Promise<void> | undefined;

  /** With a wait of 0 there is never a convoy. */
  constructor(waitMs: number) {
    this.#waitMs = waitMs;
  }

  /** What to wait for, if anything. */
  join(now: number): Promise<void> | undefined {
    const earlier = this.#arrivals.push(now) > BURST ? this.#arrivals.shift() : undefined;
    if (earlier !== undefined && Math.abs(now - earlier) < this.#waitMs) this.#departure ??= this.#gather();
    return this.#departure;
  }

  async #gather(): Promise<void> {
    await sleep(this.#waitMs);
    this.#departure = undefined;
  }
}
