// What the page is told, without a browser.
import { expect, onTestFinished, test } from 'vitest';
import { Answers } from '../../../src/page/answers.ts';
import { createPageServer } from '../../../src/server/page-server.ts';
import { Background } from '../../../src/util/background.ts';
import { pause } from '../../../src/util/timers.ts';
import { list, node, pod, policy, times } from '../../support/objects.ts';
import { Scratch } from '../../support/processes.ts';

async function pageOn(objects, rules = policy()) {
  const scratch = new Scratch();
  const files = { snapshot: scratch.write('dump.json', list(objects)), policy: scratch.write('policy.json', rules) };
  const app = await createPageServer({ ...files, warn: () => undefined });
  onTestFinished(() => app.close());
  return async (path) => (await app.inject(`/ui/${path}`)).json();
}

test.for([
  [{ nodeName: 'n', status: { phase: 'Running' } }, 'good', 'is bound to n'],
  [{ nodeName: 'n', status: { phase: 'Pending' } }, 'unsure', 'is bound to n, but is not ready'],
  [{ nodeName: 'gone' }, 'bad', 'is held up'],
  [{ metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } }, 'unsure', 'is being deleted'],
  [{ schedulingGates: [{ name: 'berth/policy' }] }, 'unsure', 'fits, but waits behind a scheduling gate'],
  [{}, 'good', 'fits'],
])('the headline of the pod %j', async ([spec, tone, headline]) => {
  expect(await (await pageOn([node('n'), pod('p', spec)]))('pod?name=p')).toMatchObject({ tone, headline });
});

test('a name alone finds a pod of another namespace, unless several have it', async () => {
  const ask = await pageOn([
    node('n'),
    pod('web', { namespace: 'a' }),
    ...['a', 'b'].map((namespace) => pod('db', { namespace })),
  ]);
  expect([(await ask('pod?name=web')).pod, await ask('pod?name=db')]).toEqual([
    'a/web',
    { Error: 'several pods have this name: a/db, b/db' },
  ]);
});

test('a dump without pods does not pass for a healthy cluster', async () => {
  const ask = await pageOn([node('n')]);
  for (const path of ['pending', 'check', 'drain?name=n']) expect((await ask(path)).Error).toContain('no Pod objects');
});

test('a split shows its drift, and the plan mends it', async () => {
  const nodes = ['spot', 'fixed'].map((kind) => node(kind, { labels: { kind } }));
  const rules = policy({ scores: { CapacitySplit: { label: 'kind', shares: { spot: 50, fixed: 50 } } } });
  const ask = await pageOn(
    [...nodes, ...times(4, (index) => pod(`web-${index}`, { owner: 'web', nodeName: 'spot' }))],
    rules,
  );
  expect((await ask('check')).splits).toEqual([
    { name: 'ReplicaSet default/web', shares: 'spot 4 (wants 50%), fixed 0 (wants 50%)', drift: 2 },
  ]);
  expect((await ask('plan')).headline).toBe('2 moves planned');
});

test('all who ask a question share one answer, and work ends when the last has left', async () => {
  const clock = { now: Date.now, pause };
  const answers = new Answers(new Background(clock), clock);
  const state = { starts: 0, left: 0 };
  function* endless() {
    for (state.starts++; ;) yield;
  }
  const outcomes = Promise.allSettled([1, 2].map((order) => answers.to('q', endless, () => state.left >= order)));
  state.left = 1;
  expect(await Promise.race([outcomes, pause(100).then(() => 'working')])).toBe('working');
  state.left = 2;
  expect([(await outcomes).map(({ status }) => status), state.starts]).toEqual([['rejected', 'rejected'], 1]);
});
