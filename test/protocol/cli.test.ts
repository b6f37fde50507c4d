import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { BERTH, BerthServer, ROOT, berth } from '../support/berth.ts';
import { list, node, pod, policy, times } from '../support/objects.ts';
import { Scratch, run } from '../support/processes.ts';
import { mounts } from '../support/storage-objects.ts';

const scratch = new Scratch();
const example = (name: string) => join(ROOT, 'examples', name);
const snapshot = ['--snapshot', example('snapshot.yaml')];
const pending = ['-f', example('pending.yaml')];
const json = async (args: string[], options = {}) => {
  const { code, stdout } = await berth([...args, '-o', 'json'], options);
  return { code, value: JSON.parse(stdout) };
};

describe('explain', () => {
  test('exits with 0 for a pod that fits, and 1 for one that does not', async () => {
    expect(await json(['explain', 'reindex', '-n', 'batch', ...snapshot])).toMatchObject({
      code: 0,
      value: { pod: { node: 'b-1' } },
    });
    expect(await json(['explain', ...pending, ...snapshot])).toMatchObject({
      code: 1,
      value: { policy: 'built-in default' },
    });
  });

  test('says the same through a running berth', async () => {
    const server = await BerthServer.start(snapshot);
    expect(await json(['explain', ...pending, '--server', server.url])).toEqual(
      await json(['explain', ...pending, ...snapshot]),
    );
  });

  test('says what a dump lacks, and does not guess', async () => {
    const input = JSON.stringify(pod('p', { volumes: mounts('data') }));
    const { code, stdout } = await berth(['explain', '-f', '-', ...snapshot], { input });
    expect([code, stdout]).toEqual([2, expect.stringMatching(/may fit[^]*given no PersistentVolumeClaim objects/)]);
  });

  test('fits 5,000 nodes on one screen', async () => {
    const nodes = times(5000, (index) =>
      node(`n${index}`, {
        cpu: `${1000 + index}m`,
        taints: index % 3 ? [] : [{ key: `k${index}`, effect: 'NoSchedule' }],
      }),
    );
    const { stdout } = await berth([
      'explain',
      'p',
      '--snapshot',
      scratch.write('large.json', list([...nodes, pod('p', { cpu: '8' })])),
    ]);
    expect(stdout).toContain('request at most 5999m cpu: 1 node (n4999)');
    expect(stdout.split('\n').length).toBeLessThan(30);
  });

  test("colours only when asked, and shows a user's escape codes as text", async () => {
    const rules = scratch.write(
      'escape.json',
      policy({ filters: { Expression: { expression: 'false', reason: 'no\u001b[2J\nway' } } }),
    );
    const args = ['explain', 'postgres', ...snapshot, '--policy', rules];
    const plain = await berth(args, { env: { FORCE_COLOR: '1', NO_COLOR: '1' } });
    const coloured = await berth(args, { env: { FORCE_COLOR: '1', NO_COLOR: '' } });
    expect(plain.stdout).toContain('no\\u001b[2J\\u000away');
    expect(plain.stdout).not.toContain('\u001b');
    expect([coloured.stdout.includes('\u001b[1m'), coloured.stdout.includes('\u001b[2J')]).toEqual([true, false]);
  });

  test('runs as a kubectl plugin', async () => {
    symlinkSync(BERTH, join(scratch.path, 'kubectl-berth'));
    expect((await run(process.execPath, [join(scratch.path, 'kubectl-berth'), 'explain', '--help'])).stdout).toMatch(
      /^Usage: kubectl berth explain/,
    );
  });
});

describe('simulate', () => {
  test('reads a folder, and exits with 1 while a pod is pending', async () => {
    const folder = new Scratch();
    folder.write('fits.json', pod('fits'));
    folder.write('README.md', '# not a manifest: [');
    expect(await json(['simulate', '-f', folder.path, ...snapshot])).toMatchObject({
      code: 0,
      value: { placed: [{ name: 'fits' }] },
    });
    expect(await json(['simulate', '-f', folder.path, ...pending, ...snapshot])).toMatchObject({
      code: 1,
      value: { pending: [{ name: 'analytics' }] },
    });
  });

  test('compares two policies', async () => {
    const packing = scratch.write('packing.json', policy({ scores: { MostRequested: { weight: 100 } } }));
    const { stdout } = await berth(['simulate', '-f', example('workloads.yaml'), ...snapshot, '--compare', packing]);
    expect(stdout).toMatch(/built-in default +\S+packing.json[^]*pending pods +0 +0[^]*nodes in use +5 +2\n/);
  });
});

