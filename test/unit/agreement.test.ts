// The commands share their mechanisms, so on any cluster they must tell the same story.
import { describe, expect, test } from 'vitest';
import { check } from '../../src/analysis/check/check.ts';
import { explain } from '../../src/analysis/explain/explain-with-moves.ts';
import { rebalance } from '../../src/analysis/rebalance/rebalance.ts';
import { savings } from '../../src/analysis/savings/savings.ts';
import { capacity } from '../../src/analysis/simulate/capacity.ts';
import { simulateInSteps } from '../../src/analysis/simulate/simulate.ts';
import { formatReservation } from '../../src/cluster/model/nodes/reservation.ts';
import { groupBy } from '../../src/util/collections.ts';
import { finish } from '../../src/util/steps.ts';
import { Dice } from '../support/dice.ts';
import { TestExtender } from '../support/extender.ts';
import { ZONE, node, pod, policy, times, workload } from '../support/objects.ts';
import { randomCluster } from '../support/random-cluster.ts';
import { NOW, Scene, WAIVED, manifestsOf, setupOf } from '../support/scene.ts';
import { SmallCluster } from '../support/small-cluster.ts';

const SEEDS = Number(process.env.CLUSTERS ?? 40);
const RULES = policy({
  filters: { MaxPodsPerDomain: { topologyKey: ZONE, max: 9, groupBy: ['app'] } },
  scores: { NodeResourcesFit: { strategy: 'MostAllocated', weight: 3 } },
});
const ALL_OFF = { disabled: [{ name: '*' }] };
const DECIDING = { profiles: [{ plugins: { score: ALL_OFF } }], extenders: [{ urlPrefix: 'http://127.0.0.1' }] };
const withoutPriority = (each) => ({
  ...each,
  spec: { ...each.spec, priority: undefined, priorityClassName: undefined },
});
const deploymentLike = ({ metadata: { labels, namespace }, spec }, replicas, name = 'new') => ({
  ...workload('Deployment', name, replicas),
  metadata: { name, namespace },
  spec: {
    replicas,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { ...spec, nodeName: undefined } },
  },
});
const isPlaced = ({ kind, spec }) => kind !== 'Pod' || spec.nodeName !== undefined;

describe('on seeded random clusters', () => {
  test('if capacity says N more, simulate places N and not N + 1', () => {
    let total = 0;
    for (let seed = 0; seed < SEEDS; seed++) {
      const { objects, probes } = randomCluster(seed, 3);
      const [probe, ...waiting] = probes.map(withoutPriority);
      const scene = new Scene(
        [...objects.map((each) => (each.kind === 'Pod' ? withoutPriority(each) : each)), ...waiting],
        RULES,
      );
      const [{ more }] = capacity(scene.opened, manifestsOf([deploymentLike(probe, 1)]));
      const placedOf = (replicas) =>
        scene.simulate([deploymentLike(probe, replicas)]).workloads.find(({ name }) => name === 'new').after;
      expect([placedOf(more), placedOf(more + 1)], `seed ${seed}`).toEqual([more, more]);
      total += more;
    }
    expect(total).toBeGreaterThan(SEEDS);
  });

  test("explain's best node is the one that simulate and the filter verb choose", async () => {
    let fitting = 0;
    for (let seed = 0; seed < SEEDS; seed++) {
      const { objects, probes } = randomCluster(seed, 1);
      const nominatedNodeName = new Dice(seed).maybe(30, () => `node-${seed % 10}`);
      const probe = {
        ...probes[0],
        spec: { ...probes[0].spec, preemptionPolicy: 'Never' },
        status: { nominatedNodeName },
      };
      const { name, namespace } = probe.metadata;
      const all = [...objects.filter(isPlaced), probe];
      const scene = new Scene(all, RULES, { config: DECIDING });
      const [best] = explain(scene.opened, `${namespace}/${name}`)[0].nodes.filter(({ fits }) => fits);
      const berth = new TestExtender(all, { policy: RULES, scheduler: setupOf(DECIDING) });
      const names = scene.snapshot.cluster.nodes.all().map((each) => each.name);
      // kube-scheduler's own filters come first, and berth trusts them on a nominated node.
      const offered = names.filter((each) => each !== nominatedNodeName || each === best?.name);
      const chosen = [scene.simulate([]).placed[0]?.node, (await berth.filter(name, ...offered))[0]];
      expect(chosen, `seed ${seed}`).toEqual([best?.name, best?.name]);
      fitting += Number(best !== undefined);
    }
    expect(fitting).toBeGreaterThan(SEEDS / 3);
  });

  test("a planned move's replacement lands there in simulate", () => {
    let moved = 0;
    for (let seed = 0; seed < SEEDS; seed++) {
      const small = new SmallCluster(seed, { hasSplits: true, size: 2 });
      let objects = small.objects(small.start);
      const change = (name, edit) =>
        (objects = objects.map((each) => (each.metadata.name === name ? edit(each) : each)));
      const putOn = (name, nodeName) => change(name, (each) => ({ ...each, spec: { ...each.spec, nodeName } }));
      const reserve = (name, annotations) =>
        change(name, (each) => ({ ...each, metadata: { ...each.metadata, annotations } }));
      for (const { name, to } of rebalance(new Scene(objects, small.policy).opened, { freeNodes: seed % 2 === 0 })
        .moves) {
        const holder = { namespace: 'default', uid: `default/${name}`, pods: 1 };
        putOn(name, undefined);
        reserve(to, { 'berth/reservation': formatReservation({ expiresAt: NOW + 60_000, priority: 0, holder }) });
        expect(new Scene(objects, small.policy).simulate([]).placed, `seed ${seed}`).toEqual([
          { namespace: 'default', name, node: to },
        ]);
        putOn(name, to);
        reserve(to, undefined);
        moved++;
      }
    }
    expect(moved).toBeGreaterThan(SEEDS);
  });

  const LICENCE = 'example.com/licence';
  const fitArgs = (args) => ({ profiles: [{ pluginConfig: [{ name: 'NodeResourcesFit', args }] }] });
  test.each([
    ['by default', undefined, {}],
    ['packing', fitArgs({ scoringStrategy: { type: 'MostAllocated' } }), {}],
    ['ignoring a resource', fitArgs({ ignoredResources: [LICENCE] }), { [LICENCE]: '1' }],
  ])('with kube-scheduler %s, savings and --autoscale agree with the other commands', (_, config, more) => {
    let [freed, added] = [0, 0];
    for (let seed = 0; seed < SEEDS; seed++) {
      const small = new SmallCluster(seed, { size: 2 });
      const objects = small.objects(small.start);
      for (const { kind, spec } of objects)
        if (kind === 'Pod') Object.assign(spec.containers[0].resources.requests, more);
      const scene = new Scene(objects, small.policy, { config });
      const { now, rebalanced, replaced, bound } = savings(scene.opened, WAIVED);
      const { freedNodes, emptyNodes } = rebalance(scene.opened, { freeNodes: true, ...WAIVED });
      expect(now.nodes - rebalanced.nodes, `seed ${seed}`).toBe(freedNodes.length + emptyNodes.length);
      expect(bound.cost, `seed ${seed}`).toBeLessThanOrEqual(Math.min(rebalanced.cost, replaced.cost));

      const large = [workload('Deployment', 'large', 6, { requests: { cpu: '3', ...more }, limits: more })];
      const grown = scene.simulate(large, { autoscale: true });
      const models = groupBy(grown.addedNodes, (name) => name.replace(/-copy-.*/, ''));
      const addNode = Array.from(models, ([name, copies]) => `${name}=${copies.length}`);
      expect(scene.simulate(large, { addNode }).pending.length, `seed ${seed}`).toBe(grown.pending.length);
      freed += freedNodes.length;
      added += grown.addedNodes.length;
    }
    expect([freed > SEEDS / 2, added > SEEDS / 2]).toEqual([true, true]);
  });

  test('check finds nothing in a cluster that simulate filled', () => {
    let placed = 0;
    for (let seed = 0; seed < SEEDS; seed++) {
      const small = new SmallCluster(seed, { hasSplits: true, size: 2 });
      const objects = small.objects(small.start);
      const { opened } = new Scene(
        objects.filter(({ kind }) => kind !== 'Pod'),
        small.policy,
      );
      const manifests = manifestsOf(
        small.apps.flatMap(({ name }) => {
          const like = objects.find(({ kind, metadata }) => kind === 'Pod' && metadata.labels.app === name);
          return like ? deploymentLike(like, 8, name) : [];
        }),
      );
      const { parts, outcome } = finish(simulateInSteps(opened, [], { manifests }));
      const { cluster } = parts.simulation;
      expect(check({ ...opened, snapshot: { ...opened.snapshot, cluster } }).violations, `seed ${seed}`).toEqual([]);
      placed += outcome.placed.length;
    }
    expect(placed).toBeGreaterThan(5 * SEEDS);
  });
});

