import { type Logger, destination, pino } from 'pino';

export type { Logger };

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;

/** In a burst, a write for each line would cost a twentieth of berth's time. */
const BATCH_BYTES = 4096;
const FLUSH_EVERY_MS = 100;

export function createLogger(level: (typeof LOG_LEVELS)[number]): Logger {
  const options = {
    level,
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string): object => ({ level: label }) },
  };
  if (level !== 'info' && level !== 'debug') return pino(options, destination({ sync: true }));
  const output = destination({ sync: true, minLength: BATCH_BYTES, periodicFlush: FLUSH_EVERY_MS });
  process.once('exit', () => output.flushSync());
  return pino(options, output);
}
