// The extra rules under a burst, and the wake-ups that only berth can give.
import { describe, expect, test } from 'vitest';
import { objectPath } from '../support/control-plane.ts';
import { claiming, deviceClaim, deviceClass, exactly, slice } from '../support/device-objects.ts';
import { ZONE, budget, controller, node, object, pod, podTerm, policy, required, times } from '../support/objects.ts';
import { until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { perNode, useEmbeddedStage } from '../support/stage.ts';

describe.skipIf(!has('kubernetes'))('the policy behind a real kube-scheduler', () => {
  const stage = useEmbeddedStage();
  const pair = ['a', 'b'].map((name) => node(name, { labels: { [ZONE]: name } }));
  const burst = times(20, (index) => pod(`p${index}`, { owner: 'web', limits: { memory: '8Gi' } }));
  const placedNames = async () => Object.keys(await stage.plane.placed());
  const SOON = { timeout: 30_000 };

  test.each([
    ['advise', { MaxPodsPerDomain: { topologyKey: ZONE, max: 3 } }],
    ['decide', { StartupThrottle: { max: 3 } }],
    ['advise', { LimitOvercommit: { ratios: { memory: 1.5 } } }],
    ['decide', { Expression: { expression: 'node.podCount < 3' } }],
  ] as const)('in %s mode a burst cannot slip past %j', async (mode, filters) => {
    await stage.create(pair, burst);
    await stage.start({ mode, policy: policy({ filters }) });
    expect(perNode(await stage.settle(6))).toEqual({ a: 3, b: 3 });
  });

  test("in decide mode a burst is packed as the scheduler's own settings say, and no ignored resource strands it", async () => {
    const args = { scoringStrategy: { type: 'MostAllocated' }, ignoredResourceGroups: ['example.com'] };
    const plugins = { score: { enabled: [{ name: 'NodeResourcesFit', weight: 10 }] } };
    await stage.create(
      pair,
      pod('first', { cpu: '1', nodeName: 'b' }),
      times(5, (index) => pod(`p${index}`, { limits: { 'example.com/licence': '1' } })),
    );
    await stage.startWithConfig({
      base: { profiles: [{ plugins, pluginConfig: [{ name: 'NodeResourcesFit', args }] }] },
    });
    expect(perNode(await stage.settle(6))).toEqual({ b: 6 });
  });

  test('a burst of device claims fills one node before the next', async () => {
    const names = times(4, (index) => `p${index}`);
    await stage.create(
      [...pair, node('c'), deviceClass('gpu'), ...['a', 'b', 'c'].map((name) => slice(name, [{}, {}]))],
      names.map((name) => deviceClaim(name, { requests: [exactly('r')] })),
      names.map((name) => pod(name, claiming(name))),
    );
    await stage.start({ policy: policy({ scores: { DeviceAllocation: { weight: 20 } } }) });
    expect(Object.values(perNode(await stage.settle(4)))).toEqual([2, 2]);
  });

  test('a burst is split by its shares', async () => {
    await stage.create(pair, burst);
    await stage.start({
      policy: policy({ scores: { CapacitySplit: { label: ZONE, shares: { a: 70, b: 30 }, weight: 10 } } }),
    });
    expect(perNode(await stage.settle(20))).toEqual({ a: 14, b: 6 });
  });

  test('a throttled pod is woken when the one before it gets ready', async () => {
    await stage.create(node('a'), pod('first', { nodeName: 'a' }), pod('second'));
    await stage.start({ policy: policy({ filters: { StartupThrottle: { max: 1 } } }) });
    expect(await stage.verdict('second')).toContain('too many pods starting');
    await stage.plane.api('PATCH', `${objectPath(pod('first'))}/status`, {
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    });
    await expect.poll(placedNames, SOON).toEqual(['first', 'second']);
  });

  test('a pod is woken when maxWait is over', async () => {
    await stage.create(node('a'));
    const server = await stage.start({
      policy: policy({ filters: { Expression: { expression: 'false', maxWait: '5s' } } }),
    });
    await stage.create(pod('p'));
    await expect.poll(placedNames, SOON).toEqual(['p']);
    expect(await server.metric('berth_wakeups_total{result="sent"}')).toBe(1);
  });

  test("maxWait starts when a pod's gates are removed, and that time is kept on the pod", async () => {
    const rules = policy({ filters: { Expression: { expression: 'false', maxWait: '2s' } } });
    await stage.create(node('a'));
    const gated = await stage.plane.create(pod('p', { schedulingGates: [{ name: 'example.com/queue' }] }));
    await stage.start({ policy: rules });
    await until(
      'the pod to be older than maxWait',
      () => Date.now() > Date.parse(gated.metadata.creationTimestamp) + 3000,
    );
    const ungatedAt = Date.now();
    await stage.plane.api('PATCH', objectPath(pod('p')), { spec: { schedulingGates: null } });
    await expect.poll(placedNames, SOON).toEqual(['p']);
    expect(Date.now() - ungatedAt).toBeGreaterThanOrEqual(2000);
    const [{ metadata }] = await stage.plane.pods();
    expect(Date.parse(metadata.annotations['berth/waiting-since'])).toBeGreaterThanOrEqual(ungatedAt);
  });

  test('a preemptor is woken when its victim has run for minRuntime', async () => {
    await stage.create(node('a'));
    const server = await stage.start({ policy: policy({ preemption: { minRuntime: '5s' } }) });
    await stage.create(
      pod('young', { nodeName: 'a', cpu: '3' }),
      pod('urgent', { cpu: '3', priorityClassName: 'urgent' }),
    );
    await expect.poll(placedNames, SOON).toEqual(['urgent']);
    expect(await server.metric('berth_preemption_vetoes_total{cause="minRuntime"}')).toBeGreaterThan(0);
  });

  test("two preemptors take one victim, though the budget's status never catches up", async () => {
    const replicas = ['a', 'b'].map((nodeName) => pod(`db-${nodeName}`, { nodeName, cpu: '3', labels: { app: 'db' } }));
    await stage.create(
      pair,
      replicas,
      budget('db', {
        disruptionsAllowed: 1,
        currentHealthy: 2,
        desiredHealthy: 1,
        expectedPods: 2,
        observedGeneration: 1,
      }),
    );
    await stage.create(times(2, (index) => pod(`urgent${index}`, { cpu: '3', priorityClassName: 'urgent' })));
    const server = await stage.start({ policy: policy({ preemption: { respectDisruptionBudgets: true } }) });
    await expect.poll(placedNames, SOON).toEqual([expect.stringMatching(/^db/), expect.stringMatching(/^urgent/)]);
    await expect
      .poll(() => server.metric('berth_preemption_vetoes_total{cause="respectDisruptionBudgets"}'), SOON)
      .toBeGreaterThan(0);
    expect(await placedNames()).toHaveLength(2);
  });

  test('a rule in audit is counted and logged, and holds nobody back', async () => {
    await stage.create(pair, pod('p'));
    const server = await stage.start({
      policy: policy({ filters: { trial: { rule: 'Expression', expression: 'false', audit: true } } }),
    });
    await stage.settle(1);
    expect(await server.metric('berth_audit_rejections_total{rule="trial"}')).toBe(2);
    await expect.poll(() => server.lines.join()).toContain('"wouldRefuse":{"trial":2}');
  });
});

describe.skipIf(!has('kubernetes'))('the scores that read more than pods that run', () => {
  const stage = useEmbeddedStage();
  const packing = (rule) => policy({ scores: { MostRequested: { weight: 10 }, [rule]: { weight: 100 } } });

  test('FailingNode hears of a pod that a kubelet rejects, and keeps the next ones away', async () => {
    const server = await stage.start({ policy: packing('FailingNode') });
    const rejected = pod('rejected', {
      nodeName: 'bad',
      labels: { app: 'x' },
      status: { phase: 'Failed', reason: 'UnexpectedAdmissionError' },
    });
    const runs = pod('runs', { nodeName: 'good', labels: { app: 'x' }, status: { phase: 'Running' } });
    await stage.create(node('bad'), node('good'), pod('filler', { cpu: '2', nodeName: 'bad' }), runs, rejected);
    await until('the gauge', async () => (await server.metric('berth_failing_nodes')) === 1);
    await stage.plane.remove(rejected);
    await stage.create(pod('p'));
    expect((await stage.settle(3)).p).toBe('good');
  });

  test("GroupFit goes by the size of the first pod's Job", async () => {
    const zoned = ['a-0', 'b-0', 'b-1'].map((name) => node(name, { labels: { [ZONE]: name[0] } }));
    const first = pod('first', {
      cpu: '2',
      labels: { app: 'train' },
      restartPolicy: 'Never',
      affinity: { podAffinity: required(podTerm('train', ZONE)) },
      metadata: controller('Job', 'train'),
    });
    await stage.create(
      zoned,
      pod('other', { nodeName: 'a-0' }),
      object('batch/v1', 'Job', 'train', { spec: { parallelism: 3, template: { spec: first.spec } } }),
    );
    await stage.start({ policy: packing('GroupFit') });
    await stage.create(first);
    expect((await stage.settle(2)).first).toMatch(/^b-/);
  });
});
