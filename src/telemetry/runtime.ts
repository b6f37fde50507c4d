import type { Logger } from './logger.ts';
import type { Metrics } from './metrics.ts';

/** What every long-lived part is handed instead of reaching for globals. */
export interface Runtime {
  /** Milliseconds since the epoch. */
  readonly now: () => number;
  readonly log: Logger;
  readonly metrics: Metrics;
}
