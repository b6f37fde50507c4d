import { describe, expect, it } from 'vitest';
import { check } from '../../../../src/analysis/check/check.ts';
import { ZONE, node, pod, podTerm, policy, required, spread, times } from '../../../support/objects.ts';
import { Scene, ago } from '../../../support/scene.ts';

const zoned = (...names) => names.map((name) => node(name, { labels: { [ZONE]: name[0] } }));
const web = (nodeNames, rest = {}) =>
  nodeNames.map((nodeName, index) => pod(`web-${index}`, { nodeName, owner: 'web', labels: { app: 'web' }, ...rest }));
const cap = (max, rest = {}) => policy({ filters: { MaxPodsPerDomain: { topologyKey: ZONE, max, ...rest } } });
const never = (rest = {}) => policy({ filters: { no: { rule: 'Expression', expression: 'false', ...rest } } });
const checked = (objects, rules, changes = {}) => check({ ...new Scene(objects, rules).opened, ...changes });
const brief = (list) => list.map(({ name, rule }) => `${name} ${rule}`);

describe('check', () => {
  it('names only the pods over a cap, and those that can move first', () => {
    const pods = web(['a1', 'a1', 'a2']).with(0, web(['a1'], { volumes: [{ name: 'data', emptyDir: {} }] })[0]);
    const { ok, violations } = checked([...zoned('a1', 'a2', 'b1'), ...pods], cap(1));
    expect([ok, violations.map(({ name }) => name), violations[0].reason]).toEqual([
      false,
      ['web-1', 'web-2'],
      `${ZONE}=a has 3 of at most 1`,
    ]);
  });

  it('lets a pod that must go anyway mend a skew too', () => {
    const topologySpreadConstraints = [spread('web', ZONE, 'DoNotSchedule')];
    const tainted = node('b2', { labels: { [ZONE]: 'b' }, taints: [{ key: 'retired', effect: 'NoSchedule' }] });
    const pods = web(['a1', 'a1', 'b1', 'b2'], { topologySpreadConstraints });
    expect(brief(checked([...zoned('a1', 'b1', 'c1'), tainted, ...pods]).violations)).toEqual([
      'web-3 TaintToleration',
      'web-3 PodTopologySpread',
    ]);
  });

  it.each(['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted', 'node.cloudprovider.kubernetes.io/shutdown'])(
    'takes the taint %s for no violation',
    (key) => expect(checked([node('a1', { taints: [{ key, effect: 'NoSchedule' }] }), ...web(['a1'])]).ok).toBe(true),
  );

  it('warns of a namespace in which nothing runs', () => {
    const warnings = [];
    checked([node('a1'), ...web(['a1'])], policy(), { namespace: 'defualt', warn: (text) => warnings.push(text) });
    expect(warnings).toEqual(['no pod runs in the namespace defualt; did you mean default?']);
  });

  it.each([
    [[6, 0, 0], {}, 4],
    [[3, 3, 0], {}, 2],
    [[2, 2, 0], {}, 1],
    [[2, 1, 1], {}, 0],
    [[6, 0, 0], { maxSkew: 3 }, 2],
    [[2, 2, 2], { minDomains: 4 }, 3],
  ])('counts the fewest moves that mend the skew of %j under %j', (counts, rest, fewest) => {
    const names = ['a1', 'b1', 'c1'];
    const topologySpreadConstraints = [spread('web', ZONE, 'DoNotSchedule', rest)];
    const pods = web(
      counts.flatMap((count, index) => times(count, () => names[index])),
      { topologySpreadConstraints },
    );
    expect(checked([...zoned(...names), ...pods]).violations).toHaveLength(fewest);
  });

  it("holds a pod to its own affinity, anti-affinity and tolerations, and not to others'", () => {
    const { violations } = checked([
      node('plain'),
      node('kept', { taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
      pod('strayed', { nodeName: 'plain', nodeSelector: { disk: 'ssd' } }),
      pod('untolerating', { nodeName: 'kept' }),
      pod('shy', { nodeName: 'plain', affinity: { podAntiAffinity: required(podTerm('loud')) } }),
      pod('loud', { nodeName: 'plain', labels: { app: 'loud' } }),
      pod('lonely', { nodeName: 'plain', affinity: { podAffinity: required(podTerm('gone')) } }),
      ...web(['plain', 'plain'], { affinity: { podAntiAffinity: required(podTerm('web')) } }),
    ]);
    expect(brief(violations).toSorted()).toEqual([
      'shy InterPodAffinity',
      'strayed NodeAffinity',
      'untolerating TaintToleration',
      'web-0 InterPodAffinity',
    ]);
  });

  it('passes over what is about the moment of placing', () => {
    const taints = ['unschedulable', 'disk-pressure'].map((key) => ({
      key: `node.kubernetes.io/${key}`,
      effect: 'NoSchedule',
    }));
    const rules = policy({ filters: { StartupThrottle: { max: 1 }, CheckNodeCondition: true } });
    const pods = web(['a', 'a', 'a'], { cpu: '3', metadata: { creationTimestamp: ago(1) } });
    expect(checked([node('a', { unschedulable: true, taints }), ...pods], rules).violations).toEqual([]);
  });

  it('does not count a pod against itself, and names the largest first', () => {
    const rules = policy({ filters: { LimitOvercommit: { ratios: { memory: 1 } } } });
    const sized = (...sizes) =>
      sizes.map((size) => pod(`p${size}`, { nodeName: 'a', limits: { memory: `${size}Gi` } }));
    expect(checked([node('a'), ...sized(6, 10)], rules).violations).toEqual([]);
    expect(brief(checked([node('a'), ...sized(1, 2, 7, 11)], rules).violations)).toEqual(['p11 LimitOvercommit']);
  });

  it('lists rules in audit, and pods that maxWait let in, apart', () => {
    const placedAfter = (name, seconds) =>
      pod(name, {
        nodeName: 'a1',
        owner: 'web',
        metadata: { creationTimestamp: ago(9000) },
        status: { conditions: [{ type: 'PodScheduled', status: 'True', lastTransitionTime: ago(9000 - seconds) }] },
      });
    const objects = [...zoned('a1'), placedAfter('prompt', 1), placedAfter('late', 700)];
    const lists = (rules) => {
      const { ok, violations, audit, pastMaxWait } = checked(objects, rules);
      return [ok, ...[violations, audit, pastMaxWait].map((each) => each.map(({ name }) => name))];
    };
    expect(lists(never({ maxWait: '10m' }))).toEqual([false, ['prompt'], [], ['late']]);
    expect(lists(never({ audit: true }))).toEqual([true, [], ['prompt', 'late'], []]);
    expect(lists(never({ audit: true, maxWait: '10m' }))).toEqual([true, [], ['prompt'], ['late']]);
    expect(lists(cap(1, { maxWait: '10m' }))).toEqual([true, [], [], ['late']]);
  });

  it('takes an expression that fails for no violation, and says so', () => {
    const scene = new Scene([node('a'), ...web(['a'])], never({ expression: 'int(node.name) > 0' }));
    expect([check(scene.opened).violations, [...new Set(scene.warnings)]]).toEqual([
      [],
      [expect.stringContaining('no could not be evaluated')],
    ]);
  });

  it("keeps to the namespace, and spares another scheduler's pods the policy", () => {
    const objects = [
      node('a'),
      pod('mine', { nodeName: 'a', schedulerName: 'berth' }),
      pod('theirs', { nodeName: 'a' }),
      pod('far', { nodeName: 'a', schedulerName: 'berth', namespace: 'other' }),
    ];
    const opened = { ...new Scene(objects, never()).opened, schedulerNames: ['berth'] };
    expect(brief(check(opened).violations)).toEqual(['mine no']);
    expect(brief(check(opened, { allNamespaces: true }).violations)).toEqual(['mine no', 'far no']);
  });

  it.each([
    [4, 6, 3],
    [7, 3, 0],
    [7, 2, 0],
    [9, 0, 2],
  ])('finds a 70/30 split at %i/%i to be %i adrift, which is no violation', (a, b, drift) => {
    const rules = policy({ scores: { CapacitySplit: { label: ZONE, shares: { a: 70, b: 30 } } } });
    const report = checked([...zoned('a1', 'b1'), ...web([...times(a, () => 'a1'), ...times(b, () => 'b1')])], rules);
    const values = [
      { value: 'a', share: 0.7, pods: a },
      { value: 'b', share: 0.3, pods: b },
    ];
    expect(report).toMatchObject({ ok: true, splits: [{ name: 'web', values, drift }] });
  });
});
