// Each shipped kind, from an example, with the pods that its operator's source makes.
import { describe, expect, test } from 'vitest';
import { ApiServer } from '../../../../src/analysis/api-server/api-server.ts';
import { applyManifests } from '../../../../src/analysis/manifests/apply.ts';
import { redact } from '../../../../src/cluster/snapshot/redact.ts';
import { SHIPPED_KINDS, WorkloadKinds } from '../../../../src/cluster/workloads/workload-kinds.ts';
import { capacity, explain, rebalance } from '../../../../src/index.ts';
import { requirePolicy } from '../../../../src/scheduling/policy/parse.ts';
import { HOST, node, object, pod, policy, times, workload } from '../../../support/objects.ts';
import { running } from '../../../support/running.ts';
import { Scene, WAIVED, manifestsOf } from '../../../support/scene.ts';
import { DRIVER, storageClass } from '../../../support/storage-objects.ts';

const template = (cpu = '1', more = {}) => ({
  metadata: { labels: { app: 'x' } },
  spec: {
    containers: [
      { name: 'main', image: 'x:1', env: [{ name: 'KEY', value: 'hunter2' }], resources: { requests: { cpu } } },
    ],
    ...more,
  },
});
const custom = (apiVersion, kind, spec, metadata = {}) =>
  object(apiVersion, kind, 'x', { metadata: { namespace: 'default', ...metadata }, spec });
const owned = ({ apiVersion, kind, metadata: { name } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid: name, controller: true }],
});
const replicaSpecs = (counts) =>
  Object.fromEntries(Object.entries(counts).map(([type, replicas]) => [type, { replicas, template: template() }]));
const usual = { replicas: 2, selector: { matchLabels: { app: 'x' } }, template: template() };
const ray = {
  enableInTreeAutoscaling: true,
  headGroupSpec: { template: template() },
  workerGroupSpecs: [
    { groupName: 'gpu', replicas: 9, maxReplicas: 2, numOfHosts: 2, template: template('100m') },
    { groupName: 'idle', minReplicas: 1, suspend: true, template: template() },
  ],
};
const rayPods = [
  ['x-head-0', 1, 1500],
  ['x-gpu-0', 4, 200],
  ['x-idle-0', 0, 1000],
];
const postgres = (spec) =>
  custom('postgresql.cnpg.io/v1', 'Cluster', { instances: 2, storage: { size: '1Gi', storageClass: 'late' }, ...spec });
const resources = { requests: { cpu: '1' } };
const kubeflow = (kind, key, counts) => [
  custom('kubeflow.org/v1', kind, { [key]: replicaSpecs(counts) }),
  Object.entries(counts).map(([type, count]) => [`x-${type.toLowerCase()}-0`, count, 1000]),
];

