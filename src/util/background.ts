// Runs long work, such as an explanation, in the gaps between kube-scheduler's calls.
import { type Steps, pace } from './steps.ts';
import type { Clock } from './timers.ts';

/** kube-scheduler's next call for the same pod, or the next pod, usually comes within this time. */
const QUIET_MS = 3;
/** While calls keep coming, all such work together gets one slice this often. */
const LONGEST_WAIT_MS = 20;

export class Background {
  readonly #clock: Clock;
  #calledAt = -Infinity;
  #sliceAt = -Infinity;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  noteCall(): void {
    this.#calledAt = this.#clock.now();
  }

  async run<T>(steps: Steps<T>): Promise<{ value: T; busyMs: number }> {
    await this.awaitTurn();
    return pace(steps, () => this.awaitTurn());
  }

  async awaitTurn(): Promise<void> {
    const { now, pause } = this.#clock;
    // The clock may be set back.
    const isWithin = (ms: number, time: number): boolean => Math.abs(now() - time) < ms;
    await pause(1);
    while (isWithin(QUIET_MS, this.#calledAt) && isWithin(LONGEST_WAIT_MS, this.#sliceAt)) await pause(QUIET_MS);
    this.#sliceAt = now();
  }
}
