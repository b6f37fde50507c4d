// simulate's verdicts on seeded random changes, against what kubectl or Helm, the API server, its webhooks, the controllers
// and kube-scheduler then do. GATE_SEEDS=300 runs more of them, and prints the shares that are wrong or not judged.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { loadManifests, openCluster, simulate } from '../../src/index.ts';
import { groupBy } from '../../src/util/collections.ts';
import { ControlPlane, objectPath } from '../support/control-plane.ts';
import { startControllers } from '../support/controllers.ts';
import { helm } from '../support/helm.ts';
import { list, node, object, pod, times, workload } from '../support/objects.ts';
import { inParallel, run, until } from '../support/processes.ts';
import { hasProgram, program } from '../support/programs.ts';
import { OPT_IN, RESTRICTED, randomRelease } from '../support/random-release.ts';
import { Scheduler, stockConfig } from '../support/scheduler.ts';
import { addSidecar, startInjector } from '../support/webhook.ts';

const [FIRST, SEEDS] = [Number(process.env.GATE_FIRST_SEED ?? 0), Number(process.env.GATE_SEEDS ?? 20)];
const AT_ONCE = 50;
const QUIET_MS = 2500;
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const isLive = ({ metadata, status }) => !metadata.deletionTimestamp && status.phase !== 'Succeeded';
const isOfW = ({ metadata }) => metadata.labels?.app === 'w';

/** Whether the workload's controller counts it as done. One that is held on purpose has only to have its pods. */
function isDone({ kind, metadata, spec, status }, pods) {
  if (kind === 'Job') return spec.suspend || status.succeeded === spec.completions;
  if (status.observedGeneration !== metadata.generation) return false;
  if (kind === 'StatefulSet' && status.replicas !== spec.replicas) return false;
  const own = pods.filter(isOfW).filter(isLive);
  const strategy = spec.strategy ?? spec.updateStrategy;
  const isHeld = spec.paused || strategy.type === 'OnDelete';
  const wanted = kind === 'DaemonSet' ? status.desiredNumberScheduled : spec.replicas;
  const updated = status.updatedNumberScheduled ?? status.updatedReplicas ?? 0;
  const hasAll =
    kind === 'DaemonSet'
      ? status.numberReady === wanted
      : own.length === wanted && (status.readyReplicas ?? 0) === wanted;
  return (
    hasAll &&
    own.every((each) => each.spec.nodeName) &&
    (isHeld || updated >= wanted - (strategy.rollingUpdate?.partition ?? 0))
  );
}

