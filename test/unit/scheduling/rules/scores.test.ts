import { expect, test } from 'vitest';
import {
  HOST,
  ZONE,
  node,
  nodeTerm,
  pod,
  podTerm,
  policy,
  preferred,
  required,
  service,
  spread,
  times,
} from '../../../support/objects.ts';
import { Scene, ago } from '../../../support/scene.ts';

const three = ['a', 'b', 'c'].map((name, index) => node(name, { labels: { [ZONE]: index < 2 ? 'one' : 'two' } }));
const on = (nodeName: string, count: number, options = {}) =>
  times(count, (index) => pod(`${nodeName}${index}`, { nodeName, ...options }));
const web = { labels: { app: 'web' } };
const peers = [...three, service('web'), ...on('a', 3, web), ...on('b', 1, web)];
const busy = [node('a'), node('b'), ...on('a', 1, { cpu: '2', memory: '2Gi' })];
const request = { cpu: '1', memory: '2Gi' };
const soft = (...keys: string[]) => ({ taints: keys.map((key) => ({ key, effect: 'PreferNoSchedule' })) });
const since = (seconds: number) => ({ status: { startTime: ago(seconds) } });
const avoiding = JSON.stringify({
  preferAvoidPods: [{ podSignature: { podController: { kind: 'ReplicaSet', uid: 'uid-web' } } }],
});
const shape = [
  { utilization: 0, score: 0 },
  { utilization: 50, score: 10 },
  { utilization: 100, score: 0 },
];
const kinds = [node('a', { labels: { kind: 'spot' } }), node('b', { labels: { kind: 'fixed' } }), node('c')];
const split = { label: 'kind', shares: { spot: 70, fixed: 30 } };

