// Why a pod went where it did, from the calls to the sentences.
import { expect, test } from 'vitest';
import { describePlacement } from '../../../src/analysis/diagnosis/placement-text.ts';
import { annotationsOf, readPlacementRecord } from '../../../src/cluster/model/pods/placement-record.ts';
import { preemptionsOf } from '../../../src/extender/binding/record.ts';
import { prioritize } from '../../../src/extender/verbs/prioritize.ts';
import { TestExtender } from '../../support/extender.ts';
import { node, pod, policy, times } from '../../support/objects.ts';
import { Scene, ago } from '../../support/scene.ts';

const only = (expression: string, rest = {}) => ({ rule: 'Expression', expression, ...rest });
const liking = (name: string) => policy({ defaults: false, scores: { liked: only(`node.name == '${name}'`) } });

async function reasons(berth: TestExtender, offered: string[], chosen: string) {
  const names = await berth.filter('p', ...offered);
  if (names.length > 1) await prioritize(berth.handle, { pod: berth.pod('p'), names, whole: undefined });
  expect(await berth.bind('p', chosen)).toBe('');
  return describePlacement(readPlacementRecord(berth.handle.cluster.placements.of('p').pod)).slice(1);
}

test('the only node that fit, with what refused those that kube-scheduler left out too', async () => {
  const nodes = [node('a'), node('b'), ...times(2, (index) => node(`tiny-${index}`, { cpu: '1' }))];
  const berth = new TestExtender([...nodes, pod('p', { cpu: '2' })], {
    policy: policy({ filters: { 'not-b': only("node.name != 'b'") } }),
  });
  expect(await reasons(berth, ['a', 'b'], 'a')).toEqual([
    'It was the only node that fit: NodeResourcesFit refused 2 nodes, not-b refused 1 node.',
  ]);
});

test("a DaemonSet's pod has no choice, so no other node is judged for it", async () => {
  const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'agent', uid: 'agent', controller: true }];
  const berth = new TestExtender([
    node('a'),
    node('tiny', { cpu: '1' }),
    pod('p', { cpu: '2', metadata: { ownerReferences } }),
  ]);
  expect(await reasons(berth, ['a'], 'a')).toEqual(['It was the only node that fit.']);
});

test.for([
  ['decide', 'a', 'a', 'It beat b by 100 points, 100 against 0, on liked (+100).'],
  ['advise', 'a', 'b', 'kube-scheduler chose it. berth preferred a by 100 points, for liked (+100).'],
  ['advise', 'none', 'b', 'It was a tie with a, at 0 points, and kube-scheduler chose.'],
] as const)('in %s mode, liking %s, bound to %s', async ([mode, liked, chosen, sentence]) => {
  const berth = new TestExtender([node('a'), node('b'), pod('p')], { mode, policy: liking(liked) });
  expect(await reasons(berth, ['a', 'b'], chosen)).toEqual(['2 nodes fit.', sentence]);
});

test('a rule that was waived, and not one that had lapsed and would have passed the node', async () => {
  const filters = { never: only('false', { maxWait: '1m' }), always: only('true', { maxWait: '1m' }) };
  const waited = pod('p', { metadata: { creationTimestamp: ago(90) } });
  const berth = new TestExtender([node('a'), waited], { policy: policy({ filters }) });
  expect((await reasons(berth, ['a'], 'a')).at(-1)).toBe(
    'It had waited out the maxWait of never, which would have refused the node.',
  );
});

test('a pod that was steered', async () => {
  const sample = times(100, (index) => `blue-${index}`);
  const berth = new TestExtender([...[...sample, 'x'].map((name) => node(name)), pod('p')], {
    policy: policy({ filters: { green: only("node.name == 'x'") } }),
  });
  await berth.fail('p', ...sample);
  await berth.after(100);
  expect(await reasons(berth, ['x'], 'x')).toEqual([
    expect.stringContaining('and nominated it'),
    'It was the only node that fit: green refused 100 nodes.',
  ]);
});

test('a pod that preempted', async () => {
  const berth = new TestExtender([node('a'), pod('low', { cpu: '4', nodeName: 'a' }), pod('p', { priority: 1 })]);
  expect(await berth.preempt('p', 'a', 'low')).toBe(true);
  berth.change('p', { status: { nominatedNodeName: 'a' } });
  berth.remove('low');
  expect(await reasons(berth, ['a'], 'a')).toEqual([
    expect.stringContaining('it preempted pods'),
    'It took the place of low. Until then NodeResourcesFit refused the node: Insufficient cpu.',
  ]);
});

test("a record names no victim of another namespace, as the pod's owner can read it", () => {
  const secret = pod('secret', { namespace: 'other', nodeName: 'a' });
  const {
    snapshot: { cluster },
    policy: { fallback },
  } = new Scene([node('a'), secret, pod('p')]);
  const [victim, own] = ['other/secret', 'default/p'].map((key) => cluster.stores.Pod.get(key));
  const allowed = [{ nodeName: 'a', victimUids: [victim.uid], sent: [], violations: 0 }];
  const found = preemptionsOf(own, fallback, allowed, { cluster, now: 0 });
  expect(found.get('a')).toMatchObject({ count: 1, names: [] });
});

test('a record is at most 512 characters long, and says nothing of a pod that it was copied to', () => {
  const long = Object.fromEntries(['a', 'b', 'c'].map((letter) => [letter.repeat(63), 100]));
  const runnerUp = { node: 'n'.repeat(253), total: 1 };
  const annotations = annotationsOf({ profile: 'p'.repeat(63), uid: 'own', total: 301, runnerUp, lead: long, fit: 2 });
  expect(annotations['berth/placement'].length).toBeLessThanOrEqual(512);
  const noteOn = (uid: string) => {
    const placed = pod('p', { nodeName: 'a', annotations, metadata: { uid } });
    return new Scene([node('a'), placed]).explain(placed).notes[0].text;
  };
  expect(noteOn('own')).toContain('by 300 points');
  expect(noteOn('copy')).toBe('It is on a, and is judged as if it were not there.');
});

test('a record without a UID is none', () => {
  const placed = pod('p', { nodeName: 'a', annotations: { 'berth/placement': '{"profile":"default"}' } });
  expect(new Scene([node('a'), placed]).explain(placed).notes[0].text).toBe(
    'It is on a, and is judged as if it were not there.',
  );
});