async function play(cases) {
  const plane = await ControlPlane.start(['--disable-admission-plugins=TaintNodesByCondition', '--allow-privileged'], {
    hasControllers: true,
  });
  const dead = new Set();
  let isHolding = true;
  const controllers = startControllers(plane, {
    more: ['serviceaccount', 'taint-eviction-controller', 'persistentvolume-binder'],
    ignores: ({ metadata, spec }) =>
      dead.has(spec.nodeName) || (isHolding && metadata.name === 'ending' && metadata.deletionTimestamp),
    finishes: ({ spec }) => spec.restartPolicy !== 'Always',
  });
  const scheduler = await Scheduler.start(plane, { ...stockConfig(plane), podMaxBackoffSeconds: 1 });
  const injectors = [];
  onTestFinished(async () => {
    await Promise.all(injectors.map((each) => each.stop()));
    await Promise.all([controllers.stop(), scheduler.stop(), plane.stop()]);
  });
  const kubectl = (...args) =>
    run(program('kubectl'), ['--kubeconfig', plane.kubeconfig, `--cache-dir=${plane.scratch.path}`, ...args]);
  const fileOf = (name, manifests) => plane.scratch.write(`${name}.json`, list(manifests));

  const byApplier = (wanted) => cases.filter(({ applier }) => applier === wanted);
  /** Returns whether Helm has taken the release. */
  async function release(namespace, manifests) {
    const chart = join(plane.scratch.path, namespace);
    await mkdir(join(chart, 'templates'), { recursive: true });
    await writeFile(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: w\nversion: 1.0.0\n');
    await writeFile(
      join(chart, 'templates', 'all.yaml'),
      manifests.map((each) => JSON.stringify(each, undefined, 1)).join('\n---\n'),
    );
    return (await helm(['upgrade', '--install', 'w', chart, '-n', namespace], undefined, plane.kubeconfig)).code === 0;
  }
  const selecting = (label) => ({ namespaceSelector: { matchLabels: { [label]: 'seen' } } });
  function inject(each) {
    const { injects } = cases.find(({ namespace }) => namespace === each.at('metadata').at('namespace').value);
    if (injects === 'sidecar') return addSidecar(each, '1');
    each.at('spec').object().securityContext = RESTRICTED.securityContext;
    for (const container of each.at('spec').at('containers').items())
      container.object().securityContext = {
        ...RESTRICTED.container.securityContext,
        ...container.at('securityContext').value,
      };
    return undefined;
  }

  async function quiet() {
    let [last, since] = ['', Date.now()];
    for (; Date.now() - since < QUIET_MS; await sleep(500)) {
      const state = (await plane.pods())
        .map(({ metadata, spec, status }) => [metadata.uid, metadata.deletionTimestamp, spec.nodeName, status.phase])
        .join();
      if (state !== last) [last, since] = [state, Date.now()];
    }
  }
  /** What the node lifecycle controller does, without its 50 seconds of grace. */
  async function fail(name) {
    dead.add(name);
    await plane.api('PATCH', `/api/v1/nodes/${name}/status`, {
      status: { conditions: [{ type: 'Ready', status: 'Unknown' }] },
    });
    const taints = ['NoSchedule', 'NoExecute'].map((effect) => ({ key: 'node.kubernetes.io/unreachable', effect }));
    await plane.api('PATCH', `/api/v1/nodes/${name}`, { spec: { taints } });
    for (const each of (await plane.pods()).filter(({ spec }) => spec.nodeName === name))
      await plane
        .api('PATCH', `${objectPath(each)}/status`, { status: { conditions: [{ type: 'Ready', status: 'False' }] } })
        .catch(() => undefined);
  }

  const namespaceOf = ({ namespace, injects, hasNewInjector }) =>
    object('v1', 'Namespace', namespace, {
      metadata: { labels: { old: injects && 'seen', new: hasNewInjector ? 'seen' : undefined } },
    });
  await plane.createAll([...cases, { namespace: 'others', hasNewInjector: true }].map(namespaceOf), [
    node('others', { labels: { seed: 'others' } }),
    ...cases.flatMap(({ nodes, storage }) => [...nodes, ...storage]),
  ]);
  injectors.push(await startInjector(plane, 'old', inject, selecting('old')));
  await until(
    'the accounts',
    async () =>
      (await plane.list('v1', 'ServiceAccount')).filter(({ metadata }) => metadata.namespace.startsWith('seed-'))
        .length === cases.length,
  );
  const ending = cases.flatMap(({ namespace, nodes, hasEndingPod }) =>
    hasEndingPod
      ? pod('ending', { namespace, cpu: '1', nodeName: nodes[0].metadata.name, terminationGracePeriodSeconds: 600 })
      : [],
  );
  await plane.createAll(ending);
  expect(
    (
      await kubectl(
        'apply',
        '-f',
        fileOf('first', [
          object('v1', 'ConfigMap', 'never-empty'),
          ...byApplier('kubectl').flatMap(({ first }) => first),
        ]),
      )
    ).stderr,
  ).toBe('');
  await inParallel(byApplier('helm'), 2, async ({ namespace, first }) =>
    expect(await release(namespace, first)).toBe(true),
  );
  await quiet();
  await inParallel(cases, 8, async ({ namespace, first, later, podSecurity, patch, deadNode }) => {
    if (deadNode) await fail(deadNode);
    if (patch) await plane.api('PATCH', objectPath(first.at(-1)), patch);
    if (podSecurity)
      await plane.api('PATCH', `/api/v1/namespaces/${namespace}`, {
        metadata: { labels: { 'pod-security.kubernetes.io/enforce': podSecurity } },
      });
    await plane.createAll(later);
  });
  for (const each of ending) await plane.api('DELETE', objectPath(each));
  await quiet();
  const optIn = (each) => each.at('metadata').at('labels').at(OPT_IN).present && addSidecar(each, '1');
  injectors.push(await startInjector(plane, 'new', optIn, selecting('new')));
  await plane.create(workload('Deployment', 'newer', 1, { namespace: 'others', nodeSelector: { seed: 'others' } }));
  await quiet();

  const opened = await openCluster({ kubeconfig: plane.kubeconfig });
  const before = await plane.pods();
  const forecasts = [];
  for (const { namespace, change } of cases) {
    const manifests = change.apply && (await loadManifests([fileOf(namespace, change.apply)]));
    forecasts.push(
      simulate(opened, { manifests, drain: change.drain && [change.drain], lose: change.lose && [change.lose] }),
    );
  }

  const taken = new Map();
  await Promise.all([
    inParallel(
      byApplier('helm').filter(({ change }) => change.apply),
      2,
      async ({ namespace, change }) => {
        taken.set(namespace, await release(namespace, change.apply));
      },
    ),
    kubectl(
      'apply',
      ...byApplier('kubectl').flatMap(({ namespace, change }) =>
        change.apply ? ['-f', fileOf(namespace, change.apply)] : [],
      ),
    ),
    ...cases.map(({ change }) => change.lose && fail(change.lose)),
    ...cases.map(({ change }) => change.drain && kubectl('cordon', change.drain)),
  ]);
  isHolding = false;

  /** As kubectl drain does, which would wait five seconds between its tries. */
  async function drain() {
    const drained = new Set(cases.map(({ change }) => change.drain));
    const leaving = (await plane.pods()).filter(
      ({ metadata, spec }) =>
        spec.nodeName && drained.has(spec.nodeName) && metadata.ownerReferences?.[0].kind !== 'DaemonSet',
    );
    const evict = (each) =>
      plane.api('POST', `${objectPath(each)}/eviction`, {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { name: each.metadata.name },
      });
    const results = await Promise.allSettled(leaving.filter(isLive).map(evict));
    return { leaving, hasEvicted: results.some(({ status }) => status === 'fulfilled') };
  }

  async function observe() {
    let left;
    do {
      left = await drain();
      await quiet();
    } while (left.hasEvicted);
    const [pods, had] = [await plane.pods(), before].map((all) => groupBy(all, ({ metadata }) => metadata.namespace));
    const running = (all, lost) =>
      all.filter(
        (each) =>
          isOfW(each) &&
          isLive(each) &&
          each.spec.nodeName &&
          (each.spec.nodeName !== lost || each.metadata.ownerReferences[0].kind === 'DaemonSet'),
      ).length;
    const results = [];
    for (const { namespace, change } of cases) {
      const [now = [], then = []] = [pods.get(namespace), had.get(namespace)];
      const count = running(now, change.lose);
      const [manifest] = change.apply ?? [];
      const stored = manifest && (await plane.api('GET', objectPath(manifest)).catch(() => undefined));
      const isAccepted =
        stored && taken.has(namespace)
          ? taken.get(namespace)
          : stored &&
            isDeepStrictEqual(
              JSON.parse(stored.metadata.annotations[LAST_APPLIED]).spec,
              JSON.parse(JSON.stringify(manifest.spec)),
            );
      const isBlocked = left.leaving.some(({ spec }) => spec.nodeName === change.drain);
      // Which of a workload's pending replicas gets a node is chance, so only their number counts.
      const pendingIn = (all) => all.filter(({ spec }) => !spec.nodeName).length;
      const ok = manifest
        ? Boolean(isAccepted) && isDone(stored, now)
        : !isBlocked && count >= running(then) && pendingIn(now) <= pendingIn(then);
      results.push({ ok, count, before: running(then), isAccepted, status: JSON.stringify(stored?.status) });
    }
    return results;
  }

  const differences = (results) =>
    cases.flatMap(({ namespace }, index) => {
      const [{ result, workloads }, real] = [forecasts[index], results[index]];
      const own = workloads.filter((each) => each.namespace === namespace);
      const count = own.find(({ name }) => name === 'w')?.after ?? real.before;
      const isSame = result === 'unjudged' || ((result === 'ok') === real.ok && count === real.count);
      return isSame ? [] : { namespace, result, count, real, verdicts: own.map(({ verdict }) => verdict) };
    });
  // A controller that was refused backs off, so a quiet cluster may not be done.
  let wrong = differences(await observe());
  for (let tries = 0; tries < 4 && wrong.length > 0; tries++) wrong = differences(await observe());
  return { wrong, results: forecasts.map(({ result }) => result) };
}

describe.skipIf(!hasProgram('kube-controller-manager'))('simulate', () => {
  const batches = groupBy(
    times(SEEDS, (index) => FIRST + index),
    (seed) => seed - ((seed - FIRST) % AT_ONCE),
  );
  test.for([...batches])('has the real verdict and count, or none, from seed %i', async ([, seeds]) => {
    const { wrong, results } = await play(seeds.map(randomRelease));
    const count = (all, result) => all.filter((each) => each === result).length;
    const falsely = (result) =>
      wrong.filter((each) => each.result === result && each.real.ok !== (result === 'ok')).length;
    if (process.env.GATE_SEEDS)
      console.log(
        `${seeds.length} seeds: ${count(results, 'ok')} ok, ${count(results, 'unjudged')} not judged, ${falsely('ok')} false oks, ${falsely('failed')} false failures, ${wrong.length} differ`,
      );
    expect(wrong).toEqual([]);
    expect(Math.min(count(results, 'ok'), count(results, 'failed'))).toBeGreaterThan(seeds.length / 10);
  });
});
