import { type Steps, finish } from '../../util/steps.ts';
import { asText } from './terminal.ts';

const QUIET_MS = 2000;
const EVERY_MS = 200;
const BAR_WIDTH = 30;
const CLEAR_LINE = '\r\u001b[K';

interface Terminal {
  readonly isTTY?: boolean;
  write(text: string): unknown;
}

/** One line that is rewritten in place. It is silent for a short run, and unless the stream is a terminal. */
export class Progress {
  readonly #stream: Terminal;
  readonly #now: () => number;
  #next: number;
  #isShowing = false;

  constructor(stream: Terminal = process.stderr, now = (): number => performance.now()) {
    this.#stream = stream;
    this.#now = now;
    this.#next = now() + QUIET_MS;
  }

  show(text: string): void {
    if (!this.#stream.isTTY || this.#now() < this.#next) return;
    this.#stream.write(CLEAR_LINE + asText(text));
    [this.#isShowing, this.#next] = [true, this.#now() + EVERY_MS];
  }

  /** `done` is from 0 to 1. */
  bar(title: string, done: number): void {
    this.show(`${title} [${'#'.repeat(BAR_WIDTH * done).padEnd(BAR_WIDTH)}] ${Math.floor(100 * done)}%`);
  }

  readonly ofPods = (tried: number, queued: number): void => this.show(`Scheduling pod ${tried} of ${queued}`);

  clear(): void {
    if (this.#isShowing) this.#stream.write(CLEAR_LINE);
    this.#isShowing = false;
  }

  /** Shows the text for as long as the work takes. */
  async during<T>(text: string, work: Promise<T>): Promise<T> {
    const timer = setInterval(() => this.show(text), EVERY_MS);
    return work.finally(() => {
      clearInterval(timer);
      this.clear();
    });
  }

  /** The same for work that does not wait for anything. */
  through<T>(text: () => string, steps: Steps<T>): T {
    return this.around(() => finish(steps, () => this.show(text())));
  }

  /** For work that reports its own progress. */
  around<T>(work: () => T): T {
    try {
      return work();
    } finally {
      this.clear();
    }
  }
}
