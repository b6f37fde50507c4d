// What berth says of device claims, and what it declines to say. The differential test compares the verdicts.
import { describe, expect, test } from 'vitest';
import {
  GPU_DRIVER,
  allocatedClaim,
  claimTemplate,
  claiming,
  deviceClaim,
  deviceClass,
  exactly,
  selectors,
  slice,
} from '../../../support/device-objects.ts';
import { TestExtender } from '../../../support/extender.ts';
import { node, pod, policy, times, workload } from '../../../support/objects.ts';
import { Scene } from '../../../support/scene.ts';

const gpus = (count: number, make = (_index: number) => ({})) => times(count, make);
const cluster = [node('a'), node('b'), deviceClass('gpu'), slice('a', gpus(2)), slice('b', gpus(1))];
const holder = [
  allocatedClaim('held', 'a', ['d0'], 'trainer'),
  pod('trainer', { nodeName: 'a', owner: 'jobs', ...claiming('held') }),
];
const one = { requests: [exactly('r')] };
const fromTemplate = { resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'one' }] };
const explainClaim = (devices, objects = cluster) =>
  new Scene([...objects, deviceClaim('c', devices)]).explain(pod('p', claiming('c')));

test('it names the request that failed, the matching devices and who holds them', () => {
  const { summary, nodes } = explainClaim({ requests: [exactly('pair', { count: 2 })] }, [...cluster, ...holder]);
  expect(summary).toBe('0/2 nodes are available: 2 cannot allocate all claims.');
  expect(nodes.map(({ failures }) => failures[0].detail)).toEqual([
    'request pair of claim c needs 2 of class gpu: 2 matching devices, 1 free (held by default/trainer)',
    'request pair of claim c needs 2 of class gpu: 1 matching device, 1 free',
  ]);
});

test('admin access may use a taken device, and takes none', () => {
  const full = [node('a'), deviceClass('gpu'), slice('a', gpus(1)), ...holder];
  expect(
    [false, true].map((adminAccess) => explainClaim({ requests: [exactly('r', { adminAccess })] }, full).nodes[0].fits),
  ).toEqual([false, true]);
});

test.for([
  [claiming('absent'), 'could not find ResourceClaim "default/absent"'],
  [
    { resourceClaims: [{ name: 'gpu', resourceClaimTemplateName: 'absent' }] },
    'pod "default/p": ResourceClaim not created yet',
  ],
  [
    { ...fromTemplate, status: { resourceClaimStatuses: [{ name: 'gpu', resourceClaimName: 'held' }] } },
    'pod is not owner',
  ],
] as const)('a claim that does not resolve holds the pod: %j', ([options, reason]) => {
  expect(new Scene([...cluster, ...holder, claimTemplate('one', one)]).explain(pod('p', options)).summary).toContain(
    reason,
  );
});

test("a selector's error on one node fails the pod on all", () => {
  const objects = [
    node('a'),
    node('b'),
    deviceClass('gpu'),
    slice('a', [{ attributes: { fast: { bool: true } } }]),
    slice('b', [{}]),
  ];
  const { summary, nodes } = explainClaim(
    { requests: [exactly('r', selectors(`device.attributes['${GPU_DRIVER}'].fast`))] },
    objects,
  );
  expect(summary).toContain('claim default/c: selector #0: CEL runtime error: no such key: fast');
  expect(nodes.map(({ fits }) => fits)).toEqual([false, false]);
});

describe('it says that it cannot judge, and refuses no node', () => {
  const onA = (devices, spec = {}) => [node('a'), deviceClass('gpu'), slice('a', devices, spec)];
  const doubling = times(20, (index) => `cel.bind(v${index + 1}, v${index} + v${index}, `).join('');
  test.for([
    ['a device that binds late', one, onA([{ bindingConditions: ['attached'] }]), 'devices with bindingConditions'],
    ['a slice with a newer field', one, onA([{}], { laterField: 1 }), 'devices with laterField'],
    [
      'admin access to a share',
      { requests: [exactly('r', { adminAccess: true })] },
      onA([{ allowMultipleAllocations: true }]),
      'adminAccess',
    ],
    [
      'a request with a newer field',
      { requests: [exactly('r', { count: 9, laterField: 1 })] },
      onA([{}]),
      'claims with laterField',
    ],
    [
      'an unknown function',
      { requests: [exactly('r', selectors("isCIDR('x')"))] },
      onA([{}]),
      'selector #0 of claim default/c',
    ],
    [
      'a selector that explodes',
      { requests: [exactly('r', selectors(`cel.bind(v0, 'x', ${doubling}v20 == ''${')'.repeat(21)}`))] },
      onA([{}]),
      'too long',
    ],
    [
      'a search that explodes',
      { requests: [exactly('x', { count: 15 }), exactly('y', { count: 16 })] },
      onA(gpus(30)),
      'too many ways',
    ],
    [
      'All as a later alternative',
      {
        requests: [
          {
            name: 'r',
            firstAvailable: [
              { name: 'x', deviceClassName: 'gpu', count: 2 },
              { name: 'y', deviceClassName: 'gpu', allocationMode: 'All' },
            ],
          },
        ],
      },
      onA([{}]),
      'allocationMode All',
    ],
  ] as const)('%s', ([, devices, objects, said]) => {
    const { nodes, notes } = explainClaim(devices, objects);
    expect([nodes[0].fits, notes]).toEqual([
      true,
      [{ kind: 'unjudged', text: expect.stringContaining(said), blocks: false }],
    ]);
  });
});

