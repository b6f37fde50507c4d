// Users keep snapshots, so every format that berth has written must go on opening.
import { expect, test } from 'vitest';
import { objectsIn } from '../../../../src/cluster/dumps/documents.ts';
import { snapshotOf } from '../../../../src/cluster/snapshot/dump.ts';

const FORMAT_1 = `{"apiVersion":"v1","kind":"List","items":[
{"apiVersion":"v1","kind":"Node","metadata":{"name":"a","uid":"1"},"spec":{},"status":{"allocatable":{"cpu":"4","pods":"110"}}},
{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","namespace":"default","uid":"2"},"spec":{"nodeName":"a","containers":[{"name":"c","resources":{"requests":{"cpu":"1"}}}]}},
{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"berth-snapshot-contents"},"data":{"format":"1","kinds":"Node,Pod,PersistentVolumeClaim"}}
]}`;
const open = (text: string) => snapshotOf(objectsIn(text, 'dump.json', 'dump'));

test('format 1 opens whole', () => {
  const { cluster } = open(FORMAT_1);
  expect([cluster.nodes.get('a').requested.cpu, [...cluster.kinds]]).toEqual([
    1000,
    ['Node', 'Pod', 'PersistentVolumeClaim'],
  ]);
});

test('a later format, or a file that was cut short, is refused', () => {
  expect(() => open(FORMAT_1.replace('"format":"1"', '"format":"2"'))).toThrow(/from a newer berth/);
  expect(() => open(FORMAT_1.slice(0, 200))).toThrow(/^dump.json:\d+:\d+: unexpected end/);
});

test('a dump may hold words from a newer Kubernetes, but not slips', () => {
  const tainted = (effect: string) =>
    FORMAT_1.replace('"spec":{}', `"spec":{"taints":[{"key":"k","effect":"${effect}"}]}`);
  expect(open(tainted('DrainSoftly')).cluster.nodes.get('a').taints).toEqual([]);
  expect(() => open(tainted('NoSchedual'))).toThrow(/^dump.json:2:\d+: Node a: .*did you mean NoSchedule/);
});
