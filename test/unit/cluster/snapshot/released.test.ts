// The files in released/ were written by 6e4f741: a snapshot of a random cluster, its example policy, and the total that
// it gave each fitting node for twelve pending pods. Those named 0fdda96 and c85bdc2 were written by those commits.
// None may ever be written again.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test, vi } from 'vitest';
import { KINDS } from '../../../../src/cluster/model/kinds.ts';
import { capacity, explain, loadPolicy, openCluster, savings, simulate } from '../../../../src/index.ts';
import { object } from '../../../support/objects.ts';
import { Scene } from '../../../support/scene.ts';

const released = (name: string) => fileURLToPath(new URL(`released/${name}`, import.meta.url));
const read = (name: string) => JSON.parse(readFileSync(released(name), 'utf8'));
const open = async () =>
  openCluster({ snapshot: released('snapshot-1.json'), policy: await loadPolicy(released('policy-v1.yaml')) });

test('every object of snapshot format 1 is read', async () => {
  const { cluster } = (await open()).snapshot;
  const { items } = read('snapshot-1.json');
  for (const { kind } of KINDS) {
    expect([kind, cluster.storeOf(kind).size]).toEqual([kind, items.filter((item) => item.kind === kind).length]);
  }
});

test('with policy berth/v1 it gives the answers of that release', async () => {
  // The policy has a maxWait.
  vi.setSystemTime('2026-12-26T09:33:15Z');
  const opened = await open();
  expect(opened.policy.profiles.map(({ name }) => name)).toEqual(['batch', 'services']);
  const totals = read('totals.json');
  const totalsOf = (name: string) =>
    Object.fromEntries(explain(opened, name)[0].nodes.flatMap((node) => (node.fits ? [[node.name, node.total]] : [])));
  expect(Object.fromEntries(Object.keys(totals).map((name) => [name, totalsOf(name)]))).toEqual(totals);
});

test('the files of 0fdda96 open whole, with the templates that it added, and give its answers', async () => {
  const policy = await loadPolicy(released('policy-v1-0fdda96.yaml'));
  expect(policy.profiles).toMatchObject([{ name: 'default', deletionCost: true }]);
  const opened = await openCluster({ snapshot: released('snapshot-1-0fdda96.json'), policy });
  const { cluster, admission } = opened.snapshot;
  const { workloads } = cluster;
  expect([cluster.stores.Pod.size, admission.quotas.size, workloads.size]).toEqual([9, 1, 5]);
  expect(workloads.podSets().filter(({ template, digest }) => !template || !digest)).toEqual([]);
  expect(capacity(opened, 'deploy/web')).toMatchObject([{ more: 6 }]);
  expect(simulate(opened, { drain: ['n0'] })).toMatchObject({
    placed: [{ name: 'db-0' }],
    pending: [{ name: 'web-74d4975575-vh2zm' }],
    unjudged: [],
  });
});

test('the files of c85bdc2 open whole, with autoscalers, pools and top-level rules, and give its answers', async () => {
  const policy = await loadPolicy(released('policy-v1-c85bdc2.yaml'));
  const warn = vi.fn<(message: string) => void>();
  const opened = await openCluster({ snapshot: released('snapshot-1-c85bdc2.json'), policy, warn });
  expect([policy.hash, warn.mock.calls]).toEqual(['24bb44cb9e4a', []]);
  expect(capacity(opened, 'deploy/web')).toMatchObject([{ more: 2 }]);
  expect(simulate(opened, { peak: true })).toMatchObject({ placed: { length: 2 }, pending: { length: 2 } });
  expect(savings(opened).now).toEqual({ nodes: 2, cost: 1 });
});

test('a template of 0fdda96, which has no security context, is not refused by Pod Security', () => {
  const { items } = read('snapshot-1-0fdda96.json');
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  const scene = new Scene([...items, object('v1', 'Namespace', 'default', { metadata: { labels } })]);
  expect(scene.simulate([], { drain: ['n0'] }).notCreated).toEqual([]);
});
