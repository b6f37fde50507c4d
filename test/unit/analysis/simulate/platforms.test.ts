// What else decides a workload's pods: autoscalers, Karpenter, webhooks and a platform's admission.
import { describe, expect, test } from 'vitest';
import { rebalance } from '../../../../src/analysis/rebalance/rebalance.ts';
import { redact } from '../../../../src/cluster/snapshot/redact.ts';
import { ZONE, controller, node, object, pod, policy, service, workload } from '../../../support/objects.ts';
import { running, withMetadata } from '../../../support/running.ts';
import { Scene, WAIVED, ago } from '../../../support/scene.ts';

const web = (replicas, template = {}, name = 'web') =>
  workload('Deployment', name, replicas, { cpu: '1', ...template });
const IMAGE = { container: { image: 'nginx:2' } };
const verdictOf = ({ workloads }) => workloads[0].verdict;
/** Each case must fare the same in a snapshot. */
function simulate(objects, manifests, changes, rules) {
  const report = new Scene(objects, rules).simulate(manifests, changes);
  const stored = new Scene(
    objects.map((each) => redact(each, each, [])),
    rules,
  ).simulate(manifests, changes);
  expect(stored.workloads).toEqual(report.workloads);
  return report;
}

describe('a ScaledObject', () => {
  const scaled = (spec, annotations) =>
    object('keda.sh/v1alpha1', 'ScaledObject', 'web', {
      metadata: { annotations },
      spec: { scaleTargetRef: { name: 'web' }, ...spec },
    });

  test.each([
    [scaled({ minReplicaCount: 3 }), 0, 3],
    [scaled({ minReplicaCount: 3, idleReplicaCount: 0 }), 0, 0],
    [scaled({ maxReplicaCount: 2 }), 4, 2],
    [scaled({ minReplicaCount: 3 }, { 'autoscaling.keda.sh/paused-replicas': '1' }), 2, 1],
    [scaled({ minReplicaCount: 3 }, { 'autoscaling.keda.sh/paused': 'true' }), 2, 2],
  ])('decides the count: %#', (autoscaler, replicas, placed) => {
    expect(simulate([node('a'), autoscaler], [web(replicas)]).placed).toHaveLength(placed);
  });

  test('scales a workload that the manifests leave out, and has a peak', () => {
    const live = [node('a'), ...running(web(1), ['a'])];
    expect(simulate(live, [scaled({ minReplicaCount: 6 })]).pending).toHaveLength(2);
    expect(simulate([...live, scaled({ maxReplicaCount: 3 })], [], { peak: true }).placed).toHaveLength(2);
  });
});

describe('a VerticalPodAutoscaler', () => {
  const vertical = (updateMode, cpu, ...containerPolicies) =>
    object('autoscaling.k8s.io/v1', 'VerticalPodAutoscaler', 'web', {
      spec: {
        targetRef: { kind: 'Deployment', name: 'web' },
        updatePolicy: { updateMode },
        resourcePolicy: { containerPolicies },
      },
      status: { recommendation: { containerRecommendations: [{ containerName: 'main', target: { cpu } }] } },
    });

  test.each([
    ['makes pods smaller', vertical('Initial', '500m'), 8],
    ['makes them larger', vertical('Recreate', '2'), 2],
    ['only recommends', vertical('Off', '500m'), 4],
    ['keeps to its minimum', vertical('Initial', '500m', { containerName: '*', minAllowed: { cpu: '800m' } }), 5],
    ['leaves a container alone', vertical('Initial', '500m', { containerName: 'main', mode: 'Off' }), 4],
    ['stays under a limit', vertical('Initial', '3', { containerName: 'main', controlledValues: 'RequestsOnly' }), 2],
  ])('%s', (_, autoscaler, placed) => {
    expect(simulate([node('a'), autoscaler], [web(9, { limits: { cpu: '2' } })]).placed).toHaveLength(placed);
  });

  test('keeps its recommendation when a manifest changes it', () => {
    const { status, ...changed } = vertical('Initial', '500m');
    expect(simulate([node('a'), { ...vertical('Off'), status }], [changed, web(8)]).ok).toBe(true);
  });
});

