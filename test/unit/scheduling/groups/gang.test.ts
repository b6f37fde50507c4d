import { describe, expect, test } from 'vitest';
import { capacity, check, explain, rebalance, savings } from '../../../../src/index.ts';
import { claimTemplate, deviceClass, exactly, slice } from '../../../support/device-objects.ts';
import { GANG, GPU, gpuPod, group, inOne, job, placedOn, rack, withFilters } from '../../../support/jobs.ts';
import { controller, node, object, pod, podTerm, required, times } from '../../../support/objects.ts';
import { Scene, WAIVED, ago, manifestsOf } from '../../../support/scene.ts';

const PREFERS = (key) => ({ annotations: { 'kueue.x-k8s.io/podset-preferred-topology': key } });
const nodesFor = (objects, manifests = [], rules = GANG) =>
  new Scene(objects, rules)
    .simulate(manifests)
    .placed.map((each) => each.node)
    .toSorted();
const racksOf = (names) => [...new Set(names.map((name) => name[0]))].join('');
const inDefault = (apiVersion, kind, name, rest) =>
  object(apiVersion, kind, name, { ...rest, metadata: { namespace: 'default', ...rest.metadata } });
const ownedBy = (apiVersion, kind, name) => ({
  ownerReferences: [{ apiVersion, kind, name, uid: name, controller: true }],
});

describe('a group is known by', () => {
  const three = (options) => times(3, (index) => gpuPod(`g-${index}`, 8, options));
  const podGroup = (apiVersion, spec) => inDefault(apiVersion, 'PodGroup', 'g', { spec });
  const koordinator = {
    'gang.scheduling.koordinator.sh/name': 'g',
    'gang.scheduling.koordinator.sh/min-available': '3',
  };
  const native = { schedulingGroup: { podGroupName: 'g' } };
  const nativeGang = podGroup('scheduling.k8s.io/v1alpha2', { schedulingPolicy: { gang: { minCount: 3 } } });

  test.each([
    ['Kueue', group('g', 3)],
    ['Koordinator', three({ annotations: koordinator })],
    [
      'LeaderWorkerSet',
      three({
        labels: { 'leaderworkerset.sigs.k8s.io/group-key': 'g' },
        annotations: { 'leaderworkerset.sigs.k8s.io/size': '3' },
      }),
    ],
    [
      'coscheduling',
      [
        podGroup('scheduling.x-k8s.io/v1alpha1', { minMember: 3 }),
        ...three({ labels: { 'scheduling.x-k8s.io/pod-group': 'g' } }),
      ],
    ],
    [
      'Volcano',
      [
        podGroup('scheduling.volcano.sh/v1beta1', { minMember: 3 }),
        ...three({ annotations: { 'scheduling.k8s.io/group-name': 'g' } }),
      ],
    ],
    ['Kubernetes', [nativeGang, ...three(native)]],
    ['its Job', [job('g', 3), ...three({ metadata: ownedBy('batch/v1', 'Job', 'g') })]],
  ])('%s', (_, objects) => {
    expect([2, 3].map((nodes) => nodesFor([...rack('a', nodes), ...objects]).length)).toEqual([0, 3]);
  });

  test('its namespace too', () => {
    const [first, second] = group('g', 2);
    expect(
      nodesFor([...rack('a', 2), first, { ...second, metadata: { ...second.metadata, namespace: 'other' } }]),
    ).toEqual([]);
  });

  test("Kubernetes' own gang starts whole without the rule, and never if its pods name two schedulers", () => {
    const stock = withFilters({});
    expect(nodesFor([...rack('a', 2), nativeGang, ...three(native)], [], stock)).toEqual([]);
    const mixed = [...three(native).slice(1), gpuPod('g-0', 8, { ...native, schedulerName: 'berth' })];
    const { pending } = new Scene([...rack('a', 3), nativeGang, ...mixed], stock).simulate([]);
    expect(pending.map(({ summary }) => summary)).toEqual(
      times(3, () => expect.stringContaining('its pods name the schedulers')),
    );
  });

  test('a size that berth cannot read is said, and the pod is judged alone', () => {
    const { notes, nodes } = new Scene(rack('a', 1), GANG).explain(
      gpuPod('g-0', 8, { labels: { 'scheduling.x-k8s.io/pod-group': 'g' } }),
    );
    expect([nodes[0].fits, notes]).toMatchObject([
      true,
      [{ kind: 'unjudged', text: expect.stringContaining('how many pods') }],
    ]);
  });
});

