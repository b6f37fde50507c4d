import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { loadManifests } from '../../../../src/analysis/manifests/files.ts';
import { streamJson, withoutLogs } from '../../../../src/cluster/dumps/dump-files.ts';
import { streamYaml } from '../../../../src/cluster/dumps/yaml-stream.ts';
import { readSnapshot } from '../../../../src/cluster/snapshot/dump.ts';
import { list, node, pod, times } from '../../../support/objects.ts';
import { Scratch } from '../../../support/processes.ts';
import { ago, NOW } from '../../../support/scene.ts';

const nodes = [node('a'), node('b')];
const pods = times(3, (index) => pod(`web-${index}`, { nodeName: 'a', metadata: { creationTimestamp: ago(index) } }));
const typedList = (kind, items) =>
  JSON.stringify(
    { apiVersion: 'v1', kind: `${kind}List`, items: items.map((item) => ({ ...item, kind: undefined })) },
    null,
    2,
  );
const logs =
  '==== START logs for container c of pod default/web-0 ====\n{"kind": oops\n==== END logs for container c of pod default/web-0 ====';
const stream = `${typedList('Node', nodes)}\n${logs}\n${typedList('Pod', pods)}\n${logs}\n`;

function written(files) {
  const { path } = new Scratch();
  return Object.entries(files).map(([name, content]) => {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content);
    return join(path, name.split('/')[0]);
  });
}

test.each([
  ['gzip', { 'dump.json.gz': gzipSync(JSON.stringify(list([...nodes, ...pods]))) }],
  ['several files', { 'nodes.json': JSON.stringify(list(nodes)), 'pods.json': JSON.stringify(list(pods)) }],
  ['cluster-info as a stream', { 'dump.txt': stream }],
  [
    'cluster-info as a folder',
    {
      'dump/nodes.json': typedList('Node', nodes),
      'dump/default/pods.json': typedList('Pod', pods),
      'dump/default/web-0/logs.txt': logs,
    },
  ],
])('%s is read whole, and judged at its newest timestamp', async (_, files) => {
  const { cluster, takenAt } = await readSnapshot([...new Set(written(files))]);
  expect([cluster.nodes.size, cluster.nodes.get('a').podCount, takenAt]).toEqual([2, 3, NOW]);
});

async function namesIn(text, size, read = streamJson) {
  const chunks = Readable.from(
    times(Math.ceil(text.length / size), (index) => text.slice(index * size, (index + 1) * size)),
  );
  const names = [];
  await read(
    withoutLogs(chunks, () => undefined),
    'dump',
    (objects) => {
      names.push(...objects.map(({ kind, value }) => `${kind} ${value.metadata.name}`));
    },
  );
  return names;
}

test.each([1, 7, 100, 999, 1001, 100_000])('a stream in chunks of %i gives each object once', async (size) => {
  expect(await namesIn(stream, size)).toEqual(['Node a', 'Node b', 'Pod web-0', 'Pod web-1', 'Pod web-2']);
});

test('a stream that is cut short is refused', async () => {
  await expect(namesIn(typedList('Pod', pods).slice(0, -40), 100)).rejects.toThrow('dump: it is cut short');
});

const many = times(600, (index) => pod(`p${index}`, { annotations: { script: 'a\n- b\n---\nitems:\n- c\n' } }));
const asYaml = (value, options = {}) =>
  dump(JSON.parse(JSON.stringify(value)), { sortKeys: true, noArrayIndent: true, ...options });
const labels = { app: 'web' };

test.each([
  ['a List as kubectl writes it', asYaml(list(many))],
  ['indented items', asYaml(list(many), { noArrayIndent: false, sortKeys: false })],
  ['a PodList whose kind comes last', asYaml(JSON.parse(typedList('Pod', many)))],
  ['many documents', `%YAML 1.1\n---\n# all pods\n${many.map((each) => asYaml(each)).join('...\n--- # next\n')}---\n`],
  ['two Lists', [many.slice(0, 5), many.slice(5)].map((items) => asYaml(list(items))).join('---\n')],
  ['a bare sequence', asYaml(many)],
  ['CRLF', asYaml(list(many)).replaceAll('\n', '\r\n')],
  ['CR', asYaml(list(many)).replaceAll('\n', '\r')],
  ['flow style', `--- ${asYaml(list(many), { flowLevel: 0 })}`],
  [
    'an anchor that all items share',
    dump(list(many.map((each) => ({ ...each, metadata: { name: each.metadata.name, labels } }))), {
      skipInvalid: true,
    }),
  ],
])('YAML that is read in parts gives each object once: %s', async (_, text) => {
  expect(await namesIn(text, 997, streamYaml)).toEqual(many.map(({ metadata }) => `Pod ${metadata.name}`));
});

test('an error in YAML that is read in parts has its line in the file', async () => {
  const lines = asYaml(list(many)).split('\n');
  const at = lines.indexOf('    name: p590');
  await expect(namesIn(lines.with(at, '    name: a: b').join('\n'), 997, streamYaml)).rejects.toThrow(
    `dump:${at + 1}:`,
  );
});

test('a kustomize folder gets the command to pipe in', async () => {
  await expect(loadManifests(written({ 'app/kustomization.yaml': 'resources: []' }))).rejects.toThrow(
    /kubectl kustomize \S+app \| berth simulate -f -/,
  );
});
