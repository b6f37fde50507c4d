// The textbook cases. kube-scheduler's own filters and scores are off, so every outcome is berth's.
import { describe, expect, test } from 'vitest';
import { objectPath } from '../support/control-plane.ts';
import { HOST, node, nodeTerm, pod, podTerm, required, times } from '../support/objects.ts';
import { has } from '../support/programs.ts';
import { perNode, useEmbeddedStage } from '../support/stage.ts';

describe.skipIf(!has('kubernetes'))('behind a real kube-scheduler', () => {
  const stage = useEmbeddedStage();
  const tainted = (name: string, key: string, effect: string) => node(name, { taints: [{ key, effect }] });

  test.each([
    ['decide', false],
    ['decide', true],
    ['advise', false],
    ['advise', true],
  ] as const)('%s mode binds, records why, and preempts one pod (whole nodes: %s)', async (mode, wholeNodes) => {
    await stage.create(
      node('a'),
      node('b'),
      times(2, (index) => pod(`low${index}`, { cpu: '3' })),
    );
    const server = await stage.start({ mode, settings: { wholeNodes } });
    expect(perNode(await stage.settle(2))).toEqual({ a: 1, b: 1 });
    const records = (await stage.plane.pods()).map(({ metadata }) =>
      JSON.parse(metadata.annotations['berth/placement']),
    );
    expect(records).toContainEqual({
      profile: 'default',
      uid: expect.any(String),
      fit: 2,
      advised: mode === 'advise' || undefined,
      total: 424,
      runnerUp: { node: expect.any(String), total: 424 },
    });

    await stage.create(pod('urgent', { cpu: '3', priorityClassName: 'urgent' }));
    await expect
      .poll(async () => Object.keys(await stage.plane.placed()), { timeout: 30_000 })
      .toEqual([expect.stringMatching(/^low/), 'urgent']);
    expect(await server.metric('berth_requests_total{verb="preempt",result="ok"}')).toBeGreaterThan(0);
    const urgent = (await stage.plane.pods()).at(-1);
    expect(JSON.parse(urgent.metadata.annotations['berth/placement'])).toMatchObject({ via: 'preempted' });
  });

  test('a selector with an empty value, and weighted node preferences', async () => {
    const prefer = (...weights: number[]) => ({
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: ['fast', 'near'].map((key, index) => ({
          weight: weights[index],
          preference: nodeTerm(key, 'Exists'),
        })),
      },
    });
    await stage.create(
      node('empty', { labels: { gpu: '' } }),
      node('fast', { labels: { gpu: 'true', fast: '' } }),
      node('near', { labels: { near: '' } }),
    );
    await stage.create(
      pod('gpu', { nodeSelector: { gpu: '' } }),
      pod('speed', { affinity: prefer(80, 20) }),
      pod('distance', { affinity: prefer(20, 80) }),
    );
    await stage.start({ alone: true });
    expect(await stage.settle(3)).toEqual({ gpu: 'empty', speed: 'fast', distance: 'near' });
  });

  test('following a pod by host and by rack', async () => {
    await stage.create(
      times(4, (index) => node(`n${index}`, { labels: { rack: index < 2 ? 'one' : 'two' } })),
      pod('db', { nodeName: 'n2', cpu: '3', labels: { app: 'db' } }),
    );
    await stage.create(
      [HOST, 'rack'].map((key) =>
        pod(key === HOST ? 'host' : 'rack', { affinity: { podAffinity: required(podTerm('db', key)) } }),
      ),
    );
    await stage.start({ alone: true });
    expect(await stage.settle(3)).toEqual({ db: 'n2', host: 'n2', rack: 'n3' });
  });

  test('more anti-affine replicas than nodes', async () => {
    const apart = { labels: { app: 'db' }, affinity: { podAntiAffinity: required(podTerm('db')) } };
    await stage.create(
      times(3, (index) => node(`n${index}`)),
      times(5, (index) => pod(`db${index}`, apart)),
    );
    await stage.start({ alone: true });
    expect(perNode(await stage.settle(3))).toEqual({ n0: 1, n1: 1, n2: 1 });
    expect(await stage.verdict('db4')).toContain("3 node(s) didn't match pod anti-affinity rules");
  });

  test('the control-plane taint, and each effect', async () => {
    const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
    const tolerating = (key: string, on: string) => ({
      tolerations: [{ key, operator: 'Exists' }],
      nodeSelector: { [HOST]: on },
    });
    await stage.create([
      tainted('control', CONTROL_PLANE, 'NoSchedule'),
      tainted('evicting', 'x', 'NoExecute'),
      tainted('reluctant', 'x', 'PreferNoSchedule'),
      node('plain', { cpu: '1' }),
    ]);
    await stage.create([
      pod('admin', tolerating(CONTROL_PLANE, 'control')),
      pod('hardy', tolerating('x', 'evicting')),
      pod('intruder', tolerating('x', 'control')),
      pod('fragile', tolerating(CONTROL_PLANE, 'evicting')),
      pod('small'),
      pod('large', { cpu: '2' }),
    ]);
    await stage.start({ alone: true });
    expect(await stage.settle(4)).toEqual({ admin: 'control', hardy: 'evicting', small: 'plain', large: 'reluctant' });
  });

  test('a cordon keeps new pods off and moves none, until it is lifted', async () => {
    await stage.create(node('a', { unschedulable: true }), pod('old', { nodeName: 'a' }), pod('new'));
    await stage.start({ alone: true });
    expect(await stage.verdict('new')).toContain('1 node(s) were unschedulable');
    await stage.plane.api('PATCH', objectPath(node('a')), { spec: { unschedulable: false } });
    expect(await stage.settle(2)).toEqual({ old: 'a', new: 'a' });
  });
});
