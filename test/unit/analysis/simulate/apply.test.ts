import { describe, expect, test } from 'vitest';
import { explain } from '../../../../src/analysis/explain/explain-with-moves.ts';
import { capacity } from '../../../../src/analysis/simulate/capacity.ts';
import { controller, node, object, pod, times, workload } from '../../../support/objects.ts';
import { manifestsOf, Scene } from '../../../support/scene.ts';

const nodes = times(3, (index) => node(`n${index}`));
const web = (replicas, template = {}, rest = {}) => workload('Deployment', 'web', replicas, template, rest);
const quota = (hard, rest = {}) => object('v1', 'ResourceQuota', 'team', { spec: { hard, ...rest } });
const verdicts = ({ workloads }) => workloads.map(({ verdict }) => verdict);

/** The Deployment with its ReplicaSet and pods, one to a node. */
function running(deployment) {
  const { replicas, template } = deployment.spec;
  const labels = { ...template.metadata.labels, 'pod-template-hash': 'h1' };
  const spec = { ...deployment.spec, template: { ...template, metadata: { ...template.metadata, labels } } };
  return [
    deployment,
    object('apps/v1', 'ReplicaSet', 'web-h1', { metadata: controller('Deployment', 'web'), spec }),
    ...times(replicas, (index) => ({
      ...pod(`web-h1-${index}`, { labels, owner: 'web-h1' }),
      spec: { ...template.spec, nodeName: `n${index % 3}` },
    })),
  ];
}

const apply = (objects, manifests, changes = {}) => new Scene([...nodes, ...objects]).simulate(manifests, changes);
const annotated = (manifest, annotations) => ({ ...manifest, metadata: { ...manifest.metadata, annotations } });

describe('a Deployment that runs', () => {
  test.each([
    ['the same', web(3), 'is unchanged'],
    ['without replicas', web(undefined), 'is unchanged'],
    ['with a default spelled out', web(3, { dnsPolicy: 'ClusterFirst' }), 'is unchanged'],
    ['with a quantity in other units', web(3, { cpu: '0.1' }), 'is unchanged'],
    ['with more replicas', web(5), 'scales from 3 to 5'],
    ['with a limit', web(3, { limits: { cpu: '1' } }), 'rolls out to 3 pods'],
    ['with a label', web(3, { labels: { tier: 'front' } }), 'rolls out to 3 pods'],
    ['with an env value', web(3, { container: { env: [{ name: 'A', value: 'b' }] } }), 'rolls out to 3 pods'],
  ])('applied %s', (_, manifest, verdict) => {
    expect(verdicts(apply(running(web(3)), [manifest]))).toEqual([verdict]);
  });

  test('sticks without room to surge, and --additional puts the pods on top', () => {
    const [objects, next] = [running(web(3, { cpu: '3' })), [web(3, { cpu: '3500m' })]];
    const report = apply(objects, next);
    expect([report.ok, report.evicted, report.pending.length]).toEqual([false, [], 1]);
    expect(verdicts(report)[0]).toContain('its rollout sticks with 0 of 3 updated, as maxUnavailable is 0');
    expect(apply(objects, next, { additional: true }).pending).toHaveLength(3);
  });

  test('with only its pods in the dump, berth says what it cannot compare', () => {
    const scene = new Scene([...nodes, ...running(web(3)).slice(2)]);
    expect(verdicts(scene.simulate([web(3)]))).toEqual(['is unchanged']);
    expect(scene.warnings).toEqual([expect.stringContaining('cannot see a change to env')]);
  });
});

describe('admission', () => {
  const limits = (item) => object('v1', 'LimitRange', 'range', { spec: { limits: [{ type: 'Container', ...item }] } });

  test.each([
    ['a count of pods', quota({ pods: '2' }), 2, 'pods is 2 of 2'],
    ['a sum of requests', quota({ 'requests.cpu': '250m' }), 2, 'requests.cpu is 200m of 250m, and it needs 100m'],
    ['a quota on limits that are not set', quota({ 'limits.cpu': '9' }), 0, 'to set limits.cpu'],
    ['a maximum', limits({ max: { cpu: '50m' } }), 0, 'cpu'],
  ])('%s keeps pods from being created', (_, rule, placed, reason) => {
    const report = apply([rule], [web(3)]);
    expect([report.ok, report.placed.length, report.notCreated.length]).toEqual([false, placed, 3 - placed]);
    expect(report.notCreated[0].reason).toContain(reason);
  });

  test("a quota's scope leaves other pods alone", () => {
    expect(apply([quota({ pods: '0' }, { scopes: ['BestEffort'] })], [web(3)]).placed).toHaveLength(3);
  });

  test('a request for an extended resource tolerates its taint, and berth says that it assumes so', () => {
    const gpu = 'example.com/gpu';
    const scene = new Scene([node('gpu', { capacity: { [gpu]: '1' }, taints: [{ key: gpu, effect: 'NoSchedule' }] })]);
    expect(scene.simulate([web(1, { limits: { [gpu]: '1' } })]).placed).toHaveLength(1);
    expect(scene.warnings).toEqual([expect.stringContaining('ExtendedResourceToleration')]);
  });
});

