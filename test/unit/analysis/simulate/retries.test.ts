// A pod that failed is tried again after every change that could help it, although most retries are spared.
import { expect, test } from 'vitest';
import { claimTemplate, deviceClass, exactly, slice } from '../../../support/device-objects.ts';
import { ZONE, node, pod, podTerm, replica, required, spread, times, workload } from '../../../support/objects.ts';
import { Scene, ago } from '../../../support/scene.ts';

const placedOf = ({ placed }) => placed.map(({ name }) => name).toSorted((a, b) => a.localeCompare(b));

test('once the pod that it requires has a node', () => {
  const follower = pod('follower', { affinity: { podAffinity: required(podTerm('leader')) } });
  const report = new Scene([node('n')]).simulate([follower, pod('leader', { labels: { app: 'leader' } })]);
  expect(placedOf(report)).toEqual(['follower', 'leader']);
});

test('once another pod has evened its spread out', () => {
  const nodes = ['a', 'b'].map((zone) => node(zone, { cpu: zone === 'a' ? '8' : '1', labels: { [ZONE]: zone } }));
  const web = { labels: { app: 'web' }, topologySpreadConstraints: [spread('web', ZONE, 'DoNotSchedule')] };
  const report = new Scene([...nodes, replica('web-0', 'a')]).simulate([
    pod('large', { ...web, cpu: '2' }),
    pod('small', web),
  ]);
  expect(report.placed).toMatchObject([
    { name: 'small', node: 'b' },
    { name: 'large', node: 'a' },
  ]);
});

test('once a pod that avoids it has left its zone', () => {
  const nodes = ['old', 'new'].map((name) => node(name, { labels: { [ZONE]: 'a' } }));
  const rival = pod('rival', {
    nodeName: 'old',
    tolerations: [{ key: 'retired', operator: 'Exists', tolerationSeconds: 30 }],
    affinity: { podAntiAffinity: required(podTerm('web', ZONE)) },
  });
  const report = new Scene([...nodes, rival, pod('web', { labels: { app: 'web' } })]).simulate([], {
    taint: ['old=retired:NoExecute'],
  });
  expect(placedOf(report)).toEqual(['web']);
});

test('and what is remembered of a node ends when its devices are taken', () => {
  const nodes = times(10, (index) => [node(`n${index}`), slice(`n${index}`, [{}])]).flat();
  const scene = new Scene([...nodes, deviceClass('gpu'), claimTemplate('one', { requests: [exactly('r')] })]);
  const resourceClaims = [{ name: 'gpu', resourceClaimTemplateName: 'one' }];
  const { placed, pending } = scene.simulate([workload('Deployment', 'train', 12, { resourceClaims })]);
  expect([new Set(placed.map((each) => each.node)).size, placed.length, pending.length]).toEqual([10, 10, 2]);
});

test('a drain does not fail because a replica that was pending took the room of the evicted one', () => {
  const ending = pod('ending', { cpu: '1', nodeName: 'a', metadata: { deletionTimestamp: ago(-60) } });
  const replicas = [replica('web-0', 'b', { cpu: '1' }), replica('web-1', '', { cpu: '1' })];
  const scene = new Scene([node('a', { cpu: '1' }), node('b', { cpu: '1' }), ending, ...replicas]);
  expect(scene.simulate([], { drain: ['b'] })).toMatchObject({
    result: 'ok',
    placed: [{ name: 'web-1' }],
    pending: [{ name: 'web-0', preexisting: true }],
  });
});
