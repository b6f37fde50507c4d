// What the page is told, without a browser.
import { expect, onTestFinished, test } from 'vitest';
import { createPageServer } from '../../../src/extender/server/page-server.ts';
import { Answers, inBackground } from '../../../src/page/answers.ts';
import { Background } from '../../../src/util/background.ts';
import { pause } from '../../../src/util/timers.ts';
import { HOST, budget, list, node, pod, policy, replica, times, workload } from '../../support/objects.ts';
import { Scratch } from '../../support/processes.ts';
import { running } from '../../support/running.ts';

async function pageOn(objects, rules = policy()) {
  const scratch = new Scratch();
  const files = { snapshot: scratch.write('dump.json', list(objects)), policy: scratch.write('policy.json', rules) };
  const app = await createPageServer({ ...files, sourceFlags: ['--policy', 'my policy.yaml'], warn: () => undefined });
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
  expect((await ask('plan')).headline).toBe('2 moves planned. It restarts 2 pods, and no move needs a waiver.');
});

test('a workload stands for its stuck pod, and a finished pod is said to be one', async () => {
  const ask = await pageOn([
    node('n'),
    pod('web-a', { owner: 'web', nodeName: 'n', namespace: 'shop' }),
    pod('web-b', { owner: 'web', namespace: 'shop' }),
    ...running(workload('Deployment', 'api', 2), ['n', '']),
    pod('done', { nodeName: 'n', status: { phase: 'Succeeded' } }),
    workload('Deployment', 'none', 2, { priorityClassName: 'gone' }),
    { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: 'other' }, value: 1 },
  ]);
  for (const name of ['rs/web', 'shop/replicaset/web']) expect((await ask(`pod?name=${name}`)).pod).toBe('shop/web-b');
  expect((await ask('pod?name=deployment/api')).pod).toBe('default/api-h-1');
  expect(await ask('pod?name=pod/done')).toMatchObject({ headline: 'has finished', placement: { node: 'n' } });
  expect((await ask('pod?name=deployment/none')).Error).toMatch(/has no pod\. 2 pods cannot be created: .*gone/);
});

test('a rule in audit is previewed: its pods, its plan, and the pending pods that it would refuse', async () => {
  const filters = { MaxPodsPerDomain: { topologyKey: HOST, max: 1, groupBy: ['app'] } };
  const rules = { ...policy({ filters }), audit: true, preemption: { minRuntime: '5m' } };
  const pods = times(3, (index) => replica(`web-${index}`, 'a'));
  const ask = await pageOn(
    [...['a', 'b', 'c'].map((name) => node(name)), ...pods, pod('next', { labels: { app: 'web' }, cpu: '9' })],
    rules,
  );
  expect(await ask('check')).toMatchObject({
    tone: 'unsure',
    headline: expect.stringContaining('2 pods would have to move'),
  });
  expect((await ask('plan')).headline).toBe('No moves');
  expect(await ask('preview')).toMatchObject({
    headline: 'If the rules in audit were enforced: 2 moves planned. It restarts 2 pods, and no move needs a waiver.',
    command: { line: "berth rebalance -A --as-if-enforced --policy 'my policy.yaml'" },
  });
  expect((await ask('pending')).groups).toMatchObject([
    { rules: ['NodeResourcesFit'], auditRules: ['MaxPodsPerDomain'] },
  ]);
  expect((await ask('profiles')).schedulers[0].profiles[0].settings).toEqual([
    'preemption.minRuntime: 5m (audit: counted, not enforced)',
  ]);
});

test('plans and savings take the waivers, and have none by default', async () => {
  const old = node('a', { taints: [{ key: 'retired', effect: 'NoSchedule' }] });
  const ask = await pageOn([old, node('b'), replica('web-0', 'a'), pod('fixed', { nodeName: 'b' })]);
  expect([await ask('plan'), await ask('plan?downtime=true')]).toMatchObject([
    { lists: [{ title: 'Stuck' }] },
    {
      lists: [{ title: 'Moves that need a waiver', isWhole: true }],
      command: { line: expect.stringContaining('--downtime') },
    },
  ]);
  expect([await ask('cost'), await ask('cost?downtime=true')]).toMatchObject([
    {
      headline: expect.stringContaining('No node'),
      waivers: [{ flags: '--downtime', saving: expect.stringContaining('1 more node') }, {}, {}],
    },
    { headline: expect.stringContaining('1 of 2 nodes') },
  ]);
});

test('a plan is green only if the budgets are known', async () => {
  const rules = policy({ filters: { MaxPodsPerDomain: { topologyKey: HOST, max: 1, groupBy: ['app'] } } });
  const objects = [node('a'), node('b'), replica('web-0', 'a'), replica('web-1', 'a')];
  const planOn = async (more) => (await pageOn([...objects, ...more], rules))('plan');
  expect([await planOn([]), await planOn([budget('none')])]).toMatchObject([
    { headline: '1 move planned. It restarts 1 pod, and no move needs a waiver.', tone: 'unsure' },
    { headline: '1 move planned. It restarts 1 pod, and no move needs a waiver.', tone: 'good' },
  ]);
});

test('a policy that applies to no running pod is not passed in green', async () => {
  const objects = [node('n'), pod('p', { nodeName: 'n' })];
  const checkFor = async (namespace) =>
    (await pageOn(objects, policy({ match: { namespaces: [namespace] } })))('check');
  expect(await checkFor('default')).toMatchObject({ tone: 'good', warnings: [] });
  expect(await checkFor('typo')).toMatchObject({
    tone: 'unsure',
    warnings: [expect.stringContaining('applies to no running pod')],
  });
});

test('a drain counts only its own pods, and is not green if it preempts or knows no budgets', async () => {
  const calm = [
    node('old'),
    node('new'),
    replica('web-0', 'old', { priority: 5, cpu: '3' }),
    pod('stuck', { cpu: '9' }),
  ];
  const crowded = [...calm, node('small', { cpu: '2' }), replica('low-0', 'new', { cpu: '2' }), budget('none')];
  const drain = async (objects) => {
    const view = await (await pageOn(objects))('drain?name=old');
    return [
      view.tone,
      view.headline,
      view.lists.map(({ title, lines }) => `${title}: ${lines.map((line) => line.pod).join()}`),
    ];
  };
  expect(await drain(crowded)).toEqual([
    'unsure',
    '2 placed, 0 pending, 2 evicted (1 by preemption)',
    ['Preempted: default/low-0', 'Moved: default/web-0'],
  ]);
  expect((await drain(calm)).slice(0, 2)).toEqual([
    'unsure',
    '1 placed, 0 pending, 1 evicted; disruption budgets not checked',
  ]);
  expect((await drain([...calm, budget('none')]))[0]).toBe('good');
});

test('all who ask a question share one answer, and work ends when the last has left', async () => {
  const clock = { now: Date.now, pause };
  const background = new Background(clock);
  const answers = new Answers(background, clock);
  const state = { starts: 0, left: 0 };
  function* endless() {
    for (state.starts++; ;) yield;
  }
  const outcomes = Promise.allSettled(
    [1, 2].map((order) => answers.to('q', inBackground(background, endless), () => state.left >= order)),
  );
  state.left = 1;
  expect(await Promise.race([outcomes, pause(100).then(() => 'working')])).toBe('working');
  state.left = 2;
  expect([(await outcomes).map(({ status }) => status), state.starts]).toEqual([['rejected', 'rejected'], 1]);
});
