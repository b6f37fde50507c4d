// The built package, imported by its name.
import { join } from 'node:path';
import * as berth from 'kube-berth';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { ROOT } from '../support/berth.ts';
import { list, node, pod, policy } from '../support/objects.ts';
import { Scratch, run } from '../support/processes.ts';

const scratch = new Scratch();
const snapshot = scratch.write('dump.json', list([node('a'), node('bb'), node('ccc'), pod('p')]));
const longName = berth.defineRule({
  name: 'LongName',
  description: 'Wants a long name.',
  args: z.strictObject({ least: z.number().default(1) }),
  filter: (_pod, { name }, { least }) => (name.length < least ? 'too short' : undefined),
  score: (_pod, { name }) => 40 * name.length,
});
const rules = scratch.write(
  'policy.json',
  policy({ filters: { LongName: { least: 2 } }, scores: { LongName: { weight: 10 } } }),
);

test('it exports what the manual lists', () => {
  const names = [
    'InputError',
    'capacity',
    'check',
    'createServer',
    'defineRule',
    'explain',
    'loadManifests',
    'loadPolicy',
    'loadTrace',
    'openCluster',
    'rebalance',
    'replay',
    'savings',
    'simulate',
  ];
  expect(Object.keys(berth).toSorted()).toEqual(names);
});

test('the example runs', async () => {
  const { stdout, stderr } = await run(process.execPath, ['--import', 'tsx', join('examples', 'library', 'main.ts')], {
    cwd: ROOT,
  });
  expect([stderr, stdout]).toEqual([
    '',
    expect.stringMatching(/nodes are available: .*would have less than 3 cores to spare/),
  ]);
});

test('explain and simulate use a custom rule, and leave the opened cluster as it was', async () => {
  const cluster = await berth.openCluster({ snapshot, policy: await berth.loadPolicy(rules, [longName]) });
  const [before] = berth.explain(cluster, 'p');
  expect(before.nodes.map(({ name, scores }) => [name, scores?.LongName.score])).toEqual([
    ['ccc', 100],
    ['bb', 80],
    ['a', undefined],
  ]);
  expect(berth.simulate(cluster, { cordon: ['ccc'] }).placed).toMatchObject([{ name: 'p', node: 'bb' }]);
  expect(berth.explain(cluster, 'p')).toEqual([before]);
});

test('the server uses it too', async () => {
  const server = await berth.createServer({ snapshot, policy: rules, rules: [longName] });
  onTestFinished(() => server.stop());
  const reply = await server.app.inject({
    method: 'POST',
    url: '/filter',
    payload: { Pod: pod('p'), NodeNames: ['a', 'bb'] },
  });
  expect(reply.json()).toMatchObject({ NodeNames: ['bb'], FailedAndUnresolvableNodes: { a: 'too short' } });
});

test('a custom rule that throws is reported, its arguments are checked, and its name must be new', async () => {
  const broken = { ...longName, filter: () => JSON.parse('{') };
  const cluster = await berth.openCluster({ snapshot, policy: await berth.loadPolicy(rules, [broken]) });
  expect(berth.explain(cluster, 'p')).toMatchObject([
    { summary: expect.stringContaining('LongName fail'), notes: [{ kind: 'ruleError' }] },
  ]);
  const misspelt = scratch.write('misspelt.json', policy({ filters: { LongName: { lest: 2 } } }));
  await expect(berth.loadPolicy(misspelt, [longName])).rejects.toThrow('did you mean least?');
  await expect(berth.loadPolicy(rules, [{ ...longName, name: 'nodeports' }])).rejects.toThrow(berth.InputError);
});