/** For each pod set: the name of its first pod, its count, its millicores and its claims. */
const EXAMPLES = [
  [custom('argoproj.io/v1alpha1', 'Rollout', usual), [['x-0', 2, 1000]]],
  [custom('apps.openshift.io/v1', 'DeploymentConfig', { ...usual, selector: { app: 'x' } }), [['x-0', 2, 1000]]],
  [custom('apps.kruise.io/v1alpha1', 'CloneSet', usual), [['x-0', 2, 1000]]],
  [custom('apps.kruise.io/v1beta1', 'StatefulSet', usual), [['x-0', 2, 1000]]],
  [custom('apps.kruise.io/v1alpha1', 'DaemonSet', usual), [['x-0', undefined, 1000]]],
  [
    custom('jobset.x-k8s.io/v1alpha2', 'JobSet', {
      replicatedJobs: [
        { name: 'leader', template: { spec: { template: template() } } },
        {
          name: 'workers',
          replicas: 3,
          template: { spec: { parallelism: 4, completions: 2, template: template('2') } },
        },
      ],
    }),
    [
      ['x-leader-0', 1, 1000],
      ['x-workers-0', 6, 2000],
    ],
  ],
  kubeflow('PyTorchJob', 'pytorchReplicaSpecs', { Master: 1, Worker: 3 }),
  kubeflow('TFJob', 'tfReplicaSpecs', { Chief: 1, PS: 2, Worker: 3 }),
  kubeflow('XGBoostJob', 'xgbReplicaSpecs', { Master: 1, Worker: 2 }),
  kubeflow('PaddleJob', 'paddleReplicaSpecs', { Worker: 2 }),
  kubeflow('JAXJob', 'jaxReplicaSpecs', { Worker: 4 }),
  [
    custom('kubeflow.org/v2beta1', 'MPIJob', {
      mpiReplicaSpecs: replicaSpecs({ Launcher: undefined, Worker: undefined }),
    }),
    [
      ['x-launcher-0', 1, 1000],
      ['x-worker-0', 0, 1000],
    ],
  ],
  [custom('ray.io/v1', 'RayCluster', ray), rayPods],
  [custom('ray.io/v1', 'RayJob', { rayClusterSpec: ray }), rayPods],
  [
    custom('leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet', {
      replicas: 2,
      leaderWorkerTemplate: { size: 3, leaderTemplate: template('2'), workerTemplate: template() },
    }),
    [
      ['x-0', 1, 2000],
      ['x-1', 1, 2000],
      ['x-0-1', 2, 1000],
      ['x-1-1', 2, 1000],
    ],
  ],
  [
    custom('batch.volcano.sh/v1alpha1', 'Job', { tasks: [{ replicas: 2, template: template() }] }),
    [['x-default0-0', 2, 1000]],
  ],
  [
    custom('monitoring.coreos.com/v1', 'Prometheus', {
      replicas: 2,
      shards: 2,
      resources,
      thanos: { resources },
      storage: { volumeClaimTemplate: { spec: { resources: { requests: { storage: '1Gi' } } } } },
    }),
    [
      ['prometheus-x-0', 2, 2010, 'prometheus-x-db-prometheus-x-0'],
      ['prometheus-x-shard-1-0', 2, 2010, 'prometheus-x-db-prometheus-x-shard-1-0'],
    ],
  ],
  [custom('monitoring.coreos.com/v1', 'Alertmanager', {}), [['alertmanager-x-0', 1, 10]]],
  [
    postgres({ resources, walStorage: { size: '1Gi' }, tablespaces: [{ name: 'a_b', storage: { size: '1Gi' } }] }),
    [['x-1', 2, 1000, 'x-1', 'x-1-wal', 'x-1-tbs-a-b']],
  ],
  [
    custom(
      'kafka.strimzi.io/v1',
      'KafkaNodePool',
      {
        replicas: 3,
        resources,
        template: { pod: {} },
        storage: {
          type: 'jbod',
          volumes: [
            { id: 0, size: '1Gi' },
            { id: 1, type: 'ephemeral' },
          ],
        },
      },
      { labels: { 'strimzi.io/cluster': 'bus' } },
    ),
    [['bus-x-0', 3, 1000, 'data-0-bus-x-0']],
  ],
  [
    custom('core.strimzi.io/v1', 'StrimziPodSet', { pods: [{ ...template(), metadata: { name: 'x-7' } }] }),
    [['x-7', 1, 1000]],
  ],
];

function podSetsOf(manifest) {
  const applied = applyManifests(
    manifestsOf([manifest]),
    new ApiServer(new Scene([]).snapshot, () => undefined),
    'default',
  );
  expect([applied.unjudged, applied.workloads.filter(({ invalid }) => invalid)]).toEqual([[], []]);
  return applied.workloads.map(({ podSet, factory }) => ({
    podSet,
    pod: factory().preview(`${podSet.podPrefix}-${podSet.firstIndex}`).pod,
  }));
}

test('every shipped kind has an example', () => {
  const covered = new Set(EXAMPLES.map(([manifest]) => SHIPPED_KINDS.find(manifest)));
  expect(SHIPPED_KINDS.all.filter((type) => !type.isBuiltIn && !covered.has(type))).toEqual([]);
});

