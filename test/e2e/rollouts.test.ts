// simulate's forecast of an apply, against what the real controllers and kube-scheduler then do.
import { isDeepStrictEqual } from 'node:util';
import { describe, expect, test } from 'vitest';
import { loadManifests, openCluster, simulate } from '../../src/index.ts';
import { objectPath } from '../support/control-plane.ts';
import { startControllers } from '../support/controllers.ts';
import { HOST, list, node, object, podTerm, required, times, workload } from '../support/objects.ts';
import { until } from '../support/processes.ts';
import { hasProgram } from '../support/programs.ts';
import { Scheduler, stockConfig, verdictOn } from '../support/scheduler.ts';
import { useStage } from '../support/stage.ts';

const rolling = (maxSurge, maxUnavailable) => ({ rollingUpdate: { maxSurge, maxUnavailable } });
const apart = { affinity: { podAntiAffinity: required(podTerm('web', HOST)) } };
const parallel = { podManagementPolicy: 'Parallel' };
const huge = { cpu: '9' };

/** Each runs on three nodes of 4 cpu of its own. The first version has `replicas` pods, and all of them fit. */
const CASES = {
  'room-to-surge': { kind: 'Deployment', replicas: 4 },
  'no-room-to-surge': { kind: 'Deployment', replicas: 3, both: { cpu: '3' } },
  'one-unavailable': { kind: 'Deployment', replicas: 3, both: { cpu: '3' }, spec: { strategy: rolling(0, 1) } },
  'anti-affinity': { kind: 'Deployment', replicas: 3, both: apart },
  'too-large': { kind: 'Deployment', replicas: 8, next: huge },
  'too-large-by-counts': { kind: 'Deployment', replicas: 5, next: huge, spec: { strategy: rolling(3, 2) } },
  'too-large-and-scaled': { kind: 'Deployment', replicas: 2, to: 8, next: huge },
  'grows-out-of-room': { kind: 'Deployment', replicas: 6, next: { cpu: '3' }, spec: { strategy: rolling(1, 2) } },
  recreate: { kind: 'Deployment', replicas: 3, both: { cpu: '3' }, spec: { strategy: { type: 'Recreate' } } },
  'recreate-too-large': { kind: 'Deployment', replicas: 2, next: huge, spec: { strategy: { type: 'Recreate' } } },
  'scaled-down': { kind: 'Deployment', replicas: 3, to: 2, both: { cpu: '3' } },
  'replicas-left-out': { kind: 'Deployment', replicas: 3, to: undefined },
  'over-quota': { kind: 'Deployment', replicas: 2, quota: { pods: '2' } },
  'set-in-order': { kind: 'StatefulSet', replicas: 3, both: { cpu: '3' } },
  'set-too-large': { kind: 'StatefulSet', replicas: 3, next: huge },
  'set-scaled-up': { kind: 'StatefulSet', replicas: 2, to: 5, both: { cpu: '3' } },
  'set-parallel': { kind: 'StatefulSet', replicas: 2, to: 5, both: { cpu: '3' }, spec: parallel },
  'set-partition': { kind: 'StatefulSet', replicas: 3, spec: { updateStrategy: { rollingUpdate: { partition: 2 } } } },
  daemons: { kind: 'DaemonSet', replicas: 3, both: { cpu: '3' } },
  'daemons-too-large': { kind: 'DaemonSet', replicas: 3, next: huge },
  'daemons-surge': { kind: 'DaemonSet', replicas: 3, both: { cpu: '3' }, spec: { updateStrategy: rolling(1, 0) } },
};

