// Fetching the nodes that a call names before the watch has brought them.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { LIMITS } from '../../../src/extender/protocol/limits.ts';
import { findUncachedNodes } from '../../../src/extender/verbs/offered.ts';
import { TestExtender } from '../../support/extender.ts';
import { node, times } from '../../support/objects.ts';

/** Six tenths of this kube-scheduler's httpTimeout. */
const [HTTP_TIMEOUT_MS, FETCH_MS] = [1000, 600];
const names = times(LIMITS.fetchedNodes, (index) => `new-${index}`);

function fetchWith(find, timing = { httpTimeoutMs: 10_000 }) {
  const { cluster } = new TestExtender([node('a')]).handle;
  return findUncachedNodes({ cluster, api: { find }, timing }, { names: ['a', ...names], whole: undefined });
}

test('as many nodes as the limit allows are fetched, each once', async () => {
  const found = await fetchWith((path: string) => Promise.resolve(node(path.replace('/api/v1/nodes/', ''))));
  expect(found.map(({ name }) => name).toSorted()).toEqual(names.toSorted());
});

test('fetches that outlast the call end it with an error, and no more are started', async () => {
  const find = vi.fn<() => Promise<unknown>>(() => sleep(FETCH_MS / 2 + 1));
  const outcome = fetchWith(find, { httpTimeoutMs: HTTP_TIMEOUT_MS }).catch(String);
  expect(await outcome).toContain('berth cannot fetch a node that it has not seen yet: no answer in time');
  const started = find.mock.calls.length;
  await sleep(FETCH_MS);
  expect(find).toHaveBeenCalledTimes(started);
});