describe.each(EXAMPLES.map(([manifest, pods]) => [`${manifest.kind} of ${manifest.apiVersion}`, manifest, pods]))(
  '%s',
  (_, manifest, pods) => {
    test('makes the pods that its operator would, and knows each again by its labels', () => {
      const made = podSetsOf(manifest);
      expect(
        made.map(({ podSet, pod: { name, requests, claims } }) => [
          name,
          podSet.replicas,
          requests.cpu,
          ...claims.map((each) => each.name),
        ]),
      ).toEqual(pods);
      expect(made.map((each) => made.findIndex(({ podSet }) => podSet.includes(each.pod.labels)))).toEqual([
        ...made.keys(),
      ]);
    });

    test('is the same from a snapshot, which has no secret', () => {
      const stored = redact(manifest, manifest, []);
      expect(JSON.stringify(stored)).not.toContain('hunter2');
      const essence = ({ role, replicas, digest, podPrefix }) => [role, replicas, digest, podPrefix];
      expect(new Scene([stored]).snapshot.cluster.workloads.podSets().map(essence)).toEqual(
        podSetsOf(manifest).map(({ podSet }) => essence(podSet)),
      );
    });
  },
);

describe("an operator's database", () => {
  const cluster = [node('a'), node('b'), storageClass('late'), object('storage.k8s.io/v1', 'CSIDriver', DRIVER)];
  const instance = (index, nodeName) =>
    pod(`x-${index}`, {
      nodeName,
      requests: {},
      labels: { 'cnpg.io/cluster': 'x', 'cnpg.io/podRole': 'instance' },
      metadata: owned(postgres()),
    });

  test.each([
    [{}, 0],
    [{ podAntiAffinityType: 'required' }, 1],
    [{ podAntiAffinityType: 'required', enablePodAntiAffinity: false }, 0],
    [{ nodeSelector: { [HOST]: 'gone' } }, 3],
  ])('with the affinity %j leaves %i of three instances pending', (affinity, pending) => {
    expect(new Scene(cluster).simulate([postgres({ instances: 3, affinity })]).pending).toHaveLength(pending);
  });

  test('grows after its highest serial, whatever gaps there are', () => {
    const { placed, evicted } = new Scene([...cluster, postgres(), instance(1, 'a'), instance(4, 'b')]).simulate([
      postgres({ instances: 3 }),
    ]);
    expect([placed.map(({ name }) => name), evicted]).toEqual([['x-5'], []]);
  });

  test('comes back after a drain, and is never moved to save', () => {
    const scene = new Scene([...cluster, postgres(), instance(1, 'a'), instance(2, 'b')]);
    expect(scene.simulate([], { drain: ['a'] })).toMatchObject({ ok: true, placed: [{ name: 'x-1', node: 'b' }] });
    expect(rebalance(scene.opened, { freeNodes: true, ...WAIVED }).moves).toEqual([]);
  });

  test.each([
    [{ plugins: [{ name: 'backup' }] }, 'what its plugins add'],
    [{ instances: 'many' }, 'expected a whole number'],
  ])('with %j is not judged', (spec, text) => {
    expect(new Scene(cluster).simulate([postgres(spec)])).toMatchObject({
      result: 'unjudged',
      unjudged: [expect.stringContaining(text)],
    });
  });
});

