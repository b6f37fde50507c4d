import { type DestinationStream, type Logger, destination, pino } from 'pino';

export type { Logger };

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;

const BATCH_MS = 100;

/**
 * A line after a quiet spell goes out at once. In a burst, a write for each would wake the log's reader for every pod.
 * Warnings and errors never wait.
 */
function inBatches(output: DestinationStream): DestinationStream {
  let waiting = '';
  let timer: NodeJS.Timeout | undefined;
  const flush = (): void => {
    clearTimeout(timer);
    timer = waiting === '' ? undefined : setTimeout(flush, BATCH_MS).unref();
    if (waiting !== '') output.write(waiting);
    waiting = '';
  };
  process.on('exit', flush);
  return {
    write(line) {
      waiting += line;
      if (!timer || !/^\{"level":"(?:info|debug)"/.test(line)) flush();
    },
  };
}

export function createLogger(level: (typeof LOG_LEVELS)[number]): Logger {
  const options = {
    level,
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string): object => ({ level: label }) },
  };
  return pino(options, inBatches(destination({ sync: true })));
}
