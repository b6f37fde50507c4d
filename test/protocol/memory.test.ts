// The commands within limits on their memory.
import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { BERTH, berth } from '../support/berth.ts';
import { node, pod, times } from '../support/objects.ts';
import { Scratch, freePort, run } from '../support/processes.ts';

const withHeap = (megabytes: number, file: string) =>
  berth(['check', '--snapshot', file], { env: { NODE_OPTIONS: `--max-old-space-size=${megabytes}` } });
const itemOf = (object) => dump([object], { skipInvalid: true });

test('a YAML dump that is larger than the heap loads', async () => {
  const env = [{ name: 'SETTINGS', value: 'x'.repeat(20_000) }];
  const item = itemOf(pod('a-pod-with-a-long-name-NUMBER', { nodeName: 'a', container: { env } }));
  const pods = times(4000, (index) => item.replace('NUMBER', String(index))).join('');
  const file = new Scratch().write(
    'dump.yaml',
    `items:\n${itemOf(node('a', { taints: [{ key: 'k', effect: 'NoSchedule' }] }))}${pods}kind: List\n`,
  );
  expect(await withHeap(64, file)).toMatchObject({ code: 1, stdout: expect.stringContaining('4000 pods must move') });
});

test.each([
  ['empty items', '- {}\n'.repeat(8_000_000), 'kind: is required'],
  ['empty items before the kind', `items:\n${'- {}\n'.repeat(2_000_000)}kind: List\n`, 'kind: is required'],
  ['one endless line', 'a'.repeat(100_000_000), 'larger than the limit of 32Mi'],
  ['one object of countless values', `a: [${'1,'.repeat(5_000_000)}]`, 'more than 2000000 values'],
])('a small gzip of %s is refused', async (_, text, message) => {
  const file = new Scratch().write('dump.yaml.gz', gzipSync(text, { level: 1 }));
  expect(await withHeap(128, file)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test.skipIf(process.platform !== 'linux')(
  'under ulimit -v a dump can be read, and a cluster says what is wrong',
  async () => {
    const limited = (...args: string[]) =>
      run('sh', ['-c', 'ulimit -v 4000000 && exec "$@"', 'sh', process.execPath, BERTH, ...args]);
    const server = `https://127.0.0.1:${await freePort()}`;
    const kubeconfig = new Scratch().write('config', {
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'c' } }],
      clusters: [{ name: 'c', cluster: { server } }],
    });
    expect(await limited('check', '--snapshot', 'examples/snapshot.yaml')).toMatchObject({ code: 0, stderr: '' });
    for (const args of [
      ['check', '--kubeconfig', kubeconfig],
      ['serve', '--kubeconfig', kubeconfig],
      ['explain', 'p', '--server', server],
    ])
      expect(await limited(...args)).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(/^berth: .*ulimit -v.*\n$/),
      });
  },
);
