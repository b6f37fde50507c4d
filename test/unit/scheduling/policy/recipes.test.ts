// The files in examples/recipes do what their first line says. real-load.yaml runs against Prometheus, end to end.
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { policyJsonSchema } from '../../../../src/scheduling/policy/json-schema.ts';
import { ROOT } from '../../../support/berth.ts';
import { ZONE, node, pod, policy, times, workload } from '../../../support/objects.ts';
import { Scene, ago } from '../../../support/scene.ts';

const recipe = (name: string, objects) =>
  new Scene(objects, readFileSync(join(ROOT, 'examples/recipes', `${name}.yaml`), 'utf8'));
const nodes = (options = (_index: number) => ({})) => times(4, (index) => node(`n${index}`, options(index)));

function countsOf(placed, prefix: string, placeOf = (name: string) => name): number[] {
  const places = placed.filter(({ name }) => name.startsWith(prefix)).map((each) => placeOf(each.node));
  return [...new Set(places)].map((place) => places.filter((each) => each === place).length).toSorted((a, b) => b - a);
}

test('pack-batch', () => {
  const manifests = [
    workload('Deployment', 'job', 6, { namespace: 'batch', cpu: '500m' }),
    workload('Deployment', 'web', 4, { labels: { tier: 'web' } }),
  ];
  const { placed } = recipe('pack-batch', nodes()).simulate(manifests);
  expect([countsOf(placed, 'job'), countsOf(placed, 'web')]).toEqual([[6], [1, 1, 1, 1]]);
});

test('pack-gpus', () => {
  const manifests = [
    workload('Deployment', 'train', 6, { limits: { 'nvidia.com/gpu': '1' } }),
    workload('Deployment', 'web', 4),
  ];
  const { placed } = recipe(
    'pack-gpus',
    nodes(() => ({ capacity: { 'nvidia.com/gpu': '4' } })),
  ).simulate(manifests);
  expect(countsOf(placed, 'train')).toEqual([4, 2]);
  // The other pods leave the two whole nodes free too.
  expect(new Set(placed.map((each) => each.node)).size).toBe(2);
});

test('cap-per-zone', () => {
  const { placed, pending } = recipe(
    'cap-per-zone',
    nodes((index) => ({ labels: { [ZONE]: `z${index % 2}` } })),
  ).simulate([workload('Deployment', 'web', 8)]);
  const atOnce = placed.filter(({ afterSeconds }) => afterSeconds === undefined);
  expect(countsOf(atOnce, 'web', (name) => String(Number(name[1]) % 2))).toEqual([3, 3]);
  expect([placed.slice(6).map(({ afterSeconds }) => afterSeconds), pending]).toEqual([[600, 600], []]);
});

test('startup-storm', () => {
  const starting = (nodeName: string, count: number) =>
    times(count, (index) => pod(`${nodeName}-${index}`, { nodeName, status: { startTime: ago(1) } }));
  const scene = recipe('startup-storm', [...nodes(), ...starting('n0', 3), ...starting('n1', 2)]);
  expect(scene.fits(pod('p'))).toEqual(['n1', 'n2', 'n3']);
  // The rest start in later waves.
  expect(recipe('startup-storm', nodes()).simulate([workload('Deployment', 'web', 20)]).placed).toHaveLength(20);
});

test('spot-split', () => {
  const { placed } = recipe(
    'spot-split',
    nodes((index) => ({ labels: { capacity: index ? 'on-demand' : 'spot' } })),
  ).simulate([workload('Deployment', 'web', 20)]);
  expect(placed.filter((each) => each.node === 'n0')).toHaveLength(14);
});

test('protect-database', () => {
  const running = [
    ['postgres', 1, 900],
    ['fresh', 2, 10],
    ['web', 3, 900],
    ['top', 99, 900],
  ] as const;
  const pods = running.map(([app, priority, seconds], index) =>
    pod(app, { nodeName: `n${index}`, cpu: '4', priority, labels: { app }, status: { startTime: ago(seconds) } }),
  );
  const { evicted, pending, workloads } = recipe('protect-database', [...nodes(), ...pods]).simulate(
    times(3, (index) => pod(`urgent${index}`, { cpu: '4', priority: 50 })),
  );
  expect([evicted.map(({ name, afterSeconds }) => `${name} ${afterSeconds}`), pending.length]).toEqual([
    ['web 0', 'fresh 290'],
    1,
  ]);
  expect(workloads.find(({ name }) => name === 'urgent1').verdict).toContain('minRuntime');
});

test('audit-first', () => {
  const [verdict] = recipe('audit-first', nodes()).explain(pod('p', { limits: { memory: '32Gi' } })).nodes;
  expect(verdict).toMatchObject({ fits: true, audit: [{ rule: 'LimitOvercommit' }] });
});

test('the JSON Schema accepts every recipe, and refuses mistakes', () => {
  const isValid = new Ajv({ strict: false, validateFormats: false }).compile(policyJsonSchema());
  const folder = join(ROOT, 'examples/recipes');
  const names = ['../policy.yaml', ...readdirSync(folder)];
  expect(names.filter((name) => !isValid(parse(readFileSync(join(folder, name), 'utf8'))))).toEqual([]);
  const mistakes = [
    { Nope: true },
    { StartupThrottle: { max: 1, mux: 2 } },
    { StartupThrottle: { max: 0 } },
    { mine: { max: 1 } },
  ];
  expect(mistakes.filter((filters) => isValid(policy({ filters })))).toEqual([]);
});
