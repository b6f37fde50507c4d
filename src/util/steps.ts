export const SLICE_MS = 2;

/** Long work, cut into short steps so that a server can answer other calls between them. */
export type Steps<T> = Generator<void, T, void>;

export function finish<T>(steps: Steps<T>, afterStep?: () => void): T {
  for (; ; afterStep?.()) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Runs long work in slices, and lets other calls in between. */
export async function pace<T>(
  steps: Steps<T>,
  pause: (ms: number) => Promise<void>,
): Promise<{ value: T; busyMs: number }> {
  for (let busyMs = 0; ; await pause(1)) {
    const start = performance.now();
    let step = steps.next();
    while (!step.done && performance.now() - start < SLICE_MS) step = steps.next();
    busyMs += performance.now() - start;
    if (step.done) return { value: step.value, busyMs };
  }
}

/** How long work that repeats must rest, so as to take only about a tenth of the time, or another part of it. */
export function restAfter(busyMs: number, leastMs: number, parts = 10): number {
  return Math.max(leastMs, parts * busyMs);
}

const ITEMS_PER_STEP = 1000;

/** For quick work on very many items, such as all pods. */
export function* forEachInSteps<T>(items: Iterable<T>, visit: (item: T) => void): Steps<void> {
  let seen = 0;
  for (const item of items) {
    visit(item);
    if (++seen % ITEMS_PER_STEP === 0) yield;
  }
}
