// Fetching the nodes that a call names before the watch has brought them.
import { expect, onTestFinished, test, vi } from 'vitest';
import { LIMITS } from '../../../src/extender/protocol/limits.ts';
import { findUncachedNodes } from '../../../src/extender/verbs/offered.ts';
import { TestExtender } from '../../support/extender.ts';
import { node, times } from '../../support/objects.ts';

/** Six tenths of this kube-scheduler's httpTimeout. */
const [timing, FETCH_MS] = [{ httpTimeoutMs: 10_000 }, 6000];
const names = times(LIMITS.fetchedNodes, (index) => `new-${index}`);

function fetchWith(find) {
  const { cluster } = new TestExtender([node('a')]).handle;
  return findUncachedNodes({ cluster, api: { find }, timing }, { names: ['a', ...names], whole: undefined });
}

test('as many nodes as the limit allows are fetched, each once', async () => {
  const found = await fetchWith((path: string) => Promise.resolve(node(path.replace('/api/v1/nodes/', ''))));
  expect(found.map(({ name }) => name).toSorted()).toEqual(names.toSorted());
});

test('fetches that outlast the call end it with an error, and no more are started', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const find = vi.fn<() => Promise<unknown>>(() => new Promise((resolve) => setTimeout(resolve, FETCH_MS / 2 + 1)));
  const outcome = fetchWith(find).catch(String);
  await vi.advanceTimersByTimeAsync(FETCH_MS);
  expect(await outcome).toContain('berth cannot fetch a node that it has not seen yet: no answer in time');
  const started = find.mock.calls.length;
  await vi.runAllTimersAsync();
  expect(find).toHaveBeenCalledTimes(started);
});
