// What changed after 1.34, where no binary can be run. The values are worked out by hand from upstream's formulas.
import { describe, expect, test } from 'vitest';
import { featuresOf } from '../../../../src/cluster/model/release.ts';
import {
  allocatedClaim,
  claiming,
  deviceClaim,
  deviceClass,
  exactly,
  selectors,
  slice,
} from '../../../support/device-objects.ts';
import { TestExtender } from '../../../support/extender.ts';
import { node, object, pod, policy, times } from '../../../support/objects.ts';
import { Scene } from '../../../support/scene.ts';
import { DRIVER, boundClaim, csiNode, mounts } from '../../../support/storage-objects.ts';

const GPU = 'example.com/gpu';
const on = (kubeVersion: string, objects, rules = policy()) => new Scene(objects, rules, { kubeVersion });

test('a version may have a v, a patch and a suffix', () => {
  const hides = (kubeVersion: string) => featuresOf({ kubeVersion }).hidesTaintInReason;
  expect(['1.33', 'v1.34.1-eks-4f2', '1.34.2+k3s1', '1.34', 'v1.35.0-rc.1'].map(hides)).toEqual([
    false,
    false,
    true,
    true,
    true,
  ]);
  expect(() => featuresOf({ kubeVersion: 'latest' })).toThrow('write it as 1.34 or 1.34.3');
  expect(() => featuresOf({ featureGates: { DRAExtendedResources: true } })).toThrow(
    'did you mean DRAExtendedResource',
  );
});

test("a snapshot's release counts unless another is given", () => {
  const contents = object('v1', 'ConfigMap', 'berth-snapshot-contents', {
    data: { format: '1', kinds: 'Node', kubeVersion: 'v1.31.2' },
  });
  const objects = [node('a', { taints: [{ key: 'k', value: 'v', effect: 'NoSchedule' }] }), contents];
  expect(new Scene(objects).explain(pod('p')).summary).toContain('untolerated taint {k: v}');
  expect(on('1.35', objects).explain(pod('p')).summary).toContain('untolerated taint(s)');
});

test('from 1.36 the balance score is that of the change', () => {
  const objects = [node('lopsided'), node('empty'), pod('old', { cpu: '0', memory: '8Gi', nodeName: 'lopsided' })];
  const scores = (version: string) =>
    on(version, objects).scores(pod('p', { cpu: '2', memory: '0' }), 'NodeResourcesBalancedAllocation');
  expect([scores('1.35'), scores('1.36')]).toEqual([
    { lopsided: 100, empty: 75 },
    { lopsided: 87, empty: 62 },
  ]);
});

test('image volumes count from 1.36, and raise the limit from 1.37', () => {
  const objects = [node('a', { status: { images: [{ names: ['model:1'], sizeBytes: 1000 * 2 ** 20 }] } })];
  const subject = pod('p', { volumes: [{ name: 'v', image: { reference: 'model:1' } }] });
  expect(['1.35', '1.36', '1.37'].map((version) => on(version, objects).scores(subject, 'ImageLocality').a)).toEqual([
    0, 100, 49,
  ]);
});

test('from 1.36 a node must declare the features that a pod uses', () => {
  const objects = [node('old'), node('new', { status: { declaredFeatures: ['UserNamespacesHostNetworkSupport'] } })];
  const subject = pod('p', { hostNetwork: true, hostUsers: false });
  expect([on('1.35', objects).fits(subject), on('1.36', objects).fits(subject)]).toEqual([['new', 'old'], ['new']]);
});

test('from 1.37 a driver can require itself on the node', () => {
  const driver = object('storage.k8s.io/v1', 'CSIDriver', DRIVER, { spec: { preventPodSchedulingIfMissing: true } });
  const objects = [node('a'), node('b'), csiNode('a', { [DRIVER]: 5 }), driver, ...boundClaim('data')];
  const subject = pod('p', { volumes: mounts('data') });
  expect([on('1.36', objects).fits(subject), on('1.37', objects).fits(subject)]).toEqual([['a', 'b'], ['a']]);
});

describe('a resize', () => {
  const requests = (cpu: string) => ({ resources: { requests: { cpu } } });
  const taken = (version: string, options) =>
    on(version, [node('a'), pod('p', { nodeName: 'a', ...options })]).snapshot.cluster.nodes.get('a').requested.cpu;

  test('that moves cpu between containers takes no more room from 1.37', () => {
    const containers = [
      { name: 'x', ...requests('2') },
      { name: 'y', ...requests('1') },
    ];
    const status = {
      containerStatuses: [
        { name: 'x', ...requests('1') },
        { name: 'y', ...requests('2') },
      ],
    };
    expect(['1.36', '1.37'].map((version) => taken(version, { containers, status }))).toEqual([4000, 3000]);
  });

  test('of the whole pod holds the larger amount, unless the new one cannot be had', () => {
    const conditions = [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }];
    const statuses = [requests('3'), requests('1'), { ...requests('1'), conditions }];
    expect(statuses.map((status) => taken('1.36', { ...requests('2'), status }))).toEqual([3000, 2000, 1000]);
  });
});

