// Releases as Helm and Argo CD apply them, and what their pods refer to.
import { describe, expect, test } from 'vitest';
import { node, object, pod, workload } from '../../../support/objects.ts';
import { running, withMetadata } from '../../../support/running.ts';
import { Scene } from '../../../support/scene.ts';
import { csiNode, claim, claimSpec, mounts, storageClass, volume } from '../../../support/storage-objects.ts';

const web = (template = {}, rest = {}, replicas = 1) => workload('Deployment', 'web', replicas, template, rest);
const job = (name, options = {}) =>
  object('batch/v1', 'Job', name, {
    spec: { template: { spec: pod(name, { restartPolicy: 'Never', ...options }).spec } },
  });
const noted = (manifest, annotations) => withMetadata(manifest, { annotations });
const inWave = (manifest, wave) => noted(manifest, { 'argocd.argoproj.io/sync-wave': String(wave) });
const account = (name) => object('v1', 'ServiceAccount', name);
const settings = (data, name = 'settings') => object('v1', 'ConfigMap', name, { data });
const reads = (key, kind = 'configMapKeyRef') => ({
  container: { env: [{ name: 'A', valueFrom: { [kind]: { name: 'settings', key } } }] },
});
const apply = (objects, manifests, changes) => new Scene([node('a'), ...objects]).simulate(manifests, changes);
const said = ({ workloads, refused, unjudged }) => JSON.stringify([workloads, refused, unjudged]);

describe('Helm', () => {
  const hook = (manifest, when, more = {}) => noted(manifest, { 'helm.sh/hook': when, ...more });

  test.each([
    ['pre-install', [], 2],
    ['pre-upgrade', [], 1],
    ['pre-install', running(web(), ['a']), 0],
    ['pre-upgrade', running(web(), ['a']), 1],
  ])('runs a %s hook only at its own time', (when, live, placed) => {
    expect(apply(live, [hook(job('migrate'), when), web()]).placed).toHaveLength(placed);
  });

  test.each([
    ['alpha', {}, 'ok'],
    ['runner', {}, 'failed'],
    ['runner', { 'helm.sh/hook-weight': '-1' }, 'ok'],
  ])('orders hooks by weight and then name: the account %s with %j', (name, more, result) => {
    const manifests = [
      hook(account(name), 'pre-install', more),
      hook(job('migrate', { serviceAccountName: name }), 'pre-install'),
      web(),
    ];
    expect(apply([account('default')], manifests).result).toBe(result);
  });

  test('applies nothing after a hook that sticks, and as kubectl it has no hooks', () => {
    const manifests = [hook(job('migrate', { cpu: '9' }), 'pre-install'), web()];
    const report = apply([], manifests);
    expect([report.result, report.placed, report.workloads[1].verdict]).toEqual([
      'failed',
      [],
      'is not applied, as an earlier hook or wave sticks',
    ]);
    expect(apply([], manifests, { applier: 'kubectl' }).placed).toHaveLength(1);
  });

  describe('4', () => {
    const owner = (manager, operation, spec, rest) => ({ manager, operation, fieldsV1: { 'f:spec': spec }, ...rest });
    const OWN = { 'f:selector': {}, 'f:template': {}, 'f:revisionHistoryLimit': {}, 'f:progressDeadlineSeconds': {} };
    const live = (operation, ...others) =>
      running(withMetadata(web({}, {}, 2), { managedFields: [owner('helm', operation, OWN), ...others] }), ['a', 'a']);
    const scaler = owner('kube-controller-manager', 'Update', { 'f:replicas': {} }, { subresource: 'scale' });

    test.each([
      ['Apply', 1, 'failed'],
      ['Apply', 2, 'ok'],
      ['Apply', undefined, 'ok'],
      ['Update', 1, 'ok'],
    ])('after a release by %s, %s replicas against an autoscaler that set 2 is %s', (operation, replicas, result) => {
      expect(apply(live(operation, scaler), [workload('Deployment', 'web', replicas)]).result).toBe(result);
    });

    test('does not judge a field of another manager whose value it does not keep', () => {
      const env = { 'f:env': { 'k:{"name":"A"}': { 'f:value': {} } } };
      const edit = owner('kubectl-edit', 'Update', {
        'f:template': { 'f:spec': { 'f:containers': { 'k:{"name":"main"}': env } } },
      });
      const report = apply(live('Apply', edit), [web({ container: { env: [{ name: 'A', value: 'b' }] } }, {}, 2)]);
      expect(report.unjudged).toEqual([expect.stringContaining('env[0].value is owned by kubectl-edit')]);
    });

    test('cannot change to Recreate, as Helm 3 can', () => {
      const change = [web({}, { strategy: { type: 'Recreate' } }, 2)];
      expect(['Apply', 'Update'].map((operation) => apply(live(operation), change).result)).toEqual(['failed', 'ok']);
    });
  });
});

