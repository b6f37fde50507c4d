import { describe, expect, test } from 'vitest';
import { capacity, explain } from '../../../../src/index.ts';
import { claimTemplate, deviceClass, exactly, slice } from '../../../support/device-objects.ts';
import {
  HOST,
  ZONE,
  controller,
  node,
  object,
  pod,
  podTerm,
  policy,
  required,
  times,
  workload,
} from '../../../support/objects.ts';
import { NOW, Scene, ago, manifestsOf } from '../../../support/scene.ts';

const GPU = 'nvidia.com/gpu';
const only = (rule) => policy({ scores: { [rule]: { weight: 100 } } });
const bestFor = (objects, rule, probe) => new Scene(objects, only(rule)).explain(probe).nodes[0].name;
const noteOf = (objects, rule, probe) =>
  new Scene(objects, only(rule)).explain(probe).notes.find(({ kind }) => kind === 'score')?.text;

describe('Fragmentation', () => {
  const machine = (name, gpus, more = {}) =>
    node(name, { cpu: '32', memory: '256Gi', capacity: { [GPU]: `${gpus}` }, ...more });
  const job = (name, gpus, cpu, nodeName?, more = {}) =>
    pod(name, { requests: { cpu, [GPU]: `${gpus}` }, limits: { [GPU]: `${gpus}` }, nodeName, ...more });

  test('keeps a whole node for the large jobs that the cluster runs, and says so', () => {
    const objects = [
      machine('full', 8),
      machine('empty', 8),
      machine('begun', 8),
      job('large', 8, '8', 'full'),
      job('small', 1, '1', 'begun'),
    ];
    expect(bestFor(objects, 'Fragmentation', job('p', 1, '1'))).toBe('begun');
    expect(noteOf(objects, 'Fragmentation', job('p', 1, '1'))).toBe(
      'Fragmentation: the choice matters most to pods of 8 cpu, 8 nvidia.com/gpu, of which the cluster has 1: none fits on begun anyway, and empty would go from room for 1 to 0.',
    );
  });

  test('gives a pod without a GPU the cpu that no GPU needs', () => {
    const objects = [machine('spent', 1), machine('unused', 4), job('j', 1, '8', 'spent')];
    expect(bestFor(objects, 'Fragmentation', pod('p', { cpu: '20' }))).toBe('spent');
  });

  test('spares the model that some pods insist on', () => {
    const [rare, common] = ['rare', 'common'].map((model) => ({ labels: { model } }));
    const objects = [
      machine('r', 4, rare),
      machine('c', 4, common),
      job('picky', 1, '1', 'r', { nodeSelector: rare.labels }),
      job('easy', 1, '1', 'c'),
    ];
    expect(bestFor(objects, 'Fragmentation', job('p', 1, '1'))).toBe('c');
  });

  test('pairs cpu with memory', () => {
    const [hungry, roomy] = [
      { cpu: '3', memory: '2Gi' },
      { cpu: '1', memory: '12Gi' },
    ];
    const objects = [
      node('a'),
      node('b'),
      node('c'),
      pod('x', { ...hungry, nodeName: 'a' }),
      pod('y', { ...roomy, nodeName: 'b' }),
    ];
    expect([hungry, roomy].map((size) => bestFor(objects, 'Fragmentation', pod('p', size)))).toEqual(['b', 'a']);
  });

  test('fills the remainder of a shared device, so that a whole one stays free', () => {
    const card = { allowMultipleAllocations: true, capacity: { compute: { value: '100' } } };
    const templates = ['30', '70', '100'].map((compute) =>
      claimTemplate(compute, { requests: [exactly('r', { capacity: { requests: { compute } } })] }),
    );
    const objects = [
      deviceClass('gpu'),
      ...templates,
      ...times(3, (index) => [node(`n${index}`), slice(`n${index}`, [card])]).flat(),
    ];
    const pods = ['100', '70', '30', '100'].map((size, index) =>
      pod(`p${index}`, { resourceClaims: [{ name: 'g', resourceClaimTemplateName: size }] }),
    );
    expect(new Scene(objects, only('Fragmentation')).simulate(pods).result).toBe('ok');
    expect(new Scene(objects).simulate(pods).result).toBe('failed');
  });
});

