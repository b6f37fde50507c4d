// What the API server would refuse, and what berth admits that it cannot tell.
import { describe, expect, test } from 'vitest';
import { planInSteps } from '../../../../src/analysis/rebalance/plan.ts';
import { rebalance } from '../../../../src/analysis/rebalance/rebalance.ts';
import { redact } from '../../../../src/cluster/snapshot/redact.ts';
import { finish } from '../../../../src/util/steps.ts';
import { claimTemplate, deviceClass, exactly, slice } from '../../../support/device-objects.ts';
import { INVALID_MANIFESTS, POD_SECURITY_CASES, VALID_MANIFESTS } from '../../../support/invalid-manifests.ts';
import { node, object, pod, policy, service, workload } from '../../../support/objects.ts';
import { running, withMetadata } from '../../../support/running.ts';
import { Scene, ago, WAIVED } from '../../../support/scene.ts';
import {
  boundClaim,
  claim,
  claimSpec,
  csiDriver,
  mounts,
  storageClass,
  volume,
} from '../../../support/storage-objects.ts';

const nodes = [node('a'), node('b')];
const apply = (objects, manifests, changes = {}) => new Scene([...nodes, ...objects]).simulate(manifests, changes);
const web = (template = {}, rest = {}, replicas = 1) => workload('Deployment', 'web', replicas, template, rest);
const namespace = (name, labels = {}) => object('v1', 'Namespace', name, { metadata: { labels } });
const enforcing = (level) => namespace('default', { 'pod-security.kubernetes.io/enforce': level });
const quota = (hard, used?) => object('v1', 'ResourceQuota', 'team', { spec: { hard }, status: { used } });
const job = (template = {}, rest = {}) =>
  object('batch/v1', 'Job', 'once', {
    spec: { template: { spec: pod('p', { restartPolicy: 'Never', ...template }).spec }, ...rest },
  });
const hook = (manifest) => withMetadata(manifest, { annotations: { 'helm.sh/hook': 'pre-install' } });
const asSnapshot = (objects) => objects.map((each) => JSON.parse(JSON.stringify(redact(each, each, []))));

describe('validation', () => {
  test.each(INVALID_MANIFESTS)('blames %s (row %#)', (field, manifest) => {
    expect(apply([], [manifest])).toMatchObject({
      result: 'failed',
      placed: [],
      refused: [{ reason: expect.stringContaining(field), source: expect.stringMatching(/^app.yaml:1:\d+$/) }],
    });
  });

  test.each(VALID_MANIFESTS)('passes a $kind (row %#)', (manifest) =>
    expect(apply([], [manifest]).refused).toEqual([]),
  );

  test("names the line, and the chart's template", () => {
    const text = `---\n# Source: shop/templates/a.yaml\n${JSON.stringify(web())}\n---\n# Source: shop/templates/job.yaml\napiVersion: batch/v1\nkind: Job\nmetadata: {name: j}\nspec:\n  template:\n    spec:\n      restartPolicy: Always\n      containers: [{name: c, image: i}]\n`;
    expect(apply([], text).workloads[0].source).toBe('app.yaml:12:22 (shop/templates/job.yaml)');
  });
});

