import { describe, expect, test } from 'vitest';
import { Waiter } from '../../../src/extender/requeue/unschedulable-pods.ts';
import { readPod } from '../../../src/model/pod.ts';
import { Field } from '../../../src/util/field.ts';
import { pod, times } from '../../support/objects.ts';

const SAMPLE = times(100, (index) => `n${index}`);

/** Refused on `offered`, and woken at time 0 for the first of `open`. */
function woken(offered: readonly string[], open: readonly string[], nodeCount = 3) {
  const waiter = new Waiter(readPod(Field.root(pod('subject'))), 0);
  waiter.noteRefusal(offered, false, 0);
  waiter.beginSearch(open, nodeCount);
  waiter.noteWake(open[0], 0);
  return waiter;
}

describe('a search', () => {
  test('writes off the nodes that fitted and were not offered, and no others', () => {
    const waiter = woken(['a'], ['hidden', 'b']);
    waiter.noteRefusal(['a', 'b'], false, 1);
    expect(['hidden', 'a', 'b', 'new'].filter((name) => waiter.isWrittenOff(name))).toEqual(['hidden']);
  });

  test('takes a node back once it is offered, or at the first attempt after five minutes', () => {
    const waiter = woken(['a'], ['x', 'y']);
    waiter.noteRefusal(['a'], false, 1);
    waiter.noteRefusal(['x'], false, 2);
    expect([waiter.isWrittenOff('x'), waiter.isWrittenOff('y')]).toEqual([false, true]);
    waiter.noteRefusal(['a'], false, 300_002);
    expect(waiter.isWrittenOff('y')).toBe(false);
  });

  test('through samples tries ten times round the cluster, at uneven pauses of under a second', () => {
    const waiter = woken(SAMPLE, ['hidden'], 500);
    const pauses: number[] = [];
    for (let now = 0; !waiter.isWrittenOff('hidden') && pauses.length < 1000; now += 1000) {
      waiter.noteWake('hidden', now);
      waiter.noteRefusal(SAMPLE, false, now);
      pauses.push(times(1000, Number).findIndex((ms) => waiter.isDue(now + ms)));
    }
    expect(pauses).toHaveLength(50);
    expect(pauses).not.toContain(-1);
    expect(new Set(pauses).size).toBeGreaterThan(10);
  });

  test('ends when kube-scheduler does not come back within its longest back-off', () => {
    const waiter = woken(['a'], ['hidden']);
    expect([waiter.isDue(12_000), waiter.isWrittenOff('hidden')]).toEqual([false, false]);
    expect([waiter.isDue(12_001), waiter.isWrittenOff('hidden')]).toEqual([false, true]);
    expect(waiter.isDue(13_000)).toBe(true);
  });
});

test('each lost race doubles the pause, up to 15 seconds, and writes nothing off', () => {
  const waiter = woken(['a'], ['a', 'b']);
  for (const [index, pause] of [250, 500, 1000, 2000, 4000, 8000, 15_000, 15_000].entries()) {
    const now = index * 20_000;
    waiter.noteWake('a', now);
    waiter.noteRefusal(['a'], false, now);
    expect([waiter.isDue(now + pause - 1), waiter.isDue(now + pause)]).toEqual([false, true]);
  }
  expect([waiter.isWrittenOff('a'), waiter.isWrittenOff('b')]).toEqual([false, false]);
});

test('patience lasts 15 seconds, and further refusals cannot stretch it', () => {
  const waiter = woken(['a'], ['a']);
  expect(waiter.isPatient(0)).toBe(false);
  for (const now of [0, 14_000]) waiter.noteRefusal(['a'], true, now);
  expect([waiter.isPatient(14_999), waiter.isPatient(15_000)]).toEqual([true, false]);
  waiter.noteRefusal(['a'], true, 75_001);
  expect(waiter.isPatient(75_002)).toBe(true);
});
