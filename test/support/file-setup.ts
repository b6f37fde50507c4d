import { afterAll } from 'vitest';
import { cleanUp } from './processes.ts';

// A test worker is killed, so its exit handlers never run.
afterAll(cleanUp);
