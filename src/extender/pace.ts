import { setTimeout as sleep } from 'node:timers/promises';
import type { Steps } from '../engine/steps.ts';

const SLICE_MS = 2;

/** Runs long work in slices, and lets the verbs in between. */
export async function pace<T>(steps: Steps<T>): Promise<{ value: T; busyMs: number }> {
  for (let busyMs = 0; ; await sleep(1)) {
    const start = performance.now();
    let step = steps.next();
    while (!step.done && performance.now() - start < SLICE_MS) step = steps.next();
    busyMs += performance.now() - start;
    if (step.done) return { value: step.value, busyMs };
  }
}