// Each row: the rule, its arguments, the objects, the pod, and the scores worked out by hand.
test.each([
  [
    'TaintToleration',
    {},
    [node('a'), node('b', soft('x')), node('c', soft('x', 'y', 'z'))],
    {},
    { a: 100, b: 67, c: 0 },
  ],
  [
    'NodeAffinity',
    {},
    three,
    {
      affinity: {
        nodeAffinity: {
          preferredDuringSchedulingIgnoredDuringExecution: [
            { weight: 20, preference: nodeTerm(ZONE, 'In', 'one') },
            { weight: 40, preference: nodeTerm(HOST, 'In', 'a') },
          ],
        },
      },
    },
    { a: 100, b: 33, c: 0 },
  ],
  ['NodeResourcesFit', {}, busy, request, { a: 50, b: 81 }],
  ['NodeResourcesFit', {}, [node('a', { cpu: '1', memory: '1000Mi' })], { requests: {} }, { a: 85 }],
  ['NodeResourcesFit', { strategy: 'MostAllocated' }, busy, request, { a: 50, b: 18 }],
  [
    'NodeResourcesFit',
    { strategy: 'MostAllocated', resources: [{ name: 'cpu', weight: 3 }, { name: 'memory' }] },
    busy,
    request,
    { a: 62, b: 21 },
  ],
  ['NodeResourcesFit', { strategy: 'RequestedToCapacityRatio', shape }, busy, request, { a: 50, b: 37 }],
  ['NodeResourcesBalancedAllocation', {}, busy, request, { a: 75, b: 93 }],
  ['NodeResourcesBalancedAllocation', {}, busy, { requests: {} }, { a: undefined, b: undefined }],
  [
    'ImageLocality',
    {},
    [node('a', { status: { images: [{ names: ['big:latest'], sizeBytes: 1000 * 2 ** 20 }] } }), node('b')],
    { container: { image: 'big' } },
    { a: 48, b: 0 },
  ],
  [
    'PodTopologySpread',
    {},
    peers,
    { ...web, topologySpreadConstraints: [spread('web', HOST, 'ScheduleAnyway')] },
    { a: 0, b: 60, c: 100 },
  ],
  ['PodTopologySpread', {}, peers, web, { a: 37, b: 56, c: 100 }],
  [
    'InterPodAffinity',
    {},
    peers,
    { affinity: { podAntiAffinity: preferred(10, podTerm('web')) } },
    { a: 0, b: 66, c: 100 },
  ],
  [
    'InterPodAffinity',
    {},
    [...three, ...on('c', 1, { affinity: { podAffinity: required(podTerm('web')) } })],
    web,
    { a: 0, b: 0, c: 100 },
  ],

  ['SelectorSpread', {}, peers, web, { a: 0, b: 22, c: 100 }],
  [
    'SelectorSpread',
    {},
    peers,
    { ...web, topologySpreadConstraints: [spread('web', HOST, 'ScheduleAnyway')] },
    { a: undefined, b: undefined, c: undefined },
  ],
  ['ServiceSpreading', {}, peers, web, { a: 0, b: 22, c: 100 }],
  ['CalculateSpreadPriority', {}, peers, web, { a: 0, b: 60, c: 100 }],
  ['LeastRequestedPriority', {}, busy, request, { a: 40, b: 70 }],
  ['BalanceResourceAllocation', {}, busy, request, { a: 50, b: 80 }],
  ['NodeLabel', { present: ['kind'], absent: ['x', HOST] }, kinds, {}, { a: 66, b: 66, c: 33 }],
  [
    'NodePreferAvoidPods',
    {},
    [avoiding, '{'].map((text, index) =>
      node('ab'[index], { annotations: { 'scheduler.alpha.kubernetes.io/preferAvoidPods': text } }),
    ),
    { owner: 'web' },
    { a: 0, b: 100 },
  ],
  ['MostPods', {}, peers, {}, { a: 100, b: 33, c: 0 }],
  ['MostNodes', {}, peers, {}, { a: 0, b: 67, c: 100 }],
  [
    'NewPod',
    {},
    [
      ...three,
      ...on('a', 1),
      ...on('b', 1, { metadata: { ownerReferences: [{ kind: 'DaemonSet', controller: true }] } }),
    ],
    {},
    { a: 0, b: 100, c: 100 },
  ],
  ['OldestPods', {}, [...three, ...on('a', 1, since(60)), ...on('b', 1, since(600))], {}, { a: 1, b: 100, c: 0 }],

  ['CapacitySplit', split, kinds, { owner: 'web' }, { a: 100, b: 0, c: 0 }],
  ['CapacitySplit', split, [...kinds, ...on('a', 2, { owner: 'web' })], { owner: 'web' }, { a: 0, b: 100, c: 0 }],
  ['Expression', { expression: 'node.podCount * 60 - 70' }, peers, {}, { a: 100, b: 0, c: 0 }],
  ['Expression', { expression: "node.labels['kind'] == 'spot'" }, kinds, {}, { a: 100, b: 0, c: 0 }],
  ['Expression', { expression: '30 / node.podCount' }, peers, {}, { a: 10, b: 30, c: 0 }],
])('%s %j (row %#)', (rule, args, objects, options, expected) => {
  expect(new Scene(objects, policy({ scores: { [rule]: args } })).scores(pod('p', options), rule)).toEqual(expected);
});

test('RandomFit is the same for one pod and node, and differs between pods', () => {
  const scores = (name: string) =>
    new Scene(three, policy({ scores: { RandomFit: true } })).scores(pod(name), 'RandomFit');
  expect(scores('p')).toEqual(scores('p'));
  expect(scores('p')).not.toEqual(scores('q'));
});

test('the total is the weighted sum, with the default weights of kube-scheduler', () => {
  expect(new Scene(busy).explain(pod('p', request)).nodes[0]).toEqual({
    name: 'b',
    fits: true,
    failures: [],
    total: 474,
    scores: {
      TaintToleration: { score: 100, weight: 3 },
      NodeResourcesFit: { score: 81, weight: 1 },
      NodeResourcesBalancedAllocation: { score: 93, weight: 1 },
      ImageLocality: { score: 0, weight: 1 },
    },
  });
});
