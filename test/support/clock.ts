// Time that moves only when a test says so.
import { setMaxListeners } from 'node:events';
import { setImmediate as turn } from 'node:timers/promises';
import { pino } from 'pino';
import { type MetricsRegistry, createMetrics } from '../../src/util/telemetry/metrics.ts';
import type { Runtime } from '../../src/util/telemetry/runtime.ts';
import { DEFAULT_TIMING } from '../../src/util/telemetry/timing.ts';

export class TestRuntime implements Runtime {
  readonly lines: string[] = [];
  readonly log = pino({ level: 'info' }, { write: (line) => void this.lines.push(line) });
  readonly timing = DEFAULT_TIMING;
  #metrics: MetricsRegistry | undefined;
  readonly #sleepers = new Set<{ readonly until: number; readonly wake: () => void }>();

  constructor(public time = 0) {}

  /** Each registry starts monitors that never stop, so only a test that counts gets one. */
  get metrics(): MetricsRegistry {
    return (this.#metrics ??= createMetrics());
  }

  readonly now = (): number => this.time;

  readonly pause = (ms: number, signal?: AbortSignal): Promise<void> =>
    new Promise((wake) => {
      this.#sleepers.add({ until: this.time + ms, wake });
      if (!signal) return;
      setMaxListeners(0, signal);
      signal.addEventListener('abort', () => wake());
    });

  /** Lets every pause that ends within this time end, in order, and lets the work that follows each run. */
  async advance(ms: number): Promise<void> {
    const end = this.time + ms;
    for (;;) {
      await turn();
      const [next] = [...this.#sleepers].filter(({ until }) => until <= end).toSorted((a, b) => a.until - b.until);
      this.time = Math.max(this.time, next?.until ?? end);
      if (!next) return;
      this.#sleepers.delete(next);
      next.wake();
    }
  }
}
