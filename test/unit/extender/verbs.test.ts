// What the verbs do differently once they know kube-scheduler's configuration, and for a backlog.
import { describe, expect, test } from 'vitest';
import { readSchedulerSetup } from '../../../src/config/scheduler-setup.ts';
import { LIMITS } from '../../../src/extender/protocol/limits.ts';
import { filter } from '../../../src/extender/verbs/filter.ts';
import { TestExtender } from '../../support/extender.ts';
import { HOST, ZONE, node, pod, podTerm, policy, required, spread, times } from '../../support/objects.ts';
import { Scratch } from '../../support/processes.ts';
import { ALL_OFF } from '../../support/scheduler.ts';

const HEADER = { apiVersion: 'kubescheduler.config.k8s.io/v1', kind: 'KubeSchedulerConfiguration' };
const setupOf = (plugins, extenders = [{}]) =>
  readSchedulerSetup(new Scratch().write('config.yaml', { ...HEADER, profiles: [{ plugins }], extenders }));
const zones = 'ab'.split('').map((name) => node(name, { labels: { [ZONE]: name } }));

test.for([
  ['berth alone decides', 'decide', { score: ALL_OFF }, [{}], {}, ['b']],
  ['berth advises', 'advise', { score: ALL_OFF }, [{}], {}, ['a', 'b']],
  ['kube-scheduler scores', 'decide', {}, [{}], {}, ['a', 'b']],
  [
    'kube-scheduler keeps one score',
    'decide',
    { score: { ...ALL_OFF, enabled: [{ name: 'ImageLocality' }] } },
    [{}],
    {},
    ['a', 'b'],
  ],
  ['there is another extender', 'decide', { score: ALL_OFF }, [{}, {}], {}, ['a', 'b']],
  [
    'the file lacks the scheduler of the pod',
    'decide',
    { score: ALL_OFF },
    [{}],
    { schedulerName: 'other' },
    ['a', 'b'],
  ],
] as const)("filter's answer when %s", async ([, mode, plugins, extenders, spec, passed]) => {
  const scheduler = await setupOf(plugins, extenders);
  const berth = new TestExtender([...zones, pod('old', { cpu: '2', nodeName: 'a' }), pod('p', spec)], {
    mode,
    scheduler,
  });
  expect(await berth.filter('p', 'a', 'b')).toEqual(passed);
  expect(berth.handle.assumed.has('p')).toBe(passed.length === 1);
});

describe('with delegated filters', () => {
  const delegated = { filter: { disabled: [{ name: 'InterPodAffinity' }, { name: 'PodTopologySpread' }] } };
  const even = { labels: { app: 'db' }, topologySpreadConstraints: [spread('db', ZONE, 'DoNotSchedule')] };

  test.for([
    ['delegated', delegated, expect.stringContaining('topology spread')],
    ['switched off', { multiPoint: delegated.filter }, ''],
    ['left to kube-scheduler', {}, ''],
  ])('bind checks spread for a pod that no later pod has counted, if that is %s', async ([, plugins, second]) => {
    const berth = new TestExtender([...zones, pod('p', even), pod('q', even)], {
      mode: 'advise',
      scheduler: await setupOf(plugins),
    });
    for (const name of 'pq') expect(await berth.filter(name, 'a', 'b')).toEqual(['a', 'b']);
    expect([await berth.bind('p', 'a'), await berth.bind('q', 'a')]).toEqual(['', second]);
  });

  test('bind lets reserved pods come in any order', async () => {
    const berth = new TestExtender([...zones, ...'pqr'.split('').map((name) => pod(name, even))], {
      scheduler: await setupOf(delegated),
    });
    for (const [name, zone] of ['pa', 'qb', 'ra']) expect(await berth.filter(name, zone)).toEqual([zone]);
    expect([await berth.bind('r', 'a'), await berth.bind('p', 'a'), await berth.bind('q', 'b')]).toEqual(['', '', '']);
  });

  test('a nominated node is trusted only for what kube-scheduler checks', async () => {
    const nominee = { cpu: '4', status: { nominatedNodeName: 'a' } };
    const apart = { ...nominee, affinity: { podAntiAffinity: required(podTerm('db', HOST)) } };
    const objects = [
      ...zones,
      pod('db', { nodeName: 'a', labels: { app: 'db' } }),
      pod('apart', apart),
      pod('plain', nominee),
    ];
    const berth = new TestExtender(objects, { scheduler: await setupOf(delegated) });
    expect([await berth.filter('apart', 'a'), await berth.filter('plain', 'a')]).toEqual([[], ['a']]);
  });

  test('a steered pod, which may never arrive, lets no other pod in', async () => {
    const objects = [...zones, pod('old', { ...even, nodeName: 'a' }), pod('steered', even), pod('next', even)];
    const berth = new TestExtender(objects, { scheduler: await setupOf(delegated) });
    await berth.fail('steered', 'a');
    expect([await berth.after(100), await berth.filter('next', 'a')]).toEqual([['steered nominate b'], []]);
    await berth.filter('steered', 'b');
    expect(await berth.filter('next', 'a')).toEqual(['a']);
  });
});

test("every sample that the policy refuses gets one answer, which starts none of kube-scheduler's dry runs", async () => {
  const nodes = times(200, (index) => node(`n${index}`, { labels: { [ZONE]: index % 7 ? 'a' : undefined } }));
  const rules = policy({ filters: { MaxPodsPerDomain: { topologyKey: ZONE, max: 1 } } });
  const berth = new TestExtender([...nodes, pod('old', { owner: 'web', nodeName: 'n1' }), pod('p', { owner: 'web' })], {
    policy: rules,
  });
  const answers = new Set();
  for (const start of [0, 33, 100]) {
    const names = times(100, (index) => `n${start + index}`);
    const { refused } = await filter(berth.handle, { pod: berth.pod('p'), names, whole: undefined });
    for (const refusal of refused.values()) answers.add(JSON.stringify(refusal));
  }
  expect([...answers].map((each) => JSON.parse(each))).toEqual([
    { resolvable: false, message: expect.stringMatching(/didn't have the label .*, or node\(s\) were in a/) },
  ]);
});

test('one bind past the limit is refused and assumes nothing, and binds go on once the others are answered', async () => {
  const names = times(LIMITS.concurrentBinds, (index) => `p${index}`);
  const pods = [...names, 'more'].map((name) => pod(name, { requests: {} }));
  const berth = new TestExtender([node('a', { capacity: { pods: '5000' } }), ...pods]);
  let answer;
  berth.bindingsAnswered = new Promise((resolve) => (answer = resolve));
  const binds = names.map((name) => berth.bind(name, 'a'));
  await expect(berth.bind('more', 'a')).rejects.toThrow(`${LIMITS.concurrentBinds} binds are under way already`);
  expect(berth.handle.assumed.has('more')).toBe(false);
  answer();
  expect([new Set(await Promise.all(binds)), await berth.bind('more', 'a')]).toEqual([new Set(['']), '']);
});
