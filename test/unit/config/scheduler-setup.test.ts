// kube-scheduler's settings as the base of a policy. The differential test compares their effect with the real one.
import { expect, test } from 'vitest';
import { schedulerConfig } from '../../../src/config/scheduler-config.ts';
import { node, pod, policy } from '../../support/objects.ts';
import { Scene, setupOf } from '../../support/scene.ts';

const HEADER = { apiVersion: 'kubescheduler.config.k8s.io/v1', kind: 'KubeSchedulerConfiguration' };
const named = (...names: string[]) => names.map((name) => ({ name }));
const fit = (args) => ({ pluginConfig: [{ name: 'NodeResourcesFit', args }] });
const packing = fit({ scoringStrategy: { type: 'MostAllocated', resources: [{ name: 'cpu' }] } });
const halfFull = [node('half'), node('empty'), pod('old', { cpu: '1900m', nodeName: 'half' })];
const weights = (profile, extenders = []) =>
  Object.fromEntries(
    setupOf({ profiles: [profile], extenders })
      .get('default-scheduler')
      .scores.map(({ rule, weight }) => [rule.name, weight ?? rule.score.weight]),
  );
const deciding = (profile) => {
  const base = { name: 'mine.yaml', text: JSON.stringify({ ...HEADER, profiles: [profile] }) };
  const { document, warnings } = schedulerConfig({ url: 'http://127.0.0.1:8888', mode: 'decide' }, base);
  return { profile: document.toJS().profiles[0], warnings };
};

test('each scheduler name has its own settings, and one that the file lacks has the defaults', () => {
  const scene = new Scene(halfFull, policy(), { config: { profiles: [{ schedulerName: 'packer', ...packing }] } });
  expect(scene.scores(pod('p', { schedulerName: 'packer' }), 'NodeResourcesFit')).toEqual({ half: 50, empty: 2 });
  expect(scene.scores(pod('p'), 'NodeResourcesFit')).toEqual({ half: 74, empty: 98 });
});

test("a policy's setting replaces the scheduler's, and leaves its others", () => {
  const shape = [{ utilization: 0, score: 3 }];
  const byShape = fit({
    scoringStrategy: { type: 'RequestedToCapacityRatio', resources: named('cpu'), requestedToCapacityRatio: { shape } },
  });
  const config = {
    profiles: [{ ...byShape, plugins: { multiPoint: { enabled: [{ name: 'NodeResourcesFit', weight: 7 }] } } }],
  };
  const scoreWith = (scores) =>
    new Scene(halfFull.slice(0, 1), policy({ scores }), { config }).explain(pod('p', { cpu: '1' })).nodes[0].scores
      .NodeResourcesFit;
  expect([{}, { NodeResourcesFit: { weight: 2 } }, { MostRequested: true }].map(scoreWith)).toEqual([
    { score: 30, weight: 7 },
    { score: 30, weight: 2 },
    { score: 25, weight: 7 },
  ]);
});

test('a filter that the scheduler does not run is off, unless it is left to berth or the policy names it', () => {
  const tainted = [node('a', { taints: [{ key: 'k', effect: 'NoSchedule' }] })];
  const fits = (plugins, extenders, rules = policy()) =>
    new Scene(tainted, rules, { config: { profiles: [{ plugins }], extenders } }).fits(pod('p'));
  const off = { multiPoint: { disabled: named('TaintToleration') } };
  expect(fits(off, [{}])).toEqual(['a']);
  expect(fits({ filter: { disabled: named('TaintToleration') } }, [{}])).toEqual(['a']);
  expect(fits({ filter: { disabled: named('*') } }, [])).toEqual(['a']);
  expect(fits({ filter: { disabled: named('*') } }, [{}])).toEqual([]);
  expect(fits(off, [{}], policy({ filters: { TaintToleration: true } }))).toEqual([]);
});

test.for([
  { score: { enabled: [{ name: 'NodeResourcesFit', weight: 9 }], disabled: named('ImageLocality') } },
  { score: { enabled: named('NodeAffinity'), disabled: named('*') } },
  {
    multiPoint: { enabled: [{ name: 'NodeAffinity', weight: 5 }], disabled: named('ImageLocality') },
    score: { enabled: [{ name: 'NodeAffinity', weight: 6 }] },
  },
])('decide mode keeps the weights of %j, also when it is applied twice', (plugins) => {
  const { profile } = deciding({ plugins });
  expect(profile.plugins.score.enabled).toBeUndefined();
  expect(weights(profile, [{}])).toEqual(weights({ plugins }));
  expect(deciding(profile).profile).toEqual(profile);
});

test('it warns by name of what it cannot follow', () => {
  const profile = { plugins: { multiPoint: { enabled: named('Coscheduling') } }, ...fit({ ignoredResource: [] }) };
  expect(new Scene([], policy(), { config: { profiles: [profile] } }).warnings).toEqual([
    'scheduler.yaml, profile default-scheduler: berth does not follow the argument ignoredResource of NodeResourcesFit; did you mean ignoredResources?',
    'scheduler.yaml, profile default-scheduler: berth does not have the plugin Coscheduling, and judges pods without it',
  ]);
  expect(deciding(profile).warnings.join()).toMatch(/drops any score of Coscheduling.*serve --scheduler-config/);
});

test.for([
  [fit({ scoringStrategy: { type: 'Most' } }), /^scheduler.yaml: profiles\[0\].pluginConfig\[0\].args: strategy: /],
  [
    { pluginConfig: [{ name: 'PodTopologySpread', args: { defaultConstraints: [{}] } }] },
    /defaultingType: must be List/,
  ],
  [{ plugins: { score: { enabled: 'all' } } }, /plugins.score.enabled: expected a list/],
] as const)('a bad setting is named: %j', ([profile, message]) => {
  expect(() => setupOf({ profiles: [profile] })).toThrow(message);
});

test('without DefaultPreemption nobody is evicted', () => {
  const full = [node('a'), pod('low', { cpu: '4', nodeName: 'a' })];
  const outlook = (plugins) =>
    new Scene(full, policy(), { config: { profiles: [{ plugins }] } }).explain(pod('p', { priority: 1 })).preemption;
  expect([outlook({}).helps, outlook({ postFilter: { disabled: named('*') } }).helps]).toEqual([true, false]);
});

test.each([
  [[], undefined],
  [[{ bindVerb: 'bind' }, { httpTimeout: '1s' }], 5000],
  [[{ httpTimeout: '1m30s' }, { httpTimeout: '2s' }], 2000],
])("the verbs' deadlines follow the httpTimeout of berth's extender: %j", (extenders, httpTimeoutMs) => {
  expect(setupOf({ extenders }).get('default-scheduler').httpTimeoutMs).toBe(httpTimeoutMs);
});
