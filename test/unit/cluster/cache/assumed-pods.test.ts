import { describe, expect, test } from 'vitest';
import { AssumedPods } from '../../../../src/cluster/cache/assumed-pods.ts';
import { Cluster } from '../../../../src/cluster/cache/cluster.ts';
import { readPod } from '../../../../src/cluster/model/pods/read-pod.ts';
import { Field } from '../../../../src/util/field.ts';
import { pod } from '../../../support/objects.ts';

const subject = (options: Parameters<typeof pod>[1] = {}) =>
  readPod(Field.root(pod('subject', { ...options, metadata: { uid: 'one', ...options.metadata } })));
const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'unbound' } }];

function setUp(pending = subject()) {
  const cluster = new Cluster();
  cluster.set(pending);
  return { cluster, assumed: new AssumedPods(cluster), pending, where: () => cluster.placements.of('one')?.nodeName };
}

describe('a reservation', () => {
  test('lasts ten seconds from when it was last taken', () => {
    const { assumed, pending, where } = setUp();
    assumed.reserve(pending, 'a', 0);
    assumed.reserve(pending, 'b', 5000);
    expect([assumed.expire(14_999), where()]).toEqual([0, 'b']);
    expect([assumed.expire(15_000), where()]).toEqual([1, undefined]);
  });

  test("outlasts kube-scheduler's wait for volumes", () => {
    const { assumed, pending } = setUp(subject({ volumes }));
    assumed.reserve(pending, 'a', 0);
    expect([assumed.expire(600_000), assumed.expire(660_000)]).toEqual([0, 1]);
  });

  test.for([
    ['deleted', (cluster: Cluster) => cluster.delete('Pod', 'default/subject')],
    ['made again', (cluster: Cluster) => cluster.set(subject({ metadata: { uid: 'two' } }))],
    [
      'terminating',
      (cluster: Cluster) => cluster.set(subject({ metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } })),
    ],
  ] as const)('does not wait for the volumes of a pod that was %s before the call came', ([, change]) => {
    const { cluster, assumed, pending } = setUp(subject({ volumes }));
    change(cluster);
    assumed.reserve(pending, 'a', 0);
    expect(assumed.expire(10_000)).toBe(1);
  });

  test('never moves or removes a pod that the watch has placed', () => {
    const { cluster, assumed, pending, where } = setUp();
    assumed.reserve(pending, 'a', 0);
    cluster.set(subject({ nodeName: 'b' }));
    assumed.reserve(pending, 'a', 1);
    expect([assumed.expire(60_000), where(), assumed.has('one')]).toEqual([0, 'b', false]);
  });
});

describe('a pod whose Binding is sent', () => {
  test('yields to neither time, nor a new attempt, nor an update of the pending pod', () => {
    const { cluster, assumed, pending, where } = setUp();
    assumed.reserve(pending, 'a', 0);
    assumed.assume(pending, 'b', 1);
    assumed.unreserve('one');
    assumed.reserve(pending, 'a', 2);
    cluster.set(subject({ labels: { changed: 'yes' } }));
    expect([assumed.expire(1e9), where(), assumed.reservedPods()]).toEqual([0, 'b', []]);
  });

  test('ends when another pod takes the name', () => {
    const { cluster, assumed, pending, where } = setUp();
    assumed.assume(pending, 'a', 0);
    cluster.set(subject({ metadata: { uid: 'two' } }));
    expect(where()).toBeUndefined();
  });
});