describe.each([
  ['a dump', (objects) => objects],
  ['a snapshot', asSnapshot],
])('a change to what %s has', (_, stored) => {
  const set = (rest) =>
    workload(
      'StatefulSet',
      'db',
      0,
      {},
      { serviceName: 'db', volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec('') }], ...rest },
    );
  const bound = [
    storageClass('fixed', { reclaimPolicy: 'Delete' }),
    withMetadata(claim('data', claimSpec('fixed', '2Gi', { volumeName: 'v' })), {
      annotations: { 'pv.kubernetes.io/bind-completed': 'yes' },
    }),
  ];
  const growing = [bound[0], { ...bound[1], status: { phase: 'Bound', capacity: { storage: '1Gi' } } }];

  test('may lower a request that the volume has not reached', () =>
    expect(apply(stored(growing), [claim('data', claimSpec('fixed', '1500Mi'))]).refused).toEqual([]));

  test.each([
    ['spec.selector', [web()], web({ labels: { tier: 'a' } }, { selector: { matchLabels: { tier: 'a' } } })],
    ['spec.serviceName', [set({})], set({ serviceName: 'other' })],
    ['spec.podManagementPolicy', [set({ podManagementPolicy: 'Parallel' })], set({})],
    [
      'spec.volumeClaimTemplates',
      [set({})],
      set({ volumeClaimTemplates: [{ metadata: { name: 'data', labels: { chart: '2' } }, spec: claimSpec('') }] }),
    ],
    ['spec.template', [job()], job({ nodeSelector: { a: 'b' } })],
    ['spec.template', [job({}, { suspend: true })], job({ cpu: '2' })],
    ['cannot shrink', bound, claim('data', claimSpec('fixed', '1Gi'))],
    ['cannot shrink', growing, claim('data', claimSpec('fixed', '1Gi'))],
    ['allowVolumeExpansion', bound, claim('data', claimSpec('fixed', '3Gi'))],
    ['volumeBindingMode', bound, storageClass('fixed', { volumeBindingMode: 'Immediate' })],
  ])('is refused for %s', (reason, objects, manifest) => {
    expect(apply(stored(objects), [manifest]).refused).toMatchObject([{ reason: expect.stringContaining(reason) }]);
  });

  test('is not refused for what the API server filled in, or for moving a Job that has not started', () => {
    const filled = {
      podManagementPolicy: 'OrderedReady',
      volumeClaimTemplates: [
        {
          apiVersion: 'v1',
          kind: 'PersistentVolumeClaim',
          metadata: { name: 'data', creationTimestamp: null },
          spec: { ...claimSpec('', '1024Mi'), volumeMode: 'Filesystem' },
          status: { phase: 'Pending' },
        },
      ],
    };
    const report = apply(stored([set(filled), job({}, { suspend: true })]), [
      set({}),
      job({ tolerations: [{ operator: 'Exists' }] }, { suspend: false }),
    ]);
    expect(report).toMatchObject({ result: 'ok', placed: [{ name: 'once-0' }] });
  });

  const tolerating = { tolerations: [{ key: 'team', operator: 'Exists' }] };
  const appliedAs = (last, [top, ...rest]) =>
    stored([
      withMetadata(top, { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(last) } }),
      ...rest,
    ]);
  const onTainted = (objects, manifest) =>
    new Scene([node('t', { taints: [{ key: 'team', effect: 'NoSchedule' }] }), ...objects]).simulate([manifest]);

  test('keeps what was patched in, and removes what only the last manifest had', () => {
    const live = running(web(tolerating), ['t']);
    const next = web({ container: { image: 'nginx:2' } });
    expect(onTainted(appliedAs(web(), live), web()).workloads).toMatchObject([{ verdict: 'is unchanged' }]);
    expect(onTainted(appliedAs(web(), live), next).result).toBe('ok');
    expect(onTainted(appliedAs(web(tolerating), live), next).result).toBe('failed');
    expect(onTainted(appliedAs(web(), running(web({}, { paused: true }), ['t'])), next).workloads[0].verdict).toMatch(
      /paused/,
    );
  });

  test("keeps a StatefulSet's default rollingUpdate, which OnDelete must remove", () => {
    const live = appliedAs(set({}), [
      set({ updateStrategy: { type: 'RollingUpdate', rollingUpdate: { partition: 0 } } }),
    ]);
    const resultOf = (more) => apply(live, [set({ updateStrategy: { type: 'OnDelete', ...more } })]).result;
    expect([resultOf({}), resultOf({ rollingUpdate: null })]).toEqual(['failed', 'ok']);
  });

  test('undoes an edit to a field that the manifest states, even one that a snapshot leaves out', () => {
    const [stated, edited] = ['1', '2'].map((value) => web({ container: { env: [{ name: 'A', value }] } }));
    expect(apply(appliedAs(stated, running(edited, ['a'])), [stated]).workloads).toMatchObject([
      { verdict: 'rolls out to 1 pod' },
    ]);
  });

  test("goes by Helm's own fields, so a count that an autoscaler took over stays", () => {
    const [top, ...rest] = running(web({}, {}, 3), ['a', 'a', 'b']);
    const afterOwning = (spec) =>
      apply(
        stored([withMetadata(top, { managedFields: [{ manager: 'helm', fieldsV1: { 'f:spec': spec } }] }), ...rest]),
        [web({}, { replicas: undefined })],
      ).workloads[0].after;
    expect([afterOwning({ 'f:replicas': {} }), afterOwning({ 'f:selector': {} })]).toEqual([1, 3]);
  });

  test.each(POD_SECURITY_CASES)('lets a drained pod come back only up to the level %s (row %#)', (level, options) => {
    const isBack = (enforced) =>
      apply(stored([enforcing(enforced), ...running(web(options), ['a'])]), [], { drain: ['a'] }).placed.length === 1;
    expect([isBack('baseline'), isBack('restricted')]).toEqual([level !== 'privileged', level === 'restricted']);
  });
});