describe('scheduler-config', () => {
  const config = async (args: string[], input = '') =>
    parse((await berth(['scheduler-config', ...args], { input })).stdout);
  const HEAD = 'apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n';

  test('--whole-nodes has kube-scheduler send nodes instead of names', async () => {
    expect((await config(['--whole-nodes'])).extenders).toMatchObject([{ nodeCacheCapable: false }]);
  });

  test('sets up a second scheduler in decide mode, with TLS', async () => {
    const flags = [
      '--mode',
      'decide',
      '--scheduler-name',
      'berth',
      '--kubeconfig',
      '/k',
      '--policy',
      example('policy.yaml'),
      '--url',
      'https://b:1/',
      '--ca-file',
      '/ca',
      '--cert-file',
      '/c',
      '--key-file',
      '/key',
    ];
    expect(await config(flags)).toMatchObject({
      profiles: [{ schedulerName: 'berth', plugins: { score: { disabled: [{ name: '*' }] } } }],
      clientConnection: { kubeconfig: '/k' },
      leaderElection: { resourceName: 'berth' },
      extenders: [
        {
          urlPrefix: 'https://b:1',
          nodeCacheCapable: true,
          ignorable: false,
          tlsConfig: { caFile: '/ca', certFile: '/c', keyFile: '/key' },
        },
      ],
    });
  });

  test("keeps the user's settings and comments, and merging twice changes nothing", async () => {
    const input = `${HEAD}# mine\nparallelism: 4\nleaderElection:\nextenders:\n  - { urlPrefix: 'http://other', filterVerb: f }\n`;
    const args = ['scheduler-config', '--base', '-', '--no-leader-elect'];
    const { stdout } = await berth(args, { input });
    expect(stdout).toContain('# mine');
    expect(parse(stdout)).toMatchObject({
      parallelism: 4,
      leaderElection: { leaderElect: false },
      extenders: [{ urlPrefix: 'http://other' }, { bindVerb: 'bind' }],
    });
    expect(parse(stdout)).not.toHaveProperty('percentageOfNodesToScore');
    expect((await berth(args, { input: stdout })).stdout).toBe(stdout);
  });

  test("keeps a user's share of nodes to score, and delegates filters beside the user's own choices", async () => {
    const filter = '{ enabled: [{ name: InterPodAffinity }], disabled: [{ name: NodePorts }] }';
    const input = `${HEAD}percentageOfNodesToScore: 100\nprofiles: [{ plugins: { filter: ${filter} } }]`;
    const args = ['scheduler-config', '--base', '-', '--delegate-filters'];
    const { stdout } = await berth(args, { input });
    const disabled = [{ name: 'InterPodAffinity' }, { name: 'PodTopologySpread' }];
    expect(parse(stdout)).toMatchObject({
      percentageOfNodesToScore: 100,
      profiles: [
        {
          plugins: { preFilter: { disabled }, filter: { enabled: [], disabled: [{ name: 'NodePorts' }, ...disabled] } },
        },
      ],
    });
    expect((await berth(args, { input: stdout })).stdout).toBe(stdout);
    expect(await berth([...args, '--ignorable'], { input })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('nobody would check'),
    });
  });

  test('edits no aliased node, and quotes what YAML 1.1 would misread', async () => {
    const input = `${HEAD}profiles: [{ schedulerName: 'yes', plugins: { score: &s { disabled: [{ name: X }] }, filter: *s } }]`;
    const { stdout } = await berth(['scheduler-config', '--base', '-', '--mode', 'decide'], { input });
    expect(parse(stdout, { version: '1.1' })).toMatchObject({
      profiles: [{ plugins: { score: { disabled: [{ name: '*' }] }, filter: { disabled: [{ name: 'X' }] } } }],
      leaderElection: { resourceName: 'yes' },
    });
  });

  test('refuses a second binder', async () => {
    const { code, stderr } = await berth(['scheduler-config', '--base', '-'], {
      input: `${HEAD}extenders: [{ urlPrefix: x, bindVerb: b }]`,
    });
    expect([code, stderr]).toEqual([2, expect.stringContaining('extenders[0].bindVerb: only one extender may bind')]);
  });
});

test('validate passes a good policy, and places each fault of a bad one', async () => {
  expect(await json(['validate', example('policy.yaml')])).toMatchObject({
    code: 0,
    value: { valid: true, faults: [] },
  });
  const { code, stdout } = await berth(['validate', '-'], {
    input: 'apiVersion: berth/v1\nkind: Policy\nadit: true\n',
  });
  expect([code, stdout]).toEqual([2, 'standard input:3:1: error: adit: unknown key "adit"; did you mean audit?\n']);
});

test('bash completes commands, flags and their choices', async () => {
  const script = scratch.write('completion.bash', (await berth(['completion', 'bash'])).stdout);
  const complete = async (...words: string[]) => {
    const line = `source "$0"; COMP_WORDS=(berth "$@"); COMP_CWORD=$#; _berth; echo "\${COMPREPLY[@]}"`;
    return (await run('bash', ['-c', line, script, ...words])).stdout.trim();
  };
  expect([await complete('sim'), await complete('simulate', '--dr'), await complete('explain', '-o', '')]).toEqual([
    'simulate',
    '--drain',
    'text json',
  ]);
});

test('rules lists names with their aliases', async () => {
  expect((await json(['rules'])).value).toContainEqual(
    expect.objectContaining({ name: 'NodeName', aliases: ['HostName'] }),
  );
  expect((await berth(['rules', 'maxpodsperdomain'])).stdout).toMatch(/topologyKey +required/);
});

test.each([
  [['explain', 'reindex', ...snapshot], 'did you mean -n batch?'],
  [['explain', 'postgres', '-A', ...snapshot], 'give only one of a name, -f FILE, and -A or -l'],
  [['simulate', '-f', 'missing.yaml', ...snapshot], 'cannot read missing.yaml: there is no such file'],
  [['simulate', '--snapshot', scratch.write('empty.json', '')], 'is empty'],
  [['validate', scratch.write('huge.yaml', '#'.repeat(300_000))], 'larger than the limit of 256Ki'],
  [
    ['serve', ...snapshot, '--policy', scratch.write('broken.yaml', 'apiVersion: berth/v1\nkind: Polcy')],
    'broken.yaml:2:7: error',
  ],
  [['simulate', '-f', '-', ...snapshot], 'there are no objects in standard input'],
  [['serve', '--port', 'http'], 'Give a whole number'],
])('bad input exits with 2 and one line (row %#)', async (args, message) => {
  const { code, stdout, stderr } = await berth(args);
  expect([code, stdout, stderr.trim().split('\n')]).toEqual([2, '', [expect.stringContaining(message)]]);
});
