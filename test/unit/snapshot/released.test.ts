// The files in released/ were written by 6e4f741: a snapshot of a random cluster, its example policy, and the total that
// it gave each fitting node for twelve pending pods. They must never be written again.
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test, vi } from 'vitest';
import { explain, loadPolicy, openCluster } from '../../../src/index.ts';
import { KINDS } from '../../../src/model/kinds.ts';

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