describe('Argo CD', () => {
  test('does not reach a wave that an earlier one waits for', () => {
    const near = {
      podAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { labelSelector: { matchLabels: { app: 'db' } }, topologyKey: 'kubernetes.io/hostname' },
        ],
      },
    };
    const sync = (wave) => apply([], [inWave(web({ affinity: near }), wave), workload('Deployment', 'db', 1)]).result;
    expect([sync(-1), sync(0), sync(1)]).toEqual(['failed', 'ok', 'ok']);
  });

  test('waits in vain for a claim whose pod is in a later wave', () => {
    const sync = (wave) =>
      apply(
        [storageClass('late'), volume('other'), csiNode('a', {})],
        [inWave(claim('files', claimSpec('late')), wave), web({ volumes: mounts('files') })],
      );
    expect([sync(0).result, sync(-1).refused]).toEqual(['ok', [expect.objectContaining({ name: 'files' })]]);
  });

  test("lets a wave's Job make room for the next", () => {
    expect(apply([], [inWave(job('migrate', { cpu: '4' }), -1), web({ cpu: '4' })]).result).toBe('ok');
  });

  test('creates the namespace that the flag or an Application asks for', () => {
    const spec = { destination: { namespace: 'shop' }, syncPolicy: { syncOptions: ['CreateNamespace=true'] } };
    const application = object('argoproj.io/v1alpha1', 'Application', 'shop', { spec });
    const [known, manifests] = [[object('v1', 'Namespace', 'default')], [web({ namespace: 'shop' })]];
    expect([
      apply(known, manifests).result,
      apply(known, manifests, { namespace: 'shop', createNamespace: true }).result,
      apply([...known, application], manifests).result,
    ]).toEqual(['failed', 'ok', 'ok']);
  });
});

test('a HelmRelease is judged once it is rendered', () => {
  const release = object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'shop');
  const rendered = withMetadata(web(), { labels: { 'app.kubernetes.io/instance': 'shop' } });
  expect(
    [
      [release, web()],
      [release, rendered],
    ].map((manifests) => apply([], manifests).result),
  ).toEqual(['unjudged', 'ok']);
});

describe('a reference', () => {
  const writer = object('rbac.authorization.k8s.io/v1', 'Role', 'writer', {
    rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['create'] }],
  });
  const other = settings({}, 'kube-root-ca.crt');

  test.each([
    ['to a key that the release has', [], [settings({ a: '1' })], 'ok'],
    ['to a key that the release lacks', [], [settings({ b: '1' })], 'failed'],
    ['to a key that the cluster has', [settings({ a: '1' })], [], 'ok'],
    ['to a key that the release removes', [settings({ a: '1' })], [settings({ b: '1' })], 'failed'],
    ['to a ConfigMap that the cluster lacks', [other], [], 'failed'],
    ["to one that the release's own pods may write", [other], [writer], 'ok'],
    ['where no ConfigMap is known', [], [], 'ok'],
  ])('%s', (_, live, manifests, result) => {
    expect(apply(live, [...manifests, web(reads('a'))]).result).toBe(result);
  });

  test('to a Secret is missing only in a new namespace, where nothing asks for it', () => {
    const shop = [object('v1', 'Namespace', 'shop'), web({ ...reads('a', 'secretKeyRef'), namespace: 'shop' })];
    const certificate = object('cert-manager.io/v1', 'Certificate', 'tls', { spec: { secretName: 'settings' } });
    const known = [object('v1', 'Namespace', 'default')];
    expect(said(apply(known, shop))).toContain('there is no Secret settings in the namespace shop');
    expect([apply(known, [...shop, certificate]).ok, apply(known, [web(reads('a', 'secretKeyRef'))]).ok]).toEqual([
      true,
      true,
    ]);
  });

  test('to a custom kind needs its definition, in that version', () => {
    const spec = { group: 'example.com', names: { kind: 'Widget' }, versions: [{ name: 'v1', served: true }] };
    const definition = object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'widgets.example.com', { spec });
    const results = [
      ['example.com/v1', 'Widget'],
      ['example.com/v2', 'Widget'],
      ['example.com/v1', 'Gadget'],
    ].map(([apiVersion, kind]) => apply([definition], [object(apiVersion, kind, 'one')]).result);
    expect(results).toEqual(['ok', 'failed', 'failed']);
  });
});

test('a ConfigMap passes on a cluster whose release is known', () => {
  expect(new Scene([node('a')], undefined, { kubeVersion: '1.34' }).simulate([settings({ a: '1' })]).result).toBe('ok');
});

test('a kubelet starts no container that must not be root and is', () => {
  expect(said(apply([], [web({ securityContext: { runAsNonRoot: true, runAsUser: 0 } })]))).toContain('does not start');
});

test('a mode with a leading zero is octal, as kubectl reads it', () => {
  const text = JSON.stringify(web({ volumes: [{ name: 'v', secret: { secretName: 's', defaultMode: 511 } }] }));
  const live = running(JSON.parse(text), ['a']);
  expect(apply(live, text.replace(':511', ': 0777')).workloads[0].verdict).toBe('is unchanged');
});