describe("a kind of the user's own", () => {
  const entry = {
    group: 'example.com',
    kind: 'ShardSet',
    like: 'Deployment',
    podSets: [{ template: 'spec.pod', count: 'spec.size' }],
  };
  const described = (more = {}) => ({ ...policy(), workloadKinds: [{ ...entry, ...more }] });
  const shards = (size, cpu) => custom('example.com/v1', 'ShardSet', { size, pod: template(cpu) });
  const cluster = [
    node('a'),
    node('b'),
    shards(2),
    ...['a', 'b'].map((nodeName) => pod(`x-${nodeName}`, { nodeName, cpu: '1', metadata: owned(shards()) })),
  ];

  test('is unknown to every command without an entry, and known to every command with one', () => {
    const answers = (rules) => {
      const scene = new Scene(cluster, rules);
      return [
        scene.simulate([shards(3)]).result,
        scene.simulate([], { drain: ['a'] }).result,
        rebalance(scene.opened, { freeNodes: true, ...WAIVED }).moves.length,
      ];
    };
    expect([answers(policy()), answers(described())]).toEqual([
      ['unjudged', 'unjudged', 0],
      ['ok', 'ok', 1],
    ]);
    expect(capacity(new Scene(cluster, described()).opened, 'shardsets/x')).toMatchObject([
      { group: 'example.com', more: 6 },
    ]);
  });

  test('rolls out a new template, and explain tells of the pods that it lacks', () => {
    expect(new Scene(cluster, described()).simulate([shards(2, '2')]).workloads).toMatchObject([
      { verdict: 'rolls out to 2 pods' },
    ]);
    expect(explain(new Scene([node('a'), pod('other'), shards(2)], described()).opened, 'shardset/x')).toMatchObject([
      { notCreated: 2 },
    ]);
  });

  test('is not judged if it lacks the field that has its count', () => {
    expect(new Scene([node('a')], described()).simulate([shards()]).unjudged).toEqual([
      expect.stringMatching(/spec.size.*is required/),
    ]);
  });

  test('has pods that belong to their nodes if it is like a DaemonSet', () => {
    const scene = new Scene(cluster, described({ like: 'DaemonSet', podSets: [{ template: 'spec.pod' }] }));
    expect(scene.simulate([], { drain: ['a'] }).evicted).toEqual([]);
  });

  test.each([
    [{ group: 'example.com/v1' }, 'without a version'],
    [{ like: 'Deploymnet' }, 'Deployment'],
    [{ podSets: [{ template: 'spec.pod' }] }, 'needs a count'],
    [{ podSets: [{ count: 1 }] }, 'needs a template or a pod'],
    [{ podSets: [{ template: 'spec..pod', count: 1 }] }, 'template'],
  ])('the entry %j is refused', (more, text) => {
    expect(() => requirePolicy(JSON.stringify(described(more)), 'policy.yaml')).toThrow(text);
  });

  test('can take the place of a shipped entry', () => {
    const kinds = new WorkloadKinds([{ group: 'ray.io', kind: 'RayCluster' }]);
    expect([
      kinds.find({ apiVersion: 'ray.io/v1', kind: 'RayCluster' }),
      kinds.isIndirect({ apiVersion: 'ray.io/v1', kind: 'RayCluster' }),
    ]).toEqual([undefined, true]);
  });
});

describe("a pod's workload", () => {
  const ownerOf = (objects, name) => {
    const { workloads, stores } = new Scene(objects).snapshot.cluster;
    return workloads.ownerOf(stores.Pod.get(`default/${name}`));
  };
  const under = (owner, child) => ({ ...child, metadata: { ...child.metadata, ...owned(owner) } });

  test('is the last owner that has an entry', () => {
    const [set, ...pods] = running(workload('StatefulSet', 'prometheus-x', 1), ['a']);
    const monitor = under(custom('example.com/v1', 'Stack', {}), custom('monitoring.coreos.com/v1', 'Prometheus', {}));
    expect(ownerOf([monitor, under(monitor, set), ...pods], 'prometheus-x-0')).toEqual({
      namespace: 'default',
      kind: 'Prometheus',
      name: 'x',
    });
  });

  test('is not a namesake from another API group', () => {
    const other = custom('jobs.example.com/v1', 'Job', {});
    expect(ownerOf([under(other, pod('p'))], 'p')).toEqual({
      namespace: 'default',
      kind: 'Job',
      group: 'jobs.example.com',
      name: 'x',
    });
  });

  test('is found although two objects own each other', () => {
    const [a, b] = times(2, (index) => workload('StatefulSet', `set${index}`, 1));
    expect(ownerOf([under(a, b), under(b, a), under(a, pod('p'))], 'p').kind).toBe('StatefulSet');
  });
});

test.each([
  ['trainer.kubeflow.org/v1alpha1', 'TrainJob'],
  ['helm.toolkit.fluxcd.io/v2', 'HelmRelease'],
])('a %s %s is not judged', (apiVersion, kind) => {
  expect(new Scene([node('a')]).simulate([custom(apiVersion, kind, {}), workload('Deployment', 'web', 1)]).result).toBe(
    'unjudged',
  );
});
