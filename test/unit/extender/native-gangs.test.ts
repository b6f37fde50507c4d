// kube-scheduler filters each member of a gang of its own, and then binds all of them or none.
import { expect, test } from 'vitest';
import { TestExtender } from '../../support/extender.ts';
import { node, pod, policy, times } from '../../support/objects.ts';

const REFUSED = {
  status: {
    conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'the gang does not fit' }],
  },
};

function setUp() {
  const whole = { cpu: '4', limits: { cpu: '4' } };
  const members = times(3, (index) => pod(`m${index}`, { ...whole, schedulingGroup: { podGroupName: 'train' } }));
  const rules = policy({ filters: { LimitOvercommit: { ratios: { cpu: 1 } } } });
  const berth = new TestExtender([node('a'), node('b'), ...members, pod('lone', whole)], { policy: rules });
  const held = () => ['m0', 'm1'].map((uid) => berth.handle.cluster.placements.of(uid)?.nodeName);
  const tryGang = async () => [await berth.filter('m0', 'a'), await berth.filter('m1', 'b')];
  return { berth, held, tryGang };
}

test('a reservation ends when its pod is marked unschedulable', async () => {
  const { berth, held, tryGang } = setUp();
  await tryGang();
  await berth.after(2000);
  expect(held()).toEqual(['a', 'b']);
  for (const name of ['m0', 'm1', 'm2']) berth.change(name, REFUSED);
  await berth.after(300);
  expect(await berth.filter('lone', 'a')).toEqual(['a']);
});

test('a gang that fails again, which writes no new verdict, holds its nodes for a second', async () => {
  const { berth, held, tryGang } = setUp();
  for (const name of ['m0', 'm1', 'm2']) berth.change(name, REFUSED);
  await tryGang();
  berth.change('m0', { metadata: { labels: { changed: 'yes' } } });
  await berth.after(700);
  expect(held()).toEqual(['a', 'b']);
  await berth.after(600);
  expect(held()).toEqual([undefined, undefined]);
});
