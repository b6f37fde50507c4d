import { afterAll, afterEach, vi } from 'vitest';
import { cleanUp } from './processes.ts';

// A worker runs many files, and a clock that one test has stopped would stay stopped for the rest.
afterEach(() => void vi.useRealTimers());
afterAll(() => cleanUp({ keepShared: true }));
// A test worker is ended by this signal, which by default runs no exit handler.
if (process.listenerCount('SIGTERM') === 0)
  process.once('SIGTERM', () => {
    cleanUp();
    process.kill(process.pid, 'SIGTERM');
  });
