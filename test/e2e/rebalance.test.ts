import { describe, expect, it } from 'vitest';
import { BERTH, berth, withTiming } from '../support/berth.ts';
import { startControllers } from '../support/controllers.ts';
import { FaultProxy } from '../support/fault-proxy.ts';
import { HOST, ZONE, budget, node, pod, policy, times, workload } from '../support/objects.ts';
import { filter } from '../support/probes.ts';
import { Child, run, until } from '../support/processes.ts';
import { has, program } from '../support/programs.ts';
import { perNode, useStage } from '../support/stage.ts';
import { startWebhook } from '../support/webhook.ts';
const RESERVATION = 'berth/reservation';
const zoned = (...names) => names.map((name) => node(name, { labels: { [ZONE]: name[0] } }));
const capOf = (max) => policy({ filters: { MaxPodsPerDomain: { topologyKey: ZONE, max, groupBy: ['app'] } } });
const perZone = (placed) => perNode(Object.fromEntries(Object.entries(placed).map(([name, at]) => [name, at[0]])));

describe.skipIf(!has('kubernetes'))('rebalance, with the real controllers', () => {
  const stage = useStage();
  const flags = (...args) => ['--kubeconfig', stage.plane.kubeconfig, '-o', 'json', ...args];
  const reserved = async () =>
    (await stage.plane.list('v1', 'Node')).filter(({ metadata }) => metadata.annotations?.[RESERVATION]);

  async function answer(...args) {
    const { code, stdout, stderr } = await berth(['rebalance', ...flags(...args)]);
    expect(stdout, stderr).not.toBe('');
    return { code, ...JSON.parse(stdout) };
  }

  /** Flags for a run that is kept waiting, once it has written `count` reservations, until `act` is done. */
  async function onceReserved(count, act) {
    const proxy = await FaultProxy.start(stage.plane);
    const hold = async (call) => {
      (await call.send()).resume();
      if (fault.calls.length === count) await act();
      call.response.end('{}');
    };
    const fault = proxy.on(({ url }) => url.pathname.startsWith('/api/v1/nodes/'), hold, count);
    return ['--apply', '--kubeconfig', proxy.kubeconfig];
  }

  /** Starts the workloads in zone a, and then adds zone b and the policy. Returns the policy's flags. */
  async function lopsided(rules, count, workloads, options = {}) {
    stage.keep(startControllers(stage.plane));
    await stage.create(zoned('a1', 'a2'), workloads);
    const server = await stage.startWithConfig({ policy: policy(), ...options });
    await stage.settle(count);
    await stage.create(zoned('b1', 'b2', 'b3'));
    const file = stage.writePolicy(rules);
    server.child.signal('SIGHUP');
    await until('the reload', () => server.metric('berth_policy_reloads_total{result="ok"}'));
    return { server, withPolicy: ['--policy', file] };
  }

  it('lands each replacement where the plan said, within the budget, with two runs at once', async () => {
    const strict = { ...budget('web'), spec: { minAvailable: 3, selector: { matchLabels: { app: 'web' } } } };
    const workloads = [workload('Deployment', 'web', 4), workload('StatefulSet', 'db', 3), strict];
    // In advise mode kube-scheduler breaks ties at random, so only the reservation can decide the node.
    const { server, withPolicy } = await lopsided(capOf(2), 7, workloads, { mode: 'advise' });
    const gauge = () => server.metric('berth_violations{rule="MaxPodsPerDomain"}');
    await until('the gauge to count the surplus', async () => (await gauge()) === 3);
    await until('the budget', async () => (await answer(...withPolicy)).ok);
    const plan = await answer(...withPolicy);

    let fewestReady = Infinity;
    const countReady = async () => {
      const ready = (await stage.plane.pods()).filter(
        ({ metadata, status }) =>
          metadata.labels.app === 'web' && status.phase === 'Running' && !metadata.deletionTimestamp,
      );
      fewestReady = Math.min(fewestReady, ready.length);
    };
    const watching = setInterval(() => void countReady(), 50);
    const runs = await Promise.all(times(2, () => answer('--apply', ...withPolicy)));
    clearInterval(watching);

    const [idle, busy] = runs.toSorted((a, b) => a.moves.length - b.moves.length);
    expect([idle.code, idle.moves, busy.code, plan.moves.length]).toEqual([0, [], 0, 3]);
    expect(busy.moves).toMatchObject(plan.moves);
    const placed = await stage.plane.placed();
    expect(busy.moves.map(({ replacement }) => placed[replacement])).toEqual(plan.moves.map(({ to }) => to));
    expect([perZone(placed), fewestReady >= 3 && fewestReady <= 4, await reserved()]).toEqual([
      { a: 4, b: 3 },
      true,
      [],
    ]);
    await until('the gauge to fall', async () => (await gauge()) === 0);
  });

  it('undoes its reservation when it is interrupted, and that of a killed run when it runs again', async () => {
    const { withPolicy } = await lopsided(capOf(1), 2, [workload('Deployment', 'web', 2)]);
    const stoppedBy = async (signal) => {
      const args = await onceReserved(1, () => child.signal(signal));
      const child = stage.keep(
        new Child(
          process.execPath,
          [BERTH, 'rebalance', ...flags(...args, ...withPolicy)],
          withTiming({ leaseMs: 3000 }),
        ),
      );
      return { code: await child.ended, output: child.lines.join() };
    };
    const before = await stage.plane.placed();
    const { code, output } = await stoppedBy('SIGTERM');
    expect([code, output, await reserved()]).toEqual([1, expect.stringContaining('it was interrupted'), []]);
    expect(await stage.plane.placed()).toEqual(before);

    await stoppedBy('SIGKILL');
    const [left] = await reserved();
    expect(Date.parse(JSON.parse(left.metadata.annotations[RESERVATION]).expires) - Date.now()).toBeLessThan(60_000);
    expect((await answer('--apply', ...withPolicy)).code).toBe(0);
    expect([perZone(await stage.plane.placed()), await reserved()]).toEqual([{ a: 1, b: 1 }, []]);
  });

  it('evicts nothing if it is interrupted while it takes the lease, and outlasts one failed renewal', async () => {
    const { withPolicy } = await lopsided(capOf(1), 2, [workload('Deployment', 'web', 2)]);
    const before = await stage.plane.placed();
    const proxy = await FaultProxy.start(stage.plane);
    const args = ['--apply', '--kubeconfig', proxy.kubeconfig, ...withPolicy];
    const interrupt = async (call) => {
      child.signal('SIGINT');
      await until('the signal to be heard', () => child.lines.join().includes('interrupted'));
      await call.pass();
    };
    proxy.on(({ url }) => url.pathname.includes('/leases'), interrupt, 1);
    const child = stage.keep(new Child(process.execPath, [BERTH, 'rebalance', ...flags(...args)]));
    expect([await child.ended, child.lines.join()]).toEqual([1, expect.stringContaining('it was interrupted')]);
    expect(await stage.plane.placed()).toEqual(before);

    const isRenewal = ({ body }) => String(body).includes('/spec/renewTime');
    const fault = proxy.on(isRenewal, (call) => call.refuse(500, 'etcd is slow'), 1);
    expect([(await answer(...args)).code, fault.calls.length]).toEqual([0, 1]);
  });

  it('evicts nothing while the running berth has another policy', async () => {
    await lopsided(capOf(2), 2, [workload('Deployment', 'web', 2)]);
    const before = await stage.plane.placed();
    const other = stage.plane.scratch.write('other.yaml', capOf(1));
    expect(await answer('--apply', '--policy', other)).toMatchObject({
      code: 1,
      stopped: expect.stringContaining('give both the same'),
    });
    expect([await stage.plane.placed(), await reserved()]).toEqual([before, []]);
  });

  it('tells a webhook of a dry run, and ends its run although nobody reads its output', async () => {
    const { withPolicy } = await lopsided(capOf(2), 4, [workload('Deployment', 'web', 4)]);
    const dryRuns = [];
    await startWebhook(stage, 'pods/eviction', ({ dryRun }) => void dryRuns.push(dryRun));
    const command = [process.execPath, BERTH, 'rebalance', ...flags('--apply', ...withPolicy)];
    const { stdout } = await run('sh', ['-c', '"$@" 2>&1 | head -1', 'sh', ...command]);
    const lease = await stage.plane.api(
      'GET',
      '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/berth-rebalance',
    );
    expect([stdout, dryRuns]).toEqual([expect.stringContaining('[1/2] moving'), [true, false, true, false]]);
    expect([perZone(await stage.plane.placed()), await reserved(), lease.spec.holderIdentity]).toEqual([
      { a: 2, b: 2 },
      [],
      '',
    ]);
  });

  it("leaves a controller's fresh taint alone, and acts on one from kubectl", async () => {
    await stage.create(
      zoned('a1', 'a2', 'b1'),
      ['a1', 'a2'].map((nodeName) => pod(nodeName, { nodeName, owner: nodeName })),
    );
    const taints = [{ key: 'restarting', effect: 'NoSchedule' }];
    await stage.plane.api('PATCH', '/api/v1/nodes/a1?fieldManager=operator', { spec: { taints } });
    await run(program('kubectl'), [
      '--kubeconfig',
      stage.plane.kubeconfig,
      'taint',
      'node',
      'a2',
      'retired:NoSchedule',
    ]);
    expect((await answer('--downtime')).moves).toMatchObject([{ from: 'a2', to: 'b1' }]);
  });

  it('leaves the pods of a node alone whose label a controller has removed, and notes since when', async () => {
    await stage.create(zoned('a1', 'b1'), pod('p', { nodeName: 'a1', owner: 'p', nodeSelector: { gpu: 'yes' } }));
    const label = (name, gpu) =>
      stage.plane.api('PATCH', `/api/v1/nodes/${name}?fieldManager=agent`, { metadata: { labels: { gpu } } });
    for (const [name, gpu] of [
      ['a1', 'yes'],
      ['b1', 'yes'],
      ['a1', null],
    ])
      await label(name, gpu);
    expect(await answer('--downtime', '--apply')).toMatchObject({ code: 0, moves: [] });
    const { metadata } = await stage.plane.api('GET', '/api/v1/nodes/a1');
    expect(Object.keys(JSON.parse(metadata.annotations['berth/missing-labels']))).toEqual(['gpu']);
    expect((await answer('--downtime', '--settled-label', 'gpu')).moves).toMatchObject([{ from: 'a1', to: 'b1' }]);
  });

  it("undoes a killed run's cordon, but not once an operator has cordoned that node", async () => {
    const left = { metadata: { annotations: { 'berth/emptying': 'true' } }, spec: { unschedulable: true } };
    await stage.create(
      zoned('a1', 'a2'),
      ['a1', 'a2'].map((nodeName) => pod(nodeName, { nodeName })),
    );
    for (const name of ['a1', 'a2']) await stage.plane.api('PATCH', `/api/v1/nodes/${name}?fieldManager=berth`, left);
    for (const verb of ['uncordon', 'cordon'])
      await run(program('kubectl'), ['--kubeconfig', stage.plane.kubeconfig, verb, 'a2']);
    await answer('--apply');
    const nodes = await stage.plane.list('v1', 'Node');
    expect(nodes.map(({ metadata, spec }) => [spec.unschedulable, metadata.annotations])).toEqual([
      [undefined, undefined],
      [true, undefined],
    ]);
  });

  it('skips a move that the cluster no longer allows', async () => {
    const { withPolicy } = await lopsided(capOf(2), 4, [workload('Deployment', 'web', 4)]);
    const before = await stage.plane.placed();
    const cordon = (name) => stage.plane.api('PATCH', `/api/v1/nodes/${name}`, { spec: { unschedulable: true } });
    const args = await onceReserved(1, () => Promise.all(['b1', 'b2', 'b3'].map(cordon)));
    expect(await answer(...args, ...withPolicy)).toMatchObject({
      code: 1,
      moves: [],
      skipped: expect.arrayContaining([
        expect.objectContaining({ reason: expect.stringContaining('were unschedulable') }),
      ]),
    });
    expect([await stage.plane.placed(), await reserved()]).toEqual([before, []]);
  });

  it('keeps freed nodes empty while it works, and wakes a pod that an expired reservation held back', async () => {
    stage.keep(startControllers(stage.plane));
    await stage.create(zoned('a1', 'a2', 'a3'), workload('Deployment', 'web', 3));
    const server = await stage.startWithConfig();
    await stage.settle(3);
    const args = await onceReserved(2, async () => {
      const isKept = async (name) =>
        (await filter(server, pod('probe', { metadata: { uid: 'probe' } }), name)).NodeNames.length === 0;
      for (const { metadata } of await reserved())
        await until('berth to see the reservation', () => isKept(metadata.name));
      await stage.create(pod('latecomer'));
      await stage.settle(4);
    });
    expect(await answer('--free-nodes', '--less-spread', ...args)).toMatchObject({ code: 0, freedNodes: [{}, {}] });
    const placed = await stage.settle(4);
    expect(new Set(Object.values(placed)).size).toBe(1);

    const expires = Date.now() + 3000;
    const annotations = { [RESERVATION]: JSON.stringify({ expires: new Date(expires) }) };
    await stage.create(node('kept', { annotations }), pod('held', { nodeSelector: { [HOST]: 'kept' } }));
    await until('the pod to be placed', async () => (await stage.plane.placed()).held);
    expect(Date.now()).toBeGreaterThan(expires);
  });

  it('keeps a split through a scale-down, and leaves the cost that a user set', async () => {
    const scores = { CapacitySplit: { label: ZONE, shares: { a: 70, b: 30 }, weight: 20 } };
    const cost = 'controller.kubernetes.io/pod-deletion-cost';
    stage.keep(startControllers(stage.plane));
    await stage.create(zoned('a1', 'a2', 'b1', 'b2'));
    await stage.startWithConfig({ policy: policy({ scores, deletionCost: true }) });
    await stage.create(workload('Deployment', 'web', 20));
    expect(perZone(await stage.settle(20))).toEqual({ a: 14, b: 6 });
    await stage.plane.api('PATCH', '/apis/apps/v1/namespaces/default/deployments/web', { spec: { replicas: 10 } });
    await until('ten pods', async () => (await stage.plane.pods()).length === 10);
    expect(perZone(await stage.plane.placed())).toEqual({ a: 7, b: 3 });

    await stage.create(pod('own', { owner: 'other', annotations: { [cost]: '7' } }));
    await stage.settle(11);
    expect((await stage.plane.pods()).find(({ metadata }) => metadata.name === 'own').metadata.annotations[cost]).toBe(
      '7',
    );
  });
});