describe('simulate', () => {
  const trainers = (replicas: number) => [
    workload('Deployment', 'train', replicas, fromTemplate),
    claimTemplate('one', one),
  ];
  const counts = ({ placed, pending }) => [placed.length, pending.length];

  test('gives each device to one pod, and a new node has the devices of its model', () => {
    expect(counts(new Scene([...cluster, ...holder]).simulate(trainers(4)))).toEqual([2, 2]);
    expect(counts(new Scene([...cluster, ...holder]).simulate(trainers(5), { addNode: ['a'] }))).toEqual([4, 1]);
  });

  test('keeps the pods that share a claim on its node', () => {
    const { placed } = new Scene([...cluster, deviceClaim('c', one)]).simulate([
      workload('Deployment', 'share', 4, claiming('c')),
    ]);
    expect([placed.length, new Set(placed.map((each) => each.node)).size]).toEqual([4, 1]);
  });

  test('frees the devices of a drained pod, so that it can get others', () => {
    expect(new Scene([...cluster, ...holder]).simulate([], { drain: ['a'] }).placed).toMatchObject([
      { name: 'trainer', node: 'b' },
    ]);
  });

  test('leaves a pod pending if the dump has no slices', () => {
    const { pending } = new Scene([node('a'), deviceClass('gpu')]).simulate(trainers(1));
    expect(pending[0].summary).toContain('no ResourceSlice objects');
  });
});

describe('serve', () => {
  test('refuses no node over a claim', async () => {
    const berth = new TestExtender([
      ...cluster,
      deviceClaim('c', { requests: [exactly('r', { count: 9 })] }),
      pod('p', claiming('c')),
    ]);
    expect([await berth.filter('p', 'a', 'b'), await berth.bind('p', 'a')]).toEqual([['a', 'b'], '']);
  });

  test('packs devices, and counts the pods whose claims it has not seen allocated', () => {
    const objects = [
      node('a'),
      node('b'),
      deviceClass('gpu'),
      slice('a', gpus(4)),
      slice('b', gpus(4)),
      claimTemplate('one', one),
    ];
    const scores = (strategy: string) =>
      new Scene(
        [...objects, ...holder, pod('fresh', { nodeName: 'a', ...fromTemplate })],
        policy({ scores: { DeviceAllocation: { strategy } } }),
      ).scores(pod('p', fromTemplate), 'DeviceAllocation');
    expect([scores('MostAllocated'), scores('LeastAllocated')]).toEqual([
      { a: 75, b: 25 },
      { a: 25, b: 75 },
    ]);
  });
});

test.for([
  "quantity('64Gi').isGreaterThan(node.allocatable.memory) && node.allocatable.memory > quantity('1Gi')",
  "quantity('100m').add(quantity('200m')) == quantity('300m') && quantity('3').sub(1).asInteger() == 2",
  "!quantity('1500m').isInteger() && sign(quantity('-1')) == -1 && isQuantity('1Ki') && !isQuantity('1KB')",
  "semver(node.labels['kernel'], true).compareTo(semver('6.1.0')) == 0 && semver('1.10.0').isGreaterThan(semver('1.9.0'))",
  "!isSemver('v1.2.3') && isSemver('v01.2', true) && semver('1.2.3-rc.1').isLessThan(semver('1.2.3')) && semver('4.5.6').minor() == 5",
  "cel.bind(n, node, cel.bind(k, 'kernel', n.labels.exists(each, each == k) && n.labels.exists(k, k != 'kernel')))",
])("a policy has Kubernetes' CEL: %s", (expression) => {
  const fits = (source: string) =>
    new Scene(
      [node('a', { labels: { kernel: 'v6.1' } })],
      policy({ filters: { Expression: { expression: source } } }),
    ).fits(pod('p'));
  expect([fits(expression), fits(`!(${expression})`)]).toEqual([['a'], []]);
});

test.each([
  ['1.36', true],
  ['1.37', false],
])('on %s, All with one shared device that is too full fits: %s', (kubeVersion, fits) => {
  const shared = { allowMultipleAllocations: true, capacity: { memory: { value: '16Gi' } } };
  const held = allocatedClaim('held', 'a', ['d0']);
  Object.assign(held.status.allocation.devices.results[0], { shareID: 's', consumedCapacity: { memory: '14Gi' } });
  const all = deviceClaim('c', {
    requests: [exactly('r', { allocationMode: 'All', capacity: { requests: { memory: '8Gi' } } })],
  });
  const scene = new Scene([node('a'), deviceClass('gpu'), slice('a', [shared, shared]), held, all], undefined, {
    kubeVersion,
  });
  expect(scene.fits(pod('p', claiming('c')))).toEqual(fits ? ['a'] : []);
});

test.each([
  ['1.34', []],
  ['1.38', ['a', 'b']],
])('on %s, a DeviceTaintRule without a selector leaves the nodes %j', (kubeVersion, nodes) => {
  const spec = { taint: { key: 'example.com/broken', effect: 'NoSchedule' } };
  const rule = { apiVersion: 'resource.k8s.io/v1alpha3', kind: 'DeviceTaintRule', metadata: { name: 'all' }, spec };
  const scene = new Scene([...cluster, rule, deviceClaim('c', one)], undefined, { kubeVersion });
  expect(scene.fits(pod('p', claiming('c')))).toEqual(nodes);
});
