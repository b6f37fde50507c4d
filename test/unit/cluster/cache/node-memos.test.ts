// A remembered result must never differ from a fresh one.
import { expect, test } from 'vitest';
import { Cluster } from '../../../../src/cluster/cache/cluster.ts';
import { KINDS } from '../../../../src/cluster/model/kinds.ts';
import { FilterRunner } from '../../../../src/scheduling/cycle/filter-runner.ts';
import { planPreemption } from '../../../../src/scheduling/cycle/preemption/default-preemption.ts';
import { Ranking } from '../../../../src/scheduling/cycle/rank.ts';
import { hasSide } from '../../../../src/scheduling/policy/entries.ts';
import { MEANINGS } from '../../../../src/scheduling/rules/registry.ts';
import { Field } from '../../../../src/util/field.ts';
import { finish } from '../../../../src/util/steps.ts';
import { Dice } from '../../../support/dice.ts';
import { ZONE, budget, pod, policy, times } from '../../../support/objects.ts';
import { randomCluster, randomNode, randomPod } from '../../../support/random-cluster.ts';
import { NOW, Scene } from '../../../support/scene.ts';

const NODES = 12;
const shape = [
  { utilization: 0, score: 10 },
  { utilization: 100, score: 0 },
];
const ARGS = {
  filter: {
    CheckNodeLabelPresence: { present: [ZONE] },
    CheckServiceAffinity: { labels: [ZONE] },
    MaxPodsPerDomain: { topologyKey: ZONE, max: 2, groupBy: ['app'] },
    StartupThrottle: { max: 1 },
    LimitOvercommit: { ratios: { memory: 0.2 } },
    NodeLoad: { maxCpu: 80 },
    Expression: { expression: "node.requested['cpu'] + pod.requests['cpu'] < 2.0 || pod.labels.size() > 1" },
  },
  score: {
    RequestedToCapacityRatio: { shape },
    NodeLabel: { present: [ZONE] },
    CapacitySplit: { label: ZONE, shares: { a: 2, b: 1 } },
    Expression: { expression: 'node.podCount * 7 + pod.priority + pod.labels.size()' },
  },
};

/** One name for each rule, and for each strategy. */
function everyRule(side: 'filter' | 'score') {
  const single = MEANINGS.filter((each) => hasSide(each, side) && each.rules.length === 1);
  const names = new Map(single.map(({ name, rules, strategy }) => [strategy ?? rules[0].name, name]));
  return Object.fromEntries(Array.from(names, ([what, rule]) => [`own-${what}`, { rule, ...ARGS[side][what] }]));
}
const [profile] = new Scene([], policy({ filters: everyRule('filter'), scores: everyRule('score') })).policy.profiles;
const read = (manifest) =>
  KINDS.find(({ kind }) => kind === manifest.kind).read(Field.root(JSON.parse(JSON.stringify(manifest))));

function judge(probe, cluster: Cluster, step: number) {
  const context = { cluster, now: NOW };
  const nodes = cluster.nodes.all().toSorted((a, b) => a.name.localeCompare(b.name));
  // Twice over, as the first few nodes of a pass are never remembered.
  const verdicts = profile.filters.map((use) => {
    const runner = new FilterRunner(probe, [use], context);
    return [use.name, [...nodes, ...nodes].map((node) => runner.check(node)?.status.reasons)];
  });
  // Fragmentation learns the cluster's mix of pods anew once a minute, and not at each change.
  const later = { cluster, now: NOW + 60_000 * step };
  const scores = new Ranking(probe, profile, nodes, later).byRule.map((each) => [each.use.name, [...each.scores]]);
  const plan = finish(planPreemption(probe, profile, context));
  return { verdicts, scores, victims: plan.victims?.map(({ key }) => key) ?? plan.code, violations: plan.violations };
}

test.each(times(4, (index) => index + 1))('under churn every rule says what it would say afresh: seed %i', (seed) => {
  const dice = new Dice(seed);
  const { objects, probes: drawn } = randomCluster(seed, 4);
  const plain = ['1', '3'].flatMap((cpu) => [1, 9].map((priority) => pod('plain', { cpu, priority })));
  const probes = [...drawn, ...plain].map(read);
  const layers = [new Cluster()];
  const latest = new Map();
  const set = (manifest, changes = {}) => {
    const object = { ...read(manifest), ...changes };
    latest.set(`${object.kind} ${object.key}`, object);
    layers.at(-1).set(object);
  };
  const remove = (kind, key: string) => [latest.delete(`${kind} ${key}`), layers.at(-1).delete(kind, key)];
  const anyNode = () => `node-${dice.pick(...times(NODES + 2, (index) => index))}`;
  const anyPod = () => `p${dice.pick(...times(30, (index) => index))}`;
  const place = (name: string) => {
    const changes = { namespace: 'default', key: `default/${name}`, uid: name, priority: dice.pick(0, 5) };
    set(randomPod(dice, name, anyNode()), changes);
  };
  for (const object of objects) if (object.kind !== 'Pod' && object.kind !== 'Node') set(object);
  for (let index = 0; index < NODES; index++) set(randomNode(dice, `node-${index}`));
  for (let index = 0; index < 30; index++) place(`p${index}`);

  for (let step = 0; step < 12; step++) {
    const events = [
      () => place(anyPod()),
      () => remove('Pod', `default/${anyPod()}`),
      () => set(randomNode(dice, anyNode())),
      () => set(budget('web', { disruptionsAllowed: dice.pick(0, 5) })),
      () => {
        const name = anyNode();
        for (const { key } of dice.pick([], layers.at(-1).podsOn([name]))) remove('Pod', key);
        remove('Node', name);
      },
      () => layers.push(layers.at(-1).fork()),
    ];
    for (let count = 0; count < 3; count++) dice.pick(...events)();
    for (const probe of probes) {
      const fresh = new Cluster();
      // The order of the nodes decides between equal candidates for preemption.
      for (const { object } of layers.at(-1).nodes.all()) fresh.set(object);
      for (const object of latest.values()) fresh.set(object);
      expect(judge(probe, layers.at(-1), step)).toEqual(judge(probe, fresh, step));
    }
  }
});