describe('devices', () => {
  const backed = deviceClass('gpu', { extendedResourceName: GPU });
  const gpus = [
    node('a'),
    node('b'),
    node('none'),
    node('plugin', { capacity: { [GPU]: '1' } }),
    backed,
    slice(
      'a',
      times(4, () => ({})),
    ),
    slice('b', [{}, {}]),
  ];
  const wanting = (name: string) => pod(name, { limits: { [GPU]: '1' } });

  test('back an extended resource on the nodes that have none of it, and are counted', () => {
    expect(on('1.36', gpus).fits(wanting('p'))).toEqual(['a', 'b', 'plugin']);
    const { placed, pending } = on('1.36', gpus).simulate(times(8, (index) => wanting(`p${index}`)));
    expect([placed.length, pending.length]).toEqual([7, 1]);
  });

  test('are scored as that resource from 1.36', () => {
    const packing = policy({ scores: { MostRequested: { resources: [{ name: GPU }] } } });
    const scene = on('1.36', [...gpus, allocatedClaim('held', 'a', ['d0', 'd1'])], packing);
    expect(scene.scores(wanting('p'), 'NodeResourcesFit')).toMatchObject({ a: 75, b: 50, plugin: 100 });
  });

  test('may back any extended resource if berth cannot read the classes', async () => {
    const passed = (kubeVersion: string) =>
      new TestExtender([node('a'), wanting('p')], { kubeVersion }).filter('p', 'a');
    expect([await passed('1.35'), await passed('1.36')]).toEqual([[], ['a']]);
  });

  test('of an earlier alternative score higher from 1.35', () => {
    const firstAvailable = [
      { name: 'four', deviceClassName: 'gpu', count: 4 },
      { name: 'one', deviceClassName: 'gpu', ...selectors('true') },
    ];
    const objects = [...gpus, deviceClaim('c', { requests: [{ name: 'r', firstAvailable }] })];
    expect(on('1.34', objects).scores(pod('p', claiming('c')), 'DynamicResources').a).toBeUndefined();
    expect(on('1.35', objects).scores(pod('p', claiming('c')), 'DynamicResources')).toMatchObject({ a: 100, b: 87 });
  });

  test('of an incomplete pool are left out from 1.35', () => {
    const half = slice('a', [{}], { pool: { name: 'a', generation: 1, resourceSliceCount: 2 } });
    const objects = [node('a'), backed, half, deviceClaim('c', { requests: [exactly('r')] })];
    expect(['1.34', '1.35'].map((version) => on(version, objects).fits(pod('p', claiming('c'))))).toEqual([['a'], []]);
  });
});

describe.for([
  ['on a newer release', '1.38', {}, 'newer than berth knows'],
  [
    'for an unknown field',
    '1.34',
    { container: { resources: { requests: { cpu: '3' }, burst: {} } } },
    'spec.containers.resources.burst',
  ],
] as const)('%s', ([, kubeVersion, extra, said]) => {
  const large = (name: string, options = {}) => pod(name, { cpu: '3', ...extra, ...options });

  test("kube-scheduler's verdict stands in every verb, and berth says so once", async () => {
    const others = [pod('low', { cpu: '1', nodeName: 'a' }), pod('big', { cpu: '3', nodeName: 'a' })];
    const berth = new TestExtender([node('a'), ...others, large('p', { priority: 1 })], { kubeVersion });
    expect([await berth.preempt('p', 'a', 'low'), await berth.filter('p', 'a'), await berth.bind('p', 'a')]).toEqual([
      true,
      ['a'],
      '',
    ]);
    expect(berth.runtime.lines.filter((line) => line.includes(said))).toHaveLength(1);
  });

  test("berth's assumed pods and its policy still refuse a node", async () => {
    const rules = policy({ filters: { Expression: { expression: "node.name != 'b'" } } });
    const objects = [node('a'), node('b', { cpu: '1' }), large('first'), large('second')];
    const berth = new TestExtender(objects, { kubeVersion, policy: rules });
    expect([await berth.filter('first', 'a', 'b'), await berth.filter('second', 'a', 'b')]).toEqual([['a'], []]);
  });
});
