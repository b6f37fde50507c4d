import { expect, test } from 'vitest';
import { Convoy } from '../../src/extender/convoy.ts';

const joinAt = (convoy: Convoy, ...times: number[]) => times.map((now) => convoy.join(now));

test('a few Bindings, or a steady trickle, never wait', () => {
  expect(joinAt(new Convoy(10), 0, 0, 0).filter(Boolean)).toEqual([]);
  expect(joinAt(new Convoy(10), 0, 3, 7, 10, 13, 17, 20).filter(Boolean)).toEqual([]);
});

test('from the fourth Binding of a burst they leave together, and after it nothing waits', async () => {
  const convoy = new Convoy(10);
  const [fourth, fifth] = joinAt(convoy, 0, 1, 2, 9, 15).slice(3);
  expect(fourth).toBeInstanceOf(Promise);
  expect(fifth).toBe(fourth);
  await fourth;
  expect(convoy.join(100)).toBeUndefined();
});

test('with no wait there is no convoy, even if the clock is set back', () => {
  expect(joinAt(new Convoy(0), 5, 5, 5, 5, 5, 0, 0).filter(Boolean)).toEqual([]);
});
