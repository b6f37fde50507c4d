// simulate, check and capacity as a pull request's check runs them.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { openCluster } from '../../src/index.ts';
import { berth } from '../support/berth.ts';
import { HOST, list, node, object, pod, policy, workload } from '../support/objects.ts';
import { Scratch } from '../support/processes.ts';
import { running } from '../support/running.ts';

const scratch = new Scratch();
const web = (template = {}) => workload('Deployment', 'web', 3, template);
const same = workload('Deployment', 'same', 1);
const dump = scratch.write(
  'dump.json',
  list([
    node('a'),
    node('b'),
    ...running(web(), ['a', 'a', 'a']),
    ...running(same, ['b']),
    pod('stuck', { cpu: '99' }),
  ]),
);
const cap = (max) =>
  scratch.write(`cap-${max}.yaml`, policy({ filters: { MaxPodsPerDomain: { topologyKey: HOST, max } } }));
let files = 0;
const simulate = (manifests, ...flags) =>
  berth([
    'simulate',
    '--snapshot',
    dump,
    '-f',
    scratch.write(`app-${++files}.yaml`, manifests.map((each) => stringify(each)).join('---\n')),
    ...flags,
  ]);

test('markdown has the verdict first, only what the change touches, and no markup of its users', async () => {
  const hostile = workload('Deployment', 'odd', 1, { hostname: '<img src=x> | @team [a](https://x.example)\n# big' });
  const { code, stdout } = await simulate([web({ cpu: '9' }), same, hostile], '-o', 'markdown');
  expect([code, stdout.split('\n')[0]]).toEqual([1, '### ❌ berth simulate: fails']);
  expect(stdout).toMatch(
    /\| Deployment default\/web \| its rollout sticks .*app-\d.yaml:1:1 \|\n[^]*<details><summary>Pending \(1\)/,
  );
  expect(stdout).toContain('&lt;img src=x&gt; \\| @&#8288;team \\[a\\](https:&#8288;//x.example)');
  expect(stdout).not.toMatch(/default\/same|default\/stuck|^# big/m);
});

test('a plain rollout is no eviction, and --compare keeps the verdicts', async () => {
  const [plain, compared] = await Promise.all([
    simulate([web({ cpu: '1' })]),
    simulate([web({ cpu: '1' })], '--compare', cap(1)),
  ]);
  expect([plain.code, plain.stdout.split('\n')[0]]).toEqual([0, '3 placed, 1 pending, 3 old pods removed']);
  expect([compared.code, compared.stdout]).toEqual([
    0,
    expect.stringMatching(/ok +Deployment default\/web[^]*FAIL Deployment default\/web[^]*exit code follows --policy/),
  ]);
});

test('what is not judged exits with 2, or is a warning that the JSON has too', async () => {
  const settings = [object('example.com/v1', 'Cache', 'sessions', { spec: { replicas: 2 } })];
  const [strict, lenient] = await Promise.all([
    simulate(settings),
    simulate(settings, '--allow-unjudged', '-o', 'json'),
  ]);
  expect([strict.code, lenient.code]).toEqual([2, 0]);
  expect(strict.stdout).toContain('trust: {kinds: [Cache.example.com]}');
  expect(JSON.parse(lenient.stdout)).toMatchObject({
    ok: true,
    result: 'unjudged',
    warnings: expect.arrayContaining([expect.stringContaining('not judged: Cache sessions')]),
  });
});

test('check --compare lists only what the new policy brings', async () => {
  const check = (now, old) =>
    berth(['check', '--snapshot', dump, '--policy', cap(now), '--compare', cap(old), '-o', 'markdown']);
  const [tighter, looser] = await Promise.all([check(1, 2), check(2, 1)]);
  expect([tighter.code, looser.code]).toEqual([1, 0]);
  expect(tighter.stdout).toMatch(
    /^### ❌ berth check: 1 .*beyond those under[^]*\| default\/web-h-\d \| MaxPodsPerDomain/,
  );
});

test('capacity has markdown too', async () => {
  const { stdout } = await berth(['capacity', 'deploy/web', '--snapshot', dump, '--policy', cap(3), '-o', 'markdown']);
  expect(stdout).toMatch(/^### ✅ berth capacity: there is room[^]*\| Deployment default\/web \| 3 \|/);
});

test("a support bundle's other files are passed over, and objects that were cut short are not", async () => {
  const bundle = new Scratch();
  mkdirSync(join(bundle.path, 'pods'));
  bundle.write('nodes.json', list([node('a')]));
  bundle.write('pods/default.json', list([pod('p')]));
  bundle.write('pods/default-errors.json', '["forbidden"]');
  bundle.write('analysis.json', [{ name: 'x', involvedObject: { apiVersion: 'v1', kind: 'Pod' } }]);
  bundle.write('notes.yaml', '{{ not: yaml');
  bundle.write('empty.json', '');
  const warnings = [];
  const { snapshot } = await openCluster({ snapshot: bundle.path, warn: (message) => warnings.push(message) });
  expect([snapshot.cluster.stores.Pod.size, warnings]).toEqual([
    1,
    [expect.stringMatching(/^passing over .*analysis.json.* and 1 more/)],
  ]);
  bundle.write('pods/more.json', JSON.stringify(list([pod('q')])).slice(0, -9));
  await expect(openCluster({ snapshot: bundle.path })).rejects.toThrow('more.json');
});

test.each([
  ['CR line ends', (text) => text.replaceAll('\n', '\r')],
  [
    'a ConfigMap around it',
    (text) =>
      `${stringify(object('v1', 'ServiceAccount', 's'))}---\n${stringify(object('v1', 'ConfigMap', 'c', { data: { notes: 'x', 'my.yaml': text } }))}`,
  ],
])('a scheduler configuration may have %s', async (_, save) => {
  const text = stringify({
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    profiles: [{ schedulerName: 'mine' }],
  });
  expect(
    (await openCluster({ snapshot: dump, schedulerConfig: scratch.write('config.yaml', save(text)) })).schedulerNames,
  ).toEqual(['mine']);
});

test('what only a preview or an idle policy passes is not marked as ok', async () => {
  const capped = policy({ filters: { MaxPodsPerDomain: { topologyKey: HOST, max: 2 } } });
  const audited = scratch.write('audited.yaml', { ...capped, audit: true });
  const idle = scratch.write('idle.yaml', policy({ match: { namespaces: ['typo'] } }));
  const ask = (command, file, ...flags) => berth([command, '--snapshot', dump, '--policy', file, ...flags]);
  const [ofAudited, ofIdle, preview, applied] = await Promise.all([
    ask('check', audited, '-o', 'markdown'),
    ask('check', idle, '-o', 'markdown'),
    ask('rebalance', audited, '--as-if-enforced'),
    ask('rebalance', audited, '--as-if-enforced', '--apply'),
  ]);
  for (const { stdout } of [ofAudited, ofIdle]) expect(stdout).toMatch(/^### ⚠️ berth check/);
  expect(ofIdle.stderr).toContain('applies to no running pod');
  expect(preview.stdout).toContain('If the rules in audit were enforced: 1 move planned');
  expect(applied).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/--as-if-enforced.*cannot be used with.*--apply/),
  });
});