test('a namespace or an account must exist, unless the dump has none at all', () => {
  const [inShop, asRobot] = [web({ namespace: 'shop' }), web({ serviceAccountName: 'robot' })];
  const known = [namespace('default'), object('v1', 'ServiceAccount', 'default')];
  expect(apply(known, [inShop]).refused[0].reason).toMatch('there is no namespace shop');
  expect(apply(known, [asRobot]).notCreated[0].reason).toMatch('there is no ServiceAccount robot');
  expect(apply(known, [inShop, asRobot, namespace('shop'), object('v1', 'ServiceAccount', 'robot')]).result).toBe('ok');
  const bare = new Scene(nodes);
  expect([bare.simulate([inShop, asRobot]).result, ...new Set(bare.warnings)]).toEqual([
    'ok',
    expect.stringContaining('no Namespace objects'),
    expect.stringContaining('no ServiceAccount objects'),
  ]);
});

describe('a quota', () => {
  test('counts objects, the ReplicaSet of a new revision included', () => {
    expect(
      apply([quota({ 'count/deployments.apps': '1' }), workload('Deployment', 'old', 0)], [web()]).refused[0].reason,
    ).toMatch('count/deployments.apps is 1 of 1');
    expect(
      apply([quota({ 'count/replicasets.apps': '1' }), ...running(web(), ['a'])], [web({ cpu: '1' })]).workloads[0]
        .verdict,
    ).toMatch('a new ReplicaSet would exceed');
    const balancer = { ...service('web'), spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } };
    expect(apply([quota({ 'services.loadbalancers': '0' }), service('old')], [web(), balancer]).refused).toMatchObject([
      { kind: 'Service' },
    ]);
  });

  test('leaves a kind that berth does not read unjudged when it is full', () => {
    const resultAt = (used) =>
      apply([quota({ configmaps: '2' }, { configmaps: used })], [web(), object('v1', 'ConfigMap', 'c')]).result;
    expect([resultAt('1'), resultAt('2')]).toEqual(['ok', 'unjudged']);
  });

  test('counts devices by class', () => {
    const objects = [
      deviceClass('gpu'),
      slice('a', [{}, {}, {}, {}]),
      claimTemplate('two', { requests: [exactly('r', { count: 2 })] }),
      quota({ 'gpu.deviceclass.resource.k8s.io/devices': '3' }),
    ];
    const report = apply(objects, [web({ resourceClaims: [{ name: 'g', resourceClaimTemplateName: 'two' }] }, {}, 2)]);
    expect([report.placed.length, report.notCreated[0].reason]).toEqual([
      1,
      expect.stringContaining('devices is 2 of 3'),
    ]);
  });

  test('gets an ephemeral claim back with its pod', () => {
    const volumes = [{ name: 'tmp', ephemeral: { volumeClaimTemplate: { spec: claimSpec('late') } } }];
    expect(
      apply(
        [storageClass('late'), csiDriver('other'), quota({ persistentvolumeclaims: '1' })],
        [job({ volumes }, { parallelism: 3 })],
      ),
    ).toMatchObject({ result: 'ok', placed: { length: 3 } });
  });
});