describe('the placement', () => {
  test('is in the tightest required domain, where the rule asks for one too', () => {
    const racks = [...rack('a', 2), ...rack('b', 5), ...rack('c', 3)];
    expect(racksOf(nodesFor(racks, [job('g', 3, inOne('rack', 'g'))]))).toBe('c');
    expect(racksOf(nodesFor(racks, [job('g', 4)], withFilters({ Gang: { required: 'rack' } })))).toBe('b');
    expect(
      nodesFor(racks, [job('g', 6, { annotations: { 'kueue.x-k8s.io/podset-required-topology': 'rack' } })]),
    ).toEqual([]);
  });

  test('takes the fewest racks of one block if no rack holds it', () => {
    const racks = [
      ...rack('a', 4, { block: 'x' }),
      ...['b', 'c'].flatMap((name) => rack(name, 3, { block: 'y' })),
      ...rack('d', 2, { block: 'y' }),
    ];
    const nested = withFilters({ Gang: { levels: ['block', 'rack'] } });
    expect(racksOf(nodesFor(racks, [job('g', 4)], nested))).toBe('a');
    expect(racksOf(nodesFor(racks, [job('g', 5)], nested))).toMatch(/^[bc]d$/);
    expect(racksOf(nodesFor(racks, [job('g', 7, PREFERS('rack'))]))).toMatch(/^a[bc]$/);
    expect(nodesFor(racks, [job('g', 12)], nested)).toHaveLength(12);
  });

  test('puts a leader where the workers that follow it fit too', () => {
    const [leader, ...workers] = group('g', 4, { affinity: { podAffinity: required(podTerm('lead', 'rack')) } });
    const lead = {
      ...leader,
      metadata: { ...leader.metadata, labels: { ...leader.metadata.labels, app: 'lead' } },
      spec: gpuPod('lead', 1).spec,
    };
    expect(racksOf(nodesFor([...rack('a', 3), ...rack('b', 4), ...rack('c', 2), ...workers, lead]))).toBe('b');
  });

  test('counts devices', () => {
    const claiming = { resourceClaims: [{ name: 'g', resourceClaimTemplateName: 't' }] };
    const objects = [
      node('a'),
      node('b'),
      deviceClass('gpu'),
      slice('a', [{}, {}]),
      slice('b', [{}]),
      claimTemplate('t', { requests: [exactly('r')] }),
    ];
    expect([3, 4].map((size) => nodesFor(objects, [job('g', size, claiming, 0)]).join(''))).toEqual(['aab', '']);
  });

  test('keeps room for workers that are made only once their leader runs', () => {
    const template = { spec: gpuPod('w', 8).spec };
    const set = inDefault('leaderworkerset.x-k8s.io/v1', 'LeaderWorkerSet', 'serve', {
      spec: { leaderWorkerTemplate: { size: 3, workerTemplate: template } },
    });
    const keys = { name: 'serve', 'group-index': '0', 'worker-index': '0', 'group-key': 'f00d' };
    const leader = gpuPod('serve-0', 8, {
      labels: Object.fromEntries(
        Object.entries(keys).map(([key, value]) => [`leaderworkerset.sigs.k8s.io/${key}`, value]),
      ),
      annotations: { 'leaderworkerset.sigs.k8s.io/size': '3' },
      metadata: controller('StatefulSet', 'serve'),
    });
    expect([2, 3].map((nodes) => nodesFor([...rack('a', nodes), set, leader]).length)).toEqual([0, 1]);
  });

  test('waits for workers whose template cannot be read', () => {
    const broken = { spec: { containers: [{ name: 'c', resources: { requests: { cpu: 'lots' } } }] } };
    const pytorchReplicaSpecs = { Master: { template: { spec: gpuPod('m', 8).spec } }, Worker: { template: broken } };
    const master = gpuPod('torch-0', 8, {
      labels: { 'training.kubeflow.org/job-name': 'torch', 'training.kubeflow.org/replica-type': 'master' },
      metadata: ownedBy('kubeflow.org/v1', 'PyTorchJob', 'torch'),
    });
    const torch = inDefault('kubeflow.org/v1', 'PyTorchJob', 'torch', { spec: { pytorchReplicaSpecs } });
    expect(nodesFor([...rack('a', 2), torch, master, gpuPod('lone', 1)])).toHaveLength(1);
  });

  test('of a replacement is in the domain of the others', () => {
    const pods = group('g', 3, { annotations: { 'kueue.x-k8s.io/podset-required-topology': 'rack' } });
    expect(nodesFor([...rack('a', 1), ...rack('b', 4), ...placedOn(pods, 'b1', 'b2')])).toEqual([
      expect.stringMatching(/^b[34]$/),
    ]);
  });

  test('of a lone pod leaves whole racks whole', () => {
    const objects = [...rack('a', 4), ...rack('b', 4), ...placedOn(group('g', 2, inOne('rack', 'g')), 'b1', 'b2')];
    expect(
      racksOf(
        nodesFor(
          objects,
          times(2, (index) => gpuPod(`lone-${index}`, 8)),
        ),
      ),
    ).toBe('b');
  });

  test('is left to each pod in audit, and after maxWait', () => {
    for (const settings of [{ audit: true }, { maxWait: '5m' }])
      expect(nodesFor(rack('a', 2), [job('g', 3)], withFilters({ Gang: settings })).length).toBeGreaterThanOrEqual(2);
  });
});

