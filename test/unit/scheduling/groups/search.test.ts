// The search finds a placement whenever trying every node for every member does, and only placements that hold.
import { expect, test } from 'vitest';
import { readPod } from '../../../../src/cluster/model/pods/read-pod.ts';
import { bindPod } from '../../../../src/scheduling/cycle/bind-pod.ts';
import { fitTest } from '../../../../src/scheduling/cycle/schedule-pod.ts';
import { placeGroup } from '../../../../src/scheduling/groups/search.ts';
import { Field } from '../../../../src/util/field.ts';
import { finish } from '../../../../src/util/steps.ts';
import { Dice } from '../../../support/dice.ts';
import { withFilters } from '../../../support/jobs.ts';
import { HOST, node, pod, podTerm, required, spread, times } from '../../../support/objects.ts';
import { NOW, Scene } from '../../../support/scene.ts';

function randomCase(seed: number) {
  const dice = new Dice(seed);
  const nodes = times(dice.between(2, 5), (index) =>
    node(`n${index}`, {
      cpu: String(dice.between(3, 8)),
      labels: { rack: dice.pick('a', 'b'), disk: dice.pick('ssd', 'hdd') },
    }),
  );
  const others = dice.several(3, (index) =>
    pod(`other-${index}`, { cpu: String(dice.between(1, 3)), nodeName: dice.pick(...nodes).metadata.name }),
  );
  const common = {
    labels: { app: 'g' },
    affinity: {
      podAffinity: dice.maybe(40, () => required(podTerm('g', 'rack'))),
      podAntiAffinity: dice.maybe(15, () => required(podTerm('g', HOST))),
    },
    topologySpreadConstraints: dice.maybe(15, () => [spread('g', HOST, 'DoNotSchedule')]),
  };
  const members = times(dice.between(2, 5), (index) =>
    pod(`g-${index}`, {
      ...common,
      cpu: String(dice.between(1, 5)),
      nodeSelector: dice.maybe(20, () => ({ disk: 'ssd' })),
    }),
  );
  const filters = dice.maybe(25, () => ({ Expression: { expression: "node.name != 'n0'" } })) ?? {};
  const scene = new Scene([...nodes, ...others], withFilters(filters));
  return { scene, pods: members.map((each) => readPod(Field.root(each))) };
}

/** Any member may go next, as a spread depends on the order. */
function canPlace(pods, profile, cluster): boolean {
  const isOrdered = pods.some((each) => each.spread.length > 0);
  return (
    pods.length === 0 ||
    pods.slice(0, isOrdered ? undefined : 1).some((next) =>
      cluster.nodes
        .all()
        .filter(fitTest(next, profile, { cluster, now: NOW }))
        .some((target) => {
          const fork = cluster.fork();
          bindPod(next, target, profile, { cluster: fork, now: NOW });
          return canPlace(
            pods.filter((each) => each !== next),
            profile,
            fork,
          );
        }),
    )
  );
}

test('on small random clusters', () => {
  const found = times(Number(process.env.GROUP_SEEDS ?? 600), (seed) => {
    const { scene, pods } = randomCase(seed);
    const [{ cluster }, profile] = [scene.snapshot, scene.policy.fallback];
    const request = { members: pods.map((each) => ({ pod: each, profile })), placed: [], settings: { levels: [] } };
    const outcome = finish(placeGroup(request, { cluster, now: NOW }));
    expect('places' in outcome, `seed ${seed}`).toBe(canPlace(pods, profile, cluster));
    const context = { cluster: cluster.fork(), now: NOW };
    const holds = ('places' in outcome ? outcome.places : []).map((place) => {
      const target = context.cluster.nodes.get(place.node);
      const fits = fitTest(place.pod, profile, context)(target);
      bindPod(place.pod, target, profile, context);
      return fits;
    });
    expect(holds, `seed ${seed}`).toEqual('places' in outcome ? pods.map(() => true) : []);
    return 'places' in outcome;
  });
  expect([true, false].map((answer) => found.filter((each) => each === answer).length > found.length / 5)).toEqual([
    true,
    true,
  ]);
});
