import { expect, test } from 'vitest';
import { Progress } from '../../../src/cli/output/progress.ts';

test.each([
  [true, ['\r\u001b[KScheduling pod 2 of 9', '\r\u001b[K']],
  [false, []],
])('with isTTY %s, progress shows after two seconds and is cleared', (isTTY, expected) => {
  const written = [];
  let now = 0;
  const progress = new Progress({ isTTY, write: (text) => written.push(text) }, () => now);
  progress.around(() => {
    for (const [tried, time] of [0, 1999, 2000, 2100].entries()) {
      now = time;
      progress.ofPods(tried, 9);
    }
  });
  expect(written).toEqual(expected);
});