describe('preemption', () => {
  const urgent = { priority: 1000 };
  const evictedFor = (objects) =>
    new Scene(objects, GANG)
      .simulate([])
      .evicted.map(({ name }) => name)
      .toSorted();
  const low = (...nodes) =>
    placedOn(
      times(nodes.length, (index) => gpuPod(`low-${index}`, 8)),
      ...nodes,
    );

  test('evicts nobody unless all would fit, and only in the domain that takes the fewest', () => {
    expect(evictedFor([...rack('a', 2), ...low('a1', 'a2'), ...group('g', 3, urgent)])).toEqual([]);
    expect(
      evictedFor([
        ...rack('a', 3),
        ...rack('b', 3),
        ...low('a1', 'a2', 'b1'),
        ...group('g', 3, { ...urgent, ...inOne('rack', 'g') }),
      ]),
    ).toEqual(['low-2']);
  });

  test('takes a lone pod before a member', () => {
    const members = placedOn(group('train', 2, { status: { startTime: ago(60) } }), 'a1', 'a2');
    const lone = gpuPod('lone', 8, { nodeName: 'a3', status: { startTime: ago(600) } });
    expect(evictedFor([...rack('a', 3), ...members, lone, gpuPod('now', 8, urgent)])).toEqual(['lone']);
  });
});

