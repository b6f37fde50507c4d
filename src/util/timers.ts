import { setTimeout as sleep } from 'node:timers/promises';

export interface Clock {
  /** Milliseconds since the epoch. */
  readonly now: () => number;
  /** Waits, but no longer than until `signal` aborts. */
  readonly pause: (ms: number, signal?: AbortSignal) => Promise<void>;
}

export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => undefined);
}

/** Doubles with each failure up to `most`, with jitter so that clients do not return together. */
export function backoff(failures: number, most: number): number {
  return Math.min(most, 100 * 2 ** failures) * (0.5 + Math.random() / 2);
}

/** The promise's value, or `late` if that takes too long. The work goes on. */
export function within<T>(ms: number, promise: Promise<T>, late: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(late()), ms);
    void promise.then(resolve, reject).then(() => clearTimeout(timer));
  });
}
