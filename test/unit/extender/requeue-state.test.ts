import { expect, test } from 'vitest';
import { initialState, isInGrace, isRuledOut, transition } from '../../../src/extender/requeue/state.ts';
import { times } from '../../support/objects.ts';

const SAMPLE = times(100, (index) => `n${index}`);
const refused = (offered = SAMPLE, nominated = '', deservesGrace = false) => ({
  type: 'refused',
  offered,
  sampled: offered === SAMPLE,
  nominated,
  deservesGrace,
});
const vetoed = (nominated = '') => ({ type: 'vetoed', candidates: [], nominated });
const steered = (node = 'x') => ({ type: 'steered', node, candidates: ['u', 'v', 'w', 'x', 'y', 'z'] });
const passed = (...nodes: string[]) => ({ type: 'passed', nodes });
const [woken, preempted, patchFailed, unanswered, cleared] = [
  'woken',
  'preempted',
  'patchFailed',
  'unanswered',
  'nominationCleared',
].map((type) => ({ type }));
const after = (events, now = 0, start = initialState()) =>
  events.reduce((state, event) => transition(state, event, now), start);
const ruledOut = (state, now = 0) =>
  'uvwxyz'
    .split('')
    .filter((name) => isRuledOut(state, name, now))
    .join('');

test.for([
  // The events, then the phase, the back-off in milliseconds, and the nodes that are ruled out.
  ['a refusal', [refused()], 'refused', 0, ''],
  ['a veto', [refused(), vetoed()], 'vetoed', 0, ''],
  ['an eviction', [refused(), preempted], 'preempting', 0, ''],
  ['a wake-up', [vetoed(), woken], 'woken', 0, ''],
  ['a wake-up that ends in another veto', [vetoed(), woken, vetoed()], 'vetoed', 250, ''],
  ['a wake-up whose patch fails', [vetoed(), woken, patchFailed], 'vetoed', 250, ''],
  ['a wake-up of a refused pod that nothing follows', [refused(), vetoed(), woken, unanswered], 'refused', 250, ''],
  ['a nomination', [refused(), steered()], 'steered', 0, ''],
  ['a nomination whose patch fails', [refused(), steered(), patchFailed], 'refused', 250, ''],
  ['an attempt that began before the nomination', [refused(), steered(), refused(), vetoed()], 'steered', 0, ''],
  ['a nominated node that another pod took', [refused(), steered(), refused(['x'], 'x')], 'refused', 250, ''],
  ['a nominated node that kube-scheduler refuses', [refused(), steered(), refused(SAMPLE, 'x')], 'refused', 250, 'x'],
  ['the same, when it offers all that it passed', [refused(), steered(), refused(['y'], 'x')], 'refused', 250, 'uvwxz'],
  ['the same, when it passes no node and preempts', [refused(), steered(), vetoed('x')], 'vetoed', 250, 'uvwxyz'],
  [
    'a ruled-out node that is offered after all',
    [refused(), steered(), refused(SAMPLE, 'x'), refused(['x'])],
    'refused',
    250,
    '',
  ],
  ['a nomination that is cleared', [refused(), steered(), cleared], 'refused', 250, ''],
  ['a nomination that nothing follows', [refused(), steered(), unanswered], 'refused', 250, 'x'],
  [
    'three refused nominations',
    'uvw'.split('').flatMap((node) => [steered(node), refused(SAMPLE, node)]),
    'refused',
    1000,
    'uvw',
  ],
  [
    'four refused nominations',
    'uvwx'.split('').flatMap((node) => [steered(node), refused(SAMPLE, node)]),
    'refused',
    2000,
    'uvwxyz',
  ],
  ['four cleared nominations', times(4, () => [steered(), cleared]).flat(), 'refused', 16_000, ''],
  ['a nominated node that passes', [refused(), steered(), passed('x')], 'passed', 0, ''],
  ['the same, and is refused later on', [refused(), steered(), passed('x'), refused()], 'refused', 250, 'x'],
  ['the same, with a preempt call', [refused(), steered(), passed('x'), vetoed('x')], 'vetoed', 250, 'x'],
  ['a patch that fails and was no wake-up', [refused(), patchFailed], 'refused', 250, ''],
  ['ten lost races', times(10, () => [steered(), refused(['x'], 'x')]).flat(), 'refused', 15_000, ''],
] as const)('%s', ([, events, phase, backoff, nodes]) => {
  const state = after(events);
  expect([state.phase.kind, state.backoff.until, ruledOut(state)]).toEqual([phase, backoff, nodes]);
});

test('berth is done with a pod that it never refused, once a wake-up goes unanswered', () => {
  expect(after([woken, unanswered], 0, initialState({ kind: 'adopted', mayPreempt: false }))).toBeUndefined();
  expect(after([vetoed(), woken, unanswered])).toBeUndefined();
});

test('berth is done with a pod that passes on a node that it did not nominate', () => {
  expect([after([refused(), passed('x')]), after([refused(), steered(), passed('y')])]).toEqual([undefined, undefined]);
});

test('a veto knows whether filter refused the pod in the same attempt', () => {
  const states = [after([refused(), vetoed()]), after([vetoed()], 5001, after([refused()])), after([vetoed()])];
  expect(states.map(({ phase }) => phase.afterRefusal)).toEqual([true, false, false]);
});

test('a node is ruled out for 15 seconds, and twice as long after each miss, up to five minutes', () => {
  let [state, now] = [initialState(), 0];
  for (const ms of [15_000, 30_000, 60_000, 120_000, 240_000, 300_000, 300_000]) {
    state = after([steered(), refused(SAMPLE, 'x')], now, state);
    now += ms;
    expect([isRuledOut(state, 'x', now - 1), isRuledOut(state, 'x', now)]).toEqual([true, false]);
  }
});

test('the grace after a transient refusal lasts 15 seconds, and further refusals cannot stretch it', () => {
  const transient = [refused(SAMPLE, '', true)];
  expect(isInGrace(after([refused()]), 0)).toBe(false);
  const state = after(transient, 14_000, after(transient));
  expect([isInGrace(state, 14_999), isInGrace(state, 15_000)]).toEqual([true, false]);
  expect(isInGrace(after(transient, 75_001, state), 75_002)).toBe(true);
});