describe('FailingNode', () => {
  const on = (nodeName, app, status, { namespace = 'default', age = 60 } = {}) =>
    pod(`${app}-${nodeName}`, {
      namespace,
      nodeName,
      labels: { app },
      metadata: { creationTimestamp: ago(age) },
      status,
    });
  const RUNS = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
  const waits = (reason) => ({ phase: 'Pending', containerStatuses: [{ state: { waiting: { reason } } }] });
  const failing = (status, options = {}) => [on('bad', 'x', status, options), on('good', 'x', RUNS, options)];
  const scoreOfBad = (objects) =>
    new Scene([node('bad'), node('good'), node('third'), ...objects], only('FailingNode')).scores(
      pod('p'),
      'FailingNode',
    ).bad;

  test('with very many pods that cannot start, it judges the nodes once a second', () => {
    const broken = times(150, (index) => on('third', `broken-${index}`, waits('ErrImagePull')));
    const scene = new Scene(
      [node('bad'), node('good'), node('third'), ...broken, ...failing(waits('ErrImagePull'))],
      only('FailingNode'),
    );
    const { cluster } = scene.snapshot;
    const { prepare } = scene.policy.profiles[0].scores.find(({ name }) => name === 'FailingNode');
    const scoreAt = (now) =>
      prepare(cluster.stores.Pod.get('default/x-good'), { cluster, now }, cluster.nodes.all())?.score(
        cluster.nodes.get('bad'),
      );
    const first = scoreAt(NOW);
    cluster.delete('Pod', 'default/x-bad');
    expect([first, scoreAt(NOW + 999), scoreAt(NOW + 1000)]).toEqual([50, 50, undefined]);
  });

  test.each([
    ['an image that others pull', failing(waits('ImagePullBackOff')), 50],
    ['a sandbox that never comes', failing(waits('ContainerCreating'), { age: 600 }), 50],
    ['a rejection by the kubelet', failing({ phase: 'Failed', reason: 'UnexpectedAdmissionError' }), 50],
    ['two other namespaces', ['a', 'b'].flatMap((namespace) => failing(waits('ErrImagePull'), { namespace })), 33],
    ['one other namespace', failing(waits('ErrImagePull'), { namespace: 'tenant' }), undefined],
    ['a pod that is just starting', failing(waits('ContainerCreating')), undefined],
    ['an old rejection', failing({ phase: 'Failed', reason: 'OutOfcpu' }, { age: 900 }), undefined],
    ['a crashing init container', failing(waits('CrashLoopBackOff')), undefined],
    ['an image that starts nowhere', [on('bad', 'x', waits('ErrImagePull')), on('good', 'y', RUNS)], undefined],
    [
      'an image that only one node still has',
      [...failing(waits('ErrImagePull')), on('third', 'x', waits('ErrImagePull'))],
      undefined,
    ],
    [
      'a failure before a later start',
      [...failing(waits('ErrImagePull')), on('bad', 'y', RUNS, { age: 5 })],
      undefined,
    ],
  ])('after %s', (_, objects, score) => expect(scoreOfBad(objects)).toBe(score));

  test('is shown in explain', () => {
    expect(noteOf([node('bad'), node('good'), ...failing(waits('ErrImagePull'))], 'FailingNode', pod('p'))).toBe(
      'FailingNode: pods that start elsewhere fail to start on bad (1 pod: ErrImagePull).',
    );
  });
});

describe('GroupFit', () => {
  const zones = Object.entries({ small: 1, tight: 2, wide: 4 }).flatMap(([zone, size]) =>
    times(size, (index) => node(`${zone}-${index}`, { labels: { [ZONE]: zone } })),
  );
  const together = { podAffinity: required(podTerm('train', ZONE)) };
  const member = (more = {}) =>
    pod('p', { cpu: '2', labels: { app: 'train' }, affinity: together, metadata: controller('Job', 'train'), ...more });
  const job = (parallelism) => object('batch/v1', 'Job', 'train', { spec: { parallelism } });
  const zoneFor = (objects, probe = member()) => bestFor([...zones, ...objects], 'GroupFit', probe).split('-')[0];

  test('sends the first pod to the tightest domain that holds the group', () => {
    expect([2, 3, 5].map((size) => zoneFor([job(size)]))).toEqual(['small', 'tight', 'wide']);
    expect(
      zoneFor([job(3)], member({ affinity: { ...together, podAntiAffinity: required(podTerm('train', HOST)) } })),
    ).toBe('wide');
  });

  test('says if none does, and what it lacks', () => {
    expect(noteOf([...zones, job(9)], 'GroupFit', member())).toMatch(
      `has room for the whole group of 9; ${ZONE}=wide comes closest, with room for 8`,
    );
    const siblings = times(2, (index) => ({ ...member(), metadata: { ...member().metadata, name: `s${index}` } }));
    expect(noteOf([...zones, ...siblings], 'GroupFit', member())).toMatch(
      /=tight is the tightest that holds the group of 3. berth cannot read its Job/,
    );
  });

  test('holds in a simulation', () => {
    const set = workload('StatefulSet', 'train', 7, { cpu: '2', affinity: together });
    expect(
      new Scene(zones, policy({ scores: { GroupFit: { weight: 100 }, MostRequested: true } })).simulate([set]).result,
    ).toBe('ok');
  });
});

