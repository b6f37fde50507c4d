// Shares the work on a question among all who ask it, and limits how often it is done.
import type { Background } from '../util/background.ts';
import { entryOf } from '../util/collections.ts';
import { Unready } from '../util/errors.ts';
import { type Steps, restAfter } from '../util/steps.ts';
import type { Clock } from '../util/timers.ts';

/** For the page, and for /explain. */
export const MOST_ANSWERS_AT_ONCE = 8;

const LEAST_REST_MS = 1000;

export interface SharedAnswer {
  readonly json: Buffer;
  /** When the work on it began. */
  readonly at: number;
}

export interface WorkedOut {
  readonly json: Buffer;
  readonly busyMs: number;
}

/** It may give up once nobody wants the answer. */
export type Work = (isWanted: () => boolean) => Promise<WorkedOut>;

interface Question {
  readonly answer: Promise<SharedAnswer>;
  /** For each who waits for the answer, whether they have hung up. */
  readonly askers: (() => boolean)[];
}

function* whileWanted<T>(steps: Steps<T>, isWanted: () => boolean): Steps<T> {
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    yield;
    if (!isWanted()) throw new Unready('nobody waits for the answer');
  }
}

/** Does the work on this thread, between kube-scheduler's calls. */
export function inBackground(background: Background, steps: () => Steps<object>): Work {
  return async (isWanted) => {
    const { value, busyMs } = await background.run(whileWanted(steps(), isWanted));
    return { json: Buffer.from(JSON.stringify(value)), busyMs };
  };
}

export class Answers {
  readonly #background: Background;
  readonly #clock: Clock;
  readonly #known = new Map<string, Question>();
  #running = 0;

  constructor(background: Background, clock: Clock) {
    this.#background = background;
    this.#clock = clock;
  }

  async to(key: string, work: Work, hasLeft: () => boolean): Promise<SharedAnswer> {
    // Even sending a known answer should not come between two calls of kube-scheduler's.
    await this.#background.awaitTurn();
    if (!this.#known.has(key) && this.#running >= MOST_ANSWERS_AT_ONCE)
      throw new Unready('berth is busy with other questions; the page will ask again');
    const { answer, askers } = entryOf(this.#known, key, () => {
      const waiting: Question['askers'] = [];
      const isWanted = (): boolean => waiting.length === 0 || waiting.some((isGone) => !isGone());
      return { answer: this.#workOut(key, () => work(isWanted)), askers: waiting };
    });
    askers.push(hasLeft);
    return answer;
  }

  async #workOut(key: string, work: () => Promise<WorkedOut>): Promise<SharedAnswer> {
    const at = this.#clock.now();
    let restMs = 0;
    this.#running++;
    try {
      const { json, busyMs } = await work();
      restMs = restAfter(busyMs, LEAST_REST_MS);
      return { json, at };
    } finally {
      this.#running--;
      setTimeout(() => this.#known.delete(key), restMs).unref();
    }
  }
}