test('a claim gets the volume that it names or that is set aside for it, if that will do', () => {
  const resultWith = (spec, own) =>
    apply([storageClass('other'), volume('v', spec)], [claim('data', own), web({ volumes: mounts('data') })]).result;
  const size = (storage) => ({ capacity: { storage }, storageClassName: 'local' });
  const naming = claimSpec('local', '2Gi', { volumeName: 'v' });
  expect([resultWith(size('2Gi'), naming), resultWith(size('1Gi'), naming)]).toEqual(['ok', 'failed']);
  const forClaim = (name) => ({ ...size('2Gi'), claimRef: { namespace: 'default', name } });
  expect([
    resultWith(forClaim('data'), claimSpec('local')),
    resultWith(forClaim('other'), claimSpec('local')),
    resultWith(forClaim('other'), naming),
  ]).toEqual(['ok', 'failed', 'failed']);
});

test("a Helm hook cannot have the chart's own objects on a first install", () => {
  const [data, migrate] = [claim('data', claimSpec('late')), hook(job({ volumes: mounts('data') }))];
  const known = [storageClass('late'), csiDriver('other'), ...boundClaim('other')];
  expect(apply(known, [data, migrate]).refused[0].reason).toMatch(
    'needs the PersistentVolumeClaim data, which Helm creates only after',
  );
  expect([apply(known, [hook(data), migrate]).result, apply([...known, data], [data, migrate]).result]).toEqual([
    'ok',
    'ok',
  ]);
  const reading = [
    web(),
    object('v1', 'Secret', 's'),
    hook(job({ container: { envFrom: [{ secretRef: { name: 's' } }] } })),
  ];
  expect([apply([], reading).result, apply(running(web(), ['a']), reading).result]).toEqual(['unjudged', 'ok']);
});