test.each([
  ['test', 3],
  ['pre-delete', 3],
  ['pre-upgrade', 3],
  ['pre-install', 4],
])("Helm's %s hook leaves a first install its room", (hook, placed) => {
  const report = apply([], [annotated(pod('hook', { cpu: '4' }), { 'helm.sh/hook': hook }), web(3, { cpu: '3' })]);
  expect([report.ok, report.placed.length]).toEqual([true, placed]);
});

test.each([
  ['PreSync', 4, 0],
  ['PostSync', 3, 1],
  ['SyncFail', 3, 0],
  ['PreSync, Skip', 3, 0],
])("Argo CD's %s hook runs in its phase", (hook, placed, pending) => {
  const manifest = annotated(pod('hook', { cpu: '4' }), { 'argocd.argoproj.io/hook': hook });
  const report = apply([], [manifest, web(3, { cpu: '3' })]);
  expect([report.placed.length, report.pending.length]).toEqual([placed, pending]);
});

test("Argo CD replaces a Sync hook's Job, whose template could not change", () => {
  const job = (cpu, annotations) =>
    annotated(
      object('batch/v1', 'Job', 'migrate', {
        spec: { template: { spec: pod('p', { cpu, restartPolicy: 'Never' }).spec } },
      }),
      annotations,
    );
  const refusals = (annotations) => apply([job('1', annotations)], [job('2', annotations)]).refused.length;
  expect([refusals({}), refusals({ 'argocd.argoproj.io/hook': 'Sync' })]).toEqual([1, 0]);
});

test('a pod that was pending before fails only a run that is about it', () => {
  const stuck = [pod('huge', { cpu: '9' })];
  const report = apply(stuck, [web(1)]);
  expect([report.ok, report.pending]).toEqual([true, [expect.objectContaining({ name: 'huge', preexisting: true })]]);
  expect([apply(stuck, [], { drain: ['n0'] }).ok, apply(stuck, []).ok]).toEqual([true, false]);
});

test.each([
  [{ canary: {} }, true],
  [{ canary: { trafficRouting: { nginx: {} }, dynamicStableScale: true } }, true],
  [{ canary: { trafficRouting: { nginx: {} }, maxUnavailable: 3 } }, false],
  [{ blueGreen: { activeService: 'web' } }, false],
])('with room for one more pod, a Rollout with %j ends: %s', (strategy, ends) => {
  const asRollout = (each) =>
    JSON.parse(JSON.stringify(each).replaceAll('"Deployment"', '"Rollout"'), (_, value) =>
      value?.kind === 'Rollout' ? { ...value, apiVersion: 'argoproj.io/v1alpha1' } : value,
    );
  const live = running(web(5, { cpu: '2' }, { strategy })).map(asRollout);
  expect(apply(live, [asRollout(web(5, { cpu: '1900m' }, { strategy }))]).ok).toBe(ends);
});

test("Argo's Rollout is judged, and manifests without pods pass", () => {
  const rollout = { ...web(4, { cpu: '3' }), apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' };
  expect(apply([], [rollout]).pending).toHaveLength(1);
  expect(apply([], [object('v1', 'ConfigMap', 'settings')])).toMatchObject({ ok: true, result: 'ok', unjudged: [] });
});

describe('capacity', () => {
  test.each([
    ['free cpu', [], 9, '3 Insufficient cpu'],
    ['a quota', [quota({ pods: '5' })], 2, 'ResourceQuota team'],
    ['pods that are pending already', [pod('first', { cpu: '3' })], 6, '3 Insufficient cpu'],
  ])('is bounded by %s', (_, objects, more, summary) => {
    const scene = new Scene([...nodes, ...running(web(3, { cpu: '1' })), ...objects]);
    expect(capacity(scene.opened, 'deploy/web')).toEqual([
      {
        namespace: 'default',
        kind: 'Deployment',
        name: 'web',
        more,
        afterMaxWait: 0,
        summary: expect.stringContaining(summary),
      },
    ]);
  });

  test('counts each workload of a file by itself, and preempts nobody', () => {
    const scene = new Scene([...nodes, pod('low', { nodeName: 'n0', cpu: '4', priority: -5 })]);
    const answers = capacity(scene.opened, manifestsOf([web(1, { cpu: '1' }), pod('solo', { cpu: '2' })]));
    expect(answers.map(({ more }) => more)).toEqual([8, 4]);
  });
});

describe('explain for many pods', () => {
  const pending = (owner, count, options) => times(count, (index) => pod(`${owner}-${index}`, { owner, ...options }));
  const groups = (objects, subject) =>
    explain(new Scene([...nodes, ...objects]).opened, subject).map(({ owner, pods, notCreated }) => [
      owner.name,
      notCreated ?? pods.length,
    ]);
  const stuck = [
    ...pending('big', 2, { cpu: '9', labels: { size: 'big' } }),
    ...pending('picky', 30, { nodeSelector: { disk: 'ssd' }, namespace: 'shop' }),
  ];

  test.each([
    [{ allNamespaces: true }, ['picky', 30], ['big', 2]],
    [{}, ['big', 2]],
    [{ allNamespaces: true, selector: '!size' }, ['picky', 30]],
    ['rs/big', ['big', 2]],
  ])('%j gives one answer for each owner', (subject, ...expected) => {
    expect(groups(stuck, subject)).toEqual(expected);
  });

  test('includes a workload whose pods a quota refuses', () => {
    expect(groups([...running(web(3)).slice(0, 3), quota({ pods: '1' })], {})).toEqual([['web', 2]]);
  });
});
