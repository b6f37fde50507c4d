import { describe, expect, test } from 'vitest';
import { Holds } from '../../../src/cache/assumed-pods.ts';
import { Cluster } from '../../../src/cache/cluster.ts';
import { readPod } from '../../../src/model/pod.ts';
import { Field } from '../../../src/util/field.ts';
import { pod } from '../../support/objects.ts';

const subject = (options: Parameters<typeof pod>[1] = {}) =>
  readPod(Field.root(pod('subject', { ...options, metadata: { uid: 'one', ...options.metadata } })));
const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'unbound' } }];

function setUp(pending = subject()) {
  const cluster = new Cluster();
  cluster.set(pending);
  return { cluster, holds: new Holds(cluster), pending, where: () => cluster.placements.of('one')?.node.name };
}

describe('a tentative hold', () => {
  test('lasts ten seconds from when it was last taken', () => {
    const { holds, pending, where } = setUp();
    holds.takeTentative(pending, 'a', 0);
    holds.takeTentative(pending, 'b', 5000);
    expect([holds.expire(14_999), where()]).toEqual([0, 'b']);
    expect([holds.expire(15_000), where()]).toEqual([1, undefined]);
  });

  test("outlasts kube-scheduler's wait for volumes", () => {
    const { holds, pending } = setUp(subject({ volumes }));
    holds.takeTentative(pending, 'a', 0);
    expect([holds.expire(600_000), holds.expire(660_000)]).toEqual([0, 1]);
  });

  test.for([
    ['deleted', (cluster: Cluster) => cluster.delete('Pod', 'default/subject')],
    ['made again', (cluster: Cluster) => cluster.set(subject({ metadata: { uid: 'two' } }))],
    [
      'terminating',
      (cluster: Cluster) => cluster.set(subject({ metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } })),
    ],
  ] as const)('does not wait for the volumes of a pod that was %s before the call came', ([, change]) => {
    const { cluster, holds, pending } = setUp(subject({ volumes }));
    change(cluster);
    holds.takeTentative(pending, 'a', 0);
    expect(holds.expire(10_000)).toBe(1);
  });

  test('never moves or removes a pod that the watch has placed', () => {
    const { cluster, holds, pending, where } = setUp();
    holds.takeTentative(pending, 'a', 0);
    cluster.set(subject({ nodeName: 'b' }));
    holds.takeTentative(pending, 'a', 1);
    expect([holds.expire(60_000), where(), holds.isHeld('one')]).toEqual([0, 'b', false]);
  });
});

describe('a firm hold', () => {
  test('yields to neither time, nor a new attempt, nor an update of the pending pod', () => {
    const { cluster, holds, pending, where } = setUp();
    holds.takeTentative(pending, 'a', 0);
    holds.takeFirm(pending, 'b', 1);
    holds.releaseTentative('one');
    holds.takeTentative(pending, 'a', 2);
    cluster.set(subject({ labels: { changed: 'yes' } }));
    expect([holds.expire(1e9), where(), holds.tentativePods()]).toEqual([0, 'b', []]);
  });

  test('ends when another pod takes the name', () => {
    const { cluster, holds, pending, where } = setUp();
    holds.takeFirm(pending, 'a', 0);
    cluster.set(subject({ metadata: { uid: 'two' } }));
    expect(where()).toBeUndefined();
  });
});
