// Gang and Backfill behind a real kube-scheduler.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { berth } from '../support/berth.ts';
import { startControllers } from '../support/controllers.ts';
import { Dice } from '../support/dice.ts';
import { GANG, gpuPod, group, inOne, placedOn, rack, withFilters } from '../support/jobs.ts';
import { object, times, workload } from '../support/objects.ts';
import { freePort, until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { useStage } from '../support/stage.ts';
import { startWebhook } from '../support/webhook.ts';

describe.skipIf(!has('kubernetes'))('groups', () => {
  const stage = useStage();
  const nodesOf = async (app: string) =>
    Object.entries(await stage.plane.placed())
      .flatMap(([name, node]) => (name.startsWith(`${app}-`) && node ? node : []))
      .toSorted();
  const reach = (app: string, count: number, seconds = 30) =>
    until(`${count} placed pods of ${app}`, async () => (await nodesOf(app)).length === count, seconds, 100);
  const end = (app: string) =>
    stage.plane.api('DELETE', `/api/v1/namespaces/default/pods?labelSelector=app%3D${app}&gracePeriodSeconds=0`);

  test('under churn, with berth killed again and again, no job is left in part', async () => {
    const dice = new Dice(Number(process.env.SEEDS ?? 3));
    const options = { policy: GANG, port: await freePort() };
    await stage.create(rack('a', 4), rack('b', 6));
    let server = await stage.start(options);
    const jobs = times(24, (index) => ({ app: `job${index}`, size: dice.pick(2, 3, 4, 4), firstAt: 0, isDone: false }));
    const submitting = (async () => {
      for (const [index, { app, size }] of jobs.entries()) {
        await stage.create(group(app, size, inOne('rack', app)));
        await sleep(dice.between(0, 60));
        if (index % 6 !== 3) continue;
        await server.child.stop('SIGKILL');
        server = await stage.berth(options);
      }
    })();
    let longestInPart = 0;
    const step = async () => {
      const placed = Object.entries(await stage.plane.placed()).filter(([, node]) => node);
      for (const each of jobs.filter(({ isDone }) => !isDone)) {
        const count = placed.filter(([name]) => name.startsWith(`${each.app}-`)).length;
        if (count > 0) longestInPart = Math.max(longestInPart, Date.now() - (each.firstAt ||= Date.now()));
        if (count === each.size) each.isDone = Boolean(await end(each.app));
      }
      return jobs.every(({ isDone }) => isDone);
    };
    await Promise.all([submitting, until('every job to have run', step, 100, 300)]);
    // A restart takes some seconds, and kube-scheduler backs off for up to ten.
    expect(longestInPart).toBeLessThan(25_000);
  }, 150_000);

  test('after a start, a group that was left in part gets its nodes before any other pod', async () => {
    await stage.create(rack('a', 3), gpuPod('lone-0', 8));
    await sleep(1100);
    await stage.create(placedOn(group('half', 3), 'a1'));
    await stage.start({ policy: GANG });
    await reach('half', 3);
    expect(await nodesOf('lone')).toEqual([]);
  });

  test('a group behind the gate leaves it whole, also where kube-scheduler samples the nodes', async () => {
    const gated = { schedulingGates: [{ name: 'berth/policy' }] };
    await stage.create(times(60, (index) => rack(`r${index}x`, 4)).flat(), rack('z', 6));
    const server = await stage.start({ policy: GANG });
    await stage.create(
      group('fits', 6, { ...gated, ...inOne('rack', 'fits') }),
      group('huge', 7, { ...gated, ...inOne('rack', 'huge') }),
    );
    await reach('fits', 6);
    await until('one group to wait', async () => (await server.metric('berth_waiting_groups')) === 1);
    const stillGated = (await stage.plane.pods())
      .filter(({ spec }) => spec.schedulingGates)
      .map(({ metadata }) => metadata.labels.app);
    expect(stillGated).toEqual(times(7, () => 'huge'));
  });

  test('a member whose bind fails keeps its node, and takes another when that is deleted', async () => {
    let refuses = true;
    await stage.create(rack('a', 2));
    await startWebhook(stage, 'pods/binding', (request) => (refuses && request.name === 'g-1' ? 'not now' : undefined));
    await stage.start({ policy: GANG });
    await stage.create(group('g', 2));
    await reach('g', 1);
    await stage.create(gpuPod('lone-0', 8));
    expect(await stage.verdict('lone-0')).toMatch(/^0\/2 nodes/);
    await end('lone');
    const [taken] = await nodesOf('g');
    await stage.plane.api('DELETE', `/api/v1/nodes/${taken === 'a1' ? 'a2' : 'a1'}`);
    await stage.create(rack('b', 1));
    refuses = false;
    await reach('g', 2);
    expect(await nodesOf('g')).toEqual([taken, 'b1']);
  });

  test('a reload of the policy holds a group back, and lets it go', async () => {
    await stage.create(rack('a', 2));
    await stage.start({ policy: withFilters({ Gang: true, Expression: { expression: "node.name != 'a2'" } }) });
    await stage.create(group('g', 2));
    expect(await stage.verdict('g-1')).toMatch(
      /group default.g (has no room for|waits until it has) all of its 2 pods/,
    );
    stage.writePolicy(GANG);
    await reach('g', 2);
  });

  test('preemption is for the whole group or not at all, and spares other groups', async () => {
    const urgent = { priorityClassName: 'urgent' };
    const lone = placedOn(
      times(3, (index) => gpuPod(`low-${index}`, 8)),
      'a1',
      'b1',
      'b2',
    );
    await stage.create(rack('a', 1), rack('b', 2), rack('c', 2), lone, placedOn(group('train', 2), 'c1', 'c2'));
    await stage.start({ policy: GANG });
    await stage.create(
      group('never', 3, { ...urgent, ...inOne('rack', 'never') }),
      group('big', 2, { ...urgent, ...inOne('rack', 'big') }),
    );
    await reach('big', 2);
    expect(await Promise.all(['low', 'train', 'big'].map(nodesOf))).toEqual([['a1'], ['c1', 'c2'], ['b1', 'b2']]);
  });

  test('the size comes from a PodGroup, and room is kept for workers that an operator makes later', async () => {
    const define = (apiGroup, version, kind) =>
      object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${kind.toLowerCase()}s.${apiGroup}`, {
        spec: {
          group: apiGroup,
          scope: 'Namespaced',
          names: { kind, plural: `${kind.toLowerCase()}s` },
          versions: [
            {
              name: version,
              served: true,
              storage: true,
              schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
            },
          ],
        },
      });
    const definitions = [
      define('scheduling.x-k8s.io', 'v1alpha1', 'PodGroup'),
      define('kubeflow.org', 'v1', 'PyTorchJob'),
    ];
    const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
    await stage.create(rack('a', 3));
    for (const each of definitions) await stage.plane.api('POST', path, each);
    stage.keep({
      stop: () => Promise.all(definitions.map((each) => stage.plane.api('DELETE', `${path}/${each.metadata.name}`))),
    });
    const template = { spec: gpuPod('w', 8).spec };
    const metadata = { namespace: 'default' };
    for (const each of [
      object('scheduling.x-k8s.io/v1alpha1', 'PodGroup', 'g', { metadata, spec: { minMember: 4 } }),
      object('kubeflow.org/v1', 'PyTorchJob', 'torch', {
        metadata,
        spec: { pytorchReplicaSpecs: { Master: { template }, Worker: { replicas: 2, template } } },
      }),
    ])
      await until('the kind to be served', () => stage.plane.create(each));
    await stage.start({ policy: GANG });
    await stage.create(
      times(4, (index) => gpuPod(`g-${index}`, 8, { labels: { 'scheduling.x-k8s.io/pod-group': 'g' } })),
    );
    const member = (name, role) =>
      gpuPod(name, 8, {
        labels: { 'training.kubeflow.org/job-name': 'torch', 'training.kubeflow.org/replica-type': role },
        metadata: {
          ownerReferences: [
            { apiVersion: 'kubeflow.org/v1', kind: 'PyTorchJob', name: 'torch', uid: 'torch', controller: true },
          ],
        },
      });
    await stage.create(member('torch-0', 'master'));
    await reach('torch', 1);
    await stage.create(gpuPod('lone-0', 8));
    await stage.verdict('lone-0');
    for (const index of [1, 2]) {
      await stage.create(member(`torch-${index}`, 'worker'));
      await reach('torch', 1 + index);
    }
    expect(await Promise.all(['g', 'lone'].map(nodesOf))).toEqual([[], []]);
  });

  test('a group that stays in part gets an Event, and counts in a metric', async () => {
    await stage.create(rack('a', 1), placedOn(group('half', 2), 'a1'));
    const server = await stage.start({ policy: GANG, timing: { partialGroupMs: 500 } });
    await stage.create(gpuPod('any-0', 0));
    const { note } = await until('an Event', async () =>
      (await stage.plane.list('events.k8s.io/v1', 'Event')).find(({ reason }) => reason === 'GroupPlacedInPart'),
    );
    expect([note, await server.metric('berth_partial_groups')]).toEqual([
      expect.stringContaining('only 1 of its 2 pods'),
      1,
    ]);
  });

  test('a hold outlasts a restart, and ends when its job goes', async () => {
    const options = { policy: withFilters({ Gang: true, Backfill: { after: '1s' } }), port: await freePort() };
    await stage.create(rack('a', 1), gpuPod('first-0', 4, { nodeName: 'a1' }), gpuPod('big-0', 8));
    const server = await stage.start(options);
    await until('a hold', async () => (await server.metric('berth_held_nodes')) === 1);
    await server.child.stop('SIGKILL');
    await stage.berth(options);
    await stage.create(gpuPod('late-0', 1));
    expect(await stage.verdict('late-0')).toMatch('held for a job that has waited longer');
    await end('big');
    await reach('late', 1);
  });

  test('rebalance --apply clears a rack for a job, which then starts there', async () => {
    await stage.create(rack('a', 1), rack('b', 2), rack('c', 1));
    const policy = withFilters({ Gang: true });
    await stage.start({ policy });
    stage.keep(startControllers(stage.plane));
    await stage.create(
      workload('Deployment', 'web', 4, {
        requests: gpuPod('w', 1).spec.containers[0].resources.requests,
        limits: { 'nvidia.com/gpu': '1' },
      }),
    );
    await reach('web', 4);
    await stage.create(group('big', 2, inOne('rack', 'big')));
    await stage.verdict('big-1');
    const { code, stdout, stderr } = await berth([
      'rebalance',
      '--apply',
      '--for',
      'PodGroup/big',
      '--kubeconfig',
      stage.plane.kubeconfig,
      '--policy',
      stage.writePolicy(policy),
    ]);
    expect([code, await nodesOf('big')], stdout + stderr).toEqual([0, ['b1', 'b2']]);
  });

  test('replay starts the same jobs in the same order, and at about the same time', async () => {
    // Only the first job in the queue has a hold, and kube-scheduler tries the others in any order. So no two of those
    // compete for the same free nodes here.
    const rows = [
      [0, 9, 1, 4],
      [1, 5, 2, 8],
      [2, 4, 3, 8],
      [5, 3, 1, 2],
      [7, 3, 1, 8],
      [8, 2, 3, 8],
    ];
    // REPLAY_SCALE=10 makes it a run of three minutes.
    const scale = Number(process.env.REPLAY_SCALE ?? 1);
    const jobs = rows.map(([submit, duration, pods, gpus], index) => ({
      app: `j${index}`,
      submit: scale * submit,
      duration: scale * duration,
      pods,
      gpus,
    }));
    const policy = withFilters({ Gang: true, Backfill: { after: `${1500 * scale}ms`, maxShare: 100 } });
    await stage.create(rack('a', 3));
    await stage.start({ policy });
    await stage.create(gpuPod('warm-0', 0));
    await reach('warm', 1);
    const trace = stage.plane.scratch.write(
      'jobs.csv',
      ['name,submit,duration,pods,gpus', ...jobs.map((each) => Object.values(each).join())].join('\n'),
    );
    const { stdout } = await berth([
      'replay',
      trace,
      '--kubeconfig',
      stage.plane.kubeconfig,
      '--policy',
      stage.writePolicy(policy),
      '-o',
      'json',
    ]);
    const foretold = JSON.parse(stdout).jobs.map(({ start }) => start);
    const began = Date.now();
    const real = await Promise.all(
      jobs.map(async ({ app, submit, duration, pods, gpus }) => {
        await sleep(1000 * submit);
        await stage.create(group(app, pods, {}, gpus));
        await reach(app, pods, 60 * scale);
        const start = (Date.now() - began) / 1000;
        await sleep(1000 * duration).then(() => end(app));
        return start;
      }),
    );
    // Jobs that are foretold for the same moment may come in any order.
    const overtaken = foretold.filter((start, index) =>
      foretold.some((other, at) => other > start && real[at] < real[index]),
    );
    expect(overtaken, `${foretold.join()} against ${real.join()}`).toEqual([]);
    expect(Math.max(...real.map((start, index) => Math.abs(start - foretold[index])))).toBeLessThan(8);
  }, 600_000);
});
