import { expect, it } from 'vitest';
import { NodePools } from '../../../../src/scheduling/policy/node-pools.ts';
import { formatDiagnostic, parsePolicy } from '../../../../src/scheduling/policy/parse.ts';
import { node, policy } from '../../../support/objects.ts';
import { pooled, withPools } from '../../../support/pools.ts';
import { Scene } from '../../../support/scene.ts';

const FIRST =
  'apiVersion: berth/v1\nkind: Policy\nnodePools:\n  - { name: a, selector: { matchLabels: { pool: a } } }\n';
const B = 'name: b, selector: { matchLabels: { pool: b } }';

it.each([
  [`${B}, price: -1`, 'price'],
  [`${B}, price: cheap`, 'price'],
  [`${B}, price: .inf`, 'price'],
  [`${B}, min: 1.5`, 'min'],
  [`${B}, min: 3, max: 2`, 'is below min'],
  ['name: a, selector: { matchLabels: { pool: b } }', 'another pool is named a'],
  ['name: b, selector: { matchExpressions: [{ key: pool, operator: Exists }] }', 'it overlaps the pool a'],
  [`${B}, template: { allocatable: { cpu: 4 } }`, 'needs cpu and memory'],
  [`${B}, template: { allocatable: { cpu: 4, memory: 8Gi }, labels: { pool: c } }`, 'do not match'],
])('refuses { %s }, with file and line', (pool, message) => {
  const { diagnostics } = parsePolicy(`${FIRST}  - { ${pool} }\n`, 'f');
  expect(diagnostics.map((each) => formatDiagnostic('f', each))).toEqual([
    expect.stringMatching(new RegExp(`^f:5:\\d+: error: .*${message}`)),
  ]);
});

function poolsOf(nodes, rules) {
  const scene = new Scene(nodes, rules);
  return new NodePools(scene.policy, scene.snapshot.cluster);
}

it('refuses pools that share a node of the cluster, with file and line', () => {
  const rules = `${FIRST}  - { name: ssd, selector: { matchLabels: { disk: ssd } } }\n`;
  expect(() => poolsOf([pooled('a-0', { labels: { disk: 'ssd' } })], rules)).toThrow(
    /^policy.yaml:5:\d+: error: the pools a and ssd overlap: both select the node a-0/,
  );
});

it('prices a node by its size, at the rate of the pools that have a price', () => {
  const nodes = [pooled('a-0'), node('large', { cpu: '8', memory: '32Gi' })];
  const costs = (rules) => {
    const pools = poolsOf(nodes, rules);
    return pools.all.map((pool) => pools.totalCost(pool.nodes));
  };
  expect([costs(policy()), costs(withPools({ a: { price: 0.3 } }))]).toEqual([
    [6, 12],
    [0.3, 0.6],
  ]);
});
