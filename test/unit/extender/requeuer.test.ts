import { describe, expect, test } from 'vitest';
import { TestExtender } from '../../support/extender.ts';
import { node, pod, policy, times } from '../../support/objects.ts';
import { ago } from '../../support/scene.ts';

const SAMPLE = times(100, (index) => `blue-${index}`);
const only = (expression: string) => policy({ filters: { Expression: { expression } } });
const large = (name: string, options = {}) => pod(name, { cpu: '4', ...options });

/** The policy allows only the green nodes, and the sample holds none of them. */
function setUp(green: string[], ...pods) {
  const nodes = [...SAMPLE, ...green].map((name) => node(name));
  return new TestExtender([...nodes, ...pods], { policy: only("!node.name.startsWith('blue')") });
}

describe('steering', () => {
  test('nominates a node that fits, once kube-scheduler has recorded its failed attempt', async () => {
    const berth = setUp(['x'], pod('p'));
    await berth.filter('p', ...SAMPLE);
    expect(await berth.after(900)).toEqual([]);
    await berth.fail('p', ...SAMPLE);
    expect(await berth.after(60)).toEqual(['p nominate x']);
    expect([await berth.filter('p', 'x'), await berth.bind('p', 'x'), await berth.after(120_000)]).toEqual([
      ['x'],
      '',
      [],
    ]);
  });

  test('nominates ahead of the first attempt once samples keep being refused, but not at the head of the queue', async () => {
    const berth = setUp(['x', 'y'], ...times(4, (index) => pod(`tried-${index}`, { cpu: '9' })));
    for (const name of times(30, (index) => `queued-${index}`)) berth.change(name, pod(name, { cpu: '2' }));
    await berth.fail('tried-0', ...SAMPLE);
    expect(await berth.after(100)).toEqual([]);
    for (const index of [1, 2, 3]) await berth.fail(`tried-${index}`, ...SAMPLE);
    // The two nodes have room for four.
    const writes = await berth.after(100);
    expect(writes.map((write) => write.split(' ')[0])).toEqual(times(4, (index) => `queued-${24 + index}`));
    expect(writes.map((write) => write.split(' ')[2]).toSorted()).toEqual(['x', 'x', 'y', 'y']);
    const node24 = berth.pod('queued-24').nominatedNodeName;
    expect([await berth.filter('queued-24', node24), await berth.bind('queued-24', node24)]).toEqual([[node24], '']);
  });

  test('gives each place to one pod, the most important first, and keeps it from a new pod', async () => {
    const berth = setUp(['x'], large('low'), large('high', { priority: 1 }), large('new', { priority: 1 }));
    for (const name of ['low', 'high']) await berth.fail(name, ...SAMPLE);
    expect(await berth.after(5000)).toEqual(['high nominate x']);
    expect(await berth.filter('new', 'x')).toEqual([]);
    berth.remove('high');
    berth.remove('new');
    expect(await berth.after(1000)).toEqual(['low nominate x']);
  });

  test('gives way to a pod of higher priority, and then refuses the steered pod its node', async () => {
    const berth = setUp(['x'], large('steered'), large('urgent', { priority: 1 }));
    await berth.fail('steered', ...SAMPLE);
    expect(await berth.after(100)).toEqual(['steered nominate x']);
    expect([await berth.filter('urgent', 'x'), await berth.bind('urgent', 'x')]).toEqual([['x'], '']);
    expect(await berth.filter('steered', 'x')).toEqual([]);
    // With preemptionPolicy: Never, kube-scheduler would leave the nomination, and keep room for it.
    expect(await berth.after(5000)).toEqual(['steered nominate nothing']);
  });

  test('tries another node when kube-scheduler refuses one, and stops when it has tried all', async () => {
    const berth = setUp(['x', 'y'], pod('p'));
    const writes = [];
    for (let attempt = 0; attempt < 5; attempt++) {
      await berth.fail('p', ...SAMPLE);
      writes.push(...(await berth.after(2000)));
    }
    expect(writes.toSorted()).toEqual(['p nominate x', 'p nominate y']);
    expect(berth.handle.cluster.placements.assumed()).toEqual([]);
  });

  test('nominates again when an earlier attempt has cleared the nomination', async () => {
    const berth = setUp(['x'], pod('p'));
    await berth.fail('p', ...SAMPLE);
    expect(await berth.after(100)).toEqual(['p nominate x']);
    berth.change('p', { status: { nominatedNodeName: null } });
    expect(await berth.after(1000)).toEqual(['p nominate x']);
  });

  test('tries another node when a later step refuses the one that berth passed', async () => {
    const berth = setUp(['x', 'y'], pod('p'));
    const writes = [];
    for (let attempt = 0; attempt < 5; attempt++) {
      await berth.fail('p', ...SAMPLE);
      writes.push(...(await berth.after(2000)));
      if (berth.pod('p').nominatedNodeName) await berth.filter('p', berth.pod('p').nominatedNodeName);
    }
    expect(writes.toSorted()).toEqual(['p nominate x', 'p nominate y']);
  });

  test('backs off when it cannot clear a nomination', async () => {
    const berth = setUp(['x'], large('p'), large('urgent', { priority: 1 }));
    await berth.fail('p', ...SAMPLE);
    await berth.after(100);
    await berth.filter('urgent', 'x').then(() => berth.bind('urgent', 'x'));
    await berth.filter('p', 'x');
    let patches = 0;
    berth.failWith = () => (patches++, 429);
    await berth.after(60_000);
    expect(patches).toBeGreaterThan(3);
    expect(patches).toBeLessThan(12);
  });

  test('follows a new policy, and outlasts a patch that fails', async () => {
    const berth = setUp([], pod('p'));
    await berth.fail('p', ...SAMPLE);
    expect(await berth.after(10_000)).toEqual([]);
    berth.failWith = () => 500;
    berth.setPolicy(only("node.name == 'blue-7'"));
    expect(await berth.after(1000)).toEqual([]);
    berth.failWith = () => undefined;
    expect(await berth.after(2000)).toEqual(['p nominate blue-7']);
  });

  test('follows the end of a reservation that no bind came for, and evicts nobody meanwhile', async () => {
    const berth = setUp(['x', 'y'], large('unbound'), large('low', { nodeName: 'y' }), large('p', { priority: 1 }));
    await berth.filter('unbound', 'x');
    await berth.fail('p', 'x');
    expect([await berth.preempt('p', 'y', 'low'), await berth.after(9900)]).toEqual([false, []]);
    expect(await berth.after(1000)).toEqual(['p nominate x']);
  });

  test('goes on for other pods when one of them makes a rule throw', async () => {
    const berth = setUp(['x'], pod('odd'), pod('p'));
    for (const name of ['odd', 'p']) await berth.fail(name, ...SAMPLE);
    Object.defineProperty(berth.handle.cluster.stores.Pod.get('default/odd'), 'tolerations', { value: undefined });
    expect(await berth.after(100)).toEqual(['p nominate x']);
    expect(berth.runtime.lines.join()).toContain('internal error in the requeuer');
  });
});

