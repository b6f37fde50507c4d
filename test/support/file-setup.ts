import { afterAll } from 'vitest';
import { cleanUp } from './processes.ts';

afterAll(() => cleanUp({ keepShared: true }));
// A test worker is ended by this signal, which by default runs no exit handler.
if (process.listenerCount('SIGTERM') === 0)
  process.once('SIGTERM', () => {
    cleanUp();
    process.kill(process.pid, 'SIGTERM');
  });