describe('what is not judged', () => {
  const rules = [{ apiGroups: [''], resources: ['pods'], operations: ['CREATE'] }];
  const webhook = (kind, age, more = {}) =>
    object('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`, 'w', {
      metadata: { creationTimestamp: ago(age) },
      webhooks: [{ rules, ...more }],
    });
  const old = running(web(), ['a']);

  test.each([
    ['readinessGates', [], web({ readinessGates: [{ conditionType: 'x' }] })],
    ['spec.laterField', [], web({}, { laterField: 1 })],
    ['managedBy', [], job({}, { managedBy: 'example.com/queue' })],
    ['scheduler volcano', [], web({ schedulerName: 'volcano' })],
    ['gate berth/policy', [], web({ schedulingGates: [{ name: 'berth/policy' }] })],
    ['Prometheus main', [], object('monitoring.example.com/v1', 'Prometheus', 'main', { spec: { replicas: 2 } })],
    ['MutatingWebhookConfiguration w', [webhook('Mutating', 9000)], web()],
    ['ValidatingWebhookConfiguration w', [webhook('Validating', 9000), ...old], web({ cpu: '1' })],
    ['ValidatingWebhookConfiguration w', [webhook('Validating', 60), ...old], web({}, {}, 2)],
    ['only in waves', [], job({ cpu: '4' }, { completionMode: 'Indexed', parallelism: 3, completions: 3 })],
  ])('is named: %s', (text, objects, manifest) => {
    const scene = new Scene([...nodes, ...objects]);
    const changes = { policy: { ...scene.policy, source: 'built-in default' } };
    expect(scene.simulate([manifest], changes)).toMatchObject({
      ok: false,
      result: 'unjudged',
      unjudged: [expect.stringContaining(text)],
    });
    expect(scene.simulate([manifest], { ...changes, allowUnjudged: true })).toMatchObject({
      ok: true,
      result: 'unjudged',
    });
  });

  test.each([
    [
      'a webhook of another namespace',
      [webhook('Mutating', 9000, { namespaceSelector: { matchLabels: { mesh: 'on' } } })],
      web(),
    ],
    ['a webhook that a running pod has passed', [webhook('Validating', 9000), ...old], web({}, {}, 2)],
    ['a webhook whose additions a running pod shows', [webhook('Mutating', 9000), ...old], web({ cpu: '1' })],
  ])('leaves out %s', (_, objects, manifest) => expect(apply(objects, [manifest]).result).toBe('ok'));

  test('leaves out the objects of an ordinary chart', () => {
    const others = [
      service('web'),
      object('networking.k8s.io/v1', 'Ingress', 'web', { spec: { rules: [{ host: 'example.com' }] } }),
      object('monitoring.coreos.com/v1', 'ServiceMonitor', 'web', { spec: { endpoints: [{ port: 'http' }] } }),
    ];
    expect(apply([], [web(), ...others]).result).toBe('ok');
  });

  test('does not hide a failure', () => {
    expect(apply([], [web({ cpu: '9', hostUsers: false })], { allowUnjudged: true })).toMatchObject({
      ok: false,
      result: 'failed',
    });
  });
});

test('a new revision gets the sidecar that the old one was given', () => {
  const injected = (each) => ({
    ...each,
    spec: {
      ...each.spec,
      containers: [...each.spec.containers, { name: 'proxy', image: 'p', resources: { requests: { cpu: '2' } } }],
    },
  });
  const resultOf = (cpu) => apply(running(web({ cpu: '1' }), ['a'], injected), [web({ cpu })]).result;
  expect([resultOf('2'), resultOf('3')]).toEqual(['ok', 'failed']);
});

test("the chart's admission policy hands pods to berth, and berth's gate holds another scheduler's pod", () => {
  const api = 'admissionregistration.k8s.io/v1';
  const matchConstraints = { resourceRules: [{ apiGroups: [''], resources: ['pods'], operations: ['CREATE'] }] };
  const mutations = [
    { jsonPatch: { expression: "[JSONPatch{op: 'add', path: '/spec/schedulerName', value: 'berth'}]" } },
  ];
  const assigning = [
    object(api, 'MutatingAdmissionPolicy', 'p', {
      metadata: { labels: { 'helm.sh/chart': 'berth-1' } },
      spec: { matchConstraints, mutations },
    }),
    object(api, 'MutatingAdmissionPolicyBinding', 'p', { spec: { policyName: 'p' } }),
  ];
  const capped = policy({ filters: { MaxPodsPerDomain: { topologyKey: 'kubernetes.io/hostname', max: 1 } } });
  const placed = (objects, template = {}) =>
    new Scene([...nodes, ...objects], capped).simulate([web(template, {}, 3)], { schedulerNames: ['berth'] }).placed
      .length;
  expect([
    placed([]),
    placed(asSnapshot(assigning)),
    placed([], { schedulingGates: [{ name: 'berth/policy' }] }),
  ]).toEqual([3, 2, 0]);
  expect(placed([], { schedulerName: 'berth', schedulingGates: [{ name: 'berth/policy' }] })).toBe(2);
});