describe('every command', () => {
  const nodes = [node('a'), node('b', { cpu: '2' })];

  test("leaves the policy out for another scheduler's pod", () => {
    const scene = new Scene([...nodes, pod('waits')], policy({ filters: { Expression: { expression: 'false' } } }));
    const answers = (schedulerNames) => {
      const opened = { ...scene.opened, schedulerNames };
      const [{ more }] = capacity(opened, manifestsOf([workload('Deployment', 'web', 1, { cpu: '3' })]));
      return [explain(opened, 'waits')[0].nodes[0].fits, scene.simulate([], { schedulerNames }).ok, more];
    };
    expect([answers(['berth']), answers(['default-scheduler'])]).toEqual([
      [true, true, 1],
      [false, false, 0],
    ]);
  });

  test.each([
    ['was resized below its template', '3', '500m', 1, 1],
    ['got more from a webhook', '500m', '3', 1, 0],
  ])('takes the larger request for the successor of a pod that %s', (_, inTemplate, inPod, pending, more) => {
    const scene = new Scene([
      ...nodes,
      workload('ReplicaSet', 'web', 1, { cpu: inTemplate }),
      pod('web-x', { owner: 'web', nodeName: 'a', cpu: inPod, labels: { app: 'web' } }),
    ]);
    const scaledUp = scene.simulate([workload('ReplicaSet', 'web', 3, { cpu: inTemplate })]);
    expect([
      scene.simulate([], { drain: ['a'] }).pending.length,
      capacity(scene.opened, 'rs/web')[0].more,
      scaledUp.placed.length,
    ]).toEqual([pending, more, more]);
  });

  test('lets a cap give way after its maxWait', () => {
    const rules = policy({
      filters: { MaxPodsPerDomain: { topologyKey: 'kubernetes.io/hostname', max: 1, maxWait: '5m' } },
    });
    const scene = new Scene(nodes, rules);
    const web = workload('Deployment', 'web', 6, { cpu: '1' });
    const { placed, workloads } = scene.simulate([web]);
    expect(placed.map(({ afterSeconds = 0 }) => afterSeconds)).toEqual([0, 0, ...times(4, () => 300)]);
    expect(workloads[0].verdict).toContain('only once the maxWait of MaxPodsPerDomain is over, after 5m');
    expect(capacity(scene.opened, manifestsOf([web]))).toMatchObject([{ more: 6, afterMaxWait: 4 }]);
  });
});