describe('sliced devices', () => {
  const wanting = (request, more = {}) => claimTemplate('t', { requests: [exactly('r', request)], ...more });
  const claiming = { resourceClaims: [{ name: 'g', resourceClaimTemplateName: 't' }] };
  const roomFor = (objects, changes = {}) => {
    const scene = new Scene([node('a'), deviceClass('gpu'), ...objects]);
    return changes.addNode
      ? scene.simulate([workload('Deployment', 'w', 9, claiming)], changes).placed.length
      : capacity(scene.opened, manifestsOf([workload('Deployment', 'w', 1, claiming)]))[0].more;
  };
  const shared = (requestPolicy?) => ({
    allowMultipleAllocations: true,
    capacity: { memory: { value: '16Gi', requestPolicy } },
  });
  const share = (memory) => wanting({ capacity: { requests: { memory } } });
  const part = (value) => ({ consumesCounters: [{ counterSet: 'card', counters: { memory: { value } } }] });
  const card = slice('a', [part('40'), part('20'), part('20')].toReversed(), {
    sharedCounters: [{ name: 'card', counters: { memory: { value: '40' } } }],
  });
  const rule = (deviceSelector, effect = 'NoSchedule') =>
    object('resource.k8s.io/v1alpha3', 'DeviceTaintRule', 'r', {
      spec: { deviceSelector, taint: { key: 'k', effect } },
    });
  const lanes = slice(
    'a',
    [0, 0, 0, 1].map((int) => ({ attributes: { lane: { int } } })),
  );

  test.each([
    ['shares of two devices', [slice('a', [shared(), shared()]), share('6Gi')], 4],
    [
      'shares that a policy rounds up',
      [slice('a', [shared({ default: '8Gi', validValues: ['8Gi'] })]), share('1Gi')],
      2,
    ],
    [
      'a share that a policy forbids',
      [slice('a', [shared({ default: '1Gi', validRange: { min: '1Gi', max: '4Gi' } })]), share('5Gi')],
      0,
    ],
    ['no amount, which takes all', [slice('a', [shared()]), wanting({})], 1],
    ['partitions', [card, wanting({})], 2],
    ['a rule for one device', [slice('a', [{}, {}]), rule({ pool: 'a', device: 'd0' }), wanting({})], 1],
    [
      'a rule that is tolerated',
      [slice('a', [{}, {}]), rule({}), wanting({ tolerations: [{ key: 'k', operator: 'Exists' }] })],
      2,
    ],
    ['a rule that only informs', [slice('a', [{}, {}]), rule({}, 'None'), wanting({})], 2],
    [
      'distinct attributes',
      [lanes, wanting({ count: 2 }, { constraints: [{ distinctAttribute: 'gpu.example.com/lane' }] })],
      1,
    ],
    [
      'devices that name their own nodes',
      [slice('', [{ nodeName: 'a' }, { nodeName: 'b' }], { perDeviceNodeSelection: true }, 's'), wanting({})],
      1,
    ],
  ])('%s', (_, objects, more) => expect(roomFor(objects)).toBe(more));

  test('a partition that overlaps a tainted one is not judged', () => {
    const devices = [{ ...part('40'), taints: [{ key: 'k', effect: 'NoSchedule' }] }, part('20')];
    const objects = [
      node('a'),
      deviceClass('gpu'),
      slice('a', devices, { sharedCounters: card.spec.sharedCounters }),
      wanting({}),
    ];
    expect(new Scene(objects).simulate([pod('p', claiming)])).toMatchObject({
      result: 'unjudged',
      placed: [{ name: 'p' }],
    });
  });

  test('a copy of a node has counters of its own', () =>
    expect(roomFor([card, wanting({})], { addNode: ['a'] })).toBe(4));

  test('explain says what keeps each device away', () => {
    const devices = slice('a', [{ taints: [{ key: 'broken', effect: 'NoSchedule' }] }, {}]);
    const [{ nodes }] = explain(
      new Scene([node('a'), deviceClass('gpu'), devices, share('1Gi'), pod('p', claiming)]).opened,
      'p',
    );
    expect(nodes[0].failures[0].detail).toMatch(
      '2 matching devices, 0 free (1 tainted broken:NoSchedule; 1 without that capacity)',
    );
  });
});