describe('Karpenter', () => {
  const pool = (spec = {}, template = {}) =>
    object('karpenter.sh/v1', 'NodePool', 'apps', { spec: { template, ...spec } });
  const full = [
    node('a', { labels: { 'karpenter.sh/nodepool': 'apps', [ZONE]: 'z1' } }),
    ...running(web(2, { cpu: '2' }), ['a', 'a']),
  ];
  const next = web(2, { cpu: '2', ...IMAGE });
  const requiring = (key, operator, ...values) => ({ spec: { requirements: [{ key, operator, values }] } });

  test('adds a node for a rollout, and says so', () => {
    const report = simulate([...full, pool()], [next]);
    expect([report.ok, report.addedNodes, verdictOf(report)]).toEqual([
      true,
      ['a-copy-1'],
      expect.stringContaining('Karpenter adds a node to the NodePool apps'),
    ]);
  });

  test.each([
    ['at its limit', pool({ limits: { cpu: '5' } })],
    ['that is static', pool({ replicas: 1 })],
  ])('adds none to a pool %s', (_, limited) => {
    expect(verdictOf(simulate([...full, limited], [next]))).toMatch(/sticks.*Karpenter may add no more/);
  });

  test.each([
    ['larger than any of its nodes', pool(), { cpu: '12' }, 'ok'],
    ['that a smaller node within the limit holds', pool({ limits: { cpu: '6' } }), {}, 'ok'],
    [
      'for another architecture that it allows',
      pool({}, requiring('kubernetes.io/arch', 'In', 'amd64', 'arm64')),
      { nodeSelector: { 'kubernetes.io/arch': 'arm64' } },
      'ok',
    ],
    [
      'for one that it does not',
      pool({}, requiring('kubernetes.io/arch', 'In', 'amd64')),
      { nodeSelector: { 'kubernetes.io/arch': 'arm64' } },
      'failed',
    ],
    ['with a label that it does not define', pool(), { nodeSelector: { team: 'shop' } }, 'failed'],
    [
      'that does not tolerate its taint',
      pool({}, { spec: { taints: [{ key: 'team', effect: 'NoSchedule' }] } }),
      {},
      'failed',
    ],
    ['that needs a GPU', pool(), { limits: { 'nvidia.com/gpu': '1' } }, 'unjudged'],
  ])('for a pod %s', (_, given, options, result) => {
    expect(simulate([...full, given], [web(1, options, 'api')]).result).toBe(result);
  });

  test('does not know the rules of a policy', () => {
    const rules = policy({ filters: { MaxPodsPerDomain: { topologyKey: 'kubernetes.io/hostname', max: 1 } } });
    expect(simulate([full[0], pool()], [web(2)], {}, rules)).toMatchObject({ result: 'failed', addedNodes: [] });
  });
});

describe('a webhook', () => {
  const hook = (kind, secondsOld, { resource = 'pods', ...rest } = {}) =>
    object('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`, 'injector', {
      metadata: { creationTimestamp: ago(secondsOld) },
      webhooks: [
        {
          name: 'pods.example.com',
          rules: [{ apiGroups: [''], operations: ['CREATE'], resources: [resource] }],
          ...rest,
        },
      ],
    });
  const SERVED = { clientConfig: { service: { namespace: 'default', name: 'injector' } } };
  const nodes = [node('a'), node('b')];

  test.each([
    [{}, 'failed'],
    [{ failurePolicy: 'Ignore' }, 'ok'],
    [{ matchConditions: [{ name: 'some', expression: 'false' }] }, 'unjudged'],
  ])('with %j and no Service makes a drain %s', (more, result) => {
    const live = [...nodes, service('web'), hook('Mutating', 9000, { ...SERVED, ...more }), ...running(web(1), ['a'])];
    expect(simulate(live, [], { drain: ['a'] }).result).toBe(result);
  });

  test('whose last pod a drain takes admits no pod, and no plan moves that pod', () => {
    const live = (...places) => [
      ...nodes,
      service('injector'),
      hook('Mutating', 9000, SERVED),
      ...running(web(places.length, {}, 'injector'), places),
      pod('fixed', { nodeName: 'b' }),
    ];
    expect([live('a'), live('a', 'b')].map((each) => simulate(each, [], { drain: ['a'] }).result)).toEqual([
      'failed',
      'ok',
    ]);
    expect(
      [live('a'), live('a', 'b')].map(
        (each) => rebalance(new Scene(each).opened, { freeNodes: true, ...WAIVED }).moves.length,
      ),
    ).toEqual([0, 1]);
  });

  test('that sees evictions leaves a drain not judged until it is trusted, and blocks it if nothing answers', () => {
    const live = (more) => [
      ...nodes,
      service('web'),
      hook('Validating', 9000, { resource: 'pods/eviction', ...more }),
      ...running(web(1), ['a']),
    ];
    const { result, trust } = simulate(live(), [], { drain: ['a'] });
    expect([result, trust]).toEqual(['unjudged', { webhooks: ['injector'], kinds: [] }]);
    expect(simulate(live(), [], { drain: ['a'] }, { ...policy(), trust }).result).toBe('ok');
    expect(simulate(live(SERVED), [], { drain: ['a'] }).blocked).toHaveLength(1);
  });

  describe('that is newer than a workload', () => {
    const newer = (template, edit = (each) => each) =>
      running(web(1, template, 'newer'), ['b'], (each) => {
        const notReady = {
          key: 'node.kubernetes.io/not-ready',
          operator: 'Exists',
          effect: 'NoExecute',
          tolerationSeconds: 300,
        };
        return edit(
          withMetadata(
            { ...each, spec: { ...each.spec, tolerations: [...each.spec.tolerations, notReady] } },
            { creationTimestamp: ago(10) },
          ),
        );
      });
    const withProxy = (each) => ({
      ...each,
      spec: { ...each.spec, containers: [...each.spec.containers, { name: 'proxy', image: 'proxy' }] },
    });
    const OPTS_IN = { labels: { 'example.com/inject': 'true' } };

    test.each([
      ['no newer pod', [], {}, 'unjudged'],
      ['a newer pod that it left alone', newer(), {}, 'ok'],
      ['the same, for a pod that opts in', newer(), OPTS_IN, 'unjudged'],
      ['a newer pod that opted out', newer({ labels: { 'example.com/inject': 'false' } }), {}, 'unjudged'],
      ['a newer pod that it changed', newer({}, withProxy), {}, 'unjudged'],
    ])('with %s', (_, others, template, result) => {
      expect(
        simulate(
          [...nodes, hook('Mutating', 60), ...running(web(1), ['a']), ...others],
          [web(1, { ...IMAGE, ...template })],
        ).result,
      ).toBe(result);
    });
  });

  describe('runs before a quota judges the pod', () => {
    const quota = object('v1', 'ResourceQuota', 'team', { spec: { hard: { 'limits.cpu': '8' } } });
    const withLimit = (each) => ({
      ...each,
      spec: { ...each.spec, containers: pod('p', { cpu: '1', limits: { cpu: '2' } }).spec.containers },
    });

    test.each([
      ['has given the running pod a limit', running(web(1), ['a'], withLimit), 'ok'],
      ['has not', running(web(1), ['a']), 'failed'],
      ['has seen no pod yet', [], 'unjudged'],
    ])('and %s', (_, live, result) => {
      expect(simulate([...nodes, quota, hook('Mutating', 9000), ...live], [web(1, IMAGE)]).result).toBe(result);
    });
  });
});

