import { describe, expect, test } from 'vitest';
import { readNode } from '../../../../src/cluster/model/nodes/node.ts';
import { readPod } from '../../../../src/cluster/model/pods/read-pod.ts';
import { Field } from '../../../../src/util/field.ts';
import { ZONE, node, pod, policy, times } from '../../../support/objects.ts';
import { NOW, Scene, ago } from '../../../support/scene.ts';

const fits = (filters, objects, options = {}) =>
  new Scene([node('a', { labels: { [ZONE]: 'one', disk: '' } }), ...objects], policy({ filters })).fits(
    pod('p', options),
  );
const placed = (options) => pod('other', { nodeName: 'a', ...options });
const revision = (hash: string) => ({ owner: 'web', labels: { 'controller-revision-hash': hash } });
const web = { labels: { app: 'web' } };

describe('MaxPodsPerDomain', () => {
  test.each([
    ['the same revision counts', undefined, placed(revision('1')), revision('1'), []],
    ['another revision does not, so a rolling update goes on', undefined, placed(revision('1')), revision('2'), ['a']],
    ['a pod with no controller is in no group', undefined, placed({}), {}, ['a']],
    ['equal labels count', ['app'], placed(web), web, []],
    ['another namespace does not', ['app'], placed({ ...web, namespace: 'x' }), web, ['a']],
    ['a terminating pod does not', ['app'], placed({ ...web, metadata: { deletionTimestamp: ago(1) } }), web, ['a']],
    [
      'a label that one pod lacks tells them apart',
      ['app', 'tier'],
      placed({ labels: { app: 'web', tier: 'x' } }),
      web,
      ['a'],
    ],
    ['a node without the key is refused', ['app'], node('keyless'), web, ['a']],
  ])('%s', (_title, groupBy, other, options, expected) => {
    expect(fits({ MaxPodsPerDomain: { topologyKey: ZONE, max: 1, groupBy } }, [other], options)).toEqual(expected);
  });
});

describe('StartupThrottle', () => {
  const started = (seconds: number, status: string) =>
    placed({ status: { startTime: ago(seconds), conditions: [{ type: 'Ready', status }] } });
  test.each([
    ['a starting pod counts', started(59, 'False'), []],
    ['a ready pod does not', started(1, 'True'), ['a']],
    ['nor one that never gets ready', started(60, 'False'), ['a']],
  ])('%s', (_title, other, expected) => {
    expect(fits({ StartupThrottle: { max: 1, timeout: '1m' } }, [other])).toEqual(expected);
  });
});

test.each([
  ['up to the ratio', { cpu: '600m' }, ['a']],
  ['past it', { cpu: '601m' }, []],
  ['no limit', undefined, ['a']],
])('LimitOvercommit: %s', (_title, limits, expected) => {
  expect(fits({ LimitOvercommit: { ratios: { cpu: 1.15 } } }, [placed({ limits: { cpu: '4' } })], { limits })).toEqual(
    expected,
  );
});

test('CheckNodeMemoryPressure spares a pod that is not BestEffort', () => {
  expect(
    fits({ CheckNodeMemoryPressure: true }, [
      node('a', { status: { conditions: [{ type: 'MemoryPressure', status: 'True' }] } }),
    ]),
  ).toEqual(['a']);
});

describe('NodeLoad', () => {
  function loaded(objects, samples) {
    const scene = new Scene(
      [...['a', 'b', 'c'].map((name) => node(name)), ...objects],
      policy({ filters: { NodeLoad: { maxCpu: 70 } }, scores: { NodeLoad: true } }),
    );
    scene.snapshot.cluster.load = new Map(
      Object.entries<object>(samples).map(([name, rest]) => [
        name,
        { cpu: undefined, memory: undefined, sampledAt: NOW, expiresAt: NOW, ...rest },
      ]),
    );
    return scene;
  }

  test('a node with no sample, or an old one, passes and gets the mean', () => {
    const scene = loaded([node('d')], {
      a: { cpu: 0.2, memory: 0.4 },
      b: { cpu: 0.5 },
      c: { cpu: 0.99, expiresAt: NOW - 1 },
    });
    expect(scene.scores(pod('p'), 'NodeLoad')).toEqual({ a: 70, b: 50, c: 60, d: 60 });
  });

  test('pods that the sample cannot show yet add their requests', () => {
    const pods = [
      placed({ cpu: '2', status: { startTime: ago(5) } }),
      pod('old', { nodeName: 'b', cpu: '2', status: { startTime: ago(500) } }),
    ];
    expect(loaded(pods, { a: { cpu: 0.3 }, b: { cpu: 0.3 } }).fits(pod('p'))).toEqual(['b', 'c']);
  });
});

