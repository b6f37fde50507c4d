// Large enough for kube-scheduler to offer a sample, and set up as the manual says.
import { describe, expect, test } from 'vitest';
import { HOST, ZONE, node, pod, podTerm, policy, required, spread, times } from '../support/objects.ts';
import { untilLogged } from '../support/probes.ts';
import { until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { perNode, useEmbeddedStage } from '../support/stage.ts';

const base = { percentageOfNodesToScore: 10 };
const only = (expression: string) => policy({ filters: { Expression: { expression } } });
const nodes = (labelsOf = (_index: number) => ({})) =>
  times(300, (index) => node(`n${index}`, { labels: labelsOf(index) }));

describe.skipIf(!has('kubernetes'))('with sampling on', () => {
  const stage = useEmbeddedStage();
  const untilPlaced = (count: number) =>
    until(`${count} placed pods`, async () => Object.keys(await stage.plane.placed()).length >= count, 60);

  test.for(['decide', 'advise'] as const)(
    'pods are steered to the one node that fits each, and evict nobody: %s',
    async (mode) => {
      await stage.create(nodes(), node('taken'), pod('low', { cpu: '4', nodeName: 'taken' }));
      const rules = only("node.name == pod.labels['wants'] || node.name == 'taken'");
      const server = await stage.startWithConfig({ mode, policy: rules, base });
      const wishes = { p0: 'n150', p1: 'n50', p2: 'n160', p3: 'n60', p4: 'n250', p5: 'n260' };
      for (const [name, wants] of Object.entries(wishes)) {
        await stage.create(pod(name, { cpu: '4', labels: { wants }, priorityClassName: 'urgent' }));
      }
      await untilPlaced(7);
      expect(await stage.plane.placed()).toEqual({ ...wishes, low: 'taken' });
      expect(await untilLogged(server, 'refused every node')).toContain('0/100 nodes');
      expect(await server.metric('berth_wakeups_total{result="sent"}')).toBeGreaterThan(0);
    },
  );

  test.for(['decide', 'advise'] as const)('delegated anti-affinity and spread hold in a burst: %s', async (mode) => {
    const apart = {
      affinity: { podAntiAffinity: required(podTerm('db', HOST)) },
      topologySpreadConstraints: [spread('db', ZONE, 'DoNotSchedule')],
    };
    await stage.create(
      nodes((index) => ({ [ZONE]: index < 5 ? 'small' : 'large' })),
      times(15, (index) => pod(`p${index}`, { labels: { app: 'db' }, ...apart })),
    );
    const server = await stage.startWithConfig({ mode, base, settings: { delegateFilters: true } });
    await untilPlaced(11);
    const used = Object.keys(perNode(await stage.settle(11)));
    expect([used.length, used.filter((name) => /^n[0-4]$/.test(name)).length]).toEqual([11, 5]);
    expect(await server.metric('berth_rejections_total{rule="PodTopologySpread"}')).toBeGreaterThan(0);
    expect((await server.metric('berth_requests_total{verb="prioritize",result="ok"}')) === 0).toBe(mode === 'decide');
  });

  test('gated pods cost kube-scheduler no attempt until the policy has a place for them', async () => {
    const gated = { labels: { app: 'job' }, schedulingGates: [{ name: 'berth/policy' }] };
    await stage.create(
      node('a'),
      times(20, (index) => pod(`p${index}`, gated)),
    );
    const server = await stage.startWithConfig({
      policy: policy({ filters: { MaxPodsPerDomain: { topologyKey: HOST, max: 2, groupBy: ['app'] } } }),
    });
    await stage.settle(2);
    await stage.create(node('b'));
    expect(perNode(await stage.settle(4))).toEqual({ a: 2, b: 2 });
    expect([
      await server.metric('berth_gated_pods'),
      await server.metric('berth_gate_removals_total{result="sent"}'),
    ]).toEqual([16, 4]);
  });
});
