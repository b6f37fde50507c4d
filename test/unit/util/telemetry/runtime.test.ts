import { expect, test } from 'vitest';
import { keepRunning } from '../../../../src/util/telemetry/runtime.ts';
import { TestRuntime } from '../../../support/clock.ts';

test('a background loop that throws is logged and started again, until berth stops', async () => {
  const [runtime, stopped] = [new TestRuntime(), new AbortController()];
  let runs = 0;
  keepRunning('the loop', () => Promise.reject(new Error(`run ${++runs}`)), runtime, stopped.signal);
  await runtime.advance(2500);
  stopped.abort();
  await runtime.advance(5000);
  expect([runs, runtime.lines[2]]).toEqual([3, expect.stringMatching(/run 3.*internal error in the loop/)]);
});