describe('answers', () => {
  const big = [
    job('big', 3, inOne('rack', 'big')),
    ...times(3, (index) =>
      gpuPod(`big-${index}`, 8, { ...inOne('rack', 'big'), metadata: ownedBy('batch/v1', 'Job', 'big') }),
    ),
  ];
  const serving = (...nodes) =>
    nodes.map((nodeName, index) => gpuPod(`web-${index}`, 1, { nodeName, owner: 'web', restartPolicy: 'Always' }));

  test('explain speaks of the job, and proves what would make all of it fit', () => {
    const [{ group: verdict, fixes, notes, pods }, ...others] = explain(
      new Scene([...rack('a', 1), ...rack('b', 3), ...serving('b1', 'a1'), ...big], GANG).opened,
      'job/big',
    );
    expect([others, pods.length]).toEqual([[], 3]);
    expect(verdict).toMatchObject({
      name: 'Job default/big',
      size: 3,
      fits: false,
      domain: 'rack=b',
      fitting: 2,
      lacks: `0/3 nodes are available: 3 Insufficient ${GPU}.`,
    });
    expect(fixes.map(({ description }) => description)).toContainEqual(expect.stringMatching(/^add a node like b/));
    expect(notes.at(-1).text).toMatch(/^Moving 1 pod would make room on b/);
  });

  test('explain takes a manifest for the whole job, and capacity counts none of one that cannot start', () => {
    const { opened } = new Scene(rack('a', 2), GANG);
    expect([2, 3].map((size) => explain(opened, manifestsOf([job('g', size)]))[0].group.fits)).toEqual([true, false]);
    expect([2, 3].map((size) => capacity(opened, manifestsOf([job('g', size)]))[0].more)).toEqual([2, 0]);
  });

  test('rebalance clears the domain that takes the fewest moves, and none that could never hold the job', () => {
    const objects = [...rack('a', 2), ...rack('b', 3), ...rack('c', 3), ...serving('a1', 'b1', 'b1', 'c2'), ...big];
    const { moves, room } = rebalance(new Scene(objects, GANG).opened, { for: 'job/big', ...WAIVED });
    expect([moves.map(({ from }) => from), room.nodes.toSorted()]).toEqual([['c2'], ['c1', 'c2', 'c3']]);
    expect(
      rebalance(new Scene([...rack('a', 2), ...rack('b', 2), ...serving('a1', 'b1'), ...big], GANG).opened, {
        for: 'job/big',
      }),
    ).toMatchObject({ ok: false, moves: [] });
  });

  test('check tells a deadlock from a group that only waits', () => {
    const half = (name, ...nodes) => placedOn(group(name, 3), ...nodes);
    const checked = (...pods) => check(new Scene([...rack('a', 4), ...pods]).opened);
    expect(checked(...half('one', 'a1', 'a2'), ...half('two', 'a3', 'a4'))).toMatchObject({
      ok: false,
      partialGroups: [{ deadlocked: true }, { deadlocked: true }],
    });
    expect(checked(...half('one', 'a1', 'a2'), ...placedOn(group('two', 2), 'a3', 'a4'))).toMatchObject({
      ok: true,
      partialGroups: [{ name: 'group default/one', placed: 2, deadlocked: false }],
    });
  });

  test('a job in a queue of Kueue is named by explain and savings', () => {
    const { spec, ...rest } = job('later', 2);
    const queued = {
      ...rest,
      metadata: { ...rest.metadata, labels: { 'kueue.x-k8s.io/queue-name': 'team' } },
      spec: { ...spec, suspend: true },
    };
    const { opened } = new Scene([...rack('a', 2), pod('p', { nodeName: 'a1' }), queued]);
    expect(explain(opened, { allNamespaces: true })).toMatchObject([
      { notCreated: 2, summary: expect.stringContaining('from the queue team') },
    ]);
    expect(savings(opened).queued).toEqual(['Job default/later']);
  });
});

test('GroupFit does not send two jobs to a rack that holds one', () => {
  const jobs = ['one', 'two'].map((name) => times(4, (index) => gpuPod(`${name}-${index}`, 8, inOne('rack', name))));
  const interleaved = times(8, (index) => jobs[index % 2][index >> 1]);
  expect(
    nodesFor(
      [...rack('a', 6), ...rack('b', 8), ...interleaved],
      [],
      withFilters({}, { scores: { GroupFit: { weight: 100 } } }),
    ),
  ).toHaveLength(8);
});
