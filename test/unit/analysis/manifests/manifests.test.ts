import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readText } from '../../../../src/util/text-file.ts';
import { ZONE, list, node, object, pod, workload } from '../../../support/objects.ts';
import { Scratch } from '../../../support/processes.ts';
import { Scene } from '../../../support/scene.ts';
import { claimSpec, storageClass } from '../../../support/storage-objects.ts';

const nodes = [
  node('a', { labels: { [ZONE]: 'one' } }),
  node('b', { unschedulable: true }),
  node('c', { taints: [{ key: 'x', effect: 'NoSchedule' }] }),
];
const placed = (manifests, objects = []) =>
  new Scene([...nodes, ...objects]).simulate(manifests).placed.map(({ name, node: on }) => `${name} ${on}`);
const { template } = workload('Deployment', 'w', 1).spec;
const once = workload('Deployment', 'w', 1, { restartPolicy: 'Never' }).spec.template;
const podWith = (lines: string) =>
  `apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\nspec:\n  containers: [{ name: c, image: i }]\n${lines}\n`;

test.each([
  [workload('Deployment', 'w', 2), ['w-0 a', 'w-1 a']],
  [workload('Deployment', 'w', undefined), ['w-0 a']],
  [workload('ReplicaSet', 'w', 0), []],
  [workload('StatefulSet', 'w', 2, {}, { ordinals: { start: 5 } }), ['w-5 a', 'w-6 a']],
  [workload('DaemonSet', 'w', undefined), ['w-0 a', 'w-1 b']],
  [workload('DaemonSet', 'w', undefined, { nodeSelector: { [ZONE]: 'one' } }), ['w-0 a']],
  [object('v1', 'ReplicationController', 'w', { spec: { replicas: 1, template } }), ['w-0 a']],
  [object('batch/v1', 'Job', 'w', { spec: { parallelism: 5, completions: 2, template: once } }), ['w-0 a', 'w-1 a']],
  [object('batch/v1', 'Job', 'w', { spec: { suspend: true, template: once } }), []],
  [
    object('batch/v1', 'CronJob', 'w', {
      spec: { schedule: '@daily', jobTemplate: { spec: { parallelism: 2, template: once } } },
    }),
    ['w-0 a', 'w-1 a'],
  ],
])('the pods of a workload (row %#)', (manifest, expected) => expect(placed([manifest])).toEqual(expected));

test('a Deployment and a Job of one name both get their pods', () => {
  expect(
    placed([workload('Deployment', 'w', 1), object('batch/v1', 'Job', 'w', { spec: { template: once } })]),
  ).toEqual(['w-0 a', 'w-job-0 a']);
});

test('a claim template gets the default class', () => {
  const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
  const elsewhere = storageClass('x', {
    metadata: { annotations },
    allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values: ['two'] }] }],
  });
  const set = workload(
    'StatefulSet',
    'w',
    1,
    {},
    { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec(undefined) }] },
  );
  const driver = object('storage.k8s.io/v1', 'CSIDriver', 'disk.example.com');
  expect(placed([set], [driver, storageClass('x', { metadata: { annotations } })])).toEqual(['w-0 a']);
  expect(placed([set], [driver, elsewhere])).toEqual([]);
});

