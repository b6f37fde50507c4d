import type { Clock } from '../timers.ts';
import type { Logger } from './logger.ts';
import type { Metrics } from './metrics.ts';
import type { Timing } from './timing.ts';

const RESTART_MS = 1000;

/** What every long-lived part is handed instead of reaching for globals. */
export interface Runtime extends Clock {
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly timing: Timing;
}

export type TimedClock = Pick<Runtime, 'now' | 'pause' | 'timing'>;

/** Runs a loop in the background. If it throws, that is logged and the loop starts again, so the process lives on. */
export function keepRunning(name: string, loop: () => Promise<void>, runtime: Runtime, signal: AbortSignal): void {
  loop().catch(async (error: unknown) => {
    runtime.log.error({ err: error }, `internal error in ${name}, which starts again`);
    await runtime.pause(RESTART_MS, signal);
    if (!signal.aborted) keepRunning(name, loop, runtime, signal);
  });
}
