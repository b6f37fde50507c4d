import { expect, it } from 'vitest';
import { capacity } from '../../../../src/index.ts';
import { ZONE, spread, workload } from '../../../support/objects.ts';
import { pooled, withPools } from '../../../support/pools.ts';
import { Scene, manifestsOf } from '../../../support/scene.ts';

const web = (replicas, rest = {}) => workload('Deployment', 'web', replicas, { cpu: '4', ...rest });
const grown = (nodes, pools, manifest) => new Scene(nodes, withPools(pools)).simulate([manifest], { autoscale: true });
const groups = ({ autoscaling }) => autoscaling.groups.map(({ pool, zone, nodes }) => `${pool} ${zone} ${nodes}`);
const TWO_POOLS = [pooled('small-0'), pooled('large-0', { cpu: '16', memory: '64Gi' })];

it.each([
  [{ small: { price: 1 }, large: { price: 5 } }, ['small a 4'], 4],
  [{ small: { price: 1 }, large: { price: 3 } }, ['large a 1'], 3],
  [{ small: { price: 1, max: 2 }, large: { price: 5 } }, ['large a 1'], 5],
])('grows the pools %j at the least cost', (pools, expected, cost) => {
  const report = grown(TWO_POOLS, pools, web(9));
  expect([report.ok, groups(report), report.autoscaling.cost]).toEqual([true, expected, cost]);
});

it('fails, and names the pools, when they are at their limits', () => {
  const report = grown([pooled('small-0')], { small: { price: 1, max: 2 } }, web(3));
  expect([report.ok, groups(report), report.autoscaling.atLimit]).toEqual([false, ['small a 1'], ['small']]);
});

it('grows a pool in each zone that a hard spread needs', () => {
  const nodes = ['a', 'b', 'c'].map((zone) => pooled(`work-${zone}`, {}, zone));
  const topologySpreadConstraints = [spread('web', ZONE, 'DoNotSchedule')];
  const report = grown(nodes, { work: { price: 1 } }, web(9, { topologySpreadConstraints }));
  expect([report.ok, groups(report).toSorted()]).toEqual([true, ['work a 2', 'work b 2', 'work c 2']]);
});

it('grows an empty pool from its template, and only for pods that can use it', () => {
  const template = {
    allocatable: { cpu: 8, memory: '32Gi', 'nvidia.com/gpu': 2 },
    taints: [{ key: 'gpu', effect: 'NoSchedule' }],
    zones: ['b'],
  };
  const pools = { work: { price: 1 }, gpu: { price: 0.1, template } };
  const asksForGpus = { requests: { 'nvidia.com/gpu': '1' }, limits: { 'nvidia.com/gpu': '1' } };
  const train = web(3, { ...asksForGpus, tolerations: [{ key: 'gpu', operator: 'Exists' }] });
  expect(groups(grown([pooled('work-0')], pools, train))).toEqual(['gpu b 2']);
  expect(groups(grown([pooled('work-0')], pools, web(2)))).toEqual(['work a 1']);
});

it('capacity leaves out the nodes of a selector', () => {
  const more = (options) => capacity(new Scene(TWO_POOLS).opened, manifestsOf([web(1)]), undefined, options)[0].more;
  expect([more({}), more({ excludeNodes: ['pool=large'] })]).toEqual([5, 1]);
});