describe('Expression', () => {
  const objects = [
    node('a', {
      labels: { disk: '', size: '12' },
      annotations: { note: 'x' },
      metadata: { creationTimestamp: ago(7200) },
    }),
    placed({ cpu: '1500m' }),
  ];
  const options = {
    cpu: '250m',
    priority: 7,
    namespace: 'shop',
    labels: { app: 'web' },
    annotations: { big: 'a'.repeat(100_000) },
  };

  test.each([
    "node.labels['missing'] == '' && node.labels.missing == '' && pod.annotations['constructor'] == ''",
    "'disk' in node.labels && !('missing' in node.labels) && has(node.labels.disk) && !has(node.labels.missing)",
    "node.allocatable['cpu'] - node.requested['cpu'] == 2.5 && node.allocatable.memory == quantity('16Gi')",
    "pod.requests['cpu'] == 0.25 && pod.requests['nvidia.com/gpu'] == 0.0 && pod.priority == 7 && node.podCount == 1",
    "node.age > duration('1h') && node.age < duration('3h')",
    "pod.name + pod.namespace + pod.labels.app + node.name + node.annotations.note == 'pshopwebax'",
    "node.labels.exists(key, key.matches('^s.z') && int(node.labels[key]) > 10)",
    "(true ? node.labels : pod.labels)['missing'] == '' && 1 - (2 - 3) == 2",
    "!'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!'.matches('^(a+)+$')",
  ])('%s', (expression) => {
    expect(fits({ Expression: { expression } }, objects, options)).toEqual(['a']);
    expect(fits({ Expression: { expression: `!(${expression})` } }, objects, options)).toEqual([]);
  });

  test.each([
    ['int(node.name) > 1', 'cannot convert to int'],
    ["int(node.labels['missing']) < 1", 'an empty string is not a number'],
    ["pod.annotations['big'].split('').all(c, pod.annotations['big'].contains(c))", 'too many steps'],
    ["pod.annotations['big'].matches('(a|b)*c')", 'too many steps'],
  ])('an error rejects the node and says why: %s', (expression, why) => {
    const { nodes, notes } = new Scene(objects, policy({ filters: { Expression: { expression } } })).explain(
      pod('p', options),
    );
    expect(nodes[0].failures[0].reason).toContain(why);
    expect(notes).toContainEqual(expect.objectContaining({ kind: 'ruleError', text: expect.stringContaining(why) }));
  });

  test("a node's verdict does not depend on how many nodes came before it", () => {
    const labels = Object.fromEntries(times(30, (index) => [`label-${index}`, 'x']));
    const scene = new Scene(
      times(5000, (index) => node(`n${index}`, { labels })),
      policy({ filters: { Expression: { expression: "node.labels.all(key, !key.startsWith('bad'))" } } }),
    );
    expect(scene.fits(pod('p'))).toHaveLength(5000);
  });

  test.each([
    ["node.labels['pool'] == 'x'", { change: node('a', { labels: { pool: 'y' } }) }],
    ["node.labels['pool'] == pod.labels['team']", { next: { labels: { team: 'y' } } }],
    ["pod.requests['cpu'] < 1.0", { next: { cpu: '2' } }],
    ["[pod][0].labels['team'] == 'x'", { next: { labels: { team: 'y' } } }],
    ['node.podCount < 1', { change: pod('other', { nodeName: 'a' }) }],
    ["[node].all(each, each.requested['cpu'] == 0.0)", { change: pod('other', { nodeName: 'a' }) }],
  ])('a remembered result of %s ends when what it reads changes', (expression, { change, next }) => {
    const scene = new Scene(
      [node('a', { labels: { pool: 'x' } })],
      policy({ filters: { Expression: { expression } } }),
    );
    const first = { labels: { team: 'x' } };
    expect(scene.fits(pod('p', first))).toEqual(['a']);
    if (change) scene.snapshot.cluster.set((change.kind === 'Node' ? readNode : readPod)(Field.root(change)));
    expect(scene.fits(pod('p', { ...first, ...next }))).toEqual([]);
  });

  test("a node's verdict does not depend on which texts were matched before it", () => {
    const labels = Object.fromEntries(times(300, (index) => [`label-${index}`.padEnd(63, 'x'), 'x']));
    const scene = new Scene(
      times(3, (index) => node(`n${index}`, { labels })),
      policy({ filters: { Expression: { expression: "node.labels.all(key, key.matches('^[kl]'))" } } }),
    );
    expect(scene.explain(pod('p')).summary).toMatch(/^0\/3 .* 3 node\(s\) made the expression .* too many steps/);
  });
});
