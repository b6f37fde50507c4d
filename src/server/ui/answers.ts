// Shares the work on a question among all who ask it, and limits how often it is done.
import { LIMITS } from '../../extender/protocol/limits.ts';
import type { Clock } from '../../telemetry/runtime.ts';
import { entryOf } from '../../util/collections.ts';
import { Unready } from '../../util/errors.ts';
import { type Steps, restAfter } from '../../util/steps.ts';
import type { Background } from '../background.ts';

const LEAST_REST_MS = 1000;

export interface Answer {
  readonly json: Buffer;
  /** When the work on it began. */
  readonly at: number;
}

export class Answers {
  readonly #background: Background;
  readonly #clock: Clock;
  readonly #known = new Map<string, Promise<Answer>>();
  #running = 0;

  constructor(background: Background, clock: Clock) {
    this.#background = background;
    this.#clock = clock;
  }

  async to(question: string, work: () => Steps<object>): Promise<Answer> {
    // Even sending a known answer should not come between two calls of kube-scheduler's.
    await this.#background.awaitTurn();
    if (!this.#known.has(question) && this.#running >= LIMITS.concurrentExplains)
      throw new Unready(`${this.#running} other questions are being answered`);
    return entryOf(this.#known, question, () => this.#workOut(question, work));
  }

  async #workOut(question: string, work: () => Steps<object>): Promise<Answer> {
    const at = this.#clock.now();
    let restMs = 0;
    this.#running++;
    try {
      const { value, busyMs } = await this.#background.run(work());
      restMs = restAfter(busyMs, LEAST_REST_MS);
      return { json: Buffer.from(JSON.stringify(value)), at };
    } finally {
      this.#running--;
      setTimeout(() => this.#known.delete(question), restMs).unref();
    }
  }
}