test('a pod found pending at start-up is woken once, and never nominated', async () => {
  const status = { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] };
  const berth = setUp(['x'], pod('marked', { status }), pod('untried'));
  expect(await berth.after(120_000)).toEqual(['marked touch']);
});

describe('a nomination from before a restart', () => {
  const by = (manager: string, options = {}) =>
    pod('p', {
      metadata: {
        managedFields: [{ manager, time: ago(0), fieldsV1: { 'f:status': { 'f:nominatedNodeName': {} } } }],
      },
      status: {
        nominatedNodeName: 'blue-0',
        conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }],
      },
      ...options,
    });

  test("is cleared if it is berth's, and the policy now refuses the pod", async () => {
    expect(await setUp([], by('berth')).after(300_000)).toEqual(['p nominate nothing']);
  });

  test("is left alone if it is kube-scheduler's, or if kube-scheduler preempts on that node", async () => {
    const victim = pod('victim', { nodeName: 'blue-0', metadata: { deletionTimestamp: ago(0) } });
    expect(await setUp([], by('kube-scheduler')).after(300_000)).toEqual([]);
    expect(await setUp([], by('berth', { priority: 1 }), victim).after(300_000)).toEqual([]);
  });

  test('is cleared by a standby replica only once no replica can be steering the pod', async () => {
    const berth = setUp([]);
    berth.change('p', by('berth'));
    expect([await berth.after(120_000), await berth.after(20_000)]).toEqual([[], ['p nominate nothing']]);
  });
});

describe('preempt', () => {
  const full = [large('low', { nodeName: 'y' }), large('p', { priority: 1 })];

  test('evicts nobody for a pod that fits outside the sample, unless kube-scheduler refuses that node', async () => {
    const berth = setUp(['x', 'y'], ...full);
    await berth.fail('p', ...SAMPLE);
    expect([await berth.preempt('p', 'y', 'low'), await berth.after(100)]).toEqual([false, ['p nominate x']]);
    await berth.filter('p', ...SAMPLE);
    expect(await berth.preempt('p', 'y', 'low')).toBe(true);
  });

  test('evicts nobody because nominations were cleared, or because another extender shortened the sample', async () => {
    const berth = setUp(['w', 'x', 'y'], ...full);
    await berth.fail('p', ...SAMPLE);
    for (let clears = 0; clears < 4; clears++) {
      expect(await berth.after(5000)).toHaveLength(1);
      berth.change('p', { status: { nominatedNodeName: null } });
    }
    expect(await berth.after(17_000)).toHaveLength(1);
    await berth.filter('p', ...SAMPLE.slice(40));
    expect(await berth.preempt('p', 'y', 'low')).toBe(false);
  });

  test('allows no second eviction before the first can show, and then wakes the pod', async () => {
    const halves = times(2, (index) => pod(`low-${index}`, { cpu: '2', nodeName: 'y' }));
    const berth = setUp(['y'], ...halves, pod('p', { cpu: '2', priority: 1 }));
    await berth.fail('p', ...SAMPLE);
    expect(await berth.preempt('p', 'y', 'low-0')).toBe(true);
    berth.change('p', { status: { nominatedNodeName: 'y' } });
    await berth.filter('p', ...SAMPLE);
    expect([await berth.preempt('p', 'y', 'low-1'), await berth.after(4900)]).toEqual([false, []]);
    expect([await berth.after(1000), berth.pod('p').nominatedNodeName]).toEqual([['p touch'], 'y']);
    await berth.filter('p', ...SAMPLE);
    expect(await berth.preempt('p', 'y', 'low-1')).toBe(true);
  });

  test('a veto that ends has the pod retried through a placeholder, if filter was never called', async () => {
    const berth = new TestExtender([node('y'), ...full], { policy: policy({ preemption: { minRuntime: '1m' } }) });
    expect([await berth.preempt('p', 'y', 'low'), await berth.after(59_000)]).toEqual([false, []]);
    expect(await berth.after(2000)).toEqual(['p nominate berth-retry.invalid']);
    expect([berth.pod('p').nominatedNodeName, await berth.preempt('p', 'y', 'low')]).toEqual(['', true]);
  });
});