test('a trusted kind comes back after a drain', () => {
  const [owner] = controller('Cache', 'sessions').ownerReferences;
  const live = [
    node('a'),
    node('b'),
    pod('p', { nodeName: 'a', metadata: { ownerReferences: [{ ...owner, apiVersion: 'example.com/v1' }] } }),
  ];
  const { trust } = simulate(live, [], { drain: ['a'] });
  expect([trust.kinds, simulate(live, [], { drain: ['a'] }, { ...policy(), trust }).result]).toEqual([
    ['Cache.example.com'],
    'ok',
  ]);
});

test("a namespace's node selector holds for its pods, and refuses one that conflicts", () => {
  const namespace = object('v1', 'Namespace', 'default', {
    metadata: { annotations: { 'openshift.io/node-selector': 'tier=apps' } },
  });
  const live = [node('a'), node('b', { labels: { tier: 'apps' } }), namespace];
  expect(simulate(live, [web(5)])).toMatchObject({ placed: { length: 4 }, pending: { length: 1 } });
  expect(simulate(live, [web(1, { nodeSelector: { tier: 'infra' } })]).notCreated).toHaveLength(1);
  expect(simulate(live, [workload('DaemonSet', 'agent', undefined)]).pending).toHaveLength(1);
});

test('on GKE a critical pod needs a quota for its class', () => {
  const spec = {
    hard: { pods: '100' },
    scopeSelector: {
      matchExpressions: [{ scopeName: 'PriorityClass', operator: 'In', values: ['system-node-critical'] }],
    },
  };
  const quota = (namespace) => object('v1', 'ResourceQuota', 'gcp-critical-pods', { metadata: { namespace }, spec });
  const critical = [web(1, { priorityClassName: 'system-node-critical' })];
  expect(
    [[], [quota('kube-system')], [quota('kube-system'), quota('default')]].map(
      (quotas) => simulate([node('a'), ...quotas], critical).ok,
    ),
  ).toEqual([true, false, true]);
});

test.each([
  ['TerminatingOrFailed', true],
  ['Failed', false],
])('on a lost node, a Job with podReplacementPolicy %s gets a new pod: %s', (podReplacementPolicy, ok) => {
  const template = { spec: pod('p', { restartPolicy: 'Never' }).spec };
  const live = running(object('batch/v1', 'Job', 'train', { spec: { podReplacementPolicy, template } }), ['a']);
  expect(simulate([node('a'), node('b'), ...live], [], { lose: ['a'] }).ok).toBe(ok);
});