/** The versions differ in env, which only the template's digest shows. The probe and port get the API server's defaults. */
function manifestOf(namespace: string, version: 'old' | 'new') {
  const { kind, replicas, both, next, spec, ...rest } = CASES[namespace];
  const container = {
    env: [
      { name: 'VERSION', value: version },
      { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
    ],
    ports: [{ containerPort: 80 }],
    readinessProbe: { httpGet: { port: 80 } },
  };
  const template = {
    namespace,
    nodeSelector: { namespace },
    container,
    volumes: [{ name: 'config', configMap: { name: 'web' } }],
    ...both,
  };
  const count = kind === 'DaemonSet' ? undefined : version === 'new' && 'to' in rest ? rest.to : replicas;
  return workload(kind, 'web', count, { ...template, ...(version === 'new' && next) }, spec);
}

describe.skipIf(!hasProgram('kube-controller-manager'))('simulate -f', () => {
  const stage = useStage();
  const namespaces = Object.keys(CASES);
  const forecast = async (version) =>
    simulate(await openCluster({ kubeconfig: stage.plane.kubeconfig }), {
      manifests: await loadManifests([
        stage.plane.scratch.write('app.json', list(namespaces.map((each) => manifestOf(each, version)))),
      ]),
    });
  const byNamespace = (describeOne) => Object.fromEntries(namespaces.map((each) => [each, describeOne(each)]));

  async function observed() {
    const pods = await stage.plane.pods();
    return byNamespace((namespace) => {
      const own = pods.filter(({ metadata }) => metadata.namespace === namespace);
      const running = (version) =>
        own.filter(({ spec, status }) => status.phase === 'Running' && spec.containers[0].env[0].value === version);
      return { old: running('old').length, new: running('new').length, pending: own.filter(verdictOn).length };
    });
  }

  test('foretells where each rollout ends', async () => {
    for (const namespace of namespaces) {
      await stage.create(
        object('v1', 'Namespace', namespace),
        times(3, (index) => node(`${namespace}-${index}`, { labels: { namespace } })),
        manifestOf(namespace, 'old'),
      );
    }
    stage.keep(startControllers(stage.plane));
    stage.keep(await Scheduler.start(stage.plane, stockConfig(stage.plane)));
    const atFirst = byNamespace((each) => ({ old: CASES[each].replicas, new: 0, pending: 0 }));
    await expect.poll(observed, { timeout: 60_000, interval: 300 }).toEqual(atFirst);
    for (const [namespace, { quota: hard }] of Object.entries(CASES))
      if (hard) await stage.create(object('v1', 'ResourceQuota', 'quota', { metadata: { namespace }, spec: { hard } }));
    await until('the quota to count the pods', async () =>
      (await stage.plane.list('v1', 'ResourceQuota')).every(({ status }) =>
        isDeepStrictEqual(status.used, status.hard),
      ),
    );

    const again = await forecast('old');
    expect(new Set(again.workloads.map(({ verdict }) => verdict))).toEqual(new Set(['is unchanged']));

    const report = await forecast('new');
    const foretold = byNamespace((namespace) => {
      const count = (pods) => pods.filter((each) => each.namespace === namespace).length;
      const running = CASES[namespace].replicas - count(report.evicted) + count(report.placed);
      // A Deployment that is scaled up too places pods of both versions.
      const { verdict } = report.workloads.find((each) => each.namespace === namespace);
      const updated = Number(/sticks with (\d+) of/.exec(verdict)?.[1] ?? count(report.placed));
      return { old: running - updated, new: updated, pending: count(report.pending) };
    });
    for (const each of namespaces)
      await stage.plane.api('PATCH', objectPath(manifestOf(each, 'new')), manifestOf(each, 'new'));
    await expect.poll(observed, { timeout: 90_000, interval: 300 }).toEqual(foretold);

    // The controllers' own accounts: a rollout that berth calls done is done, and no other is.
    const isDone = ({ kind, metadata, spec, status }) =>
      status.observedGeneration === metadata.generation &&
      (kind === 'DaemonSet'
        ? status.updatedNumberScheduled === 3 && status.numberReady === 3
        : status.readyReplicas === spec.replicas &&
          status.updatedReplicas === spec.replicas - (spec.updateStrategy?.rollingUpdate.partition ?? 0));
    const accounts = async () =>
      Object.fromEntries(
        await Promise.all(
          namespaces.map(async (each) => [
            each,
            isDone(await stage.plane.api('GET', objectPath(manifestOf(each, 'new')))),
          ]),
        ),
      );
    await expect
      .poll(accounts, { timeout: 20_000, interval: 300 })
      .toEqual(Object.fromEntries(report.workloads.map(({ namespace, ok }) => [namespace, ok])));
    expect(await observed()).toEqual(foretold);
  });
});