describe('files as people save them', () => {
  const big = workload('Deployment', 'w', 3, { cpu: '1.5' });
  const clean = stringify(big);
  test.each([
    ['CRLF and a byte-order mark', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
    ['an unquoted number', clean.replace('"1.5"', '1.5')],
    [
      'helm output',
      `---\n# Source: a.yaml\n---\n${stringify(object('v1', 'ConfigMap', 'c'))}---\n${clean}---\n${stringify(object('serving.knative.dev/v1', 'Service', 's', { spec: { selector: 3 } }))}`,
    ],
    ['a repeated key and a binary value', `kind: Secret\nkind: Secret\ndata: { a: !!binary aGk= }\n---\n${clean}`],
    ['a List', JSON.stringify(list([big]))],
    [
      'JSON documents in a row',
      [object('v1', 'Secret', 's'), big].map((each) => JSON.stringify(each, undefined, 2)).join('\n'),
    ],
  ])('%s', async (_title, content) =>
    expect(placed(await readText(new Scratch().write('app.yaml', Buffer.from(content))))).toEqual(['w-0 a', 'w-1 a']),
  );
});

test.each([
  [
    podWith('  tolerations:\n    - key: x\n      effect: NoSchedul'),
    /^app.yaml:9:15: Pod p: spec.tolerations\[0\].effect: .*did you mean NoSchedule\?/,
  ],
  [podWith('  tolerations: [{ operator: exists }]'), /^app.yaml:7:\d+: .*did you mean Exists\?/],
  [podWith('  nodeSelector:\n    gpu: true'), /^app.yaml:8:10: .*found the boolean true; put it in quotes/],
  [podWith('  nodeSelector:\n    gpu: yes'), /^app.yaml:8:10: .*put it in quotes/],
  [podWith('  nodeSelecter: {}'), /^app.yaml:7:3: .*did you mean nodeSelector\?/],
  [podWith('  priorityClassName: high'), /no PriorityClass high, and berth was given no PriorityClass objects/],
  [
    `---\n---\n${stringify(workload('Deployment', 'w', 1, { memory: '1GB' }))}`,
    /^app.yaml:\d\d:\d+: Deployment w: spec.template.spec.containers\[0\].resources.requests.memory: expected a quantity/,
  ],
  [stringify(workload('Deploymnet', 'w', 1)), /^app.yaml:2:7: .*did you mean Deployment\?/],
  [stringify(workload('statefulset', 'w', 1)), /did you mean StatefulSet\?/],
  [stringify(workload('Deployment', 'w', 1e9)), /replicas: must be from 0 to 150000/],
  [stringify(workload('Deployment', 'w', undefined, {}, { replica: 3 })), /did you mean replicas\?/],
  [podWith('  podAntiAffinity: {}'), /check its indentation/],
  [podWith('  hostnetwork: true'), /did you mean hostNetwork\?/],
  [
    podWith('  topologySpreadConstraints: [{ labelSelector: { app: web } }]'),
    /the fields here are matchExpressions, matchLabels/,
  ],
  [stringify(workload('Deployment', 'w', 1, {}, { nodeSelector: {} })), /spec.nodeSelector: .*check its indentation/],
  ['{ apiVersion: policy/v1, kind: PodDisruptionBuget }', /did you mean PodDisruptionBudget\?/],
  ['metadata: {}', /kind: is required/],
  ['a: [', /^app.yaml:\d+:\d+: /],
  ['a: &a [*a]', /aliases expand without bound/],
])('a mistake is refused with its place and fix (row %#)', (text, message) =>
  expect(() => placed(text)).toThrow(message),
);

describe('the total of pods is capped before any is made', () => {
  // Making a pod of this class would fail with another message.
  const unmade = { priorityClassName: 'missing' };
  const TOO_MANY = /^app.yaml:\d+:\d+: \w+ last: .*more than the limit of 150000 pods/;

  test('over workloads', () => {
    const manifests = [workload('Deployment', 'first', 150_000, unmade), workload('StatefulSet', 'last', 1)];
    expect(() => placed(manifests)).toThrow(TOO_MANY);
  });

  test('a DaemonSet counts the nodes that want it', () => {
    const withDaemons = (replicas) => [
      workload('Deployment', 'first', replicas, unmade),
      workload('DaemonSet', 'last', undefined),
    ];
    expect(() => placed(withDaemons(149_999))).toThrow(TOO_MANY);
    expect(() => placed(withDaemons(149_998))).toThrow('no PriorityClass missing');
  });
});

test('a custom kind with pods is not passed over in silence', () => {
  const scene = new Scene(nodes);
  const report = scene.simulate([object('example.com/v1', 'Widget', 'r', { spec: { template } }), pod('p')]);
  expect(report).toMatchObject({ ok: false, unjudged: ['Widget r'] });
  expect(scene.warnings).toEqual([expect.stringContaining('Widget')]);
});
