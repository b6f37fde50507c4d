// What explain and simulate predict, against what then happens in a real cluster.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { berth } from '../support/berth.ts';
import { objectPath } from '../support/control-plane.ts';
import { Dice } from '../support/dice.ts';
import * as make from '../support/objects.ts';
import { HOST, ZONE, node, pod, podTerm, policy, required, times } from '../support/objects.ts';
import { until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { verdictOn } from '../support/scheduler.ts';
import { useEmbeddedStage } from '../support/stage.ts';

function seededCluster(seed: number) {
  const dice = new Dice(seed);
  const classes = [10, 20, 30, 40].map((value) => make.priorityClass(`s${seed}-${value}`, value));
  const nodes = times(6, (index) =>
    node(`n${index}`, {
      labels: { [ZONE]: `z${index % 3}` },
      taints: index === 5 ? [{ key: 'x', effect: 'NoSchedule' }] : [],
    }),
  );
  const running = times(18, (index) =>
    pod(`old${index}`, {
      nodeName: `n${index % 6}`,
      cpu: dice.pick('800m', '1', '1300m'),
      labels: { app: dice.pick('db', 'web', 'job') },
      priorityClassName: dice.pick(undefined, `s${seed}-10`, `s${seed}-20`),
      status: { startTime: new Date(1e12 + dice.between(0, 999) * 1e5 + index * 1000).toISOString() },
    }),
  );
  const arriving = times(16, (index) =>
    pod(`new${index}`, {
      cpu: dice.pick('300m', '1', '2', '3'),
      labels: { app: dice.pick('api', 'cache') },
      priorityClassName: `s${seed}-${[40, 30, 20, 10][index >> 2]}`,
      affinity: dice.maybe(25, () => ({ podAntiAffinity: required(podTerm('web')) })),
      tolerations: dice.maybe(30, () => [{ key: 'x', operator: 'Exists' }]),
    }),
  );
  return { objects: [classes, nodes, running, make.budget('db')], arriving };
}

/** Makes one suggested change as a user would: in the manifest, or on the node. */
async function apply(change, spec, plane) {
  const patchNode = (patch) => plane.api('PATCH', `/api/v1/nodes/${change.node}`, patch);
  const edits = {
    tolerate: () => (spec.tolerations = [...(spec.tolerations ?? []), change.taint]),
    request: () => (spec.containers[0].resources.requests[change.resource] = change.quantity),
    dropNodeSelector: () => delete spec.nodeSelector[change.key],
    dropHostPort: () => delete spec.containers[0].ports,
    softenSpread: () =>
      (spec.topologySpreadConstraints.find(({ topologyKey }) => topologyKey === change.topologyKey).whenUnsatisfiable =
        'ScheduleAnyway'),
    dropNodeAffinity: () => delete spec.affinity.nodeAffinity,
    dropPodAffinity: () => delete spec.affinity.podAffinity,
    dropPodAntiAffinity: () => delete spec.affinity.podAntiAffinity,
    uncordon: () => patchNode({ spec: { unschedulable: false } }),
    label: () => patchNode({ metadata: { labels: { [change.key]: change.value } } }),
  };
  await edits[change.type]();
}

describe.skipIf(!has('kubernetes'))('on a real cluster', () => {
  const stage = useEmbeddedStage();
  const json = async (args: string[], kubeconfig = stage.plane.kubeconfig) =>
    JSON.parse((await berth([...args, '--kubeconfig', kubeconfig, '-o', 'json'])).stdout);

  test.each([1, 2, 3])(
    'seed %i: simulate places, evicts and leaves pending the same pods as kube-scheduler with berth',
    async (seed) => {
      const { plane } = stage;
      const { objects, arriving } = seededCluster(seed);
      const rules = policy({
        filters: { MaxPodsPerDomain: { topologyKey: HOST, max: 1, groupBy: ['app'] } },
        preemption: { respectDisruptionBudgets: seed === 3 },
      });
      await stage.create(...objects);
      const before = await plane.placed();
      const report = await json([
        'simulate',
        '-f',
        plane.scratch.write('new.json', make.list(arriving)),
        '--policy',
        stage.writePolicy(rules),
      ]);
      expect([report.pending.length > 0, report.evicted.length > 0]).toEqual([true, true]);

      // These victims end at once. While it evicts in the background, kube-scheduler can then preempt a second time for
      // one pod, or miss the last victim's end and leave the pod waiting for minutes.
      await stage.start({ policy: rules, schedulerArgs: ['--feature-gates=SchedulerAsyncPreemption=false'] });
      // One at a time: in a burst, the real order depends on how fast victims end.
      for (const manifest of arriving) {
        await plane.create(manifest);
        const waits = report.pending.some(({ name }) => name === manifest.metadata.name);
        await until(
          `the outcome of ${manifest.metadata.name}`,
          async () => {
            const current = await plane.api('GET', objectPath(manifest));
            return current.spec.nodeName || (waits && verdictOn(current) && !current.status.nominatedNodeName);
          },
          40,
        );
      }
      const after = await stage.settle(0);
      expect(
        Object.keys(before)
          .filter((name) => !after[name])
          .toSorted(),
      ).toEqual(report.evicted.map(({ name }) => name).toSorted());
      expect(Object.fromEntries(Object.entries(after).filter(([name]) => !before[name]))).toEqual(
        Object.fromEntries(report.placed.map((each) => [each.name, each.node])),
      );
    },
  );

  test('each suggested fix gets the pod scheduled, on a node that it named', async () => {
    const { plane } = stage;
    const port = { ports: [{ containerPort: 80, hostPort: 80 }] };
    const nodes = [
      node('busy', { memory: '7901232Ki' }),
      node('tainted', { taints: [{ key: 'team', value: 'db', effect: 'NoSchedule' }] }),
      node('cordoned', { unschedulable: true }),
    ];
    await stage.create(
      nodes,
      pod('web', { nodeName: 'busy', cpu: '2500m', memory: '700M', labels: { app: 'web' }, container: port }),
    );
    await stage.start();
    const wishes = [
      { cpu: '3', memory: '8Gi' },
      { nodeSelector: { disk: 'ssd' } },
      { container: port, affinity: make.onNodes(make.nodeTerm(HOST, 'In', 'busy', 'gone')) },
      { affinity: { ...make.onNodes(make.nodeTerm('gpu', 'Exists')), podAntiAffinity: required(podTerm('web')) } },
      {
        affinity: { podAffinity: required(podTerm('db')) },
        topologySpreadConstraints: [make.spread('web', ZONE, 'DoNotSchedule')],
      },
    ];
    const tried = new Set();
    for (const options of wishes) {
      await stage.create(pod('stuck', options));
      await stage.verdict('stuck');
      const { fixes } = await json(['explain', 'stuck']);
      await plane.remove(pod('stuck'));
      for (const { changes, nodes: named, description } of fixes) {
        const fixed = structuredClone(pod('fixed', options));
        for (const change of changes) await apply(change, fixed.spec, plane);
        await stage.create(fixed);
        expect(named, description).toContain((await stage.settle(2)).fixed);
        await plane.remove(fixed);
        for (const each of nodes)
          await plane.api('PATCH', objectPath(each), { metadata: { labels: { disk: null } }, spec: each.spec });
        changes.forEach(({ type }) => tried.add(type));
      }
    }
    expect(tried.size).toBe(10);
  });

  test('a snapshot holds no env values, commands or secrets, and knows which kinds are empty', async () => {
    const { plane } = stage;
    const container = {
      command: ['hunter2'],
      args: ['hunter2'],
      env: [{ name: 'KEY', value: 'hunter2' }],
      livenessProbe: { exec: { command: ['hunter2'] } },
    };
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': 'hunter2', 'vault/template': 'hunter2' };
    const volumes = [
      { name: 's', secret: { secretName: 'hunter2' } },
      { name: 'data', persistentVolumeClaim: { claimName: 'data' } },
    ];
    await stage.create(
      node('a'),
      pod('p', { container, annotations, volumes }),
      make.workload('ReplicaSet', 'r', 1, { container }),
    );
    const path = join(plane.scratch.path, 'snapshot.json');
    await berth(['snapshot', path, '--kubeconfig', plane.kubeconfig]);
    expect(readFileSync(path, 'utf8')).not.toContain('hunter2');
    expect(await berth(['explain', 'p', '--snapshot', path])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('persistentvolumeclaim "data" not found'),
    });
  });
});