describe("the chart's webhook", () => {
  const webhook = object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'berth.berth', {
    metadata: { labels: { 'helm.sh/chart': 'berth-1' }, annotations: { 'berth/scheduler-name': 'berth' } },
    webhooks: [{ rules: [{ apiGroups: [''], resources: ['pods'], operations: ['CREATE'] }] }],
  });
  const capped = policy({ filters: { MaxPodsPerDomain: { topologyKey: 'kubernetes.io/hostname', max: 1 } } });
  const ofBerth = { schedulerNames: ['berth'] };
  const sceneOf = (objects, hasWebhook) =>
    new Scene([...nodes, ...objects, ...(hasWebhook ? asSnapshot([webhook]) : [])], capped);

  test('hands new pods to berth, and leaves nothing unjudged', () => {
    const report = sceneOf([], true).simulate([web({}, {}, 2)], ofBerth);
    expect([report.result, sceneOf([], true).simulate([web({}, {}, 3)], ofBerth).pending.length]).toEqual(['ok', 1]);
  });

  test.each([false, true])('gets the successors of pods that the default scheduler placed: %s', (hasWebhook) => {
    const old = running(web({}, {}, 2), ['a', 'b']);
    const pendingAfter = (manifests, changes = {}) =>
      sceneOf(old, hasWebhook).simulate(manifests, { ...ofBerth, ...changes }).pending.length > 0;
    expect([
      pendingAfter([], { drain: ['a'] }),
      pendingAfter([web({}, {}, 3)]),
      pendingAfter([web({ container: { image: 'nginx:2' } }, {}, 3)]),
    ]).toEqual([hasWebhook, hasWebhook, hasWebhook]);
  });

  const GKE = 'gke.io/optimize-utilization-scheduler';
  const otherWebhook = { ...webhook, metadata: { name: 'other' } };

  test.each([
    ["GKE's, whose webhook runs later", GKE, [webhook, otherWebhook], 'noRemainingNode'],
    [
      "GKE's, whose webhook runs first",
      GKE,
      [{ ...webhook, metadata: { ...webhook.metadata, name: 'zoo-berth.berth' } }],
      'notSteered',
    ],
    ['one whose webhook has gone', 'batch', [webhook], 'noRemainingNode'],
    ['one that another webhook may give', 'batch', [webhook, otherWebhook], 'unknownScheduler'],
  ])('and a pod that names %s', (_, schedulerName, webhooks, code) => {
    const pods = running(web({}, {}, 2), ['a', 'b']).map((each) =>
      each.kind === 'Pod' ? { ...each, spec: { ...each.spec, schedulerName } } : each,
    );
    const { opened } = sceneOf([...pods, ...asSnapshot(webhooks)], false);
    const { nodes: result } = finish(planInSteps({ ...opened, ...ofBerth }, { ...WAIVED, freeNodes: true }));
    expect([result.freed, result.kept.get('a').cause.code]).toEqual([[], code]);
  });

  test('has a plan steer such a successor, within the policy', () => {
    const freed = (objects) =>
      rebalance({ ...sceneOf(objects, true).opened, ...ofBerth }, { ...WAIVED, freeNodes: true }).freedNodes.length;
    const other = running(workload('Deployment', 'other', 1), ['b']);
    expect([freed([...running(web(), ['a']), ...other]), freed(running(web({}, {}, 2), ['a', 'b']))]).toEqual([1, 0]);
  });
});

describe('--peak', () => {
  const autoscaler = (maxReplicas) =>
    object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
      spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, minReplicas: 1, maxReplicas },
    });
  const cluster = (most) => [...running(web({ cpu: '1' }), ['a']), autoscaler(most)];

  test.each([
    [3, 'ok'],
    [99, 'failed'],
  ])('takes an autoscaler to its maximum of %i', (most, result) => {
    const report = apply(cluster(most), [], { peak: true });
    expect([report.result, report.placed.length + report.pending.length]).toEqual([result, most - 1]);
  });

  test("goes by the manifests' autoscaler", () =>
    expect(apply(cluster(99), [autoscaler(4)], { peak: true }).workloads).toMatchObject([{ name: 'web', after: 4 }]));
});
